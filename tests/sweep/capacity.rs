//! `scopestats capacity`, against what real runtimes did at each size.

use serde_json::{Value, json};

use crate::c_api::built;
use crate::nets::backends;
use crate::support::{Folder, TRACE, assert_has, columns, piped, shared};

const KIB: u64 = 1024;
const DEADLOCK: i32 = 3;

fn runtime() -> Folder {
    built("examples/runtime/*.c")
}

/// Records a run, and gives the finding about its heap. `flags` name the ring.
fn heap(folder: &Folder, run: &str, flags: &str) -> Value {
    folder
        .shell(&format!("./program --passes 1 {run} || true"))
        .text();
    let answer = folder.scopestats(&format!("capacity . --json --resource heap {flags}"));
    answer.json()["resources"][0].take()
}

pub fn verdicts(finding: &Value) -> Vec<Option<bool>> {
    let sizes = finding["sizes"].as_array().unwrap();
    sizes.iter().map(|it| it["fits"].as_bool()).collect()
}

pub fn bounds(finding: &Value) -> Value {
    columns(&json!([finding]), "exact lower_bound minimum safe_from")[0].take()
}

#[test]
fn what_simpler_did_at_each_size_is_predicted() {
    for (file, flags, deadlocks, runs) in [
        ("v4pr_pa_task", "heap --ring 2", "4K,5K,6K,7K", "8K,9K,10K"),
        (
            "v4pr_pa_task_heap16384",
            "heap --ring 2",
            "4K,5K,6K,7K",
            "8K,9K,10K",
        ),
        ("v4pr_pa_task", "task_window --ring 2", "4", "8"),
        ("pa_default", "task_window --ring 2", "4", "8"),
        ("nest_default", "task_window --ring 3", "16", "32"),
    ] {
        let Some(trace) = shared(&format!("simpler/{file}.jsonl")) else {
            return;
        };
        for backend in backends() {
            for (sizes, fits) in [(deadlocks, false), (runs, true)] {
                let flags = format!("--backend {backend} --resource {flags} --sizes {sizes}");
                let answer = piped(&format!("capacity - --json {flags}"), &trace).json();
                let expected = vec![Some(fits); sizes.split(',').count()];
                assert_eq!(
                    verdicts(&answer["resources"][0]),
                    expected,
                    "{file} {flags}"
                );
            }
        }
    }
}

#[test]
fn simplers_poorer_traces_give_bounds_or_decline() {
    for (file, flags, expected, cause) in [
        (
            "pa_default",
            "heap --ring 2",
            json!([false, 5120, null, 10240]),
            "--scope-stats-task",
        ),
        (
            "pa_default",
            "dep_pool --ring 2",
            json!([false, 5, null, null]),
            "released late",
        ),
        (
            "pa_heap5120_fatal",
            "heap --ring 2",
            json!([false, 5120, null, null]),
            "did not finish",
        ),
        (
            "v4pr_pa_filter157",
            "heap --ring 1",
            json!([false, null, null, null]),
            "no filter",
        ),
    ] {
        let Some(trace) = shared(&format!("simpler/{file}.jsonl")) else {
            return;
        };
        let answer = piped(&format!("capacity - --json --resource {flags}"), &trace).json();
        let finding = &answer["resources"][0];
        assert_eq!(bounds(finding), expected, "{file} {flags}");
        assert_has(finding["reason"].as_str().unwrap(), cause);
        assert_eq!(finding["slowdown"]["available"], false);
    }
}

/// The outcomes are those of simpler's own runtime on this workload.
#[test]
fn sizes_that_fail_above_the_minimum_are_found() {
    let folder = runtime();
    for (size, backend) in ["1M", "15K", "19K"].iter().zip(backends().iter().cycle()) {
        let run = format!("--plan 9K/8K/7K/3K,9K --heap {size} --scope-stats-task");
        let finding = heap(
            &folder,
            &run,
            &format!("--sizes 14K..19K:1K,21K --backend {backend}"),
        );
        assert_eq!(
            bounds(&finding),
            json!([true, 15 * KIB, 15 * KIB, 19 * KIB])
        );
        let expected = [false, true, true, false, false, true, true];
        assert_eq!(verdicts(&finding), expected.map(Some));
        assert_eq!(
            columns(&finding["failing"], "from to name task_id"),
            json!([[17 * KIB, 19 * KIB - 1, "step", 5]])
        );
    }
    let text = folder.scopestats("capacity .").text();
    assert_has(&text, "Larger sizes that deadlock");
    assert_has(
        &text,
        "heap=24K       # now 19K; needs 19K, plus 25% headroom; adds 20.0 KiB",
    );
}

