//! A timeline, as the page's script reads it.

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::gauges::Samples;
use super::moments::{self, Moments};
use super::relations;
use crate::abbreviations::Abbreviations;
use crate::page::Columns;
use crate::picture::ceiling;
use crate::timeline::curves::{Curve, Frames, Heatmap};
use crate::timeline::{
    Chart, Detail, Group, LONGEST_STEP, LaneSet, Plot, RECORD_STEP, Slice, Timeline, Track, Values,
};
use scopestats_model::{Catalog, SiteId};

/// The most rows in a table of the page.
pub const MAX_ROWS: usize = 2000;

/// A curve's times are looked for among the moments if it has a point for each so many of them.
const SPARSEST_CURVE: usize = 32;

/// Also returns how many samples take their time and site from a slice.
///
/// A served page gets many timelines. Its sites are therefore all those of the catalog, by their
/// ids, of which it has `known_sites` already.
pub fn encode(
    timeline: &Timeline,
    catalog: &Catalog,
    known_sites: Option<usize>,
    columns: &mut Columns,
) -> (Value, usize) {
    let all_sites = known_sites.map_or(0, |_| catalog.site_count() as SiteId);
    let mut encoder = TimelineEncoder {
        catalog,
        columns,
        sites: (0..all_sites).collect(),
        moments: Moments::default(),
        samples: Samples::default(),
        shared_samples: 0,
    };
    let groups: Vec<_> = timeline.groups.iter().map(|it| encoder.group(it)).collect();
    let new_sites = encoder.sites.iter().skip(known_sites.unwrap_or(0));
    let sites: Vec<_> = new_sites.map(|&id| catalog.site(id)).collect();
    let range = timeline.range();
    let value = json!({
        "start": range.start(),
        "end": range.end(),
        "recordStep": RECORD_STEP,
        "abbreviations": Vec::from_iter(Abbreviations::new(sites.iter().map(|it| it.title())).0),
        "sites": sites,
        "groups": groups,
    });
    (value, encoder.shared_samples)
}

pub(super) struct TimelineEncoder<'a> {
    pub catalog: &'a Catalog,
    pub columns: &'a mut Columns,
    /// The sites that the page refers to, by their index here.
    sites: IndexSet<SiteId, FixedState>,
    /// Of the group at hand.
    pub moments: Moments,
    pub samples: Samples,
    shared_samples: usize,
}

