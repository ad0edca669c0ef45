//! Turns ticks of the cycle counter into nanoseconds since the run's start.
//!
//! The collector reads both clocks before each pass and interpolates between such anchors. So there
//! is no calibration to wait for, the result follows the monotonic clock however long the run, and
//! it is one rising function for all threads.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use scopestats_os::clock;

/// Ticks older than all but the first anchor are placed between that and the oldest one kept.
const ANCHORS_KEPT: usize = 4096;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Anchor {
    pub ticks: u64,
    /// On the monotonic clock.
    pub ns: u64,
}

impl Anchor {
    /// The tightest of a few tries, since any one may be interrupted.
    pub fn now() -> Self {
        let tries = [(); 3].map(|()| {
            let (before, ns, after) = (clock::counter(), clock::monotonic_ns(), clock::counter());
            (after.wrapping_sub(before), Self { ticks: after, ns })
        });
        tries
            .into_iter()
            .min_by_key(|&(width, _)| width)
            .unwrap_or_default()
            .1
    }
}

/// The ticks from one anchor to the next.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    from: Anchor,
    span_ticks: u64,
    /// Nanoseconds per tick, times 2^32.
    rate: u64,
}

impl Stretch {
    /// For ticks that are nanoseconds already.
    pub fn of_nanoseconds_from(ns: u64) -> Self {
        Self {
            from: Anchor { ticks: ns, ns },
            span_ticks: u64::MAX - ns,
            rate: 1 << 32,
        }
    }

    /// The same with times that count from `origin_ns`, unless it starts before that.
    #[inline]
    pub fn since(mut self, origin_ns: u64) -> Option<Self> {
        self.from.ns = self.from.ns.checked_sub(origin_ns)?;
        Some(self)
    }

    #[inline(always)]
    pub fn ns_at(&self, ticks: u64) -> Option<u64> {
        let offset = ticks.wrapping_sub(self.from.ticks);
        (offset < self.span_ticks).then(|| self.from.ns + scale(offset, self.rate))
    }
}

pub struct TickMap {
    anchors: VecDeque<Anchor>,
    /// The one that the last tick fell in.
    stretch: Stretch,
}

impl TickMap {
    pub fn new(first: Anchor) -> Self {
        Self {
            anchors: [first].into(),
            stretch: Stretch::default(),
        }
    }

    /// For a dead run: goes on past the last anchor at the rate measured up to it.
    pub fn extended([first, last]: [Anchor; 2]) -> Self {
        const FAR_TICKS: u64 = 1 << 56;
        let mut map = Self::new(first);
        map.add(last);
        map.add(Anchor {
            ticks: last.ticks.saturating_add(FAR_TICKS),
            ns: last
                .ns
                .saturating_add(scale(FAR_TICKS, rate_between(first, last))),
        });
        map
    }

    /// The first and the last anchor, from which a later process can rebuild the rate.
    pub fn ends(&self) -> [Anchor; 2] {
        [self.anchors[0], self.anchors[self.anchors.len() - 1]]
    }

    pub fn add(&mut self, anchor: Anchor) {
        let [_, last] = self.ends();
        if anchor.ticks <= last.ticks {
            // The counter was reset, as by a suspend. It has counted up from 0 since.
            self.anchors = [Anchor {
                ticks: 0,
                ns: last.ns,
            }]
            .into();
            self.stretch = Stretch::default();
        }
        if self.anchors.len() == ANCHORS_KEPT {
            self.anchors.remove(1);
        }
        self.anchors.push_back(Anchor {
            ns: anchor.ns.max(last.ns),
            ..anchor
        });
    }

    /// On the monotonic clock. Ticks outside the anchors get the nearest anchor's time.
    #[inline]
    pub fn ns_at(&mut self, ticks: u64) -> u64 {
        (self.stretch.ns_at(ticks)).unwrap_or_else(|| self.seek(ticks))
    }

    /// The stretch that has these ticks, or another if they are outside the anchors.
    #[inline]
    pub fn stretch_around(&mut self, ticks: u64) -> Stretch {
        self.ns_at(ticks);
        self.stretch
    }

    #[cold]
    fn seek(&mut self, ticks: u64) -> u64 {
        let next = self.anchors.partition_point(|anchor| anchor.ticks <= ticks);
        let from = self.anchors[next.saturating_sub(1)];
        let Some(&to) = self.anchors.get(next).filter(|_| next > 0) else {
            return from.ns;
        };
        let (span_ticks, rate) = (to.ticks - from.ticks, rate_between(from, to));
        self.stretch = Stretch {
            from,
            span_ticks,
            rate,
        };
        from.ns + scale(ticks - from.ticks, rate)
    }
}

fn rate_between(from: Anchor, to: Anchor) -> u64 {
    let ns = u128::from(to.ns.saturating_sub(from.ns));
    let rate = (ns << 32).checked_div(to.ticks.saturating_sub(from.ticks).into());
    rate.unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

#[inline]
fn scale(ticks: u64, rate: u64) -> u64 {
    ((u128::from(ticks) * u128::from(rate)) >> 32) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(anchors: &[(u64, u64)]) -> TickMap {
        let mut anchors = anchors.iter().map(|&(ticks, ns)| Anchor { ticks, ns });
        let mut map = TickMap::new(anchors.next().unwrap());
        anchors.for_each(|anchor| map.add(anchor));
        map
    }

    #[test]
    fn it_follows_a_changing_rate_in_any_order() {
        let mut map = map(&[(1000, 0), (3000, 1000), (7000, 2000)]);
        let times = [5000, 2000, 3000, 6996, 10, 9000].map(|ticks| map.ns_at(ticks));
        assert_eq!(times, [1500, 500, 1000, 1999, 0, 2000]);
    }

    #[test]
    fn a_reset_counter_never_takes_time_back_or_far_ahead() {
        let mut map = map(&[(1 << 40, 0), (1 << 41, 5000), (2000, 6000)]);
        assert_eq!([1000, 1 << 41].map(|ticks| map.ns_at(ticks)), [5500, 6000]);
    }

    #[test]
    fn old_ticks_keep_their_time_once_their_anchors_are_gone() {
        let anchors: Vec<_> = (0..3 * ANCHORS_KEPT as u64)
            .map(|n| (n * 4000, n * 1000))
            .collect();
        let mut map = map(&anchors);
        assert_eq!(
            (map.anchors.len(), map.ns_at(40_000)),
            (ANCHORS_KEPT, 10_000)
        );
    }

    #[test]
    fn a_dead_run_goes_on_at_its_measured_rate() {
        let mut map = TickMap::extended(map(&[(0, 100), (4000, 1100)]).ends());
        assert_eq!(map.ns_at(4_000_000_000), 1_000_000_100);
    }
}
