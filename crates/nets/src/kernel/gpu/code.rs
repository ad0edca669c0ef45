//! A code's steps as WGSL statements. The names in them are those of `wgsl` and of the shaders.

use std::f32::consts::{LOG2_E, LOG10_E};

use crate::kernel::plan::Plan;
use crate::kernel::program::{Code, FIRST_UNIQUE, Operand, Step};
use crate::model::Op;

/// An input, as the bits of its word. One that all trials share is read once for a workgroup.
pub fn input(plan: &Plan, input: usize) -> String {
    match plan.varies(plan.program.first_input() + input) {
        true => format!("input({input}u)"),
        false => format!("shared_input({input}u)"),
    }
}

pub fn operand(plan: &Plan, operand: Operand) -> String {
    match operand {
        Operand::Input(index) => format!("bitcast<f32>({})", input(plan, index)),
        Operand::Step(step) => format!("value{step}"),
    }
}

/// The index in `before` and `after` of an attribute of the token at `position`.
pub fn word(plan: &Plan, store: usize, position: &str, attribute: usize) -> String {
    let attributes = plan.program.stores[store].attributes.len();
    format!("at(list{store} + {position} * {attributes}u + {attribute}u)")
}

pub fn steps<R>(plan: &Plan, code: &Code<R>) -> String {
    let operand = |it| operand(plan, it);
    let token = |store, position: String, attribute| {
        format!(
            "bitcast<f32>(after[{}])",
            word(plan, store, &position, attribute)
        )
    };
    let statement = |(index, step): (usize, &Step)| {
        let value = match *step {
            Step::Count(place) => format!("f32(count{place})"),
            Step::Apply(op, operands) => apply(op, operands.map(operand)),
            Step::Frame => "f32(frame)".to_owned(),
            Step::Row => "f32(pick0)".to_owned(),
            Step::Variable(variable) => format!("variable{variable}"),
            Step::Picked {
                store,
                pick,
                attribute,
            } => token(store, format!("pick{pick}"), attribute),
            Step::Draw(number) => format!("uniform_draw({number}u)"),
            Step::Unique(number) => format!("bitcast<f32>({FIRST_UNIQUE}u + counter({number}u))"),
            Step::Position(fold) => format!("f32(turn{fold})"),
            Step::Token {
                store,
                fold,
                attribute,
            } => token(store, format!("turn{fold}"), attribute),
            Step::Lookup {
                store,
                position,
                attribute,
            } => {
                let (position, place) = (operand(position), plan.program.stores[store].place);
                let is_there = format!("is_position({position}, count{place})");
                let found = token(
                    store,
                    format!("select(0u, u32({position}), {is_there})"),
                    attribute,
                );
                format!("nan_if(!{is_there}, {found})")
            }
            Step::Fold { place, initial, .. } => {
                let (initial, turn) = (operand(initial), format!("turn{index}"));
                return format!(
                    "var value{index} = {initial}; for (var {turn} = 0u; {turn} < count{place}; {turn}++) {{ "
                );
            }
            Step::End { fold, next } => return format!("value{fold} = {}; }} ", operand(next)),
        };
        format!("let value{index} = {value}; ")
    };
    code.steps.iter().enumerate().map(statement).collect()
}

pub fn apply(op: Op, [a, b, c]: [String; 3]) -> String {
    match op {
        Op::Add => format!("rounded({a} + {b})"),
        Op::Subtract => format!("rounded({a} - {b})"),
        Op::Multiply => format!("rounded({a} * {b})"),
        Op::Divide => format!("quotient({a}, {b})"),
        Op::Less => format!("f32({a} < {b})"),
        Op::AtMost => format!("f32({a} <= {b})"),
        Op::Greater => format!("f32({a} > {b})"),
        Op::AtLeast => format!("f32({a} >= {b})"),
        // A driver may take `x == x`, which is how a model tests for NaN, to be true.
        Op::Equal => format!("f32(({a} == {b}) & !is_nan({a}))"),
        Op::Unequal => format!("f32(!({a} == {b}) | is_nan({a}))"),
        Op::Min => format!("select({b}, {a}, ({a} < {b}) | is_nan({a}))"),
        Op::Max => format!("select({b}, {a}, ({a} > {b}) | is_nan({a}))"),
        Op::Pow => format!("power({a}, {b})"),
        Op::Negate => format!("-{a}"),
        Op::Exp => format!("exp({a})"),
        Op::Log => format!("logarithm({a})"),
        Op::Sqrt => format!("root({a})"),
        Op::If => format!("select({b}, {c}, {a} == 0.0)"),
        Op::Remainder => format!("remainder({a}, {b})"),
        Op::Abs => format!("abs({a})"),
        Op::Floor => format!("floor({a})"),
        Op::Ceil => format!("ceil({a})"),
        Op::Trunc => format!("trunc({a})"),
        Op::Round => format!("round_half_up({a})"),
        Op::Log2 => format!("logarithm_to({LOG2_E}, {a})"),
        Op::Log10 => format!("logarithm_to({LOG10_E}, {a})"),
        Op::Cbrt => format!("cube_root({a})"),
        Op::Sin => format!("sine({a}, 0u)"),
        Op::Cos => format!("sine({a}, 1u)"),
        Op::Tan => format!("sine({a}, 0u) / sine({a}, 1u)"),
        Op::Asin => format!("angle({a}, leg({a}))"),
        Op::Acos => format!("angle(leg({a}), {a})"),
        Op::Atan => format!("angle({a}, 1.0)"),
        Op::Atan2 => format!("angle({a}, {b})"),
        Op::Sinh => format!("hyperbolic_sine({a})"),
        Op::Cosh => format!("hyperbolic_cosine({a})"),
        Op::Tanh => format!("hyperbolic_tangent({a})"),
    }
}
