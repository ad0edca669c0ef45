//! Requests from another process, which steer a live run or ask for its totals.
//!
//! 1. The `client` writes its request into a private file beside the ring file, and puts the ticket
//!    that names that file into the ring file's header. Only the run's own user can do so.
//! 2. The collector sees the ticket on its next round. It removes the file's name, obeys, appends
//!    its `answer` to the file, and clears the ticket.
//!
//! So a run that nobody asks pays one load for each round, and needs no socket, signal or thread.

pub mod answer;
mod client;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use client::{LiveRun, Unanswered};

/// The longest request, and so about the longest filter.
const MAX_REQUEST_BYTES: usize = 256 << 10;

/// A line of JSON. The answer's first line is `null` or why it was refused, and the rest its body.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    On,
    Off,
    Trigger,
    Filter(String),
    /// The body is the file that summary mode would write now.
    Totals,
}

/// What requests have done to a run. Line 1 has it, unless they have done nothing.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// How often the hooks were turned off. Starting in standby counts.
    pub offs: u32,
    pub ons: u32,
    /// How often the filter was replaced.
    pub filters: u32,
    /// How many numbers of pools' calls were skipped, to stand for those that came while it was off.
    #[serde(default)]
    pub holes: u32,
}

fn request_file(rings: &Path, ticket: u64) -> PathBuf {
    rings.with_extension(format!("request-{ticket:x}"))
}
