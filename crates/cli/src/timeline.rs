//! From RUN arguments to a timeline and its job, in one pass, for the commands that draw.

use std::io;
use std::path::PathBuf;

use crate::advisor::Advisor;
use crate::console::{Progress, warn};
use crate::load::{self, Loader};
use crate::range::{Bound, Range, bound};
use crate::{Failure, values};
use scopestats_analysis::text::units::counted;
use scopestats_analysis::{Accumulator, Job};
use scopestats_model::{Catalog, Run};
use scopestats_reader::{self as reader, Entry, Extent, Input, Visitor};
use scopestats_views::timeline::{Builder, Index, Targets, Timeline, Window};

#[derive(clap::Args)]
#[group(id = "timeline")]
pub struct Args {
    /// A trace, a folder that holds a run, or - for stdin. Several share one axis
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Draw from this time after the run's start, such as 1.5s; without timestamps, from this record
    #[arg(long, value_name = "TIME", value_parser = bound)]
    from: Option<Bound>,
    /// Draw up to this time or record
    #[arg(long, value_name = "TIME", value_parser = bound)]
    to: Option<Bound>,
    /// Draw this target across the concurrency
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    concurrency: Option<u64>,
    /// Mark the end of the ramp-up at S seconds [default: from aiperf's file of results]
    #[arg(long, value_name = "S", value_parser = values::seconds)]
    ramp: Option<u64>,
}

impl Args {
    pub fn runs(&self) -> &[PathBuf] {
        &self.runs
    }

    /// The arguments that draw the same again, but for the range.
    pub fn words(&self) -> Vec<String> {
        let mut words: Vec<_> = self
            .runs
            .iter()
            .map(|it| it.display().to_string())
            .collect();
        words.extend(
            self.concurrency
                .map(|target| format!("--concurrency={target}")),
        );
        words.extend(self.ramp.map(|ns| format!("--ramp={ns}ns")));
        words
    }

    pub fn has_range(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    pub fn targets(&self) -> Targets {
        Targets {
            concurrency: self.concurrency,
            ramp: self.ramp,
        }
    }

    /// A run that can't be read is left out, unless all are. None may be among `outputs`. Only a page needs an `advisor`.
    pub fn load(&self, outputs: &[&PathBuf], advisor: Option<Advisor>) -> Result<Drawn, Failure> {
        let inputs = self.inputs(|_| Ok(()));
        for output in outputs {
            load::refuse_to_overwrite(&inputs.0, output)?;
        }
        self.draw(inputs, advisor, Catalog::default())
    }

    /// The same, with an index of each run. It adds to `catalog`.
    pub fn load_indexed(&self, advisor: Advisor, catalog: Catalog) -> Result<Drawn, Failure> {
        self.draw(self.inputs(Input::keep_text), Some(advisor), catalog)
    }

    fn inputs(&self, prepare: fn(&mut Input) -> Result<(), reader::Error>) -> Inputs {
        let (mut inputs, mut unread) = (Vec::new(), Vec::new());
        for run in &self.runs {
            let found = load::inputs(std::slice::from_ref(run));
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
        let chosen = Range::new(self.from, self.to);
        let (range, by_record) = (&chosen.bounds, chosen.by_record);
        let window = match by_record {
            true => Window::of_records(range.clone()),
            false => Window::of_times(range.clone()),
        };
        let builder = Builder::new(window).aiming_at(self.targets());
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
    pub advisor: Option<Advisor>,
    /// Why each run that is missing could not be read.
    pub unread: Vec<String>,
}

impl Drawn {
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
        match load::read_one(input, &mut catalog, &mut visitor, &progress) {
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
