//! Accumulators, and pure functions of what they hold.
//!
//! [`Pairing`] matches the begins and ends of scopes, and [`SpanPairs`] those of spans. A
//! [`ledger::Ledger`] matches allocations with frees. On top of
//! them an [`Accumulator`] folds one run's records into [`Totals`]. A [`Job`] merges the totals of
//! several runs, and [`Summary`] is a job with names in place of ids, ready to print.

mod accumulator;
mod aggregates;
mod change;
mod counters;
mod diff;
mod durations;
mod health;
mod job;
mod lanes;
pub mod ledger;
mod pairing;
mod part;
mod peaks;
pub mod pools;
mod query;
mod rows;
mod selection;
mod slowest;
mod sorted;
mod span_pairs;
mod stop;
mod summary;
mod totals;
mod tree;
mod trigger_rows;
mod triggers;
mod views;

pub use accumulator::{Accumulator, Leaf};
pub use aggregates::write_aggregates;
pub use change::Change;
pub use counters::Op;
pub use diff::{Diff, FailedShare, TimingChange};
pub use durations::Durations;
pub use health::{LastLevel, OpenScope, RunStatus, Stack, State, Status};
pub use job::{Job, JobMember, Spread};
pub use lanes::LanePacker;
pub use pairing::{BeginValues, Closing, Event, LAST_LISTED_TID, Pairing, Reusable, Scope};
pub use part::Part;
pub use peaks::Formula;
pub use query::{Query, SortKey, ViewName};
pub use rows::{PeakRow, Times, TimingRow};
pub use selection::selection_note;
pub use span_pairs::{MAX_WAITING as MAX_WAITING_SPANS, SpanPairs, SpanRecord};
pub use stop::{Evidence, TELLING_FULLNESS, fullness};
pub use summary::Summary;
pub use totals::{Counts, SiteTotals, Totals, UnfinishedScope};
pub use triggers::{Trigger, Triggers};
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
