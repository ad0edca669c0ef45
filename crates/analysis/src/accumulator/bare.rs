//! A faster way in for bare records: the begins and ends of scopes, with a time and no values.

use std::borrow::Cow;

use super::Accumulator;
use super::scopes::{add_to_children, position_of};
use crate::grown;
use scopestats_model::{ABSENT, Phase, Record, Sample, SiteId};

impl Accumulator {
    /// As [`Self::add`], for a begin or an end.
    #[inline(always)]
    pub fn add_bare(&mut self, record: &Record) {
        self.scope_or_task(record, Sample::default());
    }

    /// Adds bare records of one thread, in order of time, while they nest as they should, and returns
    /// how many steps that took. A step is a begin or an end. A begin with a duration stands for both
    /// records of a leaf. The accumulator must have no window.
    #[inline(always)]
    pub fn add_bare_nested(&mut self, tid: u64, steps: impl Iterator<Item = Record>) -> usize {
        let (totals, stack) = (&mut self.totals, &mut self.pairing.thread(tid).stack);
        let (mut taken, mut leaves, mut scopes, mut busy_ns) = (0, 0, 0, 0u64);
        let (mut first_ts, mut last_ts) = (ABSENT, ABSENT);
        for step in steps {
            let (position, children_ns, tag, outer);
            if step.phase == Phase::End {
                let Some((scope, around)) = stack.pop_paired(&step) else {
                    break;
                };
                let state = &scope.state;
                (position, children_ns, tag) = (state.position, state.children_ns, &*state.tag);
                (outer, last_ts) = (around, step.ts);
            } else if stack.has_lost(step.depth) {
                break;
            } else if step.dur == ABSENT {
                let (scope, outer) = stack.push(&step);
                scope.state.position = totals.tree.enter(position_of(outer), step.site);
                (taken, first_ts, last_ts) = (taken + 1, first_ts.min(step.ts), step.ts);
                continue;
            } else {
                outer = stack.path();
                position = totals.tree.enter(position_of(outer), step.site);
                (children_ns, tag, leaves, last_ts) = (0, "", leaves + 1, step.ts + step.dur);
            }
            let (ns, self_ns) = (step.dur, step.dur.saturating_sub(children_ns));
            add_to_children(outer, ns);
            let site = grown(&mut totals.scopes, step.site as usize);
            site.ended.count += 1;
            site.durations.add(ns);
            if site.slowest.admits(ns) {
                site.slowest.offer(ns, last_ts.saturating_sub(ns), tid, tag);
            }
            site.add_self(self_ns);
            totals.tree.add(position, 1, ns, self_ns);
            (taken, first_ts) = (taken + 1, first_ts.min(step.ts));
            (scopes, busy_ns) = (scopes + 1, busy_ns.saturating_add(self_ns));
        }
        totals.counts.events += taken as u64 + leaves;
        totals.counts.note_time(first_ts);
        totals.counts.note_time(last_ts);
        if scopes > 0 {
            let thread = totals.thread(tid);
            thread.scopes += scopes;
            thread.busy_ns = thread.busy_ns.saturating_add(busy_ns);
        }
        taken
    }

    /// Counts the tag records of scopes that went to [`Self::add_bare_leaves`].
    #[inline]
    pub fn count_tags(&mut self, tags: u64) {
        self.totals.counts.events += tags;
        self.totals.counts.tags += tags;
    }

