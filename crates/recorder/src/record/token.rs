//! The tokens that name scopes.
//!
//! ```text
//! bits  0-27    28-30  31-63
//!       series  kind   count
//! ```
//!
//! Each frame of each thread's stack draws a series in each run, and counts down in it. So a token
//! from another thread, an earlier run or a closed scope matches no open one. Series 0 stands for
//! scopes that have no frame: such a token says only that the end is lost as the begin was.

use std::sync::atomic::{AtomicU64, Ordering::AcqRel};

use super::epoch::{Epoch, epoch_of};
use super::run::Run;
use crate::abi::Token;
use crate::ring::Loss;

/// Names no scope.
pub const NO_TOKEN: Token = 0;

/// The kinds. A scope that is filtered out has none.
pub const RECORDED: u64 = 1 << 28;
pub const LOST: u64 = 1 << 29;
/// A count of one.
pub const STEP: u64 = 1 << 31;

const SERIES_COUNT: u64 = RECORDED;
/// The first series is never drawn, and so is earlier than every run.
const FIRST_SERIES: u64 = 1;
/// Counts the others, which wrap.
static SERIES_DRAWN: AtomicU64 = AtomicU64::new(0);

fn draw() -> u64 {
    SERIES_DRAWN.fetch_add(1, AcqRel) % (SERIES_COUNT - 2) + FIRST_SERIES + 1
}

pub fn new_series(epoch: Epoch) -> u64 {
    let series = draw();
    // A hook may outlast its run, and the next run must not take its token for one of its own.
    match epoch_of(Run::current_generation()) == epoch {
        true => series,
        false => FIRST_SERIES,
    }
}

/// The key of a stack's root. It is of no kind that is given out, and is unlike any number or
/// address that a host might pass by mistake, so an end need not ask whether a scope is open.
pub fn root_key(epoch: Epoch) -> u64 {
    const UNLIKELY_COUNT: u64 = 0x1_3C6E_F372;
    (UNLIKELY_COUNT * STEP) | RECORDED | LOST | new_series(epoch)
}

pub fn series_of(token: Token) -> u64 {
    token % SERIES_COUNT
}

pub fn frameless(epoch: Epoch, why: Loss) -> Token {
    epoch | (why as u64 * LOST)
}

pub fn is_frameless(token: Token) -> bool {
    series_of(token) == 0
}

/// Why the scope of a frameless token was lost, if that was in this run.
pub fn loss(epoch: Epoch, token: Token) -> Option<Loss> {
    (Loss::ALL.into_iter()).find(|&why| token == frameless(epoch, why))
}

/// The series that were drawn before a run.
pub struct EarlierSeries(u64);

impl EarlierSeries {
    pub fn so_far() -> Self {
        Self(draw())
    }

    pub fn contains(&self, token: Token) -> bool {
        (FIRST_SERIES..=self.0).contains(&series_of(token))
    }
}
