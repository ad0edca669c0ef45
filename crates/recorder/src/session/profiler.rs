//! Starting and stopping runs, and what lasts from one to the next.

use std::path::PathBuf;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use super::process::at_exit;
use super::{STUCK, checkpoint_of};
use crate::collect::{self, About, Anchor, Claim, Collector, Drain, Job, RingPlace, SharedTally};
use crate::config::{ClockChoice, Declarations, Settings};
use crate::record::{self, Clock, Mailbox, Muted, Run, Samplers, SiteRegistry};
use scopestats_model::error::{Error, Result};
use scopestats_os as os;
use scopestats_os::file::HeldFile;
use scopestats_os::lock::ForkLock;

pub static PROFILER: ForkLock<Profiler> = ForkLock::new(Profiler::new());
/// The profiler's own `lasting`, for a forked child that can't trust the rest of it.
static LASTING: AtomicPtr<Lasting> = AtomicPtr::new(ptr::null_mut());

pub struct Profiler {
    pub session: Option<Session>,
    /// Runs that some thread may still be in.
    stopped: Vec<Arc<Run>>,
    pub latest: Option<Latest>,
    lasting: Option<Arc<Lasting>>,
    pub samplers: Samplers,
    pub sites: SiteRegistry,
}

/// What restarts and forked children keep. It is replaced whole, so a fork never finds it torn.
#[derive(Clone, Default)]
pub struct Lasting {
    pub declarations: Declarations,
    job: Option<Job>,
}

/// The run that is on, or else the last one.
#[derive(Clone)]
pub struct Latest {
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
            lasting: None,
            samplers: Samplers::new(),
            sites: SiteRegistry::new(),
        }
    }

    /// For a forked child whose profiler another thread was changing. Sites and samplers go on
    /// working, since the old profiler is never dropped.
    pub fn salvaged() -> Self {
        // SAFETY: the pointer is null or the old profiler's, which is replaced before it is freed.
        let lasting = unsafe { LASTING.load(SeqCst).as_ref() };
        Self {
            lasting: lasting.cloned().map(Arc::new),
            ..Self::new()
        }
    }

    pub fn lasting(&self) -> Lasting {
        self.lasting.as_deref().cloned().unwrap_or_default()
    }

    pub fn set_lasting(&mut self, lasting: Lasting) {
        let lasting = Arc::new(lasting);
        LASTING.store(Arc::as_ptr(&lasting).cast_mut(), SeqCst);
        self.lasting = Some(lasting);
    }

    pub fn start(&mut self, settings: Settings, rank: Option<u32>) -> Result<()> {
        if let Some(session) = &self.session {
            let path = session.trace.path();
            return Err(Error::refused(format!(
                "profiling is already on, and goes on into {path:?}"
            )));
        }
        let mailbox = (Mailbox::new().ok())
            .filter(|_| os::heap::prepare_for_runs())
            .ok_or_else(|| Error::refused("out of memory"))?;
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
        let Lasting {
            mut declarations,
            job,
        } = self.lasting();
        declarations.forget_resizes();
        let mut job = named.or(job).unwrap_or_else(Job::detect);

        os::stderr::note_identity();
        // Taken before the files are made, so that the counter's rate is known by the first hook.
        let (origin, start_unix_ns) = (Anchor::now(), os::clock::unix_ns());
        let claim = Claim::new(&settings, &mut job, rank)?;
        let about = About::this_process(&settings, &job, rank, clock_name, start_unix_ns);
        let run = Run::new(settings, clock, claim.rings.clone(), mailbox);
        run.declare(&declarations);
        let (tally, collector) =
            Drain::start(claim.rings.clone(), claim.trace.clone(), about, origin)
                .and_then(|drain| {
                    Ok((
                        drain.tally.clone(),
                        Collector::spawn(drain, claim.rings.clone())?,
                    ))
                })
                .inspect_err(|_| claim.abandon())?;

        os::process::on_exit(at_exit);
        // SAFETY: the session holds the run, and after it `stopped` does, until it is deserted.
        unsafe { run.turn_on() };
        self.set_lasting(Lasting {
            declarations,
            job: Some(job),
        });
        self.latest = Some(Latest {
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

    pub fn stop(&mut self, muted: &Muted) -> Result<()> {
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
            Err(Error::refused(message))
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
            .map_or(Ok(()), |error| Err(Error::refused(error)))
    }
}
