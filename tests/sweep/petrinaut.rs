//! Petrinaut's files: what their code, scenarios and subnets mean.

use serde_json::{Value, json};

use crate::nets::{frames, means, number, on_both, shares, sweep, try_sweep};
use crate::support::{assert_has, piped};

pub const JSON: &str = include_str!("../fixtures/jobs.json");
pub const YAML: &str = include_str!("../fixtures/jobs.yaml");
pub const PREDICATE: &str = "/transitions/0/lambdaCode";
pub const KERNEL: &str = "/transitions/0/transitionKernelCode";
pub const DYNAMICS: &str = "/differentialEquations/0/code";
pub const METRIC: &str = "/metrics/0/code";
pub const SCENARIO: &str = "/scenarios/1/initialState/content";
pub const BRIEFLY: &str = "--runs 1 --dt 1 --time 3 --sample all";

/// The fixture, with other values at some JSON pointers.
pub fn edited(edits: &[(&str, Value)]) -> String {
    let mut model: Value = serde_json::from_str(JSON).unwrap();
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        model.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    serde_json::to_string_pretty(&model).unwrap()
}

/// Metrics that are named after their code, in which `queue` and `done` are those places' tokens.
fn metrics<'a>(codes: impl IntoIterator<Item = &'a str>) -> (&'static str, Value) {
    let start = "const queue = state.places.Queue.tokens, done = state.places.Done.tokens;";
    let metric = |code: &str| {
        let keyword = if code.starts_with("const ") || code.starts_with("if ") {
            ""
        } else {
            "return"
        };
        json!({"name": code, "code": format!("{start}\n{keyword} {code}")})
    };
    ("/metrics", codes.into_iter().map(metric).collect())
}

/// Each case is a metric's code, and its value in `frame`.
#[track_caller]
fn assert_values(edits: &[(&str, Value)], flags: &str, frame: usize, cases: &[(&str, f64)]) {
    let model = edited(&[edits, &[metrics(cases.iter().map(|it| it.0))]].concat());
    let result = sweep(
        &model,
        format!("--runs 1 --dt 1 --time {} {flags}", frame + 1).trim_end(),
    );
    for (code, expected) in cases {
        let found = means(&result, code)[frame];
        assert!((found - expected).abs() < 1e-5, "{code} is {found}");
    }
}

#[test]
fn a_net_reads_the_same_in_both_formats_and_from_any_editor() {
    let expected = on_both(JSON, BRIEFLY);
    assert_eq!(means(&expected, "m"), [7.0, 5.0, 3.0, 0.0]);
    let compact = serde_json::from_str::<Value>(JSON).unwrap().to_string();
    let aliased = YAML.replacen("colorId: job", "colorId: &type job", 1);
    for text in [
        YAML,
        &format!("%YAML 1.2\n---\n{YAML}...\n"),
        &aliased.replace("colorId: job", "colorId: *type"),
        &compact,
        &format!("# Flow style.\n{compact}"),
        &format!(r#"{{"title": "\ud83d\ude00", "petriNetDefinition": {compact}}}"#),
        &JSON.replace("  ", "\t"),
    ] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [text.as_bytes(), windows.as_bytes(), &utf16] {
            let result = piped(&format!("sweep - --json {BRIEFLY}"), saved).json();
            assert_eq!(result["metrics"], expected["metrics"], "{text}");
        }
    }
}

