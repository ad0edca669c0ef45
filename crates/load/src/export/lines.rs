//! The lines of a trace, as the recorder writes them.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use scopestats_analysis::Job;
use scopestats_model::{Catalog, Phase, Run};
use scopestats_reader::{self as reader, Entry, Input, Line, Visitor};
use scopestats_recorder::collect::Transcriber;
use scopestats_views::export::Positions;

/// `job` is the result of reading the same inputs before. Returns whether no record was written.
pub fn write(
    out: &mut dyn Write,
    inputs: &[Input],
    job: &Job,
    range: RangeInclusive<u64>,
) -> Result<bool, reader::Error> {
    let mut lines = Lines {
        out,
        is_whole: range == (0..=u64::MAX),
        positions: Positions::new(job, range),
        is_started: false,
    };
    let mut transcriber = Transcriber::default();
    for input in inputs {
        lines.is_started = false;
        reader::read_lines(
            input,
            |block, text| transcriber.expand(block, text),
            |text, line| lines.take(text, line),
        )?;
        let is_export = |run: &Run| run.source == input.name && run.requests.is_some();
        if job.members.iter().any(|it| is_export(&it.run)) {
            let mut requests = Requests(&mut lines, &mut transcriber, false);
            reader::read(input, &mut Catalog::default(), &mut requests, |_| {})?;
        }
    }
    Ok(lines.positions.passed == 0)
}

struct Lines<'a> {
    out: &'a mut dyn Write,
    positions: Positions<'a>,
    is_whole: bool,
    /// A run may lack its line 1.
    is_started: bool,
}

impl Lines<'_> {
    fn take(&mut self, text: &[u8], line: Line) -> io::Result<()> {
        let is_wanted = match line {
            Line::First => {
                self.start_run();
                true
            }
            Line::Record(record) => {
                if !self.is_started {
                    self.start_run();
                }
                // Totals can't be divided by time.
                let is_total = record.phase == Phase::Aggregate;
                self.positions.takes(record) && (self.is_whole || !is_total)
            }
            Line::Unknown => self.is_whole,
        };
        if is_wanted {
            self.out.write_all(text)?;
            self.out.write_all(b"\n")?;
        }
        Ok(())
    }

    fn start_run(&mut self) {
        self.positions.start_run();
        self.is_started = true;
    }
}

/// Writes the spans and counters that an export's requests become. The flag says that the current
/// run is the export's.
struct Requests<'a, 'b>(&'a mut Lines<'b>, &'a mut Transcriber, bool);

impl Visitor for Requests<'_, '_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.2 = run.requests.is_some();
        self.0.is_started = false;
        Ok(())
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let Self(lines, transcriber, true) = self else {
            return Ok(());
        };
        let text = transcriber.record(entry.record, entry.catalog.site(entry.record.site));
        lines.take(text.trim_ascii_end(), Line::Record(entry.record))
    }

    fn finish_run(&mut self, _: Run, _: &Catalog) -> io::Result<()> {
        Ok(())
    }
}
