//! Reads traces, and the exports of other tools, as a stream of records.
//!
//! [`find`] turns a RUN argument into [`Input`]s, and [`read`] hands an input's records to a
//! [`Visitor`]. Each format has a module: `jsonl` for this project's traces and simpler's, `compact`
//! for the blocks that may stand among their lines, and `aiperf` for its exports. Any line may be an
//! export's, so `jsonl` passes those on to `aiperf`.
//!
//! A [`Tail`] reads a trace that still grows, and [`read_again`] reads only some [`Extent`]s of one.

mod aiperf;
mod compact;
mod error;
mod extent;
mod find;
mod first_line;
mod input;
mod jsonl;
mod totals;
mod visitor;

pub use error::{Error, Problem};
pub use extent::Extent;
pub use find::find;
pub use input::{Input, decode_text};
pub use jsonl::{Line, Reached, Tail, read as read_without_totals, read_again, read_lines};
pub use visitor::{Entry, RareKeys, Visitor};

use scopestats_model::Catalog;

/// Streams `input` into `visitor`. `progress` hears how many of the input's bytes have been read.
pub fn read(
    input: &Input,
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
    mut progress: impl FnMut(u64),
) -> Result<(), Error> {
    match input.totals_beside() {
        None => jsonl::read(input, catalog, visitor, &mut progress),
        Some(totals) => totals::read_joined(input, &totals, catalog, visitor, &mut progress),
    }
}
