//! The warning about rates that are too high for `dt`.

use serde_json::json;

use crate::nets::{means, on_both, shipped, sweep, try_sweep};
use crate::support::{Folder, assert_has, columns, piped};

const ARRIVALS: &str = "dt = 0.1\ntime = 10\nsample = 'all'
    parameters = { pace = 50, other = 1 }\nplaces.n = 0\nmetrics.n = 'n'
    transitions = [{ name = 'arrive', outputs = { n = 1 }, rate = 'pace' }]";

#[test]
fn a_fast_transition_is_named_with_a_dt_that_mends_it() {
    let last = |result| *means(&result, "n").last().unwrap();
    let biased = on_both(ARRIVALS, "--runs 20");
    let expected = json!([{"transition":"arrive","line":7,"rate":50.0,"dt":0.002}]);
    assert_eq!(biased["bias"], expected);
    assert!(last(biased) < 101.0);

    let text = piped("sweep - --runs 20", ARRIVALS).text();
    assert_has(&text, r#"rate x dt reaches 5 for "arrive" on line 7"#);
    assert_has(&text, "Use dt = 0.002 or less");
    assert_has(&try_sweep(ARRIVALS, "--runs 20").stderr, "dt = 0.002");

    let mended = sweep(&ARRIVALS.replace("0.1", "0.002"), "--runs 20");
    assert!(mended.get("bias").is_none());
    assert!(last(mended) > 450.0);
}

#[test]
fn it_is_found_in_a_burst_a_chain_a_range_and_a_surface() {
    let names = |model: &str, flags| columns(&sweep(model, flags)["bias"], "transition");
    let burst = ARRIVALS.replace("'pace'", "'pace * (n < 30)'");
    let burst = burst.replace("time = 10", "time = 200");
    assert_eq!(names(&burst, "--runs 1"), json!([["arrive"]]));
    for flags in [
        "--runs 9 --range pace=0..8",
        "--runs 1 --range pace=0..8 --range other=0..1 --surface n --grid 2",
    ] {
        assert_eq!(names(ARRIVALS, flags), json!([["arrive"]]), "{flags}");
    }

    // One token goes round, so each transition is seldom enabled.
    let mut ring = "dt = 0.1\ntime = 10\nmetrics.p0 = 'p0'\n".to_owned();
    ring.extend((0..10).map(|it| format!("places.p{it} = {}\n", u8::from(it == 0))));
    ring.extend((0..10).map(|it| {
        let next = (it + 1) % 10;
        format!("[[transitions]]\ninputs.p{it} = 1\noutputs.p{next} = 1\nrate = 50\n")
    }));
    assert_eq!(names(&ring, "--runs 1"), json!(vec![[()]; 10]));
    let text = piped("sweep - --runs 1", ring).text();
    assert_has(&text, "7 more transitions");
}

#[test]
fn merged_shards_keep_the_warning() {
    let merged = Folder::with(&[("m.toml", ARRIVALS)]).shell(
        "for i in 0 1; do scopestats sweep m.toml --runs 4 --shard $i/2 --json; done |
         scopestats merge -",
    );
    assert_has(&merged.text(), "Use dt = 0.002 or less");
}

/// Two of them have a fast transition that is seldom enabled.
#[test]
fn the_examples_get_no_warning() {
    let surface = "--range arrival_rate=0.5..2 --range minutes_per_drink=1..3 --surface waiting";
    for (name, flags) in [
        ("cafe", "--set baristas=3"),
        ("cafe", "--range arrival_rate=0.5..2"),
        ("cafe", &format!("{surface} --grid 2")),
        ("epidemic", "--seed 1"),
        ("task_window", "--seed 1"),
        ("task_window", "--range window=1..64"),
    ] {
        let outcome = try_sweep(&shipped(name), &format!("--runs 1 {flags}"));
        assert_eq!(outcome.stderr, "", "{name} {flags}");
        assert!(outcome.json().get("bias").is_none());
    }
}
