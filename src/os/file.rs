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

use super::shield::without_its_signal;
use super::{check, check_code};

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

    /// Removes the file, unless it is gone or its name has passed to another.
    pub fn remove(&self) -> io::Result<()> {
        match std::fs::symlink_metadata(self.path()) {
            Ok(found) if (found.dev(), found.ino()) == self.identity => {
                std::fs::remove_file(self.path())
            }
            _ => Ok(()),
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

#[allow(clippy::unnecessary_cast, reason = "the fields' types vary by target")]
pub(super) fn identity_of(file: &File) -> io::Result<(u64, u64)> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `status` is valid to write, and is read only once `fstat` has filled it.
    let status = unsafe {
        check(libc::fstat(file.as_raw_fd(), status.as_mut_ptr()))?;
        status.assume_init()
    };
    Ok((status.st_dev as u64, status.st_ino as u64))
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

/// False on network file systems, where a mapping is slow and faults when the server is away, and
/// on copy-on-write ones, where reserved blocks don't prevent SIGBUS once the disk is full.
pub fn is_fit_for_mapping(folder: &Path) -> bool {
    const UNFIT: [u32; 16] = [
        0x0000_6969, // NFS
        0xFF53_4D42, // CIFS
        0xFE53_4D42, // SMB2
        0x0BD0_0BD0, // Lustre
        0x4750_4653, // GPFS
        0x1983_0326, // BeeGFS
        0xAAD7_AAEA, // PanFS
        0x00C3_6400, // Ceph
        0x5346_414F, // OpenAFS
        0x6B41_4653, // kAFS
        0x0102_1997, // 9p
        0x6573_5546, // FUSE
        0x786F_4256, // VirtualBox shared folders
        0x9123_683E, // Btrfs
        0x2FC1_2FC1, // ZFS
        0xCA45_1A4E, // bcachefs
    ];
    let Ok(path) = CString::new(folder.as_os_str().as_bytes()) else {
        return false;
    };
    let mut status = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the path ends in NUL, and `status` is read only once `statfs` has filled it.
    unsafe {
        libc::statfs(path.as_ptr(), status.as_mut_ptr()) == 0
            && !UNFIT.contains(&(status.assume_init().f_type as u32))
    }
}

/// Folders on this machine's own storage, best first.
pub const LOCAL_FOLDERS: [&str; 3] = ["/var/tmp", "/dev/shm", "/tmp"];
