//! Keeps `make bench` working. Nothing here depends on how fast anything is.

use crate::support::{Shell, lock_cache};

#[test]
fn every_suite_runs_beside_its_peers() {
    let shell = Shell::new();
    let set_up = r#"test -d "$CHECKOUT/build/tracy" -a -x "$CHECKOUT/build/venv/bin/python" \
        -a -d "$CHECKOUT/build/zstd" -a -d "$CHECKOUT/node_modules" && command -v chromium"#;
    if shell.lacks(set_up) || shell.lacks("lttng-sessiond --version") {
        return;
    }
    let _lock = lock_cache();
    let stdout = shell.run(r#"cd "$CHECKOUT"; build/venv/bin/python benches/run.py --smoke"#);
    for peer in [
        "Floor",
        "Timed pair, instructions",
        "Tracy, shared",
        "LTTng-UST",
        "write() loop",
        "DuckDB",
        "numpy",
        "boost-histogram",
        "frames/s",
        "A real run",
        "Unmodified zstd",
        "ctypes",
    ] {
        assert!(stdout.contains(peer), "no {peer} in {stdout}");
    }
    assert!(!stdout.contains("unavailable"), "{stdout}");
}
