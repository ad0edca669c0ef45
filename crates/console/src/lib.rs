//! Results go to stdout or a file, and progress and warnings to stderr.

pub mod messages;
pub mod output;
mod progress;

use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};

pub use crate::progress::Progress;
use scopestats_model::error::Failure;
use scopestats_text::{Style, escape};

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

/// Writes `value` for [`print_result`].
pub fn json(value: &impl serde::Serialize) -> impl FnOnce(&mut dyn Write) -> io::Result<()> {
    move |out| Ok(serde_json::to_writer(out, value)?)
}

/// Prints a result as JSON or as tables. The Python package gets the tables beside the JSON.
pub fn print_result(
    as_json: bool,
    write_json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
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
    print(|out, _| write_json(out).and_then(|()| writeln!(out)))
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
