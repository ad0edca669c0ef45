//! Every curve: sums over intervals by one sweep line, and rates and quantiles over equal frames.

use scopestats_compute::Scale;

/// A time, and the value from then until the next point.
pub type Point = (u64, f64);

/// A step function, which has no value before its first point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Curve {
    pub name: String,
    pub points: Vec<Point>,
}

impl Curve {
    pub fn new(name: &str, points: Vec<Point>) -> Self {
        let name = name.to_owned();
        Self { name, points }
    }

    /// At each time, the sum of the weights of the half-open intervals `(start, end, weight)` that
    /// hold it.
    pub fn sum(name: &str, intervals: impl IntoIterator<Item = (u64, u64, f64)>) -> Self {
        let mut edges = Vec::new();
        for (start, end, weight) in intervals.into_iter().filter(|it| it.0 < it.1) {
            edges.extend([(start, true, weight), (end, false, weight)]);
        }
        edges.sort_by_key(|&(time, opens, _)| (time, opens));
        Self::new(name, sweep(edges.into_iter()).collect())
    }

    /// The highest value, or 0 if there is none.
    pub fn peak(&self) -> f64 {
        self.points.iter().map(|it| it.1).fold(0.0, f64::max)
    }

    /// The points that show where a pixel is `width` long: a power of two.
    pub fn thinned(&self, width: u64) -> impl Iterator<Item = Point> {
        thin(self.points.iter().copied(), width, |point| *point)
    }

    /// Gives it a value from `start` on, for a sum that is 0 before its first interval.
    pub fn zero_from(mut self, start: u64) -> Self {
        if self.points.first().is_none_or(|first| first.0 > start) {
            self.points.insert(0, (start, 0.0));
        }
        self
    }

    /// For each frame, how many things happened in a second.
    pub fn rate(name: &str, frames: Frames, counts: impl Iterator<Item = u64>) -> Self {
        let per_second = |(frame, count)| {
            let (start, end) = (frames.start_of(frame), frames.start_of(frame + 1));
            (start, end, count as f64 * 1e9 / (end - start) as f64)
        };
        Self::sum(name, counts.enumerate().map(per_second)).zero_from(frames.start)
    }
}

/// Takes `(time, whether it opens an interval, weight)` in order of time, and gives a point for
/// each time at which the sum changes.
pub fn sweep(edges: impl Iterator<Item = (u64, bool, f64)>) -> impl Iterator<Item = Point> {
    let mut edges = edges.peekable();
    // `lost` is what rounding took from `sum`, or one huge weight would blur all that follows it.
    let (mut open, mut sum, mut lost, mut shown) = (0i64, 0.0f64, 0.0, 0.0);
    std::iter::from_fn(move || {
        loop {
            let now = edges.peek()?.0;
            while let Some((_, opens, weight)) = edges.next_if(|edge| edge.0 == now) {
                let step = if opens { weight } else { -weight };
                let next = sum + step;
                let applied = next - sum;
                lost += (sum - (next - applied)) + (step - applied);
                sum = next;
                open += if opens { 1 } else { -1 };
                if open == 0 {
                    (sum, lost) = (0.0, 0.0);
                }
            }
            if sum + lost != shown {
                shown = sum + lost;
                return Some((now, shown));
            }
        }
    })
}

/// The start of the stretch that holds `time`, where stretches are `width` long: a power of two.
#[inline]
pub(super) fn stretch(time: u64, width: u64) -> u64 {
    time & !(width - 1)
}

/// Of the items in each stretch, keeps the first highest, the first lowest and the last.
/// So the curve through them has the same extremes there, and leaves it at the same value.
pub fn thin<T: Copy, V: PartialOrd>(
    items: impl Iterator<Item = T>,
    width: u64,
    point: impl Fn(&T) -> (u64, V),
) -> impl Iterator<Item = T> {
    let mut items = items.enumerate().peekable();
    let next_stretch = move || {
        let first = items.next()?;
        let within = stretch(point(&first.1).0, width);
        let [mut high, mut low, mut last] = [first; 3];
        while let Some(item) = items.next_if(|it| stretch(point(&it.1).0, width) == within) {
            let value = point(&item.1).1;
            if value > point(&high.1).1 {
                high = item;
            } else if value < point(&low.1).1 {
                low = item;
            }
            last = item;
        }
        let (early, late) = if low.0 < high.0 {
            (low, high)
        } else {
            (high, low)
        };
        Some([
            Some(early.1),
            (late.0 > early.0).then_some(late.1),
            (last.0 > late.0).then_some(last.1),
        ])
    };
    std::iter::from_fn(next_stretch).flatten().flatten()
}

/// Equal parts of a stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frames {
    pub start: u64,
    pub length: u64,
    pub count: usize,
}

impl Frames {
    /// At most `count`, and none shorter than a nanosecond.
    pub fn new(start: u64, end: u64, count: usize) -> Self {
        let length = end.saturating_sub(start).max(1);
        Self {
            start,
            length,
            count: (count as u64).clamp(1, length) as usize,
        }
    }

    /// A time outside them counts in the nearest.
    pub fn of(self, time: u64) -> usize {
        let offset = u128::from(time.saturating_sub(self.start).min(self.length - 1));
        (offset * self.count as u128 / u128::from(self.length)) as usize
    }

    /// One past the last frame is allowed.
    pub fn start_of(self, frame: usize) -> u64 {
        let offset = (frame as u128 * u128::from(self.length)).div_ceil(self.count as u128);
        self.start + offset as u64
    }
}

/// Durations in nanoseconds.
pub struct Band {
    pub frames: Frames,
    /// By frame: p50 and p99, unless it is empty.
    pub quantiles: Vec<Option<[f64; 2]>>,
}

impl Band {
    /// The lowest p50 and the highest p99.
    pub fn ends(&self) -> [f64; 2] {
        let filled = || self.quantiles.iter().flatten();
        let high = filled().map(|it| it[1]).fold(0.0, f64::max);
        [filled().map(|it| it[0]).fold(high, f64::min), high]
    }

    /// Whether an even scale would flatten its low end.
    pub fn needs_log_scale(&self) -> bool {
        const WIDEST_LINEAR: f64 = 30.0;
        let [least, high] = self.ends();
        high > WIDEST_LINEAR * least.max(1.0)
    }
}

/// How many durations fall in each frame and bin.
pub struct Heatmap {
    pub frames: Frames,
    /// By frame, and then by key on [`Self::SCALE`].
    pub counts: Vec<Vec<u64>>,
}

impl Heatmap {
    pub const SCALE: Scale = Scale::Log { precision: 2 };

    /// From the lowest that holds a duration to the highest.
    pub fn keys(&self) -> std::ops::Range<usize> {
        let by_frame = || self.counts.iter();
        let lowest = by_frame().filter_map(|it| it.iter().position(|&count| count > 0));
        lowest.min().unwrap_or(0)..by_frame().map(Vec::len).max().unwrap_or(1)
    }
}
