/* An allocator for `capacity --replay`, which counts units and takes 10 more for each block. */
#include <scopestats_replay.h>

#include <stddef.h>

static uint64_t left;

int scopestats_replay_start(uint64_t size) {
    left = size;
    return 0;
}

void *scopestats_replay_resize(void *block, uint64_t old_size, uint64_t size) {
    if (size > left + old_size)
        return NULL;
    left = left + old_size - size;
    return block;
}

void *scopestats_replay_alloc(uint64_t size) {
    return scopestats_replay_resize(&left, 0, size + 10);
}

void scopestats_replay_free(void *block, uint64_t size) {
    scopestats_replay_resize(block, size + 10, 0);
}
