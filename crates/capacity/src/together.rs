//! The rings of one run, taken together, so that the advice holds for all of them at once.
//!
//! No ring changes where another puts its blocks, so each deadlocks at the same sizes as alone. But
//! they share time. One thread's waits for several rings add up, and a thread that waits for one
//! ring may be the one that another is waiting to be emptied by.

use serde::Serialize;

use crate::allocations::Lifetimes;
use crate::answer::{Advice, RunLabel, Sizing};
use crate::pace::{Estimate, after_gap};
use crate::ring::RingAnalysis;
use crate::slowdown::Cost;
use crate::workload::{Scratch, Timing, Workers};
use indexmap::IndexMap;
use scopestats_model::{ABSENT, Catalog, Release};

/// What it costs to set all the advised sizes of the rings that one thread allocates from.
#[derive(Serialize)]
pub struct Together {
    #[serde(flatten)]
    pub run: Option<RunLabel>,
    pub resources: Vec<String>,
    #[serde(flatten)]
    pub cost: Cost,
}

/// Raises the advice for each ring whose waits would hold up the emptying of one that can't wait.
/// `sizings` has an entry for each of `rings`.
pub fn spare_upstream(rings: &[RingAnalysis], sizings: &mut [Sizing], catalog: &Catalog) {
    let mut sizings = sizings;
    for rings in rings.chunk_by(|a, b| std::ptr::eq(a.recording, b.recording)) {
        let own = sizings.split_off_mut(..rings.len()).unwrap_or_default();
        let cannot_wait = (rings.iter().zip(&*own)).filter(|(_, it)| it.only_waits && !it.is_idle);
        let upstream = Vec::from_iter(cannot_wait.map(|(ring, sizing)| {
            let workers = ring.recording.spans.workers(ring.log);
            (sizing.resource.clone(), ring.log.tid, workers)
        }));
        for (ring, sizing) in rings.iter().zip(own) {
            let tid = ring.log.tid;
            // Without spans, any other thread may be the one that empties it.
            let held_up = upstream.iter().find(|(_, filler, workers)| {
                (workers.as_ref()).map_or(*filler != tid, |it| it.contains(&tid))
            });
            let queue = || {
                Some(
                    &catalog
                        .resource(ring.recording.queues.emptied_by(tid)?.id.0)
                        .name,
                )
            };
            if ring.rules.release == Release::Scope
                && !sizing.only_waits
                && let Some(advised) = sizing.recommended
                && let Some(name) = held_up.map(|it| &it.0).or_else(queue)
                && ring.without_waits().is_none_or(|it| it > advised)
            {
                sizing.recommended = ring.without_waits();
                sizing.spares = Some(name.clone());
            }
        }
    }
}

/// Plays each thread's rings at the advised sizes, if it has several.
pub fn costs(rings: &[RingAnalysis], sizings: &[Sizing], advice: &[Advice]) -> Vec<Together> {
    let mut threads = IndexMap::<_, Vec<_>>::new();
    for (ring, sizing) in rings.iter().zip(sizings).filter(|it| !it.1.is_idle) {
        let thread = (std::ptr::from_ref(ring.recording), ring.log.tid);
        threads.entry(thread).or_default().push((ring, sizing));
    }
    // The line for all of a resource's rings comes last, and is the one that people set.
    let advised = |sizing: &Sizing| {
        let serves = |it: &&Advice| it.ring.is_none() || it.ring == sizing.ring;
        let mut lines = advice.iter().filter(|it| it.resource == sizing.resource);
        lines.rfind(serves)?.recommended
    };
    let together = |members: Vec<(&RingAnalysis, &Sizing)>| {
        let rings: Vec<_> = members.iter().map(|it| it.0).collect();
        let sizes = members.iter().map(|it| advised(it.1));
        let cost = cost(&rings, &sizes.collect::<Option<Vec<_>>>()?)?;
        let mut resources: Vec<_> = members.iter().map(|it| it.1.resource.clone()).collect();
        resources.dedup();
        Some(Together {
            run: members[0].1.run.clone(),
            resources,
            cost,
        })
    };
    let shared = threads.into_values().filter(|it| it.len() > 1);
    shared.filter_map(together).collect()
}

