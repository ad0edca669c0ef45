//! The collector thread.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::drain::{Drain, Reach};
use crate::ring::{Patience, RingFile};
use scopestats_model::error::{Error, Result};
use scopestats_os as os;

/// The longest that a record waits in a quiet ring. Hooks wake the collector only as one fills.
const POLL: Duration = Duration::from_millis(20);
/// How often counters and line 1 are brought up to date.
const REPORT: Duration = Duration::from_millis(40);

const _: () = assert!(
    POLL.as_millis() + REPORT.as_millis() < 100,
    "the manual promises 100 ms"
);

pub struct Collector {
    thread: os::thread::Handle,
    file: Arc<RingFile>,
}

impl Collector {
    /// The caller has signals blocked, and the thread inherits that.
    pub fn spawn(mut drain: Drain, file: Arc<RingFile>) -> Result<Self> {
        let own_threads = 1 + u64::from(drain.hire_scribe());
        let rings = file.clone();
        let thread = os::thread::spawn(move || {
            os::heap::wait_when_exhausted();
            let _shield = os::shield::Shield::raise();
            // A panic or an error leaves the checkpoint incomplete, which `stop` reports.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| collect(drain, &rings, own_threads)));
            rings.signals.finish();
            // Still under the shield.
            drop(rings);
        });
        let thread = thread.map_err(|cause| {
            Error::refused(format!("cannot start the collector thread: {cause}"))
        })?;
        Ok(Self { thread, file })
    }

    /// Has it finish the file. False if it is stuck, and has been left to itself.
    pub fn stop(self) -> bool {
        let has_finished = self.file.signals.close(Patience::OF_CALL);
        match has_finished {
            true => self.thread.join(),
            false => self.thread.detach(),
        }
        has_finished
    }
}

fn collect(mut drain: Drain, file: &RingFile, own_threads: u64) -> Result<()> {
    let signals = &file.signals;
    let mut last_report = Instant::now();
    let (mut has_warned, mut is_exiting) = (false, false);
    while !signals.is_closing() {
        let flush = signals.pending_flush();
        let has_more = drain.pass(if flush.is_some() {
            Reach::Everything
        } else {
            Reach::OneBatch
        })?;
        if flush.is_some() || last_report.elapsed() >= REPORT {
            drain.report()?;
            last_report = Instant::now();
            has_warned = has_warned || warn_if_unbacked(file);
            is_exiting = is_exiting || exit_if_alone(own_threads);
        }
        if let Some(ticket) = flush {
            signals.finish_flush(ticket);
        }
        if !has_more {
            signals.collector_sleep(POLL);
        }
    }
    if !has_warned {
        warn_if_unbacked(file);
    }
    drain.finish()
}

fn warn_if_unbacked(file: &RingFile) -> bool {
    let warn = |cause| {
        let path = file.path();
        os::stderr::warn(format_args!(
            "cannot grow {path:?}: {cause}; a crash would lose the latest records"
        ));
    };
    file.growth_error().map(warn).is_some()
}

/// A process ends with its last thread, and ours must not keep it alive. The exit runs on a new
/// thread, so that they are still here to finish the file.
fn exit_if_alone(own_threads: u64) -> bool {
    let exit = || {
        os::slot::set(std::ptr::null_mut());
        std::process::exit(0)
    };
    os::process::are_all_that_is_left(own_threads)
        && os::thread::spawn(exit)
            .map(os::thread::Handle::detach)
            .is_ok()
}
