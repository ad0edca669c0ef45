//! Finishes the trace of a dead process from its ring file.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::checkpoint::TotalsPlace;
use super::clock::RunClock;
use super::folder::paths::{RingPlace, rings_beside};
use super::folder::{Liveness, Trace};
use super::journal::Journal;
use super::metadata::{self, RunInfo};
use super::reader::RingReader;
use super::sink::summary::SummarySink;
use super::sink::trace::TraceSink;
use super::sink::trace::capped::Capped;
use super::sink::whole::Whole;
use super::sink::with_totals::WithTotals;
use super::sink::with_totals::resumed::ReadTotals;
use super::sink::{Reach, RecordSink, SavedCounts, Sink, with_totals};
use crate::config::{Declarations, Mode};
use crate::ring::RingFile;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

pub struct Recovered {
    /// The records that the rings added.
    pub added: u64,
    pub total: u64,
    /// What was wrong with the ring file, and where it has been kept.
    pub damage: Option<(String, PathBuf)>,
}

/// What line 1 can tell if the ring file can't.
#[derive(Deserialize)]
struct Metadata {
    #[serde(flatten)]
    info: RunInfo,
    dropped: u64,
    total: u64,
}

/// `None` if there is no ring file, and so nothing to do.
pub fn recover(trace_path: &Path, read_totals: ReadTotals) -> Result<Option<Recovered>> {
    let rings_path = rings_beside(trace_path);
    if rings_path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let found = Trace::at(trace_path.into());
    let is_lost = (rings_path.metadata()).is_err_and(|cause| cause.kind() == ErrorKind::NotFound);
    match found.liveness() {
        Liveness::Alive => return Err(still_written(&found)),
        Liveness::Unknown => return Err(out_of_sight(&found, is_lost)),
        Liveness::Ended => {}
    }
    let trace =
        os::file::open_regular(trace_path, true).map_err(Error::file("open", trace_path))?;
    if is_lost {
        return give_up_lost_rings(&trace, &found).map(|()| None);
    }
    let line: Option<Metadata> = metadata::read(&trace);
    let mut damage = Vec::new();
    let rings = RingFile::reopen(&rings_path, &mut damage).map_err(|cause| match cause.kind() {
        ErrorKind::WouldBlock => still_written(&found),
        _ => Error::file("use", &rings_path)(cause),
    })?;
    let info = identify(&rings, line.as_ref(), trace_path)?;
    let saved = line.map_or_else(SavedCounts::default, |line| SavedCounts {
        total: line.total,
        dropped: line.dropped,
    });
    let trace = HeldFile::hold(trace, trace_path).map_err(Error::file("open", trace_path))?;
    let (trace, rings) = (Arc::new(trace), Arc::new(rings));
    let (added, total) = read_rest(&trace, &rings, info, saved, read_totals, &mut damage)?;
    // The rings are the only other copy, so the trace must be on the disk before they go.
    trace
        .with(File::sync_data)
        .map_err(Error::file("write", trace_path))?;

    let damage = if damage.is_empty() {
        RingPlace::beside(trace_path).remove(&rings)?;
        None
    } else {
        let kept = trace_path.with_extension("rings.damaged");
        fs::rename(&rings_path, &kept).map_err(Error::file("rename", &rings_path))?;
        Some((damage.join("; "), kept))
    };
    Ok(Some(Recovered {
        added,
        total,
        damage,
    }))
}

/// Resumes the sink, and gives it what the buffers still hold. Returns how many records that added,
/// and the run's total.
fn read_rest(
    trace: &Arc<HeldFile>,
    rings: &Arc<RingFile>,
    info: RunInfo,
    saved: SavedCounts,
    read_totals: ReadTotals,
    damage: &mut Vec<String>,
) -> Result<(u64, u64)> {
    let clock = RunClock::restore(&info.clock, rings.header());
    let (mode, max_size) = (info.settings.mode, info.settings.max_size);
    let mut journal = Journal::resume(rings.clone(), info);
    let (file, path) = (trace.clone(), trace.path());
    if mode == Mode::Summary || max_size.is_none() {
        let resume = match mode {
            Mode::Summary => SummarySink::resume,
            _ => TraceSink::resume,
        };
        let sink = resume(file, &mut journal, saved, damage)?;
        return read_into(sink, journal, clock, damage, |it| recover_totals(it, path));
    }
    let sink = Capped::resume(file, &mut journal, saved, damage)?;
    if journal.checkpoint.totals != TotalsPlace::Beside {
        return read_into(sink, journal, clock, damage, |it| recover_totals(it, path));
    }
    let sink = WithTotals::resumed(sink, path)?;
    read_into(sink, journal, clock, damage, |reader| {
        let (sink, journal) = reader.informed_sink()?;
        sink.catch_up(path, read_totals, journal)?;
        // In turns, so that the last records of every thread are among those that stay.
        while reader.pass(Reach::OneBatch)? {}
        Ok(())
    })
}

