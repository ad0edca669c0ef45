//! `--from` and `--to`, where they take a time or, without timestamps, a record's number.

use std::ops::RangeInclusive;

use scopestats_analysis::{Job, Part};
use scopestats_model::error::Failure;
use scopestats_model::{present, values};

pub const NO_RECORDS_TO_CHOOSE: &str =
    "summary mode keeps no records for --from and --to to choose";

#[derive(Clone, Copy)]
pub struct Bound {
    value: u64,
    /// `None` for 0, which needs no unit.
    is_record: Option<bool>,
}

pub fn bound(text: &str) -> Result<Bound, String> {
    let record = text.trim().parse().ok();
    let value = record.map_or_else(|| values::time(text), Ok)?;
    let is_record = (value > 0).then_some(record.is_some());
    Ok(Bound { value, is_record })
}

pub struct Range {
    pub bounds: RangeInclusive<u64>,
    /// Even if it leaves nothing out.
    pub is_given: bool,
    pub by_record: bool,
    by_time: bool,
}

impl Range {
    /// Fails if the two make no range.
    pub fn new(from: Option<Bound>, to: Option<Bound>) -> Result<Self, &'static str> {
        let kinds = [from, to].map(|bound| bound?.is_record);
        let (by_record, by_time) = (kinds.contains(&Some(true)), kinds.contains(&Some(false)));
        let bounds = from.map_or(0, |it| it.value)..=to.map_or(u64::MAX, |it| it.value);
        if by_record && by_time {
            return Err("give both --from and --to a unit, such as 1.5s");
        } else if bounds.is_empty() {
            return Err("--from is later than --to");
        }
        Ok(Self {
            bounds,
            is_given: from.is_some() || to.is_some(),
            by_record,
            by_time,
        })
    }

    pub fn is_all(&self) -> bool {
        self.bounds == (0..=u64::MAX)
    }

    pub fn of_times(from: Option<u64>, to: Option<u64>) -> Result<Self, &'static str> {
        let time = |value| Bound {
            value,
            is_record: Some(false),
        };
        Self::new(from.map(time), to.map(time))
    }

    /// `None` for all of a run.
    pub fn part(&self, job: &Job) -> Option<Part> {
        (!self.is_all()).then(|| Part {
            from: *self.bounds.start(),
            to: present(*self.bounds.end()),
            by_record: self.by_record,
            has_own_figures: !self.by_record && !job.members.iter().any(|it| it.run.is_selection()),
        })
    }

    /// Fails if a run's records can't be chosen in this way.
    pub fn check(&self, job: &Job) -> Result<(), Failure> {
        for member in &job.members {
            let reason = if !self.is_all() && member.run.is_summary_mode() {
                NO_RECORDS_TO_CHOOSE
            } else if self.by_record && member.counts.duration_ns().is_some() {
                "give --from and --to a unit (ns, us, ms, s, min or h), such as 1.5s"
            } else if self.by_time && member.lacks_times() {
                "its records have no timestamps; --from and --to take record numbers"
            } else {
                continue;
            };
            return Err(format!("{}: {reason}", member.run.source).into());
        }
        Ok(())
    }
}

/// For what adds up a part of each run, which can't be done where records were left out.
pub fn refuse_selections(job: &Job) -> Result<(), Failure> {
    match job.members.iter().find(|it| it.run.is_selection()) {
        Some(member) => Err(format!(
            "{}: it has only a selection of its records, and its totals are those of the whole \
             run; leave out --from and --to, or see that part with report",
            member.run.source
        )
        .into()),
        None => Ok(()),
    }
}
