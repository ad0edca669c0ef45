//! What the collector keeps in the ring file, so that recovery can take over from it.

use serde::{Deserialize, Serialize};

use super::metadata;
use super::timeline::Anchor;
use crate::ring::Cursor;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub file_len: u64,
    pub written: u64,
    pub dropped: u64,
    pub excess_values: u64,
    /// By [`crate::ring::Loss`].
    pub(super) losses_reported: [u64; 3],
    /// The ring of the last batch, and its cursor after it.
    pub(super) ring: Option<(usize, Cursor)>,
    /// Summary mode: `written` counts records that may not have been saved, until recovery sorts them.
    pub(super) is_ahead_of_file: bool,
    /// Those that were not, until a `dropped` line tells of them.
    pub(super) unsaved: u64,
    pub error: Option<String>,
    pub complete: bool,
    pub recovered: bool,
}

impl Checkpoint {
    pub fn total(&self) -> u64 {
        self.written.saturating_add(self.dropped)
    }

    /// The first error stands.
    pub fn fail(&mut self, error: &str) {
        self.error.get_or_insert_with(|| metadata::cut(error, 768));
    }
}

/// What a later process needs to make sense of the entries' times.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedTimes {
    pub origin_ns: u64,
    pub ends: [Anchor; 2],
}
