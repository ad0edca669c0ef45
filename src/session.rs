//! The process's one profiler: starting and stopping runs, and what lasts from one to the next.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::abi::{Sampler, Site, Stats};
use crate::collect::{
    self, About, Anchor, Checkpoint, Claim, Collector, Drain, Job, RingPlace, SharedTally,
};
use crate::config::{ClockChoice, Declarations, Kind, Options, Settings};
use crate::error::{Error, Result};
use crate::os::lock::ForkLock;
use crate::os::{self, file::HeldFile};
use crate::record::{self, Clock, Muted, Run, Samplers, SiteRegistry};
use crate::ring::{MAX_SITES, Patience, RingFile};
use crate::snapshot::Snapshot;
use crate::trace::Writer;

const STUCK: &str = "the collector has made no progress for 10 s";

static PROFILER: ForkLock<Profiler> = ForkLock::new(Profiler {
    session: None,
    stopped: Vec::new(),
    inherited: Vec::new(),
    latest: None,
    job: None,
    declarations: Declarations::new(),
    samplers: Samplers::new(),
    sites: SiteRegistry::new(),
    watches_forks: false,
});

/// The process whose run is on. It is read at exit without the lock, which a child of `vfork` or
/// of a raw `clone` must not touch.
static RECORDING_PID: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Set while this thread holds the lock across a fork, during which the host's own fork
    /// handlers may call in.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

struct Profiler {
    session: Option<Session>,
    /// Runs that some thread may still be in.
    stopped: Vec<Arc<Run>>,
    /// What was on or stopped in the processes that this one was forked from.
    inherited: Vec<(Option<Session>, Vec<Arc<Run>>)>,
    latest: Option<Latest>,
    /// Restarts and forked children keep it.
    job: Option<Job>,
    declarations: Declarations,
    samplers: Samplers,
    sites: SiteRegistry,
    watches_forks: bool,
}

/// The run that is on, or else the last one.
#[derive(Clone)]
struct Latest {
    /// A forked child's copy of the tally may be locked, and halfway through a change.
    pid: u32,
    tally: SharedTally,
    trace: PathBuf,
}

struct Session {
    run: Arc<Run>,
    collector: Collector,
    trace: Arc<HeldFile>,
    ring_place: RingPlace,
}

fn with_profiler<T>(muted: &Muted, action: impl FnOnce(&mut Profiler) -> T) -> T {
    let (mut taken, mut resumed);
    let profiler: &mut Profiler = if IS_FORKING.get() {
        // SAFETY: `before_fork` forgot its guard, and calls can't nest: `muted` keeps them out.
        resumed = ManuallyDrop::new(unsafe { PROFILER.resume() });
        &mut resumed
    } else {
        taken = PROFILER.lock();
        &mut taken
    };
    if !std::mem::replace(&mut profiler.watches_forks, true) {
        os::process::on_fork(before_fork, after_fork, after_fork);
    }
    profiler.forget_parent(muted);
    action(profiler)
}

/// Starts a run if the environment, overridden by `options`, asks for one.
pub fn start(options: &Options, muted: &Muted) -> Result<()> {
    let variable = |name: &str| std::env::var_os(name).filter(|_| !os::process::is_privileged());
    let Some(settings) = Options::from_environment(variable)
        .overridden_by(options)
        .settle()?
    else {
        return Ok(());
    };
    let rank = collect::rank();
    if settings
        .ranks
        .as_ref()
        .is_some_and(|ranks| !ranks.contains(rank.unwrap_or(0)))
    {
        return Ok(());
    }
    // Before our lock: this takes the loader's, under which a constructor may be calling us.
    os::process::pin_library();
    with_profiler(muted, |profiler| profiler.start(settings, rank))
}

pub fn stop(muted: &Muted) -> Result<()> {
    with_profiler(muted, |profiler| profiler.stop(muted))
}

pub fn flush(muted: &Muted) -> Result<()> {
    let error = catch_up(muted)?.and_then(|file| checkpoint_of(&file).error);
    error.map_or(Ok(()), |error| Err(Error::refused(error)))
}

/// Waits for the collector to take all that has been recorded. `None` while profiling is off.
fn catch_up(muted: &Muted) -> Result<Option<Arc<RingFile>>> {
    let file = with_profiler(muted, |profiler| {
        Some(profiler.session.as_ref()?.run.file.clone())
    });
    match file {
        Some(file) if !file.signals.flush(Patience::OF_CALL) => Err(Error::refused(STUCK)),
        file => Ok(file),
    }
}

