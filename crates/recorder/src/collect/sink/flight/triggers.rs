//! Finds what triggers, limits how often it may, and counts it.

use crate::collect::bare::Step;
use crate::collect::decode::{Phase, Record};
use crate::collect::journal::Journal;
use crate::collect::shorten::cut;
use crate::config::{Condition, Declarations, Location, MAX_GROUPS, Test};
use crate::ring::Head;
use scopestats_analysis::{Trigger, Triggers, grown};
use scopestats_model::{Kind, PoolOp, Site, Slot, present};
use scopestats_os as os;

/// Each cause may trigger so often at once, and then once in each interval.
const BURST: u64 = 10;
const INTERVAL_NS: u64 = 10_000_000_000;
/// The same reason so soon after a trigger is part of that one.
const REPEAT_NS: u64 = 10_000_000;
const MAX_REASON: usize = 200;

/// Each has a rate limit of its own, so that a flood from one does not hide the others.
#[derive(Clone, Copy)]
enum Cause {
    Fatal,
    Call,
    FailedRequest,
    /// By its place in the list.
    Condition(usize),
}

impl Cause {
    fn index(self) -> usize {
        match self {
            Self::Fatal => 0,
            Self::Call => 1,
            Self::FailedRequest => 2,
            Self::Condition(index) => 3 + index,
        }
    }
}

#[derive(Default)]
struct RateLimit {
    /// When it will be allowed a whole burst again.
    rested_at: u64,
    last: Option<(u64, String)>,
}

impl RateLimit {
    fn admits(&mut self, now: u64, reason: &str) -> bool {
        let is_repeat =
            |(then, last): &(u64, String)| now.abs_diff(*then) < REPEAT_NS && last == reason;
        let rested_at = self.rested_at.max(now) + INTERVAL_NS;
        if rested_at > now + BURST * INTERVAL_NS || self.last.as_ref().is_some_and(is_repeat) {
            return false;
        }
        (self.rested_at, self.last) = (rested_at, Some((now, reason.into())));
        true
    }
}

struct Log {
    triggers: Triggers,
    /// By cause.
    limits: Vec<RateLimit>,
    /// The latest trigger that the sink has not been told of.
    fresh: Option<Trigger>,
    origin_ns: u64,
}

impl Log {
    #[cold]
    fn fire(&mut self, cause: Cause, reason: &str, ts: Option<u64>, dur: Option<u64>) {
        let now = ts.unwrap_or_else(|| self.now());
        if grown(&mut self.limits, cause.index()).admits(now, reason) {
            let reason = cut(reason, MAX_REASON);
            self.triggers
                .add(self.fresh.insert(Trigger { reason, ts, dur }).clone());
        } else {
            self.triggers.suppressed += 1;
        }
    }

    fn now(&self) -> u64 {
        os::clock::monotonic_ns().saturating_sub(self.origin_ns)
    }
}

/// A condition on a resource. It triggers when the use passes the share, not while it stays above.
struct Share {
    condition: usize,
    /// By ring, the most that may be in use, and whether more was when it was last seen.
    rings: Vec<Option<(u64, bool)>>,
}

impl Share {
    /// `highest` is the most that has been in use since the last call.
    #[inline]
    fn is_passed(&mut self, ring: u32, highest: u64, now: u64) -> bool {
        let Some(Some((most, was_above))) = self.rings.get_mut(ring as usize) else {
            return false;
        };
        !std::mem::replace(was_above, now > *most) && highest > *most
    }
}

pub struct Watcher {
    conditions: Vec<Condition>,
    /// Whether each has met a site, or a resource with a capacity.
    is_matched: Vec<bool>,
    /// The least of the conditions' times.
    least_ns: u64,
    /// By site, the least time that applies to it, and its condition.
    site_limits: Vec<Option<(u64, usize)>>,
    /// By group.
    sampled: [Vec<(Slot, Share)>; MAX_GROUPS],
    /// With their resources.
    pools: Vec<(u32, Share)>,
    /// By resource, the reason that a failed request gives.
    failures: Vec<String>,
    log: Log,
    has_times: bool,
    calls_seen: u64,
    is_fatal: bool,
}