#[test]
fn forty_predictions_for_the_example_runtime_come_true() {
    let folder = runtime();
    folder
        .shell("./program --passes 1 --scope-stats-task")
        .text();
    let answer = folder
        .scopestats("capacity . --json --resource heap --sizes 40K..79K:1K")
        .json();
    let rings = answer["resources"].as_array().unwrap();
    let mut outcomes = Vec::new();
    for (index, kib) in (40..80).enumerate() {
        let sizes = rings
            .iter()
            .map(|ring| (&ring["ring"], &ring["sizes"][index]));
        let failures = sizes.filter(|(_, it)| it["fits"] != true);
        let first = failures.min_by_key(|(_, it)| it["task_id"].as_u64());
        let real = folder.shell(&format!("./program --passes 1 --heap {kib}K"));
        match first {
            Some((ring, size)) => {
                real.fails(
                    DEADLOCK,
                    &format!(
                        "ring {ring}'s heap can never fit task {}\n",
                        size["task_id"]
                    ),
                );
            }
            None => _ = real.text(),
        }
        outcomes.push(first.is_none());
    }
    assert!(outcomes.contains(&false) && outcomes.contains(&true) && !outcomes.is_sorted());
}

#[test]
fn the_advice_runs_and_holds_for_every_run_given() {
    let folder = runtime();
    for seed in [1, 2] {
        let run = format!(
            "./program --passes 1 --seed {seed} --scope-stats-task --scope-stats-out {seed}"
        );
        folder.shell(&run).text();
    }
    let answer = folder.scopestats("capacity 1 2 --json --headroom 0").json();
    let for_all = |resource: &str| {
        let mut lines = answer["advice"].as_array().unwrap().iter();
        lines
            .find(|it| it["resource"] == resource && it["ring"].is_null())
            .unwrap()
    };
    let [window, heap] =
        ["task_window", "heap"].map(|it| for_all(it)["recommended"].as_u64().unwrap());
    assert_eq!(for_all("heap")["saved"], 4 * (128 * KIB - heap));
    let runs = |window, heap| {
        let run =
            |seed| format!("./program --passes 1 --seed {seed} --window {window} --heap {heap}");
        folder.shell(&format!("{} && {}", run(1), run(2))).code == Some(0)
    };
    assert!(runs(window, heap));
    assert!(!runs(window / 2, heap) && !runs(window, heap - 1));
}

#[test]
fn each_lack_in_a_recording_is_named_with_its_cure() {
    let folder = runtime();
    let plan = "--plan 9K/8K/7K/3K,9K";
    let (all, none) = (
        json!([false, 12 * KIB, null, 24 * KIB]),
        json!([false, null, null, null]),
    );
    for (run, expected, cure) in [
        ("--enable-scope-stats", &all, "--scope-stats-task"),
        ("--scope-stats-task=2", &all, "--scope-stats-task"),
        (
            "--scope-stats-task --enable-scope-stats=step",
            &none,
            "no filter",
        ),
        (
            "--scope-stats-task --scope-stats-level basic",
            &none,
            "level advanced",
        ),
        (
            "--scope-stats-task --heap 17K",
            &json!([false, 9 * KIB, null, null]),
            "a size at which it runs",
        ),
    ] {
        let finding = heap(&folder, &format!("{plan} {run}"), "--ring 0");
        assert_eq!(bounds(&finding), *expected, "{run}");
        assert_has(finding["reason"].as_str().unwrap(), cure);
    }
    assert_has(
        &folder.scopestats("capacity .").text(),
        "none: this trace shows no size to be safe",
    );

    let untimed = heap(
        &folder,
        &format!("{plan} --scope-stats-task --scope-stats-clock none"),
        "--ring 0",
    );
    assert_eq!(untimed["exact"], true);
    assert_eq!(
        untimed["slowdown"],
        json!({"available": false, "reason": "the trace has no timestamps"})
    );

    folder
        .shell("./program --enable-scope-stats --scope-stats-mode summary")
        .text();
    folder
        .scopestats("capacity .")
        .fails(1, "summary mode keeps no allocations");
}

