//! The readers of model files: TOML, Petrinaut's JSON and YAML, and the code in those.

use scopestats_compute::Options;
use scopestats_nets::Model;
use serde_json::Value;

use crate::{Target, fixture};

pub const TARGET: Target = Target { seeds, check };
pub const CODE_TARGET: Target = Target {
    seeds: code_seeds,
    check: check_code,
};

const NET: &str = "tests/fixtures/jobs.json";
/// Where that net has each kind of code.
const CODE_POINTERS: [&str; 5] = [
    "/transitions/0/lambdaCode",
    "/transitions/0/transitionKernelCode",
    "/differentialEquations/0/code",
    "/metrics/0/code",
    "/scenarios/1/initialState/content",
];

fn seeds() -> Vec<Vec<u8>> {
    let paths = [
        "examples/sweep/cafe.toml",
        "examples/sweep/epidemic.toml",
        "examples/sweep/task_heap.toml",
        "examples/sweep/task_window.toml",
        "tests/release/format-1/model.toml",
        "tests/fixtures/jobs.yaml",
        NET,
    ];
    paths.map(fixture).into()
}

fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    for scenario in ["backlog", "code", "form"]
        .iter()
        .filter(|it| text.contains(**it))
    {
        read(&text, &[("scenario", scenario)]);
    }
    let Some(model) = read(&text, &[]) else {
        return false;
    };
    // A comment changes no model. JSON has none, and in YAML its line break may join a scalar.
    if text.contains("[places]") {
        assert_eq!(Some(model), read(&format!("{text}\n# A comment.\n"), &[]));
    }
    true
}

/// The model as text. A refusal blames a line that exists, and is safe to print.
fn read(text: &str, settings: &[(&str, &str)]) -> Option<String> {
    let mut options = Options::default();
    for (key, value) in settings {
        options.set(key, value).unwrap();
    }
    let message = match Model::parse(text, &options) {
        Ok(model) => return Some(format!("{model:?}")),
        Err(error) => error.to_string(),
    };
    assert!(!message.contains(char::is_control), "{message:?}");
    if let Some(rest) = message.strip_prefix("line ") {
        let line: usize = rest.split_once(':').unwrap().0.parse().unwrap();
        assert!((1..=text.split('\n').count()).contains(&line), "{message}");
    }
    None
}

fn net() -> Value {
    serde_json::from_slice(&fixture(NET)).unwrap()
}

fn code_seeds() -> Vec<Vec<u8>> {
    let net = net();
    let own = CODE_POINTERS.map(|it| net.pointer(it).and_then(Value::as_str).unwrap());
    let more = [
        "const q = state.places.Queue.tokens;\nif (q[1].kind.startsWith('\\u0061')) { return 10 } else return q.concat(q)[2].size ** 2",
        "const d = Distribution.Gaussian(1, 2) as any; return { Done: [{ size: d.map(Math.abs), tries: 3, urgent: 4 > 5, kind: `a`, key: Uuid.from(6) }] }",
        "return scenario.jobs > 2 ? { Slots: range(1, 9, 2).length } : { Queue: Array.from({ length: 3 }, (_, i: number) => ({ size: [4, 5, 6][i] })) }",
    ];
    own.iter()
        .chain(&more)
        .map(|it| it.as_bytes().to_vec())
        .collect()
}

/// The input is tried as each kind of code. A scenario's length is swept, so that it stays a formula.
fn check_code(input: &[u8]) -> bool {
    let (net, code) = (net(), String::from_utf8_lossy(input));
    let accepted = CODE_POINTERS.iter().filter_map(|pointer| {
        let mut net = net.clone();
        *net.pointer_mut(pointer).unwrap() = (*code).into();
        read(
            &net.to_string(),
            &[("scenario", "code"), ("range", "jobs=1..5")],
        )
    });
    accepted.count() > 0
}
