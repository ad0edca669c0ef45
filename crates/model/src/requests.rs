//! What an aiperf export says beyond its spans: conversations, and each request's tokens.

use indexmap::IndexMap;

use crate::{ABSENT, SiteId, present};

/// Each has its own row in a summary, so that one does not blur the timings of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestKind {
    Main,
    SubAgent,
    /// Whatever became of it.
    WarmUp,
    /// Its prompt was too long for the model.
    Overflowed,
    Failed,
}

impl RequestKind {
    /// The kinds whose times and tokens say nothing of the server, and that aiperf's results lack.
    pub const LEFT_OUT: [Self; 3] = [Self::WarmUp, Self::Overflowed, Self::Failed];

    pub fn is_in_results(self) -> bool {
        !Self::LEFT_OUT.contains(&self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "request",
            Self::SubAgent => "sub-agent request",
            Self::WarmUp => "warm-up request",
            Self::Overflowed => "overflowed request",
            Self::Failed => "failed request",
        }
    }
}

/// A figure that the export lacks is [`ABSENT`].
#[derive(Clone, Debug)]
pub struct Request {
    pub kind: RequestKind,
    pub is_cancelled: bool,
    /// Named by [`Self::name`].
    pub site: SiteId,
    /// Its `x_request_id`.
    pub id: Option<Box<str>>,
    /// Its `conversation_id`, unless that is already its conversation's id. It names an entry of the
    /// data set, which many conversations may replay.
    pub dataset_id: Option<Box<str>>,
    /// An index into [`Requests::conversations`].
    pub conversation: u32,
    pub turn: u64,
    pub start: u64,
    pub end: u64,
    pub to_first_token_ns: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_tokens: u64,
    pub error: Option<Box<str>>,
}

impl Request {
    pub fn name(&self) -> &'static str {
        match self.is_cancelled {
            true => "cancelled request",
            false => self.kind.name(),
        }
    }

    /// Its end, or its start if the export gives none.
    pub fn last_known(&self) -> u64 {
        present(self.end).unwrap_or(self.start)
    }

    /// When prefill ends and decoding starts. With no first token, all of it is prefill.
    pub fn first_token(&self) -> u64 {
        const { assert!(ABSENT == u64::MAX) };
        (self.start.saturating_add(self.to_first_token_ns)).min(self.end)
    }
}

/// Indices of other conversations, which may have no requests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conversation {
    pub parent: Option<u32>,
    pub root: Option<u32>,
}

/// Times are nanoseconds from the start of the first request.
#[derive(Clone, Debug, Default)]
pub struct Requests {
    /// Those that ran to their end, in order of start.
    pub list: Vec<Request>,
    /// The cancelled ones, and the failed ones of unknown length, in order of start.
    pub unfinished: Vec<Request>,
    /// By id.
    pub conversations: IndexMap<Box<str>, Conversation>,
    /// Of both lists.
    pub count: u64,
    /// The requests that aiperf counts: all but the warm-up and the overflowed ones.
    pub measured: u64,
    /// Cancelled and failed requests are among the measured ones. aiperf calls both errors.
    pub cancelled: u64,
    pub failed: u64,
    pub schedule: Schedule,
}

impl Requests {
    pub fn all(&self) -> impl Iterator<Item = &Request> {
        self.list.iter().chain(&self.unfinished)
    }

    /// The benchmark's, as aiperf defines it: from the first good request's start to the last end.
    pub fn duration_ns(&self) -> Option<u64> {
        let good = || self.list.iter().filter(|it| it.kind.is_in_results());
        Some(good().map(|it| it.end).max()? - good().next()?.start)
    }
}

/// From the file of settings and results that aiperf writes beside an export.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub ramp_end: Option<u64>,
    pub benchmark_end: Option<u64>,
    /// Why that file could not be read, although it is there.
    pub problem: Option<String>,
}
