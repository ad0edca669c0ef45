//! Plays of recorded traces, against a plain runtime that is run at each size.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::Write as _;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::held::Tally;
use super::replay::Replay;
use crate::pace::Estimate;
use crate::{Allocations, Question};
use scopestats_compute::{Options, Unwatched, random};
use scopestats_model::{Catalog, WhenFull};

const ROOMY: u64 = 10_000;
const SITES: usize = 3;

/// A queue and its consumers. Each of those passes a message on when half of its work is done.
#[derive(Clone, Debug)]
struct Stage {
    full: WhenFull,
    consumers: usize,
    /// By the message's site.
    work: [u64; SITES],
}

#[derive(Clone, Debug)]
struct Program {
    /// For each producer, its work before each message, and that message's site.
    producers: Vec<Vec<(u64, usize)>>,
    stages: Vec<Stage>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It puts a message of that site at that time.
    Puts(u64, usize),
    /// It has wanted to since that time.
    Blocked(u64, usize),
    Works(u64),
    Idle(u64),
    Done,
}

struct Thread {
    state: State,
    /// The queue that it puts into, which is the one after any that it takes from.
    output: usize,
    script: VecDeque<(u64, usize)>,
}

#[derive(Default)]
struct Runtime {
    now: u64,
    /// Each message's id and site.
    queues: Vec<VecDeque<(u64, usize)>>,
    tallies: Vec<Tally>,
    calls: Vec<u64>,
    lines: String,
}

impl Runtime {
    fn record(&mut self, phase: &str, (queue, thread): (usize, usize), keys: Value) {
        let mut line = json!({"site": "a.c:9", "phase": phase, "_resource": format!("q{queue}"),
            "_seq": self.calls[queue], "_size": 1, "ring": 0, "tid": thread + 1, "ts": self.now});
        (line.as_object_mut().unwrap()).extend(keys.as_object().unwrap().clone());
        self.calls[queue] += 1;
        _ = writeln!(self.lines, "{line}");
    }

    /// Returns false if the thread has to wait.
    fn put(&mut self, at: (usize, usize), site: usize, (full, size): (WhenFull, u64)) -> bool {
        let queue = at.0;
        let place = json!({"site": format!("a.c:{site}")});
        if self.queues[queue].len() as u64 == size {
            if full == WhenFull::Wait {
                return false;
            }
            self.tallies[queue].lost += 1;
            self.record("failed", at, place.clone());
            if full != WhenFull::DropOld {
                return true;
            }
            let (id, _) = self.queues[queue].pop_front().unwrap();
            self.record("free", at, json!({"_block": id}));
        }
        let id = self.calls[queue];
        self.queues[queue].push_back((id, site));
        let held = self.queues[queue].len() as u64;
        self.tallies[queue].peak = self.tallies[queue].peak.max(held);
        self.record("alloc", at, json!({"_block": id, "site": place["site"]}));
        true
    }
}

impl Program {
    /// Each step looks at every thread, and moves the one that has been able to go on for longest.
    fn run(&self, sizes: &[u64]) -> Runtime {
        let count = self.stages.len();
        let mut it = Runtime {
            queues: vec![VecDeque::new(); count],
            tallies: vec![Tally::default(); count],
            calls: vec![0; count],
            ..Runtime::default()
        };
        let thread = |state, output, script: &[_]| Thread {
            state,
            output,
            script: script.iter().copied().collect(),
        };
        let producer = |script: &Vec<(u64, usize)>| {
            thread(State::Puts(script[0].0, script[0].1), 0, &script[1..])
        };
        let mut threads: Vec<_> = self.producers.iter().map(producer).collect();
        for (index, stage) in self.stages.iter().enumerate() {
            threads.extend((0..stage.consumers).map(|_| thread(State::Idle(0), index + 1, &[])));
        }
        loop {
            let due = |Thread { state, output, .. }: &Thread| match *state {
                State::Puts(at, _) | State::Works(at) => Some(at),
                State::Blocked(since, _) => {
                    ((it.queues[*output].len() as u64) < sizes[*output]).then_some(since)
                }
                State::Idle(since) => (!it.queues[output - 1].is_empty()).then_some(since),
                State::Done => None,
            };
            let due = (threads.iter().enumerate()).filter_map(|(id, it)| Some((due(it)?, id)));
            let Some((at, id)) = due.min() else {
                return it;
            };
            it.now = it.now.max(at);
            let (now, thread) = (it.now, &mut threads[id]);
            let (output, half) = (thread.output, |stage: usize, site: usize| {
                self.stages[stage].work[site] / 2
            });
            thread.state = match thread.state {
                State::Idle(_) => {
                    let (block, site) = it.queues[output - 1].pop_front().unwrap();
                    it.record("free", (output - 1, id), json!({"_block": block}));
                    match output < count {
                        true => State::Puts(now + half(output - 1, site), site),
                        false => State::Works(now + 2 * half(output - 1, site)),
                    }
                }
                State::Puts(_, site) | State::Blocked(_, site) => {
                    if now > at {
                        it.tallies[output].waits += 1;
                        it.tallies[output].waited_ns += now - at;
                        it.record("waited", (output, id), json!({"_waited_ns": now - at}));
                    }
                    let rules = (self.stages[output].full, sizes[output]);
                    match (it.put((output, id), site, rules), output) {
                        (false, _) => State::Blocked(now, site),
                        (true, 0) => (thread.script.pop_front())
                            .map_or(State::Done, |(work, site)| State::Puts(now + work, site)),
                        (true, _) => State::Works(now + half(output - 1, site)),
                    }
                }
                State::Works(_) | State::Done => State::Idle(now),
            };
        }
    }

