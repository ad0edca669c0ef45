/* A heap of contiguous blocks that are released in the order they were allocated. */
#ifndef RING_HEAP_H
#define RING_HEAP_H

#include <stdbool.h>
#include <stdint.h>

struct ring_heap {
    uint64_t capacity;
    /* Offsets: where the newest block ends, and where the last released one did. */
    uint64_t head, tail;
    /* Running totals in bytes, which count the end that a wrap skips. */
    uint64_t allocated, released;
};

struct block {
    uint64_t offset, size;
    /* The heap's `allocated` just after this block. */
    uint64_t total;
};

/* Places a block of at least one byte, or returns false if older ones must go first. */
bool ring_heap_allocate(struct ring_heap *heap, uint64_t size, struct block *block);

/* Releases the oldest block. */
void ring_heap_release(struct ring_heap *heap, const struct block *block);

#endif