/// Async-signal-safe. The host is likely to die next, so this waits a moment for the file.
pub fn fatal(reason: &[u8]) {
    Run::with_current(|run| {
        if run.file.header().latch_fatal(reason) {
            run.file.signals.flush(Patience::OF_FATAL);
        }
    });
}

pub fn declare(group: &CStr, name: &str, kind: Kind, unit: &str, muted: &Muted) -> Result<()> {
    let group = group_number(group)?;
    change_declarations(muted, |all| all.declare(group, name, kind, unit))
}

pub fn set_capacity(name: &str, ring: u32, capacity: u64, muted: &Muted) -> Result<()> {
    change_declarations(muted, |all| all.set_capacity(name, ring, capacity))
}

fn change_declarations(
    muted: &Muted,
    change: impl FnOnce(&mut Declarations) -> Result<()>,
) -> Result<()> {
    with_profiler(muted, |profiler| {
        change(&mut profiler.declarations)?;
        if let Some(session) = &profiler.session {
            session.run.declare(&profiler.declarations);
        }
        Ok(())
    })
}

/// # Safety
/// As for [`Samplers::set`].
pub unsafe fn set_sampler(
    group: &CStr,
    sampler: Sampler,
    context: *mut c_void,
    muted: &Muted,
) -> Result<()> {
    let group = group_number(group)?;
    // SAFETY: the caller's promise is passed on.
    with_profiler(muted, |profiler| unsafe {
        profiler.samplers.set(group, sampler, context)
    });
    Ok(())
}

pub fn register_site(
    group: &CStr,
    name: &CStr,
    file: &CStr,
    line: u32,
    level: u32,
    muted: &Muted,
) -> Result<*const Site> {
    group_number(group)?;
    let site = with_profiler(muted, |profiler| {
        profiler
            .sites
            .register([name, file, group], line, level)
            .map(std::ptr::from_ref)
    });
    site.ok_or_else(|| {
        Error::refused(format!(
            "site {name:?} is past the limit of {MAX_SITES} sites"
        ))
    })
}

pub fn stats(muted: &Muted) -> Result<Stats> {
    with_session(muted, |Session { run, .. }| {
        let checkpoint = checkpoint_of(&run.file);
        Stats {
            size: size_of::<Stats>() as u32,
            threads: run.thread_count(),
            total: checkpoint.total(),
            dropped: checkpoint.dropped,
            waited_ns: run.file.header().waited_ns(),
            file_bytes: checkpoint.file_len,
            ring_bytes: run.ring_bytes(),
        }
    })
}

pub fn snapshot(muted: &Muted) -> Result<Snapshot> {
    catch_up(muted)?;
    let (latest, is_on) = with_profiler(muted, |it| (it.latest.clone(), it.session.is_some()));
    let own = latest.filter(|latest| latest.pid == std::process::id());
    let Latest { tally, trace, .. } =
        own.ok_or_else(|| Error::refused("this process has no run to summarise"))?;
    let writer = if is_on { Writer::Alive } else { Writer::Gone };
    Ok(Snapshot::new(
        tally.lock().snapshot(trace.display().to_string(), writer),
    ))
}

pub fn reset_summary(muted: &Muted) -> Result<()> {
    catch_up(muted)?;
    let parts = with_profiler(muted, |it| {
        Some((it.latest.clone()?, it.session.as_ref()?.run.file.clone()))
    });
    if let Some((Latest { tally, .. }, file)) = parts {
        tally.lock().reset(&file);
    }
    Ok(())
}

pub fn trace_path(muted: &Muted) -> Result<PathBuf> {
    with_session(muted, |session| session.trace.path().into())
}

fn with_session<T>(muted: &Muted, read: impl FnOnce(&Session) -> T) -> Result<T> {
    let found = with_profiler(muted, |profiler| profiler.session.as_ref().map(read));
    found.ok_or_else(|| Error::refused("profiling is off"))
}

fn group_number(name: &CStr) -> Result<usize> {
    record::group_named(name.to_bytes())
        .map_err(|why| Error::refused(format!("group {name:?} {why}")))
}

fn checkpoint_of(file: &RingFile) -> Checkpoint {
    file.header().checkpoint.read().unwrap_or_default()
}

