//! What the command tells the Python package beside its result: a JSON object on each line of
//! stderr, with a `kind` and a `value`. The two are shipped together, so the form is not public.

use std::io::{self, Write};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{env, process};

use serde::Serialize;
use serde_json::json;

use scopestats_model::error::{Error, Failure};

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

pub fn are_wanted() -> bool {
    static WANTED: LazyLock<bool> = LazyLock::new(|| env::var_os("_SCOPESTATS_MESSAGES").is_some());
    *WANTED
}

/// Ends the process if the reader has gone, so that a caller that was killed leaves no work behind.
pub fn send(kind: &str, value: impl Serialize) {
    let line = format!("{}\n", json!({ "kind": kind, "value": value }));
    if io::stderr().write_all(line.as_bytes()).is_err() {
        process::exit(1);
    }
}

/// A failure that has no code is the input's.
pub fn send_code_of(failure: &Failure) {
    if let Some(error) = failure.downcast_ref::<Error>().filter(|_| are_wanted()) {
        send("code", error.code() as u32);
    }
}

/// Sends the progress of one step, at its start and then at most ten times a second.
pub(crate) struct ProgressSender {
    verb: String,
    last_sent: Mutex<Option<Instant>>,
}

impl ProgressSender {
    pub fn new(verb: &str) -> Self {
        Self {
            verb: verb.to_owned(),
            last_sent: Mutex::default(),
        }
    }

    /// `share` is `None` if the size of the whole is not known.
    pub fn set(&self, share: Option<f32>) {
        if let Ok(mut last_sent) = self.last_sent.try_lock()
            && last_sent.is_none_or(|it| it.elapsed() >= PROGRESS_PERIOD)
        {
            *last_sent = Some(Instant::now());
            send("progress", (&self.verb, share));
        }
    }
}