impl TimelineEncoder<'_> {
    pub fn site(&mut self, id: SiteId) -> u64 {
        self.sites.insert_full(id).0 as u64
    }

    pub fn sites(&mut self, ids: impl Iterator<Item = SiteId>) -> Value {
        let numbers: Vec<_> = ids.map(|id| self.site(id)).collect();
        self.columns.integers(numbers)
    }

    fn group(&mut self, group: &Group) -> Value {
        (self.moments, self.samples) = (Moments::of(group), Samples::of(&group.resources));
        let samples = group.resources.samples.len();
        self.shared_samples += samples - self.moments.lone.len();
        let markers = group.markers.iter();
        json!({
            "title": group.title,
            "offset": group.offset,
            "start": group.start,
            "end": group.end,
            "untimed": group.untimed,
            "longestStep": group.is_partial.then_some(LONGEST_STEP),
            "notes": group.notes,
            "merged": group.merged,
            "markers": markers.map(|it| json!({"time": it.time, "name": it.name})).collect::<Value>(),
            "moments": {
                "time": self.columns.integers(self.moments.times.iter().copied()),
                "kind": self.columns.integers(self.moments.kinds.iter().map(|&it| it.into())),
                "samples": samples,
            },
            "lone": self.lone_samples(&group.resources),
            "paths": self.paths(&group.pools),
            "tracks": group.tracks.iter().map(|it| self.track(it, group)).collect::<Value>(),
        })
    }

    fn track(&mut self, track: &Track, group: &Group) -> Value {
        let mut value = match &track.plot {
            Plot::Lanes(set) => self.lanes(set),
            Plot::Gauge(index) => self.gauge(&group.resources.gauges[*index]),
            Plot::Pool(index) => self.pool(&group.pools.instances[*index]),
            Plot::Chart(chart) => self.chart(chart),
            Plot::Band(band) => {
                let quantiles = || band.quantiles.iter().map(|it| it.unwrap_or([f64::NAN; 2]));
                json!({
                    "kind": "band",
                    "ends": band.ends(),
                    "isLog": band.needs_log_scale(),
                    "frames": self.frames(band.frames),
                    "p50": self.columns.numbers(quantiles().map(|it| it[0])),
                    "p99": self.columns.numbers(quantiles().map(|it| it[1])),
                })
            }
            Plot::Heatmap(heatmap) => self.heatmap(heatmap),
        };
        value["name"] = track.name.as_str().into();
        value
    }

    fn lanes(&mut self, set: &LaneSet) -> Value {
        let slices = || set.rows.iter().flat_map(|row| &row.slices);
        // The moments give each start, and in some rows each end.
        let has_ends = || Vec::from_iter(set.rows.iter().map(moments::has_ends));
        let has_ends = self.moments.cover(set).then(has_ends);
        let start =
            (has_ends.is_none()).then(|| self.columns.integers(slices().map(|it| it.start)));
        let length = self
            .columns
            .integers(set.rows.iter().enumerate().flat_map(|(at, row)| {
                let is_given = has_ends.as_ref().is_some_and(|it| it[at]);
                (row.slices.iter()).map(move |it| if is_given { 0 } else { it.end - it.start })
            }));
        let mut column = |of: fn(&Slice) -> u64| self.columns.integers(slices().map(of));
        let indices = || slices().map(|it| it.detail as usize);
        json!({
            "kind": "lanes",
            "hasEnds": has_ends,
            "start": start,
            "length": length,
            "ending": column(|it| it.ending as u64),
            "count": column(|it| it.count),
            "blocks": {
                "total": column(|it| if it.count > 1 { it.total } else { 0 }),
                "longest": column(|it| if it.count > 1 { it.longest } else { 0 }),
            },
            "site": self.sites(slices().map(|it| it.site)),
            "id": self.columns.ids(slices().map(|it| it.id)),
            "roles": set.rows.iter().map(|row| row.role).collect::<Vec<_>>(),
            "sizes": self.columns.integers(set.rows.iter().map(|row| row.slices.len() as u64)),
            "details": set.details.iter().map(|it| self.detail(it, indices())).collect::<Value>(),
            "lead": set.lead,
            "strand": set.strand,
            "tid": set.tid,
            "trees": relations::trees(set, self.columns),
            "threads": relations::threads(set, self.columns),
        })
    }

    fn detail(&mut self, detail: &Detail, indices: impl Iterator<Item = usize> + Clone) -> Value {
        let name = &detail.name;
        match &detail.values {
            Values::Numbers(numbers, unit) => {
                let numbers = self.columns.numbers(indices.map(|it| numbers[it]));
                json!({"name": name, "numbers": numbers, "unit": unit})
            }
            Values::Ids(ids) => {
                json!({"name": name, "ids": self.columns.ids(indices.map(|it| ids[it]))})
            }
            Values::Texts(texts) => {
                let mut distinct = IndexSet::<_, FixedState>::default();
                let numbers = indices.map(|it| distinct.insert_full(&texts[it]).0 as u64);
                json!({"name": name, "numbers": self.columns.integers(numbers), "texts": distinct})
            }
        }
    }

    fn chart(&mut self, chart: &Chart) -> Value {
        let highest = chart.curves.iter().map(Curve::peak).fold(0.0, f64::max);
        json!({
            "kind": "chart",
            "unit": chart.unit,
            "limit": chart.limit,
            "isLowerBound": chart.is_lower_bound,
            "peak": chart.curves.first().map_or(0.0, Curve::peak),
            "ceiling": ceiling(highest, chart.limit.as_ref().map(|it| it.1)),
            "curves": chart.curves.iter().map(|it| self.curve(it)).collect::<Value>(),
        })
    }

    fn curve(&mut self, curve: &Curve) -> Value {
        let times = || curve.points.iter().map(|it| it.0);
        let is_dense = curve.points.len() * SPARSEST_CURVE >= self.moments.times.len();
        let (key, times) = match is_dense.then(|| self.moments.find(times())).flatten() {
            Some(moments) => ("moment", self.columns.integers(moments)),
            None => ("time", self.columns.integers(times())),
        };
        json!({
            "name": curve.name,
            key: times,
            "value": self.columns.numbers(curve.points.iter().map(|it| it.1)),
        })
    }

    /// Where each starts, and the last one ends.
    fn frames(&mut self, frames: Frames) -> Value {
        let edges = (0..=frames.count).map(|frame| frames.start_of(frame));
        self.columns.integers(edges)
    }

    fn heatmap(&mut self, heatmap: &Heatmap) -> Value {
        let (keys, by_frame) = (heatmap.keys(), heatmap.counts.iter());
        let edges = (keys.start..=keys.end).map(|key| Heatmap::SCALE.edge(key as i128) as u64);
        let counts = by_frame.flat_map(|it| keys.clone().map(|key| *it.get(key).unwrap_or(&0)));
        json!({
            "kind": "heatmap",
            "frames": self.frames(heatmap.frames),
            "edges": self.columns.integers(edges),
            "counts": self.columns.integers(counts),
        })
    }
}