#[test]
fn a_file_gets_the_defaults_of_an_experiment() {
    let outcome = try_sweep(
        &edited(&[("/metrics", json!([])), (PREDICATE, json!("return false"))]),
        "--runs 1",
    );
    assert_has(&outcome.stderr, r#"first scenario, "rows""#);
    let result = outcome.json();
    assert_eq!(frames(&result, "Queue").len(), 1800);
    assert_eq!(frames(&result, "Queue")[1]["time"], 0.1);
    assert_eq!(
        ["Queue", "Done", "Slots"].map(|it| means(&result, it)[0]),
        [3.0, 0.0, 1.0]
    );
}

/// `queue[0].size` is 1, but only a trial knows that.
#[test]
fn code_means_what_it_does_in_javascript() {
    #[rustfmt::skip]
    assert_values(&[], "", 0, &[
        ("2 + 3 * 4 ** 0.5 ** -1 - 10 / 4 / 5", 49.5),
        ("(-7 * queue[0].size) % 4", -3.0),
        ("1 < 2 === 2 < 3 && !(1 != 1) || false ? 0x1f + 1_000 + .5e1 : 0b11", 1036.0),
        ("queue[0].size > 1 ? 1 : queue[0].size > 0 ?.5 : 3", 0.5),
        ("Math.round(-2.5 * queue[0].size) + Math.trunc(-1.7) + Math.ceil(0.1) + Math.floor(-0.1)", -3.0),
        ("Math.sign(-3 * queue[0].size) + Math.sign(0) + Math.hypot(2, 3, 6) + Math.max(1, 5, 2,)", 11.0),
        ("Math.min() === Infinity && NaN !== NaN", 1.0),
        ("Math.atan2(queue[0].size, 0) * 2 / Math.PI + Math.log(Math.E) + Math.cbrt(27) + Math.log2(8)", 8.0),
        ("const { size: s, 'tries': t } = queue[0], [, b] = queue\nreturn s + t * b['size']", 9.0),
        ("const a: readonly { x: number }[] = [{ x: 2 }] as const; /* a */ return (a[0]!.x satisfies number)", 2.0),
        ("if (queue.length > 3) { return 1 } else if (queue.length > 2) { const queue = 7; return queue; } else return 3", 7.0),
        ("if (done.length === 0) return -1; return done[0].size;", -1.0),
        ("(done.length > 0 && done[0].urgent) + (done.length === 0 || done[0].urgent)", 1.0),
        ("const xs = [4]; return xs.length > 1 ? xs[1] : xs[0]", 4.0),
        ("[1, -2, 3].map(Math.abs).map((x: number, i): number => x * i).reduce(function (a, b) { return a + b }, 0)", 8.0),
        ("[10, 20, 30][queue[0].tries]", 30.0),
        ("queue[queue.length - 1].size + queue.concat(done, queue)[4].size", 6.0),
        ("queue.concat(queue).reduce<number>((sum, { size }, i) => sum + size * i, 0)", 37.0),
        ("queue.reduce((n, a) => n + queue.reduce((m, b) => b.size > a.size ? m + 1 : m, 0), 0)", 3.0),
        ("queue.reduce((any, job) => any || job.urgent, false)", 1.0),
        ("state.places.Slots.tokens.reduce((n) => n + 2, 0) + state.places['Slots'].count", 3.0),
        ("queue.reduce((n, job) => n + job.kind.length, 0)", 9.0),
        (r#"queue[0].kind === "r\x65\u0061d" && queue[1].kind.startsWith(`wr`) && queue[2].kind === ''"#, 1.0),
        ("queue[0].kind.endsWith('e') || !'rewrite'.includes(queue[1].kind)", 0.0),
        ("const { growth, open } = parameters; return open ? growth : 0", 1.0),
    ]);
}

#[test]
fn a_kernel_rounds_integers_and_makes_new_uuids() {
    #[rustfmt::skip]
    assert_values(&[], "", 3, &[
        ("done.reduce((digits, job) => digits * 10 + job.tries, 0)", 113.0),
        ("!done[0].urgent && done[1].urgent && done[0].kind === 'write'", 1.0),
        ("done[0].key !== done[1].key && done[2].key === done[2].key", 1.0),
    ]);
    let kernel = "export default TransitionKernel(function (tokens) {
        return { Slots: [{}], Done: tokens.Queue.map(({ size, tries, urgent }) => (
            { size, tries, urgent, kind: urgent ? 'late' : 'later', key: Uuid.from(tries) })) } })";
    // The predicate is compiled before the kernel names these strings.
    let predicate = json!("return !input.Queue[0].kind.endsWith('r')");
    let back = json!([{"placeId": "queue", "weight": 1}]);
    let edits = [
        (KERNEL, json!(kernel.replace("Done", "Queue"))),
        (PREDICATE, predicate),
        ("/transitions/0/outputArcs", back),
    ];
    let cases = [
        ("queue[0].kind.length", 5.0),
        (
            "queue[1].key === queue[2].key && queue[0].key !== queue[1].key",
            1.0,
        ),
    ];
    assert_values(&edits, "", 5, &cases);
}

