//! The settings of a run, and their defaults.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::filter::{Filter, Location};
use super::triggers::Condition;
use scopestats_model::Format;
use scopestats_model::values::Ranges;

/// What a run does.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The hooks stay off until `scopestats control` turns them on.
    pub is_standby: bool,
    pub filter: Filter,
    /// With no entries it leaves nothing out.
    pub exclude: Filter,
    /// A thread records each Nth task; 0 records none.
    pub task_period: u64,
    /// Before `%p`, `%h` and `%r` are expanded.
    pub out: PathBuf,
    pub level: Level,
    pub mode: Mode,
    /// In nanoseconds. Shorter scopes are counted, and not written.
    pub min_duration: u64,
    /// The bytes of history in flight mode.
    pub keep: Option<u64>,
    pub triggers: Vec<Condition>,
    pub format: Format,
    /// The most bytes that the run's files may take, but for the ring file.
    pub max_size: Option<u64>,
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

    /// `filter` is its own, or one that has replaced that.
    pub fn admits(&self, filter: &Filter, location: Location) -> bool {
        (filter.entries().is_empty() || filter.matches(location)) && !self.exclude.matches(location)
    }

    /// By default, 64 threads get a ring of the full size however large that is.
    pub fn ring_budget(&self) -> u64 {
        self.ring_budget
            .unwrap_or((128 * self.ring_size).max(512 << 20))
    }

    pub fn keep(&self) -> u64 {
        self.keep.unwrap_or(4 << 20)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            is_standby: false,
            filter: Filter::default(),
            exclude: Filter::default(),
            task_period: 0,
            out: ".".into(),
            level: Level::Advanced,
            mode: Mode::Trace,
            min_duration: 0,
            keep: None,
            triggers: Vec::new(),
            format: Format::Jsonl,
            max_size: None,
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
    Flight,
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
