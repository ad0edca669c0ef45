//! Runs that no process writes to, read once in full.

use scopestats_analysis::Job;
use scopestats_load::Drawing;
use scopestats_model::Catalog;
use scopestats_model::error::Failure;
use scopestats_views::report::Served;
use scopestats_views::timeline::{Index, Indexed};

pub struct Finished {
    pub job: Job,
    /// The page's data. The timeline that it was made of is gone.
    pub packed: Vec<u8>,
    /// With where each run's time 0 lies on the axis.
    indexes: Vec<(Index, u64)>,
}

impl Finished {
    /// Sites keep the numbers that they have in `catalog`, which a page may know them by.
    pub fn read(
        drawing: &Drawing,
        catalog: &mut Catalog,
        served: &Served,
    ) -> Result<Self, Failure> {
        let mut drawn = drawing.load_indexed(catalog.clone())?;
        let offsets = Vec::from_iter(drawn.timeline.groups.iter().map(|it| it.offset));
        let mut timeline = std::mem::take(&mut drawn.timeline);
        let packed = drawn.report(drawing).served(&mut timeline, served)?;
        *catalog = drawn.catalog;
        Ok(Self {
            job: drawn.job,
            packed,
            indexes: drawn.indexes.into_iter().zip(offsets).collect(),
        })
    }

    pub fn indexed(&self) -> Vec<(Indexed<'_>, u64)> {
        (self
            .indexes
            .iter()
            .map(|(index, offset)| (index.indexed(), *offset)))
        .collect()
    }
}
