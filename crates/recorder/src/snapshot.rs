//! What the host may ask of its own run's summary.

use std::ffi::CString;
use std::sync::OnceLock;

use indexmap::IndexMap;

use crate::abi::{SCOPESTATS_ABSENT, Timing};
use scopestats_analysis::{Formula, Job, Query, Summary, Times, ViewName, pools, timings_by_name};
use scopestats_model::Catalog;
use scopestats_model::error::{Error, Result};
use scopestats_os::sanitizers::mark_written;
use scopestats_text::{Style, write_summary, write_view};

pub struct Snapshot {
    job: Job,
    catalog: Catalog,
    /// By name, the longest first. A [`Timing`] points into them.
    named: OnceLock<IndexMap<String, Named>>,
}

struct Named {
    name: CString,
    site: CString,
    count: u64,
    times: Option<Times>,
}

impl Named {
    fn timing(&self) -> Timing {
        let time = |pick: fn(Times) -> u64| self.times.map_or(SCOPESTATS_ABSENT, pick);
        mark_written(self.name.as_bytes_with_nul());
        mark_written(self.site.as_bytes_with_nul());
        Timing {
            size: size_of::<Timing>() as u32,
            name: self.name.as_ptr(),
            site: self.site.as_ptr(),
            count: self.count,
            total_ns: time(|it| it.total_ns),
            self_ns: time(|it| it.self_ns.unwrap_or(SCOPESTATS_ABSENT)),
            mean_ns: time(|it| it.mean_ns),
            min_ns: time(|it| it.min_ns),
            max_ns: time(|it| it.max_ns),
            p50_ns: time(|it| it.p50_ns),
            p90_ns: time(|it| it.p90_ns),
            p99_ns: time(|it| it.p99_ns),
        }
    }
}

impl Snapshot {
    pub fn new((job, catalog): (Job, Catalog)) -> Self {
        Self {
            job,
            catalog,
            named: OnceLock::new(),
        }
    }

    fn named(&self) -> &IndexMap<String, Named> {
        self.named.get_or_init(|| {
            // The names came from C strings, so they hold no NUL.
            let text = |text: &str| CString::new(text).unwrap_or_default();
            let rows = timings_by_name(&self.job, &self.catalog, "", &Query::default());
            let rows = rows.into_iter().map(|row| {
                let (name, count, times) = (row.source.label(), row.count, row.times);
                (
                    name.to_owned(),
                    Named {
                        name: text(name),
                        site: text(row.site),
                        count,
                        times,
                    },
                )
            });
            rows.collect()
        })
    }

    pub fn timing(&self, name: &str) -> Result<Timing> {
        let found = self.named().get(name).map(Named::timing);
        found.ok_or_else(|| {
            Error::unavailable(format!("no scope or span called {name:?} has ended"))
        })
    }

    pub fn timing_at(&self, index: usize) -> Result<Timing> {
        let found = self
            .named()
            .get_index(index)
            .map(|(_, named)| named.timing());
        found.ok_or_else(|| Error::unavailable(format!("index {index} is past the last name")))
    }

    pub fn counter(&self, name: &str) -> Result<u64> {
        let counters = &self.job.totals.counters;
        let found = (counters.iter())
            .find_map(|(bare, op, value)| (counters.label(bare, op) == name).then_some(value));
        found.ok_or_else(|| Error::unavailable(format!("no counter is called {name:?}")))
    }

    pub fn peak(&self, resource: &str, ring: u32) -> Result<u64> {
        if let Some(peak) = pools::peak(&self.job, &self.catalog, resource, ring) {
            return peak.map_err(|bound| {
                Error::unavailable(format!(
                    "the peak of {resource:?} is at least {bound}, but not all its blocks are known"
                ))
            });
        }
        let mut gauges = self.job.totals.gauges.iter();
        let gauge = gauges
            .find(|it| it.ring == ring && self.catalog.resource(it.resource).name == resource);
        let found = gauge.and_then(|gauge| Some(gauge.peak(Formula::Observed)?.value));
        found.ok_or_else(|| {
            Error::unavailable(format!(
                "no record has a value of {resource:?} on ring {ring}"
            ))
        })
    }

    /// With the view that is named, or else with `usual`.
    fn summary(&self, view: Option<&str>, usual: &[ViewName]) -> Result<Summary<'_>> {
        let views = match view {
            Some(name) => vec![name.parse().map_err(Error::refused)?],
            None => usual.to_vec(),
        };
        Ok(Summary::of(
            &self.job,
            &self.catalog,
            &Query {
                views,
                ..Query::default()
            },
        ))
    }

    pub fn text(&self, view: Option<&str>) -> Result<Vec<u8>> {
        let (summary, mut text) = (self.summary(view, &[])?, Vec::new());
        match view.map(|name| &summary.views[name]) {
            None => write_summary(&mut text, &summary, Style::default()),
            Some(view) => match &view.reason {
                Some(reason) => return Err(Error::unavailable(reason)),
                None => write_view(&mut text, &summary, view, Style::default()),
            },
        }
        .expect("memory takes any write");
        Ok(text)
    }

    pub fn json(&self, view: Option<&str>) -> Result<Vec<u8>> {
        let (summary, mut json) = (self.summary(view, &ViewName::FIXED)?, Vec::new());
        (summary.write_json(&mut json, view)).expect("memory takes any write");
        Ok(json)
    }
}
