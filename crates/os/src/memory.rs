//! Mappings. Making one calls no allocator, so a hook inside `malloc` may.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

/// A type that may be laid over a mapping.
///
/// # Safety
/// It consists of atomic integers alone, so any bytes are a value and sharing it is sound.
pub unsafe trait Shared {}

// SAFETY: it is an atomic integer.
unsafe impl Shared for AtomicU64 {}
// SAFETY: its elements consist of atomic integers, and it has no padding.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

/// Memory that threads share as atomics. As a rule, a forked child does not inherit it.
pub struct Mapping(MmapRaw);

impl Mapping {
    pub fn of_file(file: &File, offset: u64, len: usize) -> io::Result<Self> {
        let map = MmapOptions::new().offset(offset).len(len).map_raw(file)?;
        Ok(Self::not_inherited(map))
    }

    pub fn anonymous(len: usize) -> io::Result<Self> {
        Ok(Self::not_inherited(Self::inherited(len)?.0))
    }

    /// Zeroed memory of which a forked child gets a copy.
    pub fn inherited(len: usize) -> io::Result<Self> {
        Ok(Self(MmapOptions::new().len(len).map_anon()?.into()))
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

    /// In a forked child: puts zeroes where the mapping was, for a writer that is still at work.
    pub fn cover_in_child(&self) {
        // SAFETY: the call takes an integer only.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let before = self.0.as_ptr().addr() % page;
        map_anonymous(
            self.0.as_mut_ptr().wrapping_sub(before),
            before + self.0.len(),
            libc::MAP_FIXED_NOREPLACE,
        );
    }

    /// Takes the page faults of what it has of these bytes. Kernels before 5.14 leave them for later.
    pub fn prefault(&self, bytes: Range<u64>) {
        if let Some(len @ 1..) = (bytes.end.min(self.0.len() as u64)).checked_sub(bytes.start) {
            let _ =
                (self.0).advise_range(Advice::PopulateWrite, bytes.start as usize, len as usize);
        }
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

/// Zeroed pages.
pub fn allocate(len: usize) -> Option<NonNull<[u8]>> {
    map_anonymous(std::ptr::null_mut(), len, 0)
}

fn map_anonymous(address: *mut u8, len: usize, flags: libc::c_int) -> Option<NonNull<[u8]>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags;
    // SAFETY: no caller passes MAP_FIXED, so the new mapping replaces nothing.
    let pages = unsafe { libc::mmap(address.cast(), len, access, kind, -1, 0) };
    let start = NonNull::new(pages.cast()).filter(|_| pages != libc::MAP_FAILED)?;
    Some(NonNull::slice_from_raw_parts(start, len))
}

/// Chooses whether a forked child finds these pages zeroed.
///
/// # Safety
/// They came from [`allocate`], and zeroes are a valid `T`.
pub unsafe fn wipe_on_fork<T>(pages: NonNull<T>, wipes: bool) {
    let advice = if wipes {
        libc::MADV_WIPEONFORK
    } else {
        libc::MADV_KEEPONFORK
    };
    // SAFETY: the advice covers these pages alone.
    unsafe { libc::madvise(pages.as_ptr().cast(), size_of::<T>(), advice) };
}

/// # Safety
/// `pages` came from [`allocate`] with the size of a `T`, and nothing uses them again.
pub unsafe fn free<T>(pages: NonNull<T>) {
    // SAFETY: the caller gives up the whole mapping.
    unsafe { libc::munmap(pages.as_ptr().cast(), size_of::<T>()) };
}

/// Asks for the cache lines of `bytes` from `start`, which are about to be written. Any address will do.
#[inline(always)]
pub fn prefetch_to_write(start: *const u8, bytes: usize) {
    for _line in (0..bytes).step_by(64).map(|at| start.wrapping_add(at)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults and changes no memory.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) _line, options(nostack, readonly, preserves_flags));
        }
    }
}

/// Whether one instruction can copy 32 bytes. It neither allocates nor locks.
pub fn has_wide_vectors() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
