//! Which of a pool's figures are exact, which are lower bounds, and why.

use super::figures::Figures;
use super::instance::MOST_HOLDERS;
use super::saved::MOST_SAVED_BLOCKS;
use super::{MOST_BLOCKS_IN_HOST, PoolTotals};
use crate::health::{RunStatus, State, WAS_OFF};
use crate::job::JobMember;
use crate::ledger::Misuse;
use scopestats_model::units::{count, counted};

/// Each is the reason, or `None` where all is well.
pub struct Certainty {
    /// Why calls may have come after the last that the figures have.
    pub unseen_end: Option<String>,
    /// Why calls may be missing from the counts.
    missing_calls: Option<String>,
    /// Why more of the run's blocks may have been held than the figures know.
    pub hidden_blocks: Option<String>,
    /// Why no moment's holders are known in full, whenever it was.
    pub partial_holders: Option<String>,
    /// Why some paths are not whole.
    pub paths: Option<String>,
}

impl Certainty {
    pub fn of(pool: &PoolTotals, member: &JobMember, run: &RunStatus<'_>) -> Self {
        let gaps = &pool.gaps;
        let lost = (gaps.restarts > 0).then(|| match gaps.lost {
            _ if member.run.was_off() => WAS_OFF.to_owned(),
            0 => "some of its calls were read out of their order".to_owned(),
            lost => format!("the trace lacks {} of its calls", count(lost)),
        });
        let untracked = (gaps.untracked > 0).then(|| {
            format!(
                "{} came while the process was keeping its limit of {} blocks",
                counted(gaps.untracked, "allocation"),
                count(MOST_BLOCKS_IN_HOST as u64)
            )
        });
        let unsaved = gaps.unsaved_blocks.then(|| {
            let most = count(MOST_SAVED_BLOCKS as u64);
            format!("the process died with more than the {most} blocks that summary mode saves")
        });
        let early = Some(unknown_frees(&pool.whole))
            .filter(|&it| it > 0)
            .map(|frees| {
                format!(
                    "the run freed {} of unknown size",
                    counted(frees, "earlier block")
                )
            });
        let is_damaged = run.skipped_lines > 0 || run.missing > 0 || member.run.truncated;
        let damaged = (member.run.rests_on_totals() && is_damaged)
            .then(|| "the totals lack a part of the run".to_owned());
        let pending = (gaps.pending > 0 && run.state == State::Running).then(|| {
            let calls = counted(gaps.pending, "call");
            format!("{calls} came after one that has not been read yet")
        });
        let was_off = member.run.was_off().then(|| WAS_OFF.to_owned());
        Self {
            unseen_end: pending.or_else(|| unseen_end(pool, member, run)),
            missing_calls: damaged.clone().or(lost.clone()).or(was_off.clone()),
            hidden_blocks: (damaged.clone().or(lost).or(unsaved).or(untracked)).or(was_off.clone()),
            partial_holders: damaged.or(was_off).or(early),
            paths: (gaps.merged > 0).then(|| {
                format!(
                    "{} came from holders past the limit of {}, whose paths are not kept",
                    counted(gaps.merged, "call"),
                    count(MOST_HOLDERS as u64)
                )
            }),
        }
    }

    /// For the figures of a window that ended before the trace did.
    pub fn before_the_end(self) -> Self {
        Self {
            unseen_end: None,
            ..self
        }
    }

    pub fn counts(&self) -> Option<&String> {
        self.missing_calls.as_ref().or(self.unseen_end.as_ref())
    }

    pub fn peak(&self) -> Option<&String> {
        let reasons = [&self.hidden_blocks, &self.unseen_end, &self.partial_holders];
        reasons.into_iter().flatten().next()
    }
}

fn unknown_frees(figures: &Figures) -> u64 {
    let wrong = figures.sites.iter().flat_map(|site| &site.misuse);
    (wrong.filter(|it| it.kind == Misuse::UnknownFree))
        .fold(0, |sum, it| it.count.saturating_add(sum))
}

/// A pool's last calls leave no hole when they are lost. So its end is known only if each record
/// that the run lacks has left a hole in some pool.
fn unseen_end(pool: &PoolTotals, member: &JobMember, run: &RunStatus<'_>) -> Option<String> {
    let has_totals = member.run.number("total").is_some();
    let is_counted = match run.state {
        _ if member.run.meta.is_none() => {
            return Some("the input has no metadata line, so it may lack calls".into());
        }
        _ if member.run.is_off() => return Some(WAS_OFF.into()),
        State::Died => return Some("the process died, and has not been recovered".into()),
        State::CutShort if member.run.flag("complete") != Some(true) || member.run.truncated => {
            return Some("the trace is cut short".into());
        }
        State::Running => false,
        State::Complete | State::Unmarked | State::Recovered | State::CutShort => has_totals,
    };
    // The last line of a live trace may be half written.
    let torn = u64::from(run.state == State::Running);
    let damaged = if is_counted {
        0
    } else {
        run.skipped_lines.saturating_sub(torn)
    };
    let lacking = run.dropped.saturating_add(run.missing.max(damaged));
    let holes = (member.pools.iter()).fold(0, |sum, it| it.gaps.lost.saturating_add(sum));
    // A pause leaves a hole too, but only a later call shows it.
    let Some(holes) = holes.checked_sub(member.run.holes_of_pauses()) else {
        return Some(WAS_OFF.into());
    };
    if lacking > holes || pool.gaps.pending > 0 || run.error.is_some() {
        return Some("the run lost records, which may include this pool's last calls".into());
    }
    None
}
