//! Typed tokens on the GPU: lists that outgrow their room, and loops that are too long for a dispatch.

use crate::nets::{backends, has_gpu, means, on_both, sweep, try_sweep};
use crate::support::assert_has;

/// Each frame takes the first token of the least size from `pile`, and may add two.
const PILE: &str = "dt = 1\ntime = 40\nsample = 'all'\nparameters = { first = 1, pace = 50 }
    types.item = { size = 'integer', age = 'real' }
    places.pile = { type = 'item', dynamics.age = 1, initial = { count = 'first', size = 'index' } }
    transitions = [
        { rate = 'max(pace, 0)', outputs.pile = [{ size = 'uniform(0, 9)' }, { size = 3 }] },
        { inputs.pile = 1, when = 'pile.size <= 3' },
    ]
    metrics = { count = 'pile', sizes = 'pile.sum(size * age)' }";

/// No trial of the probe is among the few that start with many tokens, or that get any more.
#[test]
fn trials_that_outgrow_the_probe_keep_every_token() {
    let rare_start = PILE.replace("count = 'first'", "count = '1 + 90 * (first > 0.997)'");
    let result = on_both(
        &rare_start,
        "--runs 600 --range first=0..1 --set pace=0 --time 4",
    );
    assert!(means(&result, "count")[0] > 1.0);
    let result = on_both(PILE, "--runs 600 --range pace=-99700..300");
    assert!(means(&result, "count")[40] > 0.03);
}

#[test]
fn long_lists_take_many_dispatches() {
    let result = on_both(PILE, "--runs 2 --set first=3000 --time 16");
    assert_eq!(means(&result, "count")[16], 3016.0);
}

#[test]
fn a_frame_that_is_too_long_for_the_gpu_is_never_cut_short() {
    if !has_gpu() {
        return;
    }
    let pairs = "dt = 1\ntime = 2\nparameters.sum = 0\ntypes.item.size = 'integer'
        places.pile = { type = 'item', initial = { count = 400, size = 'index' } }
        transitions = [{ inputs.pile = 2, when = 'pile[0].size + pile[1].size >= sum' }]
        metrics.count = 'pile'";
    let early = sweep(pairs, "--runs 1 --set sum=300 --backend gpu");
    assert_eq!(means(&early, "count"), [400.0, 398.0]);
    // Only the last of 79,800 pairs will do.
    let last = sweep(pairs, "--runs 1 --set sum=797 --gpu 0");
    assert_eq!(means(&last, "count"), [400.0, 398.0]);
    if early["reason"].as_str().unwrap().contains("llvmpipe") {
        assert_has(last["reason"].as_str().unwrap(), "too many for this GPU");
    }
}

#[test]
fn a_rate_is_invalid_only_for_a_token_that_is_tried() {
    let model = "dt = 1\ntime = 9\ntypes.item.speed = 'real'\nmetrics.count = 'pile'
        places.pile = { type = 'item', initial = [{ count = 3, speed = 99 }, { speed = -1 }] }
        transitions = [{ inputs.pile = 1, rate = 'pile.speed' }]";
    assert_eq!(
        means(&on_both(model, "--runs 3 --time 4"), "count"),
        [4.0, 3.0, 2.0, 1.0]
    );
    for backend in backends() {
        let outcome = try_sweep(model, &format!("--runs 3 --backend {backend}"));
        outcome.fails(1, "is negative or NaN in frame 4");
    }
}
