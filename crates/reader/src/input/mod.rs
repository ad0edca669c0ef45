//! A file or a pipe to read.

mod decode;
mod encoding;
pub(crate) mod parts;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tempfile::TempPath;

use self::decode::decode;
pub use self::decode::decode_text;
use self::encoding::Stream;
use self::parts::Parts;
use crate::error::{Error, Problem};
use crate::extent::{Extent, Text};
use crate::first_line;
use scopestats_model::{Meta, Run, Writer, totals_beside};

/// Holds the whole of line 1.
const HEAD_BYTES: u64 = 64 << 10;
const TORN_LINE_RETRIES: usize = 5;
const TORN_LINE_PAUSE: Duration = Duration::from_millis(10);

enum Origin {
    Stdin,
    File(PathBuf),
    Spooled(TempPath),
}

pub struct Input {
    pub name: String,
    /// The caller sets this, since only the recorder knows its rings.
    pub writer: Writer,
    origin: Origin,
    /// Only once [`Self::keep_text`] has been called.
    text: Option<Text>,
}

impl Input {
    pub(crate) fn stdin() -> Self {
        Self {
            name: "stdin".to_owned(),
            writer: Writer::Gone,
            origin: Origin::Stdin,
            text: None,
        }
    }

    pub(crate) fn file(path: PathBuf) -> Self {
        Self {
            name: path.display().to_string(),
            writer: Writer::Gone,
            origin: Origin::File(path),
            text: None,
        }
    }

    /// A copy of what a living process has said of its run.
    pub fn of_live_run(name: String, text: &mut dyn Read) -> io::Result<Self> {
        let (writer, origin) = (Writer::Alive, Origin::Spooled(spool(text)?));
        Ok(Self {
            name,
            writer,
            origin,
            text: None,
        })
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Stdin => None,
            Origin::File(path) => Some(path),
            Origin::Spooled(path) => Some(path),
        }
    }

    pub(crate) fn new_run(&self) -> Run {
        Run {
            source: self.name.clone(),
            writer: self.writer,
            ..Run::default()
        }
    }

    /// `None` for a pipe.
    pub fn size(&self) -> Option<u64> {
        let metadata = fs::metadata(self.path()?).ok()?;
        metadata.is_file().then_some(metadata.len())
    }

    /// Copies a pipe to a temporary file, so that it can be read twice.
    pub fn make_rereadable(&mut self) -> Result<(), Error> {
        if self.size().is_none() {
            self.origin = Origin::Spooled(self.spool().map_err(|e| Problem::Io(e).of(&self.name))?);
        }
        Ok(())
    }

    /// From now on a visitor is told of each [`Extent`]. An input that is compressed, or is no
    /// plain file for another reason, is first copied to a temporary one.
    pub fn keep_text(&mut self) -> Result<(), Error> {
        self.make_rereadable()?;
        self.text = Some(self.text().map_err(|problem| problem.of(&self.name))?);
        Ok(())
    }

    pub(crate) fn text(&self) -> Result<Text, Problem> {
        let mut file = File::open(self.path().ok_or(Problem::Empty)?)?;
        // Its own recorder writes it plainly, and may rewrite line 1 between two looks.
        if self.writer != Writer::Alive {
            let (mut text, mut head) = (self.open()?.0, Vec::new());
            let outcome = (&mut text).take(HEAD_BYTES).read_to_end(&mut head);
            if head != settled_head(&mut file)? {
                file = tempfile::tempfile()?;
                file.write_all(&head)?;
                // A decompressor's error has no code. Reading the input reports it.
                match outcome.and_then(|_| io::copy(&mut text, &mut file)) {
                    Err(error) if error.raw_os_error().is_some() => return Err(error.into()),
                    _ => {}
                }
            }
        }
        Ok(Text::Held(Arc::new(file)))
    }

    pub(crate) fn extent(&self, bytes: Range<u64>) -> Option<Extent> {
        let text = self.text.clone()?;
        Some(Extent { text, bytes })
    }

    fn copy_of_totals(&self) -> Option<Self> {
        let mut totals = Self::file(Some(totals_beside(self.path()?)).filter(|it| it.is_file())?);
        totals.origin = Origin::Spooled(totals.spool().ok()?);
        Some(totals)
    }

    /// A copy of its totals, if it needs them and they are beside it.
    pub(crate) fn totals_beside(&self) -> Option<Self> {
        // A copy, since the run removes the file when it stops.
        let totals = self.copy_of_totals()?;
        let meta = self.meta().filter(Meta::is_selection)?;
        (totals.meta()?.process() == meta.process()).then_some(totals)
    }

    fn spool(&self) -> io::Result<TempPath> {
        spool(&mut self.open_bytes()?)
    }

    /// Returns the text, and a running count of the input's bytes that have been read.
    pub(crate) fn open(&self) -> Result<(Stream, Arc<AtomicU64>), Problem> {
        let count = Arc::new(AtomicU64::new(0));
        let counted = Counted {
            stream: self.open_bytes()?,
            count: count.clone(),
        };
        Ok((decode(Box::new(counted))?, count))
    }

    fn open_bytes(&self) -> io::Result<Stream> {
        let Some(path) = self.path() else {
            return Ok(Box::new(io::stdin()));
        };
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Ok(Box::new(file));
        }
        let (parts, head) = (Parts::open(path), settled_head(&mut file)?);
        let rest = match parts.follow(&head) {
            true => parts.into_stream(),
            false => Box::new(file),
        };
        Ok(Box::new(Cursor::new(head).chain(rest)))
    }

    /// Line 1, as it is now.
    pub fn meta(&self) -> Option<Meta> {
        let mut lines = BufReader::new(self.open().ok()?.0.take(HEAD_BYTES)).split(b'\n');
        lines.find_map(|line| first_line::meta(&line.ok()?))
    }
}

fn spool(bytes: &mut dyn Read) -> io::Result<TempPath> {
    let mut copy = tempfile::NamedTempFile::new()?;
    io::copy(bytes, &mut copy)?;
    Ok(copy.into_temp_path())
}

/// The inputs that one RUN argument means.
#[derive(Default)]
pub struct Found {
    pub inputs: Vec<Input>,
    /// The names of a folder's other traces: those of earlier jobs, and the user's copies.
    pub left_out: Vec<String>,
}

pub fn uncompressed_name(name: &str) -> &str {
    (name.strip_suffix(".gz").or(name.strip_suffix(".zst"))).unwrap_or(name)
}

/// Reads the start of a file whose line 1 may be in the middle of being rewritten.
fn settled_head(file: &mut File) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    for _ in 0..TORN_LINE_RETRIES {
        head.clear();
        file.rewind()?;
        (&*file).take(HEAD_BYTES).read_to_end(&mut head)?;
        let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
        if !line.starts_with(first_line::META_START) || first_line::meta(line).is_some() {
            break;
        }
        std::thread::sleep(TORN_LINE_PAUSE);
    }
    Ok(head)
}

struct Counted {
    stream: Stream,
    count: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
