//! The timeline of a run that is still being written.

use std::io;

use super::index::{Indexed, Indexer};
use super::run::RunBuilder;
use super::{Budgets, Window};
use crate::timeline::Group;
use crate::timeline::merge::Budget;
use scopestats_model::{Catalog, Run};
use scopestats_reader::{Entry, Extent};

/// All of it is drawn again several times a second, so it is merged far sooner than a report is.
const SLICES: usize = 40_000;
const POINTS: usize = 200_000;
/// The processes of a job share those, down to this part for each.
const MOST_SHARES: usize = 32;

pub struct Growing(RunBuilder);

impl Growing {
    /// `run` is one of so many `processes` that are shown together.
    pub fn new(run: &Run, processes: usize) -> Self {
        let share = |all| Budget::new(all / processes.clamp(1, MOST_SHARES));
        let (slices, points) = (share(SLICES), share(POINTS));
        let builder = RunBuilder::growing(Window::ALL.kept_of(run), Budgets { slices, points });
        Self(builder.indexed(Indexer::skipping(0)))
    }

    fn indexer(&mut self) -> &mut Indexer {
        self.0.indexer.as_mut().expect("it was made with one")
    }

    pub fn start_extent(&mut self, extent: &Extent) {
        self.indexer().start_extent(extent);
    }

    #[inline]
    pub fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.0.record(entry)
    }

    pub fn records(&self) -> u64 {
        self.0.records
    }

    /// Call it whenever all that the process has written has been read.
    pub fn caught_up(&mut self, run: &Run) -> io::Result<()> {
        self.indexer().forget_removed();
        self.0.pools.skip_overdue(run);
        self.0.index_pools()
    }

    /// As if the run ended here.
    pub fn group(&self, run: &Run, catalog: &Catalog) -> io::Result<Group> {
        self.0.snapshot().finish(run, catalog)
    }

    pub fn index(&self) -> Indexed<'_> {
        Indexed::of_growing(&self.0)
    }
}
