//! A thread's open scopes.

use std::num::NonZero;

use super::epoch::Epoch;
use super::token::{self, LOST, RECORDED, STEP};
use crate::abi::Token;
use crate::ring::{EntryKind, Head, MAX_DEPTH};

/// What happened to a scope's begin. Its tasks and its end are treated alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Filtered = 0,
    Recorded = Head::MARK as isize,
    BufferFull,
    NoBuffer,
    Refused,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    /// The token of the frame's latest scope, without its kind.
    pub(super) key: u64,
    /// The scope's head, with its [`Outcome`] in place of the mark. So a recorded scope has the very
    /// word that its begin has. One that is filtered out has its site, and any bits but the highest.
    pub(super) state: u64,
    /// Set only if the scope is recorded.
    pub began: u64,
    /// What each begin at this depth has in its head.
    pub(super) depth_bits: u64,
}

impl Frame {
    #[inline(always)]
    pub fn is_filtered(&self) -> bool {
        self.state >> 63 == 0
    }

    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.state >> Head::MARK_SHIFT == Outcome::Recorded as u64
    }

    pub fn outcome(&self) -> Outcome {
        use Outcome::*;
        let is_it = |&outcome: &Outcome| self.state >> Head::MARK_SHIFT == outcome as u64;
        ([Recorded, BufferFull, NoBuffer, Refused].into_iter())
            .find(is_it)
            .unwrap_or(Filtered)
    }

    /// If the scope is filtered out, only the site is set.
    #[inline(always)]
    pub fn head(&self) -> Head {
        Head(self.state).unsealed()
    }

    pub fn token(&self) -> Token {
        match self.outcome() {
            Outcome::Filtered => self.key,
            Outcome::Recorded => self.key + RECORDED,
            _ => self.key + LOST,
        }
    }

    #[inline(always)]
    fn set(&mut self, outcome: Outcome, head: Head) {
        let bits = head.unsealed().sealed(EntryKind::Begin, 0) << 4 >> 4;
        self.state = bits | (outcome as u64) << Head::MARK_SHIFT;
    }
}

/// Zeroed memory is an empty stack, so only the pages that a thread reaches are ever touched.
#[repr(C)]
pub struct Stack {
    /// Where the innermost frame lies in `frames`, in bytes.
    pub(super) top: usize,
    epoch: Epoch,
    /// How many frames have drawn a series. The others' keys are 0.
    drawn: usize,
    /// How many scopes were too deep, which tells their tokens apart.
    too_deep: u64,
    /// How many of `ends` are set.
    ended_count: usize,
    /// The first is the root, for tasks outside any scope. The last is for the first scope that is
    /// too deep, so that the tasks inside it are not given to its parent.
    pub(super) frames: [Frame; MAX_DEPTH + 2],
    /// By frame, the time at which another thread ended the scope.
    ends: [Option<NonZero<u64>>; MAX_DEPTH + 2],
}

const FRAME: usize = size_of::<Frame>();

impl Stack {
    pub fn reset(&mut self, epoch: Epoch) {
        while self.depth() > 0 {
            self.pop();
        }
        for frame in &mut self.frames[..self.drawn] {
            frame.key = 0;
        }
        (self.epoch, self.drawn) = (epoch, 1);
        self.frames[0].key = token::root_key(epoch);
    }

    pub fn set_root(&mut self, outcome: Outcome) {
        self.frames[0].set(outcome, Head::ROOT);
    }

