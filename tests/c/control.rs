//! `scopestats control` and `scopestats top`, against a living process.

use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, chown};

use serde_json::{Value, json};

use crate::harness::{Folder, Running, assert_contains};
use crate::skip;
use crate::trace::Trace;

/// Has it serve one request, and returns whether profiling was on.
fn step(service: &mut Running) -> bool {
    let (child, mut answer) = (&mut service.child, [0]);
    child.stdin.as_mut().unwrap().write_all(b".").unwrap();
    (child.stdout.as_mut().unwrap().read_exact(&mut answer)).unwrap();
    answer == *b"1"
}

fn control(folder: &Folder, action: &str) {
    folder.cli(&format!("control . {action}")).succeed();
}

fn refusal(folder: &Folder, arguments: &str) -> String {
    let outcome = folder.cli(arguments).run();
    assert!(!outcome.status.success(), "{arguments}");
    outcome.stderr
}

fn begun(trace: &Trace) -> Vec<&str> {
    Vec::from_iter(trace.phase("begin").map(|it| it["name"].as_str().unwrap()))
}

fn summary(folder: &Folder) -> Value {
    serde_json::from_str(&folder.cli("summary . --json").succeed().stdout).unwrap()
}

#[test]
fn standby_records_only_between_on_and_off() {
    let folder = Folder::new();
    let launch = folder.profiled("control.c", "stepped");
    let mut service = launch.env("SCOPESTATS", "standby").spawn_ready();
    assert!(!step(&mut service));
    assert_contains(&folder.cli("summary .").run().stdout, "profiling is off");
    for (action, is_on) in [("on", true), ("on", true), ("off", false), ("on", true)] {
        control(&folder, action);
        assert_eq!(step(&mut service), is_on);
    }
    assert_eq!(service.finish().stderr, "");

    let trace = folder.trace();
    trace.assert_whole();
    assert_eq!(begun(&trace), ["request", "direct"].repeat(3));
    assert_eq!(trace.counter("served", "sum"), 3);
    assert_eq!(
        trace.meta["_control"],
        json!({"offs": 2, "ons": 2, "filters": 0, "holes": 1})
    );
    assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);

    // The block that was freed unseen must not count beside the next.
    let pool = &summary(&folder)["pools"][0];
    assert_eq!(pool["peak"], 3);
    assert_contains(&pool["lower_bounds"]["peak"].to_string(), "was off");
    assert_contains(&refusal(&folder, "capacity ."), "was off");
}

#[test]
fn a_scope_that_is_open_at_off_still_ends_and_nothing_is_called_a_leak() {
    let folder = Folder::new();
    let mut service = folder.profiled("control.c", "stepped").spawn_ready();
    step(&mut service);
    control(&folder, "off");
    step(&mut service);
    service.finish();
    folder.trace().assert_whole();
    assert_eq!(begun(&folder.trace()), ["main", "request", "direct"]);
    let summary = summary(&folder);
    assert_eq!(summary["pools"][0]["live"], Value::Null);
    assert_eq!(summary["status"]["healthy"], true);
}

#[test]
fn a_new_filter_applies_to_sites_that_have_run() {
    let folder = Folder::new();
    let arguments = "stepped --enable-scope-stats=direct --scope-stats-exclude main";
    let mut service = folder.profiled("control.c", arguments).spawn_ready();
    step(&mut service);
    for action in ["filter=req*", "filter=", "filter=request"] {
        control(&folder, action);
        step(&mut service);
    }
    assert_eq!(service.finish().stderr, "");
    let trace = folder.trace();
    let names = ["direct", "request", "request", "direct", "request"];
    assert_eq!(begun(&trace), names);
    assert_eq!(trace.meta["settings"]["filter"], "request");
    assert_eq!(trace.phase("alloc").count(), 5);
    let text = folder.cli("summary .").succeed().stdout;
    assert_contains(&text, "the filter was changed");
    assert_contains(&text, "left out the scopes that match \"main\"");

    // Totals that count only a part of the run could hide any growth.
    let gate = "diff . . --fail-above 10 --gate";
    assert_contains(
        &refusal(&folder, &format!("{gate} timings")),
        "only mean and p99 can be judged: in NEW, the filter was changed",
    );
    let warnings = folder.cli(&format!("{gate} mean,p99")).succeed().stderr;
    assert_contains(&warnings, "in OLD, the filter was changed");
    assert_contains(&warnings, "in NEW, --scope-stats-exclude left out");
}

