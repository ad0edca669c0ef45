//! The capacity answer for people: as `tables`, and as a `panel` of the report, in the same words.

mod panel;
mod tables;

pub use panel::panel;
pub use tables::write_capacity;

use super::units::amount;
use crate::analysis::allocations::Behaviour;
use crate::config::Release;
use crate::sweep::capacity::FELT;
use crate::sweep::capacity::answer::{Advice, Answer};
use crate::trace::is_bytes;

fn why_no_advice(answer: &Answer) -> &str {
    let rings = || answer.resources.iter().filter(|it| it.ring.is_some());
    if !answer.complete {
        "the search was cancelled"
    } else if rings().next().is_none() {
        "only a ring can be sized, and these are levels"
    } else if rings().all(|it| it.is_idle) {
        (rings().find_map(|it| it.reason.as_deref())).unwrap_or("no record shows an allocation")
    } else if rings().all(|it| it.safe_from.is_some()) {
        "one of the runs is incomplete, and may have needed more"
    } else {
        "this trace shows no size to be safe"
    }
}

/// Such as `heap[2]=64K`, each with the advice that it comes from.
fn settings(answer: &Answer) -> Vec<(String, &Advice)> {
    // With a single ring, the line for all rings is the only one that is needed.
    let is_needed = |line: &&Advice| {
        let alike = answer
            .advice
            .iter()
            .filter(|it| it.resource == line.resource);
        line.ring.is_none() || alike.map(|it| it.ring).ne([line.ring, None])
    };
    let setting = |line: &Advice| {
        let ring = line.ring.map_or(String::new(), |ring| format!("[{ring}]"));
        let size = exact_size(line.recommended?, line.unit.as_deref());
        Some(format!("{}{ring}={size}", line.resource))
    };
    let lines = answer.advice.iter().filter(is_needed);
    lines.filter_map(|it| Some((setting(it)?, it))).collect()
}

/// To the unit, in a form that `--sizes` reads.
fn exact_size(size: u64, unit: Option<&str>) -> String {
    let suffixes = [(30, "G"), (20, "M"), (10, "K")];
    let divides = |(shift, _): &&(u32, &str)| size > 0 && size.trailing_zeros() >= *shift;
    match suffixes.iter().find(divides).filter(|_| is_bytes(unit)) {
        Some((shift, suffix)) => format!("{}{suffix}", size >> shift),
        None => size.to_string(),
    }
}

fn describe_rules(rules: &Behaviour) -> String {
    let mut parts = vec![
        match rules.is_contiguous() {
            true => "contiguous blocks",
            false => "slots",
        }
        .to_owned(),
        match rules.release {
            Release::Scope => "released when their scope closes",
            Release::Tail => "released as the recorded tail shows",
            Release::Late => "released late",
        }
        .to_owned(),
    ];
    parts.extend((rules.reserved > 0).then(|| format!("{} reserved", rules.reserved)));
    parts.extend((rules.align > 1).then(|| format!("aligned to {}", rules.align)));
    parts.extend(rules.power_of_two.then(|| "a power of two".to_owned()));
    parts.extend((rules.smallest > 0).then(|| format!("at least {}", rules.smallest)));
    let source = match rules.assumed {
        true => " (assumed; see --allocator and --release)",
        false => "",
    };
    parts.join(", ") + source
}

/// What follows the size on a line of advice.
fn describe_advice(advice: &Advice, headroom: f64) -> String {
    let unit = advice.unit.as_deref();
    let mut parts = Vec::new();
    parts.extend((advice.capacity).map(|size| format!("now {}", exact_size(size, unit))));
    parts.extend(advice.needed.map(|size| {
        let bound = if advice.is_exact { "" } else { "at most " };
        let basis = if advice.assumed {
            " if the assumed rules hold"
        } else {
            ""
        };
        format!(
            "needs {bound}{}{basis}, plus {headroom}% headroom",
            exact_size(size, unit)
        )
    }));
    parts.extend(advice.saved.filter(|&it| it != 0).map(|saved| {
        let verb = if saved > 0 { "saves" } else { "adds" };
        let size = amount(saved.unsigned_abs().min(u64::MAX.into()) as u64, unit);
        match unit.filter(|_| !is_bytes(unit)) {
            Some(unit) => format!("{verb} {size} {unit}"),
            None => format!("{verb} {size}"),
        }
    }));
    if let Some(slowdown) = advice.slowdown.filter(|&it| it >= FELT) {
        parts.push(format!("takes {slowdown:.2}x the time"));
        let from = advice.full_speed_from.map(|size| exact_size(size, unit));
        parts.extend(from.map(|size| format!("full speed from {size}")));
    }
    parts.join("; ")
}
