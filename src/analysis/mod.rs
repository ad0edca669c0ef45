//! Accumulators, and pure functions of what they hold.
//!
//! An [`Accumulator`] folds one run's records into [`Totals`]. A [`Job`] merges the totals of several
//! runs, and [`Summary`] is a job with names in place of ids, ready to print.

mod accumulator;
mod diff;
mod durations;
mod health;
mod job;
mod lanes;
mod peaks;
mod query;
mod rows;
mod spans;
mod summary;
mod threads;
mod totals;
mod tree;
mod views;

pub use accumulator::Accumulator;
pub use diff::{Change, Diff, TimingChange};
pub use health::{Level, OpenScope, RunStatus, State, Status};
pub use job::{Job, Spread};
pub use lanes::Lanes;
pub use query::{Query, SortKey, ViewName};
pub use rows::{PeakRow, TimingRow};
pub use spans::{Half, SpanPairs};
pub use summary::Summary;
pub use totals::Op;
pub use views::{Rows, UsageRow, View};

/// The element at `index`, after growing `vector` to hold it.
#[inline]
fn grown<T: Default>(vector: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(vector: &mut Vec<T>, index: usize) -> &mut T {
        vector.resize_with(index + 1, T::default);
        &mut vector[index]
    }
    if index < vector.len() {
        &mut vector[index]
    } else {
        grow(vector, index)
    }
}
