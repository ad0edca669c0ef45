//! The cycle counter and the system's clocks.

/// The counter's name, if it is fit to tell time on this machine.
pub fn counter_name() -> Option<&'static str> {
    if cfg!(target_arch = "x86_64") {
        // The kernel leaves the TSC when it finds it unstable or out of step between cores.
        let path = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        let source = std::fs::read_to_string(path).ok()?;
        (source.trim() == "tsc").then_some("tsc")
    } else {
        // The architecture fixes its rate, and the kernel traps it on cores that have errata.
        cfg!(target_arch = "aarch64").then_some("cntvct")
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub fn counter() -> u64 {
    let ticks;
    // SAFETY: Linux lets user code read this register, and the read touches no memory.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
    ticks
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn counter() -> u64 {
    monotonic_ns()
}

#[inline]
pub fn monotonic_ns() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

pub fn unix_ns() -> u64 {
    read(libc::CLOCK_REALTIME)
}

/// The wall-clock time at which this machine started.
pub fn boot_unix_ns() -> u64 {
    unix_ns().saturating_sub(read(libc::CLOCK_BOOTTIME))
}

#[inline]
fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid for the call to write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    (time.tv_sec as u64).wrapping_mul(1_000_000_000) + time.tv_nsec as u64
}
