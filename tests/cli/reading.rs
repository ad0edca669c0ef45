//! Files as they really arrive.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn objects() -> Vec<Value> {
    TRACE
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Several chunks long, with `dur` counting up from 0.
fn long_trace() -> String {
    let line = |phase, dur| {
        format!(
            "{{\"site\":\"a.c:{}\",\"phase\":\"{phase}\",\"depth\":0,\"dur\":{dur}}}\n",
            dur % 2
        )
    };
    (0..20_000)
        .map(|dur| line("begin", dur) + &line("end", dur))
        .collect()
}

#[test]
fn every_way_of_saving_a_trace_reads_alike() {
    let marked = format!("\u{feff}{TRACE}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let utf32 = |text: &str, bytes: fn(u32) -> [u8; 4]| {
        text.chars().flat_map(|it| bytes(it.into())).collect()
    };
    let each =
        |show: fn(&mut Value) -> String| objects().iter_mut().map(show).collect::<String>().into();
    let (front, back) = TRACE.as_bytes().split_at(1000);
    let forms: [(&str, Vec<u8>); 23] = [
        ("byte-order mark", marked.clone().into()),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("UTF-32LE", utf32(&marked, u32::to_le_bytes)),
        ("UTF-32BE", utf32(&marked, u32::to_be_bytes)),
        ("bare UTF-16LE", utf16(TRACE, u16::to_le_bytes)),
        ("bare UTF-16BE", utf16(TRACE, u16::to_be_bytes)),
        ("bare UTF-32LE", utf32(TRACE, u32::to_le_bytes)),
        ("bare UTF-32BE", utf32(TRACE, u32::to_be_bytes)),
        ("CRLF", TRACE.replace('\n', "\r\n").into()),
        ("CR", TRACE.replace('\n', "\r").into()),
        (
            "blank lines",
            format!("\n{}", TRACE.replace('\n', " \n\n")).into(),
        ),
        ("no last newline", TRACE.trim_end().into()),
        (
            "Python",
            TRACE
                .replace("\":", "\": ")
                .replace(",\"", ", \"")
                .replace('🌳', "\\ud83c\\udf33")
                .into(),
        ),
        (
            "floats",
            TRACE
                .replace("\"dur\":2000", "\"dur\":2e3")
                .replace(":3072", ":3072.0")
                .into(),
        ),
        (
            "numbers as text",
            TRACE.replace(":3072", ":\"3072\"").into(),
        ),
        (
            "unknown keys",
            TRACE
                .replace("{\"site", "{\"extra\":99,\"_later\":{\"ts\":[1]},\"site")
                .into(),
        ),
        (
            "sorted keys",
            each(|object| {
                object.sort_all_objects();
                format!("{object}\n")
            }),
        ),
        ("indented", each(|object| format!("{object:#}\n"))),
        ("an array", format!("{:#}", Value::from(objects())).into()),
        ("gzip", gzip(TRACE.as_bytes())),
        ("two gzip members", [gzip(front), gzip(back)].concat()),
        ("zstd", zstd::encode_all(TRACE.as_bytes(), 1).unwrap()),
    ];
    let clean = summary(TRACE);
    for (form, bytes) in forms {
        assert_eq!(summary(bytes), clean, "{form}");
    }
}

#[test]
fn concatenated_runs_keep_their_own_threads_and_capacities() {
    let torn = &TRACE[..TRACE.find("\"ts\":2500").unwrap()];
    let found = summary(format!("{torn}{}\u{feff}{TRACE}", edited("4096]", "6144]")));
    assert_eq!(
        columns(&found["status"]["runs"], "healthy records skipped_lines"),
        json!([[false, 2, 1], [true, 21, 0], [true, 21, 0]])
    );
    assert_eq!(
        columns(&found["status"]["open_scopes"], "run"),
        json!([[0], [0]])
    );
    assert_eq!(
        (&found["scopes"][0]["count"], &found["counters"]["kernels"]),
        (&json!(2), &json!(6))
    );
    assert_eq!(found["peaks"][1]["observed"]["share"], 0.5);
}

#[test]
fn a_run_appended_to_one_with_no_last_newline_costs_no_record() {
    let apart = summary(TRACE.repeat(2));
    for mark in ["", "\u{feff}"] {
        let joined = format!("{}{mark}{TRACE}", TRACE.trim_end());
        assert_eq!(summary(joined), apart);
    }
}

#[test]
fn runs_with_one_label_are_told_apart() {
    let text = piped(
        "summary -",
        edited("\"fatal\":false", "\"fatal\":true") + TRACE,
    )
    .text();
    assert_has(&text, "pid 41 (run 0): fatal");
}

#[test]
fn a_counter_without_a_value_is_not_zero() {
    let outcome = piped(
        "summary - --json",
        edited(",\"op\":\"sum\",\"value\":3", ""),
    );
    assert_has(&outcome.stderr, "line 21 is a counter with no \"value\"");
    assert_eq!(outcome.json()["counters"]["kernels"], 1);
}

