use proptest::prelude::*;

use crate::timeline::Slice;
use crate::timeline::packing::{NodeSpan, RowPosition, pack, place, roots};

fn slow_root(parents: &[Option<u32>], mut node: u32) -> u32 {
    let up = |node: &u32| parents[*node as usize];
    let is_on_cycle = |node| {
        let mut ancestors = std::iter::successors(up(&node), up).take(parents.len());
        ancestors.any(|it| it == node)
    };
    while let Some(parent) = up(&node).filter(|_| !is_on_cycle(node)) {
        node = parent;
    }
    node
}

/// For each id that has spans, the lowest level that all earlier ones have left.
fn first_fit(spans: impl Iterator<Item = (u32, Slice)> + Clone) -> Vec<(u32, u32)> {
    let extent = |(id, _): (u32, Slice)| {
        let own = spans.clone().filter(move |it| it.0 == id);
        let start = own.clone().map(|it| it.1.start).min().unwrap();
        (start, own.map(|it| it.1.end).max().unwrap(), id)
    };
    let extents: std::collections::BTreeSet<_> = spans.clone().map(extent).collect();
    let mut placed: Vec<(u32, u32, u64)> = Vec::new();
    for (start, end, id) in extents {
        let is_free = |level: &u32| !placed.iter().any(|it| it.1 == *level && it.2 > start);
        placed.push((id, (0..).find(is_free).unwrap(), end));
    }
    placed.iter().map(|it| (it.0, it.1)).collect()
}

fn slow_places(members: &[NodeSpan], roots: &[u32]) -> Vec<RowPosition> {
    let level = |levels: Vec<(u32, u32)>, id| levels.iter().find(|it| it.0 == id).unwrap().1;
    let root = |node: u32| roots[node as usize];
    let all = || (0..).zip(members).map(|(index, it)| (index, it.0, it.1));
    let tier = |node: u32| {
        let children = all().filter(|it| root(it.2) == root(node) && it.2 != root(node));
        match node == root(node) {
            true => 0,
            false => 1 + level(first_fit(children.map(|it| (it.2, it.1))), node),
        }
    };
    let sub_row = |index: u32, node: u32| {
        let own = all().filter(|it| it.2 == node);
        level(first_fit(own.map(|it| (it.0, it.1))), index)
    };
    let within: Vec<_> = all()
        .map(|it| (root(it.2), tier(it.2), sub_row(it.0, it.2)))
        .collect();
    let place = |&(tree, tier, sub_row): &(u32, u32, u32)| {
        let height = |above| {
            let rows = within.iter().filter(|it| (it.0, it.1) == (tree, above));
            rows.map(|it| it.2 + 1).max().unwrap_or(0)
        };
        RowPosition {
            lane: level(first_fit(all().map(|it| (root(it.2), it.1))), tree),
            tier,
            row: (0..tier).map(height).sum::<u32>() + sub_row,
        }
    };
    within.iter().map(place).collect()
}

proptest! {
    #![proptest_config(super::seeded(200))]

    #[test]
    fn trees_take_the_lowest_free_lane_and_children_the_lowest_free_tier(
        parents in prop::collection::vec(prop::option::of(0..10u32), 10),
        spans in prop::collection::vec((0..40u64, 0..12u64, 0..10u32), 0..16),
    ) {
        let member = |&(start, length, node): &(u64, u64, u32)| (Slice::new(start, start + length, 0), node);
        let members: Vec<_> = spans.iter().map(member).collect();
        let roots = roots(&parents);
        let slow_roots: Vec<_> = (0..10).map(|node| slow_root(&parents, node)).collect();
        prop_assert_eq!(&roots, &slow_roots);
        prop_assert_eq!(place(&members, &roots), slow_places(&members, &roots));

        let rows = pack(&members, &roots);
        prop_assert_eq!(rows.iter().map(|row| row.slices.len()).sum::<usize>(), spans.len());
        for pair in rows.iter().flat_map(|row| row.slices.windows(2)) {
            prop_assert!(pair[0].end <= pair[1].start);
        }
    }
}

#[test]
fn a_long_chain_of_parents_needs_no_recursion() {
    let parents: Vec<_> = (1..=200_000)
        .map(|it| (it < 200_000).then_some(it))
        .collect();
    assert!(roots(&parents).iter().all(|&root| root == 199_999));
}
