//! A run's pools, as the page's script reads them.

use serde_json::{Value, json};

use super::tracks::TimelineEncoder;
use crate::page::signed;
use crate::picture::ceiling;
use crate::timeline::pools::{Change, Mark};
use crate::timeline::{Pool, Pools};

impl TimelineEncoder<'_> {
    pub(super) fn paths(&mut self, pools: &Pools) -> Value {
        let paths = pools.paths.iter();
        // It is 0 for a path with none around it.
        let back = (0..).zip(paths.clone()).map(|(index, path)| {
            let outer = path.0.unwrap_or(index);
            u64::from(index - outer)
        });
        json!({
            "back": self.columns.integers(back),
            "site": self.sites(paths.map(|path| path.1)),
        })
    }

    pub(super) fn pool(&mut self, pool: &Pool) -> Value {
        let resource = self.catalog.resource(pool.resource);
        let (moments, changes, marks) = (&pool.moments, &pool.changes, &pool.marks);
        let mut column = |of: fn(&Change) -> u64| self.columns.integers(changes.iter().map(of));
        let changes = json!({
            "path": column(|it| it.path.into()),
            "size": column(|it| signed(it.size)),
            "blocks": column(|it| signed(it.blocks)),
        });
        let mut column = |of: fn(&Mark) -> u64| self.columns.integers(marks.iter().map(of));
        let marks = json!({
            "kind": column(|it| it.kind as u64),
            "moment": column(|it| it.moment.into()),
            "tid": column(|it| it.tid),
            "size": column(|it| it.size),
            "waited": column(|it| it.waited_ns),
            "count": column(|it| it.count),
            "site": self.sites(marks.iter().map(|it| it.site)),
        });
        json!({
            "kind": "pool",
            "resource": resource.name,
            "unit": resource.unit,
            "ring": pool.ring,
            "capacity": pool.capacity,
            "reserved": pool.reserved,
            "hasBlocks": pool.has_blocks,
            "peak": pool.peak(),
            "ceiling": ceiling(pool.peak() as f64, pool.capacity.map(|it| it as f64)),
            "bands": pool.bands.iter().map(|&it| self.site(it)).collect::<Value>(),
            "time": self.columns.integers(moments.iter().map(|it| it.time)),
            "changed": self.columns.integers(moments.iter().map(|it| it.changes.into())),
            "changes": changes,
            "marks": marks,
        })
    }
}
