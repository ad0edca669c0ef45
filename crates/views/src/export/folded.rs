//! Folded stacks, as flame graph tools read them: `outer;inner WEIGHT`.

use std::io::{self, Write};

use scopestats_analysis::Job;
use scopestats_analysis::pools::Holders;
use scopestats_model::{Catalog, Site};
use scopestats_text::escape;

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
        stack.push_str(&frame(catalog.site(node.site)));
        frame_ends.push(stack.len());
        let weight = if timed { node.self_ns } else { node.count };
        if weight > 0 {
            writeln!(out, "{stack} {weight}")?;
        }
    }
    Ok(())
}

/// A stack's weight is the size that its path holds. `root` goes in front of each.
pub fn write_folded_holders(
    out: &mut dyn Write,
    root: Option<&str>,
    holders: &Holders<'_>,
    resource: &str,
) -> io::Result<()> {
    // Outside any scope, a holder is a hook's line, and has the resource's name.
    let holder = |site: &&Site| match site.label() == resource {
        true => frame(&Site::named(&site.place())),
        false => frame(site),
    };
    let root = root.map(|name| frame(&Site::named(name)));
    let paths = holders.rows.iter().flat_map(|row| &row.paths);
    for row in paths.filter(|it| it.held.size > 0) {
        let frames = Vec::from_iter(root.iter().cloned().chain(row.path.iter().map(holder)));
        writeln!(out, "{} {}", frames.join(";"), row.held.size)?;
    }
    Ok(())
}

/// The format has no escapes, so a `_` guards each end of a name that a tool would misread. A name
/// that differs from such a one only by those gets one more, which keeps the two apart.
fn frame(site: &Site) -> String {
    let name = Some(site.label()).filter(|name| !name.is_empty());
    let name = escape(name.unwrap_or(&site.location)).replace(';', ":");
    let guard = |is_needed| if is_needed { "_" } else { "" };
    let before = guard(has_special_start(name.trim_start_matches('_')));
    let after = guard(name.is_empty() || has_special_end(name.trim_end_matches('_')));
    format!("{before}{name}{after}")
}

/// inferno trims each line, and takes one that starts with `# ` for a comment.
fn has_special_start(name: &str) -> bool {
    name.starts_with(char::is_whitespace) || name == "#" || name.starts_with("# ")
}

fn has_special_end(name: &str) -> bool {
    // A number before the weight makes the line a differential one, and a last space is trimmed.
    let is_number = |word: &str| word.chars().all(|it| it.is_numeric() || it == '.');
    let last_word = name.rsplit_once(char::is_whitespace).map(|(_, word)| word);
    // Flame graph tools cut these off, as marks of kernel, waker, inlined and JIT frames.
    let annotations = ["_[k]", "_[w]", "_[i]", "_[j]"];
    last_word.is_some_and(is_number)
        || annotations.iter().any(|end| name.ends_with(end))
        // These names are drawn as the borders between stacks.
        || matches!(name, "-" | "--")
}
