//! The report's capacity panel, which is worked out in the report's own pass over the trace.

use std::io;

use serde_json::Value;

use scopestats_capacity::{self as capacity, Allocations, Question};
use scopestats_compute::options::Request;
use scopestats_compute::{Options, Unwatched};
use scopestats_model::{Catalog, Kind, Run};
use scopestats_reader::{Entry, Visitor};
use scopestats_views::capacity::panel;

/// These limits keep the panel a small part of the report's time and memory.
const MOST_RECORDS: u64 = 2_000_000;
const EFFORT: u64 = 1 << 28;
const TOO_LONG: &str = "This run is too long for a report to size; scopestats capacity does it.";

pub struct Advisor {
    /// An error says why the panel was given up.
    allocations: Result<Allocations, &'static str>,
    records: u64,
    /// Whether this run has a ring or a pool, and whether any had.
    is_following: bool,
    has_rings: bool,
}

impl Advisor {
    pub fn new() -> Self {
        Self {
            allocations: Ok(Allocations::default()),
            records: 0,
            is_following: false,
            has_rings: false,
        }
    }

    pub fn abandon_run(&mut self) {
        if let Ok(allocations) = &mut self.allocations {
            allocations.abandon_run();
        }
    }

    /// `None` if there is nothing to size.
    pub fn panel(&self, catalog: &Catalog) -> Option<Value> {
        let question = Question {
            effort: EFFORT,
            ..Question::default()
        };
        let options = Options {
            backend: Request::Cpu,
            ..Options::default()
        };
        let allocations = self.has_rings.then_some(self.allocations.as_ref())?;
        let answer = allocations
            .map_err(|it| it.to_string())
            .and_then(|allocations| {
                capacity::answer(&question, allocations, catalog, &options, &mut Unwatched)
                    .map_err(|error| format!("No advice: {error}."))
            });
        Some(panel(answer.as_ref().map_err(String::as_str)))
    }

    fn pass_on(&mut self, call: impl FnOnce(&mut Allocations) -> io::Result<()>) -> io::Result<()> {
        let allocations = self.allocations.as_mut().ok();
        allocations
            .filter(|_| self.is_following)
            .map_or(Ok(()), call)
    }
}

impl Visitor for Advisor {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        let resources = run.meta.iter().flat_map(|meta| meta.resources());
        self.is_following = resources.map(|it| it.kind).any(|it| it != Kind::Level);
        self.has_rings |= self.is_following;
        // Giving up now spares the memory that the first records would take.
        if self.is_following && run.stated_records() >= Some(MOST_RECORDS) {
            self.allocations = Err(TOO_LONG);
        }
        self.pass_on(|it| it.start_run(run))
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.records += u64::from(self.is_following);
        if self.records == MOST_RECORDS {
            self.allocations = Err(TOO_LONG);
        }
        self.pass_on(|it| it.record(entry))
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.pass_on(|it| it.finish_run(run, catalog))
    }
}
