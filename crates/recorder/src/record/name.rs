//! Threads' names.

use std::cell::Cell;

use crate::ring::{MAX_THREAD_NAME, pack};
use scopestats_os as os;

thread_local! {
    /// A name may come before any run and outlasts each.
    static GIVEN_NAME: Cell<Name> = const { Cell::new(Name::NONE) };
}

/// A thread's name, as the values of a `Thread` entry.
#[derive(Clone, Copy)]
pub struct Name {
    words: [u64; MAX_THREAD_NAME / 8],
    used: usize,
}

impl Name {
    const NONE: Self = Self {
        words: [0; _],
        used: 0,
    };

    /// Names the calling thread, with the first [`MAX_THREAD_NAME`] bytes of `text`.
    pub fn give(text: &[u8]) -> Self {
        GIVEN_NAME.set(Self::new(text));
        GIVEN_NAME.get()
    }

    fn new(text: &[u8]) -> Self {
        let mut name = Self::NONE;
        for (word, value) in name.words.iter_mut().zip(pack(text)) {
            (*word, name.used) = (value, name.used + 1);
        }
        name
    }

    /// The given name, or else the kernel's if the thread has not merely inherited that.
    pub fn of_this_thread(inherited: [u8; 16]) -> Self {
        match (GIVEN_NAME.get(), os::thread::kernel_name()) {
            (Self { used: 0, .. }, name) if name != inherited => Self::new(&name),
            (given, _) => given,
        }
    }

    pub fn words(&self) -> &[u64] {
        &self.words[..self.used]
    }
}
