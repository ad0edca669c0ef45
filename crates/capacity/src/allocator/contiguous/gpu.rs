//! The replay on the GPU, through `shaders/capacity.wgsl`.

use super::wraps::{Block, Cursor};
use scopestats_compute::Fault;
use scopestats_compute::device::{Device, WORKGROUP};

/// The limits on blocks and sizes keep one dispatch within what every device can take.
pub fn advance(device: &Device, blocks: &[Block], cursors: &mut [Cursor]) -> Result<(), Fault> {
    let pipeline = device.pipeline(include_str!("../../../../../shaders/capacity.wgsl"))?;
    let upload = |numbers: Vec<u64>| device.upload(bytemuck::cast_slice(&numbers));
    let of_block = |it: &Block| [it.size, it.safe_up_to, it.fatal_up_to];
    let blocks = upload(blocks.iter().flat_map(of_block).collect())?;
    let starts = upload(cursors.iter().flat_map(|it| [it.room, it.head]).collect())?;
    let groups = (cursors.len() as u64).div_ceil(WORKGROUP);
    let output = device.run(
        &pipeline,
        &[&blocks, &starts],
        groups,
        1 + 3 * cursors.len(),
    )?;
    for (cursor, &[low, high, fatal_at]) in cursors.iter_mut().zip(output[1..].as_chunks().0) {
        cursor.head = u64::from(high) << 32 | u64::from(low);
        cursor.fatal_at = fatal_at.checked_sub(1);
    }
    Ok(())
}
