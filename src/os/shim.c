/* What stable Rust cannot say: a thread-local that assembly may name, a destructor with a
 * priority, and weak references. */

#include <stdlib.h>

#define OPTIONAL __attribute__((weak, visibility("default")))

__thread void *scopestats_shim_slot;

void **scopestats_shim_slot_address(void) { return &scopestats_shim_slot; }

static void (*exit_handler)(void);

void scopestats_shim_on_exit(void (*handler)(void)) {
    __atomic_store_n(&exit_handler, handler, __ATOMIC_RELEASE);
}

/* Later than atexit handlers and static destructors, whose hooks are then still recorded. */
__attribute__((destructor(101))) static void run_exit_handler(void) {
    void (*handler)(void) = __atomic_load_n(&exit_handler, __ATOMIC_ACQUIRE);
    if (handler != NULL)
        handler();
}

/* Present only in a host that is built with ThreadSanitizer. */
OPTIONAL void AnnotateIgnoreWritesBegin(const char *, int);
OPTIONAL void AnnotateIgnoreWritesEnd(const char *, int);

void scopestats_shim_hide_accesses(int hide) {
    void (*annotate)(const char *, int) =
        hide ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd;
    if (annotate != NULL)
        annotate("scopestats", 0);
}

/* glibc's allocator, under names that a host's own does not take. */
OPTIONAL void *__libc_malloc(size_t);
OPTIONAL void *__libc_calloc(size_t, size_t);
OPTIONAL void *__libc_realloc(void *, size_t);
OPTIONAL void __libc_free(void *);

static int has_own_names(void) {
    return __libc_malloc && __libc_calloc && __libc_realloc && __libc_free;
}

void *scopestats_shim_malloc(size_t size) {
    return (has_own_names() ? __libc_malloc : malloc)(size);
}

void *scopestats_shim_calloc(size_t size) {
    return (has_own_names() ? __libc_calloc : calloc)(1, size);
}

void *scopestats_shim_realloc(void *block, size_t size) {
    return (has_own_names() ? __libc_realloc : realloc)(block, size);
}

void scopestats_shim_free(void *block) { (has_own_names() ? __libc_free : free)(block); }
