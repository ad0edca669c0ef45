//! `--scope-stats-max-size`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Folder, Launch, assert_contains, wait_until};
use crate::kills::{random_pauses, returned};
use crate::trace::{Trace, number, show};

const CAP: u64 = 256 << 10;
/// With how many steps of each thread overfill the cap.
const FORMATS: [(&str, u64); 2] = [("jsonl", 4_000), ("compact", 30_000)];

fn capped(folder: &Folder, source: &'static str, arguments: &str, format: &str) -> Launch {
    let launch = folder.profiled(source, arguments);
    (launch.env("SCOPESTATS_MAX_SIZE", "256K")).env("SCOPESTATS_FORMAT", format)
}

fn summary(folder: &Folder, run: &str) -> Value {
    serde_json::from_str(&folder.cli("summary --json").arg(run).succeed().stdout).unwrap()
}

fn count(summary: &Value, name: &str) -> u64 {
    let scopes = summary["scopes"].as_array().unwrap().iter();
    (scopes
        .filter(|it| it["name"] == name)
        .map(|it| number(it, "count")))
    .sum()
}

/// Of all but the ring file.
fn size_of(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|it| size_of(&it.unwrap().path())).sum(),
        Err(_) if path.extension().is_some_and(|it| it == "rings") => 0,
        Err(_) => path.metadata().unwrap().len(),
    }
}

/// The numbers of the thread with this name, given that they have no hole.
#[track_caller]
fn kept_numbers(trace: &Trace, name: &str) -> std::ops::Range<u64> {
    let mut threads = trace.threads().into_values();
    let records = threads.find(|it| it[0]["thread"] == name).unwrap();
    let numbers = Vec::from_iter(records.iter().filter_map(|it| it["seq"].as_u64()));
    // The first may be the begin of a scope that was open at the cut.
    assert!(
        numbers.is_sorted_by(|one, next| one + 1 == *next),
        "{numbers:?}"
    );
    numbers
        .first()
        .map_or(0..0, |&first| first..first + numbers.len() as u64)
}

#[test]
fn the_oldest_records_go_and_the_totals_stay_exact() {
    for (format, steps) in FORMATS {
        let folder = Folder::new();
        let outcome = capped(&folder, "capped.c", &format!("stops {steps}"), format).succeed();
        let largest = *outcome.numbers().last().unwrap() as u64;
        assert!((CAP * 2 / 3..=CAP).contains(&largest), "{largest}");
        assert_eq!(outcome.stderr, "");
        assert_eq!(
            folder.list("scope_stats"),
            [format!("scope_stats.{format}")]
        );
        assert!(size_of(&folder.trace_path()) > CAP / 3);

        let trace = folder.trace();
        trace.assert_whole();
        let kept = kept_numbers(&trace, "main");
        assert!(kept.start > 0 && kept.end == 2 * steps, "{kept:?}");
        assert_eq!(
            trace.show("name phase thread _tag")[..2],
            ["outer begin main", "outer tag main"]
        );
        let from = number(&trace.meta, "_kept_from_ns");
        let own = trace.phase("end").map(|it| number(it, "ts"));
        assert!(own.min().unwrap() + 1 >= from);

        let summary = summary(&folder, ".");
        assert_eq!(
            ["step", "outer"].map(|it| count(&summary, it)),
            [2 * steps, 2]
        );
        assert_eq!(show(&summary["pools"][0], "peak"), "8");
        assert_eq!(summary["status"]["healthy"], true);
        assert_eq!(summary["status"]["runs"][0]["kept_from_ns"], from);
        let text = folder.cli("summary .").succeed().stdout;
        assert_contains(&text, "--scope-stats-max-size left out");
        assert_contains(&text, "after the start");
        let refusal = folder.cli("capacity .").run();
        assert_contains(&refusal.stderr, "only a selection of its records");
    }
}

#[test]
fn a_run_that_stays_below_the_cap_is_a_whole_trace() {
    let folder = Folder::new();
    capped(&folder, "capped.c", "stops 100", "jsonl").succeed();
    let trace = folder.trace();
    assert_eq!(show(&trace.meta, "_left_out _kept_from_ns"), "{}");
    assert_eq!(trace.sequence_lengths(), [200; 2]);
    assert_eq!(count(&summary(&folder, "."), "step"), 200);
    folder.cli("summary . --from 1ns").succeed();
}

#[test]
fn flight_mode_and_a_least_duration_keep_to_it_too() {
    let flight = "--scope-stats-mode flight --scope-stats-keep 16M";
    // A coarse cycle counter would give most scopes no time at all.
    let least = "--scope-stats-min-duration 1ns --scope-stats-clock monotonic";
    for flags in [flight, least] {
        for (format, steps) in FORMATS {
            let folder = Folder::new();
            let arguments = format!("stops {steps} {flags}");
            let outcome = capped(&folder, "capped.c", &arguments, format).succeed();
            assert!(*outcome.numbers().last().unwrap() as u64 <= CAP);
            let trace = folder.trace();
            trace.assert_whole();
            assert!(
                number(&trace.meta["_left_out"], "max_size") > 0,
                "{arguments}"
            );
            assert!(trace.records().count() > 500);
            assert_eq!(count(&summary(&folder, "."), "step"), 2 * steps);
        }
    }
}

