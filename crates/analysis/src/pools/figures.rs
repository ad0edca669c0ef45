//! One instance's figures over a stretch of a run. Their size depends on its holders alone.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::room::Room;
use crate::durations::Durations;
use crate::ledger::{Call, Misuse};
use crate::tree::{NodeId, TreePosition};
use scopestats_model::{ABSENT, Catalog, Site, SiteId, absent_as_null, elapsed, present};

/// The site of all the holders that came after the limit.
pub const OTHER_SITE: SiteId = SiteId::MAX;

pub fn site_in(catalog: &Catalog, id: SiteId) -> &Site {
    static OTHER: LazyLock<Site> = LazyLock::new(|| Site::named("<other holders>"));
    match id {
        OTHER_SITE => &OTHER,
        _ => catalog.site(id),
    }
}

/// The innermost recorded scope around a call, and the call's site, which may be that scope's.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq)]
pub struct Holder {
    pub node: NodeId,
    pub site: SiteId,
}

/// Some blocks, and the sum of their sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub count: u64,
    pub size: u64,
}

impl Held {
    #[inline]
    fn block(size: u64) -> Self {
        Self { count: 1, size }
    }

    #[inline]
    pub fn add(&mut self, more: Self) {
        self.count = self.count.saturating_add(more.count);
        self.size = self.size.saturating_add(more.size);
    }

    #[inline]
    fn subtract(&mut self, less: Self) {
        self.count = self.count.saturating_sub(less.count);
        self.size = self.size.saturating_sub(less.size);
    }
}

/// What one holder has.
#[derive(Clone, Copy, Default)]
pub struct Holding {
    pub holder: Holder,
    /// Its site's place in [`Figures::sites`].
    pub site_index: u32,
    pub now: Held,
    pub at_failure: Held,
    /// What it had at peak number `peak_number`. It is noted only at the first change after a peak,
    /// so that a new peak visits no holder.
    pub at_peak: Held,
    pub peak_number: u64,
}

/// The wrong calls of one kind at one site, and the first of them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WrongCalls {
    pub kind: Misuse,
    pub count: u64,
    pub id: u64,
    pub tid: u64,
    #[serde(with = "absent_as_null")]
    pub ts: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SiteFigures {
    #[serde(skip)]
    pub site: SiteId,
    pub allocated: Held,
    pub largest: u64,
    #[serde(default, skip_serializing_if = "Durations::is_empty")]
    pub lifetimes: Durations,
    pub failures: u64,
    #[serde(default, skip_serializing_if = "Durations::is_empty")]
    pub waits: Durations,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub misuse: Vec<WrongCalls>,
}

impl SiteFigures {
    pub fn is_empty(&self) -> bool {
        (self.allocated.count, self.failures) == (0, 0)
            && self.lifetimes.is_empty()
            && self.waits.is_empty()
            && self.misuse.is_empty()
    }