#[test]
fn busy_threads_keep_their_scopes_paired_through_any_changes() {
    let folder = Folder::new();
    let mut service = folder.profiled("control.c", "busy").spawn_ready();
    std::thread::scope(|scope| {
        for actions in [["off", "on"], ["filter=inner", "filter="]] {
            let folder = &folder;
            scope.spawn(move || actions.repeat(8).iter().for_each(|it| control(folder, it)));
        }
    });
    assert_eq!(service.finish().stderr, "");
    let trace = folder.trace();
    trace.assert_whole();
    assert_eq!(
        trace.meta["_control"],
        json!({"offs": 8, "ons": 8, "filters": 16, "holes": 8})
    );
}

#[test]
fn a_trigger_writes_the_history_of_flight_mode_and_is_refused_in_others() {
    let folder = Folder::new();
    let arguments = "stepped --scope-stats-mode flight";
    let mut service = folder.profiled("control.c", arguments).spawn_ready();
    step(&mut service);
    control(&folder, "trigger");
    assert_eq!(summary(&folder)["triggers"][0]["reason"], "control");
    assert_contains(
        &std::fs::read_to_string(folder.trace_path()).unwrap(),
        r#""_tag":"user:7""#,
    );
    service.finish();

    let _service = folder.profiled("control.c", "stepped").spawn_ready();
    assert_contains(&refusal(&folder, "control . trigger"), "flight");
}

#[test]
fn what_cannot_be_steered_says_why() {
    let folder = Folder::new();
    let mut service = folder.profiled("control.c", "stepped").spawn_ready();
    assert_contains(&refusal(&folder, "control . pause"), "use on, off");
    assert_contains(&refusal(&folder, "control . filter=9-3"), "\"9-3\"");
    service.finish();
    assert_contains(&refusal(&folder, "control . on"), "has ended");
    assert_contains(&refusal(&folder, "top ."), "has ended");

    let service = folder.profiled("control.c", "stepped").spawn_ready();
    control(&folder, "off");
    drop(service);
    assert_contains(&refusal(&folder, "control . on"), "has died");
    folder.cli("recover .").succeed();
    assert_eq!(folder.trace().meta["_control"]["offs"], 1);
}

#[test]
fn another_users_run_is_not_steered() {
    let folder = Folder::new();
    let mut service = folder.profiled("control.c", "stepped").spawn_ready();
    let other = folder.rings_path().metadata().unwrap().uid() + 1;
    if chown(folder.rings_path(), Some(other), None).is_err() {
        return skip::report("only root can give a file away");
    }
    assert_contains(&refusal(&folder, "control . off"), "belongs to user");
    assert!(step(&mut service));
}

#[test]
fn top_shows_rates_resources_holders_and_open_scopes_in_every_mode() {
    std::thread::scope(|scope| {
        for mode in ["trace", "summary", "flight"] {
            scope.spawn(move || {
                let folder = Folder::new();
                let arguments = format!("busy --scope-stats-mode {mode}");
                let _service = folder.profiled("control.c", &arguments).spawn_ready();
                let screen = folder.cli("top .").succeed().stdout;
                let cells = |title: &str, name: &str| {
                    let mut lines = screen.lines().skip_while(|it| !it.starts_with(title));
                    let row = lines.find(|it| it.trim_start().starts_with(name));
                    Vec::from_iter(row.expect(&screen).split_whitespace().skip(1))
                };
                let rate = |name| {
                    cells("Scopes", name)[1]
                        .replace(',', "")
                        .parse::<f64>()
                        .unwrap()
                };
                assert!(
                    (10.0..30.0).contains(&(rate("inner") / rate("outer"))),
                    "{screen}"
                );
                assert_eq!(cells("Resources", "slots"), ["3", "4", "75%", "3"]);
                assert_eq!(cells("Holders", "slots")[0], "stuck");
                assert_eq!(
                    cells("Open for long", "stuck").last(),
                    Some(&r"user:\u{1b}[2J")
                );
            });
        }
    });
}

#[test]
fn top_fits_a_terminal_and_ends_with_the_run() {
    let folder = Folder::new();
    let mut service = folder.profiled("control.c", "busy").spawn_ready();
    let command = format!(
        "stty rows 12 cols 40; {:?} top .",
        env!("CARGO_BIN_EXE_scopestats")
    );
    let launch = folder.command("script").args("-qefc").arg(command);
    let mut top = launch.arg("/dev/null").env("NO_COLOR", "1").spawn();
    let (pipe, mut screen, mut byte) = (top.child.stdout.as_mut().unwrap(), Vec::new(), [0]);
    while !screen.ends_with(b"\x1b[J") {
        pipe.read_exact(&mut byte).unwrap();
        screen.push(byte[0]);
    }
    let screen = String::from_utf8(screen).unwrap();
    let lines = Vec::from_iter(screen.split_once("\x1b[H").unwrap().1.split("\x1b[K\r\n"));
    assert!(
        lines.len() <= 12 && lines.iter().all(|it| it.chars().count() < 40),
        "{screen}"
    );
    service.finish();
    assert_contains(&top.finish().stdout, "The run has ended.");
}
