//! `scopestats swim-lane`.

use std::path::{Path, PathBuf};

use crate::{Failure, console, output, report, timeline};
use scopestats_analysis::Status;
use scopestats_views::swim_lane;

/// Draw the lanes and curves as a PNG, with no browser
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats swim-lane .                              the run in ./scope_stats
  scopestats swim-lane . --from 2s --to 2.5s -o part.png
  scopestats swim-lane artifacts/run -c 32 --ramp 10  an aiperf export, with its targets
  scopestats swim-lane before after --html            two runs, and the page too")]
pub struct Args {
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE.png", default_value = "swim_lane.png")]
    output: PathBuf,
    /// Also write the page of `report`, under the same name with .html
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    timeline: timeline::Args,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let picture = &args.output;
    if (picture.extension()).is_some_and(|it| !it.eq_ignore_ascii_case("png")) {
        super::usage_error("give -o a name that ends in .png; --html adds the page");
    } else if args.html && picture == Path::new("-") {
        super::usage_error("--html needs a file name from -o");
    }
    let page = args.html.then(|| picture.with_extension("html"));
    let outputs: Vec<_> = [picture].into_iter().chain(&page).collect();
    let drawing = args.timeline.drawing();
    let mut drawn = drawing.load(&outputs, args.html)?;

    let status = Status::of(&drawn.job, &drawn.catalog);
    let image = swim_lane::draw(&drawn.timeline, &status, &drawn.catalog, &drawn.unread);
    image.left_out.iter().for_each(|it| console::warn(it));
    output::write(picture, |out| Ok(image.canvas.write_png(out)?))?;
    output::announce(picture)?;
    if let Some(page) = &page {
        report::write(page, &drawing, &mut drawn)?;
    }
    drawn.outcome()
}
