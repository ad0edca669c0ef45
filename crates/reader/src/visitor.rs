//! What every format gives, and how it is taken.

use std::io;

use crate::extent::Extent;
use scopestats_model::{Catalog, Record, Run, Sample};

/// A record with all that is needed to understand it.
pub struct Entry<'a> {
    pub catalog: &'a Catalog,
    pub record: &'a Record,
    pub sample: Sample<'a>,
    pub rare_keys: Option<&'a RareKeys>,
}

impl<'a> Entry<'a> {
    /// The thread's name, if this record states it.
    #[inline]
    pub fn thread_name(&self) -> Option<&'a str> {
        self.rare_keys?.thread.as_deref()
    }

    /// A counter's operation.
    #[inline]
    pub fn op(&self) -> Option<&'a str> {
        self.rare_keys?.op.as_deref()
    }

    /// A tag record's text.
    #[inline]
    pub fn tag(&self) -> Option<&'a str> {
        self.rare_keys?.tag.as_deref()
    }

    /// Why records were dropped.
    #[inline]
    pub fn reason(&self) -> Option<&'a str> {
        self.rare_keys?.reason.as_deref()
    }
}

/// The keys that few records have.
#[derive(Debug, Default, PartialEq)]
pub struct RareKeys {
    pub thread: Option<String>,
    pub op: Option<String>,
    pub reason: Option<String>,
    pub tag: Option<String>,
    /// Of an `aggregate` line, each key that starts with `_`, and its value as JSON.
    pub aggregates: Vec<(String, String)>,
}

/// Takes runs one after another, and each run's records in the order of its file.
pub trait Visitor {
    fn start_run(&mut self, _run: &Run) -> io::Result<()> {
        Ok(())
    }

    /// Where the next records lie, if [`crate::Input::keep_text`] has asked for that. An extent may
    /// hold the end of one run and the start of the next.
    fn start_extent(&mut self, _extent: &Extent) {}

    /// An error of kind `InvalidData` makes this line a skipped one. Any other ends the reading.
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()>;

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()>;
}
