//! The settings of a run, and their defaults.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::filter::{Filter, Location};
use scopestats_model::Format;
use scopestats_model::values::Ranges;

/// What a run does.
#[derive(Clone, Debug)]
pub struct Settings {
    pub filter: Filter,
    /// With no entries it leaves nothing out.
    pub exclude: Filter,
    /// A thread records each Nth task; 0 records none.
    pub task_period: u64,
    /// Before `%p`, `%h` and `%r` are expanded.
    pub out: PathBuf,
    pub level: Level,
    pub mode: Mode,
    pub format: Format,
    pub overflow: Overflow,
    /// Bytes, a power of two.
    pub ring_size: u64,
    pub ring_budget: Option<u64>,
    pub ring_dir: Option<PathBuf>,
    pub clock: ClockChoice,
    /// The ranks that record, if not all.
    pub ranks: Option<Ranges>,
    pub job: Option<String>,
}

impl Settings {
    /// Summary mode writes no records, so there is nothing to make compact.
    pub fn format(&self) -> Format {
        match self.mode {
            Mode::Summary => Format::Jsonl,
            _ => self.format,
        }
    }

    pub fn admits(&self, location: Location) -> bool {
        (self.filter.entries().is_empty() || self.filter.matches(location))
            && !self.exclude.matches(location)
    }

    /// By default, 64 threads get a ring of the full size however large that is.
    pub fn ring_budget(&self) -> u64 {
        self.ring_budget
            .unwrap_or((128 * self.ring_size).max(512 << 20))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            filter: Filter::default(),
            exclude: Filter::default(),
            task_period: 0,
            out: ".".into(),
            level: Level::Advanced,
            mode: Mode::Trace,
            format: Format::Jsonl,
            overflow: Overflow::Wait,
            ring_size: 4 << 20,
            ring_budget: None,
            ring_dir: None,
            clock: ClockChoice::Auto,
            ranks: None,
            job: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Basic,
    Advanced,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Trace,
    Summary,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Overflow {
    Wait,
    Drop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockChoice {
    Auto,
    Monotonic,
    None,
}
