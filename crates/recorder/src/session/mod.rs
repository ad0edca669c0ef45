//! The process's one profiler: what the C interface asks of it.
//!
//! A `Muted` argument shows that the thread's signals and hooks are held off.

mod process;
mod profiler;

use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::sync::Arc;

pub use self::process::enter;
use self::profiler::{Latest, PROFILER, Profiler, Session};
use crate::abi::{Sampler, Site, Stats};
use crate::collect::{self, Checkpoint};
use crate::config::{Declarations, Kind, Options};
use crate::record::{self, Muted, Run};
use crate::ring::{MAX_SITES, Patience, RingFile};
use crate::snapshot::Snapshot;
use scopestats_model::Writer;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;

const STUCK: &str = "the collector has made no progress for 10 s";

fn with_profiler<T>(_: &Muted, action: impl FnOnce(&mut Profiler) -> T) -> T {
    action(&mut PROFILER.lock())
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
    // Before our lock: these take the loader's, under which a constructor may be calling us.
    os::process::pin_library();
    os::thread::thread_local_bytes();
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

pub fn set_rule(name: &str, key: &str, value: &str, muted: &Muted) -> Result<()> {
    change_declarations(muted, |all| all.set_rule(name, key, value))
}

fn change_declarations(
    muted: &Muted,
    change: impl FnOnce(&mut Declarations) -> Result<()>,
) -> Result<()> {
    with_profiler(muted, |profiler| {
        let mut lasting = profiler.lasting();
        change(&mut lasting.declarations)?;
        if let Some(session) = &profiler.session {
            session.run.declare(&lasting.declarations);
        }
        profiler.set_lasting(lasting);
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
    let Latest { tally, trace, .. } =
        latest.ok_or_else(|| Error::refused("this process has no run to summarise"))?;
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