fn recover_totals(reader: &mut RingReader<impl RecordSink>, trace: &Path) -> Result<()> {
    let (sink, journal) = reader.informed_sink()?;
    with_totals::recover(sink, trace, journal)
}

/// `start` deals with what is older than the buffers' records.
fn read_into<S: Sink>(
    sink: S,
    mut journal: Journal,
    clock: Option<RunClock>,
    damage: &mut Vec<String>,
    start: impl FnOnce(&mut RingReader<S>) -> Result<()>,
) -> Result<(u64, u64)> {
    if clock.is_none() && journal.file.buffer_count() > 0 {
        damage.push("its clock is damaged, so the recovered records have no times".into());
    }
    let declarations = &journal.file.header().declarations;
    if declarations.generation() != 0 && declarations.read::<Declarations>().is_none() {
        damage.push("its resource declarations are damaged".into());
    }
    if !damage.is_empty() {
        journal.checkpoint.fail_for_damage(&damage.join("; "));
    }
    let before = journal.checkpoint.position();
    let mut reader = RingReader::new(journal, clock.unwrap_or(RunClock::UNKNOWN), sink);
    start(&mut reader)?;
    reader.finish(|checkpoint| checkpoint.recovered = !checkpoint.complete)?;
    damage.extend(reader.damage());
    let checkpoint = &reader.journal.checkpoint;
    Ok((checkpoint.position() - before, checkpoint.total()))
}

/// The storage that the link leads to went with a reboot or a container.
fn give_up_lost_rings(file: &File, trace: &Trace) -> Result<()> {
    let link = rings_beside(&trace.path);
    let remove_link = || fs::remove_file(&link).map_err(Error::file("remove", &link));
    if trace.is_finished() {
        return remove_link();
    }
    let target = fs::read_link(&link).unwrap_or_default();
    keep_whole_lines(file).map_err(Error::file("repair", &trace.path))?;
    remove_link()?;
    Err(Error::refused(format!(
        "{target:?} is gone, and the run's last records with it; the trace keeps its whole lines"
    )))
}

fn keep_whole_lines(trace: &File) -> io::Result<()> {
    let len = Whole::of_trace(trace)?.len;
    trace.set_len(len.min(trace.metadata()?.len()))
}

fn still_written(Trace { path, owner, .. }: &Trace) -> Error {
    let process = match owner.pid {
        0 => "its process".into(),
        pid => format!("process {pid}"),
    };
    Error::refused(format!(
        "{path:?} is still being written: {process} is alive, or another recover is at work"
    ))
}

fn out_of_sight(Trace { path, owner, .. }: &Trace, is_lost: bool) -> Error {
    let rings = rings_beside(path);
    let place = match owner.host == RunInfo::this_host() {
        true => "another container or machine with this host's name".into(),
        false => format!("host {:?}", owner.host),
    };
    let process = format!("process {} may still be running", owner.pid);
    Error::refused(match RingFile::is_in_use(&rings) {
        _ if is_lost => format!(
            "{rings:?} is on the storage of {place}, where {process}; run recover there, \
             or remove that link if the storage is gone"
        ),
        Err(cause) => return Error::file("use", &rings)(cause),
        Ok(_) => format!(
            "{process} on {place}, and its lock on {rings:?} would not show here; run recover \
             there, or on a local copy of the trace and the ring file"
        ),
    })
}

/// Recovery cuts the trace, so the two files must be shown to belong together.
fn identify(rings: &RingFile, line: Option<&Metadata>, trace: &Path) -> Result<RunInfo> {
    let run_of = |info: &RunInfo| (info.pid, info.start_unix_ns);
    match (rings.header().info.read_or_earlier::<RunInfo>(), line) {
        (Some(info), Some(line)) if run_of(&info) != run_of(&line.info) => Err(Error::refused(
            format!("{:?} belongs to another run than {trace:?}", rings.path()),
        )),
        (Some(info), _) => Ok(info),
        (None, Some(line)) => Ok(line.info.clone()),
        (None, None) => Err(Error::refused(format!(
            "neither {trace:?} nor its ring file says which run it is; the run may never have started"
        ))),
    }
}
