//! The library's own heap, which serves whatever it allocates while it is at work on a thread.
//!
//! The host's allocator won't do. A hook inside it may wait for the collector with its lock held,
//! a signal handler may interrupt it and call `exit`, and the host may have run it dry.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use crate::lock::ForkLock;
use crate::signals::SignalGuard;
use crate::{memory, slot};

/// Enough for a host that never starts a run, so that such a host maps nothing.
const FIRST_ARENA_BYTES: usize = 128 << 10;
/// Enough for a run with thousands of sites. Pages that are never used cost nothing.
const RUN_BYTES: usize = 4 << 20;
/// What a call may need, before the first run and from then on.
const CALL_BYTES: [usize; 2] = [64 << 10, 1 << 20];
const MAX_ARENAS: usize = 64;

static FIRST_ARENA: [AtomicU64; FIRST_ARENA_BYTES / 8] = [const { AtomicU64::new(0) }; _];
/// The start and the end of each arena. None is ever given back.
static ARENAS: [[AtomicUsize; 2]; MAX_ARENAS] = [const { [const { AtomicUsize::new(0) }; 2] }; _];
static ARENA_COUNT: AtomicUsize = AtomicUsize::new(0);
static IS_READY_FOR_RUNS: AtomicBool = AtomicBool::new(false);
static HEAP: ForkLock<Heap> = ForkLock::new(Heap::starting_at(0));

thread_local!(static MAY_WAIT: Cell<bool> = const { Cell::new(false) });

struct Heap {
    blocks: rlsf::Tlsf<'static, u32, u16, 32, 16>,
    /// Earlier arenas were caught halfway through a change by a fork, and are left as they are.
    first_arena: usize,
}

impl Heap {
    const fn starting_at(first_arena: usize) -> Self {
        Self {
            blocks: rlsf::Tlsf::new(),
            first_arena,
        }
    }

    fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        self.blocks.allocate(layout).or_else(|| {
            // A request is rounded up to its size class, so it needs a little more than itself.
            self.grow((layout.size() + layout.align()).checked_mul(9)? / 8 + 4096)?;
            self.blocks.allocate(layout)
        })
    }

    fn grow(&mut self, least: usize) -> Option<()> {
        let count = ARENA_COUNT.load(Relaxed);
        let [start, end] = ARENAS.get(count)?;
        let arena = if count == 0 && least <= FIRST_ARENA_BYTES {
            NonNull::slice_from_raw_parts(NonNull::from(&FIRST_ARENA).cast(), FIRST_ARENA_BYTES)
        } else {
            let size_of = |[start, end]: &[AtomicUsize; 2]| end.load(Relaxed) - start.load(Relaxed);
            let mapped: usize = ARENAS[..count].iter().map(size_of).sum();
            let generous = (mapped / 2).max(FIRST_ARENA_BYTES);
            let map = |bytes| memory::allocate(least.max(bytes).next_multiple_of(4096));
            map(generous).or_else(|| map(generous.min(RUN_BYTES)))?
        };
        start.store(arena.addr().get(), Relaxed);
        end.store(arena.addr().get() + arena.len(), Relaxed);
        ARENA_COUNT.store(count + 1, Release);
        // SAFETY: the arena is writable, lasts for ever, and is handed over only this once.
        unsafe { self.blocks.insert_free_block_ptr(arena) }.map(drop)
    }
}

#[inline]
fn arena_of(block: *mut u8) -> Option<usize> {
    let holds = |[start, end]: &[AtomicUsize; 2]| {
        (start.load(Relaxed)..end.load(Relaxed)).contains(&block.addr())
    };
    ARENAS
        .iter()
        .take(ARENA_COUNT.load(Acquire))
        .position(holds)
}

/// Whether a call can count on the memory that it needs. If not it should fail, since an
/// allocation that fails aborts the process.
pub fn has_room() -> bool {
    can_allocate(CALL_BYTES[usize::from(IS_READY_FOR_RUNS.load(Relaxed))])
}

/// Sets aside what a run needs, while the host still has memory to give.
pub fn prepare_for_runs() -> bool {
    let is_ready = IS_READY_FOR_RUNS.load(Relaxed) || can_allocate(RUN_BYTES);
    IS_READY_FOR_RUNS.store(is_ready, Relaxed);
    is_ready
}

fn can_allocate(bytes: usize) -> bool {
    let mut block = Vec::<u8>::new();
    let can = block.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(block);
    can
}

/// From now on, this thread waits for memory instead of aborting the process.
pub fn wait_when_exhausted() {
    MAY_WAIT.set(true);
}

/// # Safety
/// This is a forked child, in which no thread has used the heap yet.
pub unsafe fn adopt_in_child() {
    // SAFETY: whoever holds the lock is a thread of the parent.
    unsafe { HEAP.replace_if_held(|| Heap::starting_at(ARENA_COUNT.load(Relaxed))) };
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: a block goes back to the allocator that it came from, which its address tells.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !slot::is_in_library() {
            // SAFETY: the contract is the same.
            return unsafe { System.alloc(layout) };
        }
        loop {
            let block = HEAP.lock().allocate(layout);
            if block.is_some() || !MAY_WAIT.get() {
                return block.map_or(ptr::null_mut(), NonNull::as_ptr);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same, and a block has room for its layout.
        unsafe {
            if !slot::is_in_library() {
                return System.alloc_zeroed(layout);
            }
            let block = NonNull::new(self.alloc(layout));
            block
                .inspect(|block| block.write_bytes(0, layout.size()))
                .map_or(ptr::null_mut(), NonNull::as_ptr)
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(arena) = arena_of(block) else {
            // SAFETY: the contract is the same.
            return unsafe { System.dealloc(block, layout) };
        };
        // No signal handler may find the lock taken by its own thread.
        let _signals = (!slot::is_in_library()).then(SignalGuard::block);
        let mut heap = HEAP.lock();
        if arena >= heap.first_arena {
            // SAFETY: the block is live, and came from this heap with this alignment.
            unsafe {
                heap.blocks
                    .deallocate(NonNull::new_unchecked(block), layout.align())
            };
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block is live with `layout`, and the caller vouches for the new size.
        unsafe {
            if !slot::is_in_library() && arena_of(block).is_none() {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_stays_whole_as_it_grows_through_arenas_and_changes_heaps() {
        let is_ours = |numbers: &Vec<u64>| arena_of(numbers.as_ptr().cast_mut().cast()).is_some();
        let mut numbers = vec![0];
        let was_ours = is_ours(&numbers);
        slot::mark_in_library();
        (1..2_000_000).for_each(|number| numbers.push(number));
        slot::clear();
        let became_ours = is_ours(&numbers);
        numbers.reserve(numbers.capacity());
        assert_eq!(
            (was_ours, became_ours, is_ours(&numbers)),
            (false, true, false)
        );
        assert!(ARENA_COUNT.load(Relaxed) > 1 && numbers.into_iter().eq(0..2_000_000));
    }
}
