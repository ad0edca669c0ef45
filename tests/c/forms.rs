//! Which form a hook takes depends on its values, the clock and the samplers. None may show.

use crate::harness::{Folder, record};
use crate::trace::{number, show};

const CLOCKS: [&str; 3] = ["auto", "monotonic", "none"];

#[test]
fn every_count_of_values_arrives_with_every_clock() {
    for clock in CLOCKS {
        // So small a ring wraps hundreds of times.
        let flags = "--scope-stats-task --scope-stats-ring-size 4K --scope-stats-filter kept";
        let trace = record(
            "forms.c",
            &format!("counts {flags} --scope-stats-clock {clock}"),
        );
        trace.assert_whole();
        assert_eq!(trace.records().count(), 3000);
        for (at, line) in (0..).zip(trace.records()) {
            let (scope, step) = (at / 3, at % 3);
            let phase = ["begin", "task", "end"][step as usize];
            let wanted = format!("{phase} kept 1 {}", scope % 256);
            assert_eq!(show(line, "phase name depth ring"), wanted);
            let values = (0..12).filter_map(|index| line[format!("v{index}")].as_u64());
            let wanted = (0..(scope + step) % 13).map(|index| 100 * at + index);
            assert!(values.eq(wanted), "{clock} {line}");
            assert_eq!(line["ts"].is_u64(), clock != "none", "{line}");
        }
        // A clock that is misread gives times of 0, or of years.
        let times = Vec::from_iter(trace.records().filter_map(|line| line["ts"].as_u64()));
        let distinct = times.chunk_by(|a, b| a == b).count();
        assert!(clock == "none" || distinct > 100 && times[2999] < 180_000_000_000);
    }
}

#[test]
fn a_sampler_serves_its_own_group_from_the_very_next_hook() {
    for clock in CLOCKS {
        let trace = record("forms.c", &format!("samplers --scope-stats-clock {clock}"));
        trace.assert_whole();
        assert_eq!(trace.records().count(), 200 * 14);
        let (mut own_calls, mut other_calls) = (0, 0);
        for (at, line) in trace.records().enumerate() {
            let (round, is_first) = (at / 14, at % 14 == 0);
            let (calls, is_sampled) = match line["name"] == "other" {
                true => (&mut other_calls, round >= 100),
                false => (&mut own_calls, is_first == (round % 2 == 1)),
            };
            *calls += u64::from(is_sampled);
            let wanted = is_sampled.then(|| format!("{calls} {}", line["depth"]));
            assert_eq!(show(line, "v0 v1 v2 w0 w1 w2"), wanted.unwrap_or_default());
            if line["phase"] == "begin" {
                assert_eq!(number(line, "ring"), 3 * u64::from(is_sampled), "{line}");
            }
        }
    }
}

#[test]
fn wrong_calls_are_caught_at_sites_that_are_in_use() {
    let folder = Folder::new();
    let launch = folder.profiled("forms.c", "wrong_calls --scope-stats-filter kept");
    launch.succeed();
    let trace = folder.trace();
    assert_eq!(trace.dropped("refused"), 200);
    let misuse = show(&trace.meta["misuse"], "bad_arguments unmatched_ends");
    assert_eq!(misuse, "300 300");
    assert_eq!(
        trace.show("phase depth unwound v0"),
        ["begin 0", "end 0"].repeat(200)
    );
}

#[test]
fn a_sampler_that_gives_a_wrong_ring_is_asked_once() {
    let folder = Folder::new();
    folder.profiled("forms.c", "wrong_sampler").succeed();
    let trace = folder.trace();
    assert_eq!(trace.dropped("refused"), 100);
    assert_eq!(number(&trace.meta["misuse"], "bad_arguments"), 50);
    assert_eq!(trace.show("phase depth"), ["begin 0", "end 0"].repeat(50));
}

#[test]
fn a_made_up_token_closes_nothing() {
    let folder = Folder::new();
    folder.profiled("forms.c", "made_up_tokens").succeed();
    let trace = folder.trace();
    assert_eq!(trace.show("phase depth"), ["begin 0", "end 0"].repeat(200));
    assert!(number(&trace.meta["misuse"], "unmatched_ends") > 190);
}
