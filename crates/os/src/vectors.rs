//! Instructions that only some processors of a kind have.

/// Runs `work`, which must be inlined, compiled for 32-byte vectors if this processor has them.
#[inline(always)]
pub fn with_wide_moves<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has both features.
        return unsafe { wide(work) };
    }
    work()
}
