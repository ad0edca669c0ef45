//! Queues that several threads share, against what a real one did at each size.

use serde_json::{Value, json};

use crate::c_api::built;
use crate::support::{Folder, assert_has, columns, piped};

/// The most that `c_tests/queue.c` holds: five rounds of 800, less 600 for each of the first four.
const PEAK: u64 = 1600;

/// How many messages were lost, and how many had to wait.
fn run(folder: &Folder, size: u64, rule: &str, flags: &str) -> Vec<u64> {
    let printed = folder.shell(&format!("timeout 180 ./program run {size} {rule} {flags}"));
    let printed = printed.text();
    Vec::from_iter(printed.split_whitespace().map(|it| it.parse().unwrap()))
}

fn ask(folder: &Folder, flags: &str) -> Value {
    let answer = folder.scopestats(&format!("capacity . --json {flags}"));
    answer.json()["resources"][0].take()
}

#[test]
fn each_size_loses_what_was_predicted_with_or_without_a_clock() {
    let folder = built("c_tests/queue.c");
    let sizes = [1, 500, 700, 1000, PEAK - 1, PEAK];
    let listed = sizes.map(|it| it.to_string()).join(",");
    for rule in ["fail", "drop-new", "drop-old"] {
        let real = sizes.map(|size| (size == PEAK, run(&folder, size, rule, "")[0]));
        for flags in ["", "--scope-stats-clock none"] {
            run(
                &folder,
                4096,
                rule,
                &format!("--enable-scope-stats {flags}"),
            );
            let answer = ask(&folder, &format!("--sizes {listed}"));
            assert_eq!(
                columns(&answer["sizes"], "fits lost"),
                json!(real),
                "{rule}"
            );
            assert_eq!(
                answer["queue"],
                json!({"available": true, "messages": 4000})
            );
        }
    }
    let text = folder.scopestats("capacity .").text();
    assert_has(&text, "Sizes at which a queue is full");
    assert_has(&text, "one run is only a sample");
}

#[test]
fn a_recording_that_was_full_calls_no_size_safe() {
    let folder = built("c_tests/queue.c");
    for rule in ["drop-new", "drop-old", "wait"] {
        let recorded = run(&folder, 700, rule, "--enable-scope-stats");
        assert!(recorded.iter().sum::<u64>() > 0);
        let answer = ask(&folder, "--sizes 500,700,1000,1M");
        assert_eq!(answer["safe_from"], json!(null));
        assert_eq!(
            columns(&answer["sizes"], "fits"),
            json!([[false], [false], [null], [null]]),
            "{rule}"
        );
        if rule != "wait" {
            assert_eq!(answer["sizes"][0]["lost"], run(&folder, 500, rule, "")[0]);
            assert_eq!(answer["sizes"][1]["lost"], recorded[0]);
        }
        assert_has(&folder.scopestats("capacity .").text(), "Advice\n  none");
    }
}

#[test]
fn a_queue_that_waits_is_full_just_below_its_peak() {
    let folder = built("c_tests/queue.c");
    run(&folder, 4096, "wait", "--enable-scope-stats");
    let answer = ask(&folder, &format!("--sizes {},{PEAK}", PEAK - 1));
    assert_eq!(answer["sizes"][0]["fits"], false);
    assert_eq!(
        answer["sizes"][1],
        json!({"size": PEAK, "fits": true, "waited_ns": 0})
    );
    assert_eq!(run(&folder, PEAK, "wait", ""), [0, 0]);
    assert!(run(&folder, PEAK - 1, "wait", "")[1] > 0);
}

/// The times are written here, since in a real run they are the scheduler's choice.
#[test]
fn a_burst_waits_until_the_consumer_has_made_room_for_its_last_message() {
    let calls = |it| [(it, 1, "alloc", it), (1000 * (it + 1), 2, "free", it)];
    let burst = || trace((0..100).flat_map(calls).collect());
    let answer = piped("capacity - --full wait --sizes 10 --json", burst()).json();
    // The 90th take is at 90 µs, and the producer's own work took 100 ns of that time.
    assert_eq!(answer["resources"][0]["sizes"][0]["waited_ns"], 89_900);
    let text = piped("capacity - --full wait --sizes 10", burst()).text();
    assert_has(&text, "would wait");
}

#[test]
fn waits_need_a_clock() {
    let folder = built("c_tests/queue.c");
    run(
        &folder,
        4096,
        "wait",
        "--enable-scope-stats --scope-stats-clock none",
    );
    let answer = ask(&folder, "--sizes 100");
    assert_eq!(answer["minimum"], PEAK);
    assert_eq!(answer["sizes"][0].get("waited_ns"), None);
    assert_has(answer["queue"]["reason"].as_str().unwrap(), "no timestamps");
    assert_has(&folder.scopestats("capacity .").text(), "no timestamps");
}

/// A pool of slots. Each call has its time, its thread, its phase and its block.
fn trace(mut calls: Vec<(u64, u64, &str, u64)>) -> String {
    let resource = json!({"name": "pool", "kind": "pool", "rules": {"allocator": "slots"}});
    let meta = json!({"version": 6, "scopestats": 2, "complete": true, "resources": [resource]});
    calls.sort_unstable();
    let line = |(seq, (ts, tid, phase, block))| {
        json!({"site": "a.c:1", "phase": phase, "_resource": "pool", "_seq": seq, "_block": block,
            "_size": 1, "ring": 0, "tid": tid, "ts": ts})
    };
    let lines = [meta]
        .into_iter()
        .chain(calls.into_iter().enumerate().map(line));
    lines.map(|it| format!("{it}\n")).collect()
}

