//! From a recorded run to the sizes at which its resources would fit, and the size to set.
//!
//! In the order of the work:
//!
//! - `allocations` reads a trace into a log for each ring.
//! - `rules` settles the rules that a ring follows, and `infer` applies them to its log, which gives
//!   a `demand`.
//! - `allocator` has one interface and a module for each allocator. No other module knows how one works.
//! - `search` decides which sizes fit. `workload` plays one size in time, for `slowdown` and `risk`.
//! - `ring` puts those together for one ring, and `assumed` joins its results under rules that the
//!   trace leaves open. `level` answers for a resource that has no log.
//! - `pace` tells idle time from work, and `together` plays several rings at once.
//! - `pool` does all that for a pool, whose blocks are freed in any order.
//! - `queues` says what a pool loses or waits when it is full, and `spread` how its runs differ.
//! - `advice` says what to set, and `sizer` runs all of this from a `question` to an `answer`.

mod advice;
mod allocations;
pub mod allocator;
pub mod answer;
mod assumed;
mod demand;
mod infer;
mod level;
mod pace;
mod pool;
pub mod question;
mod queues;
mod ring;
mod risk;
mod rules;
mod search;
mod sizer;
#[cfg(test)]
#[path = "../../../tests/common/skip.rs"]
mod skip;
mod slowdown;
mod spread;
#[cfg(test)]
mod tests;
mod together;
mod workload;

pub use advice::NOTICEABLE_SLOWDOWN;
pub use allocations::Allocations;
pub use answer::Answer;
pub use pool::PoolRules;
pub use question::Question;
pub use rules::ResolvedRules;
pub use sizer::{answer, answer_for};
pub use slowdown::Cost;
