//! Why reading an input fails.

use std::io;

use scopestats_model::Catalog;

/// A longer line ends the reading. The recorder's own stay far below this.
pub const MAX_LINE_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name}: {problem}")]
    Input { name: String, problem: Problem },
    /// The visitor's own failure.
    #[error(transparent)]
    Visitor(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "this folder holds no scope_stats*.jsonl or *.compact, no scope_stats/ with one, \
         and no aiperf export such as {export} in it or up to {depth} folders below it; \
         to record a run, start a program that calls scopestats_init with --enable-scope-stats"
    )]
    NoTraceInFolder { export: &'static str, depth: usize },
    #[error("it is empty")]
    Empty,
    #[error("it does not start with the line of metadata that the recorder writes")]
    NoFirstLine,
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
    pub(crate) fn of(self, name: impl ToString) -> Error {
        Error::Input {
            name: name.to_string(),
            problem: self,
        }
    }
}
