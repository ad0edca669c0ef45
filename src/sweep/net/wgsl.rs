//! A program as WGSL, to follow `shaders/net.wgsl`. Only indices and weights are written into it.

use super::gpu::CELL_HEADER;
use super::program::{Chance, Code, Guard, Metric, Operand, Program, Reading, Rule, Step};
use crate::sweep::model::Op;

pub fn source(program: &Program) -> String {
    let mut text = include_str!("../../../shaders/net.wgsl").to_owned();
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

    let mut offset = 0;
    let mut metrics = program.metrics.iter().enumerate().map(|(index, it)| {
        let statement = metric(index, it, offset);
        offset += CELL_HEADER + it.slots;
        statement
    });
    function("sample_metrics()", &mut metrics);

    text.extend(places().map(|it| format!("var<private> count{it}: u32;\n")));
    let (rules, metrics) = (program.rules.len(), program.metrics.len());
    text + &format!(
        "const RULES = {rules}u;\nconst METRICS = {metrics}u;\nconst ROW = {offset}u;\n"
    )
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

fn metric(index: usize, metric: &Metric, offset: usize) -> String {
    let (slots, scale) = (metric.slots, 1u64 << metric.fraction_bits);
    let tally = match &metric.reading {
        Reading::Count(place) => format!("tally_count(count{place}, {index}u, {slots}u);"),
        Reading::Computed(code) => {
            let (steps, value) = (steps(code), operand(code.result));
            format!("{steps}tally_float({value}, {scale}.0, {index}u);")
        }
    };
    format!("{{ {tally} flush({offset}u, {slots}u); }}")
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
    };
    code.steps.iter().enumerate().map(step).collect()
}

fn apply(op: Op, [a, b, c]: [String; 3]) -> String {
    match op {
        Op::Add => format!("{a} + {b}"),
        Op::Subtract => format!("{a} - {b}"),
        Op::Multiply => format!("{a} * {b}"),
        Op::Divide => format!("{a} / {b}"),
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
    }
}
