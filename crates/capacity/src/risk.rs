//! What a size risks in trials that are like the recorded run: its outermost scopes come in another
//! order, and each task takes as long as another of its site and about its size.

use std::ops::Range;

use foldhash::fast::FixedState;
use indexmap::IndexMap;
use serde::Serialize;

use crate::allocations::RingLog;
use crate::workload::{Scratch, Workload};
use scopestats_compute::{Frame, Histogram, Options, Watcher, cores, next_checkpoint, random};

/// About the allocations that a thread plays between two chances to cancel.
const BATCH: u64 = 1 << 23;
const METRICS: [&str; 3] = ["deadlock", "stalls", "stalled_ns"];

/// Over the trials that did not deadlock.
#[derive(Serialize)]
pub struct Distribution {
    pub mean: f64,
    pub p50: u64,
    pub p99: u64,
    lo: u64,
    stride: u64,
    bins: Vec<u64>,
}

#[derive(Default, Serialize)]
pub struct Risk {
    pub size: u64,
    pub runs: u64,
    /// A ring has the first of these shares, and a pool the second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadlock_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_share: Option<f64>,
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
            bins: histogram.bins.array().into_owned(),
        })
    }
}

pub struct Resampler<'a> {
    recorded: &'a Workload,
    /// The stretches of steps that start with nothing pinned.
    scopes: Vec<Range<usize>>,
    /// Steps are of one kind if they have the same site and about the same size.
    kind_of_step: Vec<u32>,
    work_of_kind: Vec<Vec<u64>>,
}

/// For each size, the histograms of [`METRICS`].
type Tally = Vec<[Histogram; 3]>;

impl<'a> Resampler<'a> {
    pub fn new(recorded: &'a Workload, log: &RingLog) -> Self {
        let mut scopes = Vec::<Range<usize>>::new();
        for (index, request) in recorded.requests.iter().enumerate() {
            match scopes.last_mut().filter(|_| request.pinned > 0) {
                Some(scope) => scope.end += 1,
                None => scopes.push(index..index + 1),
            }
        }
        let (mut kind_of_step, mut kinds) =
            (Vec::new(), IndexMap::<_, Vec<_>, FixedState>::default());
        let work = recorded.lifetimes.iter().flat_map(|it| &it.work);
        for ((request, step), &work) in recorded.requests.iter().zip(&log.steps).zip(work) {
            let kind = kinds.entry((step.site, request.size.ilog2()));
            kind_of_step.push(kind.index() as u32);
            kind.or_default().push(work);
        }
        Self {
            recorded,
            scopes,
            kind_of_step,
            work_of_kind: kinds.into_values().collect(),
        }
    }

    /// Turns `workload` into one trial, which depends on the seed and the trial's number alone.
    fn resample(&self, seed: u64, trial: u64, workload: &mut Workload) {
        let mut pick = random::picker(seed, trial);
        let mut scopes = self.scopes.clone();
        for last in (1..scopes.len()).rev() {
            scopes.swap(last, pick(last + 1));
        }
        let mut lifetimes = (workload.lifetimes.as_mut()).zip(self.recorded.lifetimes.as_ref());
        for (index, step) in scopes.into_iter().flatten().enumerate() {
            workload.requests[index] = self.recorded.requests[step];
            if let Some((lifetimes, recorded)) = &mut lifetimes {
                let alike = &self.work_of_kind[self.kind_of_step[step] as usize];
                lifetimes.gaps[index] = recorded.gaps[step];
                lifetimes.work[index] = alike[pick(alike.len())];
            }
        }
    }

    fn tally(&self, sizes: &[u64], seed: u64, trials: &mut dyn Iterator<Item = u32>) -> Tally {
        let (mut workload, mut scratch) = (self.recorded.clone(), Scratch::default());
        let mut tally = vec![<[Histogram; 3]>::default(); sizes.len()];
        for trial in trials {
            self.resample(seed, trial.into(), &mut workload);
            for (&size, [deadlock, stalls, stalled_ns]) in sizes.iter().zip(&mut tally) {
                let timing = workload.play(size, &mut scratch);
                deadlock.add(timing.is_none().into());
                if let Some(timing) = timing.filter(|_| workload.lifetimes.is_some()) {
                    stalls.add(timing.stalls.into());
                    stalled_ns.add(timing.stalled_ns.into());
                }
            }
        }
        tally
    }

    /// Streams frames named `label:METRIC` and numbered by size. A cancel keeps the finished trials.
    pub fn run(
        &self,
        sizes: &[u64],
        trials: u32,
        label: &str,
        options: &Options,
        watcher: &mut dyn Watcher,
    ) -> Vec<Risk> {
        let plays = (sizes.len() * self.recorded.requests.len()).max(1) as u64;
        let batch = (BATCH / plays).max(1) * options.threads as u64;
        let mut totals = vec![<[Histogram; 3]>::default(); sizes.len()];
        let (mut done, all) = (0, u64::from(trials));
        while done < all && watcher.should_go_on(done as f64 / all as f64) {
            let end = next_checkpoint(done).min(done + batch).min(all);
            let tally =
                |trials: &mut dyn Iterator<Item = u32>| self.tally(sizes, options.seed, trials);
            for share in cores::share(options.threads, done as u32..end as u32, tally) {
                let pairs = totals.iter_mut().flatten().zip(share.iter().flatten());
                pairs.for_each(|(total, part)| total.merge(part));
            }
            done = end;
            if watcher.wants_frames() {
                deliver(&totals, sizes, label, (done, all), watcher);
            }
        }
        let risk = |(&size, [deadlock, stalls, stalled_ns]): (&u64, [Histogram; 3])| Risk {
            size,
            runs: done,
            deadlock_share: Some(deadlock.sum as f64 / done as f64),
            full_share: None,
            stalls: Distribution::of(stalls),
            stalled_ns: Distribution::of(stalled_ns),
        };
        (sizes.iter().zip(totals).filter(|_| done > 0).map(risk)).collect()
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
