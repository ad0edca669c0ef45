//! Resources, samplers and sites. All may come before or after init, and last through restarts.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use super::{guard, pointers};
use scopestats_model::Kind;
use scopestats_model::error::Error;
use scopestats_recorder::abi::{
    SCOPESTATS_ADVANCED, SCOPESTATS_BASIC, SCOPESTATS_LEVEL, SCOPESTATS_POOL, SCOPESTATS_RING,
    Sampler, Site,
};
use scopestats_recorder::session;

/// Adds a resource to the default group. `kind` is `SCOPESTATS_POOL`, `SCOPESTATS_RING` or
/// `SCOPESTATS_LEVEL`, and `unit` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_declare(
    name: *const c_char,
    kind: u32,
    unit: *const c_char,
) -> c_int {
    // SAFETY: the contract is the same.
    unsafe { scopestats_declare_in(ptr::null(), name, kind, unit) }
}

/// Adds a resource to a group, which has its own order of values. NULL or "" is the default group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_declare_in(
    group: *const c_char,
    name: *const c_char,
    kind: u32,
    unit: *const c_char,
) -> c_int {
    guard::status(|inside| {
        // SAFETY: the module's contract.
        let (group, name, unit) = unsafe {
            (
                pointers::text_or_empty(group),
                pointers::text(name, "name")?,
                pointers::text_or_empty(unit),
            )
        };
        let kind = match kind {
            SCOPESTATS_RING => Kind::Ring,
            SCOPESTATS_LEVEL => Kind::Level,
            SCOPESTATS_POOL => Kind::Pool,
            _ => {
                let message = format!(
                    "resource {name:?} has kind {kind}, not SCOPESTATS_POOL, SCOPESTATS_RING or SCOPESTATS_LEVEL"
                );
                return Err(Error::refused(message));
            }
        };
        session::declare(
            group,
            &name.to_string_lossy(),
            kind,
            &unit.to_string_lossy(),
            inside,
        )
    })
}

/// Sets a declared resource's capacity on one ring. For a level, `ring` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_set_capacity(
    name: *const c_char,
    ring: u32,
    capacity: u64,
) -> c_int {
    guard::status(|inside| {
        // SAFETY: the module's contract.
        let name = unsafe { pointers::text(name, "name") }?;
        session::set_capacity(&name.to_string_lossy(), ring, capacity, inside)
    })
}

/// Tells `scopestats capacity` how a declared ring or pool behaves. The keys are that command's
/// flags, without their dashes: allocator, release, reserved, align, header, min-block, full,
/// power-of-two and smallest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_set_rule(
    name: *const c_char,
    key: *const c_char,
    value: *const c_char,
) -> c_int {
    guard::status(|inside| {
        // SAFETY: the module's contract.
        let text = |text, what| unsafe { pointers::text(text, what) }.map(CStr::to_string_lossy);
        let (name, key) = (text(name, "name")?, text(key, "key")?);
        session::set_rule(&name, &key, &text(value, "value")?, inside)
    })
}

/// Sets a group's sampler, or with NULL removes it. It is called on the hook's own thread, and a
/// hook that is running may still call the old one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_set_sampler(
    group: *const c_char,
    sampler: Sampler,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract, and the host's word that the sampler can be called.
    guard::status(|inside| unsafe {
        session::set_sampler(pointers::text_or_empty(group), sampler, context, inside)
    })
}

/// A site for an interpreter or for generated code, or NULL on failure. It lasts as long as the
/// process, and the same arguments give the same site. `group` and `file` may be NULL; `level` is
/// `SCOPESTATS_BASIC` or `SCOPESTATS_ADVANCED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_site_register(
    group: *const c_char,
    name: *const c_char,
    file: *const c_char,
    line: u32,
    level: u32,
) -> *mut Site {
    let site = guard::call(|inside| {
        // SAFETY: the module's contract.
        let (group, name, file) = unsafe {
            (
                pointers::text_or_empty(group),
                pointers::text(name, "name")?,
                pointers::text_or_empty(file),
            )
        };
        if level != SCOPESTATS_BASIC && level != SCOPESTATS_ADVANCED {
            let message = format!(
                "site {name:?} has level {level}, not SCOPESTATS_BASIC or SCOPESTATS_ADVANCED"
            );
            return Err(Error::refused(message));
        }
        session::register_site(group, name, file, line, level, inside)
    });
    site.unwrap_or_default().cast_mut()
}
