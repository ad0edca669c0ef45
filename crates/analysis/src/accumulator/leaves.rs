//! A faster way in for a series of scopes that have nothing inside them.
//!
//! Only such scopes come as fast as hooks can record. They share their thread, parent and gauges,
//! which are looked up once; and of their levels only the last counts. The totals come out as
//! [`Accumulator::add`] would leave them.

use super::Accumulator;
use super::scopes::{add_to_children, position_of};
use crate::grown;
use crate::peaks::{Formula, Gauge};
use crate::totals::{Growth, Usage};
use scopestats_model::{ABSENT, Kind, Phase, Record, ResourceId, Sample, SiteId, Slot};

/// A scope's begin and end.
pub struct Leaf<'a> {
    pub site: SiteId,
    pub ts: [u64; 2],
    pub values: [&'a [u64]; 2],
}

impl Leaf<'_> {
    /// Whether its values are all there, and their differences fit in an `i64`. Only such a leaf
    /// may go to [`Accumulator::add_leaves`].
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        (all_bits(self.values[0]) | all_bits(self.values[1])) >> 63 == 0
    }
}

#[inline(always)]
fn all_bits(values: &[u64]) -> u64 {
    let of = |values: &[u64]| values.iter().fold(0, |bits, value| bits | value);
    match (values.first_chunk::<4>(), values.last_chunk::<4>()) {
        // The usual widths need no loop.
        (Some(first), Some(last)) if values.len() <= 8 => of(first) | of(last),
        _ => of(values),
    }
}

/// One resource, with its peaks so far as thresholds to pass.
pub(super) struct PeakCheck {
    offset: usize,
    resource: ResourceId,
    thresholds: [i64; 4],
}

impl PeakCheck {
    fn copy_thresholds(&mut self, gauge: &Gauge) {
        self.thresholds = Formula::ALL.map(|formula| match gauge.peak(formula) {
            Some(peak) => peak.value.min(i64::MAX as u64) as i64,
            None => i64::MIN,
        });
    }

    /// Returns whether any figure passes its threshold, or a head is behind its tail. A figure below 0
    /// stands for 0.
    #[inline(always)]
    fn take(&self, [first, last]: [(u64, u64); 2], usage: &mut Usage) -> bool {
        let ahead = |from: u64, to: u64| to.wrapping_sub(from) as i64;
        let threshold = |formula: Formula| self.thresholds[formula as usize];
        let grew = ahead(first.1, last.1);
        if grew > 0 {
            usage.grow(self.resource, Growth::by(grew as u64, 0));
        }
        // Unsigned, a level below 0 passes any threshold. With no peak yet, the other figures pass theirs.
        let passes = |(tail, head), formula| ahead(tail, head) as u64 > threshold(formula) as u64;
        // The observed peak is at least the one at an end, so the end need not be held against it.
        passes(first, Formula::Observed)
            || passes(last, Formula::RealOccupancy)
            || ahead(first.0, last.1) > threshold(Formula::ScopeHighWater)
            || grew > threshold(Formula::ScopeAlloc)
    }
}

impl Accumulator {
    /// Adds leaves that have the thread, depth and ring of `template`, and `width` values each. The
    /// accumulator must have no window, and the slots must wrap at 64 bits.
    #[inline(always)]
    pub fn add_leaves<'a>(
        &mut self,
        template: &Record,
        slots: &[Slot],
        width: usize,
        leaves: impl Iterator<Item = Leaf<'a>>,
    ) {
        let totals = &mut self.totals;
        let thread = self.pairing.thread(template.tid);
        while thread.stack.pop_lost(template.depth).is_some() {
            totals.counts.unpaired += 1;
        }
        let parent = position_of(thread.stack.path());

        let [rings, levels] = &mut self.peak_checks;
        rings.clear();
        levels.clear();
        for slot in slots.iter().filter(|slot| slot.end() <= width) {
            let mut check = PeakCheck {
                offset: slot.offset,
                resource: slot.resource,
                thresholds: [0; 4],
            };
            check.copy_thresholds(totals.gauges.get(slot.resource, slot.ring(template.ring)).1);
            if slot.kind == Kind::Ring {
                rings.push(check)
            } else {
                levels.push(check)
            }
        }

        let (mut count, mut sum_ns, mut first_ts, mut last) = (0, 0u64, ABSENT, None);
        for leaf in leaves {
            let ([began, ended], [begin, end]) = (leaf.ts, leaf.values);
            let (begin, end) = (&begin[..width], &end[..width]);
            let site = grown(&mut totals.scopes, leaf.site as usize);
            let mut take = |check: &mut PeakCheck, ends: [(u64, u64); 2], ring| {
                if check.take(ends, &mut site.ended) {
                    raise(
                        check,
                        totals.gauges.get(check.resource, ring).1,
                        ends,
                        template,
                        leaf.site,
                        leaf.ts,
                    );
                }
            };
            for check in &mut *rings {
                let (tail, head) = (check.offset, check.offset + 1);
                take(
                    check,
                    [(begin[tail], begin[head]), (end[tail], end[head])],
                    template.ring,
                );
            }
            for check in &mut *levels {
                take(check, [(0, begin[check.offset]), (0, end[check.offset])], 0);
            }

            // Without a clock both are absent, and this is 0.
            let ns = ended.wrapping_sub(began);
            site.ended.count += 1;
            if began != ABSENT {
                site.durations.add(ns);
                site.slowest.offer(ns, began, template.tid, "");
                site.add_self(ns);
            }
            let position = totals.tree.enter(parent, leaf.site);
            totals.tree.add(position, 1, ns, ns);
            (count, sum_ns, first_ts) = (count + 1, sum_ns.wrapping_add(ns), first_ts.min(began));
            last = Some((ended, end));
        }

        let Some((ts, values)) = last else { return };
        for (slot, (tail, head)) in (Sample { slots, values }).iter() {
            let (index, gauge) = totals.gauges.get(slot.resource, slot.ring(template.ring));
            thread.state.replace(index, head);
            gauge.note_level(head.saturating_sub(tail), ts);
        }
        add_to_children(thread.stack.path(), sum_ns);
        totals.counts.events += 2 * count;
        totals.counts.note_time(first_ts);
        totals.counts.note_time(ts);
        let thread = totals.thread(template.tid);
        thread.scopes += count;
        thread.busy_ns = thread.busy_ns.saturating_add(sum_ns);
    }
}

