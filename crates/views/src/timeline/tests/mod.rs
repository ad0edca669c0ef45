//! Lanes, curves and merging, each against brute force.

mod curves;
mod packing;
mod pools;
mod requests;
mod stretches;
mod traces;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
