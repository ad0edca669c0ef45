//! From rings to jsonl: the collector thread, and recovery, which is the same drain run later.

mod checkpoint;
mod counters;
mod decode;
mod drain;
mod folder;
mod job;
mod lines;
mod metadata;
mod output;
mod recover;
mod scribe;
mod summary_file;
mod tally;
mod text;
mod thread;
mod timeline;
mod warnings;

pub use checkpoint::Checkpoint;
pub use drain::Drain;
pub use folder::{Claim, RingPlace};
pub use folder::{prepare_recovery, traces_in, writer_of};
pub use job::{Job, rank};
pub use metadata::About;
pub use recover::{Recovered, recover};
pub use tally::SharedTally;
pub use thread::Collector;
pub use timeline::Anchor;
pub use warnings::closing_warnings;
