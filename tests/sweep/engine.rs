//! Windows, tiles, ranges, surfaces, shards and Ctrl-C.

use serde_json::{Value, json};

use crate::nets::{backends, frames, has_gpu, means, number, on_both, shares, shipped, sweep};
use crate::support::{Folder, assert_has, piped};

/// Its counts start above the number of bins, and spread far wider.
const GROWTH: &str = "dt = 1\ntime = 20\nparameters = { start = 1030, pace = 1 }
    places = { a = 'start', b = 0 }
    transitions = [{ outputs = { a = 9001 }, rate = 'pace' }, { outputs = { b = 1 }, rate = 0.3 }]
    metrics = { a = 'a', balance = '(b - 3) * a * 0.001' }";

#[test]
fn windows_follow_counts_that_start_high_and_grow_a_hundredfold() {
    let result = on_both(GROWTH, "--runs 3000");
    let frames = frames(&result, "a");
    let start =
        json!({"frame":0,"time":0.0,"count":3000,"mean":1030.0,"lo":1030,"stride":1,"bins":[3000]});
    assert_eq!(frames[0], start);
    for frame in frames {
        let [lo, stride, mean] = ["lo", "stride", "mean"].map(|key| number(&frame[key]));
        assert!(stride.log2().fract() == 0.0 && lo % stride == 0.0);
        // Each bin's one possible value gives back the exact mean.
        let value = |at: f64| ((at - 1030.0) / 9001.0).ceil() * 9001.0 + 1030.0;
        let binned: f64 = shares(frame)
            .iter()
            .map(|&(at, share)| value(at) * share)
            .sum();
        assert!((binned / mean - 1.0).abs() < 1e-12 && frame["count"] == 3000);
    }
    let expected = 1030.0 + 19.0 * 9001.0 * (1.0 - (-1f64).exp());
    assert!((number(&frames[19]["mean"]) / expected - 1.0).abs() < 0.02);
}

#[test]
fn tiles_and_threads_change_no_bit_but_the_seed_does() {
    let flags = "--runs 1600 --range start=0..5e6 --range pace=0..2";
    let whole = on_both(GROWTH, flags);
    for more in ["--tile 200", "--tile 77 --threads 1", "--threads 7"] {
        assert!(on_both(GROWTH, &format!("{flags} {more}"))["metrics"] == whole["metrics"]);
    }
    assert!(sweep(GROWTH, &format!("{flags} --seed 1"))["metrics"] != whole["metrics"]);
}

#[test]
fn a_run_of_100000_frames_outlasts_the_cap_on_loops() {
    let model = "dt = 1\ntime = 100000\nplaces.a = 0
        transitions = [{ outputs = { a = 1 }, rate = 1e9 }]\nmetrics.a = 'a'";
    let result = on_both(model, "--runs 2");
    assert!(
        means(&result, "a")
            .into_iter()
            .eq((0..100_000).map(f64::from))
    );
}

#[test]
fn thirty_two_metrics_work_under_any_names() {
    let name = |index| format!("{index} }} */ fn main() \"\u{1b}");
    let mut model = "dt = 1\ntime = 3\nplaces = { loop = 0, 'a;b' = 1 }
        transitions = [{ reads = { 'a;b' = 1 }, outputs = { loop = 1 }, rate = 1e9 }]\n[metrics]\n"
        .to_owned();
    model.extend((0..32).map(|index| format!("{} = 'loop * {index}'\n", json!(name(index)))));
    let result = on_both(&model, "--runs 8");
    for index in 0..32 {
        assert_eq!(
            means(&result, &name(index)),
            [0, index, 2 * index].map(f64::from)
        );
    }
    assert!(!piped("sweep - --runs 8", model).text().contains('\u{1b}'));
}

#[test]
fn a_range_is_covered_more_evenly_than_by_chance() {
    let result = on_both(GROWTH, "--runs 1000 --range start=-0.5..9.5");
    let bins = shares(&frames(&result, "a")[0]);
    assert_eq!(bins.len(), 10);
    assert!(
        bins.iter().all(|(_, share)| (share - 0.1).abs() < 0.0035),
        "{bins:?}"
    );
}

#[test]
fn a_surface_has_the_final_mean_of_each_cell() {
    let flags = "--runs 50 --surface a --grid 3 --range start=0..10 --range pace=0..1";
    let surface = &on_both(GROWTH, flags)["surface"];
    assert_eq!(
        surface["x"],
        json!({"parameter":"start","values":[0.0,5.0,10.0]})
    );
    assert_eq!(surface["means"][0], json!([0.0, 5.0, 10.0]));
    let cell = sweep(
        &format!("sample = 'all'\n{GROWTH}"),
        "--runs 50 --set start=10 --set pace=0.5",
    );
    assert_eq!(surface["means"][1][2], frames(&cell, "a")[20]["mean"]);
    let turned = "sweep - --runs 1 --surface a --range pace=0..1 --range start=0..10";
    assert_has(&piped(turned, GROWTH).text(), "with pace across");
    piped(&turned.replace("=0..1 ", "=-1..1 "), GROWTH).fails(1, "(with pace = -1, start = 0)");
}

const SHARDED: &str = "scopestats sweep m.toml --runs 1001 --range start=0..1e6 --json";

