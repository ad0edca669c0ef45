//! Passes on the records of each run that lie in a range.

use std::io;
use std::ops::RangeInclusive;

use scopestats_analysis::{Job, JobMember};
use scopestats_model::{Catalog, Run, present};
use scopestats_reader::{Entry, Visitor};

pub struct Within<'a, S> {
    pub visitor: S,
    /// Of times, or of record numbers for a run that has no times.
    range: RangeInclusive<u64>,
    /// The runs that have not started.
    runs: std::slice::Iter<'a, JobMember>,
    is_untimed: bool,
    /// The next record's number, or the latest record's time.
    position: u64,
    pub passed: u64,
}

impl<'a, S> Within<'a, S> {
    /// `job` is the result of reading the same runs before.
    pub fn new(visitor: S, job: &'a Job, range: RangeInclusive<u64>) -> Self {
        Self {
            visitor,
            range,
            runs: job.members.iter(),
            is_untimed: false,
            position: 0,
            passed: 0,
        }
    }
}

impl<S: Visitor> Visitor for Within<'_, S> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.is_untimed = self.runs.next().is_some_and(JobMember::lacks_times);
        self.position = 0;
        self.visitor.start_run(run)
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        // In a run with times, a record that lacks one goes with the record before it.
        let time = present(entry.record.ts).filter(|_| !self.is_untimed);
        let position = time.unwrap_or(self.position);
        self.position = position + u64::from(self.is_untimed);
        if self.range.contains(&position) {
            self.passed += 1;
            self.visitor.record(entry)?;
        }
        Ok(())
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.visitor.finish_run(run, catalog)
    }
}
