//! Random typed nets, against the stepping rule written out plainly.

mod gpu;
mod random;
mod reference;

use std::sync::Arc;

use scopestats_compute::backend::Backend;
use scopestats_compute::options::{Request, Source};
use scopestats_compute::{Histogram, Options, Watcher};

use super::{Plan, run};

struct Patient;

impl Watcher for Patient {
    fn should_go_on(&mut self, _: f64) -> bool {
        true
    }
}

fn assert_agreement(seed: u64, trials: u64, options: &Options) {
    let model = random::model(seed);
    let values: Arc<[f64]> = (0..trials).map(|trial| (trial % 5) as f64).collect();
    let plan = Plan::new(&model, vec![Source::Listed(values.clone())], seed);
    let mut backend = Backend::choose(options, 0.0).unwrap();
    let outcome = run(&plan, 0..trials, options, &mut backend, &mut Patient).unwrap();

    assert_eq!(
        outcome.choice.backend == "gpu",
        options.backend == Request::Gpu
    );
    let frames = vec![Histogram::default(); plan.sampled.end as usize];
    let (mut expected, mut deadlocked) = (vec![frames; model.metrics.len()], 0);
    for (trial, &parameter) in (0..).zip(values.iter()) {
        let sample = |frame: u32, metric: usize, value: f32| {
            let units = value * (1u64 << outcome.series[metric].fraction_bits) as f32;
            assert!(outcome.series[metric].fraction_bits > 0 || value.fract() == 0.0);
            expected[metric][frame as usize].add(units as i128);
        };
        deadlocked += u64::from(reference::simulate(&model, seed, trial, parameter, sample));
    }
    assert_eq!(outcome.deadlocked, Some(deadlocked), "seed {seed}");
    for (series, expected) in outcome.series.iter().zip(expected) {
        for (frame, pair) in series.frames.iter().zip(&expected).enumerate() {
            assert_eq!(
                pair.0, pair.1,
                "seed {seed}, {}, frame {frame}",
                series.name
            );
        }
    }
}

#[test]
fn the_processor_gives_the_bits_of_the_reference() {
    for seed in 0..80 {
        let options = Options {
            backend: Request::Cpu,
            threads: 1 + seed as usize % 2,
            tile: if seed % 3 == 0 { 7 } else { u64::MAX },
            ..Options::default()
        };
        assert_agreement(seed, if seed == 1 { 600 } else { 12 }, &options);
    }
}
