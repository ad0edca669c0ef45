//! Answers for random workloads, against naive allocators that are rerun at every size.

use std::fmt::Write as _;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::naive::Naive;
use crate::answer::Sizing;
use crate::{Question, answer_for};
use scopestats_allocators::{self as allocators, Arena};
use scopestats_compute::options::Request;
use scopestats_compute::{Options, Unwatched, Watcher};
use scopestats_model::{AllocatorKind, Rules};

#[derive(Clone, Copy, Debug)]
enum Op {
    Alloc(u64),
    Free(usize),
    Resize(usize, u64, bool),
}

/// Blocks are named by the number of their allocation.
fn workload(most: usize) -> impl Strategy<Value = Vec<Op>> {
    let choice = (0..10, any::<usize>(), 0..24u64);
    (prop::collection::vec(choice, 1..most), any::<bool>()).prop_map(|(choices, has_resizes)| {
        let (mut held, mut count) = (Vec::new(), 0);
        let op = |(kind, pick, size): (i32, usize, u64)| match kind {
            0..3 if !held.is_empty() => Op::Free(held.remove(pick % held.len())),
            3..6 if !held.is_empty() && has_resizes => {
                // The latest blocks are the likeliest to be last in the heap.
                let place = held.len() - 1 - pick % held.len().min(3);
                Op::Resize(held[place], size + pick as u64 % 9, kind == 3)
            }
            _ => {
                count += 1;
                held.push(count);
                Op::Alloc(size)
            }
        };
        choices.into_iter().map(op).collect()
    })
}

fn rules() -> impl Strategy<Value = Rules> {
    let amounts = (0..4u32, 1..5u32, 0..7u32, 0..3u32);
    (0..5usize, amounts, 0..4).prop_map(|(kind, (header, align, least, reserved), form)| Rules {
        allocator: Some(AllocatorKind::ALL[kind]),
        header: Some(header),
        align: Some(align),
        min_block: Some(least),
        reserved: Some(reserved),
        power_of_two: Some(form == 0),
        ..Rules::default()
    })
}

/// The place in `ops` of the first that fails.
fn rerun(ops: &[Op], rules: Rules, size: u64) -> Option<usize> {
    let (mut heap, mut count) = (Naive::new(rules, size), 0);
    ops.iter().position(|op| match *op {
        Op::Alloc(size) => {
            count += 1;
            !heap.allocate(count, size)
        }
        Op::Resize(block, size, moves) => !heap.resize(block, size, moves),
        Op::Free(block) => {
            heap.free(block);
            false
        }
    })
}

