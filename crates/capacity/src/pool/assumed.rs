//! Where no allocator was given, a pool is sized under each one that its log allows. No allocator
//! needs less than slots do, and a size is called safe only if it is safe under all.

use super::analysis::PoolAnalysis;
use super::rules::PoolRules;
use super::search::{Brief, PoolSearch};
use super::work::Work;
use crate::advice::with_headroom;
use crate::allocations::Caveat;
use crate::answer::{Conditional, PoolSizing, RulesUsed, SizeVerdict, Sizing};
use scopestats_model::AllocatorKind::{BestFit, Buddy, Contiguous, FirstFit, Slots};
use scopestats_model::error::Result;
use scopestats_model::{AllocatorKind, Rules};

/// Each of these searches gives a safe size from its first replay, so it gets little of the effort.
const SHARE: f64 = 1.0 / 32.0;

/// The searches for the allocators other than slots.
pub fn searches<'a>(
    pool: &PoolAnalysis,
    brief: Brief<'a>,
    work: &mut Work,
) -> Result<Vec<PoolSearch<'a>>> {
    let shape = PoolRules::of(pool.given, Some(Slots)).shape();
    let sizes = brief.log.sure_sizes();
    if sizes.iter().all(|&it| shape.units(it) <= 1) {
        return Ok(Vec::new());
    }
    let ring = brief.log.frees_in_order().then_some(Contiguous);
    let brief = Brief {
        wanted: &[],
        share: brief.share * SHARE,
        ..brief
    };
    let mut searches = Vec::new();
    for kind in [FirstFit, BestFit, Buddy].into_iter().chain(ring) {
        // Only a power of two is sure to be enough for a buddy heap, unless its blocks are equal.
        let is_rounded = kind == Buddy && !brief.log.has_equal_sizes();
        let given = Rules {
            power_of_two: Some(is_rounded || pool.given.power_of_two == Some(true)),
            ..pool.given
        };
        searches.extend(PoolSearch::run(
            brief,
            PoolRules::of(given, Some(kind)),
            work,
        )?);
    }
    Ok(searches)
}

/// `slots` is the answer if any free units will do.
pub fn under_all(pool: &PoolAnalysis, slots: Sizing, others: &[PoolSearch]) -> Sizing {
    let headroom = pool.question.headroom;
    let under = |search: &PoolSearch| {
        let safe = search.figures().safe?;
        Some(Conditional {
            allocator: search.rules.allocator,
            release: None,
            safe_from: safe.first,
            needed: search.needed(safe),
            recommended: search.recommended(headroom)?,
        })
    };
    let under_slots = || {
        Some(Conditional {
            allocator: Some(Slots),
            release: None,
            safe_from: slots.safe_from?,
            needed: slots.needed?,
            recommended: slots.recommended?,
        })
    };
    let all: Option<Vec<_>> = [under_slots()]
        .into_iter()
        .chain(others.iter().map(under))
        .collect();
    let all = all.unwrap_or_default();
    let safe_from = all.iter().map(|it| it.safe_from).max();
    if safe_from == slots.safe_from {
        return slots;
    }
    let (given, likely) = (PoolRules::of(pool.given, Some(Slots)), likely(pool));
    let conditional = all.iter().find(|it| it.allocator == Some(likely));
    let most_demanding = others
        .iter()
        .max_by_key(|it| under(it).map(|it| it.safe_from));
    let verdict = |under_slots: SizeVerdict| match under_slots.fits {
        Some(true) if safe_from.is_none_or(|it| under_slots.size < it) => {
            SizeVerdict::unknown(under_slots.size)
        }
        _ => under_slots,
    };
    let mut sizes: Vec<_> = slots.sizes.into_iter().map(verdict).collect();
    if pool.question.sizes.0.is_empty() {
        sizes.extend(safe_from.map(SizeVerdict::fits));
    }
    Sizing {
        // What only a buddy heap asks of its size is no rule of this pool.
        rules: most_demanding.map(|it| {
            RulesUsed::Pool(PoolRules {
                allocator: it.rules.allocator,
                ..given
            })
        }),
        exact: false,
        reason: Some(Caveat::AssumedAllocator.explanation().to_owned()),
        minimum: None,
        safe_from,
        conditional: conditional
            .copied()
            .filter(|it| Some(it.safe_from) < safe_from),
        sizes,
        needed: safe_from,
        recommended: safe_from.map(|it| given.round_up(with_headroom(it, headroom))),
        pool: Some(PoolSizing {
            upper_bound: safe_from,
            nearly_full: slots.pool.is_some_and(|it| it.nearly_full),
            ..PoolSizing::default()
        }),
        ..slots
    }
}

fn likely(pool: &PoolAnalysis) -> AllocatorKind {
    match pool.resource().looks_like_memory() && !pool.log.has_equal_sizes() {
        true => FirstFit,
        false => Slots,
    }
}
