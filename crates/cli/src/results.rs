//! Where a sweep's outcome goes: a table or JSON to stdout, and any of its forms to files.

use std::cell::LazyCell;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::{Failure, console, engine, messages, output};
use scopestats_compute::Outcome;
use scopestats_compute::check::Check;
use scopestats_text::table::Tone;
use scopestats_views::sweep::{self, Figure, Measured, Saved, quantiles_by_bin};

#[derive(clap::Args)]
pub struct Results {
    /// Print JSON, which has every frame and bin
    #[arg(long)]
    json: bool,
    /// Also write it as FILE.html, FILE.png or FILE.json. May be repeated
    #[arg(short, long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(with_format))]
    output: Vec<(PathBuf, Format)>,
}

#[derive(Clone, Copy)]
enum Format {
    Page,
    Picture,
    Json,
}

fn with_format(path: PathBuf) -> Result<(PathBuf, Format), &'static str> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("html" | "htm") => Ok((path, Format::Page)),
        Some("png") => Ok((path, Format::Picture)),
        Some("json") => Ok((path, Format::Json)),
        _ => Err("give a name that ends in .html, .png or .json"),
    }
}

impl Results {
    /// Says above the table what it is of.
    pub fn introduce(&self, title: &str) -> Result<(), Failure> {
        if self.json {
            return Ok(());
        }
        console::print(|out, style| writeln!(out, "{}", style.paint(Tone::Strong, title)))
    }

    /// Shows a model's outcome. A shard keeps its title, for `merge`.
    pub fn show(&self, title: &str, outcome: &Outcome) -> Result<(), Failure> {
        let saved = Saved {
            title: outcome.shard.is_some().then_some(title),
            outcome,
            quantiles: None,
        };
        self.show_and_save(title, outcome, None, &saved)
    }

    /// Stdout comes first, so that a file that can't be written does not cost the result.
    pub fn show_and_save(
        &self,
        title: &str,
        outcome: &Outcome,
        measured: Option<Measured>,
        saved: &Saved,
    ) -> Result<(), Failure> {
        console::print_result(
            self.json,
            |out| saved.write_json(out),
            |out, style| sweep::write_sweep(out, outcome, measured, style),
        )?;
        if self.json {
            (sweep::bias_warnings(outcome).iter()).for_each(|line| console::warn(line));
        }
        let figure = LazyCell::new(|| Figure::new(title, outcome, measured));
        if messages::are_wanted() && outcome.shard.is_none() {
            messages::send("page", String::from_utf8_lossy(&figure.html()?));
            if measured.is_none() {
                messages::send("quantiles", quantiles_by_bin(outcome));
            }
        }
        for (path, format) in &self.output {
            output::write(path, |out| {
                Ok(match format {
                    Format::Page => out.write_all(&figure.html()?),
                    Format::Picture => sweep::draw(&figure).write_png(out),
                    Format::Json => saved.write_json(out).and_then(|()| writeln!(out)),
                }?)
            })?;
        }
        engine::exit_unless(outcome.complete);
        Ok(())
    }

    /// `check` is `None` after Ctrl-C. It is a failure if the back ends disagree.
    pub fn show_check(&self, check: Option<Check>) -> Result<(), Failure> {
        let Some(check) = check else {
            engine::exit_interrupted("nothing was compared");
        };
        if self.json {
            console::print(|out, _| writeln!(out, "{}", serde_json::to_string(&check)?))?;
        } else {
            console::print(|out, style| sweep::write_check(out, &check, style))?;
        }
        match check
            .metrics
            .iter()
            .find(|(_, distance)| !distance.agrees())
        {
            Some((name, _)) => Err(format!("the back ends disagree on {name:?}").into()),
            None => Ok(()),
        }
    }
}
