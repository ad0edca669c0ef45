//! Stands in for a program that the command starts: signals reach it, and its end becomes ours.

use std::ffi::{CStr, c_int};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::{io, mem, ptr};

use crate::check;

/// These stop and continue the command along with the program, as the shell expects.
const JOB_CONTROL: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// While it lives, the process's signals are held for the program.
pub struct Relay {
    held: libc::sigset_t,
    former_mask: libc::sigset_t,
    former_on_child: libc::sighandler_t,
}

impl Relay {
    /// Call it before any thread is started, since only later threads hold the signals too.
    pub fn hold_signals() -> Self {
        // SAFETY: zeros are a valid set, and each pointer is to a live local.
        unsafe {
            let (mut held, mut former_mask) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut held);
            for signal in JOB_CONTROL {
                libc::sigdelset(&mut held, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut former_mask);
            Self {
                held,
                former_mask,
                // Where it is ignored, the kernel discards a child's status.
                former_on_child: libc::signal(libc::SIGCHLD, libc::SIG_DFL),
            }
        }
    }

    /// The program starts with the signal settings that the command started with.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let (mask, on_child) = (self.former_mask, self.former_on_child);
        let parent = std::process::id() as libc::pid_t;
        // SAFETY: the child makes only system calls, which take integers and a live set.
        unsafe {
            command.pre_exec(move || {
                // SIGKILL can't be passed on in any other way.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                if libc::getppid() != parent {
                    libc::raise(libc::SIGKILL);
                }
                libc::signal(libc::SIGCHLD, on_child);
                check(libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut())).map(drop)
            })
        };
        command.spawn()
    }

    /// Passes signals on until the program has ended.
    pub fn wait(&self, mut child: Child) -> io::Result<ExitStatus> {
        let pid = child.id() as libc::pid_t;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            // SAFETY: zeros are valid details, which the wait fills in. The child has not been
            // reaped, so the id is still its own.
            unsafe {
                let mut details: libc::siginfo_t = mem::zeroed();
                let signal = libc::sigwaitinfo(&self.held, &mut details);
                let is_from_process = details.si_code <= libc::SI_USER;
                // A terminal signals the program itself, but a hangup goes to the leader alone.
                let is_passed = match is_from_process {
                    true => details.si_pid() != pid,
                    false => signal == libc::SIGHUP && libc::getsid(0) == libc::getpid(),
                };
                if signal > 0 && is_passed {
                    libc::kill(pid, signal);
                }
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let at_once = libc::timespec::default();
        // SAFETY: the sets and the timeout are live, and a signal's details may be NULL.
        unsafe {
            // One that was sent to the whole group has ended the program, and is spent.
            while libc::sigtimedwait(&self.held, ptr::null_mut(), &at_once) > 0 {}
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.former_mask, ptr::null_mut());
        }
    }
}

/// Exits with that status, or dies of that signal.
pub fn end_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: the calls take integers and a live set.
        unsafe {
            // A core dump of the command could overwrite the program's.
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            let none: libc::sigset_t = mem::zeroed();
            libc::pthread_sigmask(libc::SIG_SETMASK, &none, ptr::null_mut());
            libc::raise(signal);
        }
        // A container's first process is immune to its own signals.
        std::process::exit(128 + signal);
    }
    std::process::exit(status.code().unwrap_or(1))
}

pub fn describe(signal: c_int) -> String {
    // SAFETY: it gives a C string, which is copied before this thread calls it again.
    let text = unsafe { CStr::from_ptr(libc::strsignal(signal)) };
    text.to_string_lossy().into_owned()
}
