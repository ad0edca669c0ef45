//! The limit on what one sweep may allocate.

use scopestats_model::error::{Error, Result};

/// The most that a sweep's histograms, or the arrays that it copies, may take.
const MEMORY_LIMIT: u64 = 2 << 30;

/// `advice` tells the user how to need less.
pub fn check_memory(bytes: u64, advice: &str) -> Result<()> {
    if bytes <= MEMORY_LIMIT {
        return Ok(());
    }
    Err(Error::refused(format!(
        "the sweep needs more than the memory limit of {} GiB; {advice}",
        MEMORY_LIMIT >> 30
    )))
}
