//! What every sweep offers, and the room for tokens, with typed nets on the processor.

use crate::nets::{frames, means, number, sweep, try_sweep};
use crate::support::Folder;

/// A queue without a capacity, whose length has a long tail.
const QUEUE: &str = "dt = 0.5\ntime = 20\nsample = 'all'
    parameters = { load = 1, waiting = 2 }
    types.job = { size = 'real', age = 'real' }
    [places.queue]
    type = 'job'
    dynamics = { age = 1 }
    initial = { count = 'waiting', size = 'uniform(1, 2)' }
    [[transitions]]
    rate = 'load'
    outputs.queue = { size = 'lognormal(0, 1)' }
    [[transitions]]
    name = 'serve'
    inputs = { queue = 1 }
    rate = 'min(queue.age / queue.size, 0.8)'
    [metrics]
    length = 'queue'
    oldest = 'max_over_time(queue.max(age))'
    served = 'firings(serve)'";

#[test]
fn threads_tiles_and_shards_change_no_bit() {
    let flags = "--backend cpu --runs 1300 --range load=0.1..3 --range waiting=0..9";
    let whole = sweep(QUEUE, &format!("{flags} --threads 1"));
    assert!(number(&frames(&whole, "length")[40]["mean"]) > 5.0);
    let tiled = sweep(QUEUE, &format!("{flags} --threads 3 --tile 90"));
    assert!(tiled["metrics"] == whole["metrics"]);

    let shards = [0, 1].map(|it| sweep(QUEUE, &format!("{flags} --shard {it}/2")).to_string());
    let folder = Folder::with(&[("0.json", &shards[0]), ("1.json", &shards[1])]);
    assert!(folder.scopestats("merge 0.json 1.json --json").json()["metrics"] == whole["metrics"]);
}

#[test]
fn a_surface_has_the_means_of_separate_sweeps() {
    let ranges = "--range load=0.5..2 --range waiting=0..6 --surface oldest --grid 2";
    let surface = sweep(QUEUE, &format!("--backend cpu --runs 50 {ranges}"));
    let corner = sweep(
        QUEUE,
        "--backend cpu --runs 50 --set load=2 --set waiting=0",
    );
    assert_eq!(
        number(&surface["surface"]["means"][0][1]),
        means(&corner, "oldest")[40]
    );
}

#[test]
fn a_rate_over_tokens_is_checked_for_bias_and_a_condition_is_not() {
    let with = |chance: &str| {
        let model = QUEUE.replace("rate = 'min(queue.age / queue.size, 0.8)'", chance);
        sweep(
            &model,
            "--backend cpu --runs 9 --set load=0.1 --set waiting=50",
        )["bias"]
            .clone()
    };
    let bias = with("rate = 'if(queue.size > 0, 30, 0)'");
    assert_eq!(
        (bias[0]["transition"].as_str(), number(&bias[0]["rate"])),
        (Some("serve"), 30.0)
    );
    assert!(with("when = 'queue.size > 0'").is_null());
}

#[test]
fn a_place_holds_tokens_up_to_the_limit_and_then_names_itself() {
    let model = |metric: &str| {
        format!(
            "dt = 1\ntime = 3\ntypes.item = {{ size = 'real' }}
            places.heap = {{ type = 'item', initial = {{ count = 65534, size = 1 }} }}
            transitions = [{{ when = 'true', outputs.heap = {{ size = 3 }} }}]
            metrics.m = '{metric}'"
        )
    };
    let (sum, flags) = (model("heap.sum(size)"), "--backend cpu --runs 1");
    assert_eq!(means(&sweep(&sum, flags), "m"), [65534.0, 65537.0, 65540.0]);
    let too_long = format!("{flags} --sample all");
    let refusal = r#""heap" would overflow the limit of 65536 typed tokens in frame 3 of run 0"#;
    try_sweep(&sum, &too_long).fails(1, refusal);
    // Tokens whose attributes are never read take no room.
    assert_eq!(means(&sweep(&model("heap"), &too_long), "m")[3], 65537.0);
}

#[test]
fn all_attributes_together_have_a_limit() {
    let names = || (0..64).map(|it| format!("a{it}"));
    let model = format!(
        "dt = 1\ntime = 1\ntypes.wide = {{ {} }}
        places.heap = {{ type = 'wide', initial = 16385 }}
        metrics.m = 'heap.sum({})'",
        Vec::from_iter(names().map(|it| it + " = 'real'")).join(", "),
        Vec::from_iter(names()).join(" + "),
    );
    let refusal = r#""heap" would overflow the limit of 1048576 attributes"#;
    try_sweep(&model, "--runs 1").fails(1, refusal);
}

#[test]
fn sums_over_tokens_have_a_limit_in_a_rate_and_in_a_metric() {
    for (when, metric, frame) in [("SUM > 0", "1", 1), ("true", "1 / SUM", 0)] {
        let model = format!(
            "dt = 1\ntime = 3\ntypes = {{ item = {{ size = 'real' }}, mark = {{ age = 'real' }} }}
            places.few = {{ type = 'item', initial = 9 }}
            places.many = {{ type = 'mark', initial = 16777210 }}
            transitions = [{{ when = '{when}' }}]
            metrics.m = '{metric}'"
        );
        let refusal = format!(
            r#""many" would take sums and the like past the limit of 16777216 tokens in frame {frame}"#
        );
        let model = model.replace("SUM", "few.sum(many.sum(size))");
        try_sweep(&model, "--runs 1").fails(1, &refusal);
    }
}
