//! The processes of a live run, each read as far as it has written.

use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::scan::{Scan, Stamp};
use scopestats_analysis::{Accumulator, Job, Totals};
use scopestats_load::{Drawing, Loader};
use scopestats_model::error::Failure;
use scopestats_model::{Catalog, Run, Writer};
use scopestats_reader::{self as reader, Entry, Extent, Input, Reached, Tail, Visitor};
use scopestats_recorder::collect::control::{LiveRun, Request, Unanswered};
use scopestats_views::report::{Report, Served};
use scopestats_views::timeline::{Builder, Growing, Indexed, Window};

/// One update reads for no longer, so that a zoom need not wait.
const READING_TIME: Duration = Duration::from_millis(200);
/// How often a process is asked for its totals, and how long it is left alone after it gave none.
const ASKING_INTERVAL: Duration = Duration::from_millis(300);
const ASKING_PAUSE: Duration = Duration::from_secs(5);
/// An answer that takes longer is left to a later update, so that a stopped process holds up nothing.
const ASKING_PATIENCE: Duration = Duration::from_millis(500);

/// A question to a process, on a thread of its own.
struct Asking {
    reply: Receiver<Result<Vec<u8>, Unanswered>>,
    awaited_until: Instant,
}

/// Where a process's summary comes from.
enum Figures {
    /// Its trace has all its records.
    Records(Box<Loader<'static>>),
    /// It has only totals of some records or of all, so it is asked for those.
    Totals {
        latest: Option<Box<(Run, Totals)>>,
        answer: Vec<u8>,
        next_ask: Instant,
        asking: Option<Asking>,
    },
}

struct Process {
    stamp: Stamp,
    tail: Tail,
    reading: Reading,
    reached: Reached,
    problem: Option<String>,
}

struct Reading {
    timeline: Growing,
    figures: Figures,
}

impl Visitor for Reading {
    fn start_extent(&mut self, extent: &Extent) {
        self.timeline.start_extent(extent);
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.timeline.record(entry)?;
        match &mut self.figures {
            Figures::Records(loader) => loader.record(entry),
            Figures::Totals { .. } => Ok(()),
        }
    }

    fn finish_run(&mut self, _: Run, _: &Catalog) -> io::Result<()> {
        Ok(())
    }
}

impl Process {
    fn new(
        stamp: Stamp,
        input: Input,
        processes: usize,
        catalog: &mut Catalog,
    ) -> Result<Self, Failure> {
        let tail = Tail::new(input)?;
        let run = tail.run();
        let may_leave_out = (run.meta.as_ref()).is_some_and(|it| it.get("_left_out").is_some());
        let figures = if may_leave_out || run.is_summary_mode() {
            let saved = (run.writer != Writer::Alive).then(|| totals_in(tail.input(), catalog));
            Figures::Totals {
                latest: saved.transpose()?,
                answer: Vec::new(),
                next_ask: Instant::now(),
                asking: None,
            }
        } else {
            let mut loader = Box::new(Loader::new(&Accumulator::default));
            loader.start_run(run)?;
            Figures::Records(loader)
        };
        let timeline = Growing::new(run, processes);
        Ok(Self {
            stamp,
            tail,
            reading: Reading { timeline, figures },
            reached: Reached::End,
            problem: None,
        })
    }

    /// Whether its reading holds for a trace that is now like this. A process that has totals
    /// rearranges its files when it ends.
    fn goes_on_as(&self, stamp: &Stamp) -> bool {
        let has_only_grown = matches!(self.reading.figures, Figures::Records(_))
            && stamp.writer != Writer::Alive
            && self.stamp.writer == Writer::Alive;
        self.reached != Reached::Gap
            && (has_only_grown && stamp.process == self.stamp.process || *stamp == self.stamp)
    }

