//! What one run's records say of its resources.

use std::mem;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};

use super::curves::{Curve, thin};
use super::merge::Forecast;
use scopestats_compute::cores;
use scopestats_model::{Phase, ResourceId, SiteId};

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Origin {
    pub phase: Phase,
    pub site: SiteId,
    /// 0 for a thread that has no track of its own.
    pub tid: u64,
}

/// A record that has resource values.
#[derive(Clone, Copy, Debug)]
pub struct SampledRecord {
    pub time: u64,
    /// An index into [`Resources::origins`].
    pub origin: u32,
    pub task_id: u64,
}

/// How much was in use. `sample` is an index into [`Resources::samples`].
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub sample: u32,
    pub level: u64,
}

/// The end of a scope that has a ring's values at its begin too.
#[derive(Clone, Copy, Debug)]
pub struct Exit {
    pub sample: u32,
    /// High water, live at exit and allocation.
    pub figures: [u64; 3],
}

/// One resource on one ring.
#[derive(Clone, Default)]
pub struct Gauge {
    pub resource: ResourceId,
    /// `None` for a level.
    pub ring: Option<u32>,
    pub capacity: Option<u64>,
    /// How much of that can never be allocated.
    pub reserved: u64,
    /// The time of its last sample, or the group's end if that is sooner. Nothing is known after it.
    pub end: u64,
    pub readings: Vec<Reading>,
    pub exits: Vec<Exit>,
    /// For each site, how many exits it had and the largest of each figure. Merging spares these.
    pub by_site: IndexMap<SiteId, (u64, [u64; 3]), FixedState>,
}

impl Gauge {
    /// The first of the highest readings.
    pub fn peak(&self) -> Option<&Reading> {
        self.readings.iter().rev().max_by_key(|it| it.level)
    }
}

/// Samples, readings and exits are in order of time once the run is finished.
#[derive(Clone, Default)]
pub struct Resources {
    pub samples: Vec<SampledRecord>,
    pub origins: IndexSet<Origin, FixedState>,
    pub gauges: Vec<Gauge>,
}

impl Resources {
    pub fn occupancy(&self, gauge: &Gauge) -> Curve {
        let point = |it: &Reading| (self.samples[it.sample as usize].time, it.level as f64);
        Curve::new("in use", gauge.readings.iter().map(point).collect())
    }

    pub(super) fn size(&self) -> usize {
        let values = |gauge: &Gauge| gauge.readings.len() + gauge.exits.len();
        self.samples.len() + self.gauges.iter().map(values).sum::<usize>()
    }

    pub(super) fn sort(&mut self) {
        let mut order: Vec<_> = self.samples.iter().map(|it| it.time).zip(0u32..).collect();
        radsort::sort_by_key(&mut order, |(time, _)| *time);
        self.keep(order.into_iter().map(|(_, index)| index));
        cores::map(&mut self.gauges, |gauge| {
            radsort::sort_by_key(&mut gauge.readings, |it| it.sample);
            radsort::sort_by_key(&mut gauge.exits, |it| it.sample);
        });
    }

    /// About what thinning would leave at each width. It must be sorted.
    pub(super) fn forecast(&self, forecast: &mut Forecast) {
        // A sample stays if any gauge keeps it, which is a little more often than that one does.
        let share = self.size() as f64 / (self.size() - self.samples.len()).max(1) as f64;
        let time = |sample: u32| self.samples[sample as usize].time;
        for gauge in &self.gauges {
            forecast.add(&gauge.readings, |it| time(it.sample), share);
            forecast.add(&gauge.exits, |it| time(it.sample), share);
        }
    }

    /// Keeps each gauge's extremes and last reading in each stretch, and the exits at which a figure
    /// is largest. It must be sorted.
    pub(super) fn thin(&mut self, width: u64) {
        let time = |sample: u32| self.samples[sample as usize].time;
        cores::map(&mut self.gauges, |gauge| {
            let readings = gauge.readings.iter().copied();
            let readings = thin(readings, width, |it| (time(it.sample), it.level)).collect();
            refill(&mut gauge.readings, readings);

            let together = |one: &Exit, other: &Exit| time(one.sample) ^ time(other.sample) < width;
            let mut exits = Vec::new();
            for group in gauge.exits.chunk_by(together) {
                let largest = [0, 1, 2].map(|figure| {
                    let backwards = group.iter().rev();
                    backwards
                        .max_by_key(|it| it.figures[figure])
                        .map(|it| it.sample)
                });
                exits.extend(group.iter().filter(|it| largest.contains(&Some(it.sample))));
            }
            refill(&mut gauge.exits, exits);
        });
        let mut is_used = vec![false; self.samples.len()];
        for gauge in &self.gauges {
            let readings = gauge.readings.iter().map(|it| it.sample);
            let used = readings.chain(gauge.exits.iter().map(|it| it.sample));
            used.for_each(|sample| is_used[sample as usize] = true);
        }
        self.keep(
            (0..)
                .zip(is_used)
                .filter_map(|(it, used)| used.then_some(it)),
        );
        // Only the origins of the samples that are left are kept.
        let origins = mem::take(&mut self.origins);
        for sample in &mut self.samples {
            sample.origin = self.origins.insert_full(origins[sample.origin as usize]).0 as u32;
        }
    }

    /// Gives back the room that thinning has kept for more.
    pub(super) fn shrink(&mut self) {
        self.samples.shrink_to_fit();
        for gauge in &mut self.gauges {
            gauge.readings.shrink_to_fit();
            gauge.exits.shrink_to_fit();
        }
    }

    /// Leaves these samples, in this order. They must include all that a gauge refers to.
    fn keep(&mut self, order: impl Iterator<Item = u32>) {
        let mut kept = Vec::with_capacity(order.size_hint().0);
        let mut moved_to = vec![0; self.samples.len()];
        for (new, index) in (0..).zip(order) {
            moved_to[index as usize] = new;
            kept.push(self.samples[index as usize]);
        }
        refill(&mut self.samples, kept);
        cores::map(&mut self.gauges, |gauge| {
            let readings = gauge.readings.iter_mut().map(|it| &mut it.sample);
            let samples = readings.chain(gauge.exits.iter_mut().map(|it| &mut it.sample));
            samples.for_each(|sample| *sample = moved_to[*sample as usize]);
        });
    }
}

/// Keeps the vector's room. Growing it anew after each merge would leave the heap full of holes.
fn refill<T>(vector: &mut Vec<T>, mut items: Vec<T>) {
    vector.clear();
    vector.append(&mut items);
}
