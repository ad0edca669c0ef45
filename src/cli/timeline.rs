//! From RUN arguments to a timeline and its job, in one pass, for the commands that draw.

use std::io;
use std::path::{Path, PathBuf};

use super::Failure;
use super::console::{Progress, warn};
use super::load::{self, Loader};
use crate::analysis::timeline::{Builder, Timeline, Window};
use crate::analysis::{Accumulator, Job};
use crate::trace::read::{self, Entry, Input, Sink};
use crate::trace::{Catalog, Run};

pub struct Drawn {
    pub timeline: Timeline,
    pub job: Job,
    pub catalog: Catalog,
    /// Why each run that is missing could not be read.
    pub unread: Vec<String>,
}

/// It fails only if no run can be read, or `output` is one of them.
/// `fresh` makes each run's accumulator.
pub fn load(
    runs: &[PathBuf],
    output: &Path,
    window: Window,
    fresh: impl Fn() -> Accumulator,
) -> Result<Drawn, Failure> {
    let (mut inputs, mut unread) = (Vec::new(), Vec::new());
    for run in runs {
        match load::inputs(std::slice::from_ref(run)) {
            Ok(found) => inputs.extend(found),
            Err(failure) => unread.push(failure.to_string()),
        }
    }
    load::refuse_to_overwrite(&inputs, output)?;

    let mut sink = Both {
        loader: Loader::new(&fresh),
        builder: Builder::new(window),
    };
    let mut catalog = Catalog::default();
    let progress = Progress::new(inputs.iter().map(Input::size).sum());
    for input in &inputs {
        match load::read_one(input, &mut catalog, &mut sink, &progress) {
            Ok(()) => {}
            Err(error @ read::Error::Input { .. }) => {
                unread.push(error.to_string());
                sink.loader.take_run();
                sink.builder.abandon_run();
            }
            Err(error) => return Err(error.into()),
        }
    }
    drop(progress);

    let job = sink.loader.finish();
    let fatal = unread.pop_if(|_| job.members.is_empty());
    for reason in &unread {
        warn(&format!("{reason}; left out"));
    }
    if let Some(reason) = fatal {
        return Err(reason.into());
    }
    Ok(Drawn {
        timeline: sink.builder.finish(&job),
        job,
        catalog,
        unread,
    })
}

struct Both<'a> {
    loader: Loader<'a>,
    builder: Builder,
}

impl Sink for Both<'_> {
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.loader.record(entry)?;
        self.builder.record(entry)
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.builder.finish_run(&run, catalog)?;
        self.loader.finish_run(run, catalog)
    }
}