impl Watcher {
    pub fn new(journal: &Journal) -> Self {
        let conditions = journal.settings.triggers.clone();
        let times = conditions.iter().filter_map(|it| match it.test {
            Test::Longer { ns, .. } => Some(ns),
            Test::Fuller { .. } => None,
        });
        let least_ns = times.min().unwrap_or(u64::MAX);
        journal.tally.lock().accumulator.list_spans_over(least_ns);
        Self {
            is_matched: vec![false; conditions.len()],
            conditions,
            least_ns,
            site_limits: Vec::new(),
            sampled: Default::default(),
            pools: Vec::new(),
            failures: Vec::new(),
            log: Log {
                triggers: Triggers::default(),
                limits: Vec::new(),
                fresh: None,
                origin_ns: journal.origin_ns,
            },
            has_times: journal.info.clock != "none",
            calls_seen: 0,
            is_fatal: false,
        }
    }

    pub fn add_site(&mut self, id: u32, site: &Site) {
        if let Some(limit) = self.limit_of(site) {
            *grown(&mut self.site_limits, id as usize) = Some(limit);
        }
    }

    fn limit_of(&mut self, site: &Site) -> Option<(u64, usize)> {
        let (file, line) = site.file_and_line();
        let location = Location {
            name: site.name.as_deref().unwrap_or_default().as_bytes(),
            file: file.as_bytes(),
            line: line.parse().unwrap_or(0),
        };
        let limits =
            (self.conditions.iter().enumerate()).filter_map(|(index, it)| match &it.test {
                Test::Longer { sites, ns } if sites.matches(location) => Some((*ns, index)),
                _ => None,
            });
        limits.inspect(|it| self.is_matched[it.1] = true).min()
    }

    pub fn declare(&mut self, declarations: &Declarations) {
        let resources = declarations.resources();
        self.failures = Vec::from_iter(
            resources
                .iter()
                .map(|it| format!("a request to {} failed", it.name)),
        );
        (self.sampled, self.pools) = Default::default();
        for (condition, it) in self.conditions.iter().enumerate() {
            let Test::Fuller {
                resource: name,
                percent,
            } = &it.test
            else {
                continue;
            };
            let Some((id, resource)) = (0..).zip(resources).find(|it| it.1.name == *name) else {
                continue;
            };
            let limit = |capacity: u64| ((capacity as f64 * percent / 100.0) as u64, false);
            let share = || Share {
                condition,
                rings: resource.capacities.iter().map(|it| it.map(limit)).collect(),
            };
            self.is_matched[condition] |= !resource.capacities.is_empty();
            self.pools
                .extend((resource.kind == Kind::Pool).then(|| (id, share())));
            for (group, sampled) in self.sampled.iter_mut().enumerate() {
                let slot = declarations.slots(group).find(|it| it.resource == id);
                sampled.extend(slot.map(|slot| (slot, share())));
            }
        }
    }

    #[inline(always)]
    pub fn check(&mut self, record: &Record, values: &[u64]) {
        match record.phase {
            Phase::End { dur: Some(dur), .. } if dur > self.least_ns => {
                self.check_scope(record.head, record.ts, dur);
            }
            Phase::Begin | Phase::End { .. } | Phase::Task { .. } => {}
            Phase::Pool {
                op: PoolOp::Failed, ..
            } => {
                let reason = self.failures.get(record.head.group()).map_or("", |it| it);
                return self.log.fire(Cause::FailedRequest, reason, record.ts, None);
            }
            _ => return,
        }
        for (slot, share) in &mut self.sampled[record.head.group()] {
            let ring = slot.ring(record.head.ring().into());
            let in_use =
                (slot.read(values)).map(|(tail, head)| slot.wrap.distance(tail, head, ring));
            if in_use.is_some_and(|it| share.is_passed(ring, it, it)) {
                let (cause, text) = (
                    Cause::Condition(share.condition),
                    &self.conditions[share.condition].text,
                );
                self.log.fire(cause, text, record.ts, None);
            }
        }
    }

