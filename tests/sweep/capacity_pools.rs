//! `scopestats capacity` for pools, recorded through the hooks.

use serde_json::{Value, json};

use crate::c_api::built;
use crate::capacity::{bounds, verdicts};
use crate::support::{Folder, assert_has, columns, piped, shared};

pub const LWIP: &str = "bytes 1000000 allocator first-fit header 8 align 4 min-block 12";
/// The second block keeps the first one's hole from being used.
const SPLINTERED: &str = "a 1 100,a 2 10,f 1,a 3 120";

pub struct Recorder(pub Folder);

impl Recorder {
    pub fn new() -> Self {
        Self(built("c_tests/pool_script.c"))
    }

    /// `arguments` and `script` are as c_tests/pool_script.c says. A comma also ends a line.
    pub fn record(&self, run: &str, arguments: &str, script: &str) -> &Folder {
        std::fs::write(self.0.path("script"), script.replace(',', "\n")).unwrap();
        let command = format!("rm -rf {run}; SCOPESTATS=1 SCOPESTATS_OUT={run} ./program");
        (self.0.shell(&format!("{command} {arguments} <script"))).text();
        &self.0
    }

    fn pool(&self, arguments: &str, script: &str, flags: &str) -> Value {
        let folder = self.record("run", arguments, script);
        folder
            .scopestats(format!("capacity run --json {flags}").trim())
            .json()["resources"][0]
            .take()
    }
}

/// Each log with its real outcomes, as `[size, fits, allocation]`.
pub fn lwip_outcomes(log: &str, most: u64) -> Option<(String, String, Value)> {
    let all: Value = serde_json::from_str(&shared("lwip/outcomes.json")?).unwrap();
    let mut outcomes = all[log].as_array().unwrap().clone();
    outcomes.retain(|it| it["size"].as_u64().unwrap() <= most);
    let sizes: Vec<_> = outcomes.iter().map(|it| it["size"].to_string()).collect();
    let flags = format!("--sizes {}", sizes.join(","));
    Some((shared(&format!("lwip/{log}"))?, flags, outcomes.into()))
}

#[test]
fn what_lwip_did_at_each_size_is_predicted() {
    let recorder = Recorder::new();
    for (log, rules, minimum, keys) in [
        ("heap-web.log", LWIP, 30008, "size fits allocation"),
        ("heap-web18.log", LWIP, 63544, "size fits allocation"),
        ("pool-tcp_seg-bulk.log", "segments 256", 24, "size fits"),
    ] {
        let Some((script, sizes, outcomes)) = lwip_outcomes(log, 64000) else {
            return;
        };
        let pool = recorder.pool(rules, &script, &sizes);
        assert_eq!(columns(&pool["sizes"], keys), columns(&outcomes, keys));
        assert_eq!(bounds(&pool), json!([true, minimum, minimum, minimum]));
        if log == "heap-web.log" {
            // lwIP's own peak is 29,844, of which 16 are rests that were too small to split off.
            assert_eq!(pool["fragmentation"], 30008 - 29844 + 16);
            let unruled = recorder.pool("bytes 64000", &script, "");
            assert!(unruled["safe_from"].as_u64().unwrap() >= minimum);
        }
    }
}

#[test]
fn the_tables_give_the_waste_the_first_failure_and_the_advice() {
    let recorder = Recorder::new();
    let folder = recorder.record("run", LWIP, SPLINTERED);
    let text = folder.scopestats("capacity run --sizes 252,256").text();
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&text, "observed overhead fragmentation minimum safe from");
    assert_has(&text, "130 18 108 256 256");
    assert_has(
        &text,
        "first-fit, a header of 8, aligned to 4, blocks of at least 12",
    );
    assert_has(&text, "252 fails pool_script.c:");
    assert_has(&text, "step 3 heap 0 256 fits");
    assert_has(
        &text,
        "heap=320 # now 1000000; needs 256, plus 25% headroom",
    );
    let slots = folder.scopestats("capacity run --json --allocator slots --header 0 --min-block 0");
    assert_eq!(slots.json()["resources"][0]["minimum"], 132);
}

