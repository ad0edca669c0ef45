//! The exact quantiles of samples. Bins can't give them where one frame's values are far smaller
//! than another's.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::input::Samples;

/// Each one's name, and the share of the samples that lie at or below it.
pub const QUANTILES: [(&str, f64); 8] = [
    ("min", 0.0),
    ("p5", 0.05),
    ("p25", 0.25),
    ("p50", 0.5),
    ("p75", 0.75),
    ("p95", 0.95),
    ("p99", 0.99),
    ("max", 1.0),
];

/// A value for each of [`QUANTILES`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Values(pub [u64; QUANTILES.len()]);

#[derive(serde::Serialize)]
pub struct Quantiles {
    pub all: Values,
    /// Those that have samples, in order.
    frames: Vec<FrameValues>,
}

#[derive(serde::Serialize)]
struct FrameValues {
    frame: usize,
    #[serde(flatten)]
    values: Values,
}

impl Values {
    /// It reorders `samples`. `None` if there are none.
    fn of(samples: &mut [u64]) -> Option<Self> {
        let (count, mut placed) = (samples.len() as f64, 0);
        (!samples.is_empty()).then(|| {
            Self(QUANTILES.map(|(_, share)| {
                let index = ((count * share).ceil() as usize).max(1) - 1;
                let value = *samples[placed..].select_nth_unstable(index - placed).1;
                placed = index;
                value
            }))
        })
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(QUANTILES.len()))?;
        for ((name, _), value) in QUANTILES.iter().zip(&self.0) {
            map.serialize_entry(name, value)?;
        }
        map.end()
    }
}

impl Quantiles {
    /// `None` if there are no samples.
    pub fn of(samples: Samples) -> Option<Self> {
        let mut counts = vec![0; *samples.frames.iter().max()? as usize + 1];
        for &frame in samples.frames {
            counts[frame as usize] += 1;
        }
        // A counting sort by frame, after which each frame's next place is where it ends.
        let start = |sum: &mut usize, count| Some(std::mem::replace(sum, *sum + count));
        let mut next: Vec<_> = counts.iter().scan(0, start).collect();
        let mut values = vec![0; samples.values.len()];
        for (&frame, &value) in samples.frames.iter().zip(samples.values) {
            values[next[frame as usize]] = value;
            next[frame as usize] += 1;
        }
        let frames = (0..counts.len()).filter_map(|frame| {
            let values = Values::of(&mut values[next[frame] - counts[frame]..next[frame]])?;
            Some(FrameValues { frame, values })
        });
        Some(Self {
            frames: frames.collect(),
            all: Values::of(&mut values)?,
        })
    }

    /// `None` if it has no samples.
    pub fn frame(&self, index: usize) -> Option<Values> {
        let place = self.frames.binary_search_by_key(&index, |it| it.frame);
        Some(self.frames[place.ok()?].values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_frame_has_the_quantiles_of_its_own_samples() {
        // Frame 3 has 1 to 200 in no order, among which lie the five samples of frame 1.
        let mut pairs: Vec<_> = (0..200).map(|it| (3, it * 77 % 200 + 1)).collect();
        (0..5).for_each(|it| pairs.insert(40 * it, (1, u64::MAX - it as u64)));
        let (frames, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let (frames, values) = (&frames[..], &values[..]);
        let found = Quantiles::of(Samples { frames, values }).unwrap();

        let below_the_most = [4, 4, 3, 2, 1, 0, 0, 0].map(|it| u64::MAX - it);
        assert_eq!(found.frame(1), Some(Values(below_the_most)));
        assert_eq!(found.frame(2), None);
        assert_eq!(
            found.frame(3).unwrap().0,
            [1, 10, 50, 100, 150, 190, 198, 200]
        );
        assert_eq!(
            found.all.0,
            [1, 11, 52, 103, 154, 195, u64::MAX - 2, u64::MAX]
        );
    }
}
