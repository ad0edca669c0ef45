//! One turn of work on a selection's histograms.

use std::sync::Arc;

use serde::Serialize;

use super::cache::Cached;
use super::pace::Pace;
use super::selection::Selection;
use super::{LiveModel, send};
use scopestats_compute::{Outcome, Watcher};
use scopestats_model::error::Failure;
use scopestats_nets::{Refined, Refiner};
use scopestats_server::{Gone, Query, Reply};
use scopestats_views::sweep::Figure;

impl Cached for Refined {
    fn bytes(&self) -> u64 {
        self.outcome.bytes()
    }

    fn progress(&self) -> u64 {
        self.outcome.trials
    }
}

/// As `Histograms` in `viewer/sweep/live/work.js`.
#[derive(Serialize)]
struct Message<'a> {
    figure: Figure,
    is_done: bool,
    /// The runs that every frame covers.
    progress: u64,
    goal: u64,
    backend: &'a str,
    /// These two wait for the first batch.
    runs_per_second: Option<f64>,
    command: Option<Vec<String>>,
}

struct Turn<'a> {
    selection: &'a Selection,
    reply: &'a Reply,
    pace: Pace,
    /// The runs that the page shows. Fewer are not sent, which matters if the cache has lost them.
    shown: u64,
}

impl Turn<'_> {
    /// `outcome` may have part of a batch more than `finished`.
    fn send(&mut self, outcome: &Outcome, finished: Option<&Refined>, is_done: bool) {
        let (selection, title) = (self.selection, &self.selection.title);
        let message = || Message {
            figure: match is_done {
                true => Figure::new(title, outcome, None),
                false => Figure::draft(title, outcome),
            },
            is_done,
            progress: finished.map_or(0, Cached::progress),
            goal: selection.options.trials,
            backend: &outcome.choice.backend,
            runs_per_second: finished.map(|it| it.runs_per_second),
            command: finished.map(|it| selection.command(&it.outcome)),
        };
        // If the page has gone, the work stops at its next chance.
        _ = self.pace.picture(|| send(self.reply, &message()));
    }
}

struct Batch<'a, 'b> {
    turn: &'a mut Turn<'b>,
    before: Option<&'a Refined>,
}

impl Watcher for Batch<'_, '_> {
    fn should_go_on(&mut self, _: f64) -> bool {
        !self.turn.reply.is_gone()
    }

    fn wants_preview(&self) -> bool {
        self.before.map_or(0, Cached::progress) >= self.turn.shown
            && self.turn.pace.is_picture_due()
    }

    fn preview(&mut self, outcome: &Outcome) {
        if self.before.is_some() || self.turn.shown == 0 {
            self.turn.send(outcome, self.before, false);
        }
    }
}

/// The query's `progress` is that of the last message that the page got for this selection.
pub fn refine(live: &LiveModel, query: &Query, reply: &Reply) -> Result<(), Failure> {
    let (pace, selection) = (Pace::new(), &Selection::new(live, query, "")?);
    let (refiner, goal) = (
        Refiner::new(&selection.model, &selection.options)?,
        selection.options.trials,
    );
    let mut turn = Turn {
        selection,
        reply,
        pace,
        shown: query.parsed("progress", str::parse)?.unwrap_or(0),
    };
    let mut so_far = live.histograms.get(&selection.key);
    while !reply.is_gone() {
        if let Some(refined) = so_far.as_deref() {
            let (outcome, is_first) = (&refined.outcome, turn.shown == 0);
            let (is_done, is_over) = (outcome.trials == goal, turn.pace.is_turn_over());
            // Even what is done starts as a draft, which is quicker to make and to read.
            let is_due = is_first || !is_done && (is_over || turn.pace.is_picture_due());
            if is_due && outcome.trials > turn.shown {
                turn.send(outcome, Some(refined), false);
                turn.shown = outcome.trials;
                if is_over && !is_done {
                    break;
                }
            }
            if is_done {
                if !reply.is_gone() {
                    turn.send(outcome, Some(refined), true);
                }
                break;
            }
        }
        let (turn, before) = (&mut turn, so_far.as_deref());
        let mut batch = Batch { turn, before };
        so_far = Some(add_batch(live, selection, &refiner, before, &mut batch)?);
    }
    Ok(())
}

/// Adds a batch, and caches the result. The watcher cancels only if the client has gone.
fn add_batch(
    live: &LiveModel,
    selection: &Selection,
    refiner: &Refiner,
    before: Option<&Refined>,
    watcher: &mut dyn Watcher,
) -> Result<Arc<Refined>, Failure> {
    let next = refiner.add_batch(before, watcher)?.ok_or(Gone)?;
    // After a GPU has failed, the processor starts from nothing.
    let is_restart = before.is_some_and(|it| it.progress() >= next.progress());
    if is_restart {
        live.histograms.forget(&selection.key);
    }
    Ok(live.histograms.put(&selection.key, next))
}

struct UntilGone<'a>(&'a Reply);

impl Watcher for UntilGone<'_> {
    fn should_go_on(&mut self, _: f64) -> bool {
        !self.0.is_gone()
    }
}

/// Simulates again what the cache has dropped, as it may have for another tab's sake.
pub fn of_at_least(
    runs: u64,
    live: &LiveModel,
    selection: &Selection,
    reply: &Reply,
) -> Result<Arc<Refined>, Failure> {
    let refiner = Refiner::new(&selection.model, &selection.options)?;
    let mut so_far = live.histograms.get(&selection.key);
    loop {
        if let Some(enough) =
            so_far.take_if(|it| it.progress() >= runs.min(selection.options.trials))
        {
            return Ok(enough);
        }
        let before = so_far.as_deref();
        so_far = Some(add_batch(
            live,
            selection,
            &refiner,
            before,
            &mut UntilGone(reply),
        )?);
    }
}
