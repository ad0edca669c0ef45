//! The process's one profiler: what the C interface asks of it.
//!
//! An `InLibrary` argument shows that the thread's signals and hooks are held off.

mod process;
mod profiler;

use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

pub use self::process::enter;
use self::profiler::{
    IS_REFUSAL_UNREAD, LatestRun, PROFILER, Profiler, STUCK, Session, checkpoint_of,
};
use crate::abi::{SCOPESTATS_ADVANCED, SCOPESTATS_BASIC, Sampler, Site, Stats};
use crate::collect;
use crate::config::{Declarations, Level, Mode, Options};
use crate::record::{self, Run};
use crate::ring::{MAX_SITES, RingFile, StallTimeout, Wakeups};
use crate::snapshot::Snapshot;
use scopestats_model::error::{Error, Result};
use scopestats_model::{Kind, Writer};
use scopestats_os::{self as os, slot::InLibrary};

fn with_profiler<T>(_: &InLibrary, action: impl FnOnce(&mut Profiler) -> T) -> T {
    action(&mut PROFILER.lock())
}

fn environment() -> Options {
    Options::from_environment(|name| {
        std::env::var_os(name).filter(|_| !os::process::is_privileged())
    })
}

/// The level of the run that the environment asks for, as the C interface numbers it, or 0.
pub fn environment_level() -> Result<u32> {
    Ok(match environment().to_settings()?.map(|it| it.level) {
        None => 0,
        Some(Level::Basic) => SCOPESTATS_BASIC,
        Some(Level::Advanced) => SCOPESTATS_ADVANCED,
    })
}

/// Starts a run if the environment, overridden by `options`, asks for one.
pub fn start(options: &Options, inside: &InLibrary) -> Result<()> {
    let Some(settings) = environment().overridden_by(options).to_settings()? else {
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
    // Before our lock: these take the loader's, under which a constructor may be calling us.
    os::process::pin_library();
    os::thread::thread_local_bytes();
    with_profiler(inside, |profiler| {
        profiler.start(settings, rank, process::at_exit)
    })
}

pub fn stop(inside: &InLibrary) -> Result<()> {
    with_profiler(inside, |profiler| profiler.stop(inside))
}

pub fn flush(inside: &InLibrary) -> Result<()> {
    let error = wait_for(Wakeups::flush, inside)?.and_then(|file| checkpoint_of(&file).error);
    error.map_or(Ok(()), |error| Err(Error::system(error)))
}

/// Waits for the collector to take all that has been recorded. `None` while profiling is off.
fn wait_for(
    work: fn(&Wakeups, StallTimeout) -> bool,
    inside: &InLibrary,
) -> Result<Option<Arc<RingFile>>> {
    let file = with_profiler(inside, |profiler| {
        Some(profiler.session.as_ref()?.run.file.clone())
    });
    match file {
        Some(file) if !work(&file.wakeups, StallTimeout::OF_CALL) => Err(Error::system(STUCK)),
        file => Ok(file),
    }
}

/// Async-signal-safe. The host is likely to die next, so this waits a moment for the file.
pub fn fatal(reason: &[u8]) {
    Run::with_current(|run| {
        if run.file.header().latch_fatal(reason, record::tid_in(run)) {
            run.file.wakeups.flush(StallTimeout::OF_FATAL);
        }
    });
}

/// Async-signal-safe. It does nothing outside flight mode.
pub fn trigger(reason: &[u8]) {
    Run::with_current(|run| {
        if run.settings.mode == Mode::Flight {
            run.file.trigger(reason);
        }
    });
}

pub fn declare(group: &CStr, name: &str, kind: Kind, unit: &str, inside: &InLibrary) -> Result<()> {
    let group = group_number(group)?;
    change_declarations(inside, |all| all.declare(group, name, kind, unit))
}

pub fn set_capacity(name: &str, ring: u32, capacity: u64, inside: &InLibrary) -> Result<()> {
    change_declarations(inside, |all| all.set_capacity(name, ring, capacity))
}

pub fn set_rule(name: &str, key: &str, value: &str, inside: &InLibrary) -> Result<()> {
    change_declarations(inside, |all| all.set_rule(name, key, value)).inspect_err(|why| {
        with_profiler(inside, |it| it.refused_rule = Some(why.to_string()));
        IS_REFUSAL_UNREAD.store(true, SeqCst);
    })
}

/// A host that reads its errors needs no warning of them.
pub fn note_error_read() {
    IS_REFUSAL_UNREAD.store(false, SeqCst);
}

fn change_declarations(
    inside: &InLibrary,
    change: impl FnOnce(&mut Declarations) -> Result<()>,
) -> Result<()> {
    with_profiler(inside, |profiler| {
        let mut persistent = profiler.persistent();
        change(&mut persistent.declarations)?;
        if let Some(session) = &profiler.session {
            session.run.declare(&persistent.declarations);
        }
        profiler.set_persistent(persistent);
        Ok(())
    })
}

/// # Safety
/// As for [`record::Samplers::set`].
pub unsafe fn set_sampler(
    group: &CStr,
    sampler: Sampler,
    context: *mut c_void,
    inside: &InLibrary,
) -> Result<()> {
    let group = group_number(group)?;
    // SAFETY: the caller's promise is passed on.
    with_profiler(inside, |profiler| unsafe {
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
    inside: &InLibrary,
) -> Result<*const Site> {
    group_number(group)?;
    let site = with_profiler(inside, |profiler| {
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

pub fn stats(inside: &InLibrary) -> Result<Stats> {
    with_session(inside, |Session { run, .. }| {
        let checkpoint = checkpoint_of(&run.file);
        Stats {
            size: size_of::<Stats>() as u32,
            threads: run.thread_count(),
            total: checkpoint.total(),
            dropped: checkpoint.dropped,
            waited_ns: run.file.header().waited_ns(),
            file_bytes: checkpoint.file_bytes(),
            ring_bytes: run.ring_bytes(),
        }
    })
}

pub fn snapshot(inside: &InLibrary) -> Result<Snapshot> {
    wait_for(Wakeups::update, inside)?;
    let (latest, is_on) = with_profiler(inside, |it| (it.latest.clone(), it.session.is_some()));
    let LatestRun { tally, trace, .. } =
        latest.ok_or_else(|| Error::state("this process has no run to summarise"))?;
    let writer = if is_on { Writer::Alive } else { Writer::Gone };
    Ok(Snapshot::new(
        tally.lock().snapshot(trace.display().to_string(), writer),
    ))
}

pub fn reset_summary(inside: &InLibrary) -> Result<()> {
    wait_for(Wakeups::update, inside)?;
    let parts = with_profiler(inside, |it| {
        Some((it.latest.clone()?, it.session.as_ref()?.run.file.clone()))
    });
    if let Some((LatestRun { tally, .. }, file)) = parts {
        tally.lock().reset(&file);
    }
    Ok(())
}

pub fn trace_path(inside: &InLibrary) -> Result<PathBuf> {
    with_session(inside, |session| session.trace.path().into())
}

fn with_session<T>(inside: &InLibrary, read: impl FnOnce(&Session) -> T) -> Result<T> {
    let found = with_profiler(inside, |profiler| profiler.session.as_ref().map(read));
    found.ok_or_else(|| Error::state("profiling is off"))
}

fn group_number(name: &CStr) -> Result<usize> {
    record::group_named(name.to_bytes())
        .map_err(|why| Error::refused(format!("group {name:?} {why}")))
}
