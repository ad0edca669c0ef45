//! Folded stacks, as flame graph tools read them: `outer;inner WEIGHT`.

use std::io::{self, Write};

use crate::analysis::Job;
use crate::report::escape;
use crate::trace::Catalog;

/// A stack's weight is its self time in nanoseconds, or its count if the job has no times.
pub fn write_folded(out: &mut dyn Write, job: &Job, catalog: &Catalog) -> io::Result<()> {
    let timed = job.totals.has_self_times();
    let mut stack = String::new();
    let mut frame_ends = vec![0];
    for (depth, node) in job.totals.tree.walk() {
        frame_ends.truncate(depth as usize + 1);
        stack.truncate(frame_ends[depth as usize]);
        if depth > 0 {
            stack.push(';');
        }
        // The format has no escape for its separator.
        stack.push_str(&escape(catalog.site(node.site).label()).replace(';', ":"));
        frame_ends.push(stack.len());
        let weight = if timed { node.self_ns } else { node.count };
        if weight > 0 {
            writeln!(out, "{stack} {weight}")?;
        }
    }
    Ok(())
}
