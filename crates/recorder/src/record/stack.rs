//! A thread's open scopes, and the tokens that name them.

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::epoch::Epoch;
use crate::abi::Token;
use crate::ring::{Head, Loss, MAX_DEPTH};

/// Names no scope.
pub const NO_TOKEN: Token = 0;

/// What happened to a scope's begin. Its tasks and its end are treated alike.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Outcome {
    Filtered = 0,
    Recorded,
    BufferFull,
    NoBuffer,
    Refused,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    pub token: Token,
    pub outcome: Outcome,
    /// Unset if the scope is filtered out.
    pub head: Head,
    /// Set only if the scope is recorded.
    pub began: u64,
}

/// Zeroed memory is an empty stack, so only the pages that a thread reaches are ever touched.
#[repr(C)]
pub struct Stack {
    depth: usize,
    next_token: Token,
    /// How many of `ends` are set. The fast path is not taken while any is.
    ended_count: usize,
    /// The first is the root, for tasks outside any scope. The last is for the first scope that is
    /// too deep, so that the tasks inside it are not given to its parent.
    frames: [Frame; MAX_DEPTH + 2],
    /// By frame, the time at which another thread ended the scope.
    ends: [Option<NonZero<u64>>; MAX_DEPTH + 2],
}

impl Stack {
    pub fn reset(&mut self, root: Outcome) {
        while self.depth > 0 {
            self.pop();
        }
        self.next_token = Tokens::new_series();
        self.frames[0] = Frame {
            token: NO_TOKEN,
            outcome: root,
            head: Head::ROOT,
            began: 0,
        };
    }

    /// How many scopes are open.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn is_full(&self) -> bool {
        self.depth > MAX_DEPTH
    }

    /// The innermost open scope, or the root.
    #[inline(always)]
    pub fn top(&self) -> &Frame {
        // SAFETY: `push` and `pop` keep `depth` inside the array.
        unsafe { self.frames.get_unchecked(self.depth) }
    }

    #[inline(always)]
    pub fn top_mut(&mut self) -> &mut Frame {
        // SAFETY: as in `top`.
        unsafe { self.frames.get_unchecked_mut(self.depth) }
    }

    /// The stack must not be full.
    #[inline(always)]
    pub fn push(&mut self, outcome: Outcome) -> &mut Frame {
        let frame = &mut self.frames[self.depth + 1];
        self.depth += 1;
        (frame.token, frame.outcome) = (self.next_token, outcome);
        self.next_token += 1;
        frame
    }

    /// The innermost open scope, if `token` names it.
    #[inline(always)]
    pub fn innermost(&mut self, token: Token) -> Option<Innermost<'_>> {
        (self.depth > 0 && self.top().token == token).then_some(Innermost(self))
    }

    /// The root stays.
    pub fn pop(&mut self) {
        if self.end_of_top().is_some() {
            self.ends[self.depth] = None;
            self.ended_count -= 1;
        }
        self.depth = self.depth.saturating_sub(1);
    }

    pub fn holds(&self, token: Token) -> bool {
        self.open().iter().rev().any(|frame| frame.token == token)
    }

    /// Whether this thread gave out the token.
    pub fn is_own(&self, token: Token) -> bool {
        token >> Tokens::SERIES_SHIFT == self.next_token >> Tokens::SERIES_SHIFT
    }

    /// Notes that another thread has ended a scope, if that is open here.
    pub fn mark_ended(&mut self, token: Token, time: u64) {
        if let Ok(place) = self.open().binary_search_by_key(&token, |it| it.token) {
            let earlier =
                self.ends[place + 1].replace(NonZero::new(time).unwrap_or(NonZero::<u64>::MIN));
            self.ended_count += usize::from(earlier.is_none());
        }
    }

    /// How many of the open scopes were ended on another thread.
    pub fn ended_count(&self) -> usize {
        self.ended_count
    }

    /// The time at which another thread ended the innermost scope.
    pub fn end_of_top(&self) -> Option<u64> {
        // Asking the count first leaves the array's pages untouched in most threads.
        let ends = (self.ended_count > 0).then_some(&self.ends)?;
        ends[self.depth].map(NonZero::get)
    }

    /// Whether another thread has ended an open scope of this site.
    pub fn has_ended_at(&self, site: u32) -> bool {
        let mut scopes = self.open().iter().zip(&self.ends[1..]);
        scopes.any(|(frame, end)| {
            end.is_some() && frame.outcome != Outcome::Filtered && frame.head.site() == site
        })
    }

    /// How many ends the thread still has to write.
    pub fn ends_owed(&self) -> usize {
        self.open()
            .iter()
            .filter(|frame| frame.outcome == Outcome::Recorded)
            .count()
    }

    fn open(&self) -> &[Frame] {
        &self.frames[1..=self.depth]
    }
}

/// A stack whose top is not the root.
pub struct Innermost<'a>(&'a mut Stack);

impl Innermost<'_> {
    #[inline(always)]
    pub fn frame(&self) -> &Frame {
        self.0.top()
    }

    #[inline(always)]
    pub fn close(self) -> Frame {
        let frame = *self.0.top();
        self.0.depth -= 1;
        frame
    }
}

/// The tokens of one run.
///
/// A thread draws a series on joining a run and counts up from there, so a token from another
/// thread, an earlier run or a closed scope matches no open one. The numbers below the first series
/// stand for scopes that have no frame: they say only that the end is lost as the begin was.
pub struct Tokens {
    first_series: u64,
}

static SERIES_DRAWN: AtomicU64 = AtomicU64::new(0);

impl Tokens {
    const SERIES_SHIFT: u32 = 40;
    /// Series wrap here, and leave room above for the last to count in.
    const SERIES_COUNT: u64 = (1 << (64 - Self::SERIES_SHIFT)) - 2;

    pub fn starting_now() -> Self {
        Self {
            first_series: SERIES_DRAWN.load(Relaxed),
        }
    }

    fn new_series() -> Token {
        (SERIES_DRAWN.fetch_add(1, Relaxed) % Self::SERIES_COUNT + 1) << Self::SERIES_SHIFT
    }

    pub fn is_from_earlier_run(&self, token: Token) -> bool {
        (1..=self.first_series).contains(&(token >> Self::SERIES_SHIFT))
    }

    pub fn frameless(epoch: Epoch, why: Loss) -> Token {
        epoch >> 32 << 8 | why as u64
    }

    pub fn is_frameless(token: Token) -> bool {
        token >> Self::SERIES_SHIFT == 0
    }

    /// Why the scope of a frameless token was lost, if that was in this run.
    pub fn loss(epoch: Epoch, token: Token) -> Option<Loss> {
        Loss::ALL
            .into_iter()
            .find(|&why| token == Self::frameless(epoch, why))
    }
}
