//! Where a sweep's outcome goes: a table or JSON to stdout, and pictures to files.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::{Failure, console, output, watch};
use crate::report::sweep::{self, Figure, Units};
use crate::sweep::Outcome;

#[derive(clap::Args)]
pub struct Results {
    /// Print JSON, which has every frame and bin
    #[arg(long)]
    pub json: bool,
    /// Also draw it, as FILE.png. May be repeated
    #[arg(short, long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(drawing))]
    output: Vec<Drawing>,
}

#[derive(Clone)]
enum Drawing {
    Picture(PathBuf),
}

fn drawing(path: PathBuf) -> Result<Drawing, &'static str> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("png") => Ok(Drawing::Picture(path)),
        _ => Err("give a name that ends in .png"),
    }
}

impl Results {
    /// Stdout comes first, so that a file that can't be written does not cost the result.
    pub fn show(
        &self,
        title: &str,
        outcome: &Outcome,
        units: Option<Units>,
    ) -> Result<(), Failure> {
        if self.json {
            console::print_json(outcome)?;
        } else {
            console::print(|out, style| sweep::write_sweep(out, outcome, units, style))?;
        }
        for drawing in &self.output {
            let figure = Figure::new(title, outcome, units);
            match drawing {
                Drawing::Picture(path) => {
                    output::write(path, |out| Ok(sweep::draw(&figure).write_png(out)?))?;
                }
            }
        }
        watch::exit_unless(outcome.complete);
        Ok(())
    }
}
