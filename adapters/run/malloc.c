/* --malloc: the C heap as a pool. C++'s new and the C library's own functions come here too.
 *
 * The allocator's lock is out of reach, so a block is recorded after it was allocated and before it
 * is freed. The records of one address then have the right order across threads. */
#include "adapter.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define POOL "malloc"

/* The holder of the blocks that no scope holds. It is set once the heap is recorded. */
static scopestats_site *_Atomic outside_scopes;
static enum { UNDECIDED, WANTED, UNWANTED } _Atomic choice;

/* Their own small heaps would be counted among the leaks of the program that they help to start. */
static bool is_part_of_wrapper(void) {
    static const char *const NAMES[] = {"sh",       "dash",     "bash",     "zsh",     "ksh",
                                        "env",      "nice",     "nohup",    "setsid",  "stdbuf",
                                        "time",     "timeout",  "taskset",  "numactl", "dirname",
                                        "basename", "readlink", "realpath", "uname"};
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return false;
    for (size_t at = 0; at < COUNT_OF(NAMES); at++) {
        if (strcmp(basename(path), NAMES[at]) == 0)
            return true;
    }
    return false;
}

static bool is_wanted(void) {
    /* The loader allocates before there is an environment, and never frees those blocks. */
    if (choice == UNDECIDED && environ != NULL) {
        const int kept_errno = errno;
        choice = getenv("_SCOPESTATS_RUN_MALLOC") && !is_part_of_wrapper() ? WANTED : UNWANTED;
        errno = kept_errno;
    }
    return choice == WANTED;
}

void declare_heap(void) {
    if (is_wanted() && scopestats_declare(POOL, SCOPESTATS_POOL, "bytes") == 0)
        outside_scopes =
            scopestats_site_register(NULL, POOL, program_invocation_name, 0, SCOPESTATS_BASIC);
}

/* The site for the hooks, or NULL if they are off. */
static inline scopestats_site *site_if_on(void) {
    return scopestats_enabled() ? atomic_load_explicit(&outside_scopes, memory_order_acquire)
                                : NULL;
}

/* The same for an allocation, which starts the run. */
static inline scopestats_site *site_for_new_block(void) {
    scopestats_site *site = site_if_on();
    if (RARELY(site == NULL) && is_wanted() && start_run())
        return outside_scopes;
    return site;
}

/* realloc frees the old block before its record can be made. Another thread that gets that address
 * waits for the record. No cycle of waits can form, since realloc takes before it frees. */

static _Atomic uintptr_t being_resized[1024];

static _Atomic uintptr_t *mark_of(const void *block) {
    return &being_resized[(uint64_t)(uintptr_t)block * 0x9e3779b97f4a7c15 >> 54];
}

/* Not a yield, which would starve a thread of lower priority, nor a cancellation point. */
__attribute__((cold)) static void pause_briefly(void) {
    const int kept_errno = errno;
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 1000}, NULL);
    errno = kept_errno;
}

static inline void wait_for_resize_from(const void *block) {
    while (RARELY(atomic_load_explicit(mark_of(block), memory_order_acquire) == (uintptr_t)block))
        pause_briefly();
}

void forget_other_threads(void) {
    for (size_t at = 0; choice == WANTED && at < COUNT_OF(being_resized); at++)
        being_resized[at] = 0;
}

static inline void *recorded(scopestats_site *site, void *block, size_t size) {
    if (site != NULL && block != NULL) {
        wait_for_resize_from(block);
        scopestats_alloc(site, 0, (uintptr_t)block, size);
    } else if (site != NULL && size > 0 && errno == ENOMEM) {
        scopestats_failed(site, 0, size);
    }
    return block;
}

#define IS_FOUND(name) (!RARELY(NEXT(name) == NULL) || find_next())

#define ALLOCATE(name, size, ...)                                                                  \
    do {                                                                                           \
        if (!IS_FOUND(name))                                                                       \
            return NULL;                                                                           \
        scopestats_site *site = site_for_new_block();                                              \
        return recorded(site, NEXT(name)(__VA_ARGS__), size);                                      \
    } while (0)

EXPORT void *malloc(size_t size) { ALLOCATE(malloc, size, size); }
EXPORT void *valloc(size_t size) { ALLOCATE(valloc, size, size); }
EXPORT void *pvalloc(size_t size) { ALLOCATE(pvalloc, size, size); }
EXPORT void *memalign(size_t alignment, size_t size) { ALLOCATE(memalign, size, alignment, size); }

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    ALLOCATE(aligned_alloc, size, alignment, size);
}

EXPORT void *calloc(size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    ALLOCATE(calloc, total, count, size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    if (!IS_FOUND(posix_memalign))
        return ENOMEM;
    scopestats_site *site = site_for_new_block();
    const int error = NEXT(posix_memalign)(block, alignment, size);
    if (error == 0 && *block != NULL)
        recorded(site, *block, size);
    else if (error == ENOMEM && site != NULL)
        scopestats_failed(site, 0, size);
    return error;
}

EXPORT void *realloc(void *old, size_t size) {
    if (old == NULL)
        ALLOCATE(realloc, size, NULL, size);
    if (!IS_FOUND(realloc))
        return NULL;
    scopestats_site *site = site_for_new_block();
    if (site == NULL)
        return NEXT(realloc)(old, size);

    _Atomic uintptr_t *mark = mark_of(old);
    const uintptr_t old_id = (uintptr_t)old;
    while (RARELY(!atomic_compare_exchange_strong(mark, &(uintptr_t){0}, old_id)))
        pause_briefly();
    void *block = NEXT(realloc)(old, size);
    if (block != NULL) {
        if ((uintptr_t)block != old_id)
            wait_for_resize_from(block);
        scopestats_resize(site, 0, old_id, (uintptr_t)block, size);
    } else if (size == 0) {
        scopestats_free(site, 0, old_id);
    } else {
        scopestats_failed(site, 0, size);
    }
    atomic_store_explicit(mark, 0, memory_order_release);
    return block;
}

static THREAD_LOCAL volatile bool keeps_freed_blocks;

EXPORT void free(void *block) {
    if (block == NULL || !IS_FOUND(free))
        return;
    scopestats_site *site = site_if_on();
    if (site != NULL)
        scopestats_free(site, 0, (uintptr_t)block);
    if (!RARELY(keeps_freed_blocks))
        NEXT(free)(block);
}

/* __gnu_cxx::__freeres, which libstdc++ has for leak checkers. */
EXPORT __attribute__((weak)) void _ZN9__gnu_cxx9__freeresEv(void);

/* libstdc++'s reserve for exceptions is no leak. Its memory stays, for threads that still run. */
void release_cxx_reserve(void) {
    if (site_if_on() == NULL || _ZN9__gnu_cxx9__freeresEv == NULL)
        return;
    keeps_freed_blocks = true;
    _ZN9__gnu_cxx9__freeresEv();
    keeps_freed_blocks = false;
}
