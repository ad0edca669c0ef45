//! Numbers for the names of resource groups. They last as long as the process.

use std::sync::OnceLock;

use crate::config::MAX_GROUPS;

const MAX_NAME_LEN: usize = 64;

/// Group 0 is the default, and needs no entry.
static NAMES: [OnceLock<[u8; MAX_NAME_LEN]>; MAX_GROUPS - 1] = [const { OnceLock::new() }; _];

/// The group's number, given out at its first mention by a hook or a declaration.
pub fn group_named(name: &[u8]) -> Result<usize, &'static str> {
    if name.is_empty() {
        return Ok(0);
    }
    let mut padded = [0; MAX_NAME_LEN];
    let start = padded
        .get_mut(..name.len())
        .ok_or("is longer than 64 bytes")?;
    start.copy_from_slice(name);
    let place = NAMES
        .iter()
        .position(|slot| *slot.get_or_init(|| padded) == padded);
    place
        .map(|place| place + 1)
        .ok_or("is past the limit of 31 named groups")
}
