//! What only the command line shows: timelines, pages, pictures and exports.

mod abbreviations;
pub mod capacity;
pub mod export;
pub mod page;
mod picture;
pub mod report;
pub mod sweep;
pub mod swim_lane;
pub mod timeline;

#[cfg(test)]
#[path = "../../../tests/common/skip.rs"]
mod skip;