    #[inline(always)]
    pub fn check_steps(&mut self, steps: &[Step]) {
        let least_ns = self.least_ns;
        // No duration has a bit that they all together lack, and this loop has no branch.
        if least_ns != u64::MAX && steps.iter().fold(0, |bits, it| bits | it.dur) > least_ns {
            for step in steps.iter().filter(|it| it.dur > least_ns) {
                self.check_scope(step.head, Some(step.last_ts()), step.dur);
            }
        }
    }

    #[inline(never)]
    fn check_scope(&mut self, head: Head, ts: Option<u64>, dur: u64) {
        let limit = self
            .site_limits
            .get(head.site() as usize)
            .copied()
            .flatten();
        self.check_limit(limit, ts, dur);
    }

    fn check_limit(&mut self, limit: Option<(u64, usize)>, ts: Option<u64>, dur: u64) {
        if let Some((_, index)) = limit.filter(|it| dur > it.0) {
            (self.log).fire(
                Cause::Condition(index),
                &self.conditions[index].text,
                ts,
                Some(dur),
            );
        }
    }

    /// Looks at what no single record shows, and gives the totals the triggers so far. Returns the
    /// latest one, if there has been any since the last call.
    pub fn poll(&mut self, journal: &mut Journal) -> Option<Trigger> {
        self.poll_host(journal);
        let mut tally = journal.tally.lock();
        for (site, ts, dur) in tally.accumulator.take_long_spans() {
            let limit = self.limit_of(tally.catalog.site(site));
            self.check_limit(limit, Some(ts), dur);
        }
        if !self.pools.is_empty() {
            for level in tally.accumulator.take_pool_levels() {
                for (_, share) in self.pools.iter_mut().filter(|it| it.0 == level.resource) {
                    if share.is_passed(level.ring, level.highest, level.now) {
                        let (cause, text) = (
                            Cause::Condition(share.condition),
                            &self.conditions[share.condition].text,
                        );
                        self.log.fire(cause, text, present(level.highest_ts), None);
                    }
                }
            }
        }
        let count = self.log.triggers.fired + self.log.triggers.suppressed;
        if std::mem::replace(&mut journal.checkpoint.triggers, count) != count {
            tally.accumulator.set_triggers(self.log.triggers.clone());
        }
        self.log.fresh.take()
    }

    fn poll_host(&mut self, journal: &Journal) {
        let (calls, log) = (&journal.file.trigger_calls, &mut self.log);
        let made = calls.made();
        if std::mem::replace(&mut self.calls_seen, made) != made {
            let (calls, without_slot) = calls.take();
            log.triggers.suppressed += without_slot;
            for (ns, reason) in calls {
                let ts = self.has_times.then_some(ns.saturating_sub(log.origin_ns));
                log.fire(Cause::Call, &String::from_utf8_lossy(&reason), ts, None);
            }
        }
        if !self.is_fatal
            && let Some(reason) = journal.file.header().fatal()
        {
            self.is_fatal = true;
            let reason = format!("fatal: {}", String::from_utf8_lossy(&reason));
            let ts = self.has_times.then(|| log.now());
            log.fire(Cause::Fatal, reason.trim_end_matches([':', ' ']), ts, None);
        }
    }

    /// For the conditions that could never have triggered.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let conditions = self.conditions.iter().zip(&self.is_matched);
        conditions.filter_map(|(Condition { text, test }, &is_matched)| {
            let why = match test {
                Test::Longer { .. } if !self.has_times => "needs a clock",
                _ if is_matched => return None,
                Test::Longer { .. } => "matched no scope or span that was recorded",
                Test::Fuller { .. } => "names no resource that has a capacity",
            };
            Some(format!("the trigger {text:?} {why}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_a_burst_and_then_one_in_each_interval() {
        let mut limit = RateLimit::default();
        let times = (0..25_000).map(|ms| ms * 1_000_000);
        let admitted = Vec::from_iter(
            times
                .filter(|&now| limit.admits(now, "same"))
                .map(|it| it / 1_000_000),
        );
        assert_eq!(
            admitted,
            [0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 10_000, 20_000]
        );
    }
}
