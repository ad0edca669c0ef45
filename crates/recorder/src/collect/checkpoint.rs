//! What the collector keeps in the ring file, so that recovery can take over from it.

use serde::{Deserialize, Serialize};

use super::control::Changes;
use super::journal::Journal;
use super::shorten::cut;
use super::sink::SavedCounts;
use super::sink::flight::recovery::HistoryProgress;
use super::sink::trace::capped::CapProgress;
use crate::ring::{Cursor, Loss};

/// Why a record was left out on purpose.
#[derive(Clone, Copy)]
pub enum Omission {
    Flight,
    MinDuration,
    MaxSize,
}

impl Omission {
    pub const ALL: [Self; 3] = [Self::Flight, Self::MinDuration, Self::MaxSize];

    /// As line 1 gives it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Flight => "flight",
            Self::MinDuration => "min_duration",
            Self::MaxSize => "max_size",
        }
    }
}

/// Where the totals of a run that keeps a selection of its records are.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum TotalsPlace {
    /// The run is of another kind.
    #[default]
    None,
    Beside,
    InTrace,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub file_len: u64,
    pub written: u64,
    pub dropped: u64,
    pub excess_values: u64,
    /// By [`Omission`].
    #[serde(default)]
    pub(super) left_out: [u64; 3],
    #[serde(default)]
    pub(super) totals: TotalsPlace,
    #[serde(default, skip_serializing_if = "HistoryProgress::is_empty")]
    pub(super) history: HistoryProgress,
    /// How many there have been, with those that the rate limit held back.
    #[serde(default)]
    pub(super) triggers: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cap: Option<CapProgress>,
    /// By [`crate::ring::Loss`].
    pub(super) losses_reported: [u64; 3],
    /// The buffer of the last batch, and its cursor after it.
    #[serde(rename = "ring")]
    pub(super) last_batch: Option<(usize, Cursor)>,
    /// Set in summary mode, where `written` counts records that may not have been saved.
    pub(super) is_ahead_of_file: bool,
    /// The records that recovery found unsaved, until a `dropped` line tells of them.
    pub(super) unsaved: u64,
    /// Whether there has been a record of a kind that format 1 lacks.
    #[serde(default)]
    pub(super) has_new_records: bool,
    #[serde(default)]
    pub changes: Changes,
    pub error: Option<String>,
    pub complete: bool,
    pub recovered: bool,
}

impl Checkpoint {
    pub fn total(&self) -> u64 {
        (self.left_out.into_iter()).fold(
            self.written.saturating_add(self.dropped),
            u64::saturating_add,
        )
    }

    /// How many records have been stored, with those that a cap on the size has removed since.
    pub(super) fn position(&self) -> u64 {
        (self.written).saturating_add(self.left_out[Omission::MaxSize as usize])
    }

    /// The bytes that the run's records take now, with line 1.
    pub fn file_bytes(&self) -> u64 {
        self.file_len + self.cap.map_or(0, |it| it.other_bytes)
    }

    /// For a trace that has fewer records than were stored, as after a power cut, which may keep the
    /// rings' pages and lose the trace's.
    pub(super) fn go_back_to(&mut self, position: u64) {
        let written = position.saturating_sub(self.left_out[Omission::MaxSize as usize]);
        self.dropped = (self.dropped.saturating_add(self.written)).saturating_sub(written);
        (self.written, self.complete) = (written, false);
        self.fail("the end of the trace was missing, and is counted as dropped");
    }

    /// It says that nothing has been stored.
    pub(super) fn in_place_of_damaged(
        journal: &Journal,
        counts: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Self {
        damage.push("its checkpoint is damaged, so one batch of records may be repeated".into());
        Self {
            dropped: counts.dropped,
            losses_reported: Loss::ALL.map(|why| journal.file.header().losses(why)),
            ..Self::default()
        }
    }

    /// The first error stands.
    pub fn fail(&mut self, error: &str) {
        self.error.get_or_insert_with(|| cut(error, 512));
    }

    pub fn fail_for_damage(&mut self, damage: &str) {
        self.fail(&format!("the ring file is damaged: {damage}"));
    }
}
