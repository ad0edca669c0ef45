//! How one figure differs between two runs.

use serde::Serialize;

/// One figure in both runs. A side that lacks it is `None`.
#[derive(Clone, Copy, Serialize)]
pub struct Change {
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// `None` where a side is missing, or the figure grew from 0.
    pub percent: Option<f64>,
    /// Both runs have the scope or resource, so a figure that one lacks was not measured there.
    #[serde(skip)]
    pub is_of_both: bool,
}

impl Change {
    pub(crate) fn between<T>(
        old: Option<T>,
        new: Option<T>,
        figure: impl Fn(T) -> Option<u64>,
    ) -> Self {
        let is_of_both = old.is_some() && new.is_some();
        let (old, new) = (old.and_then(&figure), new.and_then(&figure));
        let percent = match (old, new) {
            (Some(0), Some(0)) => Some(0.0),
            (Some(old @ 1..), Some(new)) => {
                Some((i128::from(new) - i128::from(old)) as f64 * 100.0 / old as f64)
            }
            _ => None,
        };
        Self {
            old,
            new,
            percent,
            is_of_both,
        }
    }

    /// Takes a missing old figure as 0, since a counter writes no line until it is first counted.
    /// One that the old run could not measure stays missing.
    pub fn since_zero(self) -> Self {
        match self.is_of_both {
            true => self,
            false => Self::between(Some(self.old.unwrap_or(0)), self.new, Some),
        }
    }

    pub fn is_comparable(&self) -> bool {
        self.old.is_some() && self.new.is_some()
    }

    /// How much it grew. 0 if it fell, or a side is missing.
    pub fn growth(&self) -> u64 {
        self.new
            .zip(self.old)
            .map_or(0, |(new, old)| new.saturating_sub(old))
    }

    pub fn grew_more_than(&self, percent: f64) -> bool {
        self.growth() > 0 && self.percent.is_none_or(|grew| grew > percent)
    }

    pub(crate) fn size(&self) -> u64 {
        self.old.unwrap_or(0).abs_diff(self.new.unwrap_or(0))
    }
}
