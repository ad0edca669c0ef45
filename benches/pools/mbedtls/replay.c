/* Mbed TLS's own heap, unmodified, for `scopestats capacity --replay`. */
#include <mbedtls/memory_buffer_alloc.h>
#include <mbedtls/platform.h>
#include <scopestats_replay.h>

#include <stdlib.h>

int scopestats_replay_start(uint64_t size) {
    unsigned char *heap = malloc(size);
    if (!heap)
        return -1;
    mbedtls_memory_buffer_alloc_init(heap, size);
    return 0;
}

void *scopestats_replay_alloc(uint64_t size) { return mbedtls_calloc(1, size); }

void scopestats_replay_free(void *block, uint64_t size) {
    (void)size;
    mbedtls_free(block);
}