    /// Adds bare scopes that have nothing inside them, and share the thread and the depth of `first`,
    /// which is the first one's begin. `by_site` gives when each began, how long it took and its tag, and the
    /// last one `ended` then.
    /// The accumulator must have no window. The totals come out as [`Self::add`] would leave them.
    #[inline(always)]
    pub fn add_bare_leaves<'a, Tag: Fn() -> Cow<'a, str>>(
        &mut self,
        first: &Record,
        by_site: impl Iterator<
            Item = (
                SiteId,
                impl ExactSizeIterator<Item = (u64, u64, Tag)> + Clone,
            ),
        >,
        ended: u64,
    ) {
        let totals = &mut self.totals;
        let stack = &mut self.pairing.thread(first.tid).stack;
        while stack.pop_lost(first.depth).is_some() {
            totals.counts.unpaired += 1;
        }
        let (parent, mut count, mut ns) = (position_of(stack.path()), 0, 0u64);
        for (id, times) in by_site {
            let (site, scopes) = (grown(&mut totals.scopes, id as usize), times.len() as u64);
            let (sum, max) = site.durations.add_all(times.clone().map(|(_, ns, _)| ns));
            if site.slowest.admits(max) {
                for (began, ns, tag) in times {
                    if site.slowest.admits(ns) {
                        site.slowest.offer(ns, began, first.tid, &tag());
                    }
                }
            }
            site.ended.count += scopes;
            site.add_self(sum);
            let position = totals.tree.enter(parent, id);
            totals.tree.add(position, scopes, sum, sum);
            (count, ns) = (count + scopes, ns.saturating_add(sum));
        }
        add_to_children(stack.path(), ns);
        let counts = &mut totals.counts;
        counts.events += 2 * count;
        counts.first_ts = counts.first_ts.min(first.ts);
        counts.last_ts = counts.last_ts.max(ended);
        let thread = totals.thread(first.tid);
        thread.scopes += count;
        thread.busy_ns = thread.busy_ns.saturating_add(ns);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::write_aggregates;
    use scopestats_model::{Catalog, Site};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        /// A move is a begin, a leaf or an end. Now and then its record is lost.
        #[test]
        fn nested_steps_leave_the_same_totals_as_their_records(
            moves in prop::collection::vec((0..3u8, 0..3u32, 0..900u64, prop::bool::weighted(0.05)), 1..200),
        ) {
            let mut catalog = Catalog::default();
            for line in 0..3 {
                catalog.intern_site(Site { location: format!("a.c:{line}").into(), ..Site::root() });
            }
            let (mut steps, mut open, mut ts) = (Vec::new(), Vec::<Record>::new(), 7);
            for (kind, site, ns, is_lost) in moves {
                let begin = Record { site, depth: open.len() as u32, tid: 1, ts, ..Record::new(Phase::Begin) };
                let step = match (kind, open.pop_if(|_| kind == 2)) {
                    (_, Some(begin)) => Record { phase: Phase::End, ts, dur: ts - begin.ts, ..begin },
                    (1, _) => Record { dur: ns, ..begin },
                    _ => {
                        open.push(begin);
                        begin
                    }
                };
                steps.extend((!is_lost).then_some(step));
                ts += ns;
            }
            let [fast, plain] = [5, 0].map(|most| {
                let (mut accumulator, mut left) = (Accumulator::default(), &steps[..]);
                while let Some(step) = left.first() {
                    let taken = accumulator.add_bare_nested(1, left.iter().copied().take(most));
                    if taken == 0 && step.phase == Phase::Begin && step.dur != ABSENT {
                        accumulator.add_bare(&Record { dur: ABSENT, ..*step });
                        accumulator.add_bare(&Record { phase: Phase::End, ts: step.ts + step.dur, ..*step });
                    } else if taken == 0 {
                        accumulator.add_bare(step);
                    }
                    left = &left[taken.max(1)..];
                }
                let mut lines = Vec::new();
                write_aggregates(&mut lines, &accumulator.finish(), &catalog).unwrap();
                String::from_utf8(lines).unwrap()
            });
            prop_assert_eq!(fast, plain);
        }

        /// Each series may be followed by a begin that never ends.
        #[test]
        fn bare_leaves_leave_the_same_totals_as_their_records(
            series in prop::collection::vec((0..3u32, 0..3u32, 1..3u64, prop::collection::vec(0..5000u64, 1..400), any::<bool>()), 1..20),
        ) {
            let mut catalog = Catalog::default();
            for line in 0..3 {
                catalog.intern_site(Site { location: format!("a.c:{line}").into(), ..Site::root() });
            }
            let [fast, plain] = [true, false].map(|is_fast| {
                let (mut accumulator, mut ts) = (Accumulator::default(), 7);
                for &(site, depth, tid, ref durations, opens) in &series {
                    let first = Record { site, depth, tid, ts, ..Record::new(Phase::Begin) };
                    let site_of = |chunk: usize| (site + chunk as u32) % 3;
                    let mut times = Vec::new();
                    for (index, &dur) in durations.iter().enumerate() {
                        times.push((ts, dur));
                        let first = Record { site: site_of(index / 50), ..first };
                        if !is_fast {
                            accumulator.add(&Record { ts, ..first }, Sample::default());
                            accumulator.add(&Record { phase: Phase::End, ts: ts + dur, dur, ..first }, Sample::default());
                        }
                        ts += dur;
                    }
                    if is_fast {
                        let by_site = times.chunks(50).enumerate().map(|(chunk, it)| (site_of(chunk), it.iter().map(|&(ts, ns)| (ts, ns, || Cow::from("")))));
                        accumulator.add_bare_leaves(&first, by_site, ts);
                    }
                    if opens {
                        accumulator.add(&Record { ts, ..first }, Sample::default());
                    }
                }
                let mut lines = Vec::new();
                write_aggregates(&mut lines, &accumulator.finish(), &catalog).unwrap();
                String::from_utf8(lines).unwrap()
            });
            prop_assert_eq!(fast, plain);
        }
    }
}
