/* Hooks for unmodified lwIP, which the linker's --wrap puts around its allocators. */
#include <lwip/mem.h>
#include <lwip/memp.h>
#include <lwip/tcp.h>
#include <scopestats.h>
#include <stdio.h>

#include "hooks.h"

/* What really happened, counted without the profiler. */
struct outcome {
    unsigned long allocations, first_failure;
};
static struct outcome heap, segments, buffers;

static void count(struct outcome *outcome, const void *block) {
    outcome->allocations++;
    if (!block && !outcome->first_failure)
        outcome->first_failure = outcome->allocations;
}

void print_first_failures(void) {
    printf("{\"heap\":%lu,\"segments\":%lu,\"buffers\":%lu}\n", heap.first_failure,
           segments.first_failure, buffers.first_failure);
}

void declare_pools(void) {
    scopestats_declare("heap", SCOPESTATS_POOL, "bytes");
    scopestats_set_capacity("heap", 0, MEM_SIZE);
    scopestats_set_rule("heap", "allocator", "first-fit");
    scopestats_set_rule("heap", "header", "8");
    scopestats_set_rule("heap", "align", "4");
    scopestats_set_rule("heap", "min-block", "12");

    scopestats_declare("segments", SCOPESTATS_POOL, "slots");
    scopestats_set_capacity("segments", 0, MEMP_NUM_TCP_SEG);
    scopestats_set_rule("segments", "allocator", "slots");

    scopestats_declare("buffers", SCOPESTATS_POOL, "slots");
    scopestats_set_capacity("buffers", 0, PBUF_POOL_SIZE);
    scopestats_set_rule("buffers", "allocator", "slots");
}

void *__real_mem_malloc(mem_size_t size);
void *__wrap_mem_malloc(mem_size_t size) {
    void *block = __real_mem_malloc(size);
    count(&heap, block);
    if (block)
        SCOPESTATS_ALLOC("heap", block, size);
    else
        SCOPESTATS_FAILED("heap", size);
    return block;
}

void *__real_mem_trim(void *block, mem_size_t size);
void *__wrap_mem_trim(void *block, mem_size_t size) {
    SCOPESTATS_RESIZE("heap", block, block, size);
    return __real_mem_trim(block, size);
}

void __real_mem_free(void *block);
void __wrap_mem_free(void *block) {
    SCOPESTATS_FREE("heap", block);
    __real_mem_free(block);
}

void *__real_memp_malloc(memp_t pool);
void *__wrap_memp_malloc(memp_t pool) {
    void *block = __real_memp_malloc(pool);
    if (pool == MEMP_TCP_SEG) {
        count(&segments, block);
        if (block)
            SCOPESTATS_ALLOC("segments", block, 1);
        else
            SCOPESTATS_FAILED("segments", 1);
    } else if (pool == MEMP_PBUF_POOL) {
        count(&buffers, block);
        if (block)
            SCOPESTATS_ALLOC("buffers", block, 1);
        else
            SCOPESTATS_FAILED("buffers", 1);
    }
    return block;
}

void __real_memp_free(memp_t pool, void *block);
void __wrap_memp_free(memp_t pool, void *block) {
    if (pool == MEMP_TCP_SEG)
        SCOPESTATS_FREE("segments", block);
    else if (pool == MEMP_PBUF_POOL)
        SCOPESTATS_FREE("buffers", block);
    __real_memp_free(pool, block);
}