#[test]
fn a_distribution_is_drawn_once_for_all_that_map_it() {
    let kernel = "const draw = Distribution.Uniform(0, 4), job = input.Queue[0];
        return { Done: [{ size: draw, tries: draw.map(Math.floor), urgent: Math.random() < 0.25, kind: '' }] }";
    let codes = [
        "done.reduce((n, job) => job.size, 0)",
        "done.reduce((n, job) => Math.floor(job.size) - job.tries, 0)",
        "done.reduce((n, job) => job.urgent, false)",
    ];
    let result = sweep(
        &edited(&[(KERNEL, json!(kernel)), metrics(codes)]),
        "--runs 4000 --dt 1 --time 1 --sample all",
    );
    assert!((means(&result, codes[0])[1] - 2.0).abs() < 0.1);
    assert_eq!(shares(&frames(&result, codes[1])[1]), [(0.0, 1.0)]);
    assert!((means(&result, codes[2])[1] - 0.25).abs() < 0.03);
}

#[test]
fn dynamics_see_the_index_and_the_number_of_tokens() {
    let code = json!("return tokens.map((_, i) => ({ size: i * tokens.length }))");
    let model = edited(&[(DYNAMICS, code), (PREDICATE, json!("return false"))]);
    assert_eq!(
        means(&on_both(&model, BRIEFLY), "m"),
        [7.0, 16.0, 25.0, 34.0]
    );
}

#[test]
fn a_list_of_equations_for_one_token_adds_up() {
    let equations = json!([
        {"id": "a", "name": "A", "arity": 1, "code": "export default Dynamics((tokens) => ({ size: tokens.size }))"},
        {"id": "b", "name": "B", "arity": 1, "code": "const [job] = tokens; return { size: 1 }"},
    ]);
    let model = edited(&[
        ("/differentialEquations", equations),
        ("/places/0/differentialEquationId", Value::Null),
        (
            "/places/0/dynamics",
            json!([{"differentialEquationId": "a"}, {"differentialEquationId": "b"}]),
        ),
        (PREDICATE, json!("return false")),
    ]);
    assert_eq!(means(&sweep(&model, BRIEFLY), "m"), [7.0, 17.0, 37.0, 77.0]);
}

#[test]
fn a_predicate_without_typed_inputs_may_draw() {
    let source = json!([{"name": "T", "outputArcs": [{"placeId": "slots", "weight": 1}], "lambdaCode": "return Math.random() < 0.25"}]);
    let model = edited(&[("/transitions", source), ("/metrics", json!([]))]);
    let result = on_both(&model, "--runs 2000 --dt 1 --time 4 --sample all");
    assert!((means(&result, "Slots")[4] - 2.0).abs() < 0.1);
}

#[test]
fn a_negative_rate_never_fires_and_blank_code_always_does() {
    let stochastic = ("/transitions/0/lambdaType", json!("stochastic"));
    for (code, fired) in [
        ("return 1 - input.Queue[0].size ** 2", 0.0),
        ("return -1", 0.0),
        ("return Infinity", 3.0),
        (" \n", 3.0),
    ] {
        assert_values(
            &[stochastic.clone(), (PREDICATE, json!(code))],
            "",
            3,
            &[("done.length", fired)],
        );
    }
}

#[test]
fn each_form_of_scenario_follows_its_parameters() {
    let sizes = |flags: &str| {
        means(&sweep(JSON, &format!("{BRIEFLY} --scenario {flags}")), "m")[..2].to_vec()
    };
    assert_eq!(sizes("s1 --set open=false --set growth=2"), [7.0, 11.0]);
    assert_eq!(sizes("code"), [6.0, 7.5]);
    assert_eq!(sizes("code --set jobs=2 --set growth=0.25"), [3.0, 3.5]);
    assert_eq!(
        sizes("code --set scenario.jobs=2000"),
        [2_001_000.0, 2_002_000.0]
    );
    assert_eq!(sizes("code --set parameters.growth=3"), [6.0, 15.0]);
    assert_eq!(sizes("form")[0], 5.0 + 10.0 + 200.0);
    assert_eq!(sizes("form --set job_count=1")[0], 5.0 + 200.0);
    let cases = [
        ("queue[2].tries", 2.0),
        ("queue[3].tries", 1.0),
        ("state.places.Slots.count", 3.0),
    ];
    assert_values(&[], "--scenario form --set job_count=3", 0, &cases);
}

