//! Lets the steps of a code share a few registers, which then stay in the cache.

use super::program::{Operand, Step};

/// By step: the register for its result. The steps from `repeated_from` on may run many times.
pub fn assign(steps: &[Step], repeated_from: usize, results: &[Operand]) -> Vec<usize> {
    let mut expiring = vec![Vec::new(); steps.len() + 1];
    for (step, last) in last_uses(steps, results).into_iter().enumerate() {
        let is_reused = step < repeated_from && last >= repeated_from;
        expiring[if is_reused { steps.len() } else { last }].push(step);
    }
    let (mut registers, mut free, mut count) = (Vec::new(), Vec::new(), 0);
    for (index, expired) in expiring[..steps.len()].iter().enumerate() {
        free.extend(expired.iter().filter_map(|&step| registers.get(step)));
        let register = free.pop().unwrap_or(count);
        count = count.max(register + 1);
        registers.push(register);
        if expired.last() == Some(&index) {
            free.push(register);
        }
    }
    registers
}

/// By step: the last step that needs its result, or the number of steps if the code's result does.
fn last_uses(steps: &[Step], results: &[Operand]) -> Vec<usize> {
    let mut last: Vec<_> = (0..steps.len()).collect();
    // The start and the end of each loop around the step at hand, from the outside in.
    let mut loops: Vec<(usize, usize)> = Vec::new();
    for index in 0..=steps.len() {
        let operands = match steps.get(index) {
            None => results,
            Some(Step::Apply(_, operands)) => operands,
            Some(Step::Fold { initial: it, .. } | Step::Lookup { position: it, .. }) => &[*it],
            Some(&Step::End { fold, next }) => &[Operand::Step(fold), next],
            Some(_) => &[],
        };
        for operand in operands {
            if let Operand::Step(step) = *operand {
                // What a loop takes from outside must last through all its turns.
                let outermost = loops.iter().find(|(start, _)| *start >= step);
                last[step] = last[step].max(outermost.map_or(index, |(_, end)| *end));
            }
        }
        match steps.get(index) {
            Some(Step::Fold { end, .. }) => loops.push((index, *end)),
            Some(Step::End { .. }) => drop(loops.pop()),
            _ => {}
        }
    }
    last
}
