//! The flags of the commands that draw.

use std::path::PathBuf;

use crate::load::{Bound, Drawing, Range, bound};
use crate::{usage_error, values};
use scopestats_views::timeline::Targets;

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

    pub fn drawing(self) -> Drawing {
        let mut words = Vec::from_iter(self.runs.iter().map(|it| it.display().to_string()));
        words.extend(self.concurrency.map(|it| format!("--concurrency={it}")));
        words.extend(self.ramp.map(|ns| format!("--ramp={ns}ns")));
        Drawing {
            runs: self.runs,
            range: Range::new(self.from, self.to).unwrap_or_else(|why| usage_error(why)),
            targets: Targets {
                concurrency: self.concurrency,
                ramp: self.ramp,
            },
            words,
        }
    }
}
