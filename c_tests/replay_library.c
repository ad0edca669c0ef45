/* An allocator for `capacity --replay` that counts units, with a header that grows at size 1,000.
 * FAULT, if it is defined, is a statement to run at the third allocation. */
#include <scopestats_replay.h>

#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef FAULT
#define FAULT
#endif

static uint64_t left, header, allocations;

int scopestats_replay_start(uint64_t size) {
    left += size; /* It is right only in a new process. */
    header = size < 1000 ? 10 : 20;
    return size % 2 ? -1 : 0;
}

void *scopestats_replay_alloc(uint64_t size) {
    if (++allocations == 3) {
        FAULT;
    }
    if (header + size > left)
        return NULL;
    left -= header + size;
    return &left;
}

#ifndef WITHOUT_FREE
void scopestats_replay_free(void *block, uint64_t size) {
    assert(block == &left);
    left += header + size;
}
#endif

#ifdef WITH_RESIZE
void *scopestats_replay_resize(void *block, uint64_t old_size, uint64_t size) {
    if (size > left + old_size)
        return NULL;
    left = left + old_size - size;
    return block;
}
#endif
