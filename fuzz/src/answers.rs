//! What the commands work out from a trace's records: the summary, the sizes and the timeline.

use std::{fs, io};

use scopestats_analysis::{Accumulator, Diff, Query, Summary, ViewName};
use scopestats_capacity::{Question, answer_for};
use scopestats_compute::options::Request;
use scopestats_compute::{Options, Unwatched};
use scopestats_load::Loader;
use scopestats_model::{Catalog, Run};
use scopestats_reader::{self as reader, Entry, Visitor};
use scopestats_text::{Style, write_diff, write_summary};
use scopestats_views::capacity::write_capacity;
use scopestats_views::timeline::{Builder, Window};

use crate::{Target, lines};

pub const TARGET: Target = Target {
    seeds: lines::TARGET.seeds,
    check,
};

struct Drawing<'a>(Loader<'a>, Builder);

impl Visitor for Drawing<'_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.1.start_run(run);
        self.0.start_run(run)
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.1.record(entry)?;
        self.0.record(entry)
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.1.finish_run(&run, catalog)?;
        self.0.finish_run(run, catalog)
    }
}

/// The tables are safe to print.
fn check(input: &[u8]) -> bool {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let builder = Builder::new(Window::of_times(0..=u64::MAX));
    let mut drawing = Drawing(Loader::new(&Accumulator::default), builder);
    let mut catalog = Catalog::default();
    let read = reader::find(file.path())
        .and_then(|found| reader::read(&found.inputs[0], &mut catalog, &mut drawing, |_| {}));
    if read.is_err() {
        return false;
    }
    let Drawing(loader, builder) = drawing;
    let job = loader.job();
    builder.finish(job);

    let query = Query {
        views: ViewName::FIXED.to_vec(),
        ..Query::default()
    };
    let summary = Summary::of(job, &catalog, &query);
    serde_json::to_writer(io::sink(), &summary).unwrap();
    let (mut text, style) = (Vec::new(), Style::default());
    write_summary(&mut text, &summary, style).unwrap();
    let diff = Diff::between(&summary, &summary);
    write_diff(&mut text, &diff, [&summary.status; 2], usize::MAX, style).unwrap();

    let question = Question {
        effort: 1 << 16,
        ..Question::default()
    };
    let options = Options {
        backend: Request::Cpu,
        threads: 1,
        ..Options::default()
    };
    if let Ok(answer) = answer_for(file.path(), &question, &options, &mut Unwatched) {
        serde_json::to_writer(io::sink(), &answer).unwrap();
        write_capacity(&mut text, &answer, false, style).unwrap();
    }
    let text = String::from_utf8(text).unwrap();
    assert!(!text.contains(|it: char| it.is_control() && it != '\n'));
    true
}