/// One thread allocates so many blocks, and then `freer` frees them.
fn peak_of(blocks: u64, freer: u64) -> String {
    let calls = |it| [(it, 1, "alloc", it), (blocks + it, freer, "free", it)];
    trace((0..blocks).flat_map(calls).collect())
}

#[test]
fn the_advice_allows_for_the_spread_between_runs() {
    let advice = |freer| {
        let folder = Folder::with(&[]);
        for peak in [800, 850, 900, 1000, 1379] {
            let path = folder.path(&format!("{peak}.jsonl"));
            std::fs::write(path, peak_of(peak, freer)).unwrap();
        }
        let command = "capacity 800.jsonl 850.jsonl 900.jsonl 1000.jsonl 1379.jsonl";
        let answer = folder.scopestats(&format!("{command} --json")).json();
        assert_eq!(answer["resources"][0]["exact"], freer == 1);
        let line = columns(&answer["advice"], "recommended spread")[0].take();
        (line, folder.scopestats(command).text())
    };
    assert_eq!(advice(1).0, json!([1728, null]));
    let (line, text) = advice(2);
    let spread = json!({"runs": 5, "min": 800, "max": 1379, "bound": 2336});
    assert_eq!(line, json!([2432, spread]));
    assert_has(
        &text,
        "5 runs needed 800 to 1379, and 99% of runs should need at most 2336",
    );
}

#[test]
fn advice_that_the_search_keeps_below_the_spread_says_so() {
    let folder = Folder::with(&[]);
    for peak in [10, 20] {
        let trace = peak_of(peak, 2).replacen(r#""_size":1"#, r#""_size":2"#, 1);
        std::fs::write(folder.path(&format!("{peak}.jsonl")), trace).unwrap();
    }
    for (headroom, is_short) in [(25, true), (400, false)] {
        let flags = format!("--allocator buddy --reserved 1 --headroom {headroom}");
        let text = folder
            .scopestats(&format!("capacity 10.jsonl 20.jsonl {flags}"))
            .text();
        assert_eq!(text.contains("raise --headroom"), is_short, "{text}");
    }
}

#[test]
fn runs_of_a_queue_that_agree_still_leave_room_for_a_second_burst() {
    let folder = Folder::with(&[]);
    for run in ["a", "b"] {
        std::fs::write(folder.path(&format!("{run}.jsonl")), peak_of(800, 2)).unwrap();
    }
    let advised = |flags: &str| {
        let answer = folder.scopestats(&format!("capacity a.jsonl b.jsonl {flags}"));
        answer.json()["advice"][0]["recommended"].take()
    };
    assert_eq!(advised("--json"), 1024);
    assert_eq!(advised("--json --full drop-new"), 1600);
}

#[test]
fn losses_at_sizes_that_nobody_named_are_shown_for_the_fullest_run_alone() {
    let folder = Folder::with(&[]);
    for peak in [800, 1000] {
        std::fs::write(folder.path(&format!("{peak}.jsonl")), peak_of(peak, 2)).unwrap();
    }
    let sizes = |flags: &str| {
        let command = format!("capacity 800.jsonl 1000.jsonl --full drop-new{flags}");
        let text = folder.scopestats(&command).text();
        text.split_once("a queue is full").unwrap().1.to_owned()
    };
    let chosen = sizes("");
    assert!(
        chosen.contains(" 999 ") && !chosen.contains(" 799 "),
        "{chosen}"
    );
    assert_eq!(sizes(" --sizes 77").matches(" 77 ").count(), 2);
}

#[test]
fn trials_find_that_threads_which_missed_each_other_may_meet() {
    // Each of two threads holds ten blocks for 40% of the time, and never while the other does.
    let mut calls = Vec::new();
    for (turn, nth) in (0..100).flat_map(|turn| (0..10).map(move |nth| (turn, nth))) {
        let (start, tid) = (turn * 50_000 + nth, 1 + turn % 2);
        calls.extend([
            (start, tid, "alloc", nth),
            (start + 40_000, tid, "free", nth),
        ]);
    }
    let ask =
        |flags: &str| piped(&format!("capacity - --json {flags}"), trace(calls.clone())).json();
    assert_eq!(ask("--seed 1")["advice"][0]["recommended"], 13);
    let answer = ask("--risk 200 --sizes 9,10,20 --threads 1");
    assert_eq!(answer["advice"][0]["recommended"], 20);
    let risk = &answer["resources"][0]["risk"]["sizes"];
    assert_eq!(
        (&risk[0]["full_share"], &risk[2]["full_share"]),
        (&json!(1.0), &json!(0.0))
    );
    assert!((0.05..0.95).contains(&risk[1]["full_share"].as_f64().unwrap()));
    assert_eq!(ask("--risk 200 --sizes 9,10,20 --threads 2"), answer);

    let alone = piped("capacity - --risk 10", peak_of(5, 1)).text();
    assert_has(&alone, "one thread uses it");
}
