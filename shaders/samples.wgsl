// Bins 64-bit samples, in integers alone.
//
// A workgroup reduces the frame of its first sample in its own memory. In a trace that is nearly all
// of its samples; the others go straight to the output.

struct Job {
    samples: u32,
    // The frames that this dispatch counts.
    first_frame: u32,
    frames: u32,
    bins: u32,
    is_log: u32,
    // The shift of a linear scale, or the precision of a log one.
    bits: u32,
    // The low word of the first bin's key.
    first_key: u32,
}

struct Output {
    finished: atomic<u32>,
    bins: array<atomic<u32>>,
}

@group(0) @binding(0) var<storage> job: Job;
@group(0) @binding(1) var<storage> frames: array<u32>;
@group(0) @binding(2) var<storage> values: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> output: Output;

const WORKGROUP = 256u;
const SAMPLES_PER_INVOCATION = 16u;
const MAX_BINS = 4096u;

var<workgroup> bins: array<atomic<u32>, MAX_BINS>;

// The low word of `value >> by`.
fn shifted(value: vec2<u32>, by: u32) -> u32 {
    if by >= 32u { return value.y >> (by - 32u); }
    return (value.x >> by) | ((value.y << 1u) << (31u - by));
}

// The low word of `Scale::key`.
fn key(value: vec2<u32>) -> u32 {
    if job.is_log == 0u { return shifted(value, job.bits); }
    let width = select(64u - countLeadingZeros(value.y), 32u - countLeadingZeros(value.x), value.y == 0u);
    let dropped = max(width, job.bits + 1u) - (job.bits + 1u);
    return (dropped << job.bits) + shifted(value, dropped);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let start = group.x * WORKGROUP * SAMPLES_PER_INVOCATION;
    let home = frames[start] - job.first_frame;
    let end = min(start + WORKGROUP * SAMPLES_PER_INVOCATION, job.samples);
    var sample = start + lane;
    for (; sample < end; sample += WORKGROUP) {
        let frame = frames[sample] - job.first_frame;
        if frame >= job.frames { continue; }
        let bin = key(values[sample]) - job.first_key;
        if frame == home {
            atomicAdd(&bins[bin], 1u);
        } else {
            atomicAdd(&output.bins[frame * job.bins + bin], 1u);
        }
    }
    workgroupBarrier();
    var bin = lane;
    for (; bin < job.bins; bin += WORKGROUP) {
        let count = atomicLoad(&bins[bin]);
        if count != 0u { atomicAdd(&output.bins[home * job.bins + bin], count); }
    }
    if sample >= end && bin >= job.bins { atomicAdd(&output.finished, 1u); }
}
