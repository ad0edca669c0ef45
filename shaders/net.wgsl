// Steps one trial of a model in each invocation, and reduces every frame in workgroup memory.
//
// crates/nets/src/kernel/gpu/wgsl.rs appends net_math.wgsl, and the model or an interpreter of it: load,
// save, move_tokens, step_rules, update_aggregates, sample_metrics and reading; and the constants
// DRAWS, STORES, METRICS, ROW, IS_PLAIN, HAS_COUNTS and HAS_FLOATS.

// Where a typed place's tokens start among a trial's words, and how many have room.
struct List {
    first: u32,
    size: u32,
}

struct Job {
    trials: u32,
    first_frame: u32,
    end_frame: u32,
    first_sampled: u32,
    samples_all: u32,
    deadlock_frame: u32,
    // Loops end at these and not at constants, so that no driver unrolls them.
    places: u32,
    metrics: u32,
    zero: u32,
    // An array can't be empty, so the last is spare.
    lists: array<List, STORES + 1u>,
    // By frame, then by metric: a bin is 2^shift wide.
    shifts: array<u32>,
}

struct Output {
    finished: atomic<u32>,
    deadlocked: atomic<u32>,
    failures: atomic<u32>,
    // The first one's kind, culprit, trial and frame.
    failure: array<u32, 4>,
    // By frame, then by metric: the largest rank, the complement of the smallest, LIMBS sums of
    // 64 bits, and the bins. A sample's bin is its key modulo their number. After the last
    // frame, for each place that the model loops over: the most tokens that a trial had there.
    cells: array<atomic<u32>>,
}

@group(0) @binding(0) var<storage> job: Job;
@group(0) @binding(1) var<storage> constants: array<u32>;
// crates/nets/src/kernel/gpu/trials.rs describes it.
@group(0) @binding(2) var<storage> table: array<u32>;
@group(0) @binding(3) var<storage> before: array<u32>;
@group(0) @binding(4) var<storage, read_write> after: array<u32>;
@group(0) @binding(5) var<storage, read_write> output: Output;

const WORKGROUP = 256u;
const BINS = 1024u;
// Sums are exact: each 16 bits of the samples are added up on their own.
const LIMBS = 6u;
const CELL_HEADER = 2u + 2u * LIMBS;
const BAD_RATE = 0u;
const OVERFLOW = 1u;
const BAD_METRIC = 2u;

var<workgroup> ranks: array<atomic<u32>, 2>;
var<workgroup> limbs: array<atomic<i32>, LIMBS>;
var<workgroup> bins: array<atomic<u32>, BINS>;

// Copies of the job's, which a driver would read again after every store.
var<private> trials: u32;
var<private> zero: u32;
var<private> lane: u32;
var<private> trial: u32;
var<private> key: vec2<u32>;
var<private> frame: u32;
var<private> is_real: bool;
var<private> is_live: bool;
var<private> is_sampled: bool;
// The first one's kind, culprit and frame, once has_failure is set.
var<private> failure: vec3<u32>;
var<private> has_failure: bool;

fn at(word: u32) -> u32 { return word * trials + trial; }

fn input(index: u32) -> u32 { return constants[at(2u + index)]; }

fn shared_input(index: u32) -> u32 { return constants[(2u + index) * trials]; }

fn is_position(position: f32, count: u32) -> bool {
    return !is_nan(position) & (position >= 0.0) & (position < f32(count)) & (fract(position) == 0.0);
}

fn report_tokens(index: u32, most: u32) {
    atomicMax(&output.cells[(job.end_frame - job.first_frame) * ROW + index], most);
}

fn note(has_happened: bool, kind: u32, culprit: u32) {
    failure = select(vec3(kind, culprit, frame), failure, has_failure);
    has_failure |= has_happened;
}

fn counter(number: u32) -> u32 { return frame * DRAWS + number; }

// The next four are those of crates/nets/src/kernel/draws.rs.

fn mix_bits(bits: u32) -> u32 {
    let once = (bits ^ (bits >> 16u)) * 0x7feb352du;
    let twice = (once ^ (once >> 15u)) * 0x846ca68bu;
    return twice ^ (twice >> 16u);
}

fn draw(number: u32) -> f32 {
    let bits = mix_bits(mix_bits(key.x + counter(number) * 0x9e3779b9u) ^ key.y);
    return f32(i32(min(bits >> 1u, 0x7fffff80u)));
}

fn uniform_draw(number: u32) -> f32 { return rounded(rounded(draw(number) + 0.5) * two_to_minus(31u)); }

fn threshold(any_hazard: f32, is_enabled: bool, rule: u32) -> f32 {
    note(is_enabled & ((any_hazard < 0.0) | is_nan(any_hazard)), BAD_RATE, rule);
    let hazard = min(any_hazard, 20.0);
    let halvings = round(hazard * 1.442695041);
    let scale = bitcast<f32>((127u - u32(halvings)) << 23u);
    let x = halvings * 0.693147181 - hazard;
    let tail = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0));
    let exp_minus_1 = x + x * x * (0.5 + x * (1.0 / 6.0 + x * tail));
    // The select keeps a driver that reorders sums from rounding a small chance away.
    let chance = select((1.0 - scale) - scale * exp_minus_1, -exp_minus_1, halvings == 0.0);
    return chance * 2147483648.0;
}

fn arrive(count: u32, place: u32) -> u32 {
    note(count > 0x7fffffffu, OVERFLOW, place);
    return count;
}