#[test]
fn a_damaged_line_is_skipped_counted_and_located() {
    let trace =
        long_trace().replace("\"end\",\"depth\":0,\"dur\":15000}", "\"en\0\0") + "{\"site\":";
    let outcome = piped("summary - --json", trace);
    assert_has(&outcome.stderr, "stdin: line 30002 is not valid JSON");
    let found = outcome.json();
    assert_eq!(
        columns(&found["status"]["runs"][0]["skipped"], "line"),
        json!([[30002], [40001]])
    );
    assert_eq!(
        columns(&found["status"]["runs"], "skipped_lines records unpaired"),
        json!([[2, 39999, 1]])
    );
    assert_eq!(
        columns(&found["scopes"], "count total_ns"),
        json!([[10000, 100_000_000], [9999, 99_975_000]])
    );
}

#[test]
fn a_broken_archive_gives_what_came_before_the_break() {
    let whole = gzip(long_trace().as_bytes());
    for length in [whole.len() / 2, 1000] {
        let outcome = piped("summary - --json", &whole[..length]);
        assert_has(&outcome.stderr, "compressed stream is cut short");
        let status = &outcome.json()["status"];
        assert!(
            status["healthy"] == false && status["records"].as_u64() > Some(10),
            "{status}"
        );
    }
}

#[test]
fn without_line_1_no_health_is_claimed() {
    let text = piped("summary -", TRACE.split_once('\n').unwrap().1).text();
    assert_has(&text, "Health: no fault seen (21 records, 10.0 µs)\n");
}

#[test]
fn the_output_of_grep_has_peaks_but_no_capacities_or_self_times() {
    let found = summary(
        TRACE
            .split_inclusive('\n')
            .filter(|line| line.contains("\"end\""))
            .collect::<String>(),
    );
    assert_eq!(
        columns(
            &found["peaks"],
            "resource capacity real_occupancy/peak scope_alloc"
        ),
        json!([
            ["heap", null, 512, null],
            ["heap", null, 2048, null],
            ["handles", null, 3, null]
        ])
    );
    assert_eq!(
        found["views"]["capacity"]["reason"],
        "the input has no metadata line"
    );
    assert_eq!(
        columns(&found["scopes"], "total_ns self_ns")[0],
        json!([10000, null])
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    for (input, cause) in [
        (String::new(), "stdin: it is empty"),
        (
            "site,phase\na.c:1,begin\n".to_owned(),
            "not a scopestats trace: line 1 is not a JSON object",
        ),
        (
            "{\"level\":\"info\",\"version\":6}\n".repeat(100_000),
            "line 1 has no \"phase\"",
        ),
        ("<!DOCTYPE html>".to_owned(), "it is HTML"),
        (
            edited("\"scopestats\":1", "\"scopestats\":3"),
            "scopestats format version 3, newer",
        ),
        (edited("\"version\":6", "\"version\":7"), "version 7, newer"),
        (edited("\"version\":6", "\"version\":3"), "only 4 to 6"),
        (
            format!("{TRACE}{}", "x".repeat(17 << 20)),
            "line 23 is longer than the limit of 16 MiB",
        ),
    ] {
        piped("summary -", input).fails(1, cause);
    }
    piped("summary no/such/file", "").fails(1, "no/such/file: No such file");
}

#[test]
fn a_line_may_be_longer_than_a_chunk() {
    let name = "n".repeat(3 << 20);
    assert_eq!(
        summary(TRACE.replace("step", &name))["scopes"][0]["name"],
        name
    );
}

#[test]
fn an_unknown_aggregate_is_ignored_and_a_bad_one_is_skipped() {
    let line = |keys| format!("{{\"site\":\"a.c:1\",\"phase\":\"aggregate\",\"ring\":0,{keys}}}\n");
    let trace = [
        r#""_later":1,"_scopes":{"count":3,"self_ns":null,"durations":null,"grew":{}}"#,
        r#""_later":{"count":4}"#,
        r#""_scopes":{"count":"many"}"#,
        r#""_tasks":{"count":1,"grew":{"heap":{"total":1,"largest":1}}}"#,
        r#""_path":{"id":2,"parent":1,"count":1,"total_ns":1,"self_ns":1}"#,
    ];
    let found = summary(trace.map(line).concat());
    assert_eq!(found["scopes"], json!([{"site": "a.c:1", "count": 3}]));
    assert_eq!(
        columns(&found["status"]["runs"][0]["skipped"], "line"),
        json!([[3], [4], [5]])
    );
}

#[test]
fn records_of_an_unknown_phase_are_counted_and_change_no_figure() {
    let later = "{\"site\":\"a.c:1\",\"phase\":\"later\",\"ring\":0}\n";
    let trace = format!("{TRACE}{later}{later}");
    let (found, clean) = (summary(&trace), summary(TRACE));
    for key in ["peaks", "scopes", "spans", "counters"] {
        assert_eq!(found[key], clean[key]);
    }
    let keys = "healthy records skipped_lines unknown_phase_records";
    assert_eq!(
        columns(&json!([found["status"], found["status"]["runs"][0]]), keys),
        json!([[true, 21, 0, 2], [true, 21, 0, 2]])
    );
    let count = "2 records of an unknown phase skipped";
    assert_has(&piped("summary -", &trace).text(), count);
    for command in ["summary -", "export - --format csv -o -", "capacity -"] {
        let warning = format!("{count}; the first is \"later\" on line 23");
        assert_has(&piped(command, &trace).stderr, &warning);
    }
    piped("summary -", later).fails(1, "line 1 has the unknown phase \"later\"");
}
