//! Loads a static in one instruction, from code that is inlined into another crate.

/// A relaxed load of a static `AtomicU64`, which may be padded. The compiler does not know that
/// another crate's static is in the same library, and would first load its address.
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! load_static {
    ($atomic:path) => {{
        let atomic: &std::sync::atomic::AtomicU64 = &$atomic;
        debug_assert_eq!(atomic.as_ptr().addr(), (&raw const $atomic).addr());
        let word: u64;
        // SAFETY: the static starts with the atomic, and a relaxed load compiles to this move.
        unsafe {
            std::arch::asm!(
                ".hidden {atomic}",
                "mov {word}, qword ptr [rip + {atomic}]",
                atomic = sym $atomic,
                word = out(reg) word,
                options(nostack, preserves_flags, readonly),
            );
        }
        word
    }};
}

#[cfg(not(target_arch = "x86_64"))]
#[macro_export]
macro_rules! load_static {
    ($atomic:path) => {
        $atomic.load(std::sync::atomic::Ordering::Relaxed)
    };
}
