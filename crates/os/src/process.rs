//! Who this process is, and the ends of its life.

use std::ffi::{CStr, CString};
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

unsafe extern "C" {
    safe fn scopestats_shim_on_exit(handler: extern "C" fn());
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length leaves the last byte alone, so the name always ends in NUL.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    name.to_string_lossy().into_owned()
}

pub fn program_name() -> Option<String> {
    let path = std::env::current_exe().ok()?;
    Some(path.file_name()?.to_string_lossy().into_owned())
}

/// True in a set-user-ID program, whose environment belongs to someone less trusted.
pub fn is_privileged() -> bool {
    // SAFETY: the call takes an integer only.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// How starting this program would make a process privileged, in words that follow its name.
pub fn privilege_of(program: &Path) -> Option<&'static str> {
    let file = fs::metadata(program).ok()?;
    let path = CString::new(program.as_os_str().as_bytes()).ok()?;
    // SAFETY: the strings end in NUL, and with no room the last call only measures the value.
    let (user, group, capability_bytes) = unsafe {
        let name = c"security.capability".as_ptr();
        let bytes = libc::getxattr(path.as_ptr(), name, std::ptr::null_mut(), 0);
        (libc::getuid(), libc::getgid(), bytes)
    };
    if file.mode() & libc::S_ISUID != 0 && file.uid() != user {
        Some("is set-user-ID")
    } else if file.mode() & libc::S_ISGID != 0 && file.gid() != group {
        Some("is set-group-ID")
    } else {
        (capability_bytes > 0 && user != 0).then_some("has file capabilities")
    }
}

pub fn user_id() -> u32 {
    // SAFETY: the call takes nothing and can't fail.
    unsafe { libc::geteuid() }
}

/// True once the main thread has left by `pthread_exit` and only so many threads are running.
/// It opens no descriptor, since a daemon may be counting on which one is free.
pub fn has_only_threads(threads: u64) -> bool {
    fs::read_link("/proc/self/exe").is_err_and(|e| e.kind() == std::io::ErrorKind::NotFound)
        // Two links for the folder, and one for the main thread's remains.
        && fs::metadata("/proc/self/task").is_ok_and(|tasks| tasks.nlink() == 3 + threads)
}

pub fn on_exit(handler: extern "C" fn()) {
    scopestats_shim_on_exit(handler);
}

pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers are safe functions, and libc forgets them if the library is unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Makes `dlclose` keep the object that holds this code: a plugin, if linked statically into one.
pub fn pin_library() {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: `found` is read only once `dladdr` has filled it, and with RTLD_NOLOAD no code runs.
    unsafe {
        if libc::dladdr(pin_library as *const _, found.as_mut_ptr()) != 0
            && libc::dlopen(found.assume_init().dli_fname, flags).is_null()
        {
            // The main program needs no pin. The host must not find our error as its own.
            libc::dlerror();
        }
    }
}