/// Offsets in a heap with a header of 8, which hands out the block that was freed last. The small
/// request goes to `place`. First-fit would put it at 8, and so keep the large hole whole.
fn with_small_block_at(place: u64) -> String {
    let filled = "a 8 8,a 24 8,a 40 96,a 144 8,a 160 8,a 176 8";
    let large = if place == 8 { 40 } else { 192 };
    format!("{filled},f 8,f 40,a {place} 8,a {large} 96")
}

#[test]
fn a_declared_allocator_that_the_addresses_contradict_is_not_believed() {
    let (recorder, rules) = (Recorder::new(), "bytes 999 allocator first-fit header 8");
    let pool = recorder.pool(rules, &with_small_block_at(8), "");
    assert_eq!(bounds(&pool), json!([true, 184, 184, 184]));
    assert_eq!(pool["warning"], Value::Null);

    let pool = recorder.pool(rules, &with_small_block_at(40), "--sizes 184,999");
    assert_eq!(pool["exact"], false);
    assert_eq!(pool["minimum"], Value::Null);
    assert_eq!(pool["conditional"], Value::Null);
    assert_eq!(columns(&pool["sizes"], "fits"), json!([[null], [true]]));
    let text = recorder.0.scopestats("capacity run").text();
    assert_has(&text, "by its address, allocation 7 from pool_script.c:");
    assert_has(&text, "give its code with --replay");

    // A flag asks what that allocator would need.
    let pool = recorder.pool(rules, &with_small_block_at(40), "--allocator first-fit");
    assert_eq!(bounds(&pool), json!([true, 184, 184, 184]));
    assert_has(pool["warning"].as_str().unwrap(), "may need more");
    let pool = recorder.pool(rules, &with_small_block_at(40), "--allocator best-fit");
    assert_eq!(pool["warning"], Value::Null);
}

#[test]
fn a_header_that_shows_in_the_addresses_is_pointed_out() {
    let (recorder, script) = (Recorder::new(), with_small_block_at(8));
    for rules in ["bytes 999", "bytes 999 allocator first-fit"] {
        let pool = recorder.pool(rules, &script, "");
        assert_has(pool["warning"].as_str().unwrap(), "at least 8 more");
    }
    // These ids overlap, lie too far apart, and never come back to room that was freed.
    for script in [
        "a 1 8,a 2 9,f 1,a 1 8",
        "a 1000 8,a 2000 9,f 1000,a 1000 8",
        "a 100 8,a 200 9,f 100,a 300 8",
    ] {
        let pool = recorder.pool("bytes 999 allocator first-fit", script, "");
        assert_eq!(pool["warning"], Value::Null, "{script}");
    }
}

#[test]
fn a_best_fit_heap_can_fail_above_its_minimum() {
    // At 15, the fourth block goes into the first one's hole, which then can't grow to hold the fifth.
    let script = "a 1 4,a 2 2,f 1,a 3 5,a 4 3,f 2,a 5 5";
    let recorder = Recorder::new();
    let pool = recorder.pool("bytes 100 allocator best-fit", script, "");
    assert_eq!(bounds(&pool), json!([true, 14, 14, 16]));
    let failing = columns(&pool["failing"], "from to allocation");
    assert_eq!(failing, json!([[15, 15, 5]]));
    let text = recorder.0.scopestats("capacity run").text();
    assert_has(&text, "Larger sizes that fail");
}

