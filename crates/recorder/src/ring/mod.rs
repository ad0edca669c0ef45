//! The ring file: all that hooks hand to the collector, laid out so that it outlives the process.
//!
//! ```text
//! header | segment | segment | …      a segment is one thread's ring, or a chunk of the catalog
//! ```
//!
//! Every word is an atomic in native byte order. A reader trusts none of them, since the file may
//! be a damaged one.

pub mod catalog;
mod document;
mod entry;
mod file;
mod layout;
mod queue;
mod signals;

pub use entry::{Entry, Head, Kind, MAX_DEPTH, MAX_ENTRY_VALUES, MAX_SITES, MAX_THREAD_NAME};
pub use file::{MAX_RINGS, RingFile};
pub use layout::{Cursor, Gap, Header, Loss, MAX_COUNTERS, Misuse, Ring};
pub use queue::{Consumer, Producer};
pub use signals::{Patience, Signals};

/// Text as words, padded with zeroes.
pub fn pack(text: &[u8]) -> impl Iterator<Item = u64> {
    text.chunks(8).map(|chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        u64::from_ne_bytes(word)
    })
}

pub fn unpack(words: impl IntoIterator<Item = u64>, len: usize) -> Vec<u8> {
    words
        .into_iter()
        .flat_map(u64::to_ne_bytes)
        .take(len)
        .collect()
}
