/* What a library defines so that `scopestats capacity --replay LIBRARY.so` can size a pool with
 * your own allocator. The library does not link with scopestats.
 *
 * Each size is tried in a new process, which loads the library, starts it once, and makes the
 * recorded calls from one thread. Static state therefore needs no reset, and nothing is cleaned up.
 * A block is any pointer but NULL, and is never read or written. */
#ifndef SCOPESTATS_REPLAY_H
#define SCOPESTATS_REPLAY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Sets up an empty pool of `size` units. Returns 0, or -1 if a pool can't have that size. */
int scopestats_replay_start(uint64_t size);

/* Returns NULL if there is no room. */
void *scopestats_replay_alloc(uint64_t size);

/* `size` is the one that the block was last given. */
void scopestats_replay_free(void *block, uint64_t size);

/* As realloc. You may leave it out, and a resize is then an allocation followed by a free. */
void *scopestats_replay_resize(void *block, uint64_t old_size, uint64_t size);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
