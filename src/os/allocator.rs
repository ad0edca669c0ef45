//! The library's heap: libc's own allocator, past any that the host has put in its place.
//!
//! A hook inside the host's `malloc` may wait for room with that allocator's lock held. If the
//! collector needed the same lock to make the room, both would stand still.

use std::alloc::{GlobalAlloc, Layout};

/// What `malloc` promises for a block of at least this size.
const MALLOC_ALIGN: usize = 2 * size_of::<usize>();

unsafe extern "C" {
    fn scopestats_shim_realloc(block: *mut u8, size: usize) -> *mut u8;
    safe fn scopestats_shim_malloc(size: usize) -> *mut u8;
    safe fn scopestats_shim_calloc(size: usize) -> *mut u8;
    fn scopestats_shim_free(block: *mut u8);
}

struct Libc;

#[global_allocator]
static ALLOCATOR: Libc = Libc;

impl Libc {
    /// For an alignment above `malloc`'s, the block is padded and its own address is kept just
    /// before the aligned one. libc's `memalign` is no use: sanitizers replace that too.
    #[inline]
    fn allocate(layout: Layout, take: impl FnOnce(usize) -> *mut u8) -> *mut u8 {
        if layout.align() <= MALLOC_ALIGN {
            return take(layout.size().max(layout.align()));
        }
        let block = take(layout.size() + layout.align());
        if block.is_null() {
            return block;
        }
        // SAFETY: the step is from `MALLOC_ALIGN` to the padding, so the pointer and the data fit.
        unsafe {
            let aligned = block.add(layout.align() - block.addr() % layout.align());
            aligned.cast::<*mut u8>().sub(1).write(block);
            aligned
        }
    }
}

// SAFETY: blocks come from one C allocator, with the size and alignment that were asked for.
unsafe impl GlobalAlloc for Libc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Self::allocate(layout, |size| scopestats_shim_malloc(size))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        Self::allocate(layout, |size| scopestats_shim_calloc(size))
    }

    unsafe fn dealloc(&self, data: *mut u8, layout: Layout) {
        // SAFETY: the layout says which way `allocate` made this block.
        unsafe {
            let is_padded = layout.align() > MALLOC_ALIGN;
            scopestats_shim_free(if is_padded {
                data.cast::<*mut u8>().sub(1).read()
            } else {
                data
            });
        }
    }

    unsafe fn realloc(&self, data: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `data` is live with `layout`, and the caller vouches for the new size.
        unsafe {
            if layout.align() <= MALLOC_ALIGN {
                return scopestats_shim_realloc(data, size.max(layout.align()));
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(data, layout.size().min(size));
                self.dealloc(data, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use crossbeam::utils::CachePadded;

    #[test]
    fn overaligned_data_stays_aligned_and_whole_as_it_grows() {
        let mut items = Vec::new();
        for number in 0..1000 {
            items.push(CachePadded::new(number));
            assert!(items.as_ptr().is_aligned());
        }
        assert!(items.into_iter().map(CachePadded::into_inner).eq(0..1000));
    }
}
