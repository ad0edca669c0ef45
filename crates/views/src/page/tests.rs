//! Pages with sources of their own, in real Chromium.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{POLICY, PageData, Sources};
use crate::picture::palette::ramp;
use crate::picture::{Axis, Quantity};
use scopestats_model::units::{amount, counted, duration, quantity, share, usage};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const MAIN: &str = r##"
    import { result } from "#test/result.js";
    const toolbar = Object.assign(document.createElement("p"), { className: "toolbar" });
    document.body.append(toolbar);
    toolbar.textContent = JSON.stringify(result);
"##;

/// Returns the `result` that `test/result.js` exports, or `None` if the test must be skipped.
fn in_chromium(files: &[(&'static str, &str)], data: Value) -> Option<Value> {
    let shell = |line: &str| {
        let mut command = Command::new("sh");
        command.current_dir(CHECKOUT).args(["-c", line]);
        command
    };
    let probe = "command -v node && command -v chromium && test -d node_modules/playwright-core";
    if crate::skip::unless(shell(probe).output().unwrap().status.success(), probe) {
        return None;
    }
    let mut sources = Sources::of_page("test");
    let files = files.iter().chain(&[("test/main.js", MAIN)]);
    (sources.0).extend(files.map(|&(path, text)| (path, text.to_owned())));
    let page = super::html(
        "test",
        &sources,
        POLICY,
        &PageData::new(|_| data).unwrap().packed().unwrap(),
    );
    let file = tempfile::NamedTempFile::with_suffix(".html").unwrap();
    fs::write(&file, page).unwrap();

    let mut node = shell(r#"node tests/viewer/print.js "$0""#);
    let output = node.arg(file.path()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    Some(serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn sources_work_however_they_are_written() {
    let text = "\nimport { a } from \"./b.js\";\nexport const c = 1;\n\
                </script></SCRIPT ><!--<script> 100%25 #a ?b &amp; \tµ😀\u{2028}\0 ";
    let quoting = format!("/*{text}*/ export const text = `{text}`; // no line end");
    let counter = "let name = 0; export { name as default }; export const bump = () => ++name;";
    let result = r##"
        import first, {
          // A comment; from "nowhere"
          bump,
        }
          from '#test/first.js'
        import * as second from "#test/second.js"; import { text } from "#test/again.js";
        const name = "export const name";
        bump();
        const style = getComputedStyle(document.body, "::after").content;
        export
        const result = [first, second.default, name, text, style];
    "##;
    let files = [
        ("test/result.js", result),
        ("test/first.js", counter),
        ("test/second.js", counter),
        ("test/again.js", "export*from'#test/quoting.js'"),
        ("test/quoting.js", &quoting),
        ("test/a.css", "/*</style>*/body::after{content:'</style>'}"),
    ];
    if let Some(found) = in_chromium(&files, json!({})) {
        let expected = json!([1, 0, "export const name", text, "\"</style>\""]);
        assert_eq!(found, expected);
    }
}

/// These rules stand twice, because a page applies them to whatever is in view.
#[test]
fn scripts_write_numbers_and_choose_ticks_and_shades_as_rust_does() {
    let mut cases = Vec::new();
    let mut case = |function: &str, arguments: Value, expected: Value| {
        cases.push(json!([function, arguments, expected]));
    };
    // Among these are exact halves, and values that round up into the next unit.
    let starts = [0, 1, 2, 5, 7, 999, 1015, 1125, 1152, 1375, 9995, 99_950];
    let powers = [1, 10, 100, 1000, 1 << 10, 1 << 20, 1 << 30, 10u64.pow(9)];
    for number in starts.iter().flat_map(|it| powers.map(|power| it * power)) {
        case("duration", json!([number]), duration(number).into());
        case("counted", json!([number, "x"]), counted(number, "x").into());
        for unit in [None, Some("B"), Some("byte"), Some("Bytes"), Some("bits")] {
            case("amount", json!([number, unit]), amount(number, unit).into());
        }
        let least = (number + 1) as f64;
        let step = Quantity::Nanoseconds.step(least);
        case("roundStep", json!([least]), (step as u64).into());
        // From 1,000 s on, a picture's ticks have commas, and the ruler's have none.
        if step < 1e10 {
            let end = 12.0 * step;
            for tick in &Axis::stepped(0.0, end, Quantity::Nanoseconds, step).ticks[1..] {
                case("instant", json!([tick.at, step, end]), json!(tick.label));
            }
        }
    }
    for unit in [
        "slots", "entries", "batches", "status", "ms", "tokens/s", "bytes", "",
    ] {
        for number in 0..3 {
            let expected = quantity(number, Some(unit));
            case("quantity", json!([number, unit]), expected.into());
        }
    }
    for (level, reserved) in (0..10).flat_map(|level| [0, 1, 8].map(|it| (level, it))) {
        let expected = usage(level, 8, reserved);
        case("usage", json!([level, 8, reserved]), expected.into());
    }
    for fraction in (0..=420).map(|it| f64::from(it) / 400.0) {
        case("share", json!([fraction]), share(fraction).into());
        let (level, shade) = (fraction.min(1.0), u32::from_le_bytes(ramp(fraction).0));
        case("heat", json!([level]), shade.into());
    }

    let script = r##"
        import { data } from "#common/data.js";
        import * as format from "#common/format.js";
        import { heat } from "#common/theme.js";
        const rules = { ...format, heat };
        export const result = data.map(([name, values]) => rules[name](...values));
    "##;
    if let Some(found) = in_chromium(&[("test/result.js", script)], json!(cases)) {
        for (index, case) in cases.iter().enumerate() {
            assert_eq!(found[index], case[2], "{case}");
        }
    }
}
