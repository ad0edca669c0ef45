//! What has to be written before a buffer's next record, if the history loses all that came since it
//! was last written: the ends of scopes whose begins are in the trace, and the begins and tags of
//! open scopes that are not. So the trace's scopes are always paired, whatever is left out.

use super::encode::{self, Fixed};
use crate::ring::{EntryKind, Head};

#[derive(Default)]
pub struct Context {
    pub tid: u64,
    name: Vec<u8>,
    /// The depths of the open scopes whose begins have been written, outermost first.
    written: Vec<usize>,
    /// The open scopes inside those.
    unwritten: Vec<Open>,
    begins: Vec<u64>,
    ends: Vec<u64>,
}

struct Open {
    depth: usize,
    /// Where its begin and its tag start in [`Context::begins`].
    begin: usize,
    tag: usize,
}

impl Context {
    /// Returns the entry that says so. The scopes that an earlier thread left open never end.
    pub fn set_thread(&mut self, tid: u64, name: Option<&[u8]>) -> Vec<u64> {
        if std::mem::replace(&mut self.tid, tid) != tid {
            self.name.clear();
            self.written.clear();
            self.unwritten.clear();
            self.begins.clear();
        }
        if let Some(name) = name {
            self.name = name.into();
        }
        encode::thread(tid, name.unwrap_or_default()).collect()
    }

    #[inline(always)]
    pub fn add(&mut self, head: Head, entry: &Fixed, values: &[u64]) {
        let depth = head.depth();
        match entry.kind {
            EntryKind::Begin => {
                self.close(depth);
                let begin = self.begins.len();
                extend(&mut self.begins, entry, values);
                let tag = self.begins.len();
                self.unwritten.push(Open { depth, begin, tag });
            }
            EntryKind::End | EntryKind::Unwound => {
                let is_owed = self.close(depth);
                if is_owed {
                    self.ends.extend(encode::thread(self.tid, &[]));
                    extend(&mut self.ends, entry, values);
                }
            }
            EntryKind::Tag => {
                if let Some(open) = self.unwritten.last().filter(|it| it.depth == depth) {
                    self.begins.truncate(open.tag);
                    extend(&mut self.begins, entry, values);
                }
            }
            _ => {}
        }
    }

    /// Forgets the scopes at `depth` and deeper. True if one at `depth` had been written.
    #[inline(always)]
    fn close(&mut self, depth: usize) -> bool {
        while let Some(open) = self.unwritten.pop_if(|it| it.depth >= depth) {
            self.begins.truncate(open.begin);
        }
        let mut was_written = false;
        while let Some(closed) = self.written.pop_if(|it| *it >= depth) {
            was_written = closed == depth;
        }
        was_written
    }

    /// All that has been added is now in the trace, or never will be.
    pub fn mark_written(&mut self) {
        (self.written).extend(self.unwritten.drain(..).map(|it| it.depth));
        self.begins.clear();
        self.ends.clear();
    }

    pub fn owed_ends(&self) -> &[u64] {
        &self.ends
    }

    pub fn word_count(&self) -> usize {
        self.ends.len() + self.begins.len()
    }

    /// As entries.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let [ends, begins] = [&self.ends, &self.begins].map(|it| it.iter().copied());
        (ends.chain(encode::thread(self.tid, &self.name))).chain(begins)
    }
}

#[inline(always)]
fn extend(words: &mut Vec<u64>, entry: &Fixed, values: &[u64]) {
    words.extend_from_slice(entry.words());
    if !values.is_empty() {
        words.extend_from_slice(values);
    }
}
