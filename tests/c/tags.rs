//! Tags, the slowest scopes of each site, and the exclude filter.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::harness::{Folder, assert_contains, record};
use crate::trace::{Trace, number};

fn tags(trace: &Trace) -> Vec<&str> {
    Vec::from_iter(trace.phase("tag").map(|it| it["_tag"].as_str().unwrap()))
}

fn summary(folder: &Folder) -> Value {
    serde_json::from_str(&folder.cli("summary . --json").run().stdout).unwrap()
}

fn busiest_request(summary: &Value) -> &Value {
    let mut scopes = summary["scopes"].as_array().unwrap().iter();
    (scopes.find(|it| it["name"] == "request" && it["count"] == 2000)).unwrap()
}

#[test]
fn a_tag_is_kept_up_to_128_bytes() {
    let letters = |len| String::from_iter(('a'..='z').cycle().take(len));
    let wanted = (0..=130).map(|len| match len {
        ..=128 => letters(len),
        _ => letters(128) + "…",
    });
    let wanted = Vec::from_iter(wanted);
    for flags in ["", "--scope-stats-ring-size 4K --scope-stats-clock none"] {
        let trace = record("tags.c", &format!("lengths {flags}"));
        assert_eq!(tags(&trace), wanted);
        assert_eq!(trace.meta["scopestats"], 2);
        assert_eq!(trace.meta["total"], 3 * 131);
    }
}

#[test]
fn any_bytes_stay_text_in_every_output() {
    let folder = Folder::new();
    folder.profiled("tags.c", "odd").succeed();
    let (first, cut) = ("\"\\\n\0\x1b[2J</script>=1", "x".repeat(127) + "…");
    assert_eq!(tags(&folder.trace()), [first, "a\u{fffd}b", &cut, ""]);
    let text = folder.cli("summary . --view slowest").succeed().stdout;
    assert_contains(&text, r#""\\n\u{0}\u{1b}[2J</script>=1"#);
    let table = folder.cli("export . --format csv -o -").succeed().stdout;
    assert!(table.lines().next().unwrap().ends_with(",_tag"));
    assert_contains(&table, ",a\u{fffd}b");
}

#[test]
fn cpp_takes_a_string_or_a_literal() {
    assert_eq!(
        tags(&record("wrapper.cpp", "tags")),
        ["literal", "with\0nul"]
    );
}

#[test]
fn a_null_text_is_counted() {
    let folder = Folder::new();
    folder.profiled("tags.c", "null_text").succeed();
    assert_eq!(folder.trace().dropped("refused"), 1);
}

#[test]
fn the_slowest_are_those_of_the_trace() {
    let folder = Folder::new();
    folder.profiled("tags.c", "one_slow").succeed();
    let (trace, mut tag, mut all) = (folder.trace(), &Value::Null, Vec::new());
    for line in (trace.records()).filter(|it| it["name"] == "request" && it["tid"] == 2) {
        if line["phase"] == "tag" {
            tag = &line["_tag"];
        } else if line["phase"] == "end" {
            let (dur, ts) = (number(line, "dur"), number(line, "ts"));
            all.push(json!({"dur": dur, "ts": ts - dur, "tid": 2, "tag": tag}));
        }
    }
    all.sort_by_key(|it| Reverse(number(it, "dur")));
    let slowest = &busiest_request(&summary(&folder))["slowest"].clone();
    assert_eq!(*slowest, json!(all[..5]));
}

/// The collector takes these by a short way, and the command by the general one.
#[test]
fn a_series_of_tagged_scopes_gives_the_totals_of_its_records() {
    let folder = Folder::new();
    (folder.profiled("tags.c", "leaves --scope-stats-mode flight")).succeed();
    let saved = summary(&folder);
    let text = folder.cli("export . --format jsonl -o -").succeed().stdout;
    let records = Vec::from_iter(
        text.lines()
            .skip(1)
            .filter(|it| !it.contains("\"aggregate\"")),
    );
    let tags = records
        .iter()
        .filter_map(|it| it.split_once("\"_tag\":\"")?.1.strip_suffix("\"}"));
    assert!(tags.eq((0..3000).map(|it| format!("user:{it}"))));
    std::fs::write(folder.trace_path(), records.join("\n") + "\n").unwrap();
    let read = summary(&folder);
    assert_eq!(saved["scopes"], read["scopes"]);
    assert_eq!(saved["views"]["tree"], read["views"]["tree"]);
    assert_eq!(saved["status"]["records"], read["status"]["records"]);
}

#[test]
fn summary_mode_names_the_slow_request() {
    let folder = Folder::new();
    (folder.profiled("tags.c", "one_slow --scope-stats-mode summary")).succeed();
    let summary = summary(&folder);
    let slowest = busiest_request(&summary)["slowest"].as_array().unwrap();
    let slow = slowest.iter().find(|it| it["tag"] == "user:1234").unwrap();
    assert!(number(slow, "dur") >= 299_000_000 && slow["tid"] == 2);
    assert_eq!(summary["status"]["healthy"], true);
    assert_contains(&folder.cli("summary .").succeed().stdout, "tag of max");
}

#[test]
fn a_killed_run_names_the_request_that_it_was_in() {
    for mode in ["trace", "summary"] {
        let folder = Folder::new();
        let arguments = format!("stuck --scope-stats-mode {mode}");
        drop(folder.profiled("tags.c", &arguments).spawn_ready());
        let open = &summary(&folder)["status"]["open_scopes"];
        assert_eq!(open[0]["tag"], "user:7", "{mode}");
    }
}

#[test]
fn an_excluded_scope_goes_with_its_tags_whatever_the_filter_says() {
    let flags = "--scope-stats-filter request,lookup --scope-stats-exclude look*";
    let trace = record("tags.c", &format!("one_slow {flags}"));
    assert!(trace.records().all(|it| it["name"] == "request"));
    assert_eq!(tags(&trace).len(), 1 + 2 * 2000 - 1);
    assert_eq!(trace.meta["settings"]["exclude"], "look*");

    let folder = Folder::new();
    let launch = folder.profiled("tags.c", "lengths");
    let outcome = launch.env("SCOPESTATS_EXCLUDE", "requst").succeed();
    assert_contains(&outcome.stderr, "exclude entry \"requst\" matched no scope");
}
