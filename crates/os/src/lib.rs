//! All that depends on the operating system or the processor. A port starts and ends here.

#[cfg(not(target_os = "linux"))]
compile_error!("scopestats runs on Linux only");

pub mod child;
pub mod clock;
pub mod file;
pub mod futex;
pub mod heap;
pub mod identity;
pub mod interrupt;
pub mod lock;
pub mod memory;
pub mod mount;
pub mod process;
pub mod relay;
pub mod sanitizers;
pub mod scheduling;
pub mod signals;
pub mod slot;
mod statics;
pub mod stderr;
pub mod thread;
pub mod vectors;

use std::io;

/// Turns the C convention of -1 and `errno` into a result.
fn check(returned: libc::c_int) -> io::Result<libc::c_int> {
    match returned {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// Turns the pthread convention of a returned error number into a result.
fn check_code(code: libc::c_int) -> io::Result<()> {
    match code {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}
