//! Where rules were not given, a ring is sized twice: under the likely rules, and under the most
//! demanding ones that the trace allows. The joined answer claims only what holds under both.

use crate::allocations::Caveat;
use crate::answer::{Conditional, RulesUsed, SizeVerdict, Sizing};

/// `decide` gives a size's verdict under the likely rules.
pub fn under_both(likely: Sizing, cautious: Sizing, decide: impl Fn(u64) -> SizeVerdict) -> Sizing {
    if have_same_figures(&likely, &cautious) {
        return likely;
    }
    let larger = |size: fn(&Sizing) -> Option<u64>| Some(size(&likely)?.max(size(&cautious)?));
    let safe_from = larger(|it| it.safe_from);
    let (needed, recommended) = (larger(|it| it.needed), larger(|it| it.recommended));
    let conditional = condition(&likely, &cautious).filter(|_| likely.safe_from != safe_from);
    let is_due_to_rules = conditional.is_some() && safe_from.is_some();
    let reason = (cautious.reason.or(likely.reason)).filter(|_| !is_due_to_rules);

    let verdict = |under_cautious: SizeVerdict| match decide(under_cautious.size) {
        under_likely if under_likely.fits == under_cautious.fits => under_likely,
        _ => SizeVerdict::unknown(under_cautious.size),
    };
    let mut failing = likely.failing;
    failing.retain(|range| Some(range.to) < cautious.lower_bound);
    Sizing {
        exact: false,
        reason: reason.or_else(|| Some(Caveat::AssumedRules.explanation().to_owned())),
        lower_bound: likely.lower_bound.min(cautious.lower_bound),
        minimum: None,
        safe_from,
        conditional,
        failing,
        sizes: cautious.sizes.into_iter().map(verdict).collect(),
        needed,
        recommended,
        only_waits: likely.only_waits,
        ..cautious
    }
}

fn have_same_figures(one: &Sizing, other: &Sizing) -> bool {
    let figures = |it: &Sizing| {
        let failing: Vec<_> = it.failing.iter().map(|it| (it.from, it.to)).collect();
        let sizes: Vec<_> = it.sizes.iter().map(|it| (it.size, it.fits)).collect();
        let bounds = (it.lower_bound, it.safe_from, it.recommended);
        (it.exact, bounds, failing, sizes)
    };
    figures(one) == figures(other)
}

fn condition(likely: &Sizing, cautious: &Sizing) -> Option<Conditional> {
    let (RulesUsed::Ring(rules), RulesUsed::Ring(others)) = (likely.rules?, cautious.rules?) else {
        return None;
    };
    Some(Conditional {
        allocator: Some(rules.allocator).filter(|it| *it != others.allocator),
        release: Some(rules.release).filter(|it| *it != others.release),
        safe_from: likely.safe_from?,
        needed: likely.needed?,
        recommended: likely.recommended?,
    })
}