#[cold]
fn raise(
    check: &mut PeakCheck,
    gauge: &mut Gauge,
    [first, last]: [(u64, u64); 2],
    template: &Record,
    site: SiteId,
    ts: [u64; 2],
) {
    let record = |phase, ts| Record {
        phase,
        site,
        ts,
        ..*template
    };
    let (begin, end) = (record(Phase::Begin, ts[0]), record(Phase::End, ts[1]));
    gauge.reversed += u64::from(first.1 < first.0) + u64::from(last.1 < last.0);
    gauge.offer(Formula::Observed, first.1.saturating_sub(first.0), &begin);
    gauge.offer(Formula::Observed, last.1.saturating_sub(last.0), &end);
    gauge.offer(Formula::RealOccupancy, last.1.saturating_sub(last.0), &end);
    gauge.offer(
        Formula::ScopeHighWater,
        last.1.saturating_sub(first.0),
        &end,
    );
    gauge.offer(Formula::ScopeAlloc, last.1.saturating_sub(first.1), &end);
    check.copy_thresholds(gauge);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::write_aggregates;
    use scopestats_model::{Catalog, Resource, Site, Wrap};

    /// A ring, a level, and a ring that the samples are too short for.
    fn setting() -> (Catalog, Vec<Slot>) {
        let mut catalog = Catalog::default();
        for line in 0..3 {
            catalog.intern_site(Site {
                location: format!("a.c:{line}").into(),
                ..Site::root()
            });
        }
        let slots = [(Kind::Ring, 0), (Kind::Level, 2), (Kind::Ring, 3)].map(|(kind, offset)| {
            let resource = Resource {
                name: format!("r{offset}"),
                kind,
                unit: None,
            };
            let resource = catalog.intern_resource(&resource).unwrap();
            Slot {
                resource,
                kind,
                offset,
                wrap: Wrap::Bits64,
            }
        });
        (catalog, slots.into())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_series_leaves_the_same_totals_as_its_records(
            scopes in prop::collection::vec((1..3u32, 0..500u64, [[0..20u64, 0..20, 0..20, 0..20], [0..20, 0..20, 0..20, 0..20]]), 1..40),
            series_len in 1..10usize,
            is_timed: bool,
        ) {
            let (catalog, slots) = setting();
            let time = |ts| if is_timed { ts } else { ABSENT };
            let outer = Record { ring: 1, depth: 0, tid: 1, ts: time(0), ..Record::new(Phase::Begin) };
            let template = Record { depth: 1, ..outer };
            let leaf = |index: usize| {
                let (site, ns, [begin, end]) = &scopes[index];
                let began = 1000 * index as u64;
                Leaf { site: *site, ts: [time(began), time(began + ns)], values: [begin, end] }
            };
            let [fast, plain] = [true, false].map(|is_fast| {
                let mut accumulator = Accumulator::default();
                let sample = |values| Sample { slots: &slots, values };
                accumulator.add(&outer, sample(&[]));
                for series in Vec::from_iter(0..scopes.len()).chunks(series_len) {
                    let leaves = series.iter().copied().map(leaf);
                    if is_fast {
                        accumulator.add_leaves(&template, &slots, 4, leaves);
                    } else {
                        for Leaf { site, ts, values } in leaves {
                            accumulator.add(&Record { site, ts: ts[0], ..template }, sample(values[0]));
                            accumulator.add(&Record { phase: Phase::End, site, ts: ts[1], ..template }, sample(values[1]));
                        }
                    }
                    accumulator.add(&Record { phase: Phase::Task, ..outer }, sample(&[15, 15, 15]));
                }
                let mut lines = Vec::new();
                write_aggregates(&mut lines, &accumulator.finish(), &catalog).unwrap();
                String::from_utf8(lines).unwrap()
            });
            prop_assert_eq!(fast, plain);
        }
    }
}
