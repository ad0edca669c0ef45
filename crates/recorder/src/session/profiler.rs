//! Starting and stopping runs, and what lasts from one to the next.

use std::path::PathBuf;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};

use crate::collect::{
    self, Anchor, Checkpoint, Collector, JobIdentity, RingPlace, RunFiles, RunInfo, SharedTally,
};
use crate::config::{ClockChoice, Declarations, Settings};
use crate::record::{self, Clock, Instances, Mailbox, Run, Samplers, SiteRegistry};
use crate::ring::RingFile;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;
use scopestats_os::file::HeldFile;
use scopestats_os::lock::ForkLock;
use scopestats_os::slot::InLibrary;

pub const STUCK: &str = "the collector has made no progress for 10 s";

pub static PROFILER: ForkLock<Profiler> = ForkLock::new(Profiler::new());
/// The profiler's own `persistent`, for a forked child that can't trust the rest of it.
static PERSISTENT: AtomicPtr<Persistent> = AtomicPtr::new(ptr::null_mut());
/// The host has not asked for an error since a rule was refused.
pub static IS_REFUSAL_UNREAD: AtomicBool = AtomicBool::new(false);

pub struct Profiler {
    pub session: Option<Session>,
    /// Runs that some thread may still be in.
    stopped: Vec<Arc<Run>>,
    pub latest: Option<LatestRun>,
    persistent: Option<Arc<Persistent>>,
    pub samplers: Samplers,
    pub sites: SiteRegistry,
    /// The latest. Few hosts check that call, and sizes are wrong without the rule.
    pub refused_rule: Option<String>,
}

/// What restarts and forked children keep. It is replaced whole, so a fork never finds it torn.
#[derive(Clone, Default)]
pub struct Persistent {
    pub declarations: Declarations,
    job: Option<JobIdentity>,
}

/// The run that is on, or else the last one.
#[derive(Clone)]
pub struct LatestRun {
    pub tally: SharedTally,
    pub trace: PathBuf,
}

pub struct Session {
    pub run: Arc<Run>,
    collector: Collector,
    pub trace: Arc<HeldFile>,
    ring_place: RingPlace,
}

impl Profiler {
    const fn new() -> Self {
        Self {
            session: None,
            stopped: Vec::new(),
            latest: None,
            persistent: None,
            samplers: Samplers::new(),
            sites: SiteRegistry::new(),
            refused_rule: None,
        }
    }

    /// For a forked child whose profiler another thread was changing. Sites and samplers go on
    /// working, since the old profiler is never dropped.
    ///
    /// # Safety
    /// No thread of this process is using the old profiler.
    pub unsafe fn rebuilt_in_child() -> Self {
        // SAFETY: the pointer is null or the old profiler's, which is replaced before it is freed.
        let persistent = unsafe { PERSISTENT.load(SeqCst).as_ref() };
        Self {
            persistent: persistent.cloned().map(Arc::new),
            ..Self::new()
        }
    }

    pub fn persistent(&self) -> Persistent {
        self.persistent.as_deref().cloned().unwrap_or_default()
    }

    pub fn set_persistent(&mut self, persistent: Persistent) {
        let persistent = Arc::new(persistent);
        PERSISTENT.store(Arc::as_ptr(&persistent).cast_mut(), SeqCst);
        self.persistent = Some(persistent);
    }

    pub fn start(
        &mut self,
        settings: Settings,
        rank: Option<u32>,
        at_exit: extern "C" fn(),
    ) -> Result<()> {
        if let Some(session) = &self.session {
            let path = session.trace.path();
            return Err(Error::state(match Run::is_paused() {
                true => format!("the run in {path:?} is waiting for `scopestats control`"),
                false => format!("profiling is already on, and goes on into {path:?}"),
            }));
        }
        let (mailbox, instances) = (Mailbox::new().ok().zip(Instances::new().ok()))
            .filter(|_| os::heap::prepare_for_runs())
            .ok_or_else(|| Error::system("out of memory"))?;
        record::prepare_threads()
            .map_err(|cause| Error::system(format!("cannot create a thread key: {cause}")))?;
        let (clock, clock_name) = match settings.clock {
            ClockChoice::None => (Clock::None, "none"),
            ClockChoice::Monotonic => (Clock::Monotonic, "monotonic"),
            ClockChoice::Auto => os::clock::counter_name()
                .map_or((Clock::Monotonic, "monotonic"), |name| {
                    (Clock::Counter, name)
                }),
        };
        let named = settings.job.as_deref().map(JobIdentity::named);
        let Persistent {
            mut declarations,
            job,
        } = self.persistent();
        declarations.forget_resizes();
        let mut job = named.or(job).unwrap_or_else(JobIdentity::detect);

        os::stderr::note_identity();
        // Taken before the files are made, so that the counter's rate is known by the first hook.
        let (origin, start_unix_ns) = (Anchor::now(), os::clock::unix_ns());
        let files = RunFiles::create(&settings, &mut job, rank)?;
        let info = RunInfo::this_process(&settings, &job, rank, clock_name, start_unix_ns);
        let run = Run::new(settings, clock, files.rings.clone(), mailbox, instances);
        run.declare(&declarations);
        let (collector, tally) = Collector::start(&files, info, &run.settings, origin)
            .inspect_err(|_| files.abandon())?;

        os::process::on_exit(at_exit);
        // SAFETY: the session holds the run, and after it `stopped` does, until it is unused.
        unsafe { run.turn_on() };
        self.set_persistent(Persistent {
            declarations,
            job: Some(job),
        });
        self.latest = Some(LatestRun {
            tally,
            trace: files.trace.path().into(),
        });
        self.session = Some(Session {
            run,
            collector,
            trace: files.trace,
            ring_place: files.place,
        });
        Ok(())
    }

    pub fn stop(&mut self, inside: &InLibrary) -> Result<()> {
        let Some(session) = self.session.take() else {
            return Ok(());
        };
        Run::turn_off();
        record::leave_run(inside);
        self.stopped.push(session.run.clone());
        let outcome = session.finish();
        if let Some(why) = (self.refused_rule.take()).filter(|_| IS_REFUSAL_UNREAD.load(SeqCst)) {
            os::stderr::warn(format!("a call of scopestats_set_rule failed: {why}"));
        }
        self.stopped.retain(|run| !run.is_unused());
        outcome
    }

    /// In a forked child the parent's runs have no collector and no mappings. They are leaked, since
    /// unmapping their addresses could hit what the child has put there.
    pub fn forget_parent(&mut self) {
        if let Some(session) = &self.session {
            session.trace.close();
            session.run.file.close_in_child();
        }
        std::mem::forget((
            self.session.take(),
            self.latest.take(),
            std::mem::take(&mut self.stopped),
        ));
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
            os::stderr::warn(&message);
            Err(Error::system(message))
        };
        if !collector.stop() {
            return unfinished(STUCK);
        }
        let checkpoint = checkpoint_of(&run.file);
        if !checkpoint.complete && checkpoint.error.is_none() {
            return unfinished("the collector ended early");
        }
        for warning in collect::closing_warnings(&run.file, &checkpoint, &run.settings) {
            os::stderr::warn(warning);
        }
        if let Err(error) = ring_place.remove(&run.file) {
            os::stderr::warn(error);
        }
        checkpoint
            .error
            .map_or(Ok(()), |error| Err(Error::system(error)))
    }
}

pub fn checkpoint_of(file: &RingFile) -> Checkpoint {
    file.header().checkpoint.read().unwrap_or_default()
}
