//! Threads without the standard library's start-up, which allocates before our code can run.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::ptr;

use super::{check_code, slot};

pub struct Handle(libc::pthread_t);

/// Starts a muted thread named "scopestats", with the caller's signal mask. `body` must not panic.
pub fn spawn<F: FnOnce() + Send + 'static>(body: F) -> io::Result<Handle> {
    extern "C" fn start<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        slot::mute();
        // SAFETY: the name ends in NUL, and `spawn` gave this thread the box.
        let body = unsafe {
            libc::prctl(libc::PR_SET_NAME, c"scopestats".as_ptr());
            *Box::from_raw(body.cast::<F>())
        };
        body();
        ptr::null_mut()
    }

    let argument = Box::into_raw(Box::new(body));
    let mut thread = MaybeUninit::uninit();
    // SAFETY: the box goes to the new thread, or back to us if there is none.
    unsafe {
        let code = libc::pthread_create(
            thread.as_mut_ptr(),
            ptr::null(),
            start::<F>,
            argument.cast(),
        );
        check_code(code).inspect_err(|_| drop(Box::from_raw(argument)))?;
        Ok(Handle(thread.assume_init()))
    }
}

impl Handle {
    pub fn join(self) {
        // SAFETY: the thread is neither joined nor detached, since both consume the handle.
        unsafe { libc::pthread_join(self.0, ptr::null_mut()) };
    }

    pub fn detach(self) {
        // SAFETY: as in `join`.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// The kernel's number for the calling thread.
pub fn kernel_id() -> libc::pid_t {
    // SAFETY: the call takes nothing and can't fail.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}

/// Whether the thread of this process with that number has ended for good.
pub fn has_ended(id: libc::pid_t) -> bool {
    // SAFETY: signal 0 is never sent, and the call takes integers only.
    let returned = unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, 0) };
    returned == -1 && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

/// The calling thread's name as the kernel has it, padded with NULs.
pub fn kernel_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// Calls a function as each thread that asked for it exits.
#[derive(Clone, Copy)]
pub struct ExitHook(libc::pthread_key_t);

impl ExitHook {
    pub fn new(handler: extern "C" fn(*mut c_void)) -> io::Result<Self> {
        let mut key = 0;
        // SAFETY: `key` is valid to write, and the handler's code is pinned in memory.
        check_code(unsafe { libc::pthread_key_create(&mut key, Some(handler)) })?;
        Ok(Self(key))
    }

    /// `mark`, which is not 0, is the handler's argument. A handler may arm the hook again.
    pub fn arm(self, mark: usize) -> io::Result<()> {
        // SAFETY: the key is never deleted, and libc never reads through the value.
        check_code(unsafe { libc::pthread_setspecific(self.0, ptr::without_provenance(mark)) })
    }
}
