//! From ring buffers to files.
//!
//! The `reader` takes records from the buffers and gives them to a `sink`, and the `journal` notes
//! how far both have got. The collector `thread` drives them while the run is on, and `recover`
//! drives the same reader with a resumed sink once the process is dead.

mod bare;
mod checkpoint;
mod clock;
pub mod control;
mod counters;
mod decode;
mod folder;
mod job;
mod journal;
mod metadata;
mod reader;
mod recover;
mod shorten;
mod sink;
mod site_names;
mod tagged;
mod tally;
mod thread;
mod ticks;
mod warnings;

pub use folder::paths::traces_in;
pub use folder::{expand, prepare_recovery, writer_of};
pub use job::rank;
pub use recover::{Recovered, recover};
pub use sink::transcriber::Transcriber;
pub use sink::with_totals::resumed::ReadTotals;
pub(crate) use {
    checkpoint::Checkpoint,
    folder::{RunFiles, paths::RingPlace},
    job::JobIdentity,
    metadata::RunInfo,
    tally::SharedTally,
    thread::Collector,
    ticks::Anchor,
    warnings::closing_warnings,
};
