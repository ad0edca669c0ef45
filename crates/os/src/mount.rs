//! What kind of storage a path lies on.

use std::ffi::CString;
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Folders on this machine's own storage, best first.
pub const LOCAL_FOLDERS: [&str; 3] = ["/var/tmp", "/dev/shm", "/tmp"];

const NETWORK: [u32; 13] = [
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
];

const COPY_ON_WRITE: [u32; 3] = [
    0x9123_683E, // Btrfs
    0x2FC1_2FC1, // ZFS
    0xCA45_1A4E, // bcachefs
];

/// Whether other machines may use the same files.
pub fn is_network(path: &Path) -> bool {
    type_of(path).is_some_and(|it| NETWORK.contains(&it))
}

/// False on network file systems, where a mapping is slow and faults when the server is away, and
/// on copy-on-write ones, where reserved blocks don't prevent SIGBUS once the disk is full.
pub fn is_fit_for_mapping(folder: &Path) -> bool {
    type_of(folder).is_some_and(|it| !NETWORK.contains(&it) && !COPY_ON_WRITE.contains(&it))
}

fn type_of(path: &Path) -> Option<u32> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    let mut status = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the path ends in NUL, and `status` is read only once `statfs` has filled it.
    unsafe {
        (libc::statfs(path.as_ptr(), status.as_mut_ptr()) == 0)
            .then(|| status.assume_init().f_type as u32)
    }
}

/// A line of `/proc/self/mountinfo`.
#[derive(PartialEq)]
pub struct Mount {
    point: String,
    /// The folder of the file system that is mounted there.
    root: String,
    /// Whether it is tied to a mount in another namespace, such as the host's.
    is_propagated: bool,
    kind: String,
    options: String,
}

impl Mount {
    pub fn of(path: &Path) -> Option<Self> {
        let table = fs::read("/proc/self/mountinfo").ok()?;
        Self::find(&String::from_utf8_lossy(&table), &path.canonicalize().ok()?)
    }

    /// Of several at one point the last is on top.
    fn find(table: &str, path: &Path) -> Option<Self> {
        let mounts = table.lines().filter_map(Self::parse);
        (mounts.filter(|it| path.starts_with(&it.point))).max_by_key(|it| it.point.len())
    }

    fn parse(line: &str) -> Option<Self> {
        let (mount, system) = line.split_once(" - ")?;
        let (mut mount, mut system) = (mount.split(' '), system.split(' '));
        Some(Self {
            root: mount.nth(3)?.into(),
            point: mount.next()?.replace(r"\040", " "),
            is_propagated: mount.any(|tag| tag.starts_with("master:")),
            kind: system.next()?.into(),
            options: system.nth(1)?.into(),
        })
    }

    /// Whether a lock on a regular file here is known to reach other machines, as on NFS and on
    /// Lustre with the options that send it to the server.
    pub fn shares_locks(&self) -> bool {
        let mut options = self.options.split(',');
        options.any(|it| matches!(it, "local_lock=none" | "local_lock=posix" | "flock"))
    }

    /// Whether it looks like a container's own, which goes when the container does.
    pub fn is_private(&self) -> bool {
        // The first mount namespace has one of the lowest numbers.
        let is_unshared =
            || fs::metadata("/proc/self/ns/mnt").is_ok_and(|it| it.ino() > 0xF000_0001);
        self.kind.contains("overlay")
            || self.root.contains("/systemd-private-")
            || self.kind == "tmpfs" && !self.is_propagated && is_unshared()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_judged_by_the_innermost_mount() {
        let table = "\
1 0 0:1 / / rw - overlay overlay rw,lowerdir=/a
2 1 0:2 / /my\\040data rw master:4 - nfs4 server:/ rw,vers=4.2,local_lock=none
3 1 0:3 / /scratch rw - lustre fs:/s rw,flock
4 1 0:4 / /scratch rw - lustre fs:/t rw,localflock
5 1 8:1 /tmp/systemd-private-1-a.service/tmp /tmp rw master:1 - ext4 /dev/sda1 rw";
        let judge = |path| {
            let mount = Mount::find(table, Path::new(path)).unwrap();
            (mount.is_private(), mount.shares_locks())
        };
        assert_eq!(judge("/var/tmp"), (true, false));
        assert_eq!(judge("/my data/run"), (false, true));
        assert_eq!(judge("/scratch/run"), (false, false));
        assert_eq!(judge("/scratchy"), (true, false));
        assert_eq!(judge("/tmp/rings"), (true, false));
    }
}
