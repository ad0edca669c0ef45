//! What the commands that draw keep for threads that have come and gone.

use std::fmt::Write;

use crate::support::*;

const SCOPES: u64 = 100_000;

/// The same scopes, on the thread that `tid` gives each. Each allocates one slot of a ring.
fn trace(tid: fn(u64) -> u64) -> String {
    let mut text = r#"{"fatal":false,"dropped":0,"total":0,"pool_max":[8]}"#.to_owned() + "\n";
    for index in 0..SCOPES {
        for (phase, head) in [("begin", index), ("end", index + 1)] {
            let (tid, ts) = (tid(index), 10 * (index + head));
            let values = format_args!(r#""pool_start":{index},"pool_end":{head}"#);
            let keys = format_args!(r#""phase":"{phase}","tid":{tid},"ts":{ts},{values}"#);
            writeln!(text, r#"{{"site":"a.c:1",{keys}}}"#).unwrap();
        }
    }
    text
}

#[test]
fn a_thread_that_has_ended_costs_at_most_200_bytes() {
    let folder = Folder::with(&[("one", &trace(|_| 1)), ("many", &trace(|it| it + 1))]);
    if !folder.has("python -c 'import resource'") {
        return;
    }
    let measure = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)";
    for command in ["export --format perfetto", "report"] {
        let peak = |run| {
            let script = format!("python -c '{measure}' scopestats {command} {run} -o -");
            folder.shell(&script).json().as_u64().unwrap()
        };
        let each = || peak("many").saturating_sub(peak("one")) / SCOPES;
        // How far the parsers get ahead varies by megabytes.
        assert!((0..3).any(|_| each() <= 200), "{command}: {} bytes", each());
    }
}

#[test]
fn a_thread_that_is_not_followed_still_gives_its_peak_and_rules_out_advice() {
    let line = |phase, tid, tail, head| {
        let keys =
            format!(r#""phase":"{phase}","tid":{tid},"pool_start":{tail},"pool_end":{head}"#);
        format!("{{\"site\":\"a.c:1\",{keys}}}\n")
    };
    let mut trace = r#"{"fatal":false,"dropped":0,"total":0,"pool_max":[64]}"#.to_owned() + "\n";
    for tid in 1..=1100 {
        let size = if tid == 1100 { 9 } else { 2 };
        trace += &(line("begin", tid, 2 * tid - 1, 2 * tid)
            + &line("end", tid, 2 * tid, 2 * tid + size));
    }
    let found = piped("capacity - --json", trace).json();
    assert_eq!(found["resources"][0]["observed"], 9);
    assert!(found["resources"][0]["safe_from"].is_null());
}
