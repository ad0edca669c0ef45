//! `scopestats report`.

use std::path::{Path, PathBuf};

use crate::load::{Drawing, Drawn};
use crate::{Failure, output, timeline};

/// Write a page with the timeline and the summary, which opens offline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats report .                        the run in ./scope_stats
  scopestats report rank0 rank1 -o job.html
  scopestats report . --from 2s --to 2.5s    part of a long run, in full detail")]
pub struct Args {
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    #[command(flatten)]
    timeline: timeline::Args,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if (args.output.extension()).is_some_and(|it| it.eq_ignore_ascii_case("png")) {
        super::usage_error("report writes a page; scopestats swim-lane draws a .png");
    }
    let drawing = args.timeline.drawing();
    let mut drawn = drawing.load(&[&args.output], true)?;
    write(&args.output, &drawing, &mut drawn)?;
    drawn.outcome()
}

pub fn write(path: &Path, drawing: &Drawing, drawn: &mut Drawn) -> Result<(), Failure> {
    let mut timeline = std::mem::take(&mut drawn.timeline);
    let page = drawn.report(drawing).html(&mut timeline)?;
    drawn.timeline = timeline;
    output::write(path, |out| Ok(out.write_all(&page)?))?;
    output::announce(path)
}
