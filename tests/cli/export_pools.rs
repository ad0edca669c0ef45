//! Pool records in each export.

use serde_json::{Value, json};

use crate::export::{PROBLEMS, perfetto_of_range};
use crate::support::*;

/// The second thread's records come last, though its calls lie between the first's.
fn records() -> Vec<Value> {
    let call = |seq: u64, ts: u64, phase: &str, own: Value| {
        let mut record = json!({"phase": phase, "_resource": "heap", "_seq": seq, "ts": ts});
        (record.as_object_mut().unwrap()).extend(own.as_object().unwrap().clone());
        record
    };
    let first = [
        json!({"site": "a.c:1", "name": "serve", "phase": "begin", "task_id": 0, "depth": 0, "ts": 100}),
        call(
            0,
            200,
            "alloc",
            json!({"_block": u64::MAX - 1, "_size": 40}),
        ),
        call(
            2,
            400,
            "resize",
            json!({"_block": 7, "_new_block": 8, "_size": 50}),
        ),
        call(3, 500, "failed", json!({"_size": 99})),
        call(4, 600, "alloc", json!({"_block": 9, "_size": 5})),
        json!({"site": "a.c:1", "name": "serve", "phase": "end", "task_id": 0, "depth": 0, "ts": 1000, "dur": 900}),
    ];
    let second = [
        call(1, 300, "alloc", json!({"_block": 7, "_size": 20})),
        call(5, 700, "free", json!({"_block": u64::MAX - 1})),
        call(6, 900, "waited", json!({"_size": 30, "_waited_ns": 150})),
    ];
    // The first thread's holder is a scope that was filtered out, and the second's is in no scope.
    let threads = [
        (1, "a.c:5", "parse", &first[..]),
        (2, "b.c:9", "heap", &second[..]),
    ];
    let records = threads.into_iter().flat_map(|(tid, site, name, records)| {
        records.iter().map(move |own| {
            let mut record = json!({"site": site, "name": name, "ring": 0, "tid": tid});
            (record.as_object_mut().unwrap()).extend(own.as_object().unwrap().clone());
            record
        })
    });
    records.collect()
}

fn trace_of(records: &[Value], dropped: usize) -> String {
    let meta = json!({
        "version": 6, "scopestats": 2, "complete": true, "fatal": false, "heap_max": [100],
        "dropped": dropped, "total": records.len() + dropped,
        "resources": [{"name": "heap", "kind": "pool", "unit": "bytes"}],
    });
    String::from_iter(
        [&meta]
            .into_iter()
            .chain(records)
            .map(|it| format!("{it}\n")),
    )
}

pub fn trace() -> String {
    trace_of(&records(), 0)
}

const LEVELS: &str = "select ts, cast(value as int) from counter join counter_track t on t.id = track_id where t.name = 'heap ring 0' order by ts";
const REQUESTS: &str = "select name, ts, dur, extract_arg(arg_set_id, 'debug.size') from slice where name like 'heap %' order by ts";

#[test]
fn perfetto_follows_the_order_of_the_calls() {
    let expected = [
        (
            "",
            json!([[200, 40], [300, 60], [400, 90], [600, 95], [700, 55]]),
            json!([["heap failed", 500, 0, 99], ["heap waited", 750, 150, 30]]),
        ),
        (
            "--from 550ns --to 800ns",
            json!([[550, 90], [600, 95], [700, 55]]),
            json!([["heap waited", 750, 50, 30]]),
        ),
    ];
    for (range, levels, requests) in expected {
        let Some(found) = perfetto_of_range(&trace(), range, &[PROBLEMS, LEVELS, REQUESTS]) else {
            return;
        };
        assert_eq!(found, json!([[], levels, requests]));
    }
}

#[test]
fn perfetto_says_where_calls_are_lost_and_keeps_no_block_that_may_be_gone() {
    let mut records = records();
    records.retain(|it| it["_seq"] != 3);
    let queries = [
        "select ts, extract_arg(arg_set_id, 'debug.count') from slice where name = 'heap calls lost'",
        &format!("{LEVELS} desc, counter.id desc limit 1"),
    ];
    if let Some(found) = perfetto_of_range(&trace_of(&records, 1), "", &queries) {
        assert_eq!(found, json!([[[400, 1]], [[600, 5]]]));
    }
}

#[test]
fn tables_have_pool_columns_only_where_there_are_pool_records() {
    let heading = |trace: &str| {
        let csv = piped("export - --format csv -o -", trace).text();
        csv.lines().next().unwrap().to_owned()
    };
    assert!(heading(&trace_of(&records()[..1], 0)).ends_with(",_run,_rank"));
    assert!(
        heading(&trace()).ends_with(",_rank,_resource,_seq,_block,_new_block,_size,_waited_ns")
    );

    let folder = Folder::with(&[("run", &trace())]);
    if folder.has("python -c 'import duckdb'") {
        let script = format!(
            "for format in parquet csv; do scopestats export run --format $format -o out.$format; done
             python '{}' run out.parquet out.csv",
            in_checkout("tests/cli/consumers/compare_tables.py").display()
        );
        assert_eq!(folder.shell(&script).text(), "9 rows agree\n");
    }
}

fn folded(arguments: &str, trace: &str) -> Outcome {
    piped(
        &format!("export - --format folded -o - --held {arguments}"),
        trace,
    )
}

#[test]
fn folded_stacks_weigh_what_is_held_at_a_moment() {
    let stacks = |arguments| folded(arguments, &trace()).text();
    assert_eq!(stacks("heap"), "b.c:9 50\nserve;parse 45\n");
    assert_eq!(stacks("heap:failure"), "b.c:9 50\nserve;parse 40\n");
    assert_eq!(stacks("heap:end"), "b.c:9 50\nserve;parse 5\n");
    assert_eq!(stacks("heap:end --to 350ns"), "serve;parse 40\nb.c:9 20\n");
    assert_eq!(stacks("heap --from 800ns"), stacks("heap:end"));

    let mut untimed = records();
    for record in &mut untimed {
        (record.as_object_mut().unwrap()).retain(|key, _| key != "ts" && key != "dur");
    }
    assert_eq!(
        folded("heap:end --to 3", &trace_of(&untimed, 0)).text(),
        "serve;parse 40\n"
    );
}

#[test]
fn folded_stacks_tell_instances_apart() {
    let mut records = records();
    let mut other = records[1].clone();
    other["ring"] = 2.into();
    records.insert(2, other);
    let stacks = folded("heap", &trace_of(&records, 0)).text();
    assert_eq!(
        stacks,
        "heap;b.c:9 50\nheap;serve;parse 45\nheap on ring 2_;serve;parse 40\n"
    );
}

#[test]
fn folded_stacks_say_why_they_are_missing_or_in_doubt() {
    folded("slab", &trace()).fails(1, "of a pool named slab; the input has heap");
    folded("heap:noon", &trace()).fails(2, "peak, failure or end");
    folded("heap:failure --from 550ns", &trace())
        .fails(1, "no request to heap failed in that range");
    piped("export - --format csv -o - --held heap", trace()).fails(2, "needs --format folded");
    let lossy = trace_of(&records(), 1);
    folded("heap:end", &lossy).fails(1, "the run lost records");
    assert_has(&folded("heap", &lossy).stderr, "more may have been held");
}
