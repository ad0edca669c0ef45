//! `scopestats report`.

use std::path::{Path, PathBuf};

use super::{Failure, console, output, timeline, values};
use crate::analysis::Accumulator;
use crate::analysis::timeline::Window;
use crate::report::{Report, escape};

/// Write a page with the timeline and the summary, which opens offline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats report .                        the run in ./scope_stats
  scopestats report rank0 rank1 -o job.html
  scopestats report . --from 2s --to 2.5s    part of a long run, in full detail")]
pub struct Args {
    /// A jsonl file, a folder that holds a run, or - for stdin. Several share one axis
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Draw from this time after the run's start, such as 1.5s; without timestamps, from this record
    #[arg(long, value_name = "TIME", value_parser = bound)]
    from: Option<Bound>,
    /// Draw up to this time or record
    #[arg(long, value_name = "TIME", value_parser = bound)]
    to: Option<Bound>,
}

#[derive(Clone, Copy)]
struct Bound {
    value: u64,
    /// `None` for 0, which needs no unit.
    is_record: Option<bool>,
}

fn bound(text: &str) -> Result<Bound, String> {
    let record = text.trim().parse().ok();
    let value = record.map_or_else(|| values::time(text), Ok)?;
    let is_record = (value > 0).then_some(record.is_some());
    Ok(Bound { value, is_record })
}

pub fn run(args: Args) -> Result<(), Failure> {
    let kinds = [args.from, args.to].map(|bound| bound?.is_record);
    let (by_record, by_time) = (kinds.contains(&Some(true)), kinds.contains(&Some(false)));
    let range = args.from.map_or(0, |it| it.value)..=args.to.map_or(u64::MAX, |it| it.value);
    if by_record && by_time {
        super::usage_error("give both --from and --to a unit, such as 1.5s");
    } else if range.is_empty() {
        super::usage_error("--from is later than --to");
    }
    let window = match by_record {
        true => Window::of_records(range.clone()),
        false => Window::of_times(range.clone()),
    };
    let mut drawn = timeline::load(&args.runs, &args.output, window, || match by_record {
        true => Accumulator::default(),
        false => Accumulator::within(range.clone()),
    })?;

    for (member, group) in drawn.job.members.iter().zip(&mut drawn.timeline.groups) {
        let refuse = |reason| Err(format!("{}: {reason}", member.run.source).into());
        if by_record && !group.untimed {
            return refuse("give --from and --to a unit (ns, us, ms, s, min or h), such as 1.5s");
        } else if by_time && member.lacks_times() {
            return refuse("its records have no timestamps; --from and --to take record numbers");
        } else if by_record {
            let note = "The peaks and the summary are those of the whole run, not of this range.";
            group.notes.push(note.to_owned());
        }
    }

    let report = Report {
        job: &drawn.job,
        catalog: &drawn.catalog,
        arguments: args
            .runs
            .iter()
            .map(|it| it.display().to_string())
            .collect(),
        unread: &drawn.unread,
        panels: serde_json::Map::new(),
    };
    let page = report.html(&mut drawn.timeline)?;
    output::write(&args.output, |out| Ok(out.write_all(&page)?))?;
    if args.output == Path::new("-") {
        return Ok(());
    }
    console::print(|out, _| writeln!(out, "{}", escape(&args.output.to_string_lossy())))
}