#[test]
fn shards_merge_into_the_result_of_one_process() {
    let folder = Folder::with(&[("m.toml", GROWTH)]);
    let whole = folder.shell(SHARDED).text();
    folder
        .shell(&format!(
            "for i in 0 1 2; do {SHARDED} --shard $i/3 > $i; done"
        ))
        .text();
    assert!(folder.scopestats("merge 2 0 1 --json").text() == whole);
    assert!(
        folder
            .shell("cat 1 2 0 | jq . | scopestats merge - --json")
            .text()
            == whole
    );

    let title = "m.toml, start from 0 to 1000000, merged from 3 shards\n";
    assert_has(&folder.scopestats("merge 0 1 2").text(), title);

    folder
        .scopestats("merge 0 2")
        .fails(1, "shard 1/3 is missing");
    folder
        .scopestats("merge 0 1 1 2")
        .fails(1, "shard 1/3 is given twice");
    let other = format!("{SHARDED} --shard 1/3 --seed 9 | scopestats merge 0 - 2");
    folder.shell(&other).fails(1, "another sweep");
    folder
        .shell("jq .complete=false 1 | scopestats merge 0 - 2")
        .fails(1, "cut short");
    folder
        .shell(&format!("{SHARDED} | scopestats merge -"))
        .fails(1, "not the output of");
}

#[test]
fn mpirun_spreads_a_sweep() {
    let folder = Folder::with(&[("m.toml", GROWTH)]);
    if !folder.has("mpirun.openmpi --version") {
        return;
    }
    let merged = folder.shell(&format!(
        "mpirun.openmpi --allow-run-as-root --oversubscribe -n 4 sh -c \
           'i=$OMPI_COMM_WORLD_RANK; {SHARDED} --shard $i/$OMPI_COMM_WORLD_SIZE > $i.json' >&2
         scopestats merge ?.json --json"
    ));
    assert!(merged.text() == folder.shell(SHARDED).text());
}

#[test]
fn ctrl_c_leaves_the_result_of_fewer_runs() {
    let folder = Folder::with(&[("m.toml", GROWTH)]);
    // SIGINT is the second bit of the mask of caught signals.
    let outcome = folder.shell(
        "scopestats sweep m.toml --runs 4e9 --tile 500 --backend cpu --json &
         until grep -q 'SigCgt:.*[2367abef]$' /proc/$!/status &&
               [[ $(cat /proc/$!/comm) == scopestats && $(cut -d' ' -f14 /proc/$!/stat) -gt 20 ]]; do sleep 0.05; done
         kill -INT $!; wait $!",
    );
    let partial: Value = serde_json::from_str(&outcome.stdout).unwrap();
    outcome.fails(130, "interrupted");
    assert_eq!(partial["complete"], false);
    assert!(partial["metrics"] == sweep(GROWTH, &format!("--runs {}", partial["runs"]))["metrics"]);
}

#[test]
fn auto_leaves_a_missing_gpu_alone_and_gpu_says_that_it_is_missing() {
    let folder = Folder::with(&[("m.toml", GROWTH)]);
    let sweep =
        "VK_DRIVER_FILES=none VK_ICD_FILENAMES=none scopestats sweep m.toml --runs 9 --json";
    assert_eq!(folder.shell(sweep).json()["backend"], "cpu");
    folder
        .shell(&format!("{sweep} --backend gpu"))
        .fails(1, "no Vulkan adapter");
}

#[test]
fn the_driver_is_quiet_without_a_desktop() {
    if has_gpu() {
        let sweep = "env -u XDG_RUNTIME_DIR scopestats sweep m.toml --runs 1 --backend gpu";
        let outcome = Folder::with(&[("m.toml", GROWTH)]).shell(sweep);
        assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    }
}

#[test]
fn the_table_says_what_ran_and_gives_quantiles() {
    for backend in backends() {
        let text = piped(
            &format!("sweep - --runs 8 --backend {backend}"),
            shipped("cafe"),
        )
        .text();
        assert_has(
            &text,
            &format!("8 runs. Back end: {backend} (it was asked for"),
        );
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_has(
            &words,
            "waiting frame time samples mean min p5 p25 p50 p75 p95 p99 max 0 0 8 0 0",
        );
    }
}

/// Large tiles follow the changes in a count, and small ones count each frame afresh.
#[test]
fn a_metric_of_one_place_is_the_same_in_large_tiles_and_small() {
    let model = "dt = 1\ntime = 14\nparameters.k = 3
        places = { slow = 2, fast = 0, high = 1022 }
        transitions = [
            { inputs.slow = 1, rate = 0.2 },
            { reads.slow = 1, outputs.fast = 1, rate = 2 },
            { reads.slow = 1, outputs.high = 1, rate = 0.02 },
        ]
        [metrics]
        slow = 'slow'\nfast = 'fast'\nhigh = 'high'\nshare = '1 - slow / 7'
        swept = 'slow * k'\npole = '1 / (fast - 20)'";
    for sample in ["active", "all"] {
        let model = format!("sample = '{sample}'\n{model}");
        let flags = "--runs 2100 --range k=1..4 --backend cpu --threads 1";
        let [large, small] =
            ["--tile 5000", "--tile 500"].map(|tile| sweep(&model, &format!("{flags} {tile}")));
        assert!(large == small);
    }
}
