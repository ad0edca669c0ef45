//! What happens to a queue at the sizes at which it is full: what it loses, or how long it makes its
//! producers wait. A queue is a pool that has the rule `full`, and its blocks are messages.
//!
//! - `reading` makes a `log` of the messages, in which `survey` finds the threads' roles and the usual costs.
//! - `order` plays one queue by the order of its calls. `timed` plays a pipeline of queues in time,
//!   from a `plan` of each thread's work. `held` is a queue in either.
//! - `replay` chooses between the two, `trials` varies the timing, and `figures` adds to the answer.

mod figures;
mod held;
mod log;
mod order;
mod plan;
mod reading;
mod replay;
mod survey;
#[cfg(test)]
mod tests;
mod timed;
mod trials;

pub use figures::{Load, QueueSizing, add_figures};
pub use log::QueueLog;
pub use reading::QueueReader;
