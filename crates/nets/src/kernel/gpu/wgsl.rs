//! A program as WGSL, to follow `shaders/net.wgsl`. Only indices and weights are written into it.

use super::bytecode::{Bytecode, FIRST_OP};
use super::code::{apply, operand, steps, word};
use super::loops::Loops;
use super::rule;
use crate::kernel::plan::Plan;
use crate::kernel::program::{Metric, Reading};

/// With `code`, the shader interprets that. Without, the program is compiled into it. With `cells`, each
/// metric is sampled by code of its own, and without by a loop. `row` is the words of output in a frame.
pub fn source(
    plan: &Plan,
    loops: &Loops,
    row: usize,
    cells: Option<&[[u32; 3]]>,
    code: Option<&Bytecode>,
) -> String {
    let program = &plan.program;
    let is_count = |metric: &Metric| matches!(metric.reading, Reading::Count(_));
    let sample = |(metric, [scale, slots, offset]): (usize, &[u32; 3])| {
        let tally = match scale {
            0 => format!("tally_count(reading({metric}u), {metric}u, {slots}u)"),
            _ => format!("tally_float(reading({metric}u), {scale}u, {metric}u)"),
        };
        format!("{tally}; flush({offset}u, {slots}u); ")
    };
    let sampling = match cells {
        Some(cells) => cells.iter().enumerate().map(sample).collect(),
        None => "sample_in_a_loop(); ".to_owned(),
    };
    format!(
        "{}{}{}fn sample_metrics() {{ read_metrics(); {sampling}}}\n\
         const DRAWS = {}u;\nconst STORES = {}u;\nconst METRICS = {}u;\nconst ROW = {row}u;\n\
         const IS_PLAIN = {};\nconst HAS_COUNTS = {};\nconst HAS_FLOATS = {};\n",
        include_str!("../../../../../shaders/net.wgsl"),
        include_str!("../../../../../shaders/net_math.wgsl"),
        code.map_or_else(|| compiled(plan, loops), interpreter),
        program.draws,
        program.stores.len(),
        program.metrics.len(),
        program.is_plain,
        program.metrics.iter().any(is_count),
        !program.metrics.iter().all(is_count),
    )
}

fn interpreter(code: &Bytecode) -> String {
    let mut text = include_str!("../../../../../shaders/net_interpreter.wgsl").to_owned();
    text += "\nfn apply(kind: u32, a: f32, b: f32, c: f32) -> f32 {\n";
    for (kind, &op) in (FIRST_OP..).zip(&code.ops) {
        let value = apply(op, ["a", "b", "c"].map(str::to_owned));
        text += &format!("    if kind == {kind}u {{ return {value}; }}\n");
    }
    let (stepping, all) = (code.stepping, code.instructions.len());
    text + &format!(
        "    return a;\n}}\nconst STEPPING = {stepping}u;\nconst INSTRUCTIONS = {all}u;\n"
    )
}

