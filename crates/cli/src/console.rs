//! Results go to stdout, and progress and warnings to stderr.

use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::Failure;
use crate::messages::{self, ProgressSender};
use scopestats_analysis::text::{Style, escape};

/// A shorter read shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(400);

/// A reader that closes the pipe has had all that it wants, so that is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write, Style) -> io::Result<()>) -> Result<(), Failure> {
    match print_to(io::stdout().lock(), write) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("stdout: {error}").into())
        }
        _ => Ok(()),
    }
}

/// For results, where stdout belongs to another program.
pub fn print_to_stderr(write: impl FnOnce(&mut dyn Write, Style) -> io::Result<()>) {
    _ = print_to(io::stderr().lock(), write);
}

fn print_to(
    stream: impl Write + IsTerminal,
    write: impl FnOnce(&mut dyn Write, Style) -> io::Result<()>,
) -> io::Result<()> {
    let colour = stream.is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|term| term != "dumb");
    let mut out = BufWriter::with_capacity(64 << 10, stream);
    write(&mut out, Style { colour }).and_then(|()| out.flush())
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(|out, _| write_json(out, value))
}

/// Prints a result as JSON or as tables. The Python package gets the tables beside the JSON.
pub fn print_result(
    as_json: bool,
    value: &impl serde::Serialize,
    write_tables: impl FnOnce(&mut dyn Write, Style) -> io::Result<()>,
) -> Result<(), Failure> {
    if !as_json {
        return print(write_tables);
    }
    if messages::are_wanted() {
        let mut tables = Vec::new();
        write_tables(&mut tables, Style { colour: false })?;
        messages::send("tables", String::from_utf8_lossy(&tables));
    }
    print_json(value)
}

pub fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

pub fn say(kind: &str, text: &str) {
    if messages::are_wanted() {
        return messages::send(kind, escape(text).to_string());
    }
    // There is nowhere left to report a failure of stderr.
    _ = writeln!(io::stderr(), "scopestats: {kind}: {}", escape(text));
}

pub fn warn(text: &str) {
    say("warning", text);
}

/// Drawn only on a terminal, and erased when dropped.
pub struct Progress(ProgressBar, Option<ProgressSender>);

impl Progress {
    pub fn new(total_bytes: Option<u64>) -> Self {
        let template = match total_bytes {
            Some(_) => "{wide_bar} {bytes}/{total_bytes}, {eta} left",
            None => "{bytes} at {bytes_per_sec}",
        };
        Self::with("reading", total_bytes, template)
    }

    fn with(verb: &str, length: Option<u64>, template: &str) -> Self {
        let style = ProgressStyle::with_template(&format!("{verb} {template}"));
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden())
            .with_style(style.expect("the templates are valid"));
        Self(
            bar,
            messages::are_wanted().then(|| ProgressSender::new(verb)),
        )
    }

    pub fn position(&self) -> u64 {
        self.0.position()
    }

    pub fn set(&self, bytes: u64) {
        if self.0.is_hidden() && self.0.elapsed() > PROGRESS_DELAY && io::stderr().is_terminal() {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.set_position(bytes);
        if let Some(sender) = &self.1 {
            let length = self.0.length().filter(|&it| it > 0);
            sender.set(length.map(|it| (bytes as f32 / it as f32).min(1.0)));
        }
    }

    const SHARES: u64 = 10_000;

    pub fn of_shares(verb: &str) -> Self {
        Self::with(
            verb,
            Some(Self::SHARES),
            "{wide_bar} {percent}%, {eta} left",
        )
    }

    /// From 0 to 1.
    pub fn set_share(&self, done: f64) {
        self.set((done * Self::SHARES as f64) as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
