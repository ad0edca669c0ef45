use crate::harness::Folder;
use crate::trace::{Trace, number};

fn record(scenario: &str) -> Trace {
    let folder = Folder::new();
    folder.profiled("migration.c", scenario).succeed();
    folder.trace()
}

fn values_at_ends(trace: &Trace, name: &str, key: &str) -> Vec<u64> {
    let ends = trace.phase("end").filter(|end| end["name"] == name);
    ends.map(|end| number(end, key)).collect()
}

#[test]
fn scopes_that_end_on_another_thread_do_not_pile_up() {
    for (in_flight, deepest) in [(1, 1), (2, 66), (500, 564)] {
        let trace = record(&format!("in_flight {in_flight}"));
        trace.assert_whole();
        assert_eq!(trace.meta["misuse"]["unmatched_ends"], 5000);
        let depths = values_at_ends(&trace, "request", "depth");
        assert_eq!(depths.len(), 5000);
        assert!(depths.iter().max() <= Some(&deepest), "{in_flight}");
        assert_eq!(values_at_ends(&trace, "plain", "depth"), [1; 100]);
        let last = trace.records().last().unwrap();
        assert!(last["name"] == "server" && last["unwound"].is_null());
    }
}

#[test]
fn moved_scopes_that_each_have_a_site_of_their_own_are_not_dropped() {
    let trace = record("own_sites");
    trace.assert_whole();
    assert_eq!(values_at_ends(&trace, "request", "depth").len(), 5000);
    assert_eq!(values_at_ends(&trace, "plain", "depth"), [1; 100]);
}

#[test]
fn a_moved_scope_is_closed_once_it_is_innermost_and_without_its_threads_sleep() {
    let trace = record("buried");
    let ends = trace.show("phase name depth unwound");
    assert_eq!(
        ends[2..5],
        ["end local 1", "end request 0 true", "begin plain 0"]
    );
    assert_eq!(
        values_at_ends(&trace, "request", "ts"),
        values_at_ends(&trace, "local", "ts")
    );
}

#[test]
fn a_thread_that_missed_the_ends_of_its_scopes_goes_on_recording() {
    let trace = record("missed");
    assert_eq!(trace.meta["dropped"], 0);
    assert_eq!(values_at_ends(&trace, "plain", "depth"), [0; 100]);
}

#[test]
fn a_thread_closes_its_moved_scopes_as_it_exits() {
    assert_eq!(record("owner_exits").show("phase"), ["begin", "end"]);
}
