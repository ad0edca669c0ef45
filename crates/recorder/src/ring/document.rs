//! A JSON value in shared memory that is replaced in one step, even if its writer is killed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::words::{pack, unpack};

/// The writer fills the copy that is not current, then makes it current.
#[repr(C)]
pub struct Document<const WORDS: usize> {
    generation: AtomicU64,
    copies: [Version<WORDS>; 2],
}

#[repr(C)]
struct Version<const WORDS: usize> {
    len: AtomicU64,
    checksum: AtomicU64,
    words: [AtomicU64; WORDS],
}

impl<const WORDS: usize> Document<WORDS> {
    /// Changes with each write.
    pub fn generation(&self) -> u64 {
        self.generation.load(Acquire)
    }

    /// One thread at a time may write. The limits on what goes in keep it within `WORDS`.
    pub fn write(&self, value: &impl Serialize) {
        let text = serde_json::to_vec(value).expect("plain data has a JSON form");
        assert!(text.len() <= WORDS * 8, "a document outgrew its place");
        let generation = self.generation().wrapping_add(1);
        let copy = &self.copies[generation as usize % 2];
        for (word, value) in copy.words.iter().zip(pack(&text)) {
            word.store(value, Relaxed);
        }
        copy.len.store(text.len() as u64, Relaxed);
        copy.checksum.store(checksum(generation, &text), Relaxed);
        self.generation.store(generation, Release);
    }

    /// The current value, unless it is damaged or was never written.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        loop {
            let generation = self.generation();
            let value = self.read_generation(generation);
            // Otherwise a writer overtook this read.
            if value.is_some() || generation == self.generation() {
                return value;
            }
        }
    }

    /// The current value or, if that is damaged, the one before.
    pub fn read_or_earlier<T: DeserializeOwned>(&self) -> Option<T> {
        self.read()
            .or_else(|| self.read_generation(self.generation().wrapping_sub(1)))
    }

    fn read_generation<T: DeserializeOwned>(&self, generation: u64) -> Option<T> {
        let copy = &self.copies[generation as usize % 2];
        let words = copy.words.iter().map(|word| word.load(Relaxed));
        let text = unpack(words, copy.len.load(Relaxed) as usize);
        let is_whole = checksum(generation, &text) == copy.checksum.load(Relaxed);
        is_whole
            .then(|| serde_json::from_slice::<T>(&text).ok())
            .flatten()
    }
}

fn checksum(generation: u64, text: &[u8]) -> u64 {
    let mix = |sum: u64, word: u64| {
        (sum ^ word)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(29)
    };
    pack(text).fold(mix(1, generation), mix)
}
