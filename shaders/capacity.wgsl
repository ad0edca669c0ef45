// Replays a contiguous ring's blocks, with one invocation for each size, in 64-bit integers.

// The low word, then the high one.
alias Wide = vec2<u32>;

// A wrap at this block is fatal if the head is above the one bound and not above the other.
struct Block {
    size: Wide,
    safe_up_to: Wide,
    fatal_up_to: Wide,
}

struct Cursor {
    room: Wide,
    head: Wide,
}

struct Ending {
    head_low: u32,
    head_high: u32,
    // Counted from 1, so that 0 is none.
    fatal_at: u32,
}

struct Output {
    finished: atomic<u32>,
    endings: array<Ending>,
}

@group(0) @binding(0) var<storage> blocks: array<Block>;
@group(0) @binding(1) var<storage> cursors: array<Cursor>;
@group(0) @binding(2) var<storage, read_write> output: Output;

fn sum(a: Wide, b: Wide) -> Wide {
    let low = a.x + b.x;
    return Wide(low, a.y + b.y + u32(low < a.x));
}

fn is_above(a: Wide, b: Wide) -> bool {
    return a.y > b.y || (a.y == b.y && a.x > b.x);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= arrayLength(&cursors) {
        atomicAdd(&output.finished, 1u);
        return;
    }
    let room = cursors[id.x].room;
    var head = cursors[id.x].head;
    var index = 0u;
    var fatal_at = 0u;
    for (; index < arrayLength(&blocks); index++) {
        let block = blocks[index];
        let end = sum(head, block.size);
        let wraps = is_above(end, room);
        if wraps && is_above(head, block.safe_up_to) && !is_above(head, block.fatal_up_to) {
            fatal_at = index + 1u;
            break;
        }
        head = select(end, block.size, wraps);
    }
    output.endings[id.x] = Ending(head.x, head.y, fatal_at);
    if fatal_at != 0u || index == arrayLength(&blocks) { atomicAdd(&output.finished, 1u); }
}
