//! Answers from recorded traces, against a plain allocator that is run at every size.

mod allocators;
mod flawed;

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::Write as _;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::answer::Sizing;
use crate::{Question, answer_for};
use scopestats_compute::device::Device;
use scopestats_compute::options::Request;
use scopestats_compute::{Options, Unwatched, random};

#[derive(Clone, Copy, Debug)]
enum Op {
    Begin,
    End,
    Allocate(u64),
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Slots { reserved: u64 },
    Contiguous,
}

struct Live {
    end: u64,
    total: u64,
    /// The depth of its scope, while that is open.
    open_at: Option<u32>,
}

/// The allocator as a host would write it, with offsets.
struct Ring {
    kind: Kind,
    size: u64,
    head: u64,
    tail: u64,
    allocated: u64,
    released: u64,
    live: VecDeque<Live>,
}

impl Ring {
    fn new(kind: Kind, size: u64) -> Self {
        Self {
            kind,
            size,
            head: 0,
            tail: 0,
            allocated: 0,
            released: 0,
            live: VecDeque::new(),
        }
    }

    fn place(&mut self, block: u64) -> bool {
        if let Kind::Slots { reserved } = self.kind {
            return self.allocated - self.released + block + reserved <= self.size;
        }
        if self.head < self.tail {
            return block < self.tail - self.head;
        }
        if self.head + block <= self.size {
            return true;
        }
        let restarts = block >= self.tail;
        if block > self.size || (restarts && !self.live.is_empty()) {
            return false;
        }
        self.allocated += self.size - self.head;
        self.head = 0;
        if restarts {
            (self.tail, self.released) = (0, self.allocated);
        }
        true
    }

    fn release(&mut self) -> bool {
        let is_free = self.live.front().is_some_and(|it| it.open_at.is_none());
        if let Some(oldest) = is_free.then(|| self.live.pop_front()).flatten() {
            (self.tail, self.released) = (oldest.end, oldest.total);
        }
        is_free
    }
}

/// Runs `ops` inside one scope each time that none is open. `seen` hears each record's phase, task,
/// depth, tail and head. The error is the task that deadlocked.
fn run(
    ops: &[Op],
    kind: Kind,
    size: u64,
    mut seen: impl FnMut(&str, u64, u32, u64, u64),
) -> Result<(), u64> {
    let mut ring = Ring::new(kind, size);
    let (mut depth, mut task, mut pick) = (0, 0, random::picker(size, 0));
    let mut ops: VecDeque<_> = ops.iter().copied().collect();
    while let Some(op) = ops.pop_front().or((depth > 0).then_some(Op::End)) {
        while pick(2) == 0 && ring.release() {}
        match op {
            Op::Begin => {
                seen("begin", 0, depth, ring.released, ring.allocated);
                depth += 1;
            }
            Op::End if depth == 0 => {}
            Op::End => {
                let own = ring.live.iter_mut().filter(|it| it.open_at == Some(depth));
                own.for_each(|it| it.open_at = None);
                depth -= 1;
                seen("end", 0, depth, ring.released, ring.allocated);
            }
            Op::Allocate(_) if depth == 0 => [op, Op::Begin]
                .into_iter()
                .for_each(|it| ops.push_front(it)),
            Op::Allocate(block) => {
                task += 1;
                while !ring.place(block) {
                    if !ring.release() {
                        return Err(task);
                    }
                }
                (ring.head, ring.allocated) = (ring.head + block, ring.allocated + block);
                ring.live.push_back(Live {
                    end: ring.head,
                    total: ring.allocated,
                    open_at: Some(depth),
                });
                seen("task", task, depth - 1, ring.released, ring.allocated);
            }
        }
    }
    Ok(())
}

fn outcome(ops: &[Op], kind: Kind, size: u64) -> Result<(), u64> {
    run(ops, kind, size, |_, _, _, _, _| {})
}

