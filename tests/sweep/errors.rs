//! Bad models and flags are refused with their cause, and sound ones read however they were saved.

use crate::nets::{backends, sweep, try_sweep};
use crate::support::piped;

const MODEL: &str = r#"dt = 1
time = 10
[parameters]
speed = 2
[places]
queue = { initial = 3, capacity = 9 }
done = 0
[[transitions]]
name = "serve"
inputs = { queue = 1 }
outputs = { done = 1 }
rate = "speed"
[metrics]
left = "queue"
"#;

#[track_caller]
fn edited(old: &str, new: &str) -> String {
    assert!(MODEL.contains(old));
    MODEL.replacen(old, new, 1)
}

#[test]
fn a_model_error_names_its_line_and_its_cause() {
    #[rustfmt::skip]
    let cases = [
        ("dt = 1", "dt = 0", "line 1: dt must be above 0"),
        ("dt = 1", "dt = '1'", "line 1: dt must be a number, without quotes"),
        ("dt = 1", "", "the model has no dt"),
        ("time = 10", "time = 1e12", "line 2: time / dt is past the limit"),
        ("time = 10", "time = 10\nsample = 'some'", "line 3: sample must be"),
        ("speed = 2", "speed = nan", r#"line 4: parameter "speed" must be a finite number"#),
        ("initial = 3", "initial = 10", r#"line 6: the initial count of "queue" is 10, above its capacity of 9"#),
        ("done = 0", "done = -1", r#"line 7: the initial count of "done" is -1"#),
        ("done = 0", "done = 0.5", "must be a whole number"),
        ("done = 0", "done = 'queue'", "may use parameters, but not places"),
        ("done = 0", "done = 0\nspeed = 1", r#"line 8: "speed" is both"#),
        ("done = 0", "done = ", "line 7: "),
        ("done = 0", "done =\u{a0}0", r#"in "done =\u{a0}0""#),
        ("inputs", "input", r#"line 10: unknown key "input"; did you mean "inputs"?"#),
        ("{ queue = 1 }", "{ qeue = 1 }", r#"line 10: unknown place "qeue""#),
        ("{ done = 1 }", "{ done = 0 }", r#"line 11: the weight of "done""#),
        (r#"rate = "speed""#, "", r#"line 8: "serve" has no rate"#),
        (r#""speed""#, "'sped'", r#"line 12: the rate of "serve": unknown name "sped""#),
        (r#""speed""#, "'SPEED'", r#"did you mean "speed"?"#),
        (r#""speed""#, "'speed ** 2'", "a power is pow(a, b)"),
        (r#""speed""#, "'0 < queue < 2'", "write a < b && b < c"),
        (r#""speed""#, "'sine(speed)'", r#"unknown function "sine""#),
        (r#""speed""#, "'min(speed)'", "min takes 2 arguments, not 1"),
        (r#""speed""#, "'(speed'", r#"expected ")" at the end"#),
        (r#""speed""#, "'1 - speed'", r#"line 12: the rate of "serve" is negative: -1"#),
        (r#""speed""#, "'0 / 0'", "is NaN"),
    ];
    for (old, new, message) in cases {
        try_sweep(&edited(old, new), "--runs 1").fails(1, message);
    }
}

#[test]
fn what_goes_wrong_in_a_run_is_reported_and_never_binned() {
    #[rustfmt::skip]
    let cases = [
        (r#""speed""#, "'queue - 4'", r#"line 12: the rate of "serve" is negative or NaN in frame 1"#),
        (r#""speed""#, "'max(log(-queue), 1)'", "is negative or NaN in frame 1"),
        (r#""queue""#, "'1 / done'", r#"line 14: metric "left" is NaN, infinite or beyond"#),
        (r#""queue""#, "'done / done'", "in frame 0"),
        ("done = 0", "done = 2147483646", r#"line 7: "done" would overflow"#),
    ];
    for backend in backends() {
        for (old, new, message) in cases {
            try_sweep(&edited(old, new), &format!("--backend {backend}")).fails(1, message);
        }
    }
}

#[test]
fn bad_flags_are_refused() {
    for (flags, status, message) in [
        ("--range speed=3..3", 2, "the range is empty"),
        ("--range speed=1..inf", 2, "two numbers"),
        ("--set speed=1 --range speed=1..2", 2, "given twice"),
        ("--runs 0", 2, "from 1 to"),
        ("--shard 4/4", 2, "from 0 to N-1"),
        ("--set sped=1", 1, r#"unknown parameter "sped""#),
        ("--range speed=-1..1", 1, "(with speed = -"),
        ("--range speed=1..2 --surface left", 1, "two ranges, not 1"),
    ] {
        try_sweep(MODEL, flags).fails(status, message);
    }
}

#[test]
fn a_request_past_the_memory_limit_is_refused_at_once() {
    let mut model = edited("time = 10", "time = 4e6");
    model.extend((0..32).map(|index| format!("m{index} = 'done'\n")));
    try_sweep(&model, "--runs 1").fails(1, "memory limit");
}

#[test]
fn a_model_reads_the_same_from_any_editor() {
    let windows = format!("\u{feff}{}", MODEL.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.as_bytes(), &utf16] {
        assert_eq!(
            piped("sweep - --json --runs 9", saved).json(),
            sweep(MODEL, "--runs 9")
        );
    }
}