#[test]
fn a_buddy_heap_that_fits_between_powers_of_two_says_nothing_of_the_next() {
    // At 7, the small blocks stay out of the half that the last one needs. At 8 they don't.
    let script = "a 1 1,a 2 1,a 3 2,a 4 1,f 3,f 2,a 5 4";
    let recorder = Recorder::new();
    let pool = recorder.pool("bytes 64 allocator buddy", script, "--sizes 7,8,16,20");
    assert_eq!(bounds(&pool), json!([true, 16, 16, 16]));
    assert_eq!(
        columns(&pool["sizes"], "fits allocation"),
        json!([[false, 4], [false, 5], [true, null], [true, null]])
    );
    let strict = recorder.pool(
        "bytes 64 allocator buddy power-of-two yes",
        script,
        "--sizes 20",
    );
    assert_eq!(verdicts(&strict), [Some(false)]);
    let ran_in_7 = recorder.pool("bytes 7 allocator buddy", script, "--sizes 7,8");
    assert_eq!(ran_in_7["minimum"], 7);
    assert_eq!(verdicts(&ran_in_7), [Some(true), Some(false)]);
}

#[test]
fn a_queue_with_no_allocator_has_its_losses_at_any_size() {
    let script = "a 1 3,a 2 3,a 3 5,f 1,f 2,f 3";
    let pool = Recorder::new().pool("bytes 99 full drop-new", script, "--sizes 3,7,99");
    assert_eq!(columns(&pool["sizes"], "lost"), json!([[2], [1], [0]]));
}

#[test]
fn a_pool_keeps_its_allocator_after_a_double_free() {
    let (recorder, script) = (Recorder::new(), "a 1 6,f 1,f 1,w 0 3,a 2 3");
    let pool = recorder.pool("bytes 99 allocator first-fit", script, "");
    assert_eq!(pool["rules"]["allocator"], "first-fit");
    assert_eq!(pool["lower_bound"], 6);
}

#[test]
fn the_advice_for_a_leak_says_that_a_longer_run_needs_more() {
    let recorder = Recorder::new();
    let rounds = |more: &str| {
        Vec::from_iter(
            (10..30).map(|id| format!("a 0 1,f 0{}", more.replace('#', &id.to_string()))),
        )
    };
    let start_and_end = format!("a 1 1,a 2 1,{},a 3 1", rounds("").join(","));
    for (script, leaks) in [(rounds(",a # 1").join(","), true), (start_and_end, false)] {
        let folder = recorder.record("run", "slots 99", &script);
        let text = folder.scopestats("capacity run").text();
        assert_eq!(text.contains("a longer run would need more"), leaks);
    }
}

#[test]
fn the_advice_names_another_instance_that_ran_out() {
    let recorder = Recorder::new();
    for (call, limited_by) in [
        ("x 0 1", json!("heap[1]")),
        ("w 0 1", json!("heap[1]")),
        ("f 1", Value::Null),
    ] {
        let script = format!("a 1 1,f 1,i 1,a 1 1,{call}");
        let folder = recorder.record("run", "slots 9", &script);
        let answer = folder.scopestats("capacity run --ring 0 --json").json();
        assert_eq!(answer["advice"][0]["limited_by"], limited_by);
        let text = folder.scopestats("capacity run").text();
        assert_eq!(text.contains("only while heap[1]"), !limited_by.is_null());
    }
}

#[test]
fn with_no_allocator_the_advice_is_safe_under_each() {
    let recorder = Recorder::new();
    let pool = recorder.pool("bytes 1000", SPLINTERED, "--sizes 129,130,255,256");
    assert_eq!(bounds(&pool), json!([false, 130, null, 256]));
    assert_eq!(verdicts(&pool), [Some(false), None, None, Some(true)]);
    assert_eq!(pool["conditional"]["allocator"], "first-fit");
    assert_eq!(pool["conditional"]["safe_from"], 230);
    let text = recorder.0.scopestats("capacity run").text();
    assert_has(&text, "with no header or rounding (assumed");
    assert_has(&text, "give --allocator first-fit");
}

