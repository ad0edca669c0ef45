//! What a run's files are called.

use std::path::{Path, PathBuf};

/// The output folder's name, and the start of each trace's.
pub const STEM: &str = "scope_stats";

/// How a trace holds its records.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Jsonl,
    Compact,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Jsonl, Self::Compact];

    /// Also the ending of a trace's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Compact => "compact",
        }
    }

    /// Splits a file's name into its stem and its format.
    pub fn split(name: &str) -> Option<(&str, Self)> {
        let (stem, ending) = name.rsplit_once('.')?;
        Some((stem, Self::ALL.into_iter().find(|it| it.name() == ending)?))
    }
}

/// Where a run that keeps a selection of its records has its totals, until it is finished.
pub fn totals_beside(trace: &Path) -> PathBuf {
    trace.with_extension("totals")
}

/// The folder in which a run with a cap on its size has its records, until it is finished.
pub fn parts_beside(trace: &Path) -> PathBuf {
    trace.with_extension("parts")
}

/// Only the names that the recorder gives: a copy that the user keeps beside them is not its own.
pub fn is_trace_name(name: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let stem = Format::split(name).map_or("", |(stem, _)| stem);
    match stem.split('.').collect::<Vec<_>>()[..] {
        [STEM] => true,
        [STEM, tag] => is_number(tag.strip_prefix("rank").unwrap_or(tag)),
        [STEM, pid, number] => is_number(pid) && is_number(number),
        _ => false,
    }
}