fn shift_of(metric: u32) -> u32 { return job.shifts[(frame - job.first_frame) * METRICS + metric]; }

fn tally(rank: u32, slot: u32) {
    atomicMax(&ranks[0], rank);
    atomicMax(&ranks[1], ~rank);
    atomicAdd(&bins[slot], 1u);
}

fn add_limb(limb: u32, digits: i32) {
    if digits != 0 { atomicAdd(&limbs[limb], digits); }
}

fn tally_count(count: u32, metric: u32, slots: u32) {
    if !is_sampled { return; }
    tally(count, (count >> shift_of(metric)) & (slots - 1u));
    add_limb(0u, i32(count & 0xffffu));
    add_limb(1u, i32(count >> 16u));
}

fn two_to_minus(exponent: u32) -> f32 { return bitcast<f32>((127u - exponent) << 23u); }

// Scaling by a power of two and truncating are exact, so no bin depends on the driver.
// `value` and `units_per_one` are the bits of floats.
fn tally_float(value: u32, units_per_one: u32, metric: u32) {
    // The bits of 2^47.
    let is_valid = (value & 0x7fffffffu) < 0x57000000u;
    note(is_sampled & !is_valid, BAD_METRIC, metric);
    if !(is_sampled & is_valid) { return; }
    let units = trunc(bitcast<f32>(value) * bitcast<f32>(units_per_one));
    let bits = bitcast<u32>(units);
    let rank = select(bits | 0x80000000u, ~bits, bits >= 0x80000000u);
    tally(rank, u32(i32(floor(units * two_to_minus(shift_of(metric))))) & (BINS - 1u));
    if units == 0.0 { return; }

    // The size is `digits << offset`, and so touches three limbs at most.
    let exponent = (bits >> 23u) & 0xffu;
    let digits = ((bits & 0x7fffffu) | 0x800000u) >> (150u - min(exponent, 150u));
    let offset = max(exponent, 150u) - 150u;
    let sign = select(1, -1, units < 0.0);
    let upper = digits >> (16u - offset % 16u);
    add_limb(offset / 16u, sign * i32((digits << (offset % 16u)) & 0xffffu));
    add_limb(offset / 16u + 1u, sign * i32(upper & 0xffffu));
    add_limb(offset / 16u + 2u, sign * i32(upper >> 16u));
}

fn flush_bin(cell: u32, slot: u32, slots: u32) {
    if slot < slots && atomicLoad(&bins[slot]) != 0u {
        atomicAdd(&output.cells[cell + CELL_HEADER + slot], atomicExchange(&bins[slot], 0u));
    }
}

// Adds the workgroup's histogram to the frame's cell at `offset`, and empties it.
fn flush(offset: u32, slots: u32) {
    let cell = (frame - job.first_frame) * ROW + offset;
    workgroupBarrier();
    if lane < 2u { atomicMax(&output.cells[cell + lane], atomicExchange(&ranks[lane], 0u)); }
    if lane < LIMBS {
        let sum = atomicExchange(&limbs[lane], 0);
        let low = cell + 2u + 2u * lane;
        let old = atomicAdd(&output.cells[low], u32(sum));
        atomicAdd(&output.cells[low + 1u], u32(sum >> 31u) + u32(old + u32(sum) < old));
    }
    flush_bin(cell, lane, slots);
    flush_bin(cell, lane + WORKGROUP, slots);
    flush_bin(cell, lane + 2u * WORKGROUP, slots);
    flush_bin(cell, lane + 3u * WORKGROUP, slots);
    workgroupBarrier();
}

// One loop serves many metrics, since barriers and atomics are slow to compile.
fn sample_in_a_loop() {
    for (var metric = 0u; metric < job.metrics; metric++) {
        let scale = table[4u * metric];
        let slots = table[4u * metric + 1u];
        let value = reading(metric);
        if HAS_COUNTS & (scale == 0u) { tally_count(value, metric, slots); }
        if HAS_FLOATS & (scale != 0u) { tally_float(value, scale, metric); }
        flush(table[4u * metric + 2u], slots);
    }
}

// A driver that has ended a loop early lets every later one take a single turn.
fn are_loops_whole() -> bool {
    var turns = 0u;
    while turns < zero + 2u { turns++; }
    return turns == 2u;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) index: u32) {
    // Spare invocations must reach the barriers too. They have no tokens and report nothing.
    trials = job.trials;
    zero = job.zero;
    is_real = id.x < trials;
    trial = min(id.x, trials - 1u);
    lane = index;
    key = vec2(constants[at(0u)], constants[at(1u)]);
    // A buffer that a shader does not name can't be bound.
    _ = table[0];
    if is_real { load(); }
    var stepped = 0u;
    for (var next = job.first_frame; next < job.end_frame; next++) {
        frame = next;
        if is_live { move_tokens(); }
        is_live = next == 0u;
        if next > 0u { step_rules(); }
        update_aggregates();
        if is_real & !is_live & (next == job.deadlock_frame) { atomicAdd(&output.deadlocked, 1u); }
        is_sampled = is_real & (is_live | (job.samples_all != 0u));
        if next >= job.first_sampled { sample_metrics(); }
        stepped++;
    }
    if is_real { save(); }
    if has_failure && atomicAdd(&output.failures, 1u) == 0u {
        output.failure = array(failure.x, failure.y, trial, failure.z);
    }
    if (stepped == job.end_frame - job.first_frame) & are_loops_whole() { atomicAdd(&output.finished, 1u); }
}
