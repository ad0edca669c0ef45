//! Runs code that may crash, hang, exit or print in a process of its own.

use std::ffi::{CStr, c_int, c_void};
use std::io::{self, PipeReader, Read};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use crate::relay::describe;
use crate::{check, interrupt};

/// How often a silent child is looked at.
const TICK: Duration = Duration::from_millis(20);
/// How much of the end of its output is kept.
const KEPT_BYTES: usize = 512;

pub enum Ending {
    Returned(u64),
    Exited,
    /// By the signal that has this description.
    Killed(String),
    /// It made no progress for too long, and was ended.
    Hung,
    /// It was ended because of Ctrl-C.
    Interrupted,
}

pub struct Report {
    pub ending: Ending,
    /// The last value that it stored.
    pub progress: u64,
    /// The last line that it wrote to stdout or stderr.
    pub last_words: String,
}

/// What the child tells its parent. It lies in a mapping of its own.
#[repr(C)]
struct Shared {
    progress: AtomicU64,
    result: AtomicU64,
    has_returned: AtomicU64,
}

/// Runs `work` in a fork of this process. It must change its argument at least once in `patience`.
///
/// # Safety
/// The child has no other thread, so `work` takes no lock but libc's, and does not use Rust's heap.
pub unsafe fn run(patience: Duration, work: impl FnOnce(&AtomicU64) -> u64) -> io::Result<Report> {
    let (output, input) = io::pipe()?;
    let (len, access) = (size_of::<Shared>(), libc::PROT_READ | libc::PROT_WRITE);
    let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
    // SAFETY: it asks for new memory, anywhere.
    let mapping = unsafe { libc::mmap(null_mut(), len, access, flags, -1, 0) };
    if mapping == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the mapping is zeroed and aligned, and is unmapped only after the last use.
    let shared = unsafe { &*mapping.cast::<Shared>() };
    let parent = std::process::id();
    // SAFETY: the child does only what the caller vouches for, and never returns.
    let report = check(unsafe { libc::fork() }).map(|pid| {
        if pid == 0 {
            isolate(input.as_raw_fd(), parent);
            if let Ok(result) = catch_unwind(AssertUnwindSafe(|| work(&shared.progress))) {
                shared.result.store(result, Relaxed);
                shared.has_returned.store(1, Release);
            }
            leave();
        }
        drop(input);
        watch(pid, shared, output, patience)
    });
    // SAFETY: nothing refers to it any more.
    unsafe { libc::munmap(mapping, len) };
    report
}

extern "C" fn leave() {
    // SAFETY: it ends the process, without running the parent's exit handlers.
    unsafe { libc::_exit(0) }
}

/// Cuts the child off from the parent's files and handlers, and ties its life to the parent's.
fn isolate(output: c_int, parent: u32) {
    // SAFETY: the calls take integers, a function, a C string, and structures that outlive them.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        if libc::getppid() as u32 != parent {
            leave();
        }
        let no_core: libc::rlimit = std::mem::zeroed();
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        libc::dup2(output, libc::STDOUT_FILENO);
        libc::dup2(output, libc::STDERR_FILENO);
        libc::close(libc::STDIN_FILENO);
        libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY);
        libc::syscall(libc::SYS_close_range, 3, c_int::MAX, 0);
        for signal in 1..libc::SIGRTMIN() {
            let is_parents = signal == libc::SIGINT;
            libc::signal(
                signal,
                [libc::SIG_DFL, libc::SIG_IGN][usize::from(is_parents)],
            );
        }
        let none: libc::sigset_t = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut());
        libc::atexit(leave);
    }
}

fn watch(pid: libc::pid_t, shared: &Shared, mut output: PipeReader, patience: Duration) -> Report {
    let (mut kept, mut progress, mut idle) = (Vec::new(), 0, Duration::ZERO);
    let mut status = 0;
    // SAFETY: the status outlives the call.
    let mut reap = |flags| unsafe { libc::waitpid(pid, &mut status, flags) } != 0;
    let mut forced = None;
    while forced.is_none() {
        let started = Instant::now();
        let is_open = read_some(&mut output, &mut kept, TICK).is_some();
        if !is_open && shared.has_returned.load(Acquire) != 0 {
            reap(0);
            break;
        } else if reap(libc::WNOHANG) {
            while read_some(&mut output, &mut kept, Duration::ZERO).is_some_and(|it| it > 0) {}
            break;
        } else if !is_open {
            std::thread::sleep(TICK / 20);
        }
        // A long gap means that we were stopped, and the child with us.
        idle += started.elapsed().min(10 * TICK);
        if std::mem::replace(&mut progress, shared.progress.load(Relaxed)) != progress {
            idle = Duration::ZERO;
        }
        let hang = (idle > patience).then_some(Ending::Hung);
        forced = interrupt::has_come()
            .then_some(Ending::Interrupted)
            .or(hang);
    }
    if forced.is_some() {
        // SAFETY: it takes integers. The child has not been reaped, so the id is still its own.
        unsafe { libc::kill(pid, libc::SIGKILL) };
        reap(0);
    }
    let ending = forced.unwrap_or_else(|| match shared.has_returned.load(Acquire) {
        0 if libc::WIFSIGNALED(status) => Ending::Killed(describe(libc::WTERMSIG(status))),
        0 => Ending::Exited,
        _ => Ending::Returned(shared.result.load(Relaxed)),
    });
    let text = String::from_utf8_lossy(&kept);
    Report {
        ending,
        progress: shared.progress.load(Relaxed),
        last_words: text.trim().lines().last().unwrap_or("").to_owned(),
    }
}

/// Waits for output, and adds it to the end that is kept. `None` once there can be no more.
fn read_some(output: &mut PipeReader, kept: &mut Vec<u8>, wait: Duration) -> Option<usize> {
    let mut request = libc::pollfd {
        fd: output.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: the one request outlives the call.
    if unsafe { libc::poll(&mut request, 1, wait.as_millis() as c_int) } <= 0 {
        return Some(0);
    }
    let mut bytes = [0; 4096];
    let count = output.read(&mut bytes).ok().filter(|&it| it > 0)?;
    kept.extend(&bytes[..count]);
    kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    Some(count)
}

/// A shared library, for a child to load. Why a step failed goes to stderr.
pub struct Library(NonNull<c_void>);

impl Library {
    /// # Safety
    /// The library's constructors run.
    pub unsafe fn open(path: &CStr) -> Option<Self> {
        // SAFETY: the path is a C string, and the caller vouches for the library.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        NonNull::new(handle).map(Self).or_else(complain)
    }

    /// # Safety
    /// `F` is a pointer to a function of the symbol's type.
    pub unsafe fn find<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the handle is open, and the caller vouches for the type.
        unsafe {
            let address = NonNull::new(libc::dlsym(self.0.as_ptr(), name.as_ptr()))?;
            Some(std::mem::transmute_copy(&address))
        }
    }

    /// # Safety
    /// As for [`Self::find`].
    pub unsafe fn require<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.find(name) }.or_else(complain)
    }
}

fn complain<T>() -> Option<T> {
    // SAFETY: the loader's message is a C string, if there is one.
    unsafe {
        let why = NonNull::new(libc::dlerror())?.as_ptr();
        libc::write(libc::STDERR_FILENO, why.cast(), libc::strlen(why));
    }
    None
}