impl Profiler {
    fn start(&mut self, settings: Settings, rank: Option<u32>) -> Result<()> {
        if let Some(session) = &self.session {
            let path = session.trace.path();
            return Err(Error::refused(format!(
                "profiling is already on, and goes on into {path:?}"
            )));
        }
        record::prepare_threads()
            .map_err(|cause| Error::refused(format!("cannot create a thread key: {cause}")))?;
        let (clock, clock_name) = match settings.clock {
            ClockChoice::None => (Clock::None, "none"),
            ClockChoice::Monotonic => (Clock::Monotonic, "monotonic"),
            ClockChoice::Auto => os::clock::counter_name()
                .map_or((Clock::Monotonic, "monotonic"), |name| {
                    (Clock::Counter, name)
                }),
        };
        let named = settings.job.as_deref().map(Job::named);
        let mut job = named
            .or_else(|| self.job.clone())
            .unwrap_or_else(Job::detect);

        // Taken before the files are made, so that the counter's rate is known by the first hook.
        let (origin, start_unix_ns) = (Anchor::now(), os::clock::unix_ns());
        let claim = Claim::new(&settings, &mut job, rank)?;
        let about = About::this_process(&settings, &job, rank, clock_name, start_unix_ns);
        let run = Run::new(settings, clock, claim.rings.clone());
        run.declare(&self.declarations);
        let (tally, collector) =
            Drain::start(claim.rings.clone(), claim.trace.clone(), about, origin)
                .and_then(|drain| {
                    Ok((
                        drain.tally.clone(),
                        Collector::spawn(drain, claim.rings.clone(), record::mute_for_good)?,
                    ))
                })
                .inspect_err(|_| claim.abandon())?;

        RECORDING_PID.store(std::process::id(), Relaxed);
        os::process::on_exit(at_exit);
        // SAFETY: the session holds the run, and after it `stopped` does, until it is deserted.
        unsafe { run.turn_on() };
        self.job = Some(job);
        self.latest = Some(Latest {
            pid: std::process::id(),
            tally,
            trace: claim.trace.path().into(),
        });
        self.session = Some(Session {
            run,
            collector,
            trace: claim.trace,
            ring_place: claim.place,
        });
        Ok(())
    }

    fn stop(&mut self, muted: &Muted) -> Result<()> {
        let Some(session) = self.session.take() else {
            return Ok(());
        };
        Run::turn_off();
        record::leave_run(muted);
        self.stopped.push(session.run.clone());
        let outcome = session.finish();
        self.stopped.retain(|run| !run.is_deserted());
        outcome
    }

    /// In a forked child the parent's runs have no collector and no mappings. They are kept for
    /// ever, since unmapping their addresses could hit what the child has put there.
    fn forget_parent(&mut self, muted: &Muted) {
        let mut runs = self
            .session
            .iter()
            .map(|session| &session.run)
            .chain(&self.stopped);
        if runs.next().is_none_or(|run| run.is_this_process()) {
            return;
        }
        record::forget_in_child(muted);

        if let Some(session) = &self.session {
            session.trace.close();
            session.run.file.close_in_child();
        }
        let runs = (self.session.take(), std::mem::take(&mut self.stopped));
        self.inherited.push(runs);
    }
}

impl Session {
    fn finish(self) -> Result<()> {
        let Self {
            run,
            collector,
            trace,
            ring_place,
        } = self;
        let unfinished = |why: &str| {
            let message = format!(
                "{why}; finish {:?} with `scopestats recover` once this process has ended",
                trace.path()
            );
            os::shield::warn(&message);
            Err(Error::refused(message))
        };
        if !collector.stop() {
            return unfinished(STUCK);
        }
        let checkpoint = checkpoint_of(&run.file);
        if !checkpoint.complete && checkpoint.error.is_none() {
            return unfinished("the collector ended early");
        }
        for warning in collect::closing_warnings(&run.file, &checkpoint, &run.settings.filter) {
            os::shield::warn(warning);
        }
        ring_place.remove(&run.file);
        checkpoint
            .error
            .map_or(Ok(()), |error| Err(Error::refused(error)))
    }
}

extern "C" fn at_exit() {
    if RECORDING_PID.load(Relaxed) == std::process::id() {
        let muted = Muted::begin();
        // If it is nested, a crash handler is exiting from inside the library; the rings remain.
        if !muted.is_nested() {
            // Whatever went wrong has been printed.
            let _ = std::panic::catch_unwind(|| {
                let _ = stop(&muted);
                // Leak checkers would report its hash tables, which point into their blocks.
                with_profiler(&muted, |profiler| profiler.latest = None);
            });
        }
    }
}

/// No other thread may be halfway through a change when the child's copy is taken.
extern "C" fn before_fork() {
    if !Muted::begin().is_nested() {
        std::mem::forget(PROFILER.lock());
        IS_FORKING.set(true);
    }
}

extern "C" fn after_fork() {
    if IS_FORKING.get() {
        with_profiler(&Muted::begin(), |_| ());
        IS_FORKING.set(false);
        // SAFETY: `before_fork` forgot its guard, and the one in `with_profiler` is gone.
        drop(unsafe { PROFILER.resume() });
    }
}