/// The trace of a run at `size`, with every `period`th task, or none for 0. `rules` are declared.
fn trace(
    ops: &[Op],
    kind: Kind,
    size: Option<u64>,
    ran_at: u64,
    period: u64,
    rules: &Value,
) -> String {
    let resource = json!({"name": "heap", "kind": "ring", "rules": rules});
    let meta = json!({"version": 6, "scopestats": 1, "complete": true, "heap_max": [size],
        "resources": [resource], "settings": {"task": period}});
    let (mut text, mut ts) = (format!("{meta}\n"), 0);
    _ = run(ops, kind, ran_at, |phase, task, depth, tail, head| {
        ts += 10;
        if phase != "task" || task.checked_rem(period) == Some(0) {
            _ = writeln!(
                text,
                r#"{{"site":"a.c:{depth}","phase":"{phase}","task_id":{task},"depth":{depth},"ring":0,"tid":1,"ts":{ts},"heap_start":{tail},"heap_end":{head}}}"#
            );
        }
    });
    text
}

fn declared(kind: Kind) -> Value {
    match kind {
        Kind::Slots { reserved } => {
            json!({"allocator": "slots", "release": "scope", "reserved": reserved})
        }
        Kind::Contiguous => json!({"allocator": "contiguous", "release": "scope"}),
    }
}

fn ask(trace: &str, sizes: &[u64], backend: Request) -> Sizing {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(trace.as_bytes()).unwrap();
    let mut question = Question::default();
    question.sizes.0 = sizes.to_vec();
    let options = Options {
        backend,
        ..Options::default()
    };
    let answer = answer_for(file.path(), &question, &options, &mut Unwatched).unwrap();
    answer.resources.into_iter().next().unwrap()
}

fn backends() -> Vec<Request> {
    let gpu = Device::shared(scopestats_compute::device::Pick::Rank(0)).map(|_| Request::Gpu);
    crate::skip::unless(gpu.is_ok(), "a Vulkan adapter");
    [Request::Cpu].into_iter().chain(gpu).collect()
}

fn assert_each_verdict(ops: &[Op], kind: Kind, sizing: &Sizing) {
    for decided in &sizing.sizes {
        let blocks = decided.blocks.as_ref().and_then(|it| it.task_id);
        let real = outcome(ops, kind, decided.size);
        assert_eq!(
            (decided.fits, blocks),
            (Some(real.is_ok()), real.err()),
            "at {}",
            decided.size
        );
    }
}

fn total(ops: &[Op]) -> u64 {
    let size = |op: &Op| {
        if let Op::Allocate(size) = op {
            *size
        } else {
            0
        }
    };
    ops.iter().map(size).sum()
}

/// The first size from `size` up at which the workload runs.
fn runnable(ops: &[Op], kind: Kind, size: u64) -> u64 {
    (size..).find(|&it| outcome(ops, kind, it).is_ok()).unwrap()
}

fn workload() -> impl Strategy<Value = Vec<Op>> {
    let op = prop_oneof![
        1 => Just(Op::Begin),
        4 => Just(Op::End),
        5 => (1..12u64).prop_map(Op::Allocate),
    ];
    (1..12u64, prop::collection::vec(op, 0..30))
        .prop_map(|(first, ops)| [&[Op::Allocate(first)][..], &ops].concat())
}

