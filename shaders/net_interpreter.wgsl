// Follows net.wgsl for a large model, whose instructions are in `table` after its metrics.
//
// crates/nets/src/kernel/gpu/bytecode.rs makes them, and wgsl.rs beside it appends `apply` and the constants
// STEPPING and INSTRUCTIONS. A trial's words are in `after`, so spare invocations do nothing.

const NONE = 0xffffffffu;
const INPUT = 0x80000000u;

const COPY = 0u;
const AT_LEAST = 1u;
const BELOW = 2u;
const ROOM = 3u;
const THRESHOLD = 4u;
const FIRE = 5u;
const TAKE = 6u;
const GIVE = 7u;
const ARRIVE = 8u;
const COUNT = 9u;

fn fetch(operand: u32) -> u32 {
    if operand == NONE { return 0u; }
    if operand >= INPUT { return input(operand - INPUT); }
    return after[at(operand)];
}

fn execute(first: u32, end: u32) {
    if !is_real { return; }
    var is_enabled = true;
    var fired = 0u;
    for (var next = first; next < end; next++) {
        let start = 4u * METRICS + 6u * next;
        let kind = table[start];
        let word = table[start + 1u];
        let a = fetch(table[start + 2u]);
        let b = fetch(table[start + 3u]);
        let c = fetch(table[start + 4u]);
        let number = table[start + 5u];
        var result = a;
        switch kind {
            case COPY: {}
            case AT_LEAST: { is_enabled &= a >= number; }
            case BELOW: { is_enabled &= a < number; }
            case ROOM: { is_enabled &= a + b + number <= c; }
            case THRESHOLD: { result = bitcast<u32>(threshold(bitcast<f32>(a), is_enabled, number)); }
            case FIRE: {
                is_live |= is_enabled;
                fired = u32(is_enabled & (draw(number) < bitcast<f32>(a)));
                is_enabled = true;
            }
            case TAKE: { result = a - fired * number; }
            case GIVE: { result = a + fired * number; }
            case ARRIVE: { result = arrive(a + b, number); }
            case COUNT: { result = bitcast<u32>(f32(a)); }
            default: {
                result = bitcast<u32>(apply(kind, bitcast<f32>(a), bitcast<f32>(b), bitcast<f32>(c)));
            }
        }
        if word != NONE { after[at(word)] = result; }
    }
}

fn load() {
    for (var place = 0u; place < job.places; place++) { after[at(place)] = before[at(place)]; }
}

fn save() {}

fn move_tokens() {}

fn update_aggregates() {}

fn step_rules() { execute(0u, STEPPING); }

fn read_metrics() { execute(STEPPING, INSTRUCTIONS); }

fn reading(metric: u32) -> u32 { return after[at(table[4u * metric + 3u])]; }
