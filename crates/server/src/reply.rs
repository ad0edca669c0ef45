//! Carries a handler's messages from its thread to the connection.
//!
//! In the body, each has a byte that says whether it is a failure, and its length in four bytes.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::body::{Body, Bytes, Frame, SizeHint};
use tokio::sync::mpsc;

/// So a client that reads slowly holds up its handler, and nothing piles up.
const MESSAGES_AHEAD: usize = 2;

pub enum Message {
    Data(Vec<u8>),
    Failure(String),
}

impl Message {
    fn framed(self) -> Bytes {
        let (kind, bytes) = match self {
            Self::Data(bytes) => (0, bytes),
            Self::Failure(text) => (1, text.into_bytes()),
        };
        let length = (bytes.len() as u32).to_le_bytes();
        [&[kind][..], &length, &bytes].concat().into()
    }
}

/// The client has closed its tab, or no longer wants the answer.
#[derive(Debug)]
pub struct Gone;

impl fmt::Display for Gone {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("the client has gone")
    }
}

impl std::error::Error for Gone {}

pub struct Reply(mpsc::Sender<Message>);

impl Reply {
    pub(crate) fn new() -> (Self, mpsc::Receiver<Message>) {
        let (sender, receiver) = mpsc::channel(MESSAGES_AHEAD);
        (Self(sender), receiver)
    }

    /// Waits while the client is behind.
    pub fn send(&self, message: Vec<u8>) -> Result<(), Gone> {
        (self.0.blocking_send(Message::Data(message))).map_err(|_| Gone)
    }

    /// Long work asks this often.
    pub fn is_gone(&self) -> bool {
        self.0.is_closed()
    }

    pub(crate) fn fail(&self, why: String) {
        _ = self.0.blocking_send(Message::Failure(why));
    }
}

/// A response's body. Dropping it is what tells the handler that its client has gone.
pub struct Content {
    first: Option<Bytes>,
    rest: Option<mpsc::Receiver<Message>>,
}

impl Content {
    pub fn whole(bytes: impl Into<Bytes>) -> Self {
        Self {
            first: Some(bytes.into()),
            rest: None,
        }
    }

    pub fn messages(first: Option<Message>, rest: mpsc::Receiver<Message>) -> Self {
        Self {
            first: first.map(Message::framed),
            rest: Some(rest),
        }
    }
}

impl Body for Content {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match (self.first.take(), &mut self.rest) {
            (None, Some(rest)) => rest.poll_recv(context).map(|it| it.map(Message::framed)),
            (first, _) => Poll::Ready(first),
        };
        next.map(|bytes| bytes.map(|it| Ok(Frame::data(it))))
    }

    fn size_hint(&self) -> SizeHint {
        match (&self.first, &self.rest) {
            (Some(whole), None) => SizeHint::with_exact(whole.len() as u64),
            _ => SizeHint::default(),
        }
    }
}
