//! What `/proc` says of processes. A pid alone names none: it is reused, and each container and
//! each machine has its own.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use crate::clock;

/// The kernel gives the namespaces that it starts with these fixed numbers.
const FIRST_PID_NAMESPACE: u64 = 0xEFFF_FFFC;
const FIRST_TIME_NAMESPACE: u64 = 0xEFFF_FFFA;

#[derive(Clone, Copy)]
pub struct Process {
    /// As `/proc` numbers it, which may be an outer namespace's.
    pid: u32,
    parent: u32,
    /// In clock ticks since the boot. `exec` keeps it.
    started: u64,
    /// True for a shell at a terminal, and whatever else was given one of its own.
    pub leads_terminal: bool,
    has_exited: bool,
}

impl Process {
    pub fn current() -> Option<Self> {
        Self::numbered(fs::read_link("/proc/self").ok()?.to_str()?.parse().ok()?)
    }

    fn numbered(pid: u32) -> Option<Self> {
        // qemu makes up a process's own `stat`, but passes its main thread's through.
        let stat = fs::read(format!("/proc/{pid}/task/{pid}/stat")).ok()?;
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let fields = Vec::from_iter(str::from_utf8(after_name).ok()?.split_whitespace());
        // They are numbered as in proc(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<i64>().ok();
        Some(Self {
            pid,
            parent: field(4)? as u32,
            started: field(22)? as u64,
            leads_terminal: field(6)? == i64::from(pid) && field(7)? != 0,
            // A main thread that has left the others running is a zombie too.
            has_exited: fields[0] == "Z" && field(20)? <= 1,
        })
    }

    pub fn parent(&self) -> Option<Self> {
        Self::numbered(self.parent)
    }

    /// The parent, its parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent).take(64)
    }

    /// A name that `exec` keeps and that no other process shares.
    pub fn lasting_name(&self) -> Option<String> {
        let name = format!("{}-{}-{}", boot_id()?, self.pid, self.started);
        Some(match namespace(self.pid, "pid") {
            None | Some(FIRST_PID_NAMESPACE) => name,
            Some(number) => format!("{name}-{number:x}"),
        })
    }

    pub fn start_unix_ns(&self) -> u64 {
        // SAFETY: the call takes an integer only.
        let ticks_per_second = unsafe { libc::sysconf(libc::_SC_CLK_TCK) }.max(1) as u64;
        clock::boot_unix_ns() + self.started * (1_000_000_000 / ticks_per_second)
    }

    pub fn arguments(&self) -> Vec<String> {
        self.words("cmdline")
    }

    /// The `NAME=value` entries that it was started with. Another user's process shows none.
    pub fn environment(&self) -> Vec<String> {
        self.words("environ")
    }

    fn words(&self, file: &str) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default();
        let words = bytes.split(|&byte| byte == 0);
        words
            .map(|word| String::from_utf8_lossy(word).into())
            .collect()
    }

    /// What `getpid` returns to it.
    fn own_pid(&self) -> u32 {
        let status = fs::read(format!("/proc/{}/status", self.pid)).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let pids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
        (pids.and_then(|pids| pids.split_whitespace().last()?.parse().ok())).unwrap_or(self.pid)
    }
}

/// What a process leaves in a file, so that others can ask later whether it still runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    boot: String,
    /// `None` where `started` can't be compared, as under a shifted clock.
    pid_namespace: Option<u64>,
    pid: u32,
    started: u64,
}

impl Identity {
    pub fn current() -> Option<Self> {
        let process = Process::current()?;
        let is_shifted =
            namespace(process.pid, "time").is_some_and(|it| it != FIRST_TIME_NAMESPACE);
        Some(Self {
            boot: boot_id()?,
            pid_namespace: namespace(process.pid, "pid").filter(|_| !is_shifted),
            pid: std::process::id(),
            started: process.started,
        })
    }

    /// Whether it ran on this machine since the last boot.
    pub fn shares_kernel(&self) -> bool {
        boot_id().is_some_and(|boot| boot == self.boot)
    }

    pub fn is_in_container(&self) -> bool {
        self.pid_namespace != Some(FIRST_PID_NAMESPACE)
    }

    pub fn is_ancestor(&self) -> bool {
        let is_among = |own: Process| own.ancestors().any(|it| self.is(&it));
        self.shares_kernel() && Process::current().is_some_and(is_among)
    }

    /// `None` if it could be running out of sight: on another machine or in another container.
    pub fn is_running(&self) -> Option<bool> {
        let own = Self::current().filter(|own| own.boot == self.boot)?;
        let listed = fs::read_dir("/proc").ok()?.flatten();
        let listed = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut all = (std::iter::once(self.pid).chain(listed)).filter_map(Process::numbered);
        if let Some(found) = all.find(|it| self.is(it)) {
            return Some(!found.has_exited);
        }
        // `hidepid` hides other users' processes, and the first one with them.
        Process::numbered(1)?;
        (self.pid_namespace? == own.pid_namespace? || !own.is_in_container()).then_some(false)
    }

    fn is(&self, process: &Process) -> bool {
        process.started == self.started && process.own_pid() == self.pid
    }
}

fn boot_id() -> Option<String> {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    id.get(..8).map(String::from)
}

fn namespace(pid: u32, kind: &str) -> Option<u64> {
    Some(fs::metadata(format!("/proc/{pid}/ns/{kind}")).ok()?.ino())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_that_would_be_in_sight_is_said_to_have_ended() {
        let own = Identity::current().unwrap();
        assert_eq!(own.is_running(), Some(true));
        let earlier = Identity {
            started: own.started - 1,
            ..own.clone()
        };
        assert_ne!(earlier.is_running(), Some(true));
        let elsewhere = Identity {
            boot: "another".into(),
            ..own
        };
        assert_eq!(elsewhere.is_running(), None);
    }
}
