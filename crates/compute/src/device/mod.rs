//! The GPU, through wgpu. Nothing loads a driver before [`Device::shared`] is called.

mod panics;
mod pick;

use std::collections::VecDeque;
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use wgpu::BufferUsages;

pub use pick::Pick;
pub use wgpu::{Buffer, ComputePipeline};

use crate::fault::Fault;
use scopestats_model::error::Error;

/// The invocations in a workgroup, as the shaders declare it.
pub const WORKGROUP: u64 = 256;
const KEPT_PIPELINES: usize = 16;
/// A failed device is never closed, so this bounds what failures cost the host.
const MOST_FAILURES: usize = 8;
/// Dispatches are sized to take milliseconds, so only a hung device takes this long.
const HANG_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Device {
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// The first error that wgpu reported. No later result of this device is trusted.
    failure: Arc<Mutex<Option<String>>>,
    /// By source, oldest first.
    pipelines: Mutex<VecDeque<(String, ComputePipeline)>>,
    /// The device's place among the machine's GPUs, and how many of those are of the best kind.
    number: u64,
    best: u64,
    pub name: String,
    pub is_software: bool,
}

impl Device {
    /// A process opens each GPU once, and again if it has failed. It closes none: wgpu would wait for
    /// a hung one without limit, and aborts the process if that wait fails.
    pub fn shared(pick: Pick) -> Result<Arc<Self>, Fault> {
        static OWNER: AtomicU32 = AtomicU32::new(0);
        static SHARED: Mutex<Vec<Arc<Device>>> = Mutex::new(Vec::new());

        // Before the lock, which another thread may have held at the fork.
        let owner = OWNER.compare_exchange(0, process::id(), Ordering::AcqRel, Ordering::Acquire);
        if owner.is_err_and(|owner| owner != process::id()) {
            return Err(failed(
                "this process was forked after its parent loaded the driver",
            ));
        }
        let mut shared = SHARED.lock();
        let (working, broken): (Vec<_>, Vec<_>) = shared.iter().partition(|it| it.check().is_ok());
        if let Some(&device) = (working.iter()).find(|it| it.number == pick.number(it.best)) {
            return Ok(device.clone());
        }
        if broken.len() >= MOST_FAILURES {
            return Err(failed(format!(
                "a GPU has failed {MOST_FAILURES} times in this process"
            )));
        }
        let device = Arc::new(panics::catch(|| Self::open(pick)).map_err(failed)??);
        shared.push(device.clone());
        Ok(device)
    }

