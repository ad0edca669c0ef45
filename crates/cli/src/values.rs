//! Option values as people type them.

const TIME_UNITS: [(&str, f64); 8] = [
    ("ns", 1.0),
    ("us", 1e3),
    ("µs", 1e3),
    ("ms", 1e6),
    ("s", 1e9),
    ("m", 60e9),
    ("min", 60e9),
    ("h", 3600e9),
];

/// Nanoseconds. A bare number is refused, since it could mean those or seconds.
pub fn time(text: &str) -> Result<u64, String> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = &text.trim()[number.len()..];
    let scale = TIME_UNITS
        .iter()
        .find(|(name, _)| unit.eq_ignore_ascii_case(name));
    match (amount(number), scale) {
        (Some(number), Some((_, scale))) => Ok((number * scale).round() as u64),
        (Some(0.0), None) if unit.is_empty() => Ok(0),
        _ => Err("give a number and a unit (ns, us, ms, s, min or h), such as 1.5s".to_owned()),
    }
}

/// Nanoseconds. A bare number is seconds.
pub fn seconds(text: &str) -> Result<u64, String> {
    let bare = amount(text).map(|seconds| (seconds * 1e9).round() as u64);
    (bare.or(time(text).ok()))
        .ok_or_else(|| "give a number of seconds, or a time such as 500ms".to_owned())
}

fn amount(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

pub fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim().strip_suffix('%').unwrap_or(text);
    amount(number).ok_or_else(|| "give a percentage of 0 or more, such as 10 or 2.5%".to_owned())
}
