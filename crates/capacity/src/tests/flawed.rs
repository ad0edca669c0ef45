//! Traces that lack records, values or declarations, or were recorded in a full ring. Whatever is
//! called safe must be so in the plain allocator, whichever way it treats a full ring.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Kind, Live, Request, Ring, Sizing, ask, declared, kind, random};

#[derive(Clone, Copy, Debug)]
enum Op {
    Begin,
    End,
    Allocate(u64),
    /// The consumer takes the oldest allocation, if it may.
    Consume,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum WhenFull {
    WaitsForScopes,
    Refuses,
    Overwrites,
}

#[derive(Clone, Debug)]
struct Host {
    ops: Vec<Op>,
    kind: Kind,
    when_full: WhenFull,
    /// Whether the consumer may take what an open scope allocated.
    consumes_early: bool,
}

struct Event {
    phase: &'static str,
    depth: u32,
    tail: u64,
    head: u64,
}

#[derive(Default)]
struct Outcome {
    events: Vec<Event>,
    has_lost: bool,
    has_deadlocked: bool,
}

impl Host {
    fn run(&self, size: u64) -> Outcome {
        let (mut ring, mut outcome, mut depth) =
            (Ring::new(self.kind, size), Outcome::default(), 0);
        let take_oldest = |ring: &mut Ring| {
            (ring.live.front_mut().into_iter()).for_each(|it| it.open_at = None);
            ring.release()
        };
        for &op in &self.ops {
            let (phase, at) = match op {
                Op::Consume if self.consumes_early => {
                    take_oldest(&mut ring);
                    continue;
                }
                Op::Consume => {
                    ring.release();
                    continue;
                }
                Op::Begin => {
                    depth += 1;
                    ("begin", depth - 1)
                }
                Op::End => {
                    let own = ring.live.iter_mut().filter(|it| it.open_at == Some(depth));
                    own.for_each(|it| it.open_at = None);
                    depth -= 1;
                    ("end", depth)
                }
                Op::Allocate(block) => {
                    let mut is_placed = ring.place(block);
                    outcome.has_lost |= !is_placed && self.when_full != WhenFull::WaitsForScopes;
                    while !is_placed {
                        match self.when_full {
                            WhenFull::WaitsForScopes if ring.release() => {}
                            WhenFull::Overwrites if take_oldest(&mut ring) => {}
                            _ => break,
                        }
                        is_placed = ring.place(block);
                    }
                    outcome.has_deadlocked = !is_placed && !outcome.has_lost;
                    if outcome.has_deadlocked {
                        break;
                    } else if !is_placed {
                        continue;
                    }
                    (ring.head, ring.allocated) = (ring.head + block, ring.allocated + block);
                    ring.live.push_back(Live {
                        end: ring.head,
                        total: ring.allocated,
                        open_at: Some(depth),
                    });
                    ("task", depth - 1)
                }
            };
            outcome.events.push(Event {
                phase,
                depth: at,
                tail: ring.released,
                head: ring.allocated,
            });
        }
        outcome
    }

    fn fits(&self, size: u64) -> bool {
        let outcome = self.run(size);
        !outcome.has_lost && !outcome.has_deadlocked
    }

    fn blocks(&self) -> impl Iterator<Item = u64> {
        self.ops.iter().filter_map(|op| match op {
            Op::Allocate(block) => Some(*block),
            _ => None,
        })
    }

    /// Past these, everything fits side by side.
    fn sizes(&self) -> Vec<u64> {
        (1..=self.blocks().sum::<u64>() + 3).collect()
    }

