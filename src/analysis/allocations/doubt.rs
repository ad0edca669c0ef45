//! What keeps a trace from deciding every size, and which bounds survive it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    Excerpt,
    Filtered,
    LostAnywhere,
    Threads,
    Lost,
    Unfinished,
    LeftOpen,
    Unsampled,
    Garbled,
    TailAhead,
    HiddenLap,
    LateRelease,
    Unaligned,
    Boundaries,
    Padding,
    UnknownCapacity,
    OutsideScopes,
    LateStart,
    TooManySizes,
}

impl Doubt {
    /// Whether a size that is too small for what was recorded is too small for the run.
    pub fn keeps_lower_bound(self) -> bool {
        use Doubt::*;
        !matches!(self, Excerpt | Filtered | LostAnywhere | Threads)
    }

    /// Whether a size that is enough for what was recorded is enough for the run.
    pub fn keeps_upper_bound(self) -> bool {
        use Doubt::*;
        matches!(
            self,
            Boundaries | Padding | UnknownCapacity | OutsideScopes | LateStart | TooManySizes
        )
    }

    /// The cause, and the cure.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Excerpt => {
                "the trace has no metadata line, so it may be an excerpt; give the whole file"
            }
            Self::Filtered => {
                "scopes were left out, and they may allocate or release; \
                 record with no filter, at level advanced"
            }
            Self::LostAnywhere | Self::Lost => {
                "records are missing, and they may have allocated; \
                 record a whole trace, with --scope-stats-overflow wait"
            }
            Self::Threads => {
                "several threads use this ring, so what it holds depends on their timing; \
                 give each its own ring, or record a run with one"
            }
            Self::Unfinished => {
                "the run did not finish, and the rest of it may need more; \
                 record it at a size at which it runs"
            }
            Self::LeftOpen => {
                "the run stopped inside one of this ring's scopes, as a run that gives up does; \
                 close them before it stops"
            }
            Self::Unsampled => {
                "a scope has no values at its begin or end, so what it allocated is unknown; \
                 pass values at both, or record every task"
            }
            Self::Garbled => {
                "the head steps back or leaps, so it is no running total; \
                 pass the cumulative amounts released and allocated, in 64 bits and never reset"
            }
            Self::TailAhead => {
                "a record shows more released than allocated; pass the tail first, then the head"
            }
            Self::HiddenLap => {
                "the trace has offsets, which don't show a restart that ends at the old head; \
                 record at a size that is too large to wrap"
            }
            Self::LateRelease => "it is released late, at times that no trace shows",
            Self::Unaligned => {
                "alignment adds to each block, and single blocks were not recorded; \
                 record every task with --scope-stats-task, or have the host declare it"
            }
            Self::Boundaries => {
                "not every allocation has a task record; record them all with --scope-stats-task"
            }
            Self::Padding => {
                "the ring wrapped, and a block can't be told from the padding before it; \
                 record at a size that is too large to wrap"
            }
            Self::UnknownCapacity => {
                "without the ring's true capacity a block can't be told from the padding at a wrap; \
                 declare it with scopestats_set_capacity"
            }
            Self::OutsideScopes => {
                "some allocations are outside this ring's scopes, so only the recorded tail \
                 says when they go; put a scope around them"
            }
            Self::LateStart => {
                "the ring was in use before its first record; start profiling before it is"
            }
            Self::TooManySizes => {
                "there are too many sizes to try them all; any that --sizes names is still decided"
            }
        }
    }
}
