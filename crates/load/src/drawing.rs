//! From RUN arguments to a timeline and its job, in one pass, for the commands that draw.

use std::io;
use std::path::PathBuf;

use crate::advisor::Advisor;
use crate::inputs::{self, read_one, refuse_to_overwrite};
use crate::{Loader, Range, warn_of_missing_ranks};
use scopestats_analysis::{Accumulator, Job};
use scopestats_console::{Progress, warn};
use scopestats_model::error::Failure;
use scopestats_model::units::counted;
use scopestats_model::{Catalog, Run};
use scopestats_reader::{self as reader, Entry, Extent, Input, Visitor};
use scopestats_views::report::Report;
use scopestats_views::timeline::{Builder, Index, Targets, Timeline, Window};

/// What is to be drawn.
pub struct Drawing {
    pub runs: Vec<PathBuf>,
    pub range: Range,
    pub targets: Targets,
    /// The arguments that draw the same again, but for the range.
    pub words: Vec<String>,
}

impl Drawing {
    /// A run that can't be read is left out, unless all are. None may be among `outputs`.
    pub fn load(&self, outputs: &[&PathBuf], is_for_page: bool) -> Result<Drawn, Failure> {
        let inputs = self.inputs(|_| Ok(()));
        for output in outputs {
            refuse_to_overwrite(&inputs.0, output)?;
        }
        self.draw(inputs, is_for_page.then(Advisor::new), Catalog::default())
    }

    /// The same for a page, with an index of each run. It adds to `catalog`.
    pub fn load_indexed(&self, catalog: Catalog) -> Result<Drawn, Failure> {
        self.draw(self.inputs(Input::keep_text), Some(Advisor::new()), catalog)
    }

    fn inputs(&self, prepare: fn(&mut Input) -> Result<(), reader::Error>) -> Inputs {
        let (mut inputs, mut unread) = (Vec::new(), Vec::new());
        for run in &self.runs {
            let found = inputs::inputs(std::slice::from_ref(run));
            for mut input in found
                .map_err(|it| unread.push(it.to_string()))
                .unwrap_or_default()
            {
                match prepare(&mut input) {
                    Ok(()) => inputs.push(input),
                    Err(error) => unread.push(error.to_string()),
                }
            }
        }
        (inputs, unread)
    }

    fn draw(
        &self,
        inputs: Inputs,
        advisor: Option<Advisor>,
        catalog: Catalog,
    ) -> Result<Drawn, Failure> {
        let chosen = &self.range;
        let (range, by_record) = (&chosen.bounds, chosen.by_record);
        let window = match by_record {
            true => Window::of_records(range.clone()),
            false => Window::of_times(range.clone()),
        };
        let builder = Builder::new(window).aiming_at(self.targets);
        let mut drawn = load(inputs, catalog, builder, advisor, || match by_record {
            true => Accumulator::default(),
            false => Accumulator::within(range.clone()),
        })?;

        chosen.check(&drawn.job)?;
        drawn.job.part = chosen.part(&drawn.job);
        Ok(drawn)
    }
}

/// With why each run that is missing could not be found or opened.
type Inputs = (Vec<Input>, Vec<String>);

pub struct Drawn {
    pub timeline: Timeline,
    /// One for each run, if they were asked for.
    pub indexes: Vec<Index>,
    pub job: Job,
    pub catalog: Catalog,
    advisor: Option<Advisor>,
    /// Why each run that is missing could not be read.
    pub unread: Vec<String>,
}

impl Drawn {
    /// All of the page but the timeline.
    pub fn report(&self, drawing: &Drawing) -> Report<'_> {
        Report {
            job: &self.job,
            catalog: &self.catalog,
            arguments: drawing.words.clone(),
            unread: &self.unread,
            capacity: self.advisor.as_ref().and_then(|it| it.panel(&self.catalog)),
        }
    }

    /// Fails if any run was left out, so that a script does not take a part for the whole.
    pub fn outcome(&self) -> Result<(), Failure> {
        match self.unread.len() as u64 {
            0 => Ok(()),
            unread => Err(format!(
                "{} could not be read; the rest are drawn",
                counted(unread, "run")
            )
            .into()),
        }
    }
}

/// `fresh` makes each run's accumulator.
fn load(
    (inputs, mut unread): Inputs,
    mut catalog: Catalog,
    builder: Builder,
    advisor: Option<Advisor>,
    fresh: impl Fn() -> Accumulator + Sync,
) -> Result<Drawn, Failure> {
    let mut visitor = DrawingPass {
        loader: Loader::new(&fresh),
        builder,
        advisor,
    };
    let progress = Progress::new(inputs.iter().map(Input::size).sum());
    for input in &inputs {
        match read_one(input, &mut catalog, &mut visitor, &progress) {
            Ok(()) => {}
            Err(error @ reader::Error::Input { .. }) => {
                unread.push(error.to_string());
                visitor.loader.take_run();
                visitor.builder.abandon_run();
                visitor.advisor.iter_mut().for_each(Advisor::abandon_run);
            }
            Err(error) => return Err(error.into()),
        }
    }
    drop(progress);

    let job = visitor.loader.finish();
    warn_of_missing_ranks(job.runs());
    let fatal = unread.pop_if(|_| job.members.is_empty());
    for reason in &unread {
        warn(&format!("{reason}; left out"));
    }
    if let Some(reason) = fatal {
        return Err(reason.into());
    }
    Ok(Drawn {
        indexes: visitor.builder.take_indexes(),
        timeline: visitor.builder.finish(&job),
        job,
        catalog,
        advisor: visitor.advisor,
        unread,
    })
}

/// Gives each record to all that a picture or a page is made from.
struct DrawingPass<'a> {
    advisor: Option<Advisor>,
    loader: Loader<'a>,
    builder: Builder,
}

impl Visitor for DrawingPass<'_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.loader.start_run(run)?;
        self.builder.start_run(run);
        self.advisor.as_mut().map_or(Ok(()), |it| it.start_run(run))
    }

    fn start_extent(&mut self, extent: &Extent) {
        self.builder.start_extent(extent);
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.builder.record(entry)?;
        self.loader.record(entry)?;
        self.advisor.as_mut().map_or(Ok(()), |it| it.record(entry))
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.builder.finish_run(&run, catalog)?;
        if let Some(advisor) = &mut self.advisor {
            advisor.finish_run(run.clone(), catalog)?;
        }
        self.loader.finish_run(run, catalog)
    }
}