    pub fn add_wrong_calls(&mut self, calls: WrongCalls) {
        match self.misuse.iter_mut().find(|it| it.kind == calls.kind) {
            Some(known) => known.count = known.count.saturating_add(calls.count),
            None => self.misuse.push(calls),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.allocated.add(other.allocated);
        self.largest = self.largest.max(other.largest);
        self.lifetimes.merge(&other.lifetimes);
        self.failures = self.failures.saturating_add(other.failures);
        self.waits.merge(&other.waits);
        other.misuse.iter().for_each(|&it| self.add_wrong_calls(it));
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Failure {
    #[serde(skip)]
    pub holder: Holder,
    #[serde(with = "absent_as_null")]
    pub seq: u64,
    #[serde(with = "absent_as_null")]
    pub size: u64,
    pub tid: u64,
    #[serde(with = "absent_as_null")]
    pub ts: u64,
    /// `None` if the call did not have its turn, so that nothing is known of that moment.
    pub room: Option<Room>,
}

#[derive(Clone)]
pub struct Figures {
    pub holdings: Vec<Holding>,
    pub sites: Vec<SiteFigures>,
    pub held: Held,
    pub peak: u64,
    /// When the peak was first reached. [`ABSENT`] if that was before the stretch began.
    pub peak_ts: u64,
    /// How often the peak has risen.
    pub peak_number: u64,
    pub first_failure: Option<Failure>,
}

impl Default for Figures {
    fn default() -> Self {
        Self {
            holdings: Vec::new(),
            sites: Vec::new(),
            held: Held::default(),
            peak: 0,
            peak_ts: ABSENT,
            peak_number: 0,
            first_failure: None,
        }
    }
}

impl Figures {
    /// The figures of a stretch that starts now, with the blocks that are held.
    pub fn afresh(&self) -> Self {
        let holding = |it: &Holding| Holding {
            at_failure: Held::default(),
            at_peak: it.now,
            peak_number: 0,
            ..*it
        };
        let site = |it: &SiteFigures| SiteFigures {
            site: it.site,
            ..SiteFigures::default()
        };
        Self {
            holdings: self.holdings.iter().map(holding).collect(),
            sites: self.sites.iter().map(site).collect(),
            held: self.held,
            peak: self.held.size,
            ..Self::default()
        }
    }

    /// `site_index` is a known site's, or the next.
    pub fn add_holder(&mut self, holder: Holder, site_index: u32) {
        if site_index as usize == self.sites.len() {
            self.sites.push(SiteFigures {
                site: holder.site,
                ..SiteFigures::default()
            });
        }
        self.holdings.push(Holding {
            holder,
            site_index,
            ..Holding::default()
        });
    }

    /// Adds to what a holder has.
    pub fn restore(&mut self, holder: u32, now: Held, at_peak: Held, at_failure: Held) {
        self.changing(holder).add(now);
        self.held.add(now);
        let holding = &mut self.holdings[holder as usize];
        holding.at_peak.add(at_peak);
        holding.at_failure.add(at_failure);
    }

    /// Takes back all that is held, where the blocks are not known.
    pub fn give_all_back(&mut self) {
        (0..self.holdings.len() as u32).for_each(|it| *self.changing(it) = Held::default());
        self.held = Held::default();
    }

    pub fn at_peak(&self, holding: &Holding) -> Held {
        match holding.peak_number == self.peak_number {
            true => holding.at_peak,
            false => holding.now,
        }
    }

    #[inline]
    fn changing(&mut self, holder: u32) -> &mut Held {
        let holding = &mut self.holdings[holder as usize];
        if holding.peak_number != self.peak_number {
            (holding.at_peak, holding.peak_number) = (holding.now, self.peak_number);
        }
        &mut holding.now
    }

    #[inline]
    pub fn site_of(&mut self, holder: u32) -> &mut SiteFigures {
        &mut self.sites[self.holdings[holder as usize].site_index as usize]
    }

    #[inline]
    fn take(&mut self, holder: u32, size: u64, ts: u64) {
        self.changing(holder).add(Held::block(size));
        self.held.add(Held::block(size));
        if self.held.size > self.peak {
            (self.peak, self.peak_ts) = (self.held.size, ts);
            self.peak_number += 1;
        }
        let site = self.site_of(holder);
        site.largest = site.largest.max(size);
    }

    #[inline]
    pub fn give_back(&mut self, holder: u32, size: u64) {
        self.changing(holder).subtract(Held::block(size));
        self.held.subtract(Held::block(size));
    }

    #[inline]
    pub fn allocate(&mut self, holder: u32, size: u64, ts: u64) {
        self.take(holder, size, ts);
        self.site_of(holder).allocated.add(Held::block(size));
    }

    /// Counts an allocation whose block is not kept.
    pub fn pass_over(&mut self, holder: u32, size: u64) {
        let site = self.site_of(holder);
        site.allocated.add(Held::block(size));
        site.largest = site.largest.max(size);
    }

    #[inline]
    pub fn free(&mut self, holder: u32, size: u64, [from, to]: [u64; 2]) {
        self.give_back(holder, size);
        if let Some(ns) = elapsed(from, to) {
            self.site_of(holder).lifetimes.add(ns);
        }
    }

    pub fn resize(&mut self, holder: u32, [old, new]: [u64; 2], ts: u64) {
        self.give_back(holder, old);
        self.take(holder, new, ts);
    }

    pub fn wait(&mut self, call: &Call<u32>) {
        let ns = present(call.waited_ns).unwrap_or(0);
        self.site_of(call.holder).waits.add(ns);
    }

    pub fn misuse(&mut self, call: &Call<u32>, kind: Misuse, id: u64) {
        self.site_of(call.holder).add_wrong_calls(WrongCalls {
            kind,
            count: 1,
            id,
            tid: call.tid,
            ts: call.ts,
        });
    }

    /// `room` is asked only if this is the first failure.
    pub fn fail(&mut self, call: &Call<u32>, room: impl FnOnce() -> Option<Room>) {
        let site = self.site_of(call.holder);
        site.failures = site.failures.saturating_add(1);
        if (self.first_failure).is_some_and(|first| first.seq <= call.seq) {
            return;
        }
        let room = room();
        if room.is_some() {
            (self.holdings.iter_mut()).for_each(|it| it.at_failure = it.now);
        }
        self.first_failure = Some(Failure {
            holder: self.holdings[call.holder as usize].holder,
            seq: call.seq,
            size: call.size,
            tid: call.tid,
            ts: call.ts,
            room,
        });
    }

    pub fn move_paths(&mut self, positions: &[TreePosition]) {
        let holders = self.holdings.iter_mut().map(|it| &mut it.holder);
        for holder in holders.chain(self.first_failure.as_mut().map(|it| &mut it.holder)) {
            holder.node = positions[holder.node as usize].node;
        }
    }
}
