//! What `summary`, `diff` and the process itself say of a pool, in both modes.

mod incomplete;

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};

use crate::harness::{Build, Folder, Launch, assert_contains};
use crate::skip;

const MODES: [&str; 2] = ["trace", "summary"];
const LWIP_RULES: &str = "rule allocator first-fit; rule header 8; rule align 4; rule min-block 12";

/// `script` has `;` or newlines between its lines.
fn scripted(folder: &Folder, script: &str, mode: &str) -> Launch {
    fs::write(folder.join("script"), script.replace("; ", "\n") + "\n").unwrap();
    (folder.profiled("holders.c", "script")).env("SCOPESTATS_MODE", mode)
}

fn record(script: &str, mode: &str) -> Folder {
    let folder = Folder::new();
    scripted(&folder, script, mode).succeed();
    folder
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn summary(folder: &Folder, options: &str) -> Value {
    parse(
        &folder
            .cli(&format!("summary . --json {options}"))
            .succeed()
            .stdout,
    )
}

fn text(folder: &Folder) -> String {
    folder.cli("summary .").succeed().stdout
}

/// Each holder's name, blocks and size.
fn held(holders: &Value) -> Value {
    let rows = holders.as_array().unwrap().iter();
    rows.map(|it| json!([it["name"], it["count"], it["size"]]))
        .collect()
}

fn lwip_log(name: &str) -> Option<String> {
    let path = format!("../shared/data/lwip/{name}");
    let log = fs::read_to_string(&path).ok();
    skip::unless(log.is_some(), &path);
    log
}

/// The hog takes most, a small block makes the peak, and the audit leaks.
const STORY: &str = "capacity 1000; rule allocator first-fit; start; begin main; \
    a 1 400 hog; begin retry; a 2 300 hog; end; a 3 100 audit; a 4 88 ack; f 4; f 1; \
    begin send; x 500; end; w 10 2000; r 3 3 90; f 2; end";

#[test]
fn every_way_of_asking_tells_the_same_story() {
    for mode in MODES {
        let folder = Folder::new();
        let own = scripted(&folder, &format!("{STORY}; stop; json"), mode).succeed();
        let read = summary(&folder, "");
        assert_eq!(parse(&own.stdout)["pools"], read["pools"], "{mode}");
        assert_eq!(read["status"]["healthy"], false);

        let pool = &read["pools"][0];
        assert_eq!([&pool["peak"], &pool["capacity"]], [888, 1000]);
        assert_eq!(
            held(&pool["holders"]),
            json!([["hog", 2, 700], ["audit", 1, 100], ["ack", 1, 88]])
        );
        let paths = pool["holders"][0]["paths"].as_array().unwrap().iter();
        let names = |it: &Value| {
            Value::from_iter(it.as_array().unwrap().iter().map(|it| it["name"].clone()))
        };
        assert_eq!(
            Value::from_iter(paths.map(|it| json!([names(&it["path"]), it["size"]]))),
            json!([[["main", "hog"], 400], [["main", "retry", "hog"], 300]])
        );
        assert_eq!(held(&pool["live"]), json!([["audit", 1, 90]]));
        assert_eq!(
            held(&pool["failures"]["first"]["holders"]),
            json!([["hog", 1, 300], ["audit", 1, 100]])
        );
        assert_eq!(
            [&pool["lifetimes"]["count"], &pool["waits"]["total_ns"]],
            [3, 2000]
        );
        assert_eq!(
            [&pool["lower_bounds"], &pool["unavailable"]],
            [&Value::Null; 2]
        );

        let text = text(&folder);
        let opening = text.lines().nth(1).unwrap();
        assert_contains(
            opening,
            "heap failed a request: send (script:1), within main, asked for 500 B",
        );
        assert_contains(
            opening,
            "with 600 B of 1,000 B free; the largest free block was 400 B",
        );
    }
}

#[test]
fn a_filter_changes_no_holder() {
    let folder = Folder::new();
    scripted(&folder, STORY, "trace")
        .env("SCOPESTATS_FILTER", "retry")
        .succeed();
    let pool = &summary(&folder, "--filter nothing")["pools"][0];
    assert_eq!(
        held(&pool["holders"]),
        json!([["hog", 2, 700], ["audit", 1, 100], ["ack", 1, 88]])
    );
    assert_eq!(pool["failures"]["first"]["name"], "send");
}

#[test]
fn a_deep_path_keeps_its_innermost_scopes() {
    let script = format!("start; {}a 1 8 leaf", "begin descend; ".repeat(70));
    let deep = &summary(&record(&script, "summary"), "")["pools"][0]["live"][0]["paths"][0];
    assert_eq!(
        (&deep["path"][63]["name"], &deep["is_cut"]),
        (&json!("leaf"), &json!(true))
    );
}

#[test]
fn each_ending_has_its_verdict() {
    for (calls, healthy, words) in [
        ("a 1 8; f 1", true, "Health: healthy"),
        ("w 8 100", true, "1 wait (100 ns in all"),
        ("a 1 8 audit", false, "Health: blocks still held"),
        (
            "a 1 8 audit; a 2 8 audit",
            false,
            "2 blocks (16 B) still held at the end, by audit",
        ),
        (
            "a 1 8; f 1; begin close; f 1; end",
            false,
            "1 double free, by close (script:1)",
        ),
        (
            "a 1 8; a 1 8 again; f 1",
            false,
            "id of a block that was still held, by again",
        ),
        ("f 7; a 1 8; f 1", true, "peak at least 8 B"),
        ("queue 8", false, "asked for 1 at"),
        (
            "queue 8",
            false,
            "the last sample before it had 8 of 8 in use",
        ),
        (
            "x 8",
            false,
            "how much was free is unknown, as the host set no capacity",
        ),
        (
            "ring 3; capacity 9; a 1 8; x 8; f 1",
            false,
            "heap on ring 3 failed",
        ),
    ] {
        for mode in MODES {
            let folder = record(&format!("start; {calls}"), mode);
            assert_eq!(
                summary(&folder, "")["status"]["healthy"],
                healthy,
                "{calls}"
            );
            assert_contains(&text(&folder), words);
        }
    }
}

#[test]
fn the_largest_free_block_is_never_guessed() {
    let calls = "a 1 30; a 2 30; a 3 30; f 2";
    for (rules, request, free, largest) in [
        ("flush", 35, json!(40), "the host declared no allocator"),
        ("rule allocator slots; rule reserved 1", 50, json!(39), "39"),
        (
            "rule allocator best-fit; rule header 2",
            35,
            json!(36),
            "30",
        ),
        (
            "rule allocator first-fit",
            20,
            json!(40),
            "would have granted the request",
        ),
        (
            "rule allocator first-fit; rule header 9",
            35,
            json!(22),
            "refused an earlier request",
        ),
        (
            "rule allocator slots; start; capacity 200",
            35,
            json!(null),
            "capacity changed",
        ),
    ] {
        let start = if rules.contains("start") {
            "flush"
        } else {
            "start"
        };
        let script = format!("capacity 100; {rules}; {start}; {calls}; x {request}");
        let first = &summary(&record(&script, "trace"), "")["pools"][0]["failures"]["first"];
        assert_eq!(first["free"], free, "{rules}");
        match largest.parse::<u64>() {
            Ok(largest) => assert_eq!(first["largest_free"], largest, "{rules}"),
            Err(_) => {
                assert_eq!(first["largest_free"], Value::Null);
                assert_contains(
                    first["unavailable"]["largest_free"].as_str().unwrap(),
                    largest,
                );
            }
        }
    }
}

#[test]
fn lwips_holders_at_the_peak_are_those_of_its_log() {
    for name in ["heap-web18.log", "pool-tcp_seg-bulk.log"] {
        let Some(log) = lwip_log(name) else { return };
        let (mut blocks, mut at_peak, mut peak) = (HashMap::new(), HashMap::new(), 0);
        for line in log.lines() {
            match Vec::from_iter(line.split(' '))[..] {
                ["a", id, size, site] => blocks.insert(id, (size.parse::<u64>().unwrap(), site)),
                [_, id, ..] => blocks.remove(id),
                _ => panic!("{line}"),
            };
            let level = blocks.values().map(|it| it.0).sum();
            if level > peak {
                (peak, at_peak) = (level, blocks.clone());
            }
        }
        for mode in MODES {
            let pool = &summary(&record(&format!("start\n{}", log.trim()), mode), "")["pools"][0];
            assert_eq!(pool["peak"], peak);
            let mut sum = 0;
            for holder in pool["holders"].as_array().unwrap() {
                let own = at_peak.values().filter(|it| holder["name"] == it.1);
                let (count, size) = own.fold((0, 0), |sum, it| (sum.0 + 1, sum.1 + it.0));
                assert_eq!([&holder["count"], &holder["size"]], [count, size]);
                sum += size;
            }
            assert_eq!(sum, peak);
        }
    }
}

/// The replay must grant all that lwIP granted at that size, and refuse what it refused.
#[test]
fn each_real_failure_of_lwips_heap_is_explained() {
    let Some(outcomes) = lwip_log("outcomes.json") else {
        return;
    };
    let log = lwip_log("heap-web.log").unwrap();
    let outcomes = parse(&outcomes);
    let failures = outcomes["heap-web.log"].as_array().unwrap().iter();
    for outcome in failures.filter(|it| it["fits"] == false) {
        let lines = Vec::from_iter(log.lines());
        let mut allocations = (0..lines.len()).filter(|&it| lines[it].starts_with('a'));
        let at = allocations
            .nth(outcome["allocation"].as_u64().unwrap() as usize - 1)
            .unwrap();
        let request: u64 = lines[at].split(' ').nth(2).unwrap().parse().unwrap();
        let (size, before) = (&outcome["size"], lines[..at].join("\n"));
        let script = format!("capacity {size}; {LWIP_RULES}; start; {before}; x {request}");
        let first = &summary(&record(&script, "summary"), "")["pools"][0]["failures"]["first"];
        let [free, largest] = ["free", "largest_free"].map(|it| first[it].as_u64().unwrap());
        assert!(largest < request && largest <= free, "{first}");
    }
}

#[test]
fn a_reset_starts_from_what_is_held_and_leaves_the_file_whole() {
    let script = "start; peak; a 1 50 old; a 2 900 old; x 70; f 2; peak; reset; peak; \
        a 3 20 new; f 1; json; stop; peak";
    for mode in MODES {
        let folder = Folder::new();
        let printed = scripted(&folder, script, mode).succeed().stdout;
        let lines = Vec::from_iter(printed.lines());
        assert_eq!(
            [lines[0], lines[1], lines[2], lines[4]],
            ["0", "950", "50", "70"]
        );
        let own = parse(lines[3]);
        assert_eq!(
            held(&own["pools"][0]["holders"]),
            json!([["old", 1, 50], ["new", 1, 20]])
        );
        assert_eq!(held(&own["pools"][0]["live"]), json!([["new", 1, 20]]));
        assert_eq!(own["pools"][0]["failures"]["count"], 0);
        let pool = &summary(&folder, "")["pools"][0];
        assert_eq!(held(&pool["holders"]), json!([["old", 2, 950]]));
        assert_eq!(pool["failures"]["count"], 1);
    }
}

#[test]
fn cpp_reads_its_pools() {
    Folder::new()
        .program(&Build::of("summary_object.cpp"), "pool")
        .succeed();
}

#[test]
fn blocks_that_pass_between_threads_add_up_exactly() {
    for mode in MODES {
        let folder = Folder::new();
        let launch = folder.profiled("holders.c", "threads 20000");
        let printed = launch.env("SCOPESTATS_MODE", mode).succeed().stdout;
        let lines = Vec::from_iter(printed.lines().map(parse));
        let pool = &summary(&folder, "")["pools"][0];
        assert_eq!(
            [&pool["peak"], &pool["live"][0]["size"]],
            [&lines[0], &lines[1]]
        );
        assert_eq!((&lines[2]["pools"][0], &pool["misuse"]), (pool, &json!([])));
    }
}

#[test]
fn the_gate_judges_peaks_leaks_failures_and_misuse() {
    let base = "start; a 1 100 cache; a 2 100 work; f 2";
    let old = record(base, "summary");
    let gate = |more: &str, options: &str| {
        let new = record(&format!("{base}; {more}"), "trace");
        let launch = old
            .cli("diff . --fail-above 10")
            .arg(new.join(""))
            .args(options);
        launch.run()
    };
    let others = "--gate peaks,leaks,failures,misuse";
    assert!(gate("a 3 105; f 3", others).status.success());
    for (more, part, message) in [
        ("a 3 200 burst; f 3", "peaks", "peak of heap grew: +50.0%"),
        (
            "a 3 1 audit",
            "leaks",
            "blocks left held in heap grew: +100.0%",
        ),
        ("r 1 1 150", "leaks", "size left held in heap grew: +50.0%"),
        ("x 5", "failures", "failures of heap grew: from 0"),
        ("queue 8", "failures", "failures of queue grew: from 0"),
        ("f 2", "misuse", "wrong calls to heap grew: from 0"),
    ] {
        assert_contains(&gate(more, "").stderr, message);
        assert!(!gate(more, &format!("--gate {part}")).status.success());
        let rest = others
            .replace(&format!("{part},"), "")
            .replace(&format!(",{part}"), "");
        assert!(gate(more, &rest).status.success(), "{more}");
    }
    assert_contains(&gate("a 3 200 burst; f 3", "").stdout, "burst (script:1)");
}
