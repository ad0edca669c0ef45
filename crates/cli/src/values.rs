//! Option values as people type them.

use scopestats_model::values::amount;
pub use scopestats_model::values::{percent, time};

/// Nanoseconds. A bare number is seconds.
pub fn seconds(text: &str) -> Result<u64, String> {
    let bare = amount(text).map(|seconds| (seconds * 1e9).round() as u64);
    (bare.or(time(text).ok()))
        .ok_or_else(|| "give a number of seconds, or a time such as 500ms".to_owned())
}
