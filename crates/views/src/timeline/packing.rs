//! Packs trees of spans into rows, in n log n.
//!
//! Spans belong to nodes, and nodes form trees. A tree takes the lowest lane that is free from its
//! first start to its last end. Its root has the lane's first tier, and each other node takes the
//! lowest free tier below that. A node's own overlapping spans get a row each within its tier.

use std::ops::Range;

use super::{Role, Row, Slice};
use scopestats_analysis::{LanePacker, grown};

/// A span, and the index of its node.
pub type NodeSpan = (Slice, u32);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RowPosition {
    pub lane: u32,
    /// 0 for the root.
    pub tier: u32,
    /// Counted from the top of the lane.
    pub row: u32,
}

/// Each node's root. A node on a cycle of parents is its own.
/// For a parent that is missing, give a node that has no spans.
pub fn roots(parents: &[Option<u32>]) -> Vec<u32> {
    const UNSEEN: u32 = u32::MAX;
    const ON_PATH: u32 = u32::MAX - 1;
    let mut roots = vec![UNSEEN; parents.len()];
    let mut path = Vec::new();
    for mut node in 0..parents.len() as u32 {
        while roots[node as usize] == UNSEEN {
            roots[node as usize] = ON_PATH;
            path.push(node);
            node = parents[node as usize].unwrap_or(node);
        }
        // A node without a parent ends the path as a cycle of one.
        while roots[node as usize] == ON_PATH {
            let detached = path.pop().expect("the node is on the path");
            roots[detached as usize] = detached;
        }
        let root = roots[node as usize];
        path.drain(..).for_each(|it| roots[it as usize] = root);
    }
    roots
}

/// A node or a tree: when it is live, and which of the level below belong to it.
struct Extent {
    start: u64,
    end: u64,
    id: u32,
    parts: Range<usize>,
}

/// Joins neighbours that have one id.
fn extents(parts: impl Iterator<Item = (u64, u64, u32)>) -> Vec<Extent> {
    let mut joined: Vec<Extent> = Vec::new();
    for (index, (start, end, id)) in parts.enumerate() {
        match joined.last_mut() {
            Some(last) if last.id == id => {
                (last.start, last.end) = (last.start.min(start), last.end.max(end));
                last.parts.end += 1;
            }
            _ => joined.push(Extent {
                start,
                end,
                id,
                parts: index..index + 1,
            }),
        }
    }
    joined
}

/// Each member's place. Ties go to the one that ends first, and then to the lower index.
pub fn place(members: &[NodeSpan], roots: &[u32]) -> Vec<RowPosition> {
    let mut order: Vec<usize> = (0..members.len()).collect();
    order.sort_by_key(|&it| (members[it].1, members[it].0.start, members[it].0.end));
    let spans = order.iter().map(|&it| &members[it]);
    let mut nodes = extents(spans.map(|(span, node)| (span.start, span.end, *node)));
    let root_of = |node: &Extent| roots[node.id as usize];
    nodes.sort_by_key(|node| (root_of(node), node.start, node.end));
    let mut trees = extents(nodes.iter().map(|it| (it.start, it.end, root_of(it))));
    trees.sort_by_key(|tree| (tree.start, tree.end));

    let mut places = vec![RowPosition::default(); members.len()];
    let mut lanes = LanePacker::default();
    for tree in &trees {
        let lane = lanes.place(tree.start, tree.end) as u32;
        let nodes = &nodes[tree.parts.clone()];
        // Each tier's height, and then its top.
        let (mut tiers, mut tops) = (LanePacker::default(), vec![0]);
        for node in nodes {
            let tier = match node.id == tree.id {
                true => 0,
                false => 1 + tiers.place(node.start, node.end) as u32,
            };
            let height = grown(&mut tops, tier as usize);
            let mut rows = LanePacker::default();
            for &index in &order[node.parts.clone()] {
                let span = &members[index].0;
                let row = rows.place(span.start, span.end) as u32;
                *height = (row + 1).max(*height);
                places[index] = RowPosition { lane, tier, row };
            }
        }
        let mut top = 0;
        for height in &mut tops {
            top += std::mem::replace(height, top);
        }
        for &index in nodes.iter().flat_map(|node| &order[node.parts.clone()]) {
            places[index].row += tops[places[index].tier as usize];
        }
    }
    places
}

/// The rows of every lane, from the top. A lane is as high as its highest tree.
pub fn pack(members: &[NodeSpan], roots: &[u32]) -> Vec<Row> {
    let mut lanes: Vec<Vec<Vec<Slice>>> = Vec::new();
    for (place, (slice, _)) in place(members, roots).into_iter().zip(members) {
        let lane = grown(&mut lanes, place.lane as usize);
        grown(lane, place.row as usize).push(*slice);
    }
    let rows = lanes.into_iter().flat_map(|it| it.into_iter().enumerate());
    let row = |(index, mut slices): (usize, Vec<Slice>)| {
        slices.sort_by_key(|it| (it.start, it.end));
        let role = if index == 0 { Role::Lane } else { Role::Tier };
        Row { role, slices }
    };
    rows.map(row).collect()
}
