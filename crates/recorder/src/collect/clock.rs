//! What the times in a run's entries mean.

use serde::{Deserialize, Serialize};

use super::ticks::{Anchor, Stretch, TickMap};
use crate::ring::Header;
use scopestats_os as os;

/// A tag of its own is quicker to test than one that is packed into the map.
#[repr(u8)]
enum TimeBase {
    Ticks(TickMap),
    Monotonic,
    /// No times were taken, or their anchors are lost.
    None,
}

impl TimeBase {
    /// From line 1's name for the clock.
    fn named(name: &str, ticks: TickMap) -> Self {
        match name {
            "none" => Self::None,
            "monotonic" => Self::Monotonic,
            _ => Self::Ticks(ticks),
        }
    }
}

/// What a later process needs to make sense of the entries' times.
#[derive(Serialize, Deserialize)]
struct SavedTimes {
    origin_ns: u64,
    ends: [Anchor; 2],
}

pub struct RunClock {
    base: TimeBase,
    /// The run's start on the monotonic clock.
    origin_ns: u64,
    /// The last sample of a dead run. This process's clocks have nothing to do with that run's.
    stopped_at_ns: Option<u64>,
}

impl RunClock {
    /// For a dead run whose anchors are lost.
    pub const UNKNOWN: Self = Self {
        base: TimeBase::None,
        origin_ns: 0,
        stopped_at_ns: Some(0),
    };

    pub fn start(name: &str, origin: Anchor) -> Self {
        Self {
            base: TimeBase::named(name, TickMap::new(origin)),
            origin_ns: origin.ns,
            stopped_at_ns: None,
        }
    }

    /// For entries whose times are nanoseconds since the run's start already.
    pub fn of_converted_times(name: &str) -> Self {
        Self {
            base: if name == "none" {
                TimeBase::None
            } else {
                TimeBase::Monotonic
            },
            ..Self::UNKNOWN
        }
    }

    /// A dead run's clock, unless what it saved is damaged.
    pub fn restore(name: &str, header: &Header) -> Option<Self> {
        let SavedTimes { origin_ns, ends } = header.times.read_or_earlier()?;
        Some(Self {
            base: TimeBase::named(name, TickMap::extended(ends)),
            origin_ns,
            stopped_at_ns: Some(ends[1].ns),
        })
    }

    /// Takes an anchor, which covers all entries so far, and saves it for recovery.
    pub fn sample(&mut self, header: &Header) {
        if self.stopped_at_ns.is_some() {
            return;
        }
        let (now, origin_ns) = (Anchor::now(), self.origin_ns);
        let mut ends = [now; 2];
        if let TimeBase::Ticks(ticks) = &mut self.base {
            ticks.add(now);
            ends = ticks.ends();
        }
        header.times.write(&SavedTimes { origin_ns, ends });
    }

    #[inline]
    pub fn has_times(&self) -> bool {
        !matches!(self.base, TimeBase::None)
    }

    /// What [`Self::at`] gives for the entries' times around this one, without its tests.
    #[inline]
    pub fn stretch_around(&mut self, time: u64) -> Option<Stretch> {
        let stretch = match &mut self.base {
            TimeBase::Ticks(ticks) => ticks.stretch_around(time),
            TimeBase::Monotonic => Stretch::of_nanoseconds_from(self.origin_ns),
            TimeBase::None => return None,
        };
        stretch.since(self.origin_ns)
    }

    /// Nanoseconds since the run's start.
    #[inline]
    pub fn at(&mut self, time: u64, is_ns: bool) -> Option<u64> {
        let ns = match &mut self.base {
            TimeBase::Ticks(ticks) if !is_ns => ticks.ns_at(time),
            TimeBase::None => return None,
            _ => time,
        };
        Some(ns.saturating_sub(self.origin_ns))
    }

    pub fn now(&mut self) -> Option<u64> {
        let ns = self.stopped_at_ns.unwrap_or_else(os::clock::monotonic_ns);
        self.at(ns, true)
    }
}
