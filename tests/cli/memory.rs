//! What the commands that draw keep for threads that have come and gone.

use std::fmt::Write;

use crate::support::*;

const SCOPES: u64 = 100_000;

/// The same scopes, on the thread that `tid` gives each.
fn trace(tid: fn(u64) -> u64) -> String {
    let mut text = String::new();
    for index in 0..SCOPES {
        for (phase, ts) in [("begin", 10 * index), ("end", 10 * index + 5)] {
            let tid = tid(index);
            let keys = format_args!(r#""phase":"{phase}","tid":{tid},"ts":{ts},"handles":1"#);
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
        let [one, many] = ["one", "many"].map(|run| {
            let script = format!("python -c '{measure}' scopestats {command} {run} -o -");
            folder.shell(&script).json().as_u64().unwrap()
        });
        let each = many.saturating_sub(one) / SCOPES;
        assert!(each <= 200, "{command}: {each} bytes");
    }
}
