//! Finishes the trace of a dead process from its ring file.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::checkpoint::SavedTimes;
use super::decode::{Clock, Times};
use super::folder::{Liveness, RingPlace, Trace, rings_beside};
use super::lines::count_records;
use super::metadata::{self, LINE_BYTES};
use super::summary_file::draft_beside;
use super::timeline::Timeline;
use super::{About, Checkpoint, Drain};
use crate::config::{Declarations, Mode};
use crate::ring::{Loss, RingFile};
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
    about: About,
    dropped: u64,
    total: u64,
}

/// `None` if there is no ring file, and so nothing to do.
pub fn recover(trace_path: &Path) -> Result<Option<Recovered>> {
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
    let about = identify(&rings, line.as_ref(), trace_path)?;

    if about.settings.mode == Mode::Summary {
        let _ = fs::remove_file(draft_beside(trace_path));
        fall_back_to_saved(&rings, &trace, line.as_ref())
            .map_err(Error::file("repair", trace_path))?;
    }
    let checkpoint = rewind(
        &rings,
        &trace,
        line.map_or(0, |line| line.dropped),
        &mut damage,
    )
    .map_err(Error::file("repair", trace_path))?;
    let times = saved_times(&rings, &about, &mut damage);
    let declarations = &rings.header().declarations;
    if declarations.generation() != 0 && declarations.read::<Declarations>().is_none() {
        damage.push("its resource declarations are damaged".into());
    }

    let (rings, before) = (Arc::new(rings), checkpoint.written);
    let trace = HeldFile::hold(trace, trace_path).map_err(Error::file("open", trace_path))?;
    let trace = Arc::new(trace);
    let mut drain = Drain::resume(rings.clone(), trace.clone(), about, checkpoint, times);
    if !damage.is_empty() {
        drain
            .checkpoint
            .fail(&format!("the ring file is damaged: {}", damage.join("; ")));
    }
    drain.finish()?;
    damage.extend(drain.damage());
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
    let (added, total) = (drain.checkpoint.written - before, drain.checkpoint.total());
    Ok(Some(Recovered {
        added,
        total,
        damage,
    }))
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
    let (len, _) = count_whole_lines(trace)?;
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
    let place = match owner.host == About::this_host() {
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
fn identify(rings: &RingFile, line: Option<&Metadata>, trace: &Path) -> Result<About> {
    let run_of = |about: &About| (about.pid, about.start_unix_ns);
    match (rings.header().about.read_or_earlier::<About>(), line) {
        (Some(about), Some(line)) if run_of(&about) != run_of(&line.about) => Err(Error::refused(
            format!("{:?} belongs to another run than {trace:?}", rings.path()),
        )),
        (Some(about), _) => Ok(about),
        (None, Some(line)) => Ok(line.about.clone()),
        (None, None) => Err(Error::refused(format!(
            "neither {trace:?} nor its ring file says which run it is; the run may never have started"
        ))),
    }
}

/// Summary mode: turns the checkpoint into one of the file as it was last saved. From there on it
/// is a trace like any other, and takes the rings' records as plain lines.
fn fall_back_to_saved(rings: &RingFile, trace: &File, line: Option<&Metadata>) -> io::Result<()> {
    let document = &rings.header().checkpoint;
    let Some(taken) = document
        .read::<Checkpoint>()
        .filter(|it| it.is_ahead_of_file)
    else {
        return Ok(());
    };
    let (total, dropped) = line.map_or((0, 0), |line| (line.total, line.dropped));
    let unsaved = taken.total().saturating_sub(total);
    document.write(&Checkpoint {
        file_len: trace.metadata()?.len().max(LINE_BYTES as u64),
        written: total.saturating_sub(dropped),
        dropped,
        is_ahead_of_file: false,
        unsaved,
        complete: taken.complete && unsaved == 0,
        ..taken
    });
    Ok(())
}

/// Brings the trace and the rings to the last checkpoint.
fn rewind(
    rings: &RingFile,
    trace: &File,
    dropped: u64,
    damage: &mut Vec<String>,
) -> io::Result<Checkpoint> {
    let header = rings.header();
    let len = trace.metadata()?.len();
    let saved: Option<Checkpoint> = header.checkpoint.read();
    if let Some((index, cursor)) = saved.as_ref().and_then(|saved| saved.ring)
        && let Some(ring) = rings.ring(index)
    {
        ring.advance(cursor);
    }
    let checkpoint = match saved {
        Some(saved) if saved.file_len <= len.max(LINE_BYTES as u64) => saved,
        // As after a power cut, which may keep the rings' pages and lose the trace's.
        Some(saved) => {
            let (file_len, written) = count_whole_lines(trace)?;
            let dropped = saved.total().saturating_sub(written);
            let mut shorter = Checkpoint {
                file_len,
                written,
                dropped,
                complete: false,
                ..saved
            };
            shorter.fail("the end of the trace was missing, and is counted as dropped");
            shorter
        }
        None => {
            damage
                .push("its checkpoint is damaged, so one batch of records may be repeated".into());
            let (file_len, written) = count_whole_lines(trace)?;
            let losses_reported = Loss::ALL.map(|why| header.losses(why));
            Checkpoint {
                file_len,
                written,
                dropped,
                losses_reported,
                ..Checkpoint::default()
            }
        }
    };
    header.checkpoint.write(&checkpoint);
    trace.set_len(checkpoint.file_len)?;
    Ok(checkpoint)
}

/// Where the last whole line ends, and how many records come before that.
fn count_whole_lines(mut trace: &File) -> io::Result<(u64, u64)> {
    let (mut len, mut records) = (trace.seek(SeekFrom::Start(LINE_BYTES as u64))?, 0);
    let (mut reader, mut line) = (BufReader::new(trace), Vec::new());
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        (len, records) = (len + line.len() as u64, records + count_records(&line));
        line.clear();
    }
    Ok((len, records))
}

fn saved_times(rings: &RingFile, about: &About, damage: &mut Vec<String>) -> Times {
    let document = &rings.header().times;
    match document.read_or_earlier::<SavedTimes>() {
        Some(SavedTimes { origin_ns, ends }) => {
            let clock = Clock::named(&about.clock, || Some(Timeline::extended(ends)));
            Times { clock, origin_ns }
        }
        None => {
            if rings.rings().next().is_some() {
                damage.push("its clock is damaged, so the recovered records have no times".into());
            }
            Times {
                clock: Clock::None,
                origin_ns: 0,
            }
        }
    }
}