/// One scope for each task, a nanosecond apart. A span on one of two workers ends each task.
fn two_workers(tasks: u64, work_ns: u64) -> String {
    let mut lines =
        vec![json!({"version": 6, "scopestats": 1, "complete": true, "slots_max": [1000]})];
    let record = |phase, tid, ts, id: u64, head| {
        json!({"site": "a.c:1", "phase": phase, "depth": 0, "ring": 0, "tid": tid, "ts": ts,
            "task_id": id, "span_id": id, "slots_start": 0, "slots_end": head})
    };
    for id in 1..=tasks {
        lines.push(record("begin", 1, 0, 0, id - 1));
        lines.extend(["task", "span_begin"].map(|phase| record(phase, 1, 0, id, id)));
        lines.push(record("end", 1, 0, 0, id));
    }
    let done = |id: u64| record("span_end", 2 + id % 2, id.div_ceil(2) * work_ns, id, 0);
    lines.extend((1..=tasks).map(done));
    lines.iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn one_slot_halves_the_speed_of_two_workers() {
    let answer = piped(
        "capacity - --json --sizes 1,2,10 --headroom 0",
        two_workers(10, 1000),
    )
    .json();
    assert_eq!(
        columns(
            &answer["resources"][0]["slowdown"]["sizes"],
            "size slowdown stalls stalled_ns"
        ),
        json!([[1, 2.0, 9, 9000], [2, 1.0, 4, 4000], [10, 1.0, 0, 0]])
    );
    assert_has(
        &piped(
            "capacity - --headroom 0 --release scope",
            two_workers(10, 1000),
        )
        .text(),
        "slots=1  # now 1000; needs 1 if the assumed rules hold, plus 0% headroom; saves 999; \
         takes 2.00x the time; full speed from 2\n",
    );
}

#[test]
fn the_risk_is_the_share_of_orders_that_really_deadlock() {
    let folder = runtime();
    let scopes = ["9K", "8K", "7K", "3K,9K"];
    let orders = (0..256).map(|it: usize| [0, 2, 4, 6].map(|shift| scopes[it >> shift & 3]));
    let orders = orders.filter(|order| scopes.iter().all(|it| order.contains(it)));
    let deadlocks = |order: &[&str; 4]| {
        let run = format!("./program --passes 1 --heap 15K --plan {}", order.join("/"));
        folder.shell(&run).code == Some(DEADLOCK)
    };
    let real = orders.filter(deadlocks).count() as f64 / 24.0;
    assert!(real > 0.0 && real < 1.0);

    let run = format!("--plan {} --scope-stats-task", scopes.join("/"));
    let risk =
        heap(&folder, &run, "--sizes 11K,15K,21K --risk 20k --threads 1")["risk"]["sizes"].take();
    assert_eq!(
        (&risk[0]["deadlock_share"], &risk[2]["deadlock_share"]),
        (&json!(1.0), &json!(0.0))
    );
    assert!(
        (risk[1]["deadlock_share"].as_f64().unwrap() - real).abs() < 0.015,
        "{real} {risk}"
    );
    let bins = risk[2]["stalls"]["bins"].as_array().unwrap();
    assert_eq!(bins.iter().filter_map(Value::as_u64).sum::<u64>(), 20_000);

    let flags = "capacity . --json --resource heap --sizes 11K,15K,21K --risk 20k --threads 3";
    assert_eq!(
        folder.scopestats(flags).json()["resources"][0]["risk"]["sizes"],
        risk
    );
}

#[test]
fn flags_override_the_declared_rules() {
    let folder = runtime();
    folder
        .shell("./program --plan 9/8/7/3,9 --scope-stats-task")
        .text();
    for (flags, minimum, safe_from) in [
        ("heap --release scope", 15, 19),
        ("heap --allocator slots", 12, 12),
        ("heap --allocator slots --align 8", 24, 24),
        ("heap --reserved 2", 17, 21),
        ("heap --power-of-two", 16, 16),
        ("heap --smallest 17", 19, 19),
        ("task_window", 4, 4),
        ("task_window --power-of-two=no --smallest 0", 3, 3),
    ] {
        let answer = folder
            .scopestats(&format!("capacity . --json --resource {flags}"))
            .json();
        assert_eq!(
            bounds(&answer["resources"][0]),
            json!([true, minimum, minimum, safe_from]),
            "{flags}"
        );
    }
}

#[test]
fn the_recorded_tail_can_stand_for_the_releases() {
    let flags = "capacity - --json --release tail";
    let answer = piped(flags, two_workers(10, 1000)).json();
    assert_eq!(bounds(&answer["resources"][0]), json!([true, 10, 10, 10]));
    let text = piped("capacity - --release tail --sizes 9", two_workers(10, 1000)).text();
    assert!(
        text.contains("would wait") && !text.contains("deadlock"),
        "{text}"
    );
}

#[test]
fn shared_rings_drops_and_levels_are_never_called_safe() {
    let trace = two_workers(4, 10);
    let on_another_thread = r#"{"site":"b.c:1","phase":"task","task_id":9,"ring":0,"tid":7,"slots_start":0,"slots_end":5}"#;
    let gap = r#"{"site":"<root>:0","phase":"dropped","ring":0,"tid":1,"count":2}"#;
    let lone_end = r#"{"site":"b.c:2","phase":"end","depth":0,"ring":0,"tid":7}"#;
    for (trace, cause) in [
        (format!("{trace}{lone_end}\n"), "records are missing"),
        (format!("{trace}{on_another_thread}\n"), "several threads"),
        (format!("{trace}{gap}\n"), "records are missing"),
        (format!("{trace}{{torn\n"), "records are missing"),
        (
            trace.split_once('\n').unwrap().1.to_owned(),
            "no metadata line",
        ),
    ] {
        let answer = piped("capacity - --json --sizes 1M", trace).json();
        let finding = &answer["resources"][0];
        assert_has(finding["reason"].as_str().unwrap(), cause);
        assert_eq!(
            (verdicts(finding), &finding["safe_from"]),
            (vec![None], &Value::Null)
        );
    }

    let answer = piped("capacity - --json --resource handles --sizes 1,1M", TRACE).json();
    let level = &answer["resources"][0];
    assert_eq!(bounds(level), json!([false, level["observed"], null, null]));
    assert_eq!(verdicts(level), [Some(false), None]);
}

#[test]
fn a_bad_question_is_refused_by_name() {
    for (flags, code, cause) in [
        (
            "--resource hep",
            1,
            "unknown resource \"hep\"; this run has",
        ),
        ("--ring 9", 1, "no record on ring 9"),
        ("--sizes 4K..1K", 2, "runs backwards"),
        ("--sizes 1..1G:1", 2, "limit of 65536 sizes"),
        ("--allocator next-fit", 2, "contiguous"),
        ("--align 0", 2, "alignment"),
        ("--headroom lots", 2, "percentage"),
    ] {
        piped(&format!("capacity - {flags}"), TRACE).fails(code, cause);
    }
}

#[test]
fn a_host_sizes_its_own_ring_through_c() {
    let folder = built("c_tests/capacity.c");
    for backend in backends() {
        let json = folder
            .shell(&format!("./program own_trace {backend}"))
            .json();
        let flags = format!("capacity . --json --sizes 15,21 --risk 30 --backend {backend}");
        assert_eq!(json, folder.scopestats(&flags).json());
        assert_eq!(bounds(&json["resources"][0]), json!([true, 15, 15, 19]));
    }
    folder.shell("./program misuse").text();
}

#[test]
fn the_manuals_walk_from_a_deadlock_to_a_size_works() {
    let folder = runtime();
    let blocks = |kind| include_str!("../../docs/rings.md").split(kind).skip(1);
    let body = |block: &'static str| block.split_once("```").unwrap().0;
    let script: String = blocks("```sh").map(body).collect();
    let text = folder
        .shell(&script.replace("\nruntime ", "\n./program "))
        .text();
    assert_has(&text, "deadlock: ring 0's heap");
    // How much was in use at once, and the cost in time, depend on the workers' pace.
    let shown = body(blocks("```text").next().unwrap()).lines();
    (shown.filter(|line| !line.contains("36K") && *line != "…"))
        .for_each(|it| assert_has(&text, it));
}
