//! Keeps the library's threads from competing with the host thread that started them.
//!
//! A new thread inherits its starter's cores and priority. Each call here changes something only
//! where that would do harm, since a host's seccomp filter may forbid the change.

use std::mem::MaybeUninit;

use libc::{cpu_set_t, pid_t, pthread_t};

/// Gives `thread`, which the caller has just started, normal priority and a core to run on.
///
/// # Safety
/// The thread has been neither joined nor detached.
pub(super) unsafe fn separate_from_caller(thread: pthread_t) {
    if let Some(cores) = cores_beside_caller() {
        // SAFETY: the thread is valid, and the size is that of the set.
        unsafe { libc::pthread_setaffinity_np(thread, size_of::<cpu_set_t>(), &cores) };
    }
    // SAFETY: the contract is the same.
    unsafe { set_normal_policy(thread) };
}

/// For a thread that works on the caller's own cores, and must only not starve the host there.
pub fn take_normal_priority() {
    // SAFETY: the calling thread is running.
    unsafe { set_normal_policy(libc::pthread_self()) };
}

/// # Safety
/// `thread` is valid, and has the caller's policy.
unsafe fn set_normal_policy(thread: pthread_t) {
    if has_special_policy() {
        // SAFETY: the thread is valid, and zeroes are the parameters of the normal policy.
        unsafe {
            let parameters = MaybeUninit::zeroed();
            libc::pthread_setschedparam(thread, libc::SCHED_OTHER, parameters.as_ptr());
        }
    }
}

fn has_special_policy() -> bool {
    // SAFETY: the call takes an integer only.
    let policy = unsafe { libc::sched_getscheduler(0) };
    policy > 0 && policy & !libc::SCHED_RESET_ON_FORK != libc::SCHED_OTHER
}

/// Where to run, if the caller is pinned to one core or may never yield those that it has.
///
/// The cores of the main thread, of the parent process and of the first process are tried in turn,
/// which leaves isolated cores alone. The kernel keeps any choice within the process's cpuset.
fn cores_beside_caller() -> Option<cpu_set_t> {
    let own = cores_of(0)?;
    if members(&own).count() > 1 && !has_special_policy() {
        return None;
    }
    let has_another = |set: &cpu_set_t| members(set).any(|core| !contains(&own, core));
    let others = [std::process::id(), std::os::unix::process::parent_id(), 1];
    let wider = (others.into_iter())
        .filter_map(|pid| cores_of(pid as pid_t))
        .find(has_another);
    Some(wider.unwrap_or_else(|| filled_set(u8::MAX)))
}

fn cores_of(pid: pid_t) -> Option<cpu_set_t> {
    let mut set = filled_set(0);
    // SAFETY: the size is that of the set.
    (unsafe { libc::sched_getaffinity(pid, size_of::<cpu_set_t>(), &mut set) } == 0).then_some(set)
}

fn filled_set(byte: u8) -> cpu_set_t {
    // SAFETY: a set is plain bits.
    unsafe { std::mem::transmute([byte; size_of::<cpu_set_t>()]) }
}

fn members(set: &cpu_set_t) -> impl Iterator<Item = usize> {
    (0..size_of::<cpu_set_t>() * 8).filter(|&core| contains(set, core))
}

fn contains(set: &cpu_set_t, core: usize) -> bool {
    // SAFETY: the call only tests a bit, and checks its bounds.
    unsafe { libc::CPU_ISSET(core, set) }
}