/// A run whose call `failed`, if any, is refused and is the last. Each call's line is its place.
fn trace(ops: &[Op], rules: Rules, failed: Option<usize>) -> String {
    let resource = json!({"name": "heap", "kind": "pool", "rules": rules});
    let meta = json!({"version": 6, "scopestats": 2, "complete": true, "resources": [resource]});
    let (mut text, mut ids) = (format!("{meta}\n"), vec![0]);
    for (seq, op) in ops
        .iter()
        .enumerate()
        .take(failed.map_or(usize::MAX, |it| it + 1))
    {
        let keys = match *op {
            Op::Alloc(size) | Op::Resize(_, size, _) if failed == Some(seq) => {
                format!(r#""phase":"failed","_size":{size}"#)
            }
            Op::Alloc(size) => {
                ids.push(seq + 1);
                format!(r#""phase":"alloc","_block":{},"_size":{size}"#, seq + 1)
            }
            Op::Free(block) => format!(r#""phase":"free","_block":{}"#, ids[block]),
            Op::Resize(block, size, moves) => {
                let (old, new) = (ids[block], if moves { seq + 1 } else { ids[block] });
                ids[block] = new;
                format!(r#""phase":"resize","_block":{old},"_new_block":{new},"_size":{size}"#)
            }
        };
        _ = writeln!(
            text,
            r#"{{"site":"a.c:{seq}",{keys},"_resource":"heap","_seq":{seq},"ring":0,"tid":1}}"#
        );
    }
    text
}

fn ask(trace: &str, question: &Question, watcher: &mut dyn Watcher) -> Sizing {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), trace).unwrap();
    let options = Options {
        backend: Request::Cpu,
        threads: 1,
        ..Options::default()
    };
    let answer = answer_for(file.path(), question, &options, watcher).unwrap();
    answer.resources.into_iter().next().unwrap()
}

/// Up to well past the sizes that matter to a workload of 30.
const LARGEST: u64 = 600;

fn about_every_size() -> Question {
    let mut question = Question::default();
    question.sizes.0 = (1..=LARGEST).collect();
    question
}

fn is_accepted(rules: Rules, size: u64) -> bool {
    size >= rules.reserved.unwrap_or(0).into()
        && (rules.power_of_two != Some(true) || size.is_power_of_two())
}

/// Nothing that the answer claims is false.
fn assert_true(sizing: &Sizing, ops: &[Op], rules: Rules) {
    let checked_to = sizing.pool.unwrap().checked_to.unwrap_or(u64::MAX);
    for size in (1..=LARGEST).filter(|&it| is_accepted(rules, it)) {
        let fits = rerun(ops, rules, size).is_none();
        let is_listed = sizing
            .failing
            .iter()
            .any(|it| (it.from..=it.to).contains(&size));
        let said_to_fail = is_listed || Some(size) < sizing.lower_bound;
        let said_to_fit = sizing
            .safe_from
            .is_some_and(|it| (it..=checked_to).contains(&size))
            || [sizing.minimum, sizing.recommended].contains(&Some(size))
            || sizing.pool.unwrap().upper_bound == Some(size);
        assert!(if fits { !said_to_fail } else { !said_to_fit }, "at {size}");
        if sizing.exact && size <= checked_to {
            assert_eq!(fits, !said_to_fail, "at {size}");
        }
        let verdict = sizing.sizes.iter().find(|it| it.size == size);
        assert!(
            verdict.and_then(|it| it.fits).is_none_or(|it| it == fits),
            "at {size}"
        );
    }
}

struct CancelAfter(u32);

impl Watcher for CancelAfter {
    fn should_go_on(&mut self, _: f64) -> bool {
        self.0 = self.0.saturating_sub(1);
        self.0 > 0
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(100, |it| it.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn each_size_that_is_asked_for_fails_where_a_rerun_does(ops in workload(30), rules in rules()) {
        let sizing = ask(&trace(&ops, rules, None), &about_every_size(), &mut Unwatched);
        for verdict in sizing.sizes.iter().filter(|it| is_accepted(rules, it.size)) {
            let failure = rerun(&ops, rules, verdict.size);
            prop_assert_eq!(verdict.fits, Some(failure.is_none()), "at {}", verdict.size);
            let expected = failure.map(|place| (format!("a.c:{place}"), match ops[place] {
                Op::Resize(block, ..) => (block, true),
                _ => (ops[..=place].iter().filter(|it| matches!(it, Op::Alloc(_))).count(), false),
            }));
            let found = (verdict.blocks.as_ref())
                .map(|it| (it.site.place(), (it.allocation.unwrap() as usize, it.resize)));
            prop_assert_eq!(found, expected, "at {}", verdict.size);
        }
    }

    #[test]
    fn the_search_finds_every_size_that_fails(ops in workload(30), rules in rules()) {
        let sizing = ask(&trace(&ops, rules, None), &Question::default(), &mut Unwatched);
        prop_assert!(sizing.exact && sizing.minimum.is_some() && sizing.safe_from.is_some());
        assert_true(&sizing, &ops, rules);
    }

    #[test]
    fn a_search_that_is_cut_short_claims_nothing_false(
        ops in workload(30), rules in rules(), effort in 0..1u64 << 19, asks in 1..12u32,
    ) {
        let question = Question { effort, ..Question::default() };
        assert_true(&ask(&trace(&ops, rules, None), &question, &mut CancelAfter(asks)), &ops, rules);
    }

    #[test]
    fn with_no_allocator_given_the_answer_holds_for_each(ops in workload(30), rules in rules()) {
        let given = Rules { allocator: None, reserved: None, power_of_two: None, ..rules };
        let sizing = ask(&trace(&ops, given, None), &about_every_size(), &mut Unwatched);
        prop_assert!(sizing.safe_from.is_some());
        for kind in AllocatorKind::ALL.into_iter().filter(|it| *it != AllocatorKind::Contiguous) {
            let power_of_two = Some(kind == AllocatorKind::Buddy);
            assert_true(&sizing, &ops, Rules { allocator: Some(kind), power_of_two, ..given });
        }
    }

    #[test]
    fn a_flawed_recording_gives_a_true_lower_bound_and_no_safe_size(
        ops in workload(30), rules in rules(), size in 1..80u64, lost: prop::sample::Index,
    ) {
        let whole = trace(&ops, rules, None);
        let lost = whole.lines().nth(1 + lost.index(ops.len())).unwrap();
        let with_hole = (!whole.trim_end().ends_with(lost)).then(|| whole.replace(&format!("{lost}\n"), ""));
        // A refused resize that was the run's first can't be told from an allocation.
        let failure = rerun(&ops, rules, size).filter(|&it| matches!(ops[it], Op::Alloc(_)));
        for trace in with_hole.into_iter().chain(failure.map(|it| trace(&ops, rules, Some(it)))) {
            let sizing = ask(&trace, &about_every_size(), &mut Unwatched);
            prop_assert!(!sizing.exact && sizing.safe_from.or(sizing.recommended).is_none());
            assert_true(&sizing, &ops, rules);
        }
    }

    #[test]
    fn the_largest_free_block_is_the_largest_request_that_is_granted(
        ops in workload(30), rules in rules(), size in 1..200u64,
    ) {
        let (mut arena, mut blocks) = (allocators::start(&rules, size).unwrap(), Vec::new());
        let empty = arena.free_units();
        for op in &ops[..rerun(&ops, rules, size).unwrap_or(ops.len())] {
            match *op {
                Op::Alloc(size) => blocks.push(arena.allocate(size)),
                Op::Free(block) => arena.free(blocks[block - 1].take().unwrap()),
                Op::Resize(block, size, moves) => {
                    blocks[block - 1] = arena.resize(blocks[block - 1].unwrap(), size, moves);
                }
            }
            let largest = arena.largest_free();
            prop_assert!(largest == 0 || arena.clone().allocate(largest).is_some());
            prop_assert!(arena.clone().allocate(largest + 1).is_none());
            let held: u64 = blocks.iter().flatten().map(|it| it.units).sum();
            prop_assert_eq!(arena.free_units(), empty - held);
        }
    }
}

#[test]
fn a_heap_with_thousands_of_holes_has_the_minimum_that_reruns_show() {
    let mut state = 1u64;
    let mut draw = move |below: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) % below
    };
    let mut ops: Vec<_> = (0..2600).map(|_| Op::Alloc(1 + draw(40))).collect();
    ops.extend((1..=2600).step_by(2).map(Op::Free));
    for block in (2..=1200).step_by(2) {
        ops.extend([Op::Alloc(1 + draw(90)), Op::Free(block), Op::Alloc(90)]);
    }
    for kind in [AllocatorKind::FirstFit, AllocatorKind::BestFit] {
        let rules = Rules {
            allocator: Some(kind),
            header: Some(4),
            ..Rules::default()
        };
        let sizing = ask(
            &trace(&ops, rules, None),
            &Question::default(),
            &mut Unwatched,
        );
        let minimum = sizing.minimum.unwrap();
        assert!(rerun(&ops, rules, minimum).is_none() && rerun(&ops, rules, minimum - 1).is_some());
    }
}
