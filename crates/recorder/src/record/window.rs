//! The stretch of a thread's buffer that its hooks may fill without asking anyone.
//!
//! Any mix of entries fits in a window, with room left over for the end of every scope that they
//! open. So a hook does not count free words: it compares one address. The window's end is kept
//! once for each case that has a form of its own, and is 0 for the cases that don't apply, so that
//! the same comparison also chooses the form.

use super::run::Clock;
use super::sampler;
use crate::ring::{Appender, EntryKind, Head};

#[repr(C)]
pub struct Window {
    pub(super) appender: Appender,
    /// The end if the clock is the cycle counter, and no group has a sampler.
    pub(super) plain_end: usize,
    /// The end if the clock is the cycle counter.
    pub(super) counter_end: usize,
    /// The end if there is no clock.
    pub(super) untimed_end: usize,
    /// An entry may start before this address.
    pub(super) end: usize,
    /// The most values that an entry may have.
    pub(super) width: usize,
    /// How many of the counts from 4 to 8 fit, if two wide vectors can copy them.
    pub(super) vector_counts: usize,
}

/// The room for one entry, which has been found in the buffer.
pub struct Room<'a> {
    appender: &'a mut Appender,
    value_count: usize,
    /// Words just before the entry, which are published with it.
    unpublished: u64,
}

impl Window {
    pub const CLOSED: Self = Self {
        appender: Appender::NOWHERE,
        plain_end: 0,
        counter_end: 0,
        untimed_end: 0,
        end: 0,
        width: 0,
        vector_counts: 0,
    };

    /// # Safety
    /// [`Appender::write`] may be called for any entries that start before `end` and have at most
    /// `width` values. The window is closed before the producer writes otherwise, or is dropped.
    pub unsafe fn new(appender: Appender, end: usize, width: usize, clock: Clock) -> Self {
        let end_with = |wanted| if clock == wanted { end } else { 0 };
        let mut window = Self {
            appender,
            plain_end: 0,
            counter_end: end_with(Clock::Counter),
            untimed_end: end_with(Clock::None),
            end,
            width,
            vector_counts: match scopestats_os::memory::has_wide_vectors() {
                true => width.clamp(3, 8) - 3,
                false => 0,
            },
        };
        window.note_samplers();
        window
    }

    /// Call when a sampler may have been set or removed.
    pub fn note_samplers(&mut self) {
        self.plain_end = match sampler::is_any_set() {
            true => 0,
            false => self.counter_end,
        };
    }

    #[inline(always)]
    pub fn fits(&self, value_count: usize) -> bool {
        self.appender.address() < self.end && value_count <= self.width
    }

    /// Room for an entry and its time. Without `CALLS` it declines the monotonic clock.
    #[inline(always)]
    pub fn timed_room<const CALLS: bool>(&mut self, value_count: usize) -> Option<(Room<'_>, u64)> {
        let address = Some(self.appender.address()).filter(|_| value_count <= self.width)?;
        let clock = if address < self.counter_end {
            Clock::Counter
        } else if address < self.untimed_end {
            Clock::None
        } else if CALLS && address < self.end {
            Clock::Monotonic
        } else {
            return None;
        };
        // SAFETY: it fits.
        Some((unsafe { self.room(value_count, 0) }, clock.now()))
    }

    #[inline(always)]
    pub fn untimed_room(&mut self, value_count: usize) -> Option<Room<'_>> {
        // SAFETY: it fits.
        (self.fits(value_count)).then(|| unsafe { self.room(value_count, 0) })
    }

    /// # Safety
    /// The entry [fits](Self::fits), and `unpublished` counts the words that wait just before it.
    #[inline(always)]
    pub unsafe fn room(&mut self, value_count: usize, unpublished: u64) -> Room<'_> {
        Room {
            appender: &mut self.appender,
            value_count,
            unpublished,
        }
    }
}

impl Room<'_> {
    /// Writes and publishes the entry.
    #[inline(always)]
    pub fn write<const N: usize>(
        self,
        kind: EntryKind,
        head: Head,
        fields: [u64; N],
        values: &[u64],
    ) {
        assert!(1 + N == kind.fixed_words());
        let values = &values[..values.len().min(self.value_count)];
        // SAFETY: a `Room` is made only for so many values as fit, from a living producer.
        unsafe {
            let words = self.appender.write(kind, head, fields, values);
            self.appender.publish(self.unpublished + words);
        }
    }

    /// Writes and publishes an entry that has one field, and text for its values.
    #[inline(always)]
    pub fn write_text(self, kind: EntryKind, head: Head, field: u64, text: &[u8]) {
        assert!(kind.fixed_words() == 2);
        let text = &text[..text.len().min(8 * self.value_count)];
        // SAFETY: as in `write`.
        unsafe {
            let words = self.appender.write_text(kind, head, field, text);
            self.appender.publish(self.unpublished + words);
        }
    }
}
