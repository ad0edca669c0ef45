//! The ring file: all that hooks hand to the collector, laid out so that it outlives the process.
//!
//! ```text
//! header | segment | segment | …      a segment is a ring buffer, a chunk of the catalog, or the history
//! ```
//!
//! Every word is an atomic in native byte order. A reader trusts none of them, since the file may
//! be a damaged one.

mod appender;
mod buffer;
pub mod catalog;
mod consumer;
mod document;
mod entry;
mod file;
mod layout;
mod producer;
mod queue;
mod trigger_calls;
mod wakeups;
mod words;

pub use entry::{MAX_ENTRY_VALUES, MAX_TAG};
pub(crate) use {
    appender::Appender,
    consumer::Consumer,
    entry::{Entries, Entry, EntryKind, Head, MAX_DEPTH, MAX_SITES, MAX_THREAD_NAME},
    file::{HistoryWords, MAX_BUFFERS, RingFile},
    layout::{Cursor, FILE_MAGIC, Gap, HEADER_BYTES, Header, Loss, MAX_COUNTERS, Misuse, VERSION},
    producer::Producer,
    wakeups::{StallTimeout, Wakeups},
    words::{pack, tag_text, unpack},
};
