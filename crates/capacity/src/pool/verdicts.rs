//! What is known of a pool's sizes, whichever search found it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::log::RequestId;
use super::rules::PoolRules;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Fits,
    Fails(RequestId),
    /// The user's allocator does not start at this size.
    Refused,
    Unknown,
}

impl Verdict {
    pub fn of(failure: Option<RequestId>) -> Self {
        failure.map_or(Self::Fits, Self::Fails)
    }

    pub fn fails(self) -> bool {
        matches!(self, Self::Fails(_))
    }
}

/// Sizes that the host accepts, with no others between them, and with one verdict.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub first: u64,
    pub last: u64,
    /// What `first` would be if the host took any size.
    pub unrounded: u64,
    pub verdict: Verdict,
}

/// By its start, each decided range's end and verdict. A new range may cut into one old one.
#[derive(Default)]
pub struct Verdicts(BTreeMap<u64, (u64, Verdict)>);

impl Verdicts {
    pub fn set(&mut self, sizes: Range<u64>, verdict: Verdict) {
        if sizes.is_empty() {
            return;
        }
        if let Some((_, (end, old))) = self.0.range_mut(..=sizes.start).next_back() {
            let rest = (*end, *old);
            *end = sizes.start.min(*end);
            self.0
                .extend((rest.0 > sizes.end).then_some((sizes.end, rest)));
        }
        self.0.insert(sizes.start, (sizes.end, verdict));
    }

    /// Says that every size from `size` up fits.
    pub fn fit_from(&mut self, size: u64) {
        self.0.split_off(&size);
        self.set(size..u64::MAX, Verdict::Fits);
    }

    pub fn of(&self, size: u64) -> Verdict {
        self.from(size).1
    }

    /// The verdict on `size`, after the end of the range that shares it.
    fn from(&self, size: u64) -> (u64, Verdict) {
        match self.0.range(..=size).next_back() {
            // No range can say that it includes the last size.
            Some((_, &(end, verdict))) if size < end || end == u64::MAX => (end, verdict),
            _ => {
                let next = self.0.range(size..).next();
                (next.map_or(u64::MAX, |it| *it.0), Verdict::Unknown)
            }
        }
    }

    pub fn last_failure(&self) -> Option<u64> {
        let (_, (end, _)) = self.0.iter().rfind(|it| it.1.1.fails())?;
        Some(end - 1)
    }

    pub fn first_fit_from(&self, size: u64) -> Option<u64> {
        let is_fit =
            |(_, (end, verdict)): &(_, &(u64, _))| *end > size && *verdict == Verdict::Fits;
        Some(size.max(*self.0.iter().find(is_fit)?.0))
    }

    /// Those of `sizes` that the host accepts, rising.
    pub fn stretches(&self, sizes: Range<u64>, rules: &PoolRules) -> Vec<Stretch> {
        let (mut stretches, mut at) = (Vec::<Stretch>::new(), sizes.start);
        // Where the sizes that share the verdict on `at` began.
        let mut alike_from = (at, None);
        while at < sizes.end {
            let (end, verdict) = self.from(at);
            if alike_from.1 != Some(verdict) {
                alike_from = (at, Some(verdict));
            }
            let (first, end) = (rules.round_up(at), end.min(sizes.end));
            let last = (rules.round_down(end - 1)).filter(|&it| it >= first);
            match (last, stretches.last_mut()) {
                (None, _) => {}
                _ if verdict == Verdict::Refused => {}
                (Some(last), Some(before)) if before.verdict == verdict => before.last = last,
                (Some(last), _) => stretches.push(Stretch {
                    first,
                    last,
                    unrounded: alike_from.0,
                    verdict,
                }),
            }
            at = end;
        }
        stretches
    }
}
