//! What ties slices together, as the page's script reads it: their trees, and the threads between
//! which spans passed.

use serde_json::{Value, json};

use crate::page::Columns;
use crate::timeline::{LaneSet, Slice};

fn slices(set: &LaneSet) -> impl Iterator<Item = &Slice> {
    set.rows.iter().flat_map(|row| &row.slices)
}

/// Nodes are numbered as the page meets them, which makes each column nearly a count.
pub fn trees(set: &LaneSet, columns: &mut Columns) -> Value {
    let Some(trees) = &set.trees else {
        return Value::Null;
    };
    let (mut numbers, mut met) = (vec![None; trees.roots.len()], Vec::new());
    let mut number = |node: u32, met: &mut Vec<u32>| {
        u64::from(*numbers[node as usize].get_or_insert_with(|| {
            met.push(node);
            met.len() as u32 - 1
        }))
    };
    let nodes = slices(set).map(|it| number(trees.nodes[it.detail as usize], &mut met));
    let node = columns.integers(nodes);
    let (mut parents, mut roots) = (Vec::new(), Vec::new());
    while let Some(&own) = met.get(roots.len()) {
        let root = trees.roots[own as usize];
        let parent = trees.parents[own as usize].filter(|_| root != own);
        parents.push(number(parent.unwrap_or(own), &mut met));
        roots.push(number(root, &mut met));
    }
    let has_children = (0..).zip(&roots).any(|(node, &root)| node != root);
    json!({
        "node": node,
        "parent": columns.integers(parents),
        "root": columns.integers(roots),
        "hasChildren": has_children,
    })
}

pub fn threads(set: &LaneSet, columns: &mut Columns) -> Value {
    if set.tid.is_some() || slices(set).all(|it| it.threads == [0; 2]) {
        return Value::Null;
    }
    let mut column = |end: usize| columns.integers(slices(set).map(|it| it.threads[end].into()));
    json!({"began": column(0), "ended": column(1)})
}