    fn rules(&self) -> Value {
        let mut rules = declared(self.kind);
        if self.when_full != WhenFull::WaitsForScopes {
            rules["release"] = "tail".into();
        }
        rules
    }
}

/// Pairs the scopes, and puts one around each allocation. The largest block comes first, since no
/// trace shows a request that was larger than all that were granted.
fn well_formed(ops: Vec<Op>, largest: u64) -> Vec<Op> {
    let (mut formed, mut depth) = (Vec::new(), 0);
    for op in [Op::Allocate(largest)].into_iter().chain(ops) {
        match op {
            Op::End if depth == 0 => continue,
            Op::End => depth -= 1,
            Op::Begin => depth += 1,
            Op::Allocate(_) if depth == 0 => {
                formed.push(Op::Begin);
                depth = 1;
            }
            _ => {}
        }
        formed.push(op);
    }
    formed.extend(std::iter::repeat_n(Op::End, depth));
    formed
}

fn host() -> impl Strategy<Value = Host> {
    let when_full = prop_oneof![
        2 => Just(WhenFull::WaitsForScopes),
        1 => Just(WhenFull::Refuses),
        1 => Just(WhenFull::Overwrites),
    ];
    let ops = prop_oneof![Just(1), Just(3), Just(9)].prop_flat_map(|largest: u64| {
        let op = prop_oneof![
            1 => Just(Op::Begin),
            3 => Just(Op::End),
            5 => (1..=largest).prop_map(Op::Allocate),
            4 => Just(Op::Consume),
        ];
        prop::collection::vec(op, 0..36).prop_map(move |ops| well_formed(ops, largest))
    });
    (ops, kind(), when_full, any::<bool>()).prop_map(|(ops, kind, when_full, is_early)| Host {
        ops,
        kind,
        when_full,
        consumes_early: is_early && when_full != WhenFull::WaitsForScopes,
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Loss {
    None,
    /// A record says where they were dropped.
    Dropped,
    /// Only line 1's count shows that they are gone.
    Removed,
    CutShort,
}

#[derive(Clone, Debug)]
struct Flaws {
    /// Of task records. With 0 there are none.
    period: usize,
    /// How many in eight have no values.
    bare_tasks: usize,
    bare_scope_records: usize,
    loss: Loss,
    undeclared: Vec<&'static str>,
    seed: u64,
}

const FLAWLESS: Flaws = Flaws {
    period: 1,
    bare_tasks: 0,
    bare_scope_records: 0,
    loss: Loss::None,
    undeclared: Vec::new(),
    seed: 0,
};

fn flaws() -> impl Strategy<Value = Flaws> {
    let period = prop_oneof![4 => Just(1), 1 => Just(0), 1 => 2..4usize];
    let share = || prop_oneof![3 => Just(0), 3 => 1..4usize, 1 => Just(8)];
    let losses = vec![Loss::Dropped, Loss::Removed, Loss::CutShort];
    let loss = prop_oneof![7 => Just(Loss::None), 1 => prop::sample::select(losses)];
    let undeclared = prop::sample::subsequence(vec!["release", "allocator", "capacity"], 0..=2);
    (period, share(), share(), loss, undeclared, any::<u64>()).prop_map(
        |(period, bare_tasks, bare_scope_records, loss, undeclared, seed)| Flaws {
            period,
            bare_tasks,
            bare_scope_records,
            loss,
            undeclared,
            seed,
        },
    )
}

fn trace(host: &Host, size: u64, flaws: &Flaws) -> String {
    let (outcome, mut pick) = (host.run(size), random::picker(flaws.seed, 0));
    let (mut lines, mut tasks) = (Vec::new(), 0usize);
    for (ts, event) in outcome.events.iter().enumerate() {
        let is_task = event.phase == "task";
        tasks += usize::from(is_task);
        if is_task && tasks.checked_rem(flaws.period) != Some(0) {
            continue;
        }
        let mut line = json!({"site": format!("a.c:{}", event.depth), "phase": event.phase,
            "task_id": tasks, "depth": event.depth, "ring": 0, "tid": 1, "ts": ts});
        if pick(8) >= [flaws.bare_scope_records, flaws.bare_tasks][usize::from(is_task)] {
            (line["pool_start"], line["pool_end"]) = (event.tail.into(), event.head.into());
        }
        lines.push(line);
    }

    let mut rules = host.rules();
    (rules.as_object_mut().unwrap()).retain(|key, _| !flaws.undeclared.contains(&&**key));
    // Blocks of one unit are taken for slots, which need no gap before the tail.
    if host.blocks().all(|it| it == 1) && matches!(host.kind, Kind::Contiguous) {
        rules["allocator"] = "contiguous".into();
    }
    let capacity = (!flaws.undeclared.contains(&"capacity")).then_some(size);
    let mut meta = json!({"version": 6, "scopestats": 1, "complete": flaws.loss != Loss::CutShort,
        "fatal": outcome.has_deadlocked, "total": lines.len(), "pool_max": [capacity],
        "resources": [{"name": "pool", "kind": "ring", "rules": rules}],
        "settings": {"task": flaws.period}});
    let from = pick(lines.len());
    let lost = from..from + 1 + pick(lines.len() - from);
    match flaws.loss {
        Loss::None => {}
        Loss::Dropped => {
            meta["dropped"] = lost.len().into();
            let gap =
                json!({"site": "<root>:0", "phase": "dropped", "tid": 1, "count": lost.len()});
            lines.splice(lost, [gap]);
        }
        Loss::Removed => _ = lines.drain(lost),
        Loss::CutShort => lines.truncate(from),
    }
    let lines = [meta].into_iter().chain(lines);
    lines.map(|line| format!("{line}\n")).collect()
}

/// `spare` is the room beyond the largest block. `None` if no record has values.
fn sizing(host: &Host, spare: u64, flaws: &Flaws) -> Option<(u64, Sizing)> {
    let reserved = host.rules()["reserved"].as_u64().unwrap_or(0);
    let size = host.blocks().max()? + reserved + spare;
    let text = trace(host, size, flaws);
    (text.contains("pool_end")).then(|| (size, ask(&text, &host.sizes(), Request::Cpu)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1500,
        ..Default::default()
    })]

    #[test]
    fn no_size_that_is_called_safe_fails(
        host in host(),
        spare in prop_oneof![0..12u64, 0..60u64, Just(1000)],
        flaws in flaws(),
    ) {
        let Some((_, sizing)) = sizing(&host, spare, &flaws) else {
            return Ok(());
        };
        // The condition that is offered is that a full ring waits for scopes, or takes any units.
        let conditional = sizing.conditional.filter(|it| {
            (it.release.is_none() || host.when_full == WhenFull::WaitsForScopes)
                && (it.allocator.is_none() || matches!(host.kind, Kind::Slots { .. }))
        });
        for decided in sizing.sizes.iter().filter(|it| !host.fits(it.size)) {
            let size = decided.size;
            prop_assert_ne!(decided.fits, Some(true), "verdict at {}", size);
            prop_assert!(sizing.safe_from.is_none_or(|it| size < it), "safe at {size}");
            prop_assert!(sizing.recommended.is_none_or(|it| size < it), "advised at {size}");
            prop_assert!(conditional.is_none_or(|it| size < it.safe_from), "offered at {size}");
        }
        // A scope without values is taken to own nothing, and here each owns what it allocates.
        if flaws.bare_scope_records == 0 && flaws.undeclared.is_empty() {
            let minimum = host.sizes().into_iter().find(|&it| host.fits(it));
            prop_assert!(sizing.lower_bound <= minimum);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_complete_trace_is_exact_if_its_ring_waited_or_had_room(host in host(), spare in 0..40u64) {
        let waits = host.when_full == WhenFull::WaitsForScopes;
        let spare = if waits { spare } else { spare + 1000 };
        let (size, sizing) = sizing(&host, spare, &FLAWLESS).unwrap();
        prop_assert_eq!(sizing.exact, host.fits(size), "{:?}", sizing.reason);
        for decided in sizing.sizes.iter().filter(|_| sizing.exact) {
            prop_assert_eq!(decided.fits, Some(host.fits(decided.size)), "at {}", decided.size);
        }
    }
}