    fn read(&self, sizes: &[u64], question: &Question) -> (Allocations, Catalog) {
        self.read_lines(sizes, &self.run(sizes).lines, question)
    }

    fn read_lines(
        &self,
        sizes: &[u64],
        lines: &str,
        question: &Question,
    ) -> (Allocations, Catalog) {
        let resources = self.stages.iter().enumerate().map(|(index, stage)| {
            json!({"name": format!("q{index}"), "kind": "pool",
                "rules": {"allocator": "slots", "full": stage.full}})
        });
        let mut meta = json!({"version": 6, "scopestats": 2, "complete": true,
            "resources": Vec::from_iter(resources)});
        for (index, size) in sizes.iter().enumerate() {
            meta[format!("q{index}_max")] = json!([size]);
        }
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, "{meta}\n{lines}").unwrap();
        let (mut catalog, mut allocations) = (Catalog::default(), question.sink());
        let input = &scopestats_reader::find(file.path()).unwrap().inputs[0];
        scopestats_reader::read(input, &mut catalog, &mut allocations, |_| {}).unwrap();
        (allocations, catalog)
    }

    /// The JSON of a run at `sizes`, about the sizes `asked`.
    fn answer(&self, sizes: &[u64], asked: &[u64]) -> Value {
        let mut question = Question::default();
        question.sizes.0 = asked.to_vec();
        let (allocations, catalog) = self.read(sizes, &question);
        let options = Options {
            backend: scopestats_compute::options::Request::Cpu,
            ..Options::default()
        };
        json!(crate::answer(&question, &allocations, &catalog, &options, &mut Unwatched).unwrap())
    }
}

/// Times are large and odd, so that no two threads act within the few nanoseconds that tell ties apart.
fn program(seed: u64, rules: &[WhenFull], most_consumers: usize) -> Program {
    let mut pick = random::picker(seed, 0);
    let mut stage = |(index, &full)| {
        // Later stages are slower, so that each has a backlog that shows what its messages cost.
        let base = (200_000 + pick(100_000) as u64) << (3 * index);
        Stage {
            full,
            consumers: 1 + pick(most_consumers),
            work: [1, 3, 7].map(|times| times * base + pick(10_000) as u64),
        }
    };
    let stages = rules.iter().enumerate().map(&mut stage).collect();
    let producers = (0..1 + pick(3)).map(|_| {
        let message = |nth: usize| {
            let gap = match nth > 12 && pick(12) == 0 {
                true => 1 << 24,
                false => 1 << 16,
            };
            (1000 + pick(gap) as u64, (nth + pick(2) * nth / 13) % SITES)
        };
        (0..60).map(message).collect()
    });
    Program {
        producers: producers.collect(),
        stages,
    }
}

fn rule() -> impl Strategy<Value = WhenFull> {
    prop::sample::select(&WhenFull::ALL[..])
}

