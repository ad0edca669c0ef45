//! A timeline, as the page's script reads it.

use std::cmp::Reverse;

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use scopestats_model::Phase;
use serde_json::{Value, json};

use super::relations;
use crate::abbreviations::Abbreviations;
use crate::page::Columns;
use crate::picture::ceiling;
use crate::timeline::curves::{Curve, Frames, Heatmap};
use crate::timeline::{
    Chart, Detail, Gauge, Group, LaneSet, Plot, RECORD_STEP, Slice, Timeline, Track, Values,
};
use scopestats_model::{Catalog, SiteId};

/// The most rows in a table of the page.
pub const MAX_ROWS: usize = 2000;

pub fn encode(timeline: &Timeline, catalog: &Catalog, columns: &mut Columns) -> Value {
    let mut encoder = TimelineEncoder {
        catalog,
        columns,
        sites: IndexSet::default(),
    };
    let groups: Vec<_> = timeline.groups.iter().map(|it| encoder.group(it)).collect();
    let sites: Vec<_> = encoder.sites.iter().map(|&id| catalog.site(id)).collect();
    let range = timeline.range();
    json!({
        "start": range.start(),
        "end": range.end(),
        "recordStep": RECORD_STEP,
        "abbreviations": Vec::from_iter(Abbreviations::new(sites.iter().map(|it| it.label())).0),
        "sites": sites,
        "groups": groups,
    })
}

pub(super) struct TimelineEncoder<'a> {
    pub catalog: &'a Catalog,
    pub columns: &'a mut Columns,
    /// The sites that the page refers to, by their index here.
    sites: IndexSet<SiteId, FixedState>,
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
        let (samples, origins) = (&group.resources.samples, &group.resources.origins);
        let markers = group.markers.iter();
        json!({
            "title": group.title,
            "offset": group.offset,
            "start": group.start,
            "end": group.end,
            "untimed": group.untimed,
            "notes": group.notes,
            "merged": group.merged,
            "markers": markers.map(|it| json!({"time": it.time, "name": it.name})).collect::<Value>(),
            "samples": {
                "time": self.columns.integers(samples.iter().map(|it| it.time)),
                "origin": self.columns.integers(samples.iter().map(|it| it.origin.into())),
                "task": self.columns.ids(samples.iter().map(|it| it.task_id)),
            },
            "origins": {
                // Begin, end or task.
                "phase": self.columns.integers(origins.iter().map(|it| phase_number(it.phase))),
                "site": self.sites(origins.iter().map(|it| it.site)),
                "tid": self.columns.integers(origins.iter().map(|it| it.tid)),
            },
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
        let mut column = |of: fn(&Slice) -> u64| self.columns.integers(slices().map(of));
        let indices = || slices().map(|it| it.detail as usize);
        json!({
            "kind": "lanes",
            "start": column(|it| it.start),
            "length": column(|it| it.end - it.start),
            "ending": column(|it| it.ending as u64),
            "count": column(|it| it.count),
            "total": column(|it| it.total),
            "longest": column(|it| it.longest),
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

    fn gauge(&mut self, gauge: &Gauge) -> Value {
        let resource = self.catalog.resource(gauge.resource);
        let (readings, exits) = (&gauge.readings, &gauge.exits);
        let mut by_site: Vec<_> = gauge.by_site.iter().collect();
        by_site.sort_by_key(|(_, (_, figures))| Reverse(*figures));
        let by_site = by_site.into_iter().take(MAX_ROWS);
        let row = |(&site, (count, figures)): (_, &(_, _))| json!({"site": self.site(site), "count": count, "figures": figures});
        let by_site: Value = by_site.map(row).collect();
        // Where nothing was merged, a reading has what was live at the exit, and the script looks there.
        let mut later = readings.iter().peekable();
        let mut level_at = |sample| {
            while later.next_if(|it| it.sample < sample).is_some() {}
            (later.next_if(|it| it.sample == sample)).map_or(0, |it| it.level)
        };
        let unread_levels = exits.iter().map(|it| it.figures[1] - level_at(it.sample));
        let peak = gauge.peak().map_or(0, |it| it.level);
        let exit_peak = exits.iter().flat_map(|it| it.figures).max().unwrap_or(0);
        let ceiling = |peak: u64| ceiling(peak as f64, gauge.capacity.map(|it| it as f64));
        json!({
            "kind": "gauge",
            "resource": resource.name,
            "unit": resource.unit,
            "ring": gauge.ring,
            "capacity": gauge.capacity,
            "peak": peak,
            "ceiling": ceiling(peak),
            "sample": self.columns.integers(readings.iter().map(|it| it.sample.into())),
            "level": self.columns.integers(readings.iter().map(|it| it.level)),
            "exits": {
                "peak": exit_peak,
                "ceiling": ceiling(exit_peak),
                "sample": self.columns.integers(exits.iter().map(|it| it.sample.into())),
                "highWater": self.columns.integers(exits.iter().map(|it| it.figures[0])),
                "unreadLevel": self.columns.integers(unread_levels),
                "allocated": self.columns.integers(exits.iter().map(|it| it.figures[2])),
            },
            "bySite": by_site,
        })
    }

    fn chart(&mut self, chart: &Chart) -> Value {
        let highest = chart.curves.iter().map(Curve::peak).fold(0.0, f64::max);
        json!({
            "kind": "chart",
            "unit": chart.unit,
            "limit": chart.limit,
            "peak": chart.curves.first().map_or(0.0, Curve::peak),
            "ceiling": ceiling(highest, chart.limit.as_ref().map(|it| it.1)),
            "curves": chart.curves.iter().map(|it| self.curve(it)).collect::<Value>(),
        })
    }

    fn curve(&mut self, curve: &Curve) -> Value {
        json!({
            "name": curve.name,
            "time": self.columns.integers(curve.points.iter().map(|it| it.0)),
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

/// Its place in the script's `PHASES`.
fn phase_number(phase: Phase) -> u64 {
    match phase {
        Phase::Begin => 0,
        Phase::End => 1,
        _ => 2,
    }
}
