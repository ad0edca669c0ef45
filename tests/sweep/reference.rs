//! Random nets against the stepping rule, written out plainly. Each rate is 0 or certain.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::nets::{has_gpu, means, sweep};

const PLACES: usize = 4;
const LAST_FRAME: usize = 12;

/// By place. A weight of 0 is no arc.
type Counts = [u32; PLACES];

#[derive(Debug)]
struct Transition {
    inputs: Counts,
    outputs: Counts,
    reads: Counts,
    inhibitors: Counts,
    /// Its rate is 0 while this place has this count.
    pause: (usize, u32),
}

#[derive(Debug)]
struct Net {
    initial: Counts,
    /// Beyond the initial count.
    room: [Option<u32>; PLACES],
    transitions: Vec<Transition>,
}

impl Net {
    fn capacity(&self, place: usize) -> Option<u32> {
        self.room[place].map(|room| self.initial[place] + room)
    }

    fn text(&self) -> String {
        let mut text = format!("dt = 1\ntime = {LAST_FRAME}\n");
        for (place, initial) in self.initial.iter().enumerate() {
            text +=
                &format!("metrics.p{place} = 'p{place}'\nplaces.p{place}.initial = {initial}\n");
            text.extend(
                (self.capacity(place)).map(|it| format!("places.p{place}.capacity = {it}\n")),
            );
        }
        for it in &self.transitions {
            let (place, count) = it.pause;
            text += &format!("[[transitions]]\nrate = '1e9 * (p{place} != {count})'\n");
            let kinds = ["inputs", "outputs", "reads", "inhibitors"].into_iter();
            for (kind, weights) in kinds.zip([it.inputs, it.outputs, it.reads, it.inhibitors]) {
                let arcs = weights
                    .iter()
                    .enumerate()
                    .filter(|(_, weight)| **weight > 0);
                text.extend(arcs.map(|(place, weight)| format!("{kind}.p{place} = {weight}\n")));
            }
        }
        text
    }

    /// The counts in each frame before the one in which the run ends.
    fn sampled(&self) -> Vec<Counts> {
        let (mut counts, mut frames) = (self.initial, vec![self.initial]);
        while frames.len() < LAST_FRAME {
            let (mut pending, mut is_deadlocked) = ([0; PLACES], true);
            for it in &self.transitions {
                let is_enabled = (0..PLACES).all(|place| {
                    let (count, taken, given) =
                        (counts[place], it.inputs[place], it.outputs[place]);
                    let fits = |most| count + pending[place] + given - taken <= most;
                    count >= taken.max(it.reads[place])
                        && (it.inhibitors[place] == 0 || count < it.inhibitors[place])
                        && (given <= taken || self.capacity(place).is_none_or(fits))
                });
                is_deadlocked &= !is_enabled;
                if is_enabled && counts[it.pause.0] != it.pause.1 {
                    counts = std::array::from_fn(|place| counts[place] - it.inputs[place]);
                    pending = std::array::from_fn(|place| pending[place] + it.outputs[place]);
                }
            }
            if is_deadlocked {
                break;
            }
            counts = std::array::from_fn(|place| counts[place] + pending[place]);
            frames.push(counts);
        }
        frames
    }
}

fn nets() -> impl Strategy<Value = Net> {
    let arcs = |rarity: u32, most: u32| {
        prop::array::uniform(prop_oneof![rarity => Just(0), 1 => 1..=most])
    };
    let pause = (0..PLACES, 0..9u32);
    let transition = (arcs(2, 2), arcs(1, 3), arcs(7, 4), arcs(7, 9), pause).prop_map(
        |(inputs, outputs, reads, inhibitors, pause)| Transition {
            inputs,
            outputs,
            reads,
            inhibitors,
            pause,
        },
    );
    let room = prop::array::uniform(prop::option::of(0..9u32));
    let transitions = prop::collection::vec(transition, 3..9);
    (prop::array::uniform(0..6u32), room, transitions).prop_map(|(initial, room, transitions)| {
        Net {
            initial,
            room,
            transitions,
        }
    })
}

fn steps_by_the_rule(backend: &str, cases: u32) {
    let mut runner = TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    });
    let outcome = runner.run(&nets(), |net| {
        let result = sweep(&net.text(), &format!("--runs 2 --backend {backend}"));
        let expected = net.sampled();
        for place in 0..PLACES {
            let counts: Vec<_> = expected.iter().map(|it| f64::from(it[place])).collect();
            prop_assert_eq!(means(&result, &format!("p{place}")), counts);
        }
        let deadlocked = if expected.len() < LAST_FRAME { 2 } else { 0 };
        prop_assert_eq!(&result["deadlocked"], deadlocked);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_processor_steps_any_net_by_the_rule() {
    steps_by_the_rule("cpu", 200);
}

/// Each net's shader takes a software adapter seconds to compile.
#[test]
fn the_gpu_steps_any_net_by_the_rule() {
    if has_gpu() {
        steps_by_the_rule("gpu", 5);
    }
}