#[test]
fn a_flawed_recording_gives_a_lower_bound_and_the_cause() {
    let recorder = Recorder::new();
    for (script, least, cause) in [
        ("a 1 6,a 2 3,x 0 4,f 1,f 2", 13, "a request failed"),
        ("a 1 6,a 2 3,f 1,w 0 4,a 3 4", 11, "had to wait"),
        ("a 1 6,f 7,a 2 3", 9, "did not allocate"),
        ("a 1 6,f 1,f 1,a 2 3", 6, "freed twice"),
        ("a 1 6,a 2 3,a 1 1", 6, "while it was held"),
    ] {
        let pool = recorder.pool("bytes 10 allocator slots", script, "--sizes 5,100");
        assert_eq!(bounds(&pool), json!([false, least, null, null]), "{script}");
        assert_eq!(verdicts(&pool), [Some(false), None]);
        assert_has(pool["reason"].as_str().unwrap(), cause);
    }
    for (script, cause) in [("a 1 11", "check the rules"), ("a 1 -1,a 2 -1", "2^62")] {
        let pool = recorder.pool("bytes 10 allocator first-fit", script, "");
        assert_eq!(bounds(&pool), json!([false, null, null, null]), "{script}");
        assert_has(pool["reason"].as_str().unwrap(), cause);
    }
    let folder = recorder.record("run", LWIP, SPLINTERED);
    let cut = folder.shell("head -n -3 run/*/*.jsonl").text();
    let answer = piped("capacity - --json", cut).json();
    assert_eq!(
        bounds(&answer["resources"][0]),
        json!([false, 128, null, null])
    );
    assert_eq!(answer["advice"][0]["recommended"], Value::Null);
}

#[test]
fn a_recording_that_filled_the_pool_carries_a_warning() {
    let recorder = Recorder::new();
    for (capacity, expected) in [(2, json!(true)), (3, Value::Null)] {
        let pool = recorder.pool(&format!("slots {capacity}"), "a 1 1,a 2 1", "");
        assert_eq!(bounds(&pool), json!([true, 2, 2, 2]));
        assert_eq!(pool["nearly_full"], expected);
    }
}

#[test]
fn a_ring_that_refused_a_request_has_no_safe_size() {
    let has_safe_size = |trace: &str| {
        let answer = piped("capacity - --json", trace).json();
        answer["resources"][0]["safe_from"].is_u64()
    };
    let rules = json!({"allocator": "slots", "release": "scope"});
    let meta = json!({"version": 6, "scopestats": 2, "complete": true, "heap_max": [9],
        "resources": [{"name": "heap", "kind": "ring", "rules": rules}]});
    let scope = |phase, head| json!({"site": "a.c:1", "phase": phase, "depth": 0, "ring": 0, "heap_start": 0, "heap_end": head});
    let trace = format!("{meta}\n{}\n{}\n", scope("begin", 0), scope("end", 4));
    let failed = json!({"site": "a.c:1", "phase": "failed", "_resource": "heap", "_seq": 0,
        "_size": 20, "ring": 0});
    assert!(has_safe_size(&trace) && !has_safe_size(&format!("{trace}{failed}\n")));
}

#[test]
fn advice_holds_for_every_run_and_instance_whatever_the_filter() {
    let recorder = Recorder::new();
    recorder.record("one", "slots 100", "a 1 1,a 2 1,i 1,a 1 1");
    let folder = recorder.record("two", "slots 100", "i 1,a 1 1,a 2 1,a 3 1");
    (folder.shell("SCOPESTATS_FILTER=other SCOPESTATS_OUT=two ./program slots 100 <script")).text();
    let answer = folder
        .scopestats("capacity one two --json --headroom 0")
        .json();
    let advice = columns(&answer["advice"], "ring recommended");
    assert_eq!(advice, json!([[0, 2], [1, 3], [null, 3]]));
}

#[test]
fn a_rule_for_another_kind_of_resource_is_refused() {
    let recorder = Recorder::new();
    let refused = recorder
        .0
        .shell("SCOPESTATS=1 ./program bytes 1 release tail");
    refused.fails(1, "is a pool and can't take \"release\"");
    piped("capacity - --allocator buddy", crate::support::TRACE).fails(1, "are for pools");
}
