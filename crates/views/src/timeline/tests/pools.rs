use proptest::prelude::*;

use crate::timeline::merge::Budget;
use crate::timeline::pools::MarkKind;
use crate::timeline::{Builder, Group, Window};
use scopestats_analysis::Job;
use scopestats_model::{Catalog, Kind, Phase, PoolOp, Record, Resource, Run, Sample};
use scopestats_reader::Entry;

const SITES: usize = 10;
/// The time, and the size and the blocks that each site holds.
type State = (u64, [(i64, i64); SITES]);

#[derive(Debug, Default)]
struct Calls {
    /// One thread's after another's, and so not in the order of the calls.
    records: Vec<Record>,
    /// After each call.
    states: Vec<State>,
    failures: Vec<State>,
}

/// A step is a choice of what to do, a site, a size, a thread and a pause.
fn calls(steps: Vec<(u8, u32, u64, u64, u64)>) -> Calls {
    let (mut calls, mut state) = (Calls::default(), State::default());
    let mut blocks = Vec::<(u64, u32, u64)>::new();
    for (seq, (choice, site, size, tid, pause)) in (0..).zip(steps) {
        state.0 += pause;
        let some = size as usize % blocks.len().max(1);
        let (op, number) = match choice {
            0 => (PoolOp::Failed, 0),
            1 if !blocks.is_empty() => {
                let (id, holder, old) = blocks[some];
                state.1[holder as usize].0 += size as i64 - old as i64;
                blocks[some] = (seq + 1, holder, size);
                (PoolOp::Resize, id)
            }
            2..=5 if !blocks.is_empty() => {
                let (id, holder, size) = blocks.swap_remove(some);
                let held = &mut state.1[holder as usize];
                *held = (held.0 - size as i64, held.1 - 1);
                (PoolOp::Free, id)
            }
            _ => {
                blocks.push((seq + 1, site, size));
                let held = &mut state.1[site as usize];
                *held = (held.0 + size as i64, held.1 + 1);
                (PoolOp::Alloc, seq + 1)
            }
        };
        calls.records.push(Record {
            site,
            tid,
            ts: state.0,
            number,
            parent_id: seq + 1,
            size,
            seq,
            ..Record::new(Phase::Pool(op))
        });
        calls.states.push(state);
        calls
            .failures
            .extend((op == PoolOp::Failed).then_some(state));
    }
    calls.records.sort_by_key(|it| (it.seq / 500, it.tid));
    calls
}

fn any_calls() -> impl Strategy<Value = Calls> {
    let step = (0..10u8, 0..SITES as u32, 0..999u64, 1..4u64, 0..9u64);
    prop::collection::vec(step, 50..9000).prop_map(calls)
}

fn build(records: &[Record], mut builder: Builder) -> Group {
    let mut catalog = Catalog::default();
    let (name, kind, unit) = ("heap".to_owned(), Kind::Pool, None);
    (catalog.intern_resource(&Resource { name, kind, unit })).unwrap();
    for record in records {
        let entry = Entry {
            catalog: &catalog,
            record,
            sample: Sample::default(),
            rare_keys: None,
        };
        builder.record(&entry).unwrap();
    }
    builder.finish_run(&Run::default(), &catalog).unwrap();
    builder.finish(&Job::default()).groups.remove(0)
}

fn states(group: &Group) -> Vec<State> {
    let mut held = [(0, 0); SITES];
    let steps = group.pools.instances[0].steps();
    Vec::from_iter(steps.map(|(moment, changes)| {
        for change in changes {
            let (size, blocks) = &mut held[group.pools.paths[change.path as usize].1 as usize];
            (*size, *blocks) = (*size + change.size, *blocks + change.blocks);
        }
        assert_eq!(moment.level as i64, held.iter().map(|it| it.0).sum::<i64>());
        (moment.time, held)
    }))
}

fn first_peak(states: &[State]) -> Option<&State> {
    (states.iter().rev()).max_by_key(|it| it.1.iter().map(|held| held.0).sum::<i64>())
}

proptest! {
    #![proptest_config(super::seeded(8))]

    #[test]
    fn a_range_starts_with_what_was_held_and_follows_each_call(calls in any_calls()) {
        let end = calls.states.last().unwrap().0;
        let (from, to) = (end / 3, end / 3 * 2);
        let group = build(&calls.records, Builder::new(Window::of_times(from..=to)));
        let before = calls.states.iter().rfind(|it| it.0 < from).map(|it| (from, it.1));
        let within = calls.states.iter().copied().filter(|it| (from..=to).contains(&it.0));
        prop_assert_eq!(states(&group), Vec::from_iter(before.into_iter().chain(within)));
    }

    #[test]
    fn each_moment_that_merging_leaves_is_exact(calls in any_calls()) {
        let limit = calls.states.len();
        let builder = Builder::with_budgets(Window::ALL, Budget::SLICES, Budget::new(limit));
        let group = build(&calls.records, builder);
        let (pool, left) = (&group.pools.instances[0], states(&group));
        prop_assert!(group.merged.curves > 0 && left.len() < limit / 4);
        let mut all = calls.states.iter();
        prop_assert!(left.iter().all(|state| all.any(|it| it == state)));
        prop_assert_eq!(first_peak(&left), first_peak(&calls.states));
        prop_assert_eq!(left.last(), calls.states.last());
        let failures = || pool.marks_of(MarkKind::Failed);
        prop_assert_eq!(failures().next().map(|it| &left[it.moment as usize]), calls.failures.first());
        prop_assert_eq!(failures().map(|it| it.count).sum::<u64>(), calls.failures.len() as u64);
    }
}

#[test]
fn a_loss_is_marked_wherever_it_may_matter() {
    let whole = calls(vec![(9, 0, 8, 1, 10); 9]).records;
    let losses = |records: &[Record], window| {
        let group = build(records, Builder::new(Window::of_times(window)));
        let pool = &group.pools.instances[0];
        Vec::from_iter((pool.marks_of(MarkKind::Lost)).map(|it| (pool.time_of(it), it.count)))
    };
    assert_eq!(losses(&whole, 0..=99), []);
    let with_hole = [&whole[..2], &whole[4..]].concat();
    assert_eq!(losses(&with_hole, 0..=99), [(20, 2)]);
    assert_eq!(losses(&with_hole, 75..=99), [(75, 2)]);
    let cut_short = [&whole[..6], &[Record::new(Phase::Dropped)]].concat();
    assert_eq!(losses(&cut_short, 0..=99), [(60, 0)]);
    assert_eq!(losses(&cut_short, 0..=35), []);
}
