//! The collector thread.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::clock::RunClock;
use super::control;
use super::folder::RunFiles;
use super::journal::Journal;
use super::metadata::RunInfo;
use super::reader::RingReader;
use super::sink::flight::Flight;
use super::sink::min_duration::MinDuration;
use super::sink::summary::SummarySink;
use super::sink::trace::TraceSink;
use super::sink::trace::capped::Capped;
use super::sink::with_totals::WithTotals;
use super::sink::{Reach, Sink};
use super::tally::SharedTally;
use super::ticks::Anchor;
use crate::config::{Mode, Settings};
use crate::ring::{RingFile, StallTimeout};
use scopestats_model::error::{Error, Result};
use scopestats_os as os;

/// The longest that a record waits in a quiet buffer. Hooks wake the collector only as one fills.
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
    /// Starts the trace at the time `origin`, and returns the totals that it will keep. The caller
    /// has signals blocked, and the threads inherit that.
    pub fn start(
        files: &RunFiles,
        info: RunInfo,
        settings: &Settings,
        origin: Anchor,
    ) -> Result<(Self, SharedTally)> {
        let spawn = match info.settings.mode {
            Mode::Trace if settings.min_duration > 0 || settings.max_size.is_some() => {
                Self::spawn::<WithTotals<MinDuration<Capped>>>
            }
            Mode::Trace => Self::spawn::<TraceSink>,
            Mode::Summary => Self::spawn::<SummarySink>,
            Mode::Flight => Self::spawn::<WithTotals<Flight<MinDuration<Capped>>>>,
        };
        if settings.mode != Mode::Flight
            && (settings.keep.is_some() || !settings.triggers.is_empty())
        {
            os::stderr::warn(
                "the options keep and trigger do nothing without --scope-stats-mode flight",
            );
        }
        let clock = RunClock::start(&info.clock, origin);
        let journal = Journal::start(files.rings.clone(), info, settings.clone(), origin.ns);
        let tally = journal.tally.clone();
        Ok((spawn(files, journal, clock)?, tally))
    }

    fn spawn<S: Sink>(files: &RunFiles, mut journal: Journal, clock: RunClock) -> Result<Self> {
        let sink = S::create(files.trace.clone(), &mut journal)?;
        let own_threads = 1 + sink.thread_count();
        let reader = RingReader::new(journal, clock, sink);
        let (file, rings) = (files.rings.clone(), files.rings.clone());
        let thread = os::thread::spawn(move || {
            os::heap::wait_when_exhausted();
            let _signals = os::signals::SignalGuard::block();
            // A panic or an error leaves the checkpoint incomplete, which `stop` reports.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| collect(reader, &rings, own_threads)));
            rings.wakeups.finish();
            // Still under the signal guard.
            drop(rings);
        });
        let thread = thread.map_err(|cause| {
            Error::system(format!("cannot start the collector thread: {cause}"))
        })?;
        Ok(Self { thread, file })
    }

    /// Has it finish the file. False if it is stuck, and has been left to itself.
    pub fn stop(self) -> bool {
        let has_finished = self.file.wakeups.close(StallTimeout::OF_CALL);
        match has_finished {
            true => self.thread.join(),
            false => self.thread.detach(),
        }
        has_finished
    }
}

fn collect(mut reader: RingReader<impl Sink>, file: &RingFile, own_threads: u64) -> Result<()> {
    let wakeups = &file.wakeups;
    let mut last_report = Instant::now();
    let (mut has_warned, mut is_exiting) = (false, false);
    let mut flush_in_save = None;
    while !wakeups.is_closing() {
        // A flush needs a save that begins after it was asked for.
        let is_saving = reader.is_saving();
        if let Some(ticket) = flush_in_save.take_if(|_| !is_saving) {
            wakeups.flushes.serve(ticket);
        }
        let flush = wakeups.flushes.pending().filter(|_| !is_saving);
        let update = wakeups.updates.pending();
        let is_awaited = flush.or(update).is_some();
        file.buffers().for_each(|buffer| buffer.prefault_if_busy());
        let has_more = !is_awaited && reader.pass(Reach::OneBatch)?;
        reader.journal.has_caught_up = !is_awaited && !has_more;
        if is_awaited || last_report.elapsed() >= REPORT {
            reader.report(if is_awaited {
                Reach::Everything
            } else {
                Reach::OneBatch
            })?;
            last_report = Instant::now();
            has_warned = has_warned || warn_if_unbacked(file);
            is_exiting = is_exiting || exit_if_alone(own_threads);
        }
        if let Some(ticket) = update {
            wakeups.updates.serve(ticket);
        }
        flush_in_save = flush.or(flush_in_save);
        control::answer::answer(&mut reader)?;
        if !has_more && flush.is_none() {
            wakeups.collector_sleep(POLL);
        }
    }
    if !has_warned {
        warn_if_unbacked(file);
    }
    reader.finish(|checkpoint| checkpoint.complete = checkpoint.error.is_none())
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
/// thread, so that ours are still here to finish the file.
fn exit_if_alone(own_threads: u64) -> bool {
    let exit = || {
        os::slot::clear();
        std::process::exit(0)
    };
    os::process::has_only_threads(own_threads)
        && os::thread::spawn(exit)
            .map(os::thread::Handle::detach)
            .is_ok()
}
