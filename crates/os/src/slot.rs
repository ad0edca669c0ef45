//! One pointer for each thread, as cheap to read as a library that may be `dlopen`ed can have it.

use std::ptr;

use crate::signals::SignalGuard;

#[cfg(target_arch = "x86_64")]
pub use imp::QUICK_OFFSET;
pub use imp::{get, get_quickly, prepare};

/// The slot holds a pointer, or one of the markers from 0 to this.
pub const LAST_MARKER: usize = 2;

/// What the slot holds while the library is at work on the thread outside a hook.
pub const IN_LIBRARY: usize = 1;

unsafe extern "C" {
    safe static scopestats_shim_blank: u64;
}

/// A marker becomes a pointer to a word of 0, so that a hook can follow it without a test.
#[inline(always)]
pub fn readable(pointer: *mut ()) -> *const () {
    match pointer.addr() {
        ..=LAST_MARKER => (&raw const scopestats_shim_blank).cast(),
        _ => pointer,
    }
}

/// Marks the calling thread as at work in the library for the rest of its life.
pub(crate) fn mark_in_library() {
    imp::set(ptr::without_provenance_mut(IN_LIBRARY));
}

/// Gives the calling thread an empty slot, as if it were one of the host's that has run no hook.
pub fn clear() {
    imp::set(ptr::null_mut());
}

#[inline]
pub(crate) fn is_in_library() -> bool {
    get().addr() == IN_LIBRARY
}

/// While it lives, this thread's signals wait and its hooks do nothing: they could come only from
/// the library's own calls to a hooked `malloc` or `mmap`. Every lock that a hook may take is held
/// under one, so no hook waits for its own thread.
pub struct InLibrary {
    saved: *mut (),
    _signals: SignalGuard,
}

impl InLibrary {
    pub fn enter() -> Self {
        let (_signals, saved) = (SignalGuard::block(), get());
        mark_in_library();
        Self { saved, _signals }
    }

    /// Whether the library was already at work on this thread.
    pub fn is_nested(&self) -> bool {
        self.saved.addr() == IN_LIBRARY
    }

    /// What the slot gets back when this is dropped.
    pub fn saved(&self) -> *mut () {
        self.saved
    }

    /// Has the slot get `pointer` instead, and returns what it would have got.
    ///
    /// # Safety
    /// Hooks follow the slot, so `pointer` is one of their markers or this thread's live state.
    pub unsafe fn replace_saved(&mut self, pointer: *mut ()) -> *mut () {
        std::mem::replace(&mut self.saved, pointer)
    }
}

impl Drop for InLibrary {
    fn drop(&mut self) {
        imp::set(self.saved);
    }
}

/// Rust's own thread-locals call `__tls_get_addr` here, and the initial-exec model can make a late
/// `dlopen` fail. So the slot is reached through a TLS descriptor; and where the loader has given
/// it a fixed offset, which is nearly always, through that offset with no call at all.
/// A second word, behind the slot, holds the same pointer made [`readable`].
#[cfg(target_arch = "x86_64")]
mod imp {
    use std::arch::asm;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use crossbeam::utils::CachePadded;

    unsafe extern "C" {
        safe fn scopestats_shim_slot_address() -> *mut [*const (); 2];
    }

    /// Of the second word from the thread pointer, if it is the same for all threads; else 0.
    pub static QUICK_OFFSET: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));

    pub fn prepare() {
        let (descriptor, offset) = resolve();
        // In an executable the linker has put the offset in place of the descriptor's address.
        // SAFETY: otherwise that is the address of two words: a resolver and its argument.
        let argument = (descriptor as isize != offset).then(|| unsafe { descriptor.add(1).read() });
        // A fixed offset is negative. A slot that moves has a pointer for its argument.
        if offset < 0 && argument.is_none_or(|argument| argument == offset) {
            QUICK_OFFSET.store((offset + 8) as u64, Relaxed);
        }
    }

    /// The slot's pointer. If that is a marker, or can't be read without a call, it is instead a
    /// pointer to some even word.
    #[inline(always)]
    pub fn get_quickly() -> *const () {
        let offset = crate::load_static!(QUICK_OFFSET) as isize;
        // SAFETY: `prepare` found that this is the offset in every thread. At offset 0 the ABI has
        // the thread pointer, which is aligned and leads to itself.
        unsafe { read(offset) }
    }

    #[inline(always)]
    pub fn get() -> *mut () {
        // SAFETY: the resolver gives the slot's offset in this thread.
        unsafe { read(resolve().1) }
    }

    pub(super) fn set(pointer: *mut ()) {
        // SAFETY: the address is this thread's own variable.
        unsafe { *scopestats_shim_slot_address() = [pointer, super::readable(pointer)] };
    }

    /// The slot's descriptor, and its offset in this thread.
    #[inline(always)]
    fn resolve() -> (*const isize, isize) {
        let (descriptor, offset);
        // SAFETY: this is the ABI's descriptor sequence, for a variable that shim.c defines. The
        // resolver keeps all general registers but rax; before glibc 2.40 it may lose vector ones.
        unsafe {
            asm!(
                "leaq scopestats_shim_slot@TLSDESC(%rip), %rax",
                "movq %rax, {descriptor}",
                "call *scopestats_shim_slot@TLSCALL(%rax)",
                descriptor = out(reg) descriptor,
                out("rax") offset,
                out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
                out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
                out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
                out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
                options(att_syntax),
            );
        }
        (descriptor, offset)
    }

    /// # Safety
    /// A pointer lies at this offset from the thread pointer.
    #[inline(always)]
    unsafe fn read(offset: isize) -> *mut () {
        let pointer;
        // SAFETY: it reads that word and nothing else.
        unsafe {
            asm!("mov {}, fs:[{}]", lateout(reg) pointer, in(reg) offset, options(nostack, readonly))
        };
        pointer
    }
}

/// On aarch64 descriptors are the default.
#[cfg(not(target_arch = "x86_64"))]
mod imp {
    use std::cell::Cell;

    thread_local!(static SLOT: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) });

    pub fn prepare() {}

    #[inline(always)]
    pub fn get_quickly() -> *const () {
        super::readable(get())
    }

    #[inline(always)]
    pub fn get() -> *mut () {
        SLOT.get()
    }

    pub(super) fn set(pointer: *mut ()) {
        SLOT.set(pointer);
    }
}
