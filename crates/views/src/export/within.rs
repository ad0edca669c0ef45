//! Passes on the records of each run that lie in a range.

use std::io;
use std::ops::RangeInclusive;

use scopestats_analysis::{Job, JobMember};
use scopestats_model::{Catalog, Record, Run, present};
use scopestats_reader::{Entry, Visitor};

/// Says which records are in the range.
pub struct Positions<'a> {
    /// Of times, or of record numbers for a run that has no times.
    range: RangeInclusive<u64>,
    /// The runs that have not started.
    runs: std::slice::Iter<'a, JobMember>,
    is_untimed: bool,
    /// The next record's number, or the latest record's time.
    position: u64,
    pub passed: u64,
}

impl<'a> Positions<'a> {
    /// `job` is the result of reading the same runs before.
    pub fn new(job: &'a Job, range: RangeInclusive<u64>) -> Self {
        Self {
            range,
            runs: job.members.iter(),
            is_untimed: false,
            position: 0,
            passed: 0,
        }
    }

    pub fn start_run(&mut self) {
        self.is_untimed = self.runs.next().is_some_and(JobMember::lacks_times);
        self.position = 0;
    }

    #[inline]
    pub fn takes(&mut self, record: &Record) -> bool {
        // In a run with times, a record that lacks one goes with the record before it.
        let time = present(record.ts).filter(|_| !self.is_untimed);
        let position = time.unwrap_or(self.position);
        self.position = position + u64::from(self.is_untimed);
        let is_inside = self.range.contains(&position);
        self.passed += u64::from(is_inside);
        is_inside
    }
}

pub struct Within<'a, S> {
    pub visitor: S,
    pub positions: Positions<'a>,
}

impl<'a, S> Within<'a, S> {
    pub fn new(visitor: S, job: &'a Job, range: RangeInclusive<u64>) -> Self {
        let positions = Positions::new(job, range);
        Self { visitor, positions }
    }
}

impl<S: Visitor> Visitor for Within<'_, S> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.positions.start_run();
        self.visitor.start_run(run)
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        match self.positions.takes(entry.record) {
            true => self.visitor.record(entry),
            false => Ok(()),
        }
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.visitor.finish_run(run, catalog)
    }
}
