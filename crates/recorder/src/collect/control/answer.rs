//! The collector's side of a request.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::{MAX_REQUEST_BYTES, Request, request_file};
use crate::collect::journal::Journal;
use crate::collect::metadata;
use crate::collect::reader::RingReader;
use crate::collect::sink::{Reach, Sink};
use crate::config::{Filter, Mode};
use crate::record::Run;
use scopestats_analysis::write_aggregates;
use scopestats_model::error::Result;
use scopestats_model::values::Parsed;
use scopestats_os as os;

/// Answers the request that is waiting, if one is.
pub fn answer(reader: &mut RingReader<impl Sink>) -> Result<()> {
    let rings = reader.journal.file.clone();
    let ticket = rings.header().request.load(SeqCst);
    let is_ours = |run: &Arc<Run>| Arc::ptr_eq(&run.file, &rings);
    // A run that is starting will answer soon, and one that is stopping never.
    if ticket == 0 || Run::with_current(is_ours) != Some(true) {
        return Ok(());
    }
    // A request that can't be read or answered is the client's to report.
    if let Ok((file, request)) = take(&request_file(rings.path(), ticket)) {
        let outcome = match &request {
            Some(request) => obey(request, &mut reader.journal),
            None => Err("its library is too old to know that request".into()),
        };
        let wants_totals = matches!(request, Some(Request::Totals));
        match wants_totals {
            true => reader.catch_up()?,
            false => reader.report(Reach::Everything)?,
        }
        let _ = write_answer(
            &file,
            outcome.err(),
            wants_totals.then_some(&reader.journal),
        );
    }
    let _ = (rings.header().request).compare_exchange(ticket, 0, SeqCst, SeqCst);
    Ok(())
}

fn take(path: &Path) -> io::Result<(File, Option<Request>)> {
    let file = os::file::open_regular(path, true)?;
    if file.metadata()?.uid() != os::process::user_id() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let _ = fs::remove_file(path);
    let mut line = String::new();
    BufReader::new((&file).take(MAX_REQUEST_BYTES as u64)).read_line(&mut line)?;
    Ok((file, serde_json::from_str(&line).ok()))
}

fn obey(request: &Request, journal: &mut Journal) -> Parsed<()> {
    let changes = &mut journal.checkpoint.changes;
    match (request, changes.offs > changes.ons) {
        (Request::On, false) | (Request::Off, true) | (Request::Totals, _) => return Ok(()),
        (Request::On, true) => {
            changes.ons += 1;
            let holes = Run::with_current(|run| run.resume());
            changes.holes = changes.holes.saturating_add(holes.unwrap_or(0));
        }
        (Request::Off, false) => {
            changes.offs += 1;
            // A kill must not hide it.
            journal.write_checkpoint();
            journal.tally.lock().accumulator.expect_losses();
            Run::with_current(|run| run.pause());
        }
        (Request::Filter(text), _) => {
            let filter = Filter::parse(text).map_err(|why| format!("the filter {why}"))?;
            changes.filters = changes.filters.saturating_add(1);
            journal.write_checkpoint();
            journal
                .info
                .settings
                .show_filters(&filter, &journal.settings.exclude);
            journal.file.header().info.write(&journal.info);
            Run::with_current(|run| run.replace_filter(filter));
        }
        (Request::Trigger, _) if journal.settings.mode != Mode::Flight => {
            return Err("only a run with --scope-stats-mode flight has triggers".into());
        }
        (Request::Trigger, _) => journal.file.trigger(b"control"),
    }
    journal.write_checkpoint();
    Ok(())
}

fn write_answer(
    file: &File,
    refusal: Option<String>,
    totals_of: Option<&Journal>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, file);
    writeln!(out, "{}", serde_json::Value::from(refusal))?;
    if let Some(journal) = totals_of {
        out.write_all(&metadata::render_for_totals(journal))?;
        writeln!(out)?;
        let (totals, catalog) = journal.tally.lock().copy();
        write_aggregates(&mut out, &totals, &catalog)?;
    }
    out.flush()
}
