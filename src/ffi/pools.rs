//! The hooks for pools, heaps and queues.

use super::guard;
use scopestats_recorder::abi::Site;
use scopestats_recorder::record::pools;

/// Records a new block of the pool that has the site's name. `ring` tells its instances apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_alloc(site: *mut Site, ring: u32, id: u64, size: u64) {
    // SAFETY: the module's contract.
    guard::hook(|| pools::alloc(unsafe { site.as_ref() }, ring, id, size));
}

/// Records that a block was given back, on any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_free(site: *mut Site, ring: u32, id: u64) {
    // SAFETY: the module's contract.
    guard::hook(|| pools::free(unsafe { site.as_ref() }, ring, id));
}

/// Records that a block changed its size, in place if the ids are equal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_resize(
    site: *mut Site,
    ring: u32,
    id: u64,
    new_id: u64,
    size: u64,
) {
    // SAFETY: the module's contract.
    guard::hook(|| pools::resize(unsafe { site.as_ref() }, ring, id, new_id, size));
}

/// Records that a resource of any kind refused a request, or lost something to make room for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_failed(site: *mut Site, ring: u32, size: u64) {
    // SAFETY: the module's contract.
    guard::hook(|| pools::failed(unsafe { site.as_ref() }, ring, size));
}

/// Records that a request to a resource of any kind had to wait for `ns` nanoseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_waited(site: *mut Site, ring: u32, size: u64, ns: u64) {
    // SAFETY: the module's contract.
    guard::hook(|| pools::waited(unsafe { site.as_ref() }, ring, size, ns));
}
