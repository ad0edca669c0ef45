//! What a run's files are called.

use std::path::{Path, PathBuf};

/// The output folder's name, and the start of each trace's.
pub const STEM: &str = "scope_stats";

/// Where a run that keeps a selection of its records has its totals, until it is finished.
pub fn totals_beside(trace: &Path) -> PathBuf {
    trace.with_extension("totals")
}

/// Only the names that the recorder gives: a copy that the user keeps beside them is not its own.
pub fn is_trace_name(name: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match name.split('.').collect::<Vec<_>>()[..] {
        [STEM, "jsonl"] => true,
        [STEM, tag, "jsonl"] => is_number(tag.strip_prefix("rank").unwrap_or(tag)),
        [STEM, pid, number, "jsonl"] => is_number(pid) && is_number(number),
        _ => false,
    }
}
