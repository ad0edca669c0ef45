//! One turn of work on a surface. It fills from coarse to fine with few runs in each cell, and is
//! then replaced by surfaces of more.

use serde::Serialize;

use super::cache::Cached;
use super::pace::Pace;
use super::selection::Selection;
use super::{LiveModel, send};
use scopestats_compute::{Frame, Options, Outcome, Watcher};
use scopestats_model::error::Failure;
use scopestats_nets::Mapper;
use scopestats_server::{Query, Reply};
use scopestats_views::sweep::{Contours, bias_warnings};

/// The runs in a cell, unless `--runs` is less.
const PASSES: [u64; 3] = [8, 100, 1000];

#[derive(Clone, Default)]
pub struct Mapped {
    finished: Option<Outcome>,
    /// The pass after that.
    partial: Option<Outcome>,
}

impl Mapped {
    /// All of its cells have the same runs, so that one command gives it again.
    pub fn shown(&self) -> Option<&Outcome> {
        self.finished.as_ref().or(self.partial.as_ref())
    }

    fn finished_runs(&self) -> u64 {
        self.finished.as_ref().map_or(0, |it| it.trials)
    }
}

impl Cached for Mapped {
    fn bytes(&self) -> u64 {
        let passes = [&self.finished, &self.partial].into_iter().flatten();
        passes.map(Outcome::bytes).sum()
    }

    fn progress(&self) -> u64 {
        let surface = self.partial.as_ref().and_then(|it| it.surface.as_ref());
        let cells = surface.map_or(0, |it| it.means.iter().flatten().flatten().count());
        self.finished_runs() << 32 | cells as u64
    }
}

/// As `Surface` in `viewer/sweep/live/work.js`.
#[derive(Serialize)]
struct Message {
    /// It waits for the four corners.
    contours: Option<Contours>,
    is_done: bool,
    progress: u64,
    runs: u64,
    warnings: Vec<String>,
    command: Vec<String>,
}

/// Stops between two cells when a picture is due, so that no work is lost.
struct Cells<'a> {
    reply: &'a Reply,
    pace: &'a Pace,
    should_stop: bool,
}

impl Watcher for Cells<'_> {
    fn should_go_on(&mut self, _: f64) -> bool {
        !self.should_stop && !self.reply.is_gone()
    }

    fn frame(&mut self, _: Frame<'_>, _: u64, _: f64) {
        self.should_stop = self.pace.is_picture_due();
    }
}

/// The query's `progress` is as for the histograms.
pub fn fill(live: &LiveModel, query: &Query, reply: &Reply) -> Result<(), Failure> {
    let (mut pace, selection) = (Pace::new(), Selection::new(live, query, "")?);
    let metric = (selection.options.surface.as_ref()).ok_or("a surface needs a metric")?;
    let passes = PASSES.map(|it| it.min(selection.options.trials));
    let mut shown = query.parsed("progress", str::parse)?.unwrap_or(0);
    let mut mapped = live.surfaces.get(&selection.key).unwrap_or_default();
    while !reply.is_gone() {
        let next_pass = passes.into_iter().find(|&it| it > mapped.finished_runs());
        let (progress, is_done) = (mapped.progress(), next_pass.is_none());
        let is_news = is_done || progress > shown;
        pace.picture(|| match mapped.shown().filter(|_| is_news) {
            Some(outcome) => {
                let message = Message {
                    contours: outcome.surface.as_ref().and_then(Contours::new),
                    is_done,
                    progress,
                    runs: outcome.trials,
                    warnings: bias_warnings(outcome),
                    command: selection.command(outcome),
                };
                send(reply, &message)
            }
            None => Ok(()),
        })?;
        shown = shown.max(progress);
        let Some(trials) = next_pass.filter(|_| !(is_news && pace.is_turn_over())) else {
            break;
        };

        let options = Options {
            trials,
            ..selection.options.clone()
        };
        let mut cells = Cells {
            reply,
            pace: &pace,
            should_stop: false,
        };
        let Mapped { finished, partial } = Mapped::clone(&mapped);
        let outcome = Mapper::new(&selection.model, metric, &options)?.fill(partial, &mut cells)?;
        let (finished, partial) = match outcome.complete {
            true => (Some(outcome), None),
            false => (finished, Some(outcome)),
        };
        mapped = live
            .surfaces
            .put(&selection.key, Mapped { finished, partial });
    }
    Ok(())
}