    /// Returns whether anything is new.
    fn read(&mut self, catalog: &mut Catalog, deadline: Instant) -> Result<bool, Failure> {
        let (tail, reading) = (&mut self.tail, &mut self.reading);
        let is_restated = tail.read_first_line();
        if let (true, Figures::Records(loader)) = (is_restated, &mut reading.figures) {
            loader.start_run(tail.run())?;
        }
        if tail.run().is_summary_mode() || self.reached == Reached::Gap {
            return Ok(is_restated);
        }
        let known = reading.timeline.records();
        // A failure may come in the middle of a batch.
        self.reached = Reached::Gap;
        self.reached = tail.read_new(catalog, reading, deadline)?;
        if self.reached == Reached::End {
            reading.timeline.caught_up(tail.run())?;
        }
        Ok(is_restated || reading.timeline.records() > known)
    }

    fn ask_if_due(&mut self) {
        if let Figures::Totals {
            next_ask,
            asking: asking @ None,
            ..
        } = &mut self.reading.figures
            && *next_ask <= Instant::now()
            && self.stamp.writer == Writer::Alive
            && let Some(trace) = self.tail.input().path().map(Path::to_owned)
        {
            let (sender, reply) = mpsc::channel();
            thread::spawn(move || sender.send(ask_for_totals(&trace)));
            *asking = Some(Asking {
                reply,
                awaited_until: Instant::now() + ASKING_PATIENCE,
            });
        }
    }

    /// Returns whether anything is new.
    fn take_answer(&mut self, catalog: &mut Catalog) -> Result<bool, Failure> {
        let Figures::Totals {
            latest,
            answer,
            next_ask,
            asking,
        } = &mut self.reading.figures
        else {
            return Ok(false);
        };
        let Some(reply) = asking.as_ref().and_then(|it| {
            let patience = it.awaited_until.saturating_duration_since(Instant::now());
            it.reply.recv_timeout(patience).ok()
        }) else {
            return Ok(false);
        };
        *asking = None;
        (*next_ask, self.problem) = (Instant::now() + ASKING_INTERVAL, None);
        match reply {
            Ok(text) if text != *answer => {
                let input = Input::of_live_run(self.stamp.name.clone(), &mut &text[..])?;
                let mut totals = totals_in(&input, catalog)?;
                if let (Some(meta), Some(own)) = (&mut totals.0.meta, &self.tail.run().meta) {
                    meta.take_settings_of(own);
                }
                (*latest, *answer) = (Some(totals), text);
                return Ok(true);
            }
            Ok(_) | Err(Unanswered::Ended) => {}
            Err(why) => {
                *next_ask = Instant::now() + ASKING_PAUSE;
                self.problem = Some(format!(
                    "{}: its totals can't be followed, since {why}",
                    self.stamp.name
                ));
            }
        }
        Ok(false)
    }

