//! `c_tests/sweep.c` and the example, linked with the shared library that cargo built for this test.

use crate::nets::{backends, has_gpu};
use crate::support::{Folder, assert_has, in_checkout, shared_library};

/// A folder with the files that `source` matches built as `./program`.
pub fn built(source: &str) -> Folder {
    let folder = Folder::with(&[]);
    let library = shared_library();
    std::os::unix::fs::symlink(library, folder.path("libscopestats.so.0")).unwrap();
    let root = in_checkout("");
    folder
        .shell(&format!(
            "cc -O1 -Wall -Wextra -Werror -I{root:?}include {root:?}{source} libscopestats.so.0 -lm \
            -pthread -Wl,-rpath,\"$PWD\" -o program"
        ))
        .text();
    folder
}

/// What the scenario prints, which is the same on each back end.
fn scenario(name: &str) -> String {
    let folder = built("c_tests/sweep.c");
    let run = |backend| {
        folder
            .shell(&format!("timeout 180 ./program {name} {backend}"))
            .text()
    };
    let printed: Vec<_> = backends().iter().map(run).collect();
    assert!(
        printed.iter().all(|it| *it == printed[0]),
        "the back ends differ"
    );
    printed[0].clone()
}

#[test]
fn frames_stream_up_a_ladder_of_run_counts() {
    for name in ["ladder", "typed_ladder"] {
        assert_eq!(
            scenario(name),
            "0:8 41:25 82:100 123:500 164:1000 205:1200 "
        );
    }
}

#[test]
fn a_callback_or_a_signal_handler_cancels() {
    scenario("cancel_in_callback");
    scenario("cancel_by_signal");
}

#[test]
fn the_callers_values_reach_rates_and_initial_counts() {
    scenario("own_values");
}

#[test]
fn the_options_choose_a_scenario_and_the_frames() {
    scenario("petrinaut_options");
}

#[test]
fn samples_on_edges_bin_exactly_and_alike() {
    assert_eq!(scenario("samples_on_edges").lines().count(), 8);
}

#[test]
fn deep_nesting_is_refused_on_a_thread_with_a_small_stack() {
    scenario("small_stack");
}

#[test]
fn misuse_is_refused() {
    scenario("misuse");
}

#[test]
fn only_a_gpu_sweep_loads_a_driver_and_a_forked_child_keeps_off_it() {
    if has_gpu() {
        let folder = built("c_tests/sweep.c");
        folder
            .shell("SCOPESTATS=1 timeout 180 ./program driver_and_fork gpu")
            .text();
    }
}

#[test]
fn auto_gives_large_work_to_a_hardware_adapter_only() {
    if has_gpu() {
        built("c_tests/sweep.c")
            .shell("./program auto_takes_only_hardware auto")
            .text();
    }
}

#[test]
fn the_example_prints_each_rung() {
    let text = built("examples/sweep/sweep.c")
        .shell("./program 100")
        .text();
    assert_eq!(text.lines().count(), 3);
    assert_has(&text, "100 runs: mean length 1.");
}
