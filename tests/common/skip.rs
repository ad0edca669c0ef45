//! Says that a test was skipped. Each test program takes this file in by its path.

use std::io::{self, Write};
use std::{env, thread};

/// For a test that does not apply here, in CI or elsewhere.
pub fn report(reason: &str) {
    // Past the test runner's capture, so that it shows for a test that passes.
    let test = thread::current().name().unwrap_or_default().to_owned();
    let line = format!("SKIP: {test}: {reason}\n");
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether a test must be skipped for want of `what`. CI has everything, so there it fails.
pub fn unless(present: bool, what: &str) -> bool {
    if !present {
        assert!(env::var("CI").as_deref() != Ok("true"), "CI needs {what}");
        report(&format!("it needs {what}"));
    }
    !present
}
