//! The hook for tags, in both forms. It reads no clock, since a tag's time is that of its scope.

use super::general::{enter, refuse};
use super::run::Run;
use super::thread::Entered;
use crate::ring::{EntryKind, MAX_TAG};

/// As the forms in [`super::fast`].
#[inline(always)]
pub fn fast(text: &[u8]) -> Option<()> {
    let thread = Entered::quickly::<true>()?;
    let frame = thread.stack.top();
    if frame.is_filtered() {
        return Some(());
    }
    let kept = &text[..text.len().min(MAX_TAG)];
    let room = (thread.recorder.window).untimed_room(kept.len().div_ceil(8));
    (room.filter(|_| frame.is_recorded())?).write_text(
        EntryKind::Tag,
        frame.head(),
        text.len() as u64,
        kept,
    );
    Some(())
}

/// `None` stands for a NULL pointer.
pub fn general(text: Option<&[u8]>) {
    let thread = match enter() {
        Ok(thread) => thread,
        Err(cause) => return cause.count_loss(Run::lose).unwrap_or(()),
    };
    let (recorder, stack) = (&mut *thread.recorder, &*thread.stack);
    let Some(text) = text else {
        return refuse(&recorder.run);
    };
    if recorder.keeps_records_of(stack.top()) {
        let (head, kept) = (stack.top().head(), &text[..text.len().min(MAX_TAG)]);
        let words = kept.len().div_ceil(8);
        if let Ok(room) = recorder.room(EntryKind::Tag, head, words, || stack.ends_owed()) {
            room.write_text(EntryKind::Tag, head, text.len() as u64, kept);
        }
    }
}