#[test]
fn it_is_read_while_it_runs_and_moved_aside_when_it_has_died() {
    for (format, steps) in FORMATS {
        let folder = Folder::new();
        let host = capped(&folder, "capped.c", &format!("waits {steps}"), format).spawn_ready();
        assert_eq!(count(&summary(&folder, "."), "step"), 2 * steps);
        folder
            .cli("export . --format jsonl -o live.jsonl")
            .succeed();
        let live = Trace::read(&folder.join("live.jsonl"));
        assert_eq!(kept_numbers(&live, "main").end, 2 * steps);
        assert_eq!(count(&summary(&folder, "live.jsonl"), "step"), 2 * steps);
        drop(host);

        capped(&folder, "capped.c", "stops 10", format).succeed();
        folder.cli("recover .").succeed();
        assert_eq!(
            folder.list("scope_stats.old"),
            [format!("scope_stats.{format}")]
        );
        assert_eq!(
            count(&summary(&folder, "scope_stats.old"), "step"),
            2 * steps
        );
    }
}

#[test]
fn recovery_keeps_to_the_cap_and_counts_what_it_leaves_out() {
    for (format, steps) in FORMATS {
        for mode in ["trace", "flight"] {
            let folder = Folder::new();
            let arguments = format!("dies {steps} --scope-stats-mode {mode}");
            capped(&folder, "capped.c", &arguments, format).succeed();
            folder.cli("recover .").succeed();
            assert!(size_of(&folder.join("scope_stats")) <= CAP);
            assert_eq!(
                folder.list("scope_stats"),
                [format!("scope_stats.{format}")]
            );
            let trace = folder.trace();
            assert_eq!(show(&trace.meta, "recovered dropped error"), "true 0 null");
            assert_eq!(kept_numbers(&trace, "main").end, 4 * steps, "{arguments}");
            assert!(trace.show("name phase").contains(&"open begin".into()));

            let summary = summary(&folder, ".");
            assert_eq!(count(&summary, "step"), 3 * steps, "{arguments}");
            assert_eq!(
                show(&summary["status"]["runs"][0], "missing unpaired"),
                "0 0"
            );
            assert_contains(&summary["counters"].to_string(), &(steps / 5).to_string());
        }
    }
}

#[test]
fn a_kill_at_any_instant_costs_the_totals_nothing() {
    let mut pause = random_pauses();
    for round in 0..16 {
        let (folder, format) = (Folder::new(), FORMATS[round % 2].0);
        let ring_size = ["4K", "64K"][round / 2 % 2];
        let arguments = format!("until_killed --scope-stats-ring-size {ring_size}");
        let host = capped(&folder, "crash.c", &arguments, format).spawn_ready();
        wait_until(|| round < 4 || !folder.join("scope_stats/scope_stats.parts/1").exists());
        pause(5000);
        drop(host);
        for _ in 0..round % 3 {
            assert!(size_of(&folder.join("scope_stats")) <= CAP);
            let _killed_too = folder.cli("recover .").spawn();
            pause(30_000);
        }
        assert_eq!(folder.cli("recover .").succeed().stderr, "");
        assert!(size_of(&folder.join("scope_stats")) <= CAP);
        assert_eq!(
            folder.list("scope_stats"),
            [format!("scope_stats.{format}")]
        );

        let returned = returned(&folder).into_iter();
        let (hooks, ends) = returned.fold((0, 0), |sums, it| (sums.0 + it, sums.1 + it / 2));
        let (trace, summary) = (folder.trace(), summary(&folder, "."));
        // Each thread's record may be whole just before its hook returns.
        assert!((hooks..=hooks + 4).contains(&number(&trace.meta, "total")));
        assert!(
            (ends..=ends + 4).contains(&count(&summary, "step")),
            "{round}"
        );
        let status = show(&summary["status"]["runs"][0], "dropped missing unpaired");
        assert_eq!(status, "0 0 0", "{round}");
    }
}

#[test]
fn totals_that_outgrow_the_cap_are_reported_and_never_pass_it() {
    for (sites, mode, warning) in [
        (50, "trace", ""),
        (250, "trace", "a crash would lose the totals"),
        (1000, "trace", "--scope-stats-max-size has no room for them"),
        (
            1000,
            "summary",
            "--scope-stats-max-size has no room for them",
        ),
    ] {
        let folder = Folder::new();
        let arguments = format!("many_sites {sites} --scope-stats-mode {mode}");
        let outcome = capped(&folder, "capped.c", &arguments, "jsonl").succeed();
        assert!(
            *outcome.numbers().last().unwrap() as u64 <= CAP,
            "{arguments}"
        );
        assert_contains(&outcome.stderr, warning);
        assert_eq!(outcome.stderr.is_empty(), warning.is_empty());
        let summary = summary(&folder, ".");
        assert_eq!(summary["status"]["healthy"], sites < 1000, "{arguments}");
        assert!(sites == 1000 || count(&summary, "site") == 20 * sites);
    }
}

#[test]
fn a_size_that_is_too_small_is_refused_with_the_least_that_works() {
    let folder = Folder::new();
    let launch = folder.profiled("capped.c", "stops 1 --scope-stats-max-size 255K");
    assert_contains(
        &launch.run().stderr,
        "\"255K\" is below the least size, 256K",
    );
}
