//! Tells a thread which of its scopes were ended on other threads, as when a fiber moves.
//!
//! A token does not say where its thread's state is, so each end is posted for all threads to read.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::abi::Token;
use scopestats_os::memory::Mapping;

/// How many ends are kept for a thread that runs no hook meanwhile.
const SLOTS: u64 = 16 << 10;
/// A slot is one more than its end's number, the token and the time.
const SLOT_WORDS: usize = 3;

/// The number of ends that were posted, and then the slots. Unused pages cost nothing.
pub struct Mailbox(Mapping);

impl Mailbox {
    pub fn new() -> io::Result<Self> {
        // A child that was forked from a signal handler may return into a hook that reads it.
        Mapping::inherited(8 * (1 + SLOT_WORDS * SLOTS as usize)).map(Self)
    }

    fn count(&self) -> &AtomicU64 {
        self.0.split().0
    }

    fn slot(&self, number: u64) -> &[AtomicU64; SLOT_WORDS] {
        let (_, words) = self.0.split::<AtomicU64>();
        &words.as_chunks().0[(number % SLOTS) as usize]
    }

    pub(super) fn post(&self, token: Token, time: u64) {
        let number = self.count().fetch_add(1, Relaxed);
        let [stamp, slot_token, slot_time] = self.slot(number);
        slot_token.store(token, Relaxed);
        slot_time.store(time, Relaxed);
        stamp.store(number + 1, Release);
    }

    pub(super) fn reader(&self) -> Reader {
        Reader {
            next: self.count().load(Relaxed),
            has_missed_some: false,
        }
    }
}

/// One thread's place in the mailbox.
pub struct Reader {
    next: u64,
    /// Set when ends were overwritten before they were read.
    pub has_missed_some: bool,
}

impl Reader {
    /// The next end's token and time. It stops at one that is still being posted.
    pub fn next(&mut self, mailbox: &Mailbox) -> Option<(Token, u64)> {
        let posted = mailbox.count().load(Relaxed);
        if posted == self.next {
            return None;
        }
        if posted - self.next > SLOTS {
            (self.next, self.has_missed_some) = (posted - SLOTS, true);
        }
        let [stamp, token, time] = mailbox.slot(self.next);
        // A later end may be taking the slot. Any token in it has ended all the same.
        (stamp.load(Acquire) > self.next).then(|| {
            self.next += 1;
            (token.load(Relaxed), time.load(Relaxed))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_gets_the_latest_ends_and_knows_when_it_missed_some() {
        let mailbox = Mailbox::new().unwrap();
        mailbox.post(0, 0);
        let mut reader = mailbox.reader();
        for (posts, first) in [(1..SLOTS + 1, 1), (0..SLOTS + 5, 5)] {
            (posts.clone()).for_each(|token| mailbox.post(token, 2 * token));
            let read = std::iter::from_fn(|| reader.next(&mailbox));
            assert!(read.eq((first..posts.end).map(|token| (token, 2 * token))));
            assert_eq!(reader.has_missed_some, first != posts.start);
        }
    }
}
