use std::fs;
use std::io::Write;

use serde_json::Value;

use crate::harness::{Folder, Launch, assert_contains, wait_until};
use crate::kills::{random_pauses, returned};
use crate::trace::{Trace, number, show};

fn in_flight(folder: &Folder, source: &'static str, arguments: &str) -> Launch {
    let launch = folder.profiled(source, arguments);
    launch
        .env("SCOPESTATS_MODE", "flight")
        .env("SCOPESTATS_KEEP", "64K")
}

fn flown(arguments: &str) -> Folder {
    let folder = Folder::new();
    assert_eq!(
        in_flight(&folder, "flight.c", arguments).succeed().stderr,
        ""
    );
    assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);
    folder
}

fn summary(folder: &Folder, run: &str) -> Value {
    serde_json::from_str(&folder.cli("summary --json").arg(run).succeed().stdout).unwrap()
}

fn each(list: &Value, keys: &str) -> Vec<String> {
    let mut shown = Vec::from_iter(list.as_array().unwrap().iter().map(|it| show(it, keys)));
    shown.sort();
    shown
}

/// Each thread's numbers, given that none comes twice or out of its order.
#[track_caller]
fn numbers(trace: &Trace) -> Vec<Vec<u64>> {
    let of_thread = |records: Vec<&Value>| {
        let numbers = Vec::from_iter(records.iter().filter_map(|it| it["seq"].as_u64()));
        assert!(numbers.is_sorted_by(|one, next| one < next), "{numbers:?}");
        numbers
    };
    trace.threads().into_values().map(of_thread).collect()
}

#[test]
fn a_slow_scope_is_kept_with_its_neighbours_and_the_totals_are_the_whole_runs() {
    let folder = flown("slow_request --scope-stats-trigger request>20ms");
    let trace = folder.trace();
    assert_eq!(
        show(&trace.meta, "scopestats complete dropped total"),
        "2 true 0 120008"
    );
    let others = Vec::from_iter(
        trace
            .show("name phase thread _tag")
            .into_iter()
            .filter(|it| !it.starts_with("step")),
    );
    let expected = [
        "waiting begin quiet",
        "once begin",
        "once end",
        "serve begin",
        "request begin",
        "request tag user:42",
        "request end",
        "serve end",
    ];
    assert_eq!(others, expected);
    let kept = &numbers(&trace)[1];
    let (first, last) = (kept[0], kept[kept.len() - 1]);
    assert!(
        first < 79_500 && (80_010..85_000).contains(&last),
        "{first} {last}"
    );
    assert_eq!(kept.len() as u64, last - first + 1);

    let summary = summary(&folder, ".");
    assert_eq!(
        each(&summary["scopes"], "name count"),
        ["once 1", "request 1", "serve 1", "step 60000"]
    );
    assert_eq!(
        show(
            &summary["status"]["runs"][0],
            "healthy state missing unpaired"
        ),
        "true complete 0 0"
    );
    assert_eq!(summary["counters"]["served"], 7);
    let end = trace
        .phase("end")
        .find(|it| it["name"] == "request")
        .unwrap();
    assert_eq!(
        each(&summary["triggers"], "reason ts dur"),
        [format!("request>20ms {}", show(end, "ts dur"))]
    );
    assert_contains(&folder.cli("summary .").succeed().stdout, "request>20ms");

    assert_contains(&folder.cli("diff . . --json").succeed().stdout, "60000");
    let exported = folder.cli("export . --format csv -o -").succeed();
    assert_eq!(
        exported.stdout.lines().count(),
        1 + trace.records().count() + 1,
        "a heading, and a counter"
    );
    assert_contains(&exported.stderr, "flight mode left out");
    assert_contains(
        &folder.cli("histogram . --of dur").succeed().stderr,
        "a selection of",
    );
    for command in [
        "capacity .",
        "summary . --from 1ms",
        "export . --format folded -o - --to 1s",
    ] {
        let outcome = folder.cli(command).run();
        assert!(!outcome.status.success(), "{command}");
        assert_contains(&outcome.stderr, "only a selection of its records");
    }
}

#[test]
fn without_a_trigger_there_are_only_totals_and_a_condition_that_matches_nothing_is_named() {
    let folder = Folder::new();
    let arguments = "slow_request --scope-stats-trigger request>1h,requets>1ms,seq>50%";
    let stderr = in_flight(&folder, "flight.c", arguments).succeed().stderr;
    assert_eq!(stderr.lines().count(), 2, "{stderr}");
    assert_contains(&stderr, "\"requets>1ms\" matched no scope");
    assert_contains(&stderr, "\"seq>50%\" names no resource that has a capacity");
    assert_eq!(folder.trace().records().count(), 0);
    assert_eq!(
        show(&summary(&folder, "."), "triggers triggers_fired"),
        "[] 0"
    );

    let in_trace_mode = folder
        .profiled("flight.c", "flood --scope-stats-keep 1M")
        .succeed();
    assert_contains(&in_trace_mode.stderr, "without --scope-stats-mode flight");
}

