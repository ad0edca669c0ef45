//! The host's callbacks that supply values to hooks that pass none.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::run::Run;
use crate::abi::{SCOPESTATS_ABSENT, Sample, Sampler};
use crate::config::{MAX_GROUPS, MAX_VALUES};
use scopestats_os::sanitizers;
use scopestats_os::signals::KeptErrno;

static BY_GROUP: [AtomicPtr<Callback>; MAX_GROUPS] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
/// A bit for each group that has a sampler.
pub static SAMPLED_GROUPS: AtomicU64 = AtomicU64::new(0);

pub struct Callback {
    function: unsafe extern "C" fn(*mut c_void, *mut Sample),
    context: AtomicPtr<c_void>,
}

/// Every callback that was ever set. None is freed, since a hook may still be reading it.
#[derive(Default)]
pub struct Samplers(Vec<&'static Callback>);

impl Samplers {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// # Safety
    /// Any thread may call `sampler` with `context` until it is replaced and running hooks return.
    pub unsafe fn set(&mut self, group: usize, sampler: Sampler, context: *mut c_void) {
        let callback = sampler.map_or(ptr::null(), |function| {
            let is_same = |known: &&Callback| {
                ptr::fn_addr_eq(known.function, function) && known.context.load(Relaxed) == context
            };
            ptr::from_ref(self.0.iter().copied().find(is_same).unwrap_or_else(|| {
                let context = AtomicPtr::new(context);
                let callback = &*Box::leak(Box::new(Callback { function, context }));
                self.0.push(callback);
                callback
            }))
        });
        BY_GROUP[group].store(callback.cast_mut(), Release);
        let others = SAMPLED_GROUPS.load(Relaxed) & !(1 << group);
        SAMPLED_GROUPS.store(others | u64::from(sampler.is_some()) << group, Relaxed);
        Run::alert_threads();
    }
}

pub fn is_any_set() -> bool {
    SAMPLED_GROUPS.load(Relaxed) != 0
}

#[inline(always)]
pub fn is_set(group: usize) -> bool {
    scopestats_os::load_static!(SAMPLED_GROUPS) >> group & 1 != 0
}

#[inline(always)]
pub fn of_group(group: usize) -> Option<&'static Callback> {
    // SAFETY: the pointer is null or a leaked callback.
    unsafe { BY_GROUP[group].load(Acquire).as_ref() }
}

pub type Buffer = MaybeUninit<[u64; MAX_VALUES]>;

impl Callback {
    /// Asks for `width` values. It may change `ring`.
    #[inline(always)]
    pub fn sample<'a>(
        &self,
        width: usize,
        depth: usize,
        ring: &mut u32,
        buffer: &'a mut Buffer,
    ) -> &'a [u64] {
        // Filling all of the buffer would take longer than most samplers do.
        const USUAL: usize = 8;
        let (width, values) = (width.min(MAX_VALUES), buffer.as_mut_ptr().cast::<u64>());
        if width <= USUAL {
            // SAFETY: the buffer is longer than that.
            unsafe { values.cast::<[u64; USUAL]>().write([SCOPESTATS_ABSENT; _]) };
        } else {
            // SAFETY: it is the whole buffer.
            unsafe { (values.cast::<[u64; MAX_VALUES]>()).write([SCOPESTATS_ABSENT; _]) };
        }
        let mut sample = Sample {
            size: size_of::<Sample>() as u32,
            depth: depth as u32,
            ring: *ring,
            count: width as u32,
            values,
        };
        let _errno = KeptErrno::save();
        if sanitizers::tracks_writes() {
            sanitizers::mark_written(&sample);
            sanitizers::mark_bytes_written(values.cast(), 8 * width);
            sanitizers::mark_arguments(2);
        }
        // SAFETY: whoever set the callback vouched for it, and the sample has room for `count` values.
        unsafe { (self.function)(self.context.load(Relaxed), &mut sample) };
        *ring = sample.ring;
        // SAFETY: so many were filled in above.
        let values = unsafe { std::slice::from_raw_parts(values, width) };
        // On a thread that it does not serve, a sampler gives nothing, which then takes no room.
        match values.iter().all(|&value| value == SCOPESTATS_ABSENT) {
            true => &[],
            false => values,
        }
    }
}
