//! Writes a command's output file.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use scopestats_model::error::Failure;
use scopestats_reader::Error;
use scopestats_text::escape;

/// Replaces `path` only once all is written, so a failure leaves an earlier file whole.
/// `-` is stdout.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), Error>,
) -> Result<(), Failure> {
    let fill = |file: &mut (dyn Write + Send)| {
        let mut out = BufWriter::with_capacity(256 << 10, file);
        contents(&mut out)?;
        Ok(out.flush()?)
    };
    let outcome = if path == Path::new("-") {
        fill(&mut io::stdout())
    } else if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        File::create(path)
            .map_err(Error::from)
            .and_then(|mut device| fill(&mut device))
    } else {
        replace(
            &path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            fill,
        )
    };
    match outcome {
        Err(Error::Visitor(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(Error::Visitor(error)) => {
            Err(format!("cannot write {}: {error}", path.display()).into())
        }
        other => Ok(other?),
    }
}

/// Prints the name of a file that was written, unless that is stdout.
pub fn announce(path: &Path) -> Result<(), Failure> {
    if path == Path::new("-") {
        return Ok(());
    }
    crate::print(|out, _| writeln!(out, "{}", escape(&path.to_string_lossy())))
}

fn replace(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), Error>,
) -> Result<(), Error> {
    let permissions =
        fs::metadata(path).map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut draft = (tempfile::Builder::new()
        .prefix(".scopestats-")
        .permissions(permissions))
    .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    fill(draft.as_file_mut())?;
    draft.persist(path).map_err(io::Error::from)?;
    Ok(())
}
