//! Which sites have a colour in a picture, and the key that names them.

use std::collections::{BTreeMap, BTreeSet};

use crate::picture::palette::{Colour, FRAME, bar_colours};
use crate::picture::{Legend, Swatch};
use crate::timeline::{self, Group, LaneSet, Role, Slice};
use scopestats_model::{SiteId, SortRows};

/// The sites that took the largest shares of their runs have a colour each, throughout a picture.
pub struct SiteColours(Vec<SiteId>);

impl SiteColours {
    pub fn of(groups: &[&Group]) -> Self {
        let mut shares = BTreeMap::<SiteId, f64>::new();
        for group in groups {
            let length = (group.end - group.start).max(1) as f64;
            for track in &group.tracks {
                if let timeline::Plot::Lanes(set @ LaneSet { strand: None, .. }) = &track.plot {
                    bars(set).for_each(|it| {
                        *shares.entry(it.site).or_default() += it.total as f64 / length
                    });
                }
            }
        }
        let mut sites: Vec<_> = shares.keys().copied().collect();
        sites.sort_rows_by(|one, other| shares[other].total_cmp(&shares[one]));
        sites.truncate(bar_colours().len());
        Self(sites)
    }

    /// All colours, starting with those that no site has.
    pub fn least_used(&self) -> [Colour; 8] {
        let mut colours = bar_colours();
        colours.rotate_left(self.0.len());
        colours
    }

    pub fn of_site(&self, site: SiteId) -> Option<Colour> {
        Some(bar_colours()[self.0.iter().position(|&it| it == site)?])
    }
}

pub fn bars(set: &LaneSet) -> impl Iterator<Item = &Slice> {
    let rows = set.rows.iter();
    (rows.filter(|row| !matches!(row.role, Role::Tasks | Role::Gaps))).flat_map(|row| &row.slices)
}

pub fn key_of(
    sets: &[&LaneSet],
    colours: &SiteColours,
    name_of: impl Fn(SiteId) -> String,
) -> Legend {
    let by_site = sets.iter().filter(|set| set.strand.is_none());
    let sites: BTreeSet<_> = by_site
        .flat_map(|set| bars(set).map(|it| it.site))
        .collect();
    let mut key = Legend::default();
    for (site, colour) in colours
        .0
        .iter()
        .zip(bar_colours())
        .filter(|it| sites.contains(it.0))
    {
        key.add(Swatch::Block(colour), name_of(*site));
    }
    if sites.iter().any(|&site| colours.of_site(site).is_none()) {
        key.add(Swatch::Block(FRAME), "others");
    }
    key
}
