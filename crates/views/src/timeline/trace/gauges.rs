//! Reads each record's resource values into a run's gauges.

use std::collections::BTreeMap;
use std::mem;

use super::Window;
use super::threads::ScopeState;
use crate::timeline::resources::{self, Exit, Origin, Reading};
use crate::timeline::{Gauge, Group, Plot, Resources, Track};
use scopestats_analysis::{Closing, Event, LAST_LISTED_TID, grown};
use scopestats_model::{Catalog, Kind, MAX_RINGS, Record, Run, Sample, Slot, SortRows};

#[derive(Clone)]
pub struct Gauges {
    window: Window,
    pub resources: Resources,
    /// By resource and ring: one more than the gauge's index, or 0 before its first use.
    numbers: Vec<usize>,
    /// By gauge: its latest record before the window, and the level that the window starts at.
    before: BTreeMap<usize, (Record, u64)>,
}

impl Gauges {
    pub fn new(window: Window) -> Self {
        Self {
            window,
            resources: Resources::default(),
            numbers: Vec::new(),
            before: BTreeMap::new(),
        }
    }

    fn index(&mut self, slot: &Slot, ring: u32) -> usize {
        let gauges = &mut self.resources.gauges;
        let key = slot.resource * MAX_RINGS + slot.ring(ring);
        let number = grown(&mut self.numbers, key as usize);
        if *number == 0 {
            gauges.push(Gauge {
                resource: slot.resource,
                ring: (slot.kind == Kind::Ring).then_some(ring),
                ..Gauge::default()
            });
            *number = gauges.len();
        }
        *number - 1
    }

    fn add_sample(&mut self, record: &Record) -> u32 {
        let &Record {
            phase, site, tid, ..
        } = record;
        // The threads that share a track share their origins too, or each would leave some behind.
        let tid = if tid <= LAST_LISTED_TID { tid } else { 0 };
        let resources = &mut self.resources;
        resources.samples.push(resources::SampledRecord {
            time: record.ts,
            origin: resources.origins.insert_full(Origin { phase, site, tid }).0 as u32,
            task_id: record.number,
        });
        resources.samples.len() as u32 - 1
    }

    pub fn read(&mut self, record: &Record, values: Sample<'_>, mut event: Event<'_, ScopeState>) {
        // The values are another scope's, whose own event follows.
        if matches!(event, Event::Closed(_, Closing::EndLost)) {
            return;
        }
        let mut added = None;
        for (slot, (tail, head)) in values.iter() {
            let ahead_of = |from| slot.wrap.distance(from, head, record.ring);
            let (index, level) = (self.index(slot, record.ring), ahead_of(tail));
            if let Event::Opened(scope) = &mut event {
                scope.state.values.set(slot.resource, (tail, head));
            }
            let end = &mut self.resources.gauges[index].end;
            *end = record.ts.max(*end);
            if record.ts < *self.window.0.start() {
                let latest = self.before.entry(index).or_insert((*record, level));
                if record.ts >= latest.0.ts {
                    *latest = (*record, level);
                }
            }
            if !self.window.holds(record.ts) {
                continue;
            }

            let sample = *added.get_or_insert_with(|| self.add_sample(record));
            let gauge = &mut self.resources.gauges[index];
            gauge.readings.push(Reading { sample, level });
            if let Event::Closed(scope, _) = event
                && slot.kind == Kind::Ring
                && let Some((first_tail, first_head)) = scope.state.values.get(slot.resource)
            {
                let figures = [ahead_of(first_tail), level, ahead_of(first_head)];
                gauge.exits.push(Exit { sample, figures });
                let (count, largest) = gauge.by_site.entry(record.site).or_default();
                *count += 1;
                *largest = [0, 1, 2].map(|it| largest[it].max(figures[it]));
            }
        }
    }

    /// Gives the group its resources, and a track for each gauge.
    pub fn finish(mut self, group: &mut Group, run: &Run, catalog: &Catalog) {
        for (index, (record, level)) in mem::take(&mut self.before) {
            let sample = self.add_sample(&record);
            let readings = &mut self.resources.gauges[index].readings;
            readings.push(Reading { sample, level });
        }
        self.resources.sort();
        self.resources.shrink();
        let gauges = &mut self.resources.gauges;
        gauges.retain(|it| !it.readings.is_empty() && it.end >= group.start);
        gauges.sort_rows_by_key(|it| (it.resource, it.ring));
        for (index, gauge) in gauges.iter_mut().enumerate() {
            let name = &catalog.resource(gauge.resource).name;
            gauge.capacity = run.capacity(name, gauge.ring.unwrap_or(0));
            (gauge.reserved, gauge.end) = (run.reserved(name), gauge.end.min(group.end));
            let name = (gauge.ring).map_or(name.clone(), |ring| format!("{name} ring {ring}"));
            group.tracks.push(Track::new(name, Plot::Gauge(index)));
        }
        group.resources = self.resources;
    }
}
