//! What is asked of a trace, and its text forms, which the command line and the C interface share.

use std::path::PathBuf;

use crate::allocations::Allocations;
use crate::queues::QueueReader;
use scopestats_compute::options::{self, whole};
use scopestats_model::values::{entries, size};
use scopestats_model::{MAX_RINGS, Rules};

type Parsed<T> = Result<T, String>;

const MOST_SIZES: usize = 1 << 16;
pub const DEFAULT_HEADROOM: f64 = 25.0;

#[derive(Clone, Debug)]
pub struct Question {
    pub resource: Option<String>,
    pub ring: Option<u32>,
    /// The sizes to decide, in the order given. Without any, those that the search tried are listed.
    pub sizes: Sizes,
    /// These override the rules in the trace.
    pub rules: Rules,
    /// The library that holds the user's own allocator.
    pub replay: Option<PathBuf>,
    /// What the advice adds to the safe size, in percent.
    pub headroom: f64,
    /// How many trials to resample.
    pub risk: Option<u32>,
    /// The most sizes times allocations that the search between one ring's bounds replays.
    pub effort: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sizes(pub Vec<u64>);

impl Default for Question {
    fn default() -> Self {
        Self {
            resource: None,
            ring: None,
            sizes: Sizes::default(),
            rules: Rules::default(),
            replay: None,
            headroom: DEFAULT_HEADROOM,
            risk: None,
            effort: 1 << 34,
        }
    }
}

impl Question {
    /// What to read the trace into.
    pub fn sink(&self) -> Allocations {
        let queues = QueueReader::new(self.resource.clone(), self.rules, self.risk.is_some());
        Allocations::of(self.resource.clone(), self.ring, queues)
    }

    /// `key` is the name of a command-line flag. Returns whether it is one of `capacity`'s own.
    pub fn set(&mut self, key: &str, value: &str) -> Parsed<bool> {
        match key {
            "resource" => self.resource = Some(value.to_owned()),
            "ring" => self.ring = Some(ring(value)?),
            "sizes" => self.sizes = sizes(value)?,
            "replay" => self.replay = Some(value.into()),
            "headroom" => self.headroom = headroom(value)?,
            "risk" => self.risk = Some(risk(value)?),
            _ if Rules::KEYS.contains(&key) => {
                (self.rules.set(key, value)).map_err(|why| format!("it {why}"))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

pub fn ring(text: &str) -> Parsed<u32> {
    Ok(whole(text, 0..=u64::from(MAX_RINGS) - 1)? as u32)
}

pub fn risk(text: &str) -> Parsed<u32> {
    Ok(options::runs(text)? as u32)
}

pub fn headroom(text: &str) -> Parsed<f64> {
    (text.trim().trim_end_matches('%').trim_end().parse().ok())
        .filter(|percent| (0.0..=1000.0).contains(percent))
        .ok_or_else(|| "give a percentage from 0 to 1000, such as 25 or 12.5%".to_owned())
}

/// A list of `64K`, `4M..64M:1M`, or `4M..64M`, which doubles.
pub fn sizes(text: &str) -> Parsed<Sizes> {
    let positive = |text: &str| match size(text.trim()) {
        Ok(0) => Err(format!("{:?} is not above 0", text.trim())),
        parsed => parsed.map_err(|why| format!("{:?} {why}", text.trim())),
    };
    let mut sizes = Vec::new();
    for entry in entries(text) {
        let (first, rest) = entry.split_once("..").unwrap_or((entry, entry));
        let (last, step) =
            (rest.split_once(':')).map_or((rest, None), |(last, step)| (last, Some(step)));
        let (first, last, step) = (
            positive(first)?,
            positive(last)?,
            step.map(positive).transpose()?,
        );
        if last < first {
            return Err(format!("the range {entry:?} runs backwards"));
        }
        let all =
            std::iter::successors(Some(first), |size| size.checked_add(step.unwrap_or(*size)));
        sizes.extend(all.take_while(|&size| size <= last).take(MOST_SIZES + 1));
        if sizes.len() > MOST_SIZES {
            return Err(format!(
                "that is more than the limit of {MOST_SIZES} sizes; take a larger step"
            ));
        }
    }
    match sizes.is_empty() {
        true => Err("give sizes such as 64K,1.5MiB or 4M..64M:1M".to_owned()),
        false => Ok(Sizes(sizes)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_users_type_them() {
        let listed = sizes(" 64K, 1.5MiB,, 4 .. 9 : 2, 1k..5k").unwrap();
        assert_eq!(listed.0, [65536, 1572864, 4, 6, 8, 1024, 2048, 4096]);
        for (text, cause) in [
            ("", "give sizes"),
            ("4,x", "\"x\" is not a size"),
            ("0", "not above 0"),
            ("1..9:0", "not above 0"),
            ("9..1", "backwards"),
            ("1..1T:1", "limit of 65536"),
        ] {
            assert!(sizes(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
