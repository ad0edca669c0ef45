//! What is refused in Petrinaut's files: each error names the line, the item and the construct.

use serde_json::{Value, json};

use crate::nets::try_sweep;
use crate::petrinaut::{
    BRIEFLY, DYNAMICS, JSON, KERNEL, METRIC, PREDICATE, SCENARIO, YAML, edited,
};
use crate::support::assert_has;

#[track_caller]
fn refusal(model: &str, flags: &str) -> String {
    let outcome = try_sweep(model, format!("{BRIEFLY} {flags}").trim_end());
    assert_eq!(outcome.code, Some(1), "{}\n{model:.3000}", outcome.stderr);
    outcome.stderr
}

#[track_caller]
fn assert_code_is_refused(pointer: &str, item: &str, flags: &str, cases: &[(&str, &str)]) {
    for (code, message) in cases {
        let model = edited(&[(pointer, json!(code))]);
        let quoted = json!(code).to_string();
        let line = model.lines().position(|it| it.contains(&quoted)).unwrap() + 1;
        let error = refusal(&model, flags);
        assert_has(&error, &format!("line {line}: {item}"));
        assert_has(&error, message);
    }
}

#[test]
fn syntax_that_petrinaut_does_not_compile_is_refused() {
    #[rustfmt::skip]
    assert_code_is_refused(PREDICATE, r#"the predicate of "Serve""#, "", &[
        ("const a = 1;\n/*\n*/ for (;;) {}", "in line 3 of its code: a loop (`for`)"),
        ("while (true) {}", "a loop (`while`)"),
        ("let a = true; return a", "a variable (`let`)"),
        ("parameters.growth = 2; return true", "assignment (`=`)"),
        ("const a = 1; a++; return true", "assignment (`++`)"),
        ("function f() { return true } return f()", "a function (`function`)"),
        ("const f = (a, b) => a; return true", "a function (`=>`)"),
        ("return [...input.Queue].length > 0", "spread (`...`)"),
        ("return { ['a']: true }.a", "a computed key"),
        ("return input.Queue[0].urgent ?? true", "(`??`)"),
        ("return new Date() > 0", "(`new`)"),
        ("throw 1", "(`throw`)"),
        ("return `${1}` === ''", "`${...}`"),
        ("return -2 ** 2 > 0", "a sign before `**`"),
        ("return\ntrue", "in line 1 of its code: `return` needs a value"),
        ("if (true) { const a = 1 }", "expected `const`, `if` or `return` at \"}\""),
        ("if (parameters.open) return true", "expected `const`, `if` or `return` at the end"),
        ("return true; return false", "after the last `return`"),
        ("return 1 1", "expected an operator"),
        ("return 1n > 0", r#""1n" is not a number"#),
        ("return 'a", "a string is never closed"),
        ("/* return true", "a comment is never closed"),
        ("return \u{1b}", r"the character '\u{1b}'"),
        ("export default Dynamics(() => true)", "expected `Lambda`"),
        ("import fs from 'fs'; export default Lambda(() => true)", "(`import`)"),
    ]);
}