/// `None` if one of the rings can't be played in time.
fn cost(rings: &[&RingAnalysis], sizes: &[u64]) -> Option<Cost> {
    let place = |sizes: &mut dyn Iterator<Item = u64>| {
        let placed = rings.iter().zip(sizes).map(|(ring, size)| {
            let mut scratch = Scratch::default();
            (ring.workload(None).ok()?.place(size, &mut scratch)).then_some(scratch)
        });
        placed.collect::<Option<Vec<_>>>()
    };
    let mut advised = place(&mut sizes.iter().copied())?;
    let mut recorded = place(&mut rings.iter().map(|it| it.waited_at().unwrap_or(u64::MAX)))?;
    // Each step's ring, in the order of the thread's calls.
    let steps = (rings.iter().zip(0..)).flat_map(|(ring, index)| {
        (ring.log.steps.iter()).map(move |step| (step.ts, step.task, index))
    });
    let mut steps: Vec<(_, _, u32)> = steps.collect();
    steps.sort_by_key(|it| (it.0, it.1));
    let times: Vec<_> = steps.iter().map(|it| it.0).collect();

    let mut cost = |estimate| {
        let lifetimes = (rings.iter()).map(|it| Lifetimes::of(it.log, it.recording, estimate).ok());
        let waits = rings.iter().flat_map(|it| &it.log.waits);
        let (gaps, idle_from) = Lifetimes::gaps(&times, waits, estimate);
        let thread = Thread {
            steps: &steps,
            gaps,
            idle_from,
            rings: lifetimes.collect::<Option<_>>()?,
        };
        let (timing, before) = (thread.play(&mut advised), thread.play(&mut recorded));
        Some(Cost::of(timing, before, rings[0].recording.duration_ns?))
    };
    let others = [cost(Estimate::Least)?, cost(Estimate::Most)?];
    Some(cost(Estimate::Likely)?.spanning(others.map(|it| it.slowdown)))
}

/// One thread's allocations from several rings.
struct Thread<'a> {
    /// The time, the task and the ring of each.
    steps: &'a [(u64, u64, u32)],
    gaps: Vec<u64>,
    idle_from: u64,
    rings: Vec<Lifetimes>,
}

impl Thread<'_> {
    fn play(&self, placed: &mut [Scratch]) -> Timing {
        // Rings whose tasks ran on the same threads share those workers.
        let shares = |ring: &Lifetimes, other: &Lifetimes| {
            (ring.workers.iter()).any(|it| other.workers.binary_search(it).is_ok())
        };
        let (mut pool_of, mut threads) = (Vec::new(), vec![Vec::new(); self.rings.len()]);
        for (index, ring) in self.rings.iter().enumerate() {
            let first = self.rings[..index].iter().position(|it| shares(ring, it));
            let pool = first.map_or(index, |it| pool_of[it]);
            pool_of.push(pool);
            threads[pool].extend(&ring.workers);
        }
        let mut pools = Vec::from_iter(threads.into_iter().map(|mut threads: Vec<u64>| {
            threads.sort_unstable();
            threads.dedup();
            Workers::new(threads.len())
        }));

        let (mut timing, mut next) = (Timing::default(), vec![0; self.rings.len()]);
        let (mut now, mut due, mut gaps) = (0, 0u64, self.gaps.iter());
        for task in (self.steps).chunk_by(|a, b| (a.0, a.1) == (b.0, b.1) && a.2 < b.2) {
            let gap = gaps.by_ref().take(task.len()).sum();
            due = due.saturating_add(gap);
            now = after_gap(now, gap, due, self.idle_from);
            let rings = task.iter().map(|it| it.2 as usize);
            let room = |ring: usize| placed[ring].done[placed[ring].awaited[next[ring]]];
            now = timing.stall(now, rings.clone().map(room).max().unwrap_or(0));
            // A task that draws on several rings is run once.
            let mut ran = None;
            for ring in rings {
                let (lifetimes, step, pool) = (&self.rings[ring], next[ring], pool_of[ring]);
                let finish = match ran {
                    Some((by, finish)) if by == pool && task[0].1 != ABSENT => finish,
                    _ => pools[pool].run(now, lifetimes.work[step]),
                };
                ran = Some((pool, finish));
                let finish = finish.max(now.saturating_add(lifetimes.latency));
                let done = &mut placed[ring].done;
                done[step + 1] = done[step].max(finish);
                timing.duration_ns = timing.duration_ns.max(finish);
                next[ring] += 1;
            }
        }
        timing
    }
}
