//! Turns the sizes that fit into the sizes to set.

use indexmap::IndexMap;

use crate::allocations::Recording;
use crate::answer::{Advice, Conditional, RulesUsed, Sizing};

/// The least slowdown that shows in two decimals.
pub const NOTICEABLE_SLOWDOWN: f64 = 1.005;

/// Rounds up to five significant bits, which adds at most 7% and gives sizes that people would choose.
pub fn rounded(size: u64) -> u64 {
    let step = 1 << size.max(1).ilog2().saturating_sub(4);
    size.checked_next_multiple_of(step).unwrap_or(size)
}

pub fn with_headroom(size: u64, percent: f64) -> u64 {
    match (size as f64 * percent / 100.0).ceil() as u64 {
        0 => size,
        extra => rounded(size.saturating_add(extra)),
    }
}

/// Gives each resource a line for each ring that is used and, unless `is_one_ring`, one for all rings.
/// The `unseen` rings are those that a run may have used though `sizings` has nothing about them.
pub fn of(
    sizings: &[Sizing],
    recordings: &[Recording],
    unseen: &[(&str, u32)],
    is_one_ring: bool,
) -> Vec<Advice> {
    let mut resources = IndexMap::<&str, IndexMap<u32, Vec<&Sizing>>>::new();
    for sizing in sizings {
        if let Some(ring) = sizing.ring {
            let rings = resources.entry(&sizing.resource).or_default();
            rings.entry(ring).or_default().push(sizing);
        }
    }
    let is_used = |runs: &[&Sizing]| runs.iter().any(|it| !it.is_idle);
    let mut lines = Vec::new();
    for (resource, mut rings) in resources {
        rings.sort_keys();
        let is_pool = rings[0][0].pool.is_some();
        let is_whole = |it: &Recording| it.is_whole || is_pool && it.has_every_call;
        let is_whole = (recordings.iter()).all(|it| is_whole(it) || !may_have(it, resource));
        for (&ring, runs) in rings.iter().filter(|(_, runs)| is_used(runs)) {
            let capacities: Vec<_> = runs.iter().map(|it| it.capacity).collect();
            let is_whole = is_whole && !unseen.contains(&(resource, ring));
            lines.push(Advice {
                ring: Some(ring),
                ..line(runs, &[common(&capacities)], is_whole)
            });
        }
        let all: Vec<_> = rings.into_values().flatten().collect();
        if !is_one_ring && is_used(&all) {
            let metas = recordings.iter().filter_map(|it| it.run.meta.as_ref());
            let capacities: Vec<_> = metas.map(|meta| Some(meta.capacities(resource))).collect();
            let mut capacities = common(&capacities).unwrap_or_default();
            capacities.retain(Option::is_some);
            let is_whole = is_whole && unseen.iter().all(|it| it.0 != resource);
            lines.push(line(&all, &capacities, is_whole));
        }
    }
    for line in &mut lines {
        line.limited_by = limited_by(line, recordings);
    }
    lines
}

/// The first instance that ran out and that the line is not about, as the advice would name it.
fn limited_by(line: &Advice, recordings: &[Recording]) -> Option<String> {
    let mut ran_out = recordings.iter().flat_map(|it| &it.ran_out);
    let (name, ring) = ran_out
        .find(|(name, ring)| *name != line.resource || line.ring.is_some_and(|own| own != *ring))?;
    Some(match *name == line.resource {
        true => format!("{name}[{ring}]"),
        false => name.clone(),
    })
}

fn may_have(recording: &Recording, resource: &str) -> bool {
    let meta = recording.run.meta.as_ref();
    meta.is_none_or(|it| it.resources().iter().any(|it| it.name == resource))
}

/// `capacities` are those of the rings that the line is about. Unless `is_whole`, a run may have used
/// them without a record of it.
fn line(sizings: &[&Sizing], capacities: &[Option<u64>], is_whole: bool) -> Advice {
    let largest = |size: fn(&Sizing) -> Option<u64>| {
        let sizes = sizings.iter().map(|it| size(it).filter(|_| is_whole));
        sizes.reduce(|a, b| Some(a?.max(b?)))?
    };
    let (needed, recommended) = (largest(|it| it.needed), largest(|it| it.recommended));
    let saved = |capacity: &Option<u64>| Some(i128::from((*capacity)?) - i128::from(recommended?));
    // More room is seldom slower, so the nearest smaller size that was played stands in.
    let slowdown = |sizing: &&Sizing| {
        let points = sizing.slowdown.iter().flat_map(|curve| &curve.sizes);
        Some(
            points
                .take_while(|it| Some(it.size) <= recommended)
                .last()?
                .cost,
        )
    };
    let cost =
        (sizings.iter().filter_map(slowdown)).max_by(|a, b| a.slowdown.total_cmp(&b.slowdown));
    let full_speed = |sizing: &&Sizing| {
        let points = &sizing.slowdown.as_ref()?.sizes;
        let last_slow = points
            .iter()
            .rposition(|it| it.cost.slowdown >= NOTICEABLE_SLOWDOWN)?;
        Some(points.get(last_slow + 1).map(|it| it.size))
    };
    let full_speed_from = (sizings.iter().filter_map(full_speed)).reduce(|a, b| Some(a?.max(b?)));
    Advice {
        resource: sizings[0].resource.clone(),
        ring: None,
        unit: sizings[0].unit.clone(),
        capacity: common(capacities),
        safe_from: largest(|it| it.safe_from),
        needed,
        is_exact: sizings.iter().any(|it| it.exact && it.needed == needed),
        assumed: (sizings.iter()).any(|it| it.rules.is_some_and(RulesUsed::are_assumed)),
        keeps_growing: sizings.iter().any(|it| it.keeps_growing),
        limited_by: None,
        recommended,
        conditional: conditional(sizings)
            .filter(|it| is_whole && recommended.is_none_or(|safe| it.recommended < safe)),
        saved: (capacities.iter().map(saved).sum::<Option<_>>()).filter(|_| !capacities.is_empty()),
        slowdown: cost.map(|it| it.slowdown),
        range: cost.and_then(|it| it.range),
        spread: (sizings.iter().filter_map(|it| it.spread)).max_by_key(|it| (it.bound, it.max)),
        spares: sizings.iter().find_map(|it| it.spares.clone()),
        full_speed_from: full_speed_from.flatten(),
    }
}

/// What is enough for all of `sizings`, if all of their conditions hold.
fn conditional(sizings: &[&Sizing]) -> Option<Conditional> {
    let unconditional = |sizing: &Sizing| {
        Some(Conditional {
            allocator: None,
            release: None,
            safe_from: sizing.safe_from?,
            needed: sizing.needed?,
            recommended: sizing.recommended?,
        })
    };
    let joined = |one: Conditional, other: Conditional| Conditional {
        allocator: one.allocator.or(other.allocator),
        release: one.release.or(other.release),
        safe_from: one.safe_from.max(other.safe_from),
        needed: one.needed.max(other.needed),
        recommended: one.recommended.max(other.recommended),
    };
    let each = (sizings.iter()).map(|it| it.conditional.or_else(|| unconditional(it)));
    each.reduce(|a, b| Some(joined(a?, b?)))?
}

/// The value that all of them have.
fn common<T: Clone + PartialEq>(values: &[Option<T>]) -> Option<T> {
    let first = values.first()?;
    first
        .clone()
        .filter(|_| values.iter().all(|it| it == first))
}
