//! Reads traces, and the exports of other tools, as a stream of records.
//!
//! [`find`] turns a RUN argument into [`Input`]s, and [`read`] hands an input's records to a
//! [`Visitor`]. Each format has a module: `jsonl` for this project's traces and simpler's, `compact`
//! for the blocks that may stand among their lines, and `aiperf` for its exports. Any line may be an
//! export's, so `jsonl` passes those on to `aiperf`.

mod aiperf;
mod compact;
mod error;
mod find;
mod first_line;
mod input;
mod jsonl;
mod visitor;

pub use error::{Error, Problem};
pub use find::find;
pub use input::{Input, decode};
pub use jsonl::read;
pub use jsonl::{Line, read_lines};
pub use visitor::{Entry, RareKeys, Visitor};
