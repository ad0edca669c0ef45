//! The compact format, which docs/compact.md specifies.
//!
//! A compact trace is a jsonl trace in which blocks stand for stretches of lines. Each [`Block`] can
//! be checked and decoded without the others. The [`Writer`] makes them, and the [`Decoder`] gives
//! their contents to a [`Consumer`]. What both must agree on is in `block`, `shape` and `fields`.

mod block;
mod decoder;
mod fields;
mod shape;
#[cfg(test)]
mod tests;
mod writer;

pub use block::{Block, Fault, MAGIC, VERSION, seal};
pub use decoder::{Consumer, Decoder};
pub use shape::{Item, MAX_GROUPS};
pub use writer::Writer;
