//! A run's samples and gauges, as the page's script reads them. What the script can work out from
//! other columns is left out.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::tracks::{MAX_ROWS, TimelineEncoder};
use crate::page::signed;
use crate::picture::ceiling;
use crate::timeline::{Gauge, Resources};
use scopestats_analysis::grown;
use scopestats_model::{Phase, SiteId};

/// The script passes over all samples to find those of some sites, so it is asked to only for a
/// gauge that has one in so many.
const SPARSEST: usize = 16;

/// What the gauges of one run share while they are encoded.
#[derive(Default)]
pub struct Samples {
    /// By sample.
    sites: Vec<SiteId>,
    /// By site: how many samples it has, and how many of them are ends.
    counts: Vec<[usize; 2]>,
    /// By sample: the level of the gauge at hand, or 0.
    levels: Vec<u64>,
}

impl Samples {
    pub fn of(resources: &Resources) -> Self {
        let mut counts = Vec::<[usize; 2]>::new();
        let sites = Vec::from_iter(resources.samples.iter().map(|sample| {
            let origin = resources.origins[sample.origin as usize];
            let [all, ends] = grown(&mut counts, origin.site as usize);
            (*all, *ends) = (*all + 1, *ends + usize::from(origin.phase == Phase::End));
            origin.site
        }));
        Self {
            levels: vec![0; sites.len()],
            sites,
            counts,
        }
    }

    /// The sites whose samples, or whose ends, are exactly these, if there are such sites.
    fn sites_with(
        &self,
        samples: impl ExactSizeIterator<Item = u32>,
        are_ends: bool,
    ) -> Option<Vec<SiteId>> {
        let count = Some(samples.len()).filter(|it| it * SPARSEST >= self.sites.len())?;
        let mut is_met = vec![false; self.counts.len()];
        samples.for_each(|it| is_met[self.sites[it as usize] as usize] = true);
        let met = Vec::from_iter((0..).zip(is_met).filter_map(|(it, met)| met.then_some(it)));
        let theirs = |&site: &SiteId| self.counts[site as usize][usize::from(are_ends)];
        (met.iter().map(theirs).sum::<usize>() == count).then_some(met)
    }
}

impl TimelineEncoder<'_> {
    /// The samples that are no slice's edge.
    pub(super) fn lone_samples(&mut self, resources: &Resources) -> Value {
        let lone = std::mem::take(&mut self.moments.lone);
        let samples = lone.iter().map(|&it| &resources.samples[it as usize]);
        let origins = (samples.clone()).map(|it| &resources.origins[it.origin as usize]);
        // Its place in the script's `PHASES`.
        let phase = |phase| match phase {
            Phase::Begin => 0,
            Phase::End => 1,
            _ => 2,
        };
        json!({
            "phase": self.columns.integers(origins.clone().map(|it| phase(it.phase))),
            "site": self.sites(origins.clone().map(|it| it.site)),
            "tid": self.columns.integers(origins.map(|it| it.tid)),
            "task": self.columns.ids(samples.map(|it| it.task_id)),
        })
    }

    /// Names some samples by their sites, or else by their indices.
    fn chosen(&mut self, all: impl ExactSizeIterator<Item = u32> + Clone, are_ends: bool) -> Value {
        match self.samples.sites_with(all.clone(), are_ends) {
            Some(sites) => json!({"sites": self.sites(sites.into_iter())}),
            None => json!({"indices": self.columns.integers(all.map(u64::from))}),
        }
    }

    pub(super) fn gauge(&mut self, gauge: &Gauge) -> Value {
        let resource = self.catalog.resource(gauge.resource);
        let (readings, exits) = (&gauge.readings, &gauge.exits);
        let mut by_site: Vec<_> = gauge.by_site.iter().collect();
        by_site.sort_by_key(|(_, (_, figures))| Reverse(*figures));
        let by_site = by_site.into_iter().take(MAX_ROWS);
        let row = |(&site, (count, figures)): (_, &(_, _))| json!({"site": self.site(site), "count": count, "figures": figures});
        let by_site: Value = by_site.map(row).collect();

        // Where nothing was merged, the readings at a scope's two ends give two of its figures.
        let levels = &mut self.samples.levels;
        (readings.iter()).for_each(|it| levels[it.sample as usize] = it.level);
        let unread_level = exits
            .iter()
            .map(|it| it.figures[1] - levels[it.sample as usize]);
        let unread_level = self.columns.integers(unread_level);
        let unread_high_water = self.columns.integers(exits.iter().map(|exit| {
            let begin = self.moments.begin_of(exit.sample);
            let known = exit.figures[2].wrapping_add(begin.map_or(0, |it| levels[it as usize]));
            signed(exit.figures[0].wrapping_sub(known) as i64)
        }));
        (readings.iter()).for_each(|it| levels[it.sample as usize] = 0);

        let peak = gauge.peak().map_or(0, |it| it.level);
        let exit_peak = exits.iter().flat_map(|it| it.figures).max().unwrap_or(0);
        let ceiling = |peak: u64| ceiling(peak as f64, gauge.capacity.map(|it| it as f64));
        json!({
            "kind": "gauge",
            "resource": resource.name,
            "unit": resource.unit,
            "ring": gauge.ring,
            "capacity": gauge.capacity,
            "reserved": gauge.reserved,
            "end": gauge.end,
            "peak": peak,
            "ceiling": ceiling(peak),
            "chosen": self.chosen(readings.iter().map(|it| it.sample), false),
            "level": self.columns.integers(readings.iter().map(|it| it.level)),
            "exits": {
                "peak": exit_peak,
                "ceiling": ceiling(exit_peak),
                "chosen": self.chosen(exits.iter().map(|it| it.sample), true),
                "unreadHighWater": unread_high_water,
                "unreadLevel": unread_level,
                "allocated": self.columns.integers(exits.iter().map(|it| it.figures[2])),
            },
            "bySite": by_site,
        })
    }
}
