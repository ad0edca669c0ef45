//! The progress bar.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::messages::{self, ProgressSender};

/// A shorter read shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(400);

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
