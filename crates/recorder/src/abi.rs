//! The constants and structures that cross the C boundary. Their comments go into the header.

use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// A resource with two cumulative values: released (the tail), then allocated (the head).
pub const SCOPESTATS_RING: u32 = 1;
/// A resource with one value: how much is in use.
pub const SCOPESTATS_LEVEL: u32 = 2;
/// A resource with no values, whose allocations and frees are each recorded.
pub const SCOPESTATS_POOL: u32 = 3;

/// A site that is recorded at every level.
pub const SCOPESTATS_BASIC: u32 = 1;
/// A site that `--scope-stats-level basic` leaves out.
pub const SCOPESTATS_ADVANCED: u32 = 2;

/// A value that is left out of the record.
pub const SCOPESTATS_ABSENT: u64 = u64::MAX;
/// As a span's time: read the clock.
pub const SCOPESTATS_NOW: u64 = u64::MAX;

/// The bit of `scopestats_state` that says tasks are being sampled. It is the header's own.
pub const SCOPESTATS_STATE_TASKS_: u32 = 2;

/// 0 while profiling is off. Read it through `scopestats_enabled`; never write it.
#[unsafe(no_mangle)]
pub static scopestats_state: AtomicU32 = AtomicU32::new(0);

/// Names an open scope. 0 names none, and `scopestats_end` ignores it.
pub type Token = u64;

/// Where a hook is. Only the macros and `scopestats_site_register` make one.
#[repr(C)]
pub struct Site {
    pub(crate) size: u32,
    pub(crate) line: u32,
    pub(crate) name: *const c_char,
    pub(crate) file: *const c_char,
    pub(crate) group: *const c_char,
    pub(crate) level: u32,
    /// The library's own; zero at first.
    pub(crate) cache: [AtomicU64; 5],
}

/// What a sampler fills in.
#[repr(C)]
pub struct Sample {
    pub size: u32,
    /// The scope's depth.
    pub depth: u32,
    /// The scope's ring. A sampler may change it at the scope's begin.
    pub ring: u32,
    /// How many values the group has.
    pub count: u32,
    /// The values, in declaration order; each is `SCOPESTATS_ABSENT` at first.
    pub values: *mut u64,
}

/// Supplies values to hooks that pass none. It must return: no throw, `longjmp` or `fork`.
pub type Sampler = Option<unsafe extern "C" fn(context: *mut c_void, sample: *mut Sample)>;

/// The run so far, as of the collector's last pass.
#[repr(C)]
pub struct Stats {
    /// The caller sets this to `sizeof(scopestats_stats)`.
    pub size: u32,
    /// The threads that have called a hook.
    pub threads: u32,
    /// The records attempted: those written, `dropped`, and left out on purpose.
    pub total: u64,
    pub dropped: u64,
    /// The time that threads have spent waiting on a full ring.
    pub waited_ns: u64,
    pub file_bytes: u64,
    /// How much of the ring budget is in use.
    pub ring_bytes: u64,
}

/// The scopes and spans with one name. A time that was not measured is `SCOPESTATS_ABSENT`.
#[repr(C)]
pub struct Timing {
    /// The caller sets this to `sizeof(scopestats_timing)`.
    pub size: u32,
    /// This and `site` last as long as the summary.
    pub name: *const c_char,
    pub site: *const c_char,
    pub count: u64,
    pub total_ns: u64,
    pub self_ns: u64,
    pub mean_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    pub p50_ns: u64,
    pub p90_ns: u64,
    pub p99_ns: u64,
}