    fn totals(&self) -> (Run, Totals) {
        match &self.reading.figures {
            Figures::Records(loader) => (self.tail.run().clone(), loader.snapshot()),
            Figures::Totals {
                latest: Some(latest),
                ..
            } => (**latest).clone(),
            Figures::Totals { .. } => (self.tail.run().clone(), Totals::default()),
        }
    }
}

fn ask_for_totals(trace: &Path) -> Result<Vec<u8>, Unanswered> {
    let mut text = Vec::new();
    LiveRun::open(trace)?
        .ask(&Request::Totals)?
        .read_to_end(&mut text)?;
    Ok(text)
}

/// Those of the input's last run.
fn totals_in(input: &Input, catalog: &mut Catalog) -> Result<Box<(Run, Totals)>, Failure> {
    struct Last(Loader<'static>, Option<Box<(Run, Totals)>>);

    impl Visitor for Last {
        fn start_run(&mut self, run: &Run) -> io::Result<()> {
            self.0.start_run(run)
        }

        fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
            self.0.record(entry)
        }

        fn finish_run(&mut self, run: Run, _: &Catalog) -> io::Result<()> {
            self.1 = Some(Box::new((run, self.0.take_run().finish())));
            Ok(())
        }
    }

    let mut last = Last(Loader::new(&Accumulator::default), None);
    reader::read(input, catalog, &mut last, |_| {})?;
    Ok(last
        .1
        .ok_or_else(|| format!("{}: it has no run", input.name))?)
}

#[derive(Default)]
pub struct Following {
    processes: Vec<Process>,
    /// The traces that can't be read beside a live one, each with why.
    unread: Vec<(Stamp, String)>,
    /// The process that the next update reads first.
    turn: usize,
}

impl Following {
    /// Starts on the traces that are new or have been rewritten. Returns whether anything changed.
    pub fn adopt(&mut self, scan: Scan, catalog: &mut Catalog) -> bool {
        let (mut known, mut unread) = (mem::take(&mut self.processes), mem::take(&mut self.unread));
        let (count, mut has_changed) = (scan.traces.len(), false);
        for (stamp, input) in scan.traces {
            if let Some(at) = known.iter().position(|it| it.goes_on_as(&stamp)) {
                let mut process = known.remove(at);
                has_changed |= process.stamp != stamp;
                process.tail.set_writer(stamp.writer);
                self.processes.push(Process { stamp, ..process });
            } else if let Some(at) = unread.iter().position(|it| it.0 == stamp)
                // A living process may have been in the middle of its line 1.
                && stamp.writer != Writer::Alive
            {
                self.unread.push(unread.remove(at));
            } else {
                has_changed = true;
                match Process::new(stamp.clone(), input, count, catalog) {
                    Ok(process) => self.processes.push(process),
                    Err(why) => self.unread.push((
                        stamp,
                        format!("{why}, so it can't be shown beside a live run"),
                    )),
                }
            }
        }
        has_changed || !known.is_empty()
    }

    /// Reads what is new. Returns whether there was any.
    pub fn update(&mut self, catalog: &mut Catalog) -> Result<bool, Failure> {
        let mut has_changed = false;
        // Each process answers when its collector next wakes, so all are asked at once.
        self.processes.iter_mut().for_each(Process::ask_if_due);
        for process in &mut self.processes {
            has_changed |= process.take_answer(catalog)?;
        }
        let (deadline, count) = (Instant::now() + READING_TIME, self.processes.len());
        self.turn += 1;
        for index in 0..count {
            has_changed |= self.processes[(self.turn + index) % count].read(catalog, deadline)?;
        }
        Ok(has_changed)
    }

    pub fn is_empty(&self) -> bool {
        self.processes.is_empty()
    }

    pub fn is_behind(&self) -> bool {
        self.processes
            .iter()
            .any(|it| it.reached == Reached::Deadline)
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        let unread = self.unread.iter().map(|it| it.1.clone());
        (self.processes.iter().filter_map(|it| it.problem.clone())).chain(unread)
    }

    pub fn job(&self) -> Job {
        let mut job = Job::default();
        for (run, totals) in self.processes.iter().map(Process::totals) {
            job.add(run, totals);
        }
        job
    }

    pub fn indexed(&self, job: &Job) -> Vec<(Indexed<'_>, u64)> {
        let on_axis = self
            .processes
            .iter()
            .zip(&job.members)
            .map(|(process, member)| {
                let index = process.reading.timeline.index();
                let offset = (!index.is_untimed()).then(|| job.offset_ns(&member.run));
                (index, offset.unwrap_or(0))
            });
        on_axis.collect()
    }

    /// The page's data.
    pub fn packed(
        &self,
        drawing: &Drawing,
        catalog: &Catalog,
        served: &Served,
    ) -> io::Result<Vec<u8>> {
        let (job, mut builder) = (
            self.job(),
            Builder::new(Window::ALL).aiming_at(drawing.targets),
        );
        for Process { tail, reading, .. } in &self.processes {
            builder.add_group(reading.timeline.group(tail.run(), catalog)?, tail.run());
        }
        let report = Report {
            job: &job,
            catalog,
            arguments: drawing.words.clone(),
            unread: &[],
            capacity: None,
        };
        report.served(&mut builder.finish(&job), served)
    }
}
