//! How a caller follows a sweep: its progress, its partial results, and the chance to cancel.

use crate::outcome::{Frame, Outcome};

/// The next number of trials at which a result is worth showing.
pub fn next_checkpoint(done: u64) -> u64 {
    let decades = (2..19).flat_map(|power| [10u64.pow(power), 5 * 10u64.pow(power)]);
    ([8, 25].into_iter().chain(decades).find(|&it| it > done)).unwrap_or(u64::MAX)
}

/// Follows a sweep, on the thread that started it.
pub trait Watcher {
    /// Asked between short pieces of work. `done` rises from 0 to 1.
    fn should_go_on(&mut self, done: f64) -> bool;

    /// Frames cost a copy each, so they are made only if this is true.
    fn wants_frames(&self) -> bool {
        false
    }

    /// `frame` covers `trials` trials or samples, and supersedes its earlier deliveries.
    fn frame(&mut self, _frame: Frame<'_>, _runs: u64, _done: f64) {}

    /// Asked after each stretch of a model's frames. A preview costs a copy of all histograms.
    fn wants_preview(&self) -> bool {
        false
    }

    /// The histograms as they stand. Early frames may cover more runs than `trials` says, and until
    /// it is `complete`, late ones cover none.
    fn preview(&mut self, _outcome: &Outcome) {}
}

pub struct Unwatched;

impl Watcher for Unwatched {
    fn should_go_on(&mut self, _: f64) -> bool {
        true
    }
}

/// Shows the progress of one of several equal parts as that of the whole, and remembers a cancel.
pub struct Subtask<'a> {
    whole: &'a mut dyn Watcher,
    /// How many parts are done.
    pub index: usize,
    parts: usize,
    passes_frames: bool,
    pub is_cancelled: bool,
}

impl<'a> Subtask<'a> {
    /// Starts at the first of `parts`.
    pub fn new(whole: &'a mut dyn Watcher, parts: usize, passes_frames: bool) -> Self {
        Self {
            whole,
            index: 0,
            parts,
            passes_frames,
            is_cancelled: false,
        }
    }

    fn of_whole(&self, done: f64) -> f64 {
        (self.index as f64 + done) / self.parts as f64
    }
}

impl Watcher for Subtask<'_> {
    fn should_go_on(&mut self, done: f64) -> bool {
        self.is_cancelled |= !self.whole.should_go_on(self.of_whole(done));
        !self.is_cancelled
    }

    fn wants_frames(&self) -> bool {
        self.passes_frames && self.whole.wants_frames()
    }

    fn frame(&mut self, frame: Frame<'_>, trials: u64, done: f64) {
        self.whole.frame(frame, trials, self.of_whole(done));
    }
}
