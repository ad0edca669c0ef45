//! Who held a pool at one moment, by site and by path, with names in place of ids.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use super::figures::{Held, Holder, site_in};
use crate::tree::{NodeId, Tree};
use scopestats_model::{Catalog, Site, SiteId, SortRows};

/// Whole paths would take memory in the square of a recursion's depth.
const MAX_PATH_SITES: usize = 64;

#[derive(Serialize)]
pub struct PathRow<'a> {
    /// Outermost first. It ends with the holder's site.
    pub path: Vec<&'a Site>,
    /// Whether its outermost scopes are left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
    #[serde(flatten)]
    pub held: Held,
}

/// What one site held at some moment.
#[derive(Serialize)]
pub struct HolderRow<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    #[serde(flatten)]
    pub held: Held,
    pub paths: Vec<PathRow<'a>>,
    /// The paths that the query's limit left out.
    #[serde(skip)]
    pub paths_cut: usize,
}

/// Who held a pool at some moment, the largest first.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Holders<'a> {
    pub rows: Vec<HolderRow<'a>>,
    /// The rows that the query's limit left out. The total includes them.
    #[serde(skip)]
    pub cut: usize,
    #[serde(skip)]
    pub total: Held,
}

pub(super) struct Names<'a, 't> {
    pub tree: &'t Tree,
    pub catalog: &'a Catalog,
}

impl<'a> Names<'a, '_> {
    pub fn site(&self, id: SiteId) -> &'a Site {
        site_in(self.catalog, id)
    }

    pub fn path(&self, holder: Holder) -> Vec<&'a Site> {
        let outer = self.tree.outside(holder.node, holder.site);
        self.innermost(usize::MAX, outer, holder.site).0
    }

    /// The last `count` sites of a path, and whether it has more.
    fn innermost(&self, count: usize, outer: NodeId, site: SiteId) -> (Vec<&'a Site>, bool) {
        let mut sites = [site].into_iter().chain(self.tree.ancestry(outer));
        let mut path = Vec::from_iter(sites.by_ref().take(count).map(|id| self.site(id)));
        path.reverse();
        (path, sites.next().is_some())
    }

    /// By site, the largest first.
    pub fn holders(&self, all: impl Iterator<Item = (Holder, Held)>) -> Holders<'a> {
        let mut sites: HashMap<SiteId, HashMap<NodeId, Held>> = HashMap::default();
        for (Holder { node, site }, held) in all.filter(|(_, held)| held.count > 0) {
            let paths = sites.entry(site).or_default();
            (paths.entry(self.tree.outside(node, site)).or_default()).add(held);
        }
        let largest_first = |held: Held| Reverse((held.size, held.count));
        let mut rows = Vec::from_iter(sites.into_iter().map(|(site, paths)| {
            let mut held = Held::default();
            paths.values().for_each(|&it| held.add(it));
            let mut paths = Vec::from_iter(paths.into_iter().map(|(outer, held)| {
                let (path, is_cut) = self.innermost(MAX_PATH_SITES, outer, site);
                PathRow { path, is_cut, held }
            }));
            paths.sort_rows_by(|one, other| {
                (largest_first(one.held), &one.path).cmp(&(largest_first(other.held), &other.path))
            });
            let site = self.site(site);
            HolderRow {
                site,
                held,
                paths,
                paths_cut: 0,
            }
        }));
        rows.sort_rows_by_key(|row| (largest_first(row.held), row.site));
        let mut total = Held::default();
        rows.iter().for_each(|it| total.add(it.held));
        Holders {
            rows,
            cut: 0,
            total,
        }
    }
}
