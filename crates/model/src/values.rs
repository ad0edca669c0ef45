//! The small grammars of option values. An error completes the sentence `"value" …`.

use std::ops::RangeInclusive;

pub type Parsed<T> = Result<T, String>;

pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let found = choices
        .iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        format!("is not one of {}", words.join(", "))
    })
}

pub fn switch(text: &str) -> Parsed<bool> {
    choice(
        text,
        &[("yes", true), ("no", false), ("1", true), ("0", false)],
    )
}

/// A number of bytes, such as `4096`, `64K` or `1.5 MiB`. All units are powers of 1,024.
pub fn size(text: &str) -> Parsed<u64> {
    let unit_start = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, unit) = text.split_at(unit_start.unwrap_or(text.len()));
    let shift = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    let scale = shift.map(|shift| 1u64 << shift);
    // Whole numbers skip floating point, which would round those above 2^53.
    let bytes = scale.and_then(|scale| match number.parse::<u64>() {
        Ok(whole) => whole.checked_mul(scale),
        Err(_) => {
            let bytes = (number.parse::<f64>().ok()? * scale as f64).ceil();
            (bytes < u64::MAX as f64).then_some(bytes as u64)
        }
    });
    bytes.ok_or_else(|| "is not a size such as 65536, 64K or 4M".into())
}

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

/// Nanoseconds. A bare number is refused, since it could mean those or seconds. An error is advice.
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

/// A finite number from 0 up.
pub fn amount(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// An error is advice.
pub fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim().strip_suffix('%').unwrap_or(text);
    amount(number).ok_or_else(|| "give a percentage of 0 or more, such as 10 or 2.5%".to_owned())
}

/// True for the form `12` or `10-40`, whether or not the numbers make sense.
pub fn looks_like_range(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    text.splitn(2, '-').map(str::trim).all(is_number)
}

pub fn range(text: &str) -> Parsed<RangeInclusive<u32>> {
    if !looks_like_range(text) {
        return Err("is not a number or a range such as 10-40".into());
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        (Ok(_), Ok(_)) => Err("is a range that runs backwards".into()),
        _ => Err(format!("has a number above {}", u32::MAX)),
    }
}

/// The entries of a comma-separated list, without spaces around them or empty ones.
pub fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
}

/// A list such as `0,4-7`.
#[derive(Clone, Debug)]
pub struct Ranges(Vec<RangeInclusive<u32>>);

impl Ranges {
    pub fn parse(text: &str) -> Parsed<Self> {
        let ranges: Vec<_> = entries(text).map(range).collect::<Parsed<_>>()?;
        match ranges.is_empty() {
            true => Err("is not a list such as 0,4-7".into()),
            false => Ok(Self(ranges)),
        }
    }

    pub fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_users_type_them() {
        for text in ["65536", "64K", "64k", "64 KB", "64KiB", "0.0625M"] {
            assert_eq!(size(text), Ok(65536), "{text}");
        }
        assert_eq!(size("9007199254740993"), Ok((1 << 53) + 1));
        for text in [
            "",
            "K",
            "-4K",
            "4X",
            "1.2.3",
            "1e9",
            "99999999999T",
            "99999999999999999999",
        ] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn ranges_hold_both_ends() {
        let ranges = Ranges::parse("0, 4 - 7,").unwrap();
        let held: Vec<_> = (0..10).filter(|&n| ranges.contains(n)).collect();
        assert_eq!(held, [0, 4, 5, 6, 7]);
        for text in ["", "7-4", "1-", "-1", "1-2-3", "x", "4294967296"] {
            assert!(Ranges::parse(text).is_err(), "{text}");
        }
    }
}
