//! Gives libFuzzer the target that `$FUZZ_TARGET` names, after writing its seeds to `$FUZZ_CORPUS`.

#![no_main]

use std::sync::LazyLock;
use std::{env, fs};

use scopestats_fuzz::Target;

static TARGET: LazyLock<Target> =
    LazyLock::new(|| Target::named(&env::var("FUZZ_TARGET").expect("FUZZ_TARGET")));

fn write_seeds() {
    let corpus = env::var("FUZZ_CORPUS").expect("FUZZ_CORPUS");
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed).expect(&corpus);
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.check)(input);
});
