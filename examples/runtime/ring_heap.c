#include "ring_heap.h"

/* A block goes at the head if it fits before the end, and otherwise at the start. So timing
 * decides how long a block waits, but never where it goes or whether it ever fits. */
bool ring_heap_allocate(struct ring_heap *heap, uint64_t size, struct block *block) {
    /* The head stays strictly short of the tail, so that equal offsets mean empty. */
    const bool wrapped = heap->head < heap->tail;
    if (size > heap->capacity || (wrapped && size >= heap->tail - heap->head))
        return false;

    if (size > heap->capacity - heap->head) {
        const bool must_restart = size >= heap->tail;
        if (must_restart && heap->head != heap->tail)
            return false;
        heap->allocated += heap->capacity - heap->head;
        heap->head = 0;
        if (must_restart) {
            heap->released = heap->allocated;
            heap->tail = 0;
        }
    }

    heap->allocated += size;
    *block = (struct block){.offset = heap->head, .size = size, .total = heap->allocated};
    heap->head += size;
    return true;
}

void ring_heap_release(struct ring_heap *heap, const struct block *block) {
    heap->tail = block->offset + block->size;
    heap->released = block->total;
}
