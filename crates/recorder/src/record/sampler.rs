//! The host's callbacks that supply values to hooks that pass none.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use crate::abi::{SCOPESTATS_ABSENT, Sample, Sampler};
use crate::config::{MAX_GROUPS, MAX_VALUES};
use scopestats_os::sanitizers;

static BY_GROUP: [AtomicPtr<Callback>; MAX_GROUPS] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
/// How many groups have a sampler.
static SET_COUNT: AtomicU64 = AtomicU64::new(0);

struct Callback {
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
        let set = BY_GROUP.iter().filter(|it| !it.load(Relaxed).is_null());
        SET_COUNT.store(set.count() as u64, Relaxed);
    }
}

#[inline(always)]
pub fn is_any_set() -> bool {
    scopestats_os::load_static!(SET_COUNT) != 0
}

pub type Buffer = [u64; MAX_VALUES];

/// Calls the group's sampler, if it has one, for `width` values. It may change `ring`.
pub fn sample<'a>(
    group: usize,
    width: usize,
    depth: usize,
    ring: &mut u32,
    buffer: &'a mut Option<Buffer>,
) -> &'a [u64] {
    // SAFETY: the pointer is null or a leaked callback.
    let Some(callback) = (unsafe { BY_GROUP[group].load(Acquire).as_ref() }) else {
        return &[];
    };
    let values = buffer.insert([SCOPESTATS_ABSENT; _]);
    let mut sample = Sample {
        size: size_of::<Sample>() as u32,
        depth: depth as u32,
        ring: *ring,
        count: width as u32,
        values: values.as_mut_ptr(),
    };
    sanitizers::mark_written(&sample);
    sanitizers::mark_written(values);
    sanitizers::mark_arguments(2);
    // SAFETY: whoever set the callback vouched for it, and the sample has room for `count` values.
    unsafe { (callback.function)(callback.context.load(Relaxed), &mut sample) };
    *ring = sample.ring;
    &values[..width]
}
