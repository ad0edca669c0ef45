//! What a size risks in runs that are like the recorded one: its outermost scopes come in another
//! order, and each task takes as long as another of its site and about its size.

use std::ops::Range;

use foldhash::HashMap;
use serde::Serialize;

use crate::allocations::Track;
use crate::script::{Script, Stage};
use scopestats_compute::{Frame, Histogram, Options, Watcher, cores, next_rung, random};

/// About the allocations that a thread plays between two chances to cancel.
const BATCH: u64 = 1 << 23;
const METRICS: [&str; 3] = ["deadlock", "stalls", "stalled_ns"];

/// Over the runs that did not deadlock.
#[derive(Serialize)]
pub struct Distribution {
    pub mean: f64,
    pub p50: u64,
    pub p99: u64,
    lo: u64,
    stride: u64,
    bins: Vec<u64>,
}

#[derive(Serialize)]
pub struct Odds {
    pub size: u64,
    pub runs: u64,
    pub deadlock_share: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalls: Option<Distribution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled_ns: Option<Distribution>,
}

impl Distribution {
    fn of(histogram: Histogram) -> Option<Self> {
        let quantile = |share| histogram.edge(histogram.quantile_bin(share)) as u64;
        (!histogram.bins.is_empty()).then(|| Self {
            mean: histogram.sum as f64 / histogram.count() as f64,
            p50: quantile(0.5),
            p99: quantile(0.99),
            lo: histogram.edge(0) as u64,
            stride: 1 << histogram.shift(),
            bins: histogram.bins.clone(),
        })
    }
}

pub struct Resampler<'a> {
    recorded: &'a Script,
    is_timed: bool,
    /// The stretches of steps that start with nothing pinned.
    scopes: Vec<Range<usize>>,
    /// Each step's place in `work`, which lists the work of steps that are alike.
    kinds: Vec<u32>,
    work: Vec<Vec<u64>>,
}

/// For each size, the histograms of [`METRICS`].
type Tally = Vec<[Histogram; 3]>;

impl<'a> Resampler<'a> {
    pub fn new(recorded: &'a Script, track: &Track, is_timed: bool) -> Self {
        let (mut scopes, mut kinds, mut work) =
            (Vec::<Range<usize>>::new(), Vec::new(), Vec::new());
        let mut known = HashMap::default();
        for (index, (cue, step)) in recorded.cues.iter().zip(&track.steps).enumerate() {
            match scopes.last_mut().filter(|_| cue.pinned > 0) {
                Some(scope) => scope.end += 1,
                None => scopes.push(index..index + 1),
            }
            let kind = *known
                .entry((step.site, cue.size.ilog2()))
                .or_insert_with(|| {
                    work.push(Vec::new());
                    work.len() - 1
                });
            work[kind].push(cue.work);
            kinds.push(kind as u32);
        }
        Self {
            recorded,
            is_timed,
            scopes,
            kinds,
            work,
        }
    }

    /// Depends on the seed and the run's number alone.
    fn resample(&self, seed: u64, run: u64, script: &mut Script) {
        let mut pick = random::picker(seed, run);
        let mut scopes = self.scopes.clone();
        for last in (1..scopes.len()).rev() {
            scopes.swap(last, pick(last + 1));
        }
        for (cue, step) in script.cues.iter_mut().zip(scopes.into_iter().flatten()) {
            let alike = &self.work[self.kinds[step] as usize];
            *cue = self.recorded.cues[step];
            cue.work = alike[pick(alike.len())];
        }
    }

    fn tally(&self, sizes: &[u64], seed: u64, runs: &mut dyn Iterator<Item = u32>) -> Tally {
        let (mut script, mut stage) = (self.recorded.clone(), Stage::default());
        let mut tally = vec![<[Histogram; 3]>::default(); sizes.len()];
        for run in runs {
            self.resample(seed, run.into(), &mut script);
            for (&size, [deadlock, stalls, stalled_ns]) in sizes.iter().zip(&mut tally) {
                let played = script.play(size, &mut stage);
                deadlock.add(played.is_none().into());
                if let Some(played) = played.filter(|_| self.is_timed) {
                    stalls.add(played.stalls.into());
                    stalled_ns.add(played.stalled_ns.into());
                }
            }
        }
        tally
    }

    /// Streams frames named `label:METRIC` and numbered by size. A cancel keeps the finished runs.
    pub fn run(
        &self,
        sizes: &[u64],
        runs: u32,
        label: &str,
        options: &Options,
        watcher: &mut dyn Watcher,
    ) -> Vec<Odds> {
        let plays = (sizes.len() * self.kinds.len()).max(1) as u64;
        let batch = (BATCH / plays).max(1) * options.threads as u64;
        let mut totals = vec![<[Histogram; 3]>::default(); sizes.len()];
        let (mut done, all) = (0, u64::from(runs));
        while done < all && watcher.should_go_on(done as f64 / all as f64) {
            let end = next_rung(done).min(done + batch).min(all);
            let tally = |runs: &mut dyn Iterator<Item = u32>| self.tally(sizes, options.seed, runs);
            for share in cores::share(options.threads, done as u32..end as u32, tally) {
                let pairs = totals.iter_mut().flatten().zip(share.iter().flatten());
                pairs.for_each(|(total, part)| total.merge(part));
            }
            done = end;
            if watcher.wants_frames() {
                deliver(&totals, sizes, label, (done, all), watcher);
            }
        }
        let odds = |(&size, [deadlock, stalls, stalled_ns]): (&u64, [Histogram; 3])| Odds {
            size,
            runs: done,
            deadlock_share: deadlock.sum as f64 / done as f64,
            stalls: Distribution::of(stalls),
            stalled_ns: Distribution::of(stalled_ns),
        };
        (sizes.iter().zip(totals).filter(|_| done > 0).map(odds)).collect()
    }
}

fn deliver(
    totals: &Tally,
    sizes: &[u64],
    label: &str,
    (done, all): (u64, u64),
    watcher: &mut dyn Watcher,
) {
    for (metric, name) in METRICS.iter().enumerate() {
        let name = format!("{label}:{name}");
        for (&size, histograms) in sizes.iter().zip(totals) {
            if !histograms[metric].bins.is_empty() {
                let frame = Frame::of_counts(metric, &name, size as usize, &histograms[metric]);
                watcher.frame(frame, done, done as f64 / all as f64);
            }
        }
    }
}