#[test]
fn code_that_has_no_meaning_is_refused() {
    #[rustfmt::skip]
    assert_code_is_refused(PREDICATE, r#"the predicate of "Serve""#, "", &[
        ("return 1", "expected a boolean, not a number"),
        ("return input.Queue[0].size ? true : false", "expected a boolean, not a number"),
        ("return true &&\n  input.Queue[0]\n  .sise > 0", r#"line 3 of its code: unknown attribute "sise"; did you mean "size"?"#),
        ("return input.Slots.length > 0", r#"unknown typed input place "Slots""#),
        ("return parameters.opn", r#"unknown parameter "opn""#),
        ("return scenario.jobs > 0", r#"unknown name "scenario""#),
        ("return input.Queue[1].urgent", "no item 1 in an array of 1"),
        ("return input.Queue[input.Queue[0].tries].urgent", "a computed index"),
        ("return input.Queue.filter((it) => it.urgent).length > 0", "`.filter` is not supported"),
        ("return input.Queue[0].kind === 1", "can't compare a string with a number"),
        ("return (parameters.open ? { a: true } : { a: false }).a", "a conditional between records"),
        ("return eval('true')", "`eval(...)` is not supported"),
        ("return [].constructor.constructor('return true')()", r#"no field "constructor""#),
        ("return Math.clz32(1) > 0", "`Math.clz32` is not supported"),
        ("return Math.pow(1) > 0", "pow takes 2 arguments, not 1"),
        ("return Distribution.Uniform(0, 1) > 0", "only in a kernel"),
        ("return Math.random() < 0.5", "`Math.random` is not supported here"),
        ("return range(2).length > 0", "only in a scenario"),
    ]);
    #[rustfmt::skip]
    assert_code_is_refused(KERNEL, r#"the kernel of "Serve""#, "", &[
        ("return {}", r#"no tokens for "Done""#),
        ("return { Done: [] }", r#"0 tokens for "Done", whose arc has weight 1"#),
        ("return { Done: [{ size: 1 }] }", r#""tries" is not set"#),
        ("return { Done: [{ size: 'big' }] }", r#""size": expected a number, not a string"#),
        ("return Distribution.Gaussian(0, 1) * 2", "inside .map"),
        ("return Distribution.Poisson(1)", "`Distribution.Poisson` is not supported"),
    ]);
    #[rustfmt::skip]
    assert_code_is_refused(DYNAMICS, r#"the equation "Grow""#, "", &[
        ("return tokens.map(() => ({ tries: 1 }))", r#""tries" is not real"#),
        ("return [{ size: 1 }]", "must return tokens.map"),
        ("return tokens.map(() => ({ sise: 1 }))", r#"unknown attribute "sise""#),
        ("return tokens.map(() => ({ size: tokens[0].size }))", "an index is not supported"),
        ("return tokens.map(() => ({ size: Math.random() }))", "`Math.random` is not supported here"),
    ]);
    #[rustfmt::skip]
    assert_code_is_refused(METRIC, r#"metric "m""#, "", &[
        ("return state.places.Queu.count", r#"unknown place "Queu""#),
        ("return state.places.Queue.tokens.map((it) => it.size)[0]", "`.map` over a place"),
        ("return state.places.Queue.tokens.reduce((a) => a, {}).x", "the initial value of reduce"),
        ("return state.places.Done.tokens[0].size", "is NaN, infinite or beyond"),
    ]);
    #[rustfmt::skip]
    assert_code_is_refused(SCENARIO, r#"the scenario "code""#, "--scenario code --range jobs=1..5", &[
        ("return { Nowhere: 1 }", r#"unknown place "Nowhere""#),
        ("return { Queue: [{ sise: 1 }] }", r#"unknown attribute "sise""#),
        ("return { Queue: 3 }", r#""Queue": expected an array, not a number"#),
        ("return { Queue: [{ size: 1 / 0 }] }", "expected a finite number"),
        ("return { Slots: range(0, 1, 0) }", "must not be 0"),
        ("return { Slots: range(scenario.jobs)[0] }", "whose length is swept"),
        ("return { Queue: range(scenario.jobs).map((i) => range(i)) }", "inside each other"),
        ("return { Queue: range(scenario.jobs).map(() => ({ size: Math.random() })) }", "Math.random"),
    ]);
}

#[test]
fn a_wrong_net_is_refused() {
    let twice = json!([{"placeId": "queue", "weight": 1}, {"placeId": "queue", "weight": 1}]);
    let metric = json!({"name": "m", "code": "return 1"});
    #[rustfmt::skip]
    let cases = [
        ("/version", json!(2), "line 2: version 2 of Petrinaut's format"),
        ("/places", Value::Null, "not one of Petrinaut's models: it has no places"),
        ("/places", json!([]), "the model has no places"),
        ("/transitions", json!({}), "must be a list"),
        ("/places/1/id", json!("queue"), r#""Done" has the id of an earlier place"#),
        ("/places/0/colorId", json!("task"), r#"the place "Queue" has the unknown colorId "task""#),
        ("/places/2/capacity", json!(0), r#"the initial count of "Slots" is 1, above its capacity of 0"#),
        ("/places/2/capacity", json!(1.5), "must be a whole number"),
        ("/types/0/elements/0/type", json!("date"), r#""size" in the type "Job" has the unknown type "date""#),
        ("/differentialEquations/0/arity", json!(2), r#"the equation "Grow": an `arity` other than 1 is not supported"#),
        ("/transitions/0/inputArcs/0/placeId", json!("gone"), r#"an arc of "Serve" has the unknown place "gone""#),
        ("/transitions/0/inputArcs/0/type", json!("reset"), r#"the unknown type "reset""#),
        ("/transitions/0/inputArcs/0/weight", json!(0), r#"the weight of "Queue""#),
        ("/transitions/0/inputArcs", twice, r#"two arcs of one kind at "Queue""#),
        (KERNEL, json!(""), r#""Serve" has no kernel to make the tokens of "Done""#),
        ("/parameters/0/defaultValue", json!("fast"), r#"the value of "growth" must be a finite number"#),
        ("/metrics", json!([metric, metric]), r#"two metrics are named "m""#),
        ("/scenarios/0/initialState/type", json!("table"), r#"unknown type of initialState "table""#),
        ("/scenarios/0/initialState/content/queue", json!([[1, 2, 3, 4, 5, 6]]), "6 values, but its type has 5"),
        ("/scenarios/0/initialState/content/gone", json!([[1]]), r#"tokens for the unknown place "gone""#),
    ];
    for (pointer, value, message) in cases {
        assert_has(&refusal(&edited(&[(pointer, value)]), ""), message);
    }
}

#[test]
fn an_error_in_the_text_names_its_line() {
    #[rustfmt::skip]
    let cases = [
        (JSON, r#""version": 1,"#, r#""version": 1]"#, "", "line 2: expected `,` or `}`, in JSON"),
        (YAML, "title: Jobs", "title: Jobs: all", "", "line 4: "),
        (YAML, "title: Jobs", "version: 1", "", r#"line 4: the key "version" is given twice"#),
        (YAML, "title: Jobs", "---", "", "line 5: the file has a second YAML document"),
        (YAML, "title: Jobs", "<<: {}", "", "line 4: merge keys"),
        (YAML, "title: Jobs", "title: &a [*a]", "", "line 4: an alias is inside"),
        (YAML, "job.size >= 4", "job.size >= four", "", r#"line 32: the predicate of "Serve", in line 3 of its code"#),
        (YAML, "100 * share", "100 * shar", "--scenario form", r#"line 86: the "size" of "Queue" in the scenario "form": unknown name"#),
    ];
    for (text, old, new, flags, message) in cases {
        assert_has(text, old);
        assert_has(&refusal(&text.replace(old, new), flags), message);
    }
}

#[test]
fn wrong_flags_are_refused() {
    #[rustfmt::skip]
    let cases = [
        ("--scenario other", r#"the model has ["rows", "code", "form"]"#),
        ("--set jobs=2", r#"unknown parameter "jobs""#),
        ("--scenario code --set jobs=2.5", r#""jobs" must be a whole number, not 2.5"#),
        ("--scenario code --range growth=0..2", r#""growth" must be from 0 to 1, not 2"#),
        ("--set open=2", r#""open" must be true or false"#),
    ];
    for (flags, message) in cases {
        assert_has(&refusal(JSON, flags), message);
    }
    try_sweep(JSON, "--dt 0").fails(2, "give a number above 0");
    try_sweep(JSON, "--sample some").fails(2, "give active or all");
    try_sweep(JSON, "--time 1e9").fails(1, "past the limit of 4000000 frames");
}

#[test]
fn code_has_limits_of_size_nesting_and_expansion() {
    let nested = |opening: &str| format!("return {}", opening.repeat(9000));
    let loops = "state.places.Queue.tokens.reduce((a, b) => ".repeat(4) + "1" + &", 0)".repeat(4);
    let doubled = format!(
        "const a = [1]; {} return 1",
        "const a = a.concat(a);".repeat(40)
    );
    let mapped = "[1, 2, 3, 4].map(() => ".repeat(20) + "1" + &")".repeat(20);
    let grown =
        "ten.reduce((x) => ".repeat(6) + "Math.exp(Math.sin(Math.cos(x)))" + &", x)".repeat(6);
    let grown = format!(
        "const ten = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0], x = parameters.growth; return {grown}"
    );
    #[rustfmt::skip]
    assert_code_is_refused(METRIC, r#"metric "m""#, "", &[
        (&format!("return 1{}", " ".repeat(300_000)), "the limit of 256 KiB"),
        (&format!("return {}", "a".repeat(1025)), "the limit of 1024 bytes"),
        (&nested("("), "nests deeper than the limit of 64"),
        (&nested("- "), "nests deeper than the limit of 64"),
        (&nested("2 ** "), "nests deeper than the limit of 64"),
        (&nested("[].map(() => "), "nests deeper than the limit of 64"),
        (&"if (true) {".repeat(9000), "nests deeper than the limit of 64"),
        (&format!("const a = 1{}; return 1", ", a = [a]".repeat(9000)), "a value nests deeper"),
        (&format!("return {loops}"), "reduce nests deeper than the limit of 3"),
        (&doubled, "expands past the limit of 2000000 steps"),
        (&format!("return {mapped}"), "expands past the limit of 2000000 steps"),
        (&grown, "expands past the limit of 200000 operations"),
    ]);
    // A long chain is not nesting.
    let chain = format!(
        "{} return 0{}",
        "if (false) return 0;".repeat(2000),
        " + 1".repeat(9000)
    );
    let result = try_sweep(&edited(&[(METRIC, json!(chain))]), BRIEFLY).json();
    assert_eq!(result["metrics"]["m"]["frames"][0]["mean"], 9000.0);
}

#[test]
fn a_file_has_limits_of_size_nesting_and_expansion() {
    let level = |it: usize| format!("a{}: &a{0} [{}]\n", it + 1, format!("*a{it}, ").repeat(9));
    let bomb = "a0: &a0 x\n".to_owned() + &(0..30).map(level).collect::<String>();
    let wrapped = (0..99).map(|it| format!("a{}: &a{0} [*a{it}]\n", it + 1));
    let many = |count, item: Value| Value::Array(vec![item; count]);
    let element = json!({"name": "x", "type": "real"});
    let instance = json!({"id": "i", "name": "Loop", "subnetId": "s"});
    let subnet = |count| json!([{"id": "s", "componentInstances": many(count, instance.clone())}]);
    let empty = json!([{"id": "s"}]);
    let draws = format!(
        "const a = [{}]; return {{ Done: input.Queue }}",
        "Math.random(), ".repeat(600)
    );
    #[rustfmt::skip]
    let cases = [
        (bomb, "aliases expand the file past the limit of 4 MiB"),
        ("a0: &a0 x\n".to_owned() + &wrapped.collect::<String>(), "nests deeper than the limit of 64"),
        (format!("{{\"a\": {}", "[".repeat(500_000)), "nests deeper than the limit of 64"),
        (format!("a: {}", "[".repeat(500_000)), "nests deeper than the limit of 64"),
        (format!("a:\n{}", "- ".repeat(400_000)), "nests deeper than the limit of 64"),
        (edited(&[("/title", json!("x".repeat(1 << 20)))]), "the limit of 1 MiB"),
        (edited(&[("/places/0/name", json!("x".repeat(1025)))]), "the limit of 1024 bytes"),
        (edited(&[("/transitions", many(1025, json!({})))]), "transitions has more than the limit of 1024"),
        (edited(&[("/types/0/elements", many(65, element))]), "more than the limit of 64"),
        (edited(&[("/transitions/0/inputArcs/0/weight", json!(257))]), "the limit of 256 typed tokens"),
        (edited(&[("/subnets", subnet(1)), ("/componentInstances", many(1, instance.clone()))]), r#""Loop" nests subnets deeper than the limit of 16"#),
        (edited(&[("/subnets", empty), ("/componentInstances", many(1025, instance.clone()))]), "componentInstances has more than the limit"),
    ];
    for (model, message) in cases {
        assert_has(&refusal(&model, ""), message);
    }
    try_sweep(&edited(&[(KERNEL, json!(draws))]), "--dt 1 --time 4e6").fails(1, "random draws");
    let huge = json!("return { Queue: range(1e8).map((size) => ({ size })) }");
    assert_has(
        &refusal(&edited(&[(SCENARIO, huge)]), "--scenario code"),
        "past the limit of 65536",
    );
}
