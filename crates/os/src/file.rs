//! Files held inside a process that may close, reuse or limit descriptors at will.

use std::ffi::{CString, OsStr};
use std::fs::{File, OpenOptions};
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use crate::signals::without_its_signal;
use crate::{check, check_code};

const CLOSED: RawFd = -1;

/// An open file that checks before each use that its descriptor is still its own, and opens the
/// file again if not. Using it calls no allocator.
pub struct HeldFile {
    descriptor: AtomicI32,
    path: CString,
    identity: (u64, u64),
}

impl HeldFile {
    /// Creates a file that must not exist yet, so a planted link is never followed.
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true).mode(mode);
        Self::hold(options.open(path)?, path)
    }

    pub fn hold(file: File, path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: CString::new(std::path::absolute(path)?.as_os_str().as_bytes())?,
            identity: identity_of(&file)?,
            descriptor: AtomicI32::new(move_out_of_the_way(file)),
        })
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.path.as_bytes()))
    }

    /// Runs `action` on the file, and again if the host took the descriptor away meanwhile. One
    /// thread at a time may.
    pub fn with<T>(&self, mut action: impl FnMut(&File) -> io::Result<T>) -> io::Result<T> {
        const ATTEMPTS: usize = 16;
        let mut outcome = Err(io::Error::from_raw_os_error(libc::EBADF));
        for _ in 0..ATTEMPTS {
            let descriptor = self.descriptor.load(Relaxed);
            if descriptor == CLOSED {
                break;
            }
            if let Some(file) = self.borrow_if_ours(descriptor) {
                let done = action(&file).map_err(without_its_signal);
                if self.borrow_if_ours(descriptor).is_some() {
                    return done;
                }
            }
            match self.open_again() {
                Ok(file) => self.descriptor.store(move_out_of_the_way(file), Relaxed),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    /// A second, independent opening of the same file.
    pub fn open_again(&self) -> io::Result<File> {
        let flags = libc::O_RDWR | libc::O_CLOEXEC | libc::O_NOFOLLOW | libc::O_NONBLOCK;
        // SAFETY: the path ends in NUL, and a descriptor that `open` returns is ours to own.
        let file = unsafe { File::from_raw_fd(check(libc::open(self.path.as_ptr(), flags))?) };
        // If the host has closed it already, the number is no longer ours to close.
        let file = ManuallyDrop::new(file);
        let is_same = identity_of(&file)? == self.identity;
        let file = ManuallyDrop::into_inner(file);
        is_same
            .then_some(file)
            .ok_or_else(|| io::Error::from_raw_os_error(libc::ESTALE))
    }

    /// False if the file is gone, or its name has passed to another.
    pub fn has_its_name(&self) -> bool {
        std::fs::symlink_metadata(self.path())
            .is_ok_and(|found| (found.dev(), found.ino()) == self.identity)
    }

    /// Removes the file, if it still has its name.
    pub fn remove(&self) -> io::Result<()> {
        match self.has_its_name() {
            true => std::fs::remove_file(self.path()),
            false => Ok(()),
        }
    }

    pub fn close(&self) {
        if let Some(file) = self.borrow_if_ours(self.descriptor.swap(CLOSED, Relaxed)) {
            drop(ManuallyDrop::into_inner(file));
        }
    }

    fn borrow_if_ours(&self, descriptor: RawFd) -> Option<ManuallyDrop<File>> {
        let file = (descriptor != CLOSED).then(|| borrow(descriptor))?;
        (identity_of(&file).ok()? == self.identity).then_some(file)
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        self.close();
    }
}

pub(super) fn borrow(descriptor: RawFd) -> ManuallyDrop<File> {
    // SAFETY: the value is never dropped unless the descriptor proves to be ours.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}

pub(super) fn identity_of(file: &File) -> io::Result<(u64, u64)> {
    status_of(file, STATX_INO).map(|status| status.identity)
}

pub struct Status {
    identity: (u64, u64),
    pub len: u64,
    pub is_removed: bool,
}

pub fn status(file: &File) -> io::Result<Status> {
    status_of(file, STATX_NLINK | STATX_SIZE)
}

const STATX_NLINK: u32 = 0x4;
const STATX_INO: u32 = 0x100;
const STATX_SIZE: u32 = 0x200;

/// The kernel's `struct statx`, which older C libraries lack.
#[repr(C)]
#[derive(Default)]
struct Statx {
    mask: u32,
    _block_size_and_attributes: [u32; 3],
    links: u32,
    _owner_and_mode: [u32; 3],
    inode: u64,
    size: u64,
    _blocks_times_and_special_device: [u64; 11],
    device: [u32; 2],
    _rest: [u64; 14],
}

const _: () = assert!(size_of::<Statx>() == 256);

/// Only the `wanted` fields are valid. `fstat` asks for the times as well, and to learn those NFS
/// first sends the server all that has been written, and waits.
#[allow(clippy::unnecessary_cast, reason = "the fields' types vary by target")]
fn status_of(file: &File, wanted: u32) -> io::Result<Status> {
    let (descriptor, mut found) = (file.as_raw_fd(), Statx::default());
    let (path, flags) = (c"".as_ptr(), libc::AT_EMPTY_PATH);
    // SAFETY: the path ends in NUL, and `found` has the size and layout that the kernel writes.
    let code = unsafe {
        libc::syscall(
            libc::SYS_statx,
            descriptor,
            path,
            flags,
            wanted,
            &raw mut found,
        )
    };
    if code == 0 && found.mask & wanted == wanted {
        return Ok(Status {
            identity: (libc::makedev(found.device[0], found.device[1]), found.inode),
            len: found.size,
            is_removed: found.links == 0,
        });
    }
    // Kernels before 4.11 lack the call, and some sandboxes refuse it.
    let mut found = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `found` is valid to write, and is read only once `fstat` has filled it.
    let found = unsafe {
        check(libc::fstat(descriptor, found.as_mut_ptr()))?;
        found.assume_init()
    };
    Ok(Status {
        identity: (found.st_dev as u64, found.st_ino as u64),
        len: found.st_size as u64,
        is_removed: found.st_nlink == 0,
    })
}

/// `open` hands out the lowest free number, so a host that closes a high one and opens a file of
/// its own between our check and our write won't get it.
fn move_out_of_the_way(file: File) -> RawFd {
    // The second floor is for low limits: at least it leaves the standard streams alone.
    for floor in [200, 3] {
        // SAFETY: duplicating an open descriptor touches no memory.
        let moved = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, floor) };
        if moved >= 0 {
            // By hand, since the host may have closed it too, which `File` takes for a bug.
            // SAFETY: the descriptor is owned, and is not used again.
            unsafe { libc::close(file.into_raw_fd()) };
            return moved;
        }
    }
    file.into_raw_fd()
}

/// Gives a range its blocks now, so that writing through a mapping can't raise SIGBUS later.
pub fn reserve(file: &File, offset: u64, len: usize) -> io::Result<()> {
    // SAFETY: the call takes integers only.
    check_code(unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, len as _) })
}

/// Gives blocks to a range past the end, where the file system can, without changing the length.
/// Setting the length gives them back.
pub fn preallocate(file: &File, offset: u64, len: u64) {
    // SAFETY: the call takes integers only.
    unsafe {
        libc::fallocate(
            file.as_raw_fd(),
            libc::FALLOC_FL_KEEP_SIZE,
            offset as _,
            len as _,
        )
    };
}

/// Opens without following a link or blocking on a pipe, and only a regular file.
pub fn open_regular(path: &Path, write: bool) -> io::Result<File> {
    let file = OpenOptions::new()
        .read(true)
        .write(write)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::other("not a regular file")),
    }
}
