//! The streaming reader of jsonl traces: this project's, simpler's from version 4 on, and `aiperf`'s.
//!
//! `find` finds the `inputs`, and `decode` makes UTF-8 lines of each. `pipeline` cuts those into
//! chunks, which its threads parse into a `batch` each, by `fast` where that can and by `general`
//! where not. `runs` takes the batches in order and hands their records to a [`Sink`].

mod aiperf;
mod batch;
mod decode;
mod encoding;
mod fast;
mod find;
mod general;
mod inputs;
mod layout;
mod pipeline;
mod runs;

use std::io;
use std::sync::atomic::Ordering;

pub use batch::Extra;
pub use decode::decode;
pub use find::find;
pub use inputs::Input;

use scopestats_model::{Catalog, Record, Run, Sample};

/// A longer line ends the reading. The recorder's own stay far below this.
const MAX_LINE_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name}: {problem}")]
    Input { name: String, problem: Problem },
    /// The sink's own failure.
    #[error(transparent)]
    Sink(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "this folder holds no scope_stats*.jsonl, no scope_stats/ with one, \
         and no aiperf export such as {} in it or up to {} folders below it",
        aiperf::FILE_NAME,
        aiperf::MAX_FOLDER_DEPTH
    )]
    NoTraceInFolder,
    #[error("it is empty")]
    Empty,
    #[error("not a scopestats trace: {0}")]
    NotATrace(String),
    #[error("it is in {format} version {version}, newer than this scopestats reads; upgrade it")]
    Newer { format: &'static str, version: u64 },
    #[error(
        "it is in simpler's format version {0}; only 4 to 6, and the later traces that have no version, can be read"
    )]
    Older(u64),
    #[error("line {0} is longer than the limit of {limit} MiB", limit = MAX_LINE_BYTES >> 20)]
    LineTooLong(u64),
    #[error("it has more than the limit of {} resources", Catalog::MAX_RESOURCES)]
    TooManyResources,
}

impl Problem {
    fn of(self, name: impl ToString) -> Error {
        Error::Input {
            name: name.to_string(),
            problem: self,
        }
    }
}

/// A record with all that is needed to understand it.
pub struct Entry<'a> {
    pub catalog: &'a Catalog,
    pub record: &'a Record,
    pub sample: Sample<'a>,
    pub extra: Option<&'a Extra>,
}

/// Takes runs one after another, and each run's records in the order of its file.
pub trait Sink {
    fn start_run(&mut self, _run: &Run) -> io::Result<()> {
        Ok(())
    }

    /// An error of kind `InvalidData` makes this line a skipped one. Any other ends the reading.
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()>;

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()>;
}

/// Streams `input` into `sink`. `progress` hears how many of the input's bytes have been read.
pub fn read(
    input: &Input,
    catalog: &mut Catalog,
    sink: &mut impl Sink,
    mut progress: impl FnMut(u64),
) -> Result<(), Error> {
    let (text, bytes_read) = input.open().map_err(|problem| problem.of(&input.name))?;
    let mut runs = runs::Runs::new(input, catalog, sink);
    let batches = pipeline::Batches::start(text).map_err(|e| Problem::Io(e).of(&input.name))?;
    while let Some(mut batch) = batches.next() {
        runs.take(&mut batch)?;
        batches.recycle(batch);
        progress(bytes_read.load(Ordering::Relaxed));
    }
    runs.finish()
}
