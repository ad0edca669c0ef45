//! Threads without the standard library's start-up, which allocates before our code can run.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{check_code, scheduling, slot};

/// The least stack for the library's own use, whatever the host's limit is.
const MIN_STACK_BYTES: usize = 2 << 20;

pub struct Handle(libc::pthread_t);

/// Starts a thread named "scopestats" on which hooks do nothing. It has the caller's signal mask
/// but not its pinned core or its priority. `body` must not panic.
pub fn spawn<F: FnOnce() + Send + 'static>(body: F) -> io::Result<Handle> {
    extern "C" fn start<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        slot::mark_in_library();
        // SAFETY: the name ends in NUL, and `spawn` gave this thread the box.
        let body = unsafe {
            libc::prctl(libc::PR_SET_NAME, c"scopestats".as_ptr());
            *Box::from_raw(body.cast::<F>())
        };
        body();
        ptr::null_mut()
    }

    let argument = Box::into_raw(Box::new(body));
    let (mut thread, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (attributes, mut default_bytes) = (attributes.as_mut_ptr(), 0);
    // SAFETY: the attributes are initialised first, which can't fail on Linux. The box goes to the
    // new thread, or back to us if there is none.
    unsafe {
        libc::pthread_attr_init(attributes);
        // The host's exit handlers may run on this thread, and count on the default.
        libc::pthread_attr_getstacksize(attributes, &mut default_bytes);
        let bytes = default_bytes.max(MIN_STACK_BYTES) + thread_local_bytes();
        libc::pthread_attr_setstacksize(attributes, bytes);
        let code =
            libc::pthread_create(thread.as_mut_ptr(), attributes, start::<F>, argument.cast());
        libc::pthread_attr_destroy(attributes);
        check_code(code).inspect_err(|_| drop(Box::from_raw(argument)))?;
        let thread = thread.assume_init();
        scheduling::separate_from_caller(thread);
        Ok(Handle(thread))
    }
}

/// Waits while a thread of [`spawn`]'s does `work`, or does it here if none can start. A thread of the
/// standard library's would need the loader's lock, which a caller in a constructor holds.
pub fn on_own_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    let mut outcome = None;
    let body: Box<dyn FnOnce() + Send + '_> =
        Box::new(|| outcome = Some(panic::catch_unwind(AssertUnwindSafe(&work))));
    // SAFETY: before this function goes on, the thread has ended, or `spawn` has dropped the body.
    let body: Box<dyn FnOnce() + Send> = unsafe { std::mem::transmute(body) };
    let started = {
        let _signals = super::signals::SignalGuard::block();
        spawn(body)
    };
    started.into_iter().for_each(Handle::join);
    outcome.map_or_else(&work, |it| {
        it.unwrap_or_else(|why| panic::resume_unwind(why))
    })
}

/// Has `start` spawn a thread of the standard library's, which takes none of the host's signals.
/// That thread begins with [`scheduling::take_normal_priority`].
pub fn spawn_worker<T>(name: &str, start: impl FnOnce(std::thread::Builder) -> T) -> T {
    let builder = std::thread::Builder::new()
        .name(name.into())
        .stack_size(MIN_STACK_BYTES + thread_local_bytes());
    let _signals = super::signals::SignalGuard::block();
    start(builder)
}

/// At least what libc takes from each thread's stack for the thread-locals of the whole program.
/// That is fixed at start-up. The first call takes the loader's lock.
pub fn thread_local_bytes() -> usize {
    static KNOWN: AtomicUsize = AtomicUsize::new(0);

    unsafe extern "C" fn add(object: *mut libc::dl_phdr_info, _: usize, sum: *mut c_void) -> i32 {
        // SAFETY: the loader passes an object with that many segments, and `sum` is the one below.
        unsafe {
            for index in 0..usize::from((*object).dlpi_phnum) {
                let segment = &*(*object).dlpi_phdr.add(index);
                if segment.p_type == libc::PT_TLS {
                    *sum.cast::<usize>() += (segment.p_memsz + 2 * segment.p_align) as usize;
                }
            }
        }
        0
    }

    if KNOWN.load(Relaxed) == 0 {
        let mut sum = 0usize;
        // SAFETY: the callback only adds to `sum`, which outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut sum).cast()) };
        KNOWN.store(sum.next_multiple_of(64 << 10), Relaxed);
    }
    KNOWN.load(Relaxed)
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
