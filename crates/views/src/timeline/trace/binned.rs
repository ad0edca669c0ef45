//! The activity of a run that grows, in bins that widen as it does.

use super::activity::MAX_FRAMES;
use crate::timeline::curves::{Curve, Frames, Heatmap};
use scopestats_analysis::{Durations, grown};

/// More than a wide screen has pixels.
const MOST_POINTS: usize = 4096;

trait Bin: Default {
    fn absorb(&mut self, next: Self);
}

/// At most `MOST` bins from `origin` on. Earlier times count as the origin.
#[derive(Clone)]
struct Bins<T, const MOST: usize> {
    origin: u64,
    width: u64,
    bins: Vec<T>,
}

impl<T: Bin, const MOST: usize> Bins<T, MOST> {
    fn starting_at(origin: u64) -> Self {
        let (width, bins) = (1, Vec::new());
        Self {
            origin,
            width,
            bins,
        }
    }

    #[inline]
    fn at(&mut self, time: u64) -> &mut T {
        loop {
            let index = time.saturating_sub(self.origin) >> self.width.trailing_zeros();
            if index < MOST as u64 {
                return grown(&mut self.bins, index as usize);
            }
            self.widen();
        }
    }

    #[cold]
    fn widen(&mut self) {
        self.width *= 2;
        for (index, bin) in std::mem::take(&mut self.bins).into_iter().enumerate() {
            grown(&mut self.bins, index / 2).absorb(bin);
        }
    }
}

/// The edges in one bin: their sum, with 1 for a start and -1 for an end, and that of their times.
#[derive(Clone, Default)]
struct Edges {
    net: i64,
    times: i128,
}

impl Bin for Edges {
    fn absorb(&mut self, next: Self) {
        self.net += next.net;
        self.times += next.times;
    }
}

#[derive(Clone, Default)]
struct Ends {
    durations: Durations,
    /// By key on [`Heatmap::SCALE`].
    counts: Vec<u64>,
}

impl Bin for Ends {
    fn absorb(&mut self, next: Self) {
        self.durations.merge(&next.durations);
        for (key, count) in next.counts.into_iter().enumerate() {
            *grown(&mut self.counts, key) += count;
        }
    }
}

#[derive(Clone)]
pub struct Binned {
    edges: Bins<Edges, MOST_POINTS>,
    ends: Bins<Ends, MAX_FRAMES>,
}

impl Binned {
    pub fn starting_at(origin: u64) -> Self {
        Self {
            edges: Bins::starting_at(origin),
            ends: Bins::starting_at(origin),
        }
    }

    pub fn narrowest(&self) -> u64 {
        self.edges.width
    }

    pub fn add_edge(&mut self, time: u64, opens: bool) {
        let (time, net) = (time.max(self.edges.origin), if opens { 1 } else { -1 });
        let times = i128::from(net) * i128::from(time);
        self.edges.at(time).absorb(Edges { net, times });
    }

    pub fn add_end(&mut self, time: u64, duration: u64) {
        let bin = self.ends.at(time);
        bin.durations.add(duration);
        *grown(&mut bin.counts, Heatmap::SCALE.key(duration) as usize) += 1;
    }

    /// How many were open in each bin on average, up to the run's `end`.
    pub fn mean_concurrency(&self, end: u64) -> Option<Curve> {
        let Bins {
            origin,
            width,
            bins,
        } = &self.edges;
        let (mut open, mut points) = (0, Vec::new());
        for (index, bin) in (0..).zip(bins) {
            let start = origin + index * width;
            let stop = (start + width).min(end).max(start + 1);
            let (length, net) = (i128::from(stop - start), i128::from(bin.net));
            let busy = open * length + net * i128::from(stop) - bin.times;
            points.push((start, busy as f64 / length as f64));
            open += net;
        }
        let after = origin + bins.len() as u64 * width;
        points.extend((after < end).then_some((after, open as f64)));
        (!bins.is_empty()).then(|| Curve::new("mean", points))
    }

    /// Only those that are over by the run's `end`, since a rate needs all of its frame.
    pub fn frames(mut self, end: u64) -> Option<(Vec<Durations>, Heatmap)> {
        self.ends.at(end);
        let Bins {
            origin,
            width,
            mut bins,
        } = self.ends;
        bins.pop();
        let frames = Frames::new(origin, origin + bins.len() as u64 * width, bins.len());
        let (by_frame, counts): (Vec<_>, _) =
            bins.into_iter().map(|it| (it.durations, it.counts)).unzip();
        let has_any = by_frame.iter().any(|it| !it.is_empty());
        has_any.then_some((by_frame, Heatmap { frames, counts }))
    }
}