#[test]
fn scopes_stay_paired_across_what_is_left_out() {
    // The begins of the second take several blocks, and those of the third more than there are.
    for depth in [3, 400, 4000] {
        let folder = flown(&format!("two_stretches {depth}"));
        let trace = folder.trace();
        trace.assert_whole();
        assert_eq!(numbers(&trace), [Vec::from_iter(0..4 * depth)]);
        assert!(trace.meta["_left_out"]["flight"].as_u64() > Some(60_000));
    }
}

#[test]
fn each_cause_triggers_once_and_the_history_has_the_lines_of_a_trace() {
    let flags = "causes --scope-stats-task --scope-stats-keep 1M";
    let folder = flown(&format!(
        "{flags} --scope-stats-trigger queue>90%,heap>90%,call>1ms"
    ));
    let summary = summary(&folder, ".");
    let reasons = [
        "a request to heap failed",
        "call>1ms",
        "fatal: the end",
        "from a \"handler\"\x1b",
        "heap>90%",
        "queue>90%",
    ];
    assert_eq!(each(&summary["triggers"], "reason"), reasons);
    assert_eq!(summary["triggers_suppressed"], 0);
    assert_eq!(show(&summary["pools"][0], "resource peak"), "heap 901");
    assert!(!folder.cli("summary .").succeed().stdout.contains('\x1b'));

    let lines = |mode: &str| {
        let folder = Folder::new();
        let arguments = format!("{flags} --scope-stats-clock none --scope-stats-mode {mode}");
        folder.profiled("flight.c", &arguments).succeed();
        let mut records = Vec::from_iter(folder.trace().records().cloned());
        // Each stretch names its thread again.
        let mut name = None;
        for keys in records.iter_mut().filter_map(Value::as_object_mut) {
            name = keys.get("thread").cloned().or(name);
            keys.insert("thread".into(), name.clone().unwrap());
        }
        records
    };
    assert_eq!(lines("flight"), lines("trace"));
}

#[test]
fn a_flood_of_triggers_is_limited_and_counted() {
    let summary = summary(&flown("flood"), ".");
    let fired = number(&summary, "triggers_fired");
    assert!((10..30).contains(&fired), "{fired}");
    assert_eq!(fired + number(&summary, "triggers_suppressed"), 5000);
    let reasons = each(&summary["triggers"], "reason");
    assert!(
        reasons
            .iter()
            .all(|it| it.len() == 200 && it.ends_with('…'))
    );
}

#[test]
fn threads_that_come_and_go_share_the_history_and_leave_a_quiet_one_its_part() {
    let folder = flown("churn");
    let threads = folder.trace().threads().into_keys().collect::<Vec<_>>();
    assert_eq!((threads[0], threads[threads.len() - 1]), (1, 1501));
    assert!((30..100).contains(&threads.len()), "{threads:?}");
    assert_eq!(
        each(&summary(&folder, ".")["scopes"], "name count"),
        ["bare 30000", "once 1", "worker 1500"]
    );
}

#[test]
fn a_live_run_shows_its_totals_and_they_move_aside_with_it() {
    let folder = Folder::new();
    let host = in_flight(&folder, "flight.c", "hangs 5000").spawn_ready();
    let counts = |run| each(&summary(&folder, run)["scopes"], "name count");
    wait_until(|| counts(".") == ["once 1", "step 5000"]);
    assert_eq!(
        summary(&folder, ".")["status"]["runs"][0]["state"],
        "running"
    );
    assert_eq!(
        fs::read_to_string(folder.trace_path())
            .unwrap()
            .lines()
            .count(),
        1
    );
    drop(host);

    in_flight(&folder, "flight.c", "flood").succeed();
    assert_eq!(counts("scope_stats.old"), ["once 1", "step 5000"]);
    folder.cli("recover .").succeed();
    assert_eq!(counts("scope_stats.old"), ["once 1", "step 5000"]);
    for name in ["scope_stats", "scope_stats.old"] {
        assert_eq!(folder.list(name), ["scope_stats.jsonl"]);
    }
}

