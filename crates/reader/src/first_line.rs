//! Recognises a trace's line 1, which holds its metadata.

use serde_json::{Map, Value};

use crate::error::Problem;
use scopestats_model::Meta;

const FORMAT_VERSION: u64 = 2;
const SIMPLER_VERSIONS: std::ops::RangeInclusive<u64> = 4..=6;
/// How line 1 starts, where it has a version.
pub const META_START: &[u8] = b"{\"version\":";
/// How simpler starts a line 1 that has none.
const UNVERSIONED_START: &[u8] = b"{\"fatal\":";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn meta(text: &[u8]) -> Option<Meta> {
    serde_json::from_slice(trim(text))
        .ok()
        .filter(is_meta)
        .map(Meta::new)
}

pub fn is_meta(object: &Map<String, Value>) -> bool {
    let has = |key| object.get(key).is_some_and(|value| !value.is_null());
    let counts = ["fatal", "dropped", "total"];
    let is_marked = match has("version") {
        true => has("scopestats") || counts.into_iter().any(has),
        // simpler's counts may all be null, and a tool may have left those out.
        false => {
            !has("site")
                && (has("counts_unknown") || counts.iter().all(|&key| object.contains_key(key)))
        }
    };
    is_marked && !has("phase")
}

/// The line 1 of a run that was appended to a torn one, and so starts in the middle of a line.
pub fn appended(line: &[u8]) -> Option<(&[u8], Meta)> {
    [META_START, UNVERSIONED_START]
        .into_iter()
        .find_map(|start| {
            let text = &line[memchr::memmem::rfind(line, start)?..];
            Some((text, meta(text)?))
        })
}

/// Drops the byte-order mark of a file that was appended, the CR of a line's end, and the Ctrl-Z
/// with which DOS tools end a file.
pub fn without_marks(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    text.strip_suffix(b"\x1a").unwrap_or(text)
}

/// Drops white space too.
pub fn trim(text: &[u8]) -> &[u8] {
    without_marks(text.trim_ascii_end()).trim_ascii()
}

pub fn check_version(meta: &Meta) -> Result<(), Problem> {
    match (meta.number("scopestats"), meta.number("version")) {
        (Some(version), _) if version > FORMAT_VERSION => Err(Problem::Newer {
            format: "scopestats format",
            version,
        }),
        (_, Some(version)) if version > *SIMPLER_VERSIONS.end() => Err(Problem::Newer {
            format: "simpler's format",
            version,
        }),
        (_, Some(version)) if version < *SIMPLER_VERSIONS.start() => Err(Problem::Older(version)),
        _ => Ok(()),
    }
}
