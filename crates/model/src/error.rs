//! The errors that the C interface and `recover` report.

use std::io;
use std::path::{Path, PathBuf};

/// What ends a command or a request. Its text is for the user.
pub type Failure = Box<dyn std::error::Error>;

pub type Result<T> = std::result::Result<T, Error>;

/// The kind of a failure. A later release may add kinds.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorCode {
    /// No call has failed.
    None = 0,
    /// An argument, a setting, a model or a trace is wrong, or is past a limit.
    Input = 1,
    /// The call can't be made now, as when it needs a run and there is none.
    State = 2,
    /// What was asked for was not measured, or the machine does not have it.
    Unavailable = 3,
    /// The system refused a file, memory or a thread.
    System = 4,
    /// A bug in scopestats.
    Internal = 5,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request can't be met; the text says why.
    #[error("{1}")]
    Refused(ErrorCode, String),
    #[error("cannot {action} {path:?}: {cause}")]
    File {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
}

impl Error {
    /// The caller's input is at fault.
    pub fn refused(reason: impl Into<String>) -> Self {
        Self::Refused(ErrorCode::Input, reason.into())
    }

    pub fn state(reason: impl Into<String>) -> Self {
        Self::Refused(ErrorCode::State, reason.into())
    }

    pub fn unavailable(reason: impl Into<String>) -> Self {
        Self::Refused(ErrorCode::Unavailable, reason.into())
    }

    pub fn system(reason: impl Into<String>) -> Self {
        Self::Refused(ErrorCode::System, reason.into())
    }

    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Refused(code, _) => *code,
            Self::File { .. } => ErrorCode::System,
        }
    }

    /// For `map_err`: says what was being done, and to which file.
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File {
            action,
            path: path.to_owned(),
            cause,
        }
    }
}
