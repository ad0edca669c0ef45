//! The calls of `scopestats_trigger` that the collector has not seen yet.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

use super::words::{pack, unpack};

/// More than the rate limit lets through at once.
const SLOTS: usize = 16;
/// More than is kept of a reason, so that the collector can tell where to mark a cut.
const REASON_WORDS: usize = 32;

const FREE: u8 = 0;
const TAKEN: u8 = 1;
const FILLED: u8 = 2;

#[derive(Default)]
pub struct TriggerCalls {
    slots: [Slot; SLOTS],
    /// Rises once a call can be seen.
    made: AtomicU64,
    without_slot: AtomicU64,
}

#[derive(Default)]
struct Slot {
    state: AtomicU8,
    monotonic_ns: AtomicU64,
    len: AtomicU64,
    reason: [AtomicU64; REASON_WORDS],
}

impl TriggerCalls {
    /// Async-signal-safe.
    pub fn add(&self, reason: &[u8], monotonic_ns: u64) {
        let take = |it: &&Slot| (it.state.compare_exchange(FREE, TAKEN, Acquire, Relaxed)).is_ok();
        if let Some(slot) = self.slots.iter().find(take) {
            for (word, value) in slot.reason.iter().zip(pack(reason)) {
                word.store(value, Relaxed);
            }
            slot.len.store(reason.len() as u64, Relaxed);
            slot.monotonic_ns.store(monotonic_ns, Relaxed);
            slot.state.store(FILLED, Release);
        } else {
            self.without_slot.fetch_add(1, Relaxed);
        }
        self.made.fetch_add(1, Release);
    }

    /// How many there have been, which is cheaper to ask than [`Self::take`].
    pub fn made(&self) -> u64 {
        self.made.load(Acquire)
    }

    /// Each call's time and reason, earliest first, and how many more found no slot. One thread at
    /// a time may take.
    pub fn take(&self) -> (Vec<(u64, Vec<u8>)>, u64) {
        let filled = self
            .slots
            .iter()
            .filter(|it| it.state.load(Acquire) == FILLED);
        let mut calls = Vec::from_iter(filled.map(|slot| {
            let words = slot.reason.iter().map(|word| word.load(Relaxed));
            let reason = unpack(words, slot.len.load(Relaxed) as usize);
            let call = (slot.monotonic_ns.load(Relaxed), reason);
            slot.state.store(FREE, Release);
            call
        }));
        calls.sort();
        (calls, self.without_slot.swap(0, Relaxed))
    }
}