    /// How many scopes are open.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.top / FRAME
    }

    pub fn is_full(&self) -> bool {
        self.depth() > MAX_DEPTH
    }

    /// The fast forms know nothing of scopes that are too deep, or that another thread has ended.
    pub fn is_usual(&self) -> bool {
        !self.is_full() && self.ended_count == 0
    }

    /// The innermost open scope, or the root.
    #[inline(always)]
    pub fn top(&self) -> &Frame {
        // SAFETY: only a frame of the array ever becomes the top.
        unsafe { &*self.frames.as_ptr().byte_add(self.top) }
    }

    /// The frame for one more scope, if it has a token ready. The last frame never has, so this is
    /// also the test of the depth.
    #[inline(always)]
    pub fn vacancy(&mut self) -> Option<Vacancy<'_>> {
        let above = Some(self.top + FRAME).filter(|&at| at < size_of_val(&self.frames))?;
        // SAFETY: `top` is a whole number of frames, and this one is inside the array.
        let frame = unsafe { &mut *self.frames.as_mut_ptr().byte_add(above) };
        let key = frame.key.checked_sub(STEP)?;
        let top = &mut self.top;
        Some(Vacancy { frame, key, top })
    }

    /// The stack must not be full.
    pub fn push(&mut self, outcome: Outcome, head: Head) -> &mut Frame {
        let depth = self.depth() + 1;
        let frame = &mut self.frames[depth];
        if depth == self.drawn {
            (frame.key, self.drawn) = (token::new_series(self.epoch), depth + 1);
            frame.depth_bits = (Head::ROOT.placed(0, depth - 1)).sealed(EntryKind::Begin, 0);
        }
        self.too_deep += u64::from(depth > MAX_DEPTH);
        let steps = if depth > MAX_DEPTH { self.too_deep } else { 1 };
        frame.key = frame.key.wrapping_sub(steps.wrapping_mul(STEP));
        frame.set(outcome, head);
        self.top += FRAME;
        frame
    }

    /// Closes the innermost scope, if `token` names it and it is filtered out.
    #[inline(always)]
    pub fn pop_filtered(&mut self, token: Token) -> bool {
        let is_it = token == self.top().key && self.top > 0;
        if is_it {
            self.top -= FRAME;
        }
        is_it
    }

    /// The innermost open scope, if `token` names it and it is recorded.
    #[inline(always)]
    pub fn innermost(&mut self, token: Token) -> Option<Innermost<'_>> {
        (token == self.top().key + RECORDED && self.top > 0).then_some(Innermost(self))
    }

    /// The root stays.
    pub fn pop(&mut self) {
        let depth = self.depth();
        if self.end_of_top().is_some() {
            self.ends[depth] = None;
            self.ended_count -= 1;
        }
        if self.is_full() {
            self.frames[depth].key = token::series_of(self.frames[depth].key);
        }
        self.top = self.top.saturating_sub(FRAME);
    }

    pub fn holds(&self, token: Token) -> bool {
        self.depth_of(token).is_some()
    }

    /// Whether this thread gave out the token.
    pub fn is_own(&self, token: Token) -> bool {
        self.frame_of(token).is_some()
    }

    /// The frame that gave out the token. Deeper frames have drawn later series.
    fn frame_of(&self, token: Token) -> Option<usize> {
        let age = |token: Token| token::series_of(token.wrapping_sub(self.frames[0].key));
        (self.frames[..self.drawn].binary_search_by_key(&age(token), |it| age(it.key))).ok()
    }

    /// The frame of the token's scope, if that is open.
    fn depth_of(&self, token: Token) -> Option<usize> {
        let is_open = |&at: &usize| (1..=self.depth()).contains(&at);
        (self.frame_of(token)).filter(|at| is_open(at) && self.frames[*at].token() == token)
    }

    /// Notes that another thread has ended a scope, if that is open here.
    pub fn mark_ended(&mut self, token: Token, time: u64) {
        if let Some(depth) = self.depth_of(token) {
            let time = NonZero::new(time).unwrap_or(NonZero::<u64>::MIN);
            self.ended_count += usize::from(self.ends[depth].replace(time).is_none());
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
        ends[self.depth()].map(NonZero::get)
    }

    /// Whether another thread has ended an open scope of this site.
    pub fn has_ended_at(&self, site: u32) -> bool {
        let mut scopes = self.open().iter().zip(&self.ends[1..]);
        scopes.any(|(it, end)| end.is_some() && !it.is_filtered() && it.head().site() == site)
    }

    /// How many ends the thread still has to write.
    pub fn ends_owed(&self) -> usize {
        self.open().iter().filter(|it| it.is_recorded()).count()
    }

    fn open(&self) -> &[Frame] {
        &self.frames[1..=self.depth()]
    }
}

/// The frame above the top, and its next key.
pub struct Vacancy<'a> {
    frame: &'a mut Frame,
    key: u64,
    top: &'a mut usize,
}

impl Vacancy<'_> {
    /// The head of a begin in this frame.
    #[inline(always)]
    pub fn head(&self, origin: Head, ring: u8) -> Head {
        Head(origin.placed(ring, 0).0 | self.frame.depth_bits)
    }

    #[inline(always)]
    pub fn open_filtered(self, site: Head) -> Token {
        (self.frame.key, self.frame.state) = (self.key, site.0);
        *self.top += FRAME;
        self.key
    }

    #[inline(always)]
    pub fn open_refused(self, site: Head) -> Token {
        self.frame.key = self.key;
        self.frame.set(Outcome::Refused, site);
        *self.top += FRAME;
        self.key + LOST
    }

    /// `head` is from [`Self::head`].
    #[inline(always)]
    pub fn open_recorded(self, head: Head, began: u64) -> Token {
        (self.frame.key, self.frame.state, self.frame.began) = (self.key, head.0, began);
        *self.top += FRAME;
        self.key + RECORDED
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
    pub fn close(self) {
        self.0.top -= FRAME;
    }
}
