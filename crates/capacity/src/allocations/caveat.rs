//! What keeps a trace from deciding every size, and which bounds survive it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caveat {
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
    Full,
    MaybeFull,
    UnknownOwner,
    Overlap,
    Boundaries,
    Padding,
    UnknownCapacity,
    OutsideScopes,
    LateStart,
    TooManySizes,
    AssumedRules,
    Failed,
    Waited,
    EarlyBlocks,
    DoubleFree,
    IdInUse,
    AssumedAllocator,
    WrongRules,
    OtherAllocator,
    NothingFits,
    TooLarge,
    Cancelled,
}

impl Caveat {
    /// Whether a size that is too small for what was recorded is too small for the run.
    pub fn keeps_lower_bound(self) -> bool {
        use Caveat::*;
        !matches!(
            self,
            Excerpt | Filtered | LostAnywhere | Threads | UnknownOwner | Overlap
        )
    }

    /// Whether a size that is enough for what was recorded is enough for the run.
    pub fn keeps_upper_bound(self) -> bool {
        use Caveat::*;
        matches!(
            self,
            UnknownOwner
                | AssumedRules
                | Boundaries
                | Padding
                | UnknownCapacity
                | OutsideScopes
                | LateStart
                | TooManySizes
        )
    }

    /// Whether a pool held blocks that its log does not have, from its start.
    pub fn hides_blocks(self) -> bool {
        matches!(self, Self::EarlyBlocks | Self::DoubleFree)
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
                "a scope or a task has no values, so what it allocated is unknown; \
                 record every task with --scope-stats-task, and pass values to each and to its scope"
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
            Self::Full => {
                "the ring was full, or too nearly so for its largest block, and may have refused \
                 or overwritten some; record at a larger size, or if a full ring only waits for \
                 scopes to close, declare the release rule scope"
            }
            Self::MaybeFull => {
                "without one capacity for the whole run, the trace can't show that the ring was \
                 never full; declare it with scopestats_set_capacity, and don't change it"
            }
            Self::UnknownOwner => {
                "a scope has values at its end and none at its begin, so its allocations can't be \
                 told from those of the scope around it; pass values at both"
            }
            Self::Overlap => {
                "scopes ended out of order or on another thread, so the trace does not show when \
                 they closed; end each before a switch of fibers, or give --release tail"
            }
            Self::AssumedRules => {
                "the trace allows several rules, and they need different sizes; \
                 declare yours with scopestats_set_rule, or give --allocator and --release"
            }
            Self::Boundaries => {
                "not every allocation has a task record with values; \
                 record them all with --scope-stats-task, and pass values to each"
            }
            Self::Padding => {
                "the ring wrapped, and a block can't be told from the padding before it; \
                 record at a size that is too large to wrap"
            }
            Self::UnknownCapacity => {
                "without the ring's true capacity a block can't be told from the padding at a wrap; \
                 declare it with scopestats_set_capacity, and don't change it"
            }
            Self::OutsideScopes => {
                "some allocations are in no scope that has this ring's values, so only the \
                 recorded tail says when they go; put such a scope around them"
            }
            Self::LateStart => {
                "the ring was in use before its first record; start profiling before it is"
            }
            Self::Failed => {
                "a request failed, and a run in which none does may need more; \
                 record at a larger size"
            }
            Self::Waited => {
                "a request had to wait, and a run in which none does may hold more; \
                 record at a larger size"
            }
            Self::EarlyBlocks => {
                "a block was freed that the run did not allocate, so the pool held more than \
                 the trace shows; start profiling before its first allocation"
            }
            Self::DoubleFree => {
                "a block was freed twice, so an allocation may have no record; \
                 scopestats summary says where"
            }
            Self::IdInUse => {
                "an id was allocated while it was held, so a free may have no record; \
                 scopestats summary says where"
            }
            Self::AssumedAllocator => {
                "the allocator was not given, and those that the trace allows need different sizes; \
                 declare yours with scopestats_set_rule, or give --allocator or --replay"
            }
            Self::WrongRules => {
                "the replay fails at the size at which the run succeeded, so it is not the \
                 program's allocator; check the rules and the declared capacity"
            }
            Self::OtherAllocator => {
                "the program's allocator is not the declared one, so it is sized as an unknown one; \
                 give its code with --replay, or give --allocator for an estimate"
            }
            Self::NothingFits => "no size that was tried fits; name larger ones with --sizes",
            Self::TooLarge => "the sizes add up to more than 2^62; check what the hooks are given",
            Self::Cancelled => "the search was cancelled",
            Self::TooManySizes => {
                "there are too many sizes to try them all; any that --sizes names is still decided"
            }
        }
    }
}
