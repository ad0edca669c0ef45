//! How a piece of work fails, which decides whether the processor tries it again.

use scopestats_model::error::Error;

/// Why a piece of work has no result.
#[derive(Debug)]
pub enum Fault {
    /// The GPU failed, and the processor may yet do the work.
    Device(String),
    /// The GPU found the input at fault. Drivers rearrange floats, so only the processor can tell.
    Unconfirmed(Error),
    /// No back end would do it.
    Refused(Error),
}

impl Fault {
    pub(crate) fn into_error(self) -> Error {
        match self {
            Self::Device(why) => Error::unavailable(format!("the GPU back end can't run: {why}")),
            Self::Unconfirmed(error) | Self::Refused(error) => error,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}
