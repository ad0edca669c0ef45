//! Tells a thread's idle time from its work.
//!
//! A trace shows only the gaps between a thread's calls. If a gap is work, a wait delays all that
//! follows. If the thread sleeps until a fixed time, it makes the wait up. Such a thread gives itself
//! away: its late starts don't add up, so they stay on a grid however long it runs.

/// A schedule needs so many starts to show, and so many to be beyond doubt.
const FEWEST_STARTS: usize = 6;
const SURE_STARTS: usize = 48;
/// No more starts than this are looked at.
const MOST_STARTS: usize = 1 << 12;

/// How to read what a trace leaves open, by the time that a full resource then costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Estimate {
    Least,
    Likely,
    Most,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// Gaps at least this long end on a schedule.
    sleeps_from: u64,
    is_sure: bool,
}

impl Pace {
    const UNKNOWN: Self = Self {
        sleeps_from: u64::MAX,
        is_sure: false,
    };

    /// `gaps` are the times from each call to the next.
    pub fn of(gaps: impl Iterator<Item = u64> + Clone) -> Self {
        let mut by_length = [0u64; 64];
        for gap in gaps.clone().filter(|&it| it > 0) {
            let time = &mut by_length[gap.ilog2() as usize];
            *time = time.saturating_add(gap);
        }
        let total = by_length.iter().copied().fold(0, u64::saturating_add);
        let matters = |bits: &usize| by_length[*bits] > total / 16;
        let schedule = |bits: usize| {
            let (sleeps_from, mut now) = ((1u64 << bits).div_ceil(2), 0u64);
            let starts = gaps.clone().filter_map(|gap| {
                now = now.saturating_add(gap);
                (gap >= sleeps_from).then_some(now)
            });
            let starts: Vec<_> = starts.take(MOST_STARTS).collect();
            Some(Self {
                sleeps_from,
                // Only a made-up clock has no jitter, and then fixed work looks the same.
                is_sure: jitter_on_a_grid(&starts)? > 0 && starts.len() >= SURE_STARTS,
            })
        };
        ((0..64).rev().filter(matters).find_map(schedule)).unwrap_or(Self::UNKNOWN)
    }

    /// The shortest gap that counts as idle time.
    pub fn idle_from(self, estimate: Estimate) -> u64 {
        match estimate {
            Estimate::Least if !self.is_sure => 0,
            Estimate::Most if !self.is_sure => u64::MAX,
            _ => self.sleeps_from,
        }
    }
}

/// How far the starts are off a regular grid, unless that grows with the distance between them.
fn jitter_on_a_grid(starts: &[u64]) -> Option<u64> {
    if starts.len() < FEWEST_STARTS {
        return None;
    }
    let distances = |lag: usize| (starts.iter().zip(&starts[lag..])).map(|(from, to)| to - from);
    let period = median(distances(1).collect()).filter(|&it| it > 0)?;
    let spread = |lag| {
        let offsets = distances(lag).map(|it| it.saturating_add(period / 2) % period);
        let middle = median(offsets.clone().collect())?;
        median(offsets.map(|it| it.abs_diff(middle)).collect())
    };
    let (near, far) = (spread(1)?, spread((starts.len() / 4).clamp(2, 64))?);
    (far / 2 <= near && far < period / 16).then_some(near)
}

pub fn median<T: Ord + Copy>(mut values: Vec<T>) -> Option<T> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

/// When a thread that is at `now` makes its next call, which came `gap` after the last, at `due`.
#[inline]
pub fn after_gap(now: u64, gap: u64, due: u64, idle_from: u64) -> u64 {
    match gap >= idle_from {
        true => now.max(due),
        false => now.saturating_add(gap),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use scopestats_compute::random;

    /// 200 bursts of 8 calls, about a millisecond apart. Each start is up to 40 us late.
    fn pace(seed: u64, has_deadlines: bool) -> Pace {
        let (mut pick, mut now, mut gaps) = (random::picker(seed, 0), 0, Vec::new());
        for burst in 1..=200 {
            let due = match has_deadlines {
                true => burst * 1_000_000,
                false => now + 1_000_000,
            };
            let start = due + pick(40_000) as u64;
            gaps.push(start - now);
            gaps.extend([500; 7]);
            now = start + 7 * 500;
        }
        Pace::of(gaps.into_iter())
    }

    #[test]
    fn deadlines_are_told_from_pauses_of_a_fixed_length() {
        for seed in 0..50 {
            let paced = pace(seed, true);
            assert!(paced.is_sure && (501..900_000).contains(&paced.sleeps_from));
        }
        let taken_for_paced = (0..50).filter(|&seed| pace(seed, false) != Pace::UNKNOWN);
        assert!(taken_for_paced.count() <= 1);
    }

    #[test]
    fn random_gaps_may_be_anything() {
        let mut pick = random::picker(1, 0);
        let gaps: Vec<_> = (0..5000).map(|_| pick(1 << 20) as u64).collect();
        let pace = Pace::of(gaps.into_iter());
        assert_eq!(pace.idle_from(Estimate::Least), 0);
        assert_eq!(pace.idle_from(Estimate::Likely), u64::MAX);
    }
}