fn compiled(plan: &Plan, loops: &Loops) -> String {
    let program = &plan.program;
    let mut text = String::new();
    let mut function = |head: &str, body: &mut dyn Iterator<Item = String>| {
        text += &format!("\nfn {head} {{\n");
        body.for_each(|statement| text += &format!("    {statement}\n"));
        text += "}\n";
    };
    let stores = || 0..program.stores.len();
    // The names and types of the words that come first; see `Shader::list_starts`.
    let counts = (0..program.places).map(|it| (format!("count{it}"), "u32"));
    let variables = (0..program.variables.len()).map(|it| (format!("variable{it}"), "f32"));
    let words = Vec::from_iter(counts.chain(variables).enumerate());
    let liveness = words.len();

    let loads = (words.iter())
        .map(|(it, (name, kind))| format!("{name} = bitcast<{kind}>(before[at({it}u)]);"));
    let loads = loads.chain([format!("is_live = before[at({liveness}u)] != 0u;")]);
    function(
        "load()",
        &mut loads.chain(stores().map(|it| copy_list(plan, it))),
    );

    let saves =
        (words.iter()).map(|(it, (name, _))| format!("after[at({it}u)] = bitcast<u32>({name});"));
    let saves = saves.chain([format!("after[at({liveness}u)] = u32(is_live);")]);
    let longest = loops.places.iter().enumerate().map(|(it, place)| {
        let most = if it < stores().end {
            format!("most{it}")
        } else {
            "0u".to_owned()
        };
        format!("report_tokens({it}u, max({most}, count{place}));")
    });
    function("save()", &mut saves.chain(longest));

    function(
        "move_tokens()",
        &mut stores().filter_map(|it| dynamics(plan, it)),
    );

    let pending = (0..program.places).map(|it| format!("var pending{it} = 0u;"));
    let rules = (0..program.rules.len()).map(|it| rule::turn(plan, it));
    let arrivals = (program.receivers.iter())
        .map(|it| format!("count{it} = arrive(count{it} + pending{it}, {it}u);"));
    // This keeps the loops of a trial that has outgrown a list as short as the host expects.
    let bounds = (program.stores.iter().enumerate()).map(|(it, store)| {
        format!(
            "count{0} = min(count{0}, job.lists[{it}].size);",
            store.place
        )
    });
    function(
        "step_rules()",
        &mut pending.chain(rules).chain(arrivals).chain(bounds),
    );

    let mut aggregates = program.aggregates.iter().map(|it| {
        let (steps, value) = (steps(plan, &it.code), operand(plan, it.code.result));
        format!("{{ {steps}variable{} = {value}; }}", it.variable)
    });
    function("update_aggregates()", &mut aggregates);

    let mut metrics = (0..program.metrics.len()).map(|it| metric(plan, it));
    function("read_metrics()", &mut metrics);

    text += "fn reading(metric: u32) -> u32 { return readings[metric]; }\n";
    text.extend((words.iter()).map(|(_, (name, kind))| format!("var<private> {name}: {kind};\n")));
    text.extend(
        stores().map(|it| format!("var<private> list{it}: u32;\nvar<private> most{it}: u32;\n")),
    );
    text + "var<private> readings: array<u32, METRICS>;\n"
}

/// Tokens are changed in `after`, so they go there first.
fn copy_list(plan: &Plan, store: usize) -> String {
    let copy = |attribute| {
        format!(
            "after[{0}] = before[{0}]; ",
            word(plan, store, "pick0", attribute)
        )
    };
    let copies: String = (0..plan.program.stores[store].attributes.len())
        .map(copy)
        .collect();
    format!(
        "list{store} = job.lists[{store}].first; {}",
        for_each_token(plan, store, &copies)
    )
}

fn dynamics(plan: &Plan, store: usize) -> Option<String> {
    let code = &plan.program.stores[store].dynamics;
    let mut body = steps(plan, code);
    for &(attribute, value) in &code.result {
        let (to, value) = (word(plan, store, "pick0", attribute), operand(plan, value));
        body += &format!("after[{to}] = bitcast<u32>(bitcast<f32>(after[{to}]) + {value}); ");
    }
    (!code.result.is_empty()).then(|| for_each_token(plan, store, &body))
}

fn for_each_token(plan: &Plan, store: usize, body: &str) -> String {
    let place = plan.program.stores[store].place;
    format!("for (var pick0 = 0u; pick0 < count{place}; pick0++) {{ {body}}}")
}

fn metric(plan: &Plan, index: usize) -> String {
    match &plan.program.metrics[index].reading {
        Reading::Count(place) => format!("readings[{index}] = count{place};"),
        Reading::Computed(code) => {
            let (steps, value) = (steps(plan, code), operand(plan, code.result));
            format!("{{ {steps}readings[{index}] = bitcast<u32>({value}); }}")
        }
    }
}
