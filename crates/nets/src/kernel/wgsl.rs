//! A program as WGSL, to follow `shaders/net.wgsl`. Only indices and weights are written into it.

use super::bytecode::{Bytecode, FIRST_OP};
use super::program::{Chance, Code, Guard, Metric, Operand, Program, Reading, Rule, Step};
use crate::model::Op;

/// With `code`, the shader interprets that. Without, the program is compiled into it. With `cells`, each
/// metric is sampled by code of its own, and without by a loop. `row` is the words of output in a frame.
pub fn source(
    program: &Program,
    row: usize,
    cells: Option<&[[u32; 3]]>,
    code: Option<&Bytecode>,
) -> String {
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
        "{}{}fn sample_metrics() {{ read_metrics(); {sampling}}}\n\
         const RULES = {}u;\nconst METRICS = {}u;\nconst ROW = {}u;\n\
         const HAS_COUNTS = {};\nconst HAS_FLOATS = {};\n",
        include_str!("../../../../shaders/net.wgsl"),
        code.map_or_else(|| compiled(program), interpreter),
        program.rules.len(),
        program.metrics.len(),
        row,
        program.metrics.iter().any(is_count),
        !program.metrics.iter().all(is_count),
    )
}

fn interpreter(code: &Bytecode) -> String {
    let mut text = include_str!("../../../../shaders/net_interpreter.wgsl").to_owned();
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

fn compiled(program: &Program) -> String {
    let mut text = String::new();
    let mut function = |head: &str, body: &mut dyn Iterator<Item = String>| {
        text += &format!("\nfn {head} {{\n");
        body.for_each(|statement| text += &format!("    {statement}\n"));
        text += "}\n";
    };
    let places = || 0..program.places;
    function(
        "load()",
        &mut places().map(|it| format!("count{it} = before[at({it}u)];")),
    );
    function(
        "save()",
        &mut places().map(|it| format!("after[at({it}u)] = count{it};")),
    );

    let pending = places().map(|it| format!("var pending{it} = 0u;"));
    let rules = (program.rules.iter().enumerate()).map(|(index, it)| rule(index, it));
    let arrivals = (program.receivers.iter())
        .map(|it| format!("count{it} = arrive(count{it} + pending{it}, {it}u);"));
    function("step_rules()", &mut pending.chain(rules).chain(arrivals));

    let mut metrics = (program.metrics.iter().enumerate()).map(|(index, it)| metric(index, it));
    function("read_metrics()", &mut metrics);

    text += "fn reading(metric: u32) -> u32 { return readings[metric]; }\n";
    text.extend(places().map(|it| format!("var<private> count{it}: u32;\n")));
    text + "var<private> readings: array<u32, METRICS>;\n"
}

fn rule(index: usize, rule: &Rule) -> String {
    let guard = |guard: &Guard| match *guard {
        Guard::AtLeast { place, weight } => format!(" & (count{place} >= {weight}u)"),
        Guard::Below { place, weight } => format!(" & (count{place} < {weight}u)"),
        Guard::Room {
            place,
            gain,
            capacity,
        } => {
            format!(" & (count{place} + pending{place} + {gain}u <= input({capacity}u))")
        }
    };
    let mut text = "{ var enabled = true; ".to_owned();
    text.extend((rule.guards.iter()).map(|it| format!("enabled = enabled{}; ", guard(it))));
    let threshold = match &rule.chance {
        Chance::Steady(input) => operand(Operand::Input(*input)),
        Chance::Hazard(code) => {
            text += &steps(code);
            format!("threshold({}, enabled, {index}u)", operand(code.result))
        }
        Chance::Predicate(_) => unreachable!("the program is plain"),
    };
    text += &format!("let fired = fires(enabled, {threshold}, {index}u); ");
    text.extend(
        (rule.takes.iter()).map(|(it, weight)| format!("count{it} -= fired * {weight}u; ")),
    );
    text.extend(
        (rule.gives.iter()).map(|(it, weight)| format!("pending{it} += fired * {weight}u; ")),
    );
    text + "}"
}

fn metric(index: usize, metric: &Metric) -> String {
    match &metric.reading {
        Reading::Count(place) => format!("readings[{index}] = count{place};"),
        Reading::Computed(code) => {
            let (steps, value) = (steps(code), operand(code.result));
            format!("{{ {steps}readings[{index}] = bitcast<u32>({value}); }}")
        }
    }
}

fn operand(operand: Operand) -> String {
    match operand {
        Operand::Input(input) => format!("bitcast<f32>(input({input}u))"),
        Operand::Step(step) => format!("value{step}"),
    }
}

fn steps(code: &Code) -> String {
    let step = |(index, step): (usize, &Step)| match *step {
        Step::Count(place) => format!("let value{index} = f32(count{place}); "),
        Step::Apply(op, operands) => {
            format!("let value{index} = {}; ", apply(op, operands.map(operand)))
        }
        _ => unreachable!("the program is plain"),
    };
    code.steps.iter().enumerate().map(step).collect()
}

fn apply(op: Op, [a, b, c]: [String; 3]) -> String {
    match op {
        Op::Add => format!("{a} + {b}"),
        Op::Subtract => format!("{a} - {b}"),
        Op::Multiply => format!("{a} * {b}"),
        Op::Divide => format!("quotient({a}, {b})"),
        Op::Less => format!("f32({a} < {b})"),
        Op::AtMost => format!("f32({a} <= {b})"),
        Op::Greater => format!("f32({a} > {b})"),
        Op::AtLeast => format!("f32({a} >= {b})"),
        Op::Equal => format!("f32({a} == {b})"),
        Op::Unequal => format!("f32(!({a} == {b}))"),
        Op::Min => format!("select({b}, {a}, ({a} < {b}) | is_nan({a}))"),
        Op::Max => format!("select({b}, {a}, ({a} > {b}) | is_nan({a}))"),
        Op::Pow => format!("power({a}, {b})"),
        Op::Negate => format!("-{a}"),
        Op::Exp => format!("exp({a})"),
        Op::Log => format!("logarithm({a})"),
        Op::Sqrt => format!("root({a})"),
        Op::If => format!("select({b}, {c}, {a} == 0.0)"),
        _ => unreachable!("the program is plain"),
    }
}
