//! The names of the files in an output folder.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::ring::RingFile;
use scopestats_model::error::{Error, Result};
use scopestats_model::{Format, STEM, SortRows, is_trace_name, parts_beside, totals_beside};

/// The start of the name of a ring file that is not beside its trace.
pub const RINGS_PREFIX: &str = "scopestats-";

pub fn stem_of_rank(rank: u32) -> String {
    format!("{STEM}.rank{rank}")
}

/// How records are to be added to this trace. Readers go by the contents, which may be mixed.
pub fn format_of(trace: &Path) -> Format {
    let name = trace.file_name().unwrap_or_default().to_string_lossy();
    Format::split(&name).map_or(Format::Jsonl, |(_, format)| format)
}

pub fn rings_beside(trace: &Path) -> PathBuf {
    trace.with_extension("rings")
}

/// Moves what an unfinished run has beside its trace, but for the ring file.
pub fn move_side_files(from: &Path, to: &Path) {
    for beside in [totals_beside, parts_beside] {
        let _ = fs::rename(beside(from), beside(to));
    }
}

pub fn remove_side_files(trace: &Path) {
    let _ = fs::remove_file(totals_beside(trace));
    let _ = fs::remove_dir_all(parts_beside(trace));
}

/// The traces in a folder, the plainest name first.
pub fn traces_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut names: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.file_name())
        .collect();
    names.retain(|name| name.to_str().is_some_and(is_trace_name));
    names.sort_rows_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// The name beside the trace: the ring file's own, or a link to it.
pub struct RingPlace(pub(super) PathBuf);

impl RingPlace {
    pub fn beside(trace: &Path) -> Self {
        Self(rings_beside(trace))
    }

    pub fn remove(&self, rings: &RingFile) -> Result<()> {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let is_link = self.0.is_symlink() && identity(&self.0) == identity(rings.path());
        rings
            .remove()
            .map_err(Error::file("remove", rings.path()))?;
        if is_link {
            fs::remove_file(&self.0).map_err(Error::file("remove", &self.0))?;
        }
        Ok(())
    }

    /// For the rings of another process, which hold nothing that is needed.
    pub(super) fn discard(&self) {
        let is_ours = |target: &PathBuf| {
            let name = target.file_name().and_then(|name| name.to_str());
            name.is_some_and(|it| it.starts_with(RINGS_PREFIX) && it.ends_with(".rings"))
                && RingFile::is_in_use(target).is_ok_and(|is_in_use| !is_in_use)
        };
        // A link that someone has planted must not cost another run its records.
        let target = fs::read_link(&self.0).ok();
        if let Some(target) = target.filter(|it| is_ours(it) && !RingFile::has_segments(it)) {
            let _ = fs::remove_file(target);
        }
        let _ = fs::remove_file(&self.0);
    }
}
