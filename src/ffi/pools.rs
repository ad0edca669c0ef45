//! The hooks for pools, heaps and queues.

use super::guard;
use scopestats_model::PoolOp;
use scopestats_recorder::abi::Site;
use scopestats_recorder::record::pools;

/// Records a new block of the pool that has the site's name. `ring` tells its instances apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_alloc(site: *mut Site, ring: u32, id: u64, size: u64) {
    // SAFETY: the module's contract.
    record(unsafe { site.as_ref() }, ring, PoolOp::Alloc, [id, size, 0]);
}

/// Records that a block was given back, on any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_free(site: *mut Site, ring: u32, id: u64) {
    // SAFETY: the module's contract.
    record(unsafe { site.as_ref() }, ring, PoolOp::Free, [id, 0, 0]);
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
    record(
        unsafe { site.as_ref() },
        ring,
        PoolOp::Resize,
        [id, size, new_id],
    );
}

/// Records that a resource of any kind refused a request, or lost something to make room for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_failed(site: *mut Site, ring: u32, size: u64) {
    // SAFETY: the module's contract.
    record(unsafe { site.as_ref() }, ring, PoolOp::Failed, [size, 0, 0]);
}

/// Records that a request to a resource of any kind had to wait for `ns` nanoseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_waited(site: *mut Site, ring: u32, size: u64, ns: u64) {
    // SAFETY: the module's contract.
    record(
        unsafe { site.as_ref() },
        ring,
        PoolOp::Waited,
        [size, ns, 0],
    );
}

#[inline(always)]
fn record(site: Option<&Site>, ring: u32, op: PoolOp, fields @ [a, b, c]: pools::Fields) {
    let done = site.and_then(|site| pools::fast::<false>(site, ring, op, fields));
    done.unwrap_or_else(|| declined(site, ring, a, b, c, op));
}

/// All its arguments are in registers and it never unwinds, so a hook can jump to it.
#[cold]
#[inline(never)]
#[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn declined(site: Option<&Site>, ring: u32, a: u64, b: u64, c: u64, op: PoolOp) {
    let done = site.and_then(|site| pools::fast::<true>(site, ring, op, [a, b, c]));
    done.unwrap_or_else(|| guard::hook(|| pools::general(site, ring, op, [a, b, c])));
}
