//! Mappings. Making one calls no allocator, so a hook inside `malloc` may.

use std::fs::File;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

/// A type that may be laid over a mapping.
///
/// # Safety
/// It consists of atomic integers alone, so any bytes are a value and sharing it is sound.
pub unsafe trait Shared {}

/// Memory that threads share as atomics. A forked child does not inherit it.
pub struct Mapping(MmapRaw);

impl Mapping {
    pub fn of_file(file: &File, offset: u64, len: usize) -> io::Result<Self> {
        let map = MmapOptions::new().offset(offset).len(len).map_raw(file)?;
        Ok(Self::not_inherited(map))
    }

    pub fn anonymous(len: usize) -> io::Result<Self> {
        let map = MmapOptions::new().len(len).map_anon()?;
        Ok(Self::not_inherited(map.into()))
    }

    fn not_inherited(map: MmapRaw) -> Self {
        // A child that held the ring file's mapping would make a dead parent look alive.
        let _ = map.advise(Advice::DontFork);
        Self(map)
    }

    /// The mapping as a `T` and the words after it.
    pub fn split<T: Shared>(&self) -> (&T, &[AtomicU64]) {
        let start = self.0.as_ptr().cast::<T>();
        assert!(start.is_aligned() && align_of::<T>() >= 8 && size_of::<T>() <= self.0.len());
        let words = (self.0.len() - size_of::<T>()) / 8;
        // SAFETY: both parts are aligned, in bounds, and valid for any bytes while `self` lives.
        unsafe {
            let rest = std::slice::from_raw_parts(start.add(1).cast(), words);
            (&*start, rest)
        }
    }

    /// Takes the page faults now. Kernels before 5.14 leave them for later.
    pub fn prefault(&self) {
        let _ = self.0.advise(Advice::PopulateWrite);
    }

    /// Gives back the pages after `offset` and keeps their addresses, so a late writer does no harm.
    pub fn evict_from(&self, offset: usize) {
        const LARGEST_PAGE: usize = 64 << 10;
        let start = offset.next_multiple_of(LARGEST_PAGE);
        if let Some(len @ 1..) = self.0.len().checked_sub(start) {
            // SAFETY: the range is inside the mapping, all access is atomic, and any bytes are valid.
            let _ = unsafe {
                self.0
                    .unchecked_advise_range(UncheckedAdvice::DontNeed, start, len)
            };
        }
    }
}

/// Zeroed pages for one `T`, which a forked child finds zeroed again.
pub fn allocate_wiped_on_fork<T>() -> Option<NonNull<T>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping aliases nothing, and the advice covers it alone.
    unsafe {
        let pages = libc::mmap(std::ptr::null_mut(), size_of::<T>(), access, kind, -1, 0);
        if pages == libc::MAP_FAILED {
            return None;
        }
        libc::madvise(pages, size_of::<T>(), libc::MADV_WIPEONFORK);
        NonNull::new(pages.cast())
    }
}

/// # Safety
/// `pages` came from [`allocate_wiped_on_fork`], and nothing uses them again.
pub unsafe fn free<T>(pages: NonNull<T>) {
    // SAFETY: the caller gives up the whole mapping.
    unsafe { libc::munmap(pages.as_ptr().cast(), size_of::<T>()) };
}
