//! Accumulators, and pure functions of what they hold.
//!
//! An [`Accumulator`] folds one run's records into [`Totals`]. A [`Job`] merges the totals of several
//! runs, and [`Summary`] is a job with names in place of ids, ready to print.

mod accumulator;
mod aggregates;
mod counters;
mod diff;
mod durations;
mod health;
mod job;
mod lanes;
mod peaks;
mod query;
mod rows;
mod sorted;
mod spans;
mod summary;
pub mod text;
mod threads;
mod totals;
mod tree;
mod views;

pub use accumulator::{Accumulator, Leaf};
pub use aggregates::write_aggregates;
pub use counters::Op;
pub use diff::{Change, Diff, FailedShare, TimingChange};
pub use durations::Durations;
pub use health::{Level, OpenScope, RunStatus, State, Status};
pub use job::Member;
pub use job::{Job, Spread};
pub use lanes::Lanes;
pub use peaks::Formula;
pub use query::SortKey;
pub use query::{Query, ViewName};
pub use rows::{PeakRow, Times, TimingRow};
pub use spans::MAX_WAITING as MAX_WAITING_SPANS;
pub use spans::{Half, SpanPairs};
pub use summary::Summary;
pub use threads::{Frame, Held, Threads};
pub use totals::LAST_LISTED_TID;
pub use totals::Totals;
pub use tree::Place;
pub use views::{Rows, UsageRow, View, timings_by_name};

/// The element at `index`, after growing `vector` to hold it.
#[inline]
pub fn grown<T: Default>(vector: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(vector: &mut Vec<T>, index: usize) -> &mut T {
        // Each site has vectors of its own, and most never grow again.
        if vector.is_empty() {
            vector.reserve_exact(index + 1);
        }
        vector.resize_with(index + 1, T::default);
        &mut vector[index]
    }
    if index < vector.len() {
        &mut vector[index]
    } else {
        grow(vector, index)
    }
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}
