//! What a ring's size costs in time: idle time against work, and several rings at once.

use serde_json::{Value, json};

use crate::support::{assert_has, columns, piped};

const MS: u64 = 1_000_000;

/// A trace of rings of slots, each of which is named with its release rule.
struct Trace {
    rings: Vec<&'static str>,
    lines: Vec<Value>,
}

impl Trace {
    fn of(rings: &[(&'static str, &str)]) -> Self {
        let resources = rings.iter().map(|(name, release)| {
            json!({"name": name, "kind": "ring", "rules": {"allocator": "slots", "release": release}})
        });
        let mut meta = json!({"version": 6, "scopestats": 2, "complete": true,
            "resources": Vec::from_iter(resources)});
        for (name, _) in rings {
            meta[format!("{name}_max")] = json!([1000]);
        }
        Self {
            rings: rings.iter().map(|it| it.0).collect(),
            lines: vec![meta],
        }
    }

    /// A scope with one task, which takes a slot of each ring that it has the tail and new head of.
    fn task(&mut self, tid: u64, ts: u64, id: u64, counts: &[Option<(u64, u64)>]) {
        for phase in ["begin", "task", "span_begin", "end"] {
            let mut line = json!({"site": format!("a.c:{tid}"), "phase": phase, "depth": 0,
                "ring": 0, "tid": tid, "ts": ts, "task_id": id, "span_id": id});
            for (name, counts) in self.rings.iter().zip(counts) {
                if let Some((tail, head)) = counts {
                    line[format!("{name}_start")] = json!(tail);
                    line[format!("{name}_end")] =
                        json!(head.saturating_sub((phase == "begin").into()));
                }
            }
            self.lines.push(line);
        }
    }

    fn done(&mut self, tid: u64, ts: u64, id: u64) {
        (self.lines).push(
            json!({"site": "a.c:9", "phase": "span_end", "tid": tid, "ts": ts, "span_id": id}),
        );
    }

    fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    fn ask(&self, flags: &str) -> Value {
        piped(&format!("capacity - --json {flags}"), self.text()).json()
    }
}

/// 100 bursts of 10 tasks, 8 ms apart. A worker needs 0.1 ms for each task.
fn bursts(has_deadlines: bool, has_spans: bool) -> Trace {
    let (mut trace, mut start) = (Trace::of(&[("slots", "scope")]), 0);
    for burst in 0..100u64 {
        let late = burst.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
        let late = (late * late * late) % 50_000;
        start = late
            + if has_deadlines {
                burst * 8 * MS
            } else {
                start + 8 * MS
            };
        for nth in 1..=10 {
            let id = burst * 10 + nth;
            trace.task(1, start + nth, id, &[Some((burst * 10, id))]);
            if has_spans {
                trace.done(2, start + nth * MS / 10, id);
            }
        }
    }
    trace
}

/// The slowdown at one slot and its range, to two decimals.
fn at_one_slot(answer: &Value) -> String {
    let point = &answer["resources"][0]["slowdown"]["sizes"][0];
    assert_eq!(point["size"], 1);
    let figures = [&point["slowdown"], &point["range"][0], &point["range"][1]];
    let figures = figures.into_iter().filter_map(Value::as_f64);
    Vec::from_iter(figures.map(|it| format!("{it:.2}"))).join(" ")
}

#[test]
fn a_producer_with_deadlines_makes_up_its_waits() {
    assert_eq!(at_one_slot(&bursts(true, true).ask("--sizes 1")), "1.00");
}

#[test]
fn pauses_that_may_be_work_give_a_range() {
    let trace = bursts(false, true);
    assert_eq!(at_one_slot(&trace.ask("--sizes 1")), "1.11 1.00 1.11");
    let text = piped("capacity - --headroom 0", trace.text()).text();
    assert_has(&text, "takes 1.00x to 1.11x the time");
    assert_has(&text, "worked or slept");
}

#[test]
fn a_release_that_is_seen_after_a_sleep_did_not_take_that_long() {
    for has_deadlines in [true, false] {
        let figures = at_one_slot(&bursts(has_deadlines, false).ask("--sizes 1"));
        assert!(figures.starts_with("1.00 1.00 "), "{figures}");
    }
}

#[test]
fn a_recorded_wait_is_not_work() {
    // One slot, and two workers that need 1 ms for each task.
    let mut trace = Trace::of(&[("slots", "scope")]);
    trace.lines[0]["slots_max"] = json!([1]);
    for id in 1..=4 {
        let ts = (id - 1) * MS;
        if id > 1 {
            (trace.lines).push(
                json!({"site": "a.c:1", "phase": "waited", "_resource": "slots",
                "_seq": id - 2, "_size": 1, "_waited_ns": MS, "ring": 0, "tid": 1, "ts": ts}),
            );
        }
        trace.task(1, ts, id, &[Some((id - 1, id))]);
        trace.done(2 + id % 2, ts + MS, id);
    }
    let answer = trace.ask("--sizes 1,2");
    let points = &answer["resources"][0]["slowdown"]["sizes"];
    assert_eq!(
        columns(points, "size slowdown"),
        json!([[1, 1.0], [2, 0.5]])
    );
}

#[test]
fn one_threads_waits_for_two_rings_add_up() {
    // Ten tasks on one ring, and then ten on the other. Two workers need 1 ms for each.
    let mut trace = Trace::of(&[("a", "scope"), ("b", "scope")]);
    for id in 1..=20u64 {
        let (a, b) = (id.min(10), id.saturating_sub(10));
        trace.task(1, id, id, &[Some((0, a)), Some((0, b))]);
        let begin = trace.lines.len() - 4;
        trace.lines[begin]["a_end"] = json!((id - 1).min(10));
        trace.lines[begin]["b_end"] = json!(id.saturating_sub(11));
        trace.done(2 + id % 2, id.div_ceil(2) * MS, id);
    }
    let text = piped("capacity - --headroom 0", trace.text()).text();
    assert_has(&text, "a=1  #");
    assert_has(&text, "takes 1.50x the time; full speed from 2");
    // One worker is idle throughout, but for the millisecond in which the rings overlap.
    assert_has(
        &text,
        "with all rings of a and b at these sizes, it takes 1.90x the time",
    );
}

#[test]
fn a_stage_is_not_advised_to_wait_if_that_would_fill_the_stage_before() {
    let advice = |second_stage: u64| {
        let mut trace = Trace::of(&[("input", "tail"), ("output", "scope")]);
        trace.lines[0]["output_max"] = json!([null, 1000]);
        for id in 1..=50 {
            trace.task(1, id * 100, id, &[Some((id - 1, id)), None]);
            trace.done(2, id * 100 + 10, id);
            trace.task(
                second_stage,
                id * 100 + 20,
                100 + id,
                &[None, Some((0, id))],
            );
            (trace.lines.iter_mut().rev().take(4)).for_each(|it| it["ring"] = json!(1));
            trace.done(3, id * MS, 100 + id);
        }
        let answer = trace.ask("--headroom 0");
        let line = answer["advice"].as_array().unwrap().last().unwrap();
        columns(&json!([line]), "resource recommended spares")
    };
    assert_eq!(advice(2), json!([["output", 50, "input"]]));
    assert_eq!(advice(4), json!([["output", 1, null]]));
}
