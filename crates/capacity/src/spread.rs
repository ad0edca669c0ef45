//! Where several threads use a pool, timing decides what it needs, and a run is one sample of that.

use indexmap::IndexMap;
use serde::Serialize;

use crate::advice;
use crate::answer::{RulesUsed, Sizing};

/// The 99th percentile of Student's t, by the number of runs. Fewer than five get five's, which is
/// too low for them, since their own would make any difference between them enormous.
const STUDENT: [(usize, f64); 8] = [
    (30, 2.462),
    (20, 2.539),
    (15, 2.624),
    (10, 2.821),
    (8, 2.998),
    (7, 3.143),
    (6, 3.365),
    (0, 3.747),
];
/// Runs that are further apart than this allows for differ in more than their timing.
const MOST_TIMES: f64 = 4.0;
/// A queue's need does not vary smoothly. It is one burst in most runs, and two if a consumer is
/// held up until the next. Runs that agree do not rule that out, so there is room for so many.
const BURSTS: u64 = 2;

const SAMPLE: &str = "several threads use it, so timing decides what it needs, and one run is only \
                      a sample; give five runs or more, or --risk";
const SAMPLES: &str = "several threads use it, so timing decides what it needs, and each run is \
                       only a sample; the advice allows for their spread";
const TRIALS: &str = "several threads use it, so timing decides what it needs, and one run is only \
                      a sample; the advice allows for the trials, but several runs show more";

/// What the runs needed of one pool.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Spread {
    pub runs: usize,
    pub min: Option<u64>,
    pub max: Option<u64>,
    /// What 99 runs of 100 are expected to stay within. One run gives none, unless it has trials.
    pub bound: Option<u64>,
}

/// What the next run needs at most, with a chance of 99%, if needs are log-normal.
fn predicted(needs: &[u64]) -> Option<u64> {
    let most = *needs.iter().max().filter(|_| needs.len() > 1)?;
    if needs.iter().all(|&it| it == most) {
        return Some(most);
    }
    let (logs, count) = (
        needs.iter().map(|&it| (it.max(1) as f64).ln()),
        needs.len() as f64,
    );
    let mean = logs.clone().sum::<f64>() / count;
    let variance = logs.map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let (_, t) = STUDENT.iter().find(|it| it.0 <= needs.len())?;
    let bound = (mean + t * (variance * (1.0 + 1.0 / count)).sqrt()).exp();
    Some(most.max(bound.min(most as f64 * MOST_TIMES).ceil() as u64))
}

/// Says which answers are samples, and raises their advice to what other runs may need.
pub fn allow_for(sizings: &mut [Sizing]) {
    let mut pools = IndexMap::<_, Vec<_>>::new();
    for sizing in sizings.iter_mut().filter(|it| it.pool.is_some()) {
        let pool = (sizing.resource.clone(), sizing.ring);
        pools.entry(pool).or_default().push(sizing);
    }
    for runs in pools.into_values() {
        if runs.iter().all(|it| it.spread.is_none()) {
            continue;
        }
        let needs = runs.iter().map(|it| it.needed).collect::<Option<Vec<_>>>();
        let needs = needs.unwrap_or_default();
        let by_trials = runs.iter().filter_map(|it| it.spread?.bound).max();
        let most = needs.iter().copied().max();
        let is_queue = runs.iter().any(|it| it.queue.is_some());
        let least_bound = most.map(|it| it.saturating_mul(if is_queue { BURSTS } else { 1 }));
        let spread = Spread {
            runs: runs.len(),
            min: needs.iter().copied().min(),
            max: most,
            bound: (predicted(&needs).max(by_trials)).and_then(|it| Some(it.max(least_bound?))),
        };
        let reason = match spread.bound {
            None => SAMPLE,
            Some(_) if spread.runs == 1 => TRIALS,
            Some(_) => SAMPLES,
        };
        for sizing in runs {
            (sizing.spread, sizing.exact) = (Some(spread), false);
            sizing.reason = Some(match sizing.reason.take() {
                Some(other) => format!("{other}. Also, {reason}"),
                None => reason.to_owned(),
            });
            raise(sizing, spread);
        }
    }
}

fn raise(sizing: &mut Sizing, spread: Spread) -> Option<()> {
    let (bound, most) = (spread.bound?, spread.max?.max(1));
    let RulesUsed::Pool(rules) = sizing.rules? else {
        return None;
    };
    let size = rules.round_up(advice::rounded(bound));
    // The user's own allocator may fail at a size that it was not tried at.
    let checked = sizing.pool?.checked_to.and_then(|it| rules.round_down(it));
    let size = checked.map_or(size, |it| size.min(it));
    sizing.recommended = sizing.recommended.map(|it| it.max(size));
    let conditional = sizing.conditional.as_mut()?;
    let scaled = (conditional.needed as f64 * bound as f64 / most as f64).ceil() as u64;
    conditional.recommended = conditional.recommended.max(advice::rounded(scaled));
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use scopestats_compute::random;

    #[test]
    fn five_runs_bound_nearly_all_others() {
        let mut pick = random::picker(1, 0);
        // A sum of twelve is close to normal. These needs range from about 600 to 1,800.
        let mut need = || {
            let normal = (0..12).map(|_| pick(1000) as f64 / 1000.0).sum::<f64>() - 6.0;
            (1000.0 * (0.2 * normal).exp()) as u64
        };
        let (mut exceeded, mut past_the_most) = (0, 0);
        for _ in 0..10_000 {
            let (runs, next) = ([(); 5].map(|()| need()), need());
            exceeded += u32::from(Some(next) > predicted(&runs));
            past_the_most += u32::from(runs.iter().all(|&it| it < next));
        }
        assert!((50..150).contains(&exceeded), "{exceeded}");
        assert!(past_the_most > 1500);
    }

    #[test]
    fn equal_runs_add_nothing_and_unlike_ones_are_not_blown_up() {
        assert_eq!(predicted(&[800]), None);
        assert_eq!(predicted(&[800; 3]), Some(800));
        assert_eq!(predicted(&[10, 10_000]), Some(40_000));
    }
}