#[test]
fn a_kill_leaves_the_last_history_and_the_open_scopes() {
    // The history reaches back to the last save, and then it may not.
    for scopes in [500, 50_000] {
        let folder = Folder::new();
        let arguments = format!("hangs {scopes} --scope-stats-ring-size 16K");
        drop(in_flight(&folder, "flight.c", &arguments).spawn_ready());
        folder.cli("recover .").succeed();
        let kept = numbers(&folder.trace()).remove(1);
        assert!(kept.len() >= 1000 && kept.ends_with(&[2 * scopes - 1]));
        let summary = summary(&folder, ".");
        assert_eq!(
            each(&summary["status"]["open_scopes"], "name"),
            ["serve", "waiting"]
        );
        if scopes == 500 {
            assert_eq!(
                each(&summary["scopes"], "name count"),
                ["once 1", "step 500"]
            );
            assert_eq!(
                show(&summary["status"]["runs"][0], "dropped missing unpaired"),
                "0 0 0"
            );
        }
    }
}

#[test]
fn a_kill_before_the_first_save_costs_the_totals_nothing_that_the_history_has() {
    for flags in ["", "--scope-stats-max-size 256K"] {
        let folder = Folder::new();
        drop(in_flight(&folder, "flight.c", &format!("hangs 500 {flags}")).spawn_ready());
        fs::remove_file(folder.join("scope_stats/scope_stats.totals")).unwrap();
        folder.cli("recover .").succeed();
        let summary = summary(&folder, ".");
        let counts = each(&summary["scopes"], "name count");
        assert_eq!(counts, ["once 1", "step 500"], "{flags}");
        let status = &summary["status"]["runs"][0];
        assert_eq!(show(status, "dropped missing"), "0 0", "{flags}");
    }
}

#[test]
fn scopes_that_hang_are_named_with_their_tags_though_the_last_save_is_old() {
    for selection in ["mode flight --scope-stats-keep 64K", "min-duration 100ms"] {
        for cap in [
            "",
            "--scope-stats-max-size 256K",
            "--scope-stats-max-size 9M",
        ] {
            let (folder, flags) = (Folder::new(), format!("--scope-stats-{selection} {cap}"));
            let launch = folder.profiled("flight.c", &format!("dies_later {flags}"));
            let mut host = launch.spawn_ready();
            wait_until(|| {
                let kept = folder.cli("export . --format csv -o -").succeed().stdout;
                flags.contains("flight") || kept.contains("serve") && kept.contains("waiting")
            });
            let totals = folder.join("scope_stats/scope_stats.totals");
            let last_save = fs::read(&totals).unwrap();
            host.child.stdin.as_ref().unwrap().write_all(b".").unwrap();
            host.finish();
            fs::write(&totals, last_save).unwrap();

            folder.cli("recover .").succeed();
            let status = &summary(&folder, ".")["status"];
            assert!(number(status, "dropped") > 0, "{flags}");
            let open = each(&status["open_scopes"], "name tag");
            assert_eq!(open, ["serve user:42", "waiting"], "{flags}");
        }
    }
}

#[test]
fn a_writer_killed_at_random_instants_accounts_for_each_record_and_writes_none_twice() {
    let mut pause = random_pauses();
    for round in 0..24 {
        let folder = Folder::new();
        // With the larger history, a chain is written in several commits.
        let flags = format!(
            "until_killed --scope-stats-ring-size 16K --scope-stats-keep {} --scope-stats-trigger step>{}",
            ["64K", "256K"][round % 2],
            ["0", "0", "1h"][round % 3]
        );
        let host = in_flight(&folder, "crash.c", &flags).spawn_ready();
        pause(80_000);
        drop(host);
        for _ in 0..round % 4 {
            let _killed_too = folder.cli("recover .").spawn();
            pause(30_000);
        }
        assert_eq!(folder.cli("recover .").succeed().stderr, "");
        assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);

        let (trace, mut recorded) = (folder.trace(), [0; 4]);
        for (records, numbers) in trace.threads().values().zip(numbers(&trace)) {
            let writer: usize = show(records[0], "thread")[1..].parse().unwrap();
            recorded[writer] = numbers.last().unwrap() + 1;
        }
        for (recorded, returned) in recorded.iter().zip(returned(&folder)) {
            assert!(
                (returned..=returned + 1).contains(recorded),
                "round {round}: {recorded} {returned}"
            );
        }
        let total = number(&trace.meta, "total");
        assert_eq!(total, recorded.iter().sum::<u64>(), "round {round}");

        let summary = summary(&folder, ".");
        let status = &summary["status"]["runs"][0];
        let counted = 2 * summary["scopes"][0]["count"].as_u64().unwrap_or(0);
        let accounted = counted + number(status, "dropped") + number(status, "missing");
        // Each thread may be inside a scope at the save, at the start of its history, and at the kill.
        assert!(
            accounted.abs_diff(total) <= 12,
            "round {round}: {accounted} {total}"
        );
    }
}
