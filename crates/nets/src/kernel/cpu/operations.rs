//! The loops that apply an operation to a block. Each operation has its own, so that none has a choice
//! inside it.

use super::block::Column;
use super::math;
use crate::model::Op;

/// Sets the first `$lanes` floats of `$out`.
macro_rules! each {
    ($out:ident, $lanes:ident, |$lane:ident| $value:expr) => {
        $out.update(
            $lanes,
            #[inline(always)]
            |$lane, _| $value.to_bits(),
        )
    };
}

#[inline(always)]
pub fn apply(
    op: Op,
    [a, b, c]: [&Column; 3],
    lanes: usize,
    uses_c_library: bool,
    out: &mut Column,
) {
    macro_rules! loops {
        ($($name:ident)*) => {
            match op {
                $(Op::$name => {
                    each!(out, lanes, |it| Op::$name.single(a.float(it), b.float(it), c.float(it)))
                })*
                Op::Exp if !uses_c_library => each!(out, lanes, |it| math::exp(a.float(it))),
                Op::Log if !uses_c_library => each!(out, lanes, |it| math::log(a.float(it))),
                Op::Pow if !uses_c_library => {
                    each!(out, lanes, |it| math::pow(a.float(it), b.float(it)))
                }
                Op::Sin => each!(out, lanes, |it| math::sin(a.float(it))),
                Op::Cos => each!(out, lanes, |it| math::cos(a.float(it))),
                _ => apply_one_by_one(op, [a, b, c], lanes, out),
            }
        };
    }
    loops!(Add Subtract Multiply Divide Less AtMost Greater AtLeast Equal Unequal
           Min Max Negate Sqrt If Abs Floor Ceil Trunc Round);
}

#[inline(never)]
fn apply_one_by_one(op: Op, [a, b, c]: [&Column; 3], lanes: usize, out: &mut Column) {
    each!(out, lanes, |it| op.single(
        a.float(it),
        b.float(it),
        c.float(it)
    ));
}

/// For a common operation that has one argument with the same value in all lanes. False for any other.
#[inline(always)]
pub fn apply_shared(
    op: Op,
    [a, b, _]: [&Column; 3],
    shared: [Option<f32>; 2],
    lanes: usize,
    out: &mut Column,
) -> bool {
    macro_rules! loops {
        ($($first:ident)*; $($second:ident)*) => {
            match (op, shared) {
                $((Op::$first, [Some(a), _]) => {
                    each!(out, lanes, |it| Op::$first.single(a, b.float(it), 0.0))
                })*
                $((Op::$second, [_, Some(b)]) => {
                    each!(out, lanes, |it| Op::$second.single(a.float(it), b, 0.0))
                })*
                _ => return false,
            }
        };
    }
    loops!(Add Subtract Multiply Max; Add Subtract Multiply Less AtMost Greater AtLeast Equal Max);
    true
}

/// One turn of a fold. Where the mask `is_there` holds it gives `op` of `a` and `b`, or without an `op`
/// just `a`. Elsewhere it gives `old`.
#[inline(always)]
pub fn accumulate(
    op: Option<Op>,
    [old, a, b]: [&Column; 3],
    is_there: impl Fn(usize) -> u32,
    lanes: usize,
    out: &mut Column,
) {
    let keep = |lane, new: f32| {
        let is_there = is_there(lane);
        f32::from_bits(new.to_bits() & is_there | old.0[lane] & !is_there)
    };
    match op {
        Some(Op::Add) => each!(out, lanes, |it| keep(it, a.float(it) + b.float(it))),
        Some(Op::Min) => each!(out, lanes, |it| keep(
            it,
            Op::Min.single(a.float(it), b.float(it), 0.0)
        )),
        Some(_) => each!(out, lanes, |it| keep(
            it,
            Op::Max.single(a.float(it), b.float(it), 0.0)
        )),
        None => each!(out, lanes, |it| keep(it, a.float(it))),
    }
}