#[test]
fn a_range_gives_each_run_its_own_initial_tokens() {
    let first = |model: &str, flags: &str| {
        let result = on_both(model, &format!("--runs 300 --dt 1 --time 1 {flags}"));
        let bins = shares(&frames(&result, "m")[0])
            .into_iter()
            .filter(|&(_, share)| share > 0.0);
        bins.map(|(value, _)| value).collect::<Vec<_>>()
    };
    assert_eq!(
        first(JSON, "--scenario code --range jobs=0.5..3.4"),
        [1.0, 3.0, 6.0]
    );
    assert_eq!(
        first(JSON, "--scenario form --range job_count=0.5..2.4"),
        [205.0, 215.0]
    );
    let code = "if (scenario.jobs > 2) return { Slots: 1 };
        const more = scenario.jobs > 1 ? [{ size: 10 }, { size: 20, kind: 'a' }] : [{ size: 40 }];
        return { Queue: Array.from({ length: scenario.jobs }, () => ({})).concat(more).map((job, i) => ({ size: i })) };";
    assert_eq!(
        first(
            &edited(&[(SCENARIO, json!(code))]),
            "--scenario code --range jobs=0.5..3.4"
        ),
        [0.0, 1.0, 6.0]
    );
}

#[test]
fn a_scenario_has_the_range_of_python() {
    for (range, count, sum) in [
        ("5, 0, -2", 3.0, 9.0),
        ("5, 0", 0.0, 0.0),
        ("0, 0.28, 0.01", 28.0, 3.78),
        ("2.5", 3.0, 3.0),
    ] {
        let code = format!("return {{ Queue: range({range}).map((size) => ({{ size }})) }}");
        let cases = [
            ("queue.length", count),
            ("queue.reduce((sum, job) => sum + job.size, 0)", sum),
        ];
        assert_values(&[(SCENARIO, json!(code))], "--scenario code", 0, &cases);
    }
}

/// Each instance of the subnet multiplies the tokens that pass through it.
#[test]
fn subnets_are_written_out_with_their_own_parameters() {
    let port = |instance, place| json!({"weight": 1, "endpoint": {"kind": "componentPort", "componentInstanceId": instance, "portPlaceId": place}});
    let moves = |name, from: Value, to: Value, kernel: &str| json!({"id": name, "name": name, "inputArcs": [from], "outputArcs": [to], "transitionKernelCode": kernel});
    let arc = |place| json!({"placeId": place, "weight": 1});
    let place = |id| json!({"id": id, "name": id, "colorId": "t", "isPort": true});
    let model = json!({
        "title": "Stages",
        "types": [{"id": "t", "name": "T", "elements": [{"name": "x", "type": "real"}]}],
        "places": [place("End")],
        "transitions": [
            moves("pass", port("a", "Out"), port("b", "In"), "return { 'B::In': input['A::Out'] }"),
            moves("leave", port("b", "Out"), arc("End"), "return { End: input['B::Out'] }"),
        ],
        "subnets": [{
            "id": "stage",
            "places": [place("In"), place("Out")],
            "transitions": [moves("scale", arc("In"), arc("Out"), "return { Out: [{ x: input.In[0].x * parameters.by }] }")],
            "parameters": [{"id": "p", "variableName": "by", "type": "real", "defaultValue": "3"}],
        }],
        "componentInstances": [
            {"id": "a", "name": "A", "subnetId": "stage"},
            {"id": "b", "name": "B", "subnetId": "stage", "parameterValues": {"p": "5"}},
        ],
        "scenarios": [{"name": "one", "initialState": {"type": "per_place", "content": {"a::In": [[2]]}}}],
        "metrics": [{"name": "x", "code": "return state.places.End.tokens.reduce((sum, it) => sum + it.x, 0)"}],
    });
    let last = |flags| {
        number(
            &frames(
                &sweep(
                    &model.to_string(),
                    &format!("--runs 1 --dt 1 --time 4 {flags}"),
                ),
                "x",
            )[4]["mean"],
        )
    };
    assert_eq!(last("--sample all"), 30.0);
    assert_eq!(last("--sample all --set A::by=7"), 70.0);
}