fn kind() -> impl Strategy<Value = Kind> {
    prop_oneof![
        1 => (0..3u64).prop_map(|reserved| Kind::Slots { reserved }),
        4 => Just(Kind::Contiguous),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn with_every_task_each_size_is_decided_rightly(ops in workload(), kind in kind(), size in 1..90u64) {
        let size = runnable(&ops, kind, size);
        let text = trace(&ops, kind, Some(size), size, 1, &declared(kind));
        let sizes: Vec<_> = (1..=total(&ops) + 3).collect();
        let fails = |size: &&u64| outcome(&ops, kind, **size).is_err();
        for backend in backends() {
            let sizing = ask(&text, &sizes, backend);
            prop_assert!(sizing.exact, "{:?}", sizing.reason);
            assert_each_verdict(&ops, kind, &sizing);
            let minimum = runnable(&ops, kind, 1);
            prop_assert_eq!(sizing.minimum, Some(minimum));
            prop_assert_eq!(sizing.safe_from, Some(sizes.iter().rfind(fails).unwrap_or(&0) + 1));
            let failing = sizing.failing.iter().flat_map(|it| it.from..=it.to);
            prop_assert!(failing.eq(sizes.iter().filter(fails).copied().filter(|&it| it > minimum)));
        }
    }

    #[test]
    fn playing_in_time_deadlocks_at_the_same_sizes(ops in workload(), kind in kind()) {
        let size = runnable(&ops, kind, 1);
        let sizes: Vec<_> = (1..=64).collect();
        let sizing = ask(&trace(&ops, kind, Some(size), size, 1, &declared(kind)), &sizes, Request::Cpu);
        let curve = sizing.slowdown.unwrap();
        prop_assume!(curve.reason.is_none());
        let played = curve.sizes.iter().map(|it| it.size).filter(|&it| it <= 64);
        prop_assert!(played.eq(sizes.into_iter().filter(|&it| outcome(&ops, kind, it).is_ok())));
    }

    #[test]
    fn blocks_past_32_bits_are_replayed_exactly(ops in workload(), offsets: [u8; 8]) {
        let widen = |(index, op): (usize, &Op)| match op {
            Op::Allocate(size) => Op::Allocate((size << 31) + u64::from(offsets[index % 8])),
            other => *other,
        };
        let ops: Vec<_> = ops.iter().enumerate().map(widen).collect();
        let (kind, size) = (Kind::Contiguous, total(&ops));
        let text = trace(&ops, kind, Some(size), size, 1, &declared(kind));
        for backend in backends() {
            let searched = ask(&text, &[], backend);
            prop_assert!(searched.exact);
            let edges = searched.sizes.iter().flat_map(|it| [it.size - 1, it.size, it.size + 1]);
            assert_each_verdict(&ops, kind, &ask(&text, &edges.collect::<Vec<_>>(), backend));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 2000,
        ..Default::default()
    })]

    /// The run may have died, and the trace may lack tasks, the capacity or the rules.
    #[test]
    fn whatever_a_poor_trace_claims_is_true(
        ops in workload(),
        kind in kind(),
        size in 1..90u64,
        period in 0..4u64,
        (may_die, has_capacity, has_rules) in any::<(bool, bool, bool)>(),
    ) {
        let size = if may_die { size } else { runnable(&ops, kind, size) };
        let rules = match kind {
            Kind::Contiguous if !has_rules => json!({"release": "scope"}),
            _ => declared(kind),
        };
        let mut text = trace(&ops, kind, has_capacity.then_some(size), size, period, &rules);
        let has_died = outcome(&ops, kind, size).is_err();
        if has_died {
            text = text.replacen(r#""complete":true"#, r#""complete":true,"fatal":true"#, 1);
        }
        let sizes: Vec<_> = (1..=2 * total(&ops) + 3).collect();
        let sizing = ask(&text, &sizes, Request::Cpu);
        prop_assert_eq!(sizing.safe_from.is_none(), has_died);
        prop_assert!(sizing.lower_bound.is_some());
        if let Kind::Slots { .. } = kind {
            prop_assert_eq!(sizing.exact, !has_died);
        }
        for decided in &sizing.sizes {
            let (size, fits) = (decided.size, outcome(&ops, kind, decided.size).is_ok());
            prop_assert!(decided.fits.is_none_or(|it| it == fits), "verdict at {size}");
            prop_assert!(fits || sizing.safe_from.is_none_or(|it| size < it), "safe at {size}");
            prop_assert!(!fits || sizing.lower_bound <= Some(size), "bound at {size}");
        }
    }
}

#[test]
fn a_trace_longer_than_any_loop_on_the_device_is_replayed_whole() {
    let mut pick = random::picker(1, 0);
    let small = |_| [Op::Allocate(1 + pick(6) as u64), Op::End];
    let mut ops: Vec<_> = (0..70_000).flat_map(small).collect();
    ops.extend([Op::Allocate(5), Op::Allocate(30)]);
    let (kind, size) = (Kind::Contiguous, 1 << 20);
    let text = trace(&ops, kind, Some(size), size, 1, &declared(kind));
    for backend in backends() {
        let sizing = ask(&text, &(34..66).collect::<Vec<_>>(), backend);
        assert_each_verdict(&ops, kind, &sizing);
        assert!(!sizing.failing.is_empty());
    }
}
