/* lwIP's own heap, unmodified, for `scopestats capacity --replay`:
 *
 *   cc -O2 -shared -fPIC -Iinclude -Ibenches/pools/lwip -isystem build/lwip/src/include \
 *       -isystem build/lwip/src benches/pools/lwip_replay*.c -o lwip.so
 *
 * MEM_SIZE is fixed when lwIP is compiled. Its headers use it only to choose the width of the
 * heap's offsets, so mem.c is compiled once for each width, with MEM_SIZE then made a variable. */
#include <scopestats_replay.h>

#include <stdlib.h>

#define MOST_NARROW 64000

#ifdef WIDE
#define MEM_SIZE (MOST_NARROW + 1)
#define OWN(name) wide_##name
#else
#define MEM_SIZE MOST_NARROW
#define OWN(name) narrow_##name
#endif
#define mem_init OWN(mem_init)
#define mem_malloc OWN(mem_malloc)
#define mem_calloc OWN(mem_calloc)
#define mem_trim OWN(mem_trim)
#define mem_free OWN(mem_free)
#define LWIP_STATS 0
#include <lwip/mem.h>

static mem_size_t heap_size;
static void *heap_memory;
#undef MEM_SIZE
#define MEM_SIZE heap_size
#define LWIP_RAM_HEAP_POINTER heap_memory
#include <core/mem.c> /* NOLINT(bugprone-suspicious-include) */

struct heap {
    int (*start)(uint64_t size);
    void *(*alloc)(uint64_t size);
    void *(*trim)(void *block, uint64_t size);
    void (*free)(void *block);
};

static int start(uint64_t size) {
    /* lwIP would round any other size up. */
    if (size % MEM_ALIGNMENT != 0 || size > INT32_MAX)
        return -1;
    heap_size = (mem_size_t)size;
    heap_memory = malloc(size + 2 * SIZEOF_STRUCT_MEM);
    if (!heap_memory)
        return -1;
    mem_init();
    return 0;
}

static void *alloc(uint64_t size) {
    return size <= heap_size ? mem_malloc((mem_size_t)size) : NULL;
}

static void *trim(void *block, uint64_t size) { return mem_trim(block, (mem_size_t)size); }

const struct heap OWN(heap) = {start, alloc, trim, mem_free};

#ifndef WIDE
extern const struct heap wide_heap;
static const struct heap *heap;

int scopestats_replay_start(uint64_t size) {
    heap = size > MOST_NARROW ? &wide_heap : &narrow_heap;
    return heap->start(size);
}

void *scopestats_replay_alloc(uint64_t size) { return heap->alloc(size); }

void scopestats_replay_free(void *block, uint64_t size) {
    (void)size;
    heap->free(block);
}

void *scopestats_replay_resize(void *block, uint64_t old_size, uint64_t size) {
    (void)old_size;
    return heap->trim(block, size);
}
#endif