    pub fn open(pick: Pick) -> Result<Self, Fault> {
        let (adapters, best) = pick::adapters();
        if adapters.is_empty() {
            return Err(failed("no Vulkan adapter was found"));
        }
        let number = pick.number(best);
        let Some(adapter) = adapters.get(number as usize) else {
            let named = |(number, it): (usize, &wgpu::Adapter)| {
                format!("{number} is {}", it.get_info().name)
            };
            let all: Vec<_> = adapters.iter().enumerate().map(named).collect();
            let problem = format!("there is no GPU {number}; {}", all.join("; "));
            return Err(Error::unavailable(problem).into());
        };
        let info = adapter.get_info();
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .map_err(|error| failed(format!("{} failed to open: {error}", info.name)))?;

        let failure = Arc::new(Mutex::new(None));
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            let error = error.to_string();
            let words: Vec<_> = error.split_whitespace().collect();
            (on_error.lock()).get_or_insert(format!("the device failed: {}", words.join(" ")));
        }));
        device.set_device_lost_callback(move |_, why| {
            (on_loss.lock()).get_or_insert(format!("the device was lost: {why}"));
        });
        let is_software = info.device_type == wgpu::DeviceType::Cpu;
        let kind = if is_software { "software" } else { "hardware" };
        Ok(Self {
            device,
            queue,
            failure,
            pipelines: Mutex::default(),
            number,
            best,
            name: format!("{}, a {kind} adapter (GPU {number})", info.name),
            is_software,
        })
    }

    fn check(&self) -> Result<(), Fault> {
        (self.failure.lock().clone()).map_or(Ok(()), |failure| Err(Fault::Device(failure)))
    }

    /// Records a failure, and returns the first one.
    fn fail(&self, why: String) -> Fault {
        failed(self.failure.lock().get_or_insert(why))
    }

    /// All work on the device goes through here, so that any failure is a fault, and is its last.
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        self.check()?;
        let outcome = panics::catch(work).unwrap_or_else(|why| Err(self.fail(why)));
        self.check().and(outcome)
    }

    /// The most words in one buffer. Shaders index them with 32 bits.
    pub fn max_words(&self) -> u64 {
        let limits = self.device.limits();
        let bytes = (limits.max_storage_buffer_binding_size).min(limits.max_buffer_size);
        bytes.min(1 << 30) / 4
    }

    pub fn max_invocations(&self) -> u64 {
        u64::from(self.device.limits().max_compute_workgroups_per_dimension) * WORKGROUP
    }

    /// Loses the device, as a reset of the driver would.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub fn pipeline(&self, source: &str) -> Result<ComputePipeline, Fault> {
        // The compilers need more stack than a host's thread may have.
        scopestats_os::thread::on_own_stack(|| self.guarded(|| self.compile(source)))
    }

    fn compile(&self, source: &str) -> Result<ComputePipeline, Fault> {
        let mut pipelines = self.pipelines.lock();
        if let Some((_, pipeline)) = pipelines.iter().find(|(known, _)| known == source) {
            return Ok(pipeline.clone());
        }
        let module = (self.device).create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = (self.device).create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        self.check()?;
        if pipelines.len() == KEPT_PIPELINES {
            pipelines.pop_front();
        }
        pipelines.push_back((source.to_owned(), pipeline.clone()));
        Ok(pipeline)
    }

    fn buffer(&self, words: usize, usage: BufferUsages) -> Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4 * words as u64,
            usage: usage | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    pub fn zeros(&self, words: usize) -> Result<Buffer, Fault> {
        self.guarded(|| Ok(self.buffer(words, BufferUsages::STORAGE | BufferUsages::COPY_SRC)))
    }

    pub fn upload(&self, words: &[u32]) -> Result<Buffer, Fault> {
        let buffer = self.zeros(words.len())?;
        self.guarded(|| {
            (self.queue).write_buffer(&buffer, 0, bytemuck::cast_slice(words));
            Ok(buffer)
        })
    }

    /// Binds `buffers` in order and then `output_words` zeros, dispatches, and returns the latter.
    ///
    /// Drivers end long loops without a word. So each invocation adds 1 to the output's first word
    /// once it has done all its work, and a short count is a fault.
    pub fn run(
        &self,
        pipeline: &ComputePipeline,
        buffers: &[&Buffer],
        groups: u64,
        output_words: usize,
    ) -> Result<Vec<u32>, Fault> {
        let words = self.guarded(|| self.dispatch(pipeline, buffers, groups, output_words))?;
        let (finished, started) = (u64::from(words[0]), groups * WORKGROUP);
        if finished != started {
            return Err(failed(format!(
                "only {finished} of {started} invocations finished"
            )));
        }
        Ok(words)
    }

    fn dispatch(
        &self,
        pipeline: &ComputePipeline,
        buffers: &[&Buffer],
        groups: u64,
        output_words: usize,
    ) -> Result<Vec<u32>, Fault> {
        let output = self.zeros(output_words)?;
        let readable = self.buffer(output_words, BufferUsages::MAP_READ);
        let entries: Vec<_> = (0..)
            .zip(buffers.iter().copied().chain([&output]))
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(groups as u32, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&output, 0, &readable, 0, None);
        let commands = encoder.finish();
        self.check()?;
        self.queue.submit([commands]);
        self.check()?;
        self.read(&readable)
    }

    fn read(&self, buffer: &Buffer) -> Result<Vec<u32>, Fault> {
        // Another thread's wait may be the one that calls back.
        let (sender, mapped) = crossbeam::channel::bounded(1);
        buffer.map_async(wgpu::MapMode::Read, .., move |it| _ = sender.send(it));
        // `wgpu::Device::poll` would panic on a lost device.
        let core = (self.device.as_core()).ok_or_else(|| failed("it is not a native device"))?;
        let wait = wgpu::wgt::PollType::Wait {
            submission_index: None,
            timeout: Some(HANG_TIMEOUT),
        };
        (core.poll(wait)).map_err(|error| self.fail(format!("the device failed: {error}")))?;
        self.check()?;
        let unmapped = |error: String| self.fail(format!("reading its result failed: {error}"));
        let mapped = (mapped.recv_timeout(HANG_TIMEOUT)).map_err(|it| unmapped(it.to_string()))?;
        mapped.map_err(|it| unmapped(it.to_string()))?;
        let bytes = (buffer.get_mapped_range(..)).map_err(|it| unmapped(it.to_string()))?;
        let word = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes);
        Ok(bytes.as_chunks().0.iter().map(word).collect())
    }
}

fn failed(why: impl ToString) -> Fault {
    Fault::Device(why.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One invocation in each workgroup gives up.
    const QUITTER: &str = "
        @group(0) @binding(0) var<storage, read_write> output: array<atomic<u32>>;
        @compute @workgroup_size(256) fn main(@builtin(local_invocation_index) lane: u32) {
            if lane > 0u { atomicAdd(&output[0], 1u); }
        }";

    fn own_device() -> Option<Arc<Device>> {
        let device = Device::open(Pick::Rank(0)).ok();
        crate::skip::unless(device.is_some(), "a Vulkan adapter");
        device.map(Arc::new)
    }

    #[test]
    fn a_short_count_and_a_lost_device_are_faults() {
        let Some(device) = own_device() else { return };
        let pipeline = device.pipeline(QUITTER).unwrap();
        let fault = || format!("{:?}", device.run(&pipeline, &[], 2, 1).unwrap_err());
        assert!(fault().contains("only 510 of 512"));
        device.destroy();
        let lost = fault();
        assert!(
            lost.starts_with("Device") && !lost.contains("510"),
            "{lost}"
        );
    }
}
