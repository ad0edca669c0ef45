//! The replay on the GPU, through `shaders/capacity.wgsl`.

use super::{Block, Lane};
use scopestats_compute::backend::Fault;
use scopestats_compute::device::{Device, WORKGROUP};

/// The limits on blocks and sizes keep one dispatch within what every device can take.
pub fn advance(device: &Device, blocks: &[Block], lanes: &mut [Lane]) -> Result<(), Fault> {
    let pipeline = device.pipeline(include_str!("../../../../shaders/capacity.wgsl"))?;
    let upload = |numbers: Vec<u64>| device.upload(bytemuck::cast_slice(&numbers));
    let of_block = |it: &Block| [it.size, it.spared_up_to, it.doomed_up_to];
    let blocks = upload(blocks.iter().flat_map(of_block).collect())?;
    let starts = upload(lanes.iter().flat_map(|it| [it.room, it.head]).collect())?;
    let groups = (lanes.len() as u64).div_ceil(WORKGROUP);
    let output = device.run(&pipeline, &[&blocks, &starts], groups, 1 + 3 * lanes.len())?;
    for (lane, &[low, high, doomed_at]) in lanes.iter_mut().zip(output[1..].as_chunks().0) {
        lane.head = u64::from(high) << 32 | u64::from(low);
        lane.doomed_at = doomed_at.checked_sub(1);
    }
    Ok(())
}
