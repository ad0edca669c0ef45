//! Reads runs into a file in another tool's format.

mod folded;
mod held;
mod lines;
mod records;

pub use folded::folded;
pub use held::Held;
pub use records::Records;
