/* An allocator with hooks inside its lock, so a hook that allocated would find the lock taken. */
#include "scenario.h"

#include <errno.h>

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void __libc_free(void *);

static pthread_mutex_t heap_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static int records_blocks;

/* `old` is about to be freed, and `block` has been allocated. Either may be NULL. */
static void *record_under_lock(void *old, void *block, size_t size) {
    if (pthread_mutex_lock(&heap_lock) != 0)
        _exit(72);
    const uint64_t bytes = size;
    errno = EDOM;
    SCOPESTATS_BEGIN_SAMPLE(scope, "allocate", 0, &bytes, 1);
    SCOPESTATS_COUNT("allocations", 1);
    if (records_blocks && old)
        SCOPESTATS_FREE("malloc", old);
    if (records_blocks && block)
        SCOPESTATS_ALLOC("malloc", block, size);
    SCOPESTATS_END(scope);
    if (errno != EDOM)
        _exit(73);
    pthread_mutex_unlock(&heap_lock);
    return block;
}

void *malloc(size_t size) { return record_under_lock(NULL, __libc_malloc(size), size); }
void *calloc(size_t n, size_t size) { return record_under_lock(NULL, __libc_calloc(n, size), 0); }
void *realloc(void *old, size_t n) { return record_under_lock(old, __libc_realloc(old, n), 0); }
void free(void *block) { record_under_lock(block, NULL, 0), __libc_free(block); }

static void *allocate(void *unused) {
    for (int i = 0; i < 1000; i++) {
        void *volatile block = malloc(12345);
        free(block);
    }
    return unused;
}

static void allocations(void) {
    CHECK(scopestats_declare("bytes", SCOPESTATS_LEVEL, "bytes") == 0);
    start();
    allocate(NULL);
    join(spawn(allocate, NULL));
    CHECK(scopestats_flush() == 0);
}

static void *nothing(void *unused) { return unused; }

/* Each thread's first hook is in the free that libc calls after its destructors. */
static void empty_threads(void) {
    scopestats_stats stats = {.size = sizeof stats};
    CHECK(scopestats_declare("bytes", SCOPESTATS_LEVEL, "bytes") == 0);
    start();
    for (int i = 0; i < 300; i++)
        join(spawn(nothing, NULL));
    CHECK(scopestats_get_stats(&stats) == 0);
    printf("%llu\n", (unsigned long long)(stats.ring_bytes >> 22));
}

static void blocks(void) {
    CHECK(scopestats_declare("malloc", SCOPESTATS_POOL, "bytes") == 0);
    records_blocks = 1;
    allocations();
}

MAIN(SCENARIO(allocations), SCENARIO(blocks), SCENARIO(empty_threads))
