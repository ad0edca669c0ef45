//! Which back end runs, and why.

use std::sync::Arc;

use crate::device::{Device, Pick};
use crate::fault::Fault;
use crate::options::{Options, Request};
use scopestats_model::error::Result;

/// Starting a driver and compiling a shader cost about this many seconds.
const WORTH_A_GPU: f64 = 0.5;

/// The back end's name and the reason for it, as a result states them.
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

#[derive(Clone)]
pub struct Backend {
    request: Request,
    /// `None` for the processor.
    pub device: Option<Arc<Device>>,
    pub choice: Choice,
}

impl Backend {
    /// `cpu_seconds` is a rough cost of the work on the processor, beyond that of feeding a GPU.
    pub fn choose(options: &Options, cpu_seconds: f64) -> Result<Self> {
        let request = options.backend;
        let is_asked_for = request == Request::Gpu || options.gpu.is_some();
        let cpu = |reason: &str| (None, Choice::new("cpu", reason));
        let gpu = |reason: &str, device: Arc<Device>| {
            let choice = Choice::new("gpu", format!("{reason} {}", device.name));
            (Some(device), choice)
        };
        let (device, choice) = match request {
            Request::Cpu => cpu("it was asked for"),
            _ if !is_asked_for && cpu_seconds < WORTH_A_GPU => {
                cpu("a GPU would not pay for this work")
            }
            _ => match Device::shared(Pick::of(options)?) {
                Ok(device) if is_asked_for => gpu("it was asked for:", device),
                Ok(device) if device.is_software => {
                    cpu(&format!("the only GPU is {}", device.name))
                }
                Ok(device) => gpu("the work is worth", device),
                Err(Fault::Device(reason)) if request == Request::Auto => cpu(&reason),
                Err(fault) => return Err(fault.into_error()),
            },
        };
        Ok(Self {
            request,
            device,
            choice,
        })
    }

    /// Does `work`, and does it again on the processor if the GPU refuses it, or under `auto` fails.
    /// So `work` must keep nothing of a failed attempt.
    pub fn attempt<T>(
        &mut self,
        mut work: impl FnMut(Option<&Device>) -> std::result::Result<T, Fault>,
    ) -> Result<T> {
        let reason = match work(self.device.as_deref()) {
            Ok(done) => return Ok(done),
            Err(Fault::Device(reason)) if self.request == Request::Auto => reason,
            // If the processor confirms it, its own error ends the sweep and this is never shown.
            Err(Fault::Unconfirmed(error)) => format!("only the GPU refused the model: {error}"),
            Err(fault) => return Err(fault.into_error()),
        };
        self.device = None;
        self.choice = Choice::new("cpu", format!("it took over from the GPU: {reason}"));
        work(None).map_err(Fault::into_error)
    }
}
