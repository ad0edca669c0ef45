//! A trace as plain JSON, read without the product's own reader.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Folder, clock_slack_ns};

pub struct Trace {
    pub meta: Value,
    /// All later lines.
    pub lines: Vec<Value>,
}

impl Trace {
    /// Also checks what holds for every trace.
    #[track_caller]
    pub fn read(path: &Path) -> Self {
        let text = match path.extension().is_some_and(|it| it == "compact") {
            true => exported(path),
            false => fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}")),
        };
        assert!(text.ends_with('\n'));
        let parse = |line: &str| {
            serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))
        };
        let mut lines = text.lines().map(parse);
        let trace = Self {
            meta: lines.next().unwrap(),
            lines: lines.collect(),
        };
        trace.check_totals();
        trace
            .threads()
            .values()
            .for_each(|records| check_thread(records));
        trace
    }

    fn check_totals(&self) {
        let dropped = number(&self.meta, "dropped");
        let reasons = self.meta["_left_out"].as_object().into_iter().flatten();
        let left_out: u64 = reasons.map(|(_, count)| count.as_u64().unwrap()).sum();
        assert_eq!(
            number(&self.meta, "total"),
            self.records().count() as u64 + dropped + left_out
        );
        if self.meta["error"].is_null() {
            assert_eq!(
                self.phase("dropped")
                    .map(|line| number(line, "count"))
                    .sum::<u64>(),
                dropped
            );
        }
        assert!(
            self.lines
                .iter()
                .all(|line| line["site"].is_string() && line["ring"].is_u64())
        );
    }

    /// The lines that count in `total`.
    pub fn records(&self) -> impl Iterator<Item = &Value> {
        self.lines.iter().filter(|line| {
            ["counter", "dropped", "aggregate"]
                .iter()
                .all(|it| line["phase"] != *it)
        })
    }

    pub fn phase(&self, phase: &str) -> impl Iterator<Item = &Value> {
        self.lines.iter().filter(move |line| line["phase"] == phase)
    }

    pub fn threads(&self) -> BTreeMap<u64, Vec<&Value>> {
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        for record in self.records() {
            threads
                .entry(number(record, "tid"))
                .or_default()
                .push(record);
        }
        threads
    }

    /// Each record as the values of these keys, leaving out those that it lacks.
    pub fn show(&self, keys: &str) -> Vec<String> {
        self.threads()
            .into_values()
            .flatten()
            .map(|record| show(record, keys))
            .collect()
    }

    pub fn counter(&self, name: &str, op: &str) -> u64 {
        let lines = self
            .phase("counter")
            .filter(|line| line["name"] == name && line["op"] == op);
        number(lines.last().unwrap(), "value")
    }

    /// The records lost for this reason.
    pub fn dropped(&self, reason: &str) -> u64 {
        let lines = self
            .phase("dropped")
            .filter(|line| line["reason"] == reason);
        lines.map(|line| number(line, "count")).sum()
    }

    /// For each thread, how many numbered records it has, given that they count up from 0.
    #[track_caller]
    pub fn sequence_lengths(&self) -> Vec<u64> {
        let length = |records: Vec<&Value>| {
            let numbers = records.iter().filter_map(|record| record["seq"].as_u64());
            numbers.fold(0, |expected, found| {
                assert_eq!(found, expected);
                expected + 1
            })
        };
        self.threads().into_values().map(length).collect()
    }

    #[track_caller]
    pub fn assert_whole(&self) {
        assert_eq!(show(&self.meta, "complete dropped error"), "true 0 null");
        assert_eq!(self.phase("begin").count(), self.phase("end").count());
    }
}

/// Only the product reads blocks. None of them may be damaged.
fn exported(path: &Path) -> String {
    let folder = Folder::new();
    let outcome = folder.cli("export --format jsonl -o -").arg(path).succeed();
    assert!(!outcome.stderr.contains("skipped"), "{}", outcome.stderr);
    outcome.stdout
}

/// Each end closes the innermost open scope, and times agree with each other.
fn check_thread(records: &[&Value]) {
    let mut open: Vec<&Value> = Vec::new();
    let mut last_ts = 0;
    for record in records.iter().filter(|record| record["span_id"].is_null()) {
        let ts = record["ts"].as_u64().unwrap_or(last_ts);
        assert!(ts >= std::mem::replace(&mut last_ts, ts), "{record}");
        if record["phase"] == "begin" {
            open.push(record);
        } else if record["phase"] == "end" {
            let begin = open
                .pop()
                .unwrap_or_else(|| panic!("no begin for {record}"));
            assert!(
                ["site", "depth", "ring"]
                    .iter()
                    .all(|key| begin[key] == record[key]),
                "{record}"
            );
            if let (Some(dur), Some(began)) = (record["dur"].as_u64(), begin["ts"].as_u64()) {
                // Across a recovery the two come from different measures of the clock's rate.
                assert!(
                    dur.abs_diff(ts - began) <= clock_slack_ns(),
                    "{begin} {record}"
                );
            }
        }
    }
}

#[track_caller]
pub fn number(line: &Value, key: &str) -> u64 {
    line[key]
        .as_u64()
        .unwrap_or_else(|| panic!("no {key} in {line}"))
}

pub fn show(line: &Value, keys: &str) -> String {
    let values = keys.split(' ').filter_map(|key| line.get(key));
    let texts: Vec<_> = values
        .map(|value| value.as_str().map_or(value.to_string(), str::to_owned))
        .collect();
    texts.join(" ")
}
