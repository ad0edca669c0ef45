//! Samples on the GPU, through `shaders/samples.wgsl`.

use crate::counts::{Counts, Layout};
use crate::input::Samples;
use scopestats_compute::Fault;
use scopestats_compute::Scale;
use scopestats_compute::device::{Device, WORKGROUP};

const SAMPLES_PER_WORKGROUP: u64 = 16 * WORKGROUP;

pub fn count(device: &Device, samples: Samples, layout: Layout) -> Result<Counts, Fault> {
    let pipeline = device.pipeline(include_str!("../../../shaders/samples.wgsl"))?;
    let (is_log, bits) = match layout.scale {
        Scale::Linear { shift } => (0, shift),
        Scale::Log { precision } => (1, precision),
    };
    let mut counts = Counts::zeros(layout);
    let frames_at_once = (device.max_words() as usize - 1) / layout.bins;
    for piece in samples.pieces((device.max_words() / 2).min(device.max_invocations()) as usize) {
        let frames = device.upload(piece.frames)?;
        let values = device.upload(bytemuck::cast_slice(piece.values))?;
        for (band, bins) in counts
            .bins
            .chunks_mut(frames_at_once * layout.bins)
            .enumerate()
        {
            let job = device.upload(&[
                piece.values.len() as u32,
                (band * frames_at_once) as u32,
                (bins.len() / layout.bins) as u32,
                layout.bins as u32,
                is_log,
                bits,
                layout.first_key as u32,
            ])?;
            let groups = (piece.values.len() as u64).div_ceil(SAMPLES_PER_WORKGROUP);
            let output =
                device.run(&pipeline, &[&job, &frames, &values], groups, 1 + bins.len())?;
            (bins.iter_mut().zip(&output[1..])).for_each(|(total, count)| *total += count);
        }
    }
    for (&frame, &value) in samples.frames.iter().zip(samples.values) {
        counts.sums[frame as usize] += u128::from(value);
    }
    Ok(counts)
}
