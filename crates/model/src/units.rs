//! Numbers as people read them.

use crate::is_bytes;

pub const TIME_UNITS: [&str; 4] = ["ns", "µs", "ms", "s"];
pub const BYTE_UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
/// The first that a word has says how its singular ends.
pub const PLURAL_ENDINGS: [(&str, &str); 8] = [
    ("ries", "ry"),
    ("tches", "tch"),
    ("shes", "sh"),
    ("sses", "ss"),
    ("xes", "x"),
    ("ss", "ss"),
    ("us", "us"),
    ("s", ""),
];

/// `1,234,567`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 record`, `2 records`.
pub fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(number),
        if number == 1 { "" } else { "s" }
    )
}

/// To four significant digits, or all those before the point.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        ..1e-4 => format!("{value:.3e}"),
        size @ ..1e3 => {
            let decimals = (3.0 - size.log10().floor()) as usize;
            let text = format!("{value:.decimals$}");
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        size => format!(
            "{}{}",
            if value < 0.0 { "-" } else { "" },
            count(size.round() as u64)
        ),
    }
}

pub fn duration(ns: u64) -> String {
    scaled(ns, 1000.0, &TIME_UNITS)
}

/// Bytes are scaled. Anything else is a plain count.
pub fn amount(number: u64, unit: Option<&str>) -> String {
    if is_bytes(unit) {
        scaled(number, 1024.0, &BYTE_UNITS)
    } else {
        count(number)
    }
}

/// A unit's name, which hosts give in the plural, as it follows `number`.
pub fn unit_after(number: u64, unit: &str) -> String {
    let is_word = unit.len() > 3 && unit.bytes().all(|it| it.is_ascii_alphabetic());
    let mut endings = PLURAL_ENDINGS.iter().filter(|_| number == 1 && is_word);
    let singular = endings.find_map(|(many, one)| Some(unit.strip_suffix(many)?.to_owned() + one));
    singular.unwrap_or_else(|| unit.to_owned())
}

/// With the unit, whatever it is.
pub fn quantity(number: u64, unit: Option<&str>) -> String {
    match unit.filter(|it| !it.is_empty() && !is_bytes(unit)) {
        Some(unit) => format!("{} {}", count(number), unit_after(number, unit)),
        None => amount(number, unit),
    }
}

/// The share of a capacity, or `full` if all but what is reserved is in use.
pub fn usage(level: u64, capacity: u64, reserved: u64) -> String {
    match level < capacity && level > 0 && reserved >= capacity - level {
        true => "full".to_owned(),
        false => share(level as f64 / capacity as f64),
    }
}

/// It reads 0% or 100% only when it is exactly that.
pub fn share(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if percent > 0.0 && percent < 1.0 => "<1%".to_owned(),
        percent if percent > 99.0 && percent < 100.0 => "99%".to_owned(),
        percent if percent > 100.0 && percent < 101.0 => "101%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// To three significant digits, in the largest unit that leaves at least 1.
fn scaled(number: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (number as f64, 0);
    while value.round() >= step && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = match value {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let texts = [999, 1000, 9_996, 999_600, 7_200_000_000_000].map(duration);
        assert_eq!(texts, ["999 ns", "1.00 µs", "10.0 µs", "1.00 ms", "7200 s"]);
        assert_eq!(amount(5120, Some("bytes")), "5.00 KiB");
        assert_eq!(amount(1_234_567, Some("slots")), "1,234,567");
    }

    #[test]
    fn one_of_a_unit_is_singular() {
        let units = [
            "slots", "entries", "batches", "caches", "status", "ms", "tokens/s",
        ];
        assert_eq!(
            units.map(|unit| unit_after(1, unit)),
            [
                "slot", "entry", "batch", "cache", "status", "ms", "tokens/s"
            ]
        );
        assert_eq!(quantity(2, Some("slots")), "2 slots");
    }

    #[test]
    fn a_share_is_never_rounded_to_empty_or_full() {
        assert_eq!(
            [0.0, 0.001, 0.999, 1.0, 1.001].map(share),
            ["0%", "<1%", "99%", "100%", "101%"]
        );
    }
}
