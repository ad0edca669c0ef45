//! The pages, in real browsers. The tests themselves are the `*.test.js` files beside this one.

#[allow(dead_code, reason = "the C programs' tests use the rest")]
#[path = "../c/harness.rs"]
mod harness;
#[path = "../common/skip.rs"]
mod skip;
#[allow(dead_code, reason = "the command line's tests use the rest")]
#[path = "../cli/support.rs"]
mod support;
#[allow(dead_code, reason = "the harness needs it")]
#[path = "../c/trace.rs"]
mod trace;

use std::process::Command;

use support::{Folder, PROGRAM, in_checkout, run};

fn in_chromium(file: &str) {
    in_browser("chromium", file);
}

fn in_browser(browser: &str, file: &str) {
    in_browser_with(browser, file, |_| {});
}

fn in_browser_with(browser: &str, file: &str, prepare: impl FnOnce(&mut Command)) {
    let driver = in_checkout("node_modules/playwright-core");
    let probe = format!(
        "command -v node && command -v chromium && command -v {browser} && test -d {driver:?}"
    );
    if !Folder::with(&[]).has(&probe) {
        return;
    }
    let mut node = Command::new("node");
    node.arg(in_checkout("tests/viewer").join(file))
        .env("SCOPESTATS_PROGRAM", PROGRAM)
        .env("SCOPESTATS_BROWSER", browser);
    prepare(&mut node);
    let outcome = run(&mut node, b"");
    assert!(
        outcome.code == Some(0),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
}

/// It takes the longest, so its name makes it start first.
#[test]
fn all_of_it_holds_in_firefox_at_a_pixel_ratio_of_2() {
    in_browser("firefox", "all.js");
}

#[test]
fn a_served_report_follows_its_run_and_fetches_detail() {
    in_browser_with("chromium", "following.js", |node| {
        node.env("SCOPESTATS_WATCHED", harness::Build::of("watched.c").path());
    });
}

#[test]
fn a_flight_opens_on_its_trigger() {
    in_chromium("triggers.test.js");
}

#[test]
fn no_text_is_cut_at_any_width() {
    in_chromium("widths.test.js");
}

#[test]
fn the_pages_answer_to_fingers() {
    in_chromium("touch.test.js");
}

#[test]
fn the_report_answers_to_mouse_and_keys() {
    in_chromium("controls.test.js");
}

#[test]
fn the_report_shows_what_is_in_a_trace() {
    in_chromium("traces.test.js");
}

#[test]
fn the_pages_of_sweeps_and_histograms_answer_too() {
    in_chromium("sweep.test.js");
}

#[test]
fn sliders_steer_a_live_sweep() {
    in_chromium("live-sweep.test.js");
}

#[test]
fn the_report_zooms_pins_and_follows_tasks() {
    in_chromium("lanes.test.js");
}

#[test]
fn the_report_explores_aiperf_exports() {
    in_chromium("requests.test.js");
}

#[test]
fn the_report_says_which_sizes_fit() {
    in_chromium("capacity.test.js");
}

#[test]
fn the_report_shows_who_holds_a_pool() {
    in_chromium("pools.test.js");
}

#[test]
fn the_report_says_where_a_run_stopped_and_what_its_figures_are_of() {
    in_chromium("stops.test.js");
}

#[test]
fn the_report_works_out_the_columns_that_it_leaves_out() {
    in_chromium("moments.test.js");
}
