//! Which of a job's ranks have no run among those that were read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::Run;

pub struct MissingRanks {
    pub count: u64,
    first: u64,
    of: u64,
}

impl MissingRanks {
    /// Of the job that lacks the most. Only a launcher that states its size shows any.
    pub fn among<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<Self> {
        let mut jobs = BTreeMap::<_, BTreeSet<u64>>::new();
        for run in runs {
            let origin = run.meta.as_ref().and_then(|it| it.get("_origin"));
            if let Some(of) = origin.and_then(|it| it["ranks"].as_u64()) {
                let seen = jobs.entry((run.text("job"), of)).or_default();
                seen.extend(run.number("rank").filter(|&rank| rank < of));
            }
        }
        let missing = jobs.iter().filter_map(|(&(_, of), seen)| {
            Some(Self {
                first: (0..of).find(|rank| !seen.contains(rank))?,
                count: of - seen.len() as u64,
                of,
            })
        });
        missing.max_by_key(|it| it.count)
    }
}

impl fmt::Display for MissingRanks {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, first, of } = self;
        match count {
            1 => write!(out, "rank {first} of the job's {of} is missing"),
            _ => write!(
                out,
                "{count} of the job's {of} ranks are missing, the first being {first}"
            ),
        }
    }
}