fn assert_alike(played: &[Tally], real: &[Tally]) {
    for (played, real) in played.iter().zip(real) {
        assert_eq!((played.lost, played.peak), (real.lost, real.peak));
        let error = played.waited_ns.abs_diff(real.waited_ns);
        assert!(error <= real.waited_ns / 1000, "{played:?} {real:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 32,
        max_shrink_iters: 0,
        ..Default::default()
    })]

    #[test]
    fn a_pipeline_is_played_as_it_runs_at_any_sizes(
        seed: u64,
        stages in prop::collection::vec((rule(), 4..30u64), 1..4),
    ) {
        let (rules, sizes): (Vec<_>, Vec<_>) = stages.into_iter().unzip();
        let program = program(seed, &rules, 3);
        let (allocations, _) = program.read(&vec![ROOMY; sizes.len()], &Question::default());
        let replay = Replay::new(&allocations.recordings[0].queues);
        let limits: Vec<_> = sizes.iter().copied().map(Some).collect();
        let outcome = replay.queue(0).play(&limits, Estimate::Most);
        assert_alike(&outcome.tallies, &program.run(&sizes).tallies);
    }

    #[test]
    fn a_recording_that_waited_is_played_without_its_waits(seed: u64, small in 4..10u64, other in 4..60u64) {
        let program = program(seed, &[WhenFull::Wait], 1);
        let (allocations, _) = program.read(&[small], &Question::default());
        let replay = Replay::new(&allocations.recordings[0].queues);
        let outcome = replay.queue(0).play(&[Some(other)], Estimate::Most);
        let (played, real) = (outcome.tallies[0], program.run(&[other]).tallies[0]);
        assert_alike(&[played], &[real]);
    }

    #[test]
    fn losses_follow_from_the_order_if_messages_cost_alike(seed: u64, full in rule(), size in 4..30u64) {
        prop_assume!(full != WhenFull::Wait);
        let mut program = program(seed, &[full], 3);
        program.stages[0].work = [program.stages[0].work[1]; SITES];
        let lost = program.answer(&[ROOMY], &[size])["resources"][0]["sizes"][0]["lost"].as_u64();
        let real = program.run(&[size]).tallies[0].lost;
        prop_assert_eq!(lost == Some(0), real == 0);
        prop_assert!(lost.unwrap().abs_diff(real) <= 2 + real / 10, "{lost:?} {real}");
    }

    #[test]
    fn whatever_is_said_to_fit_does_and_all_the_advice_holds_at_once(
        seed: u64,
        stages in prop::collection::vec((rule(), prop_oneof![4..80u64, Just(ROOMY)]), 1..4),
    ) {
        let (rules, recorded): (Vec<_>, Vec<_>) = stages.into_iter().unzip();
        let program = program(seed, &rules, 2);
        let answer = program.answer(&recorded, &[3, 20, 60, 120, 500]);
        let is_full = |it: &Tally| it.lost + it.waits > 0;
        let advised = |index: usize| answer["advice"][2 * index]["recommended"].as_u64();
        let sizes: Vec<_> = (0..rules.len()).map(|it| advised(it).unwrap_or(ROOMY)).collect();
        prop_assert!(!program.run(&sizes).tallies.iter().any(is_full));
        for (index, before) in program.run(&recorded).tallies.iter().enumerate() {
            let sizing = &answer["resources"][index];
            prop_assert!(!is_full(before) || sizing["safe_from"].is_null());
            for verdict in sizing["sizes"].as_array().unwrap() {
                let mut sizes = recorded.clone();
                sizes[index] = verdict["size"].as_u64().unwrap();
                let fits = !is_full(&program.run(&sizes).tallies[index]);
                prop_assert!(verdict["fits"].as_bool().is_none_or(|it| it == fits), "{verdict}");
            }
        }
    }

    #[test]
    fn a_recording_that_lost_messages_is_played_with_them(seed: u64, full in rule(), size in 4..12u64) {
        prop_assume!(full != WhenFull::Wait);
        let mut program = program(seed, &[full], 1);
        program.stages[0].work = [program.stages[0].work[1]; SITES];
        let sizes = [size - 2, size, 2 * size];
        let answer = &program.answer(&[size], &sizes)["resources"][0];
        for (index, size) in sizes.into_iter().enumerate() {
            let (lost, real) = (&answer["sizes"][index]["lost"], program.run(&[size]).tallies[0].lost);
            let slack = if index == 1 { 0 } else { 2 + real / 10 };
            prop_assert!(lost.as_u64().unwrap().abs_diff(real) <= slack, "{lost} {real} at {size}");
        }
        let need = program.run(&[ROOMY]).tallies[0].peak;
        prop_assert_eq!(&answer["queue"]["estimate"], &json!(need));
    }
}

#[test]
fn a_smaller_queue_moves_its_backlog_to_the_one_before() {
    let mut program = program(1, &[WhenFull::DropNew, WhenFull::Wait], 1);
    program.stages[0].work = [20_000; SITES];
    let first = program.run(&[ROOMY, ROOMY]).tallies[0].peak + 10;
    let answer = program.answer(&[first, ROOMY], &[5]);
    let real = program.run(&[first, 5]).tallies;
    assert!(real[0].lost > 0);
    assert_eq!(
        answer["resources"][1]["sizes"][0]["backlog"],
        json!([{"resource": "q0", "ring": 0, "peak": first, "lost": real[0].lost, "waited_ns": 0}])
    );
}

#[test]
fn a_consumer_that_was_slow_to_wake_is_as_slow_for_a_larger_queue() {
    let mut it = Runtime {
        queues: vec![VecDeque::new()],
        tallies: vec![Tally::default()],
        calls: vec![0],
        ..Runtime::default()
    };
    // The consumer keeps up, but for one sleep through 20 messages.
    for message in 0..100 {
        it.now += 1000;
        it.put((0, 0), 0, (WhenFull::DropOld, 5));
        while !(40..59).contains(&message)
            && let Some((block, _)) = it.queues[0].pop_front()
        {
            it.now += 10;
            it.record("free", (0, 1), json!({"_block": block}));
        }
    }
    let program = program(1, &[WhenFull::DropOld], 1);
    let (allocations, _) = program.read_lines(&[5], &it.lines, &Question::default());
    let replay = Replay::new(&allocations.recordings[0].queues);
    assert_eq!(
        [5, 6, 19].map(|it| replay.queue(0).lost(it)),
        [Ok(15), Ok(14), Ok(1)]
    );
    assert_eq!(replay.queue(0).unlimited_peak(), Ok(20));
}
