//! Which back end runs, and why.

use std::sync::Arc;

use super::device::Device;
use super::options::Request;
use crate::error::{Error, Result};

/// Starting a driver and compiling a shader cost about this many seconds.
const WORTH_A_GPU: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Choice {
    pub backend: String,
    pub reason: String,
}

impl Choice {
    fn new(backend: &str, reason: impl Into<String>) -> Self {
        Self {
            backend: backend.to_owned(),
            reason: reason.into(),
        }
    }
}

/// Why a piece of work has no result.
#[derive(Debug)]
pub enum Fault {
    /// The processor may yet do it.
    Device(String),
    Refused(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

pub struct Backend {
    request: Request,
    /// `None` for the processor.
    pub device: Option<Arc<Device>>,
    pub choice: Choice,
}

impl Backend {
    /// `cpu_seconds` is a rough cost of the work on the processor, beyond that of feeding a GPU.
    pub fn choose(request: Request, cpu_seconds: f64) -> Result<Self> {
        let cpu = |reason: &str| (None, Choice::new("cpu", reason));
        let (device, choice) = match request {
            Request::Cpu => cpu("it was asked for"),
            Request::Auto if cpu_seconds < WORTH_A_GPU => cpu("a GPU would not pay for this work"),
            Request::Auto => match Device::shared() {
                Ok(device) if device.is_software => {
                    cpu(&format!("the only GPU is {}", device.name))
                }
                Ok(device) => {
                    let reason = format!("the work is worth {}", device.name);
                    (Some(device), Choice::new("gpu", reason))
                }
                Err(reason) => cpu(&reason),
            },
            Request::Gpu => {
                let device = Device::shared().map_err(unusable)?;
                let reason = format!("it was asked for: {}", device.name);
                (Some(device), Choice::new("gpu", reason))
            }
        };
        Ok(Self {
            request,
            device,
            choice,
        })
    }

    /// Does `work`, and under `auto` does it again on the processor if the GPU fails.
    /// So `work` must keep nothing of a failed attempt.
    pub fn attempt<T>(
        &mut self,
        mut work: impl FnMut(Option<&Device>) -> std::result::Result<T, Fault>,
    ) -> Result<T> {
        match work(self.device.as_deref()) {
            Ok(done) => Ok(done),
            Err(Fault::Device(reason))
                if self.request == Request::Auto && self.device.is_some() =>
            {
                self.device = None;
                self.choice = Choice::new("cpu", format!("it took over from the GPU: {reason}"));
                self.attempt(work)
            }
            Err(Fault::Device(reason)) => Err(unusable(reason)),
            Err(Fault::Refused(error)) => Err(error),
        }
    }
}

fn unusable(reason: String) -> Error {
    Error::refused(format!("the GPU back end can't run: {reason}"))
}
