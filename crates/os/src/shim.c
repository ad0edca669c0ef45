/* What stable Rust cannot say: a thread-local that assembly may name, a destructor with a
 * priority, and weak references. */

#include <stdlib.h>

#define OPTIONAL __attribute__((weak, visibility("default")))

/* slot.rs says what the two words are for. */
const unsigned long long scopestats_shim_blank = 0;
__thread const void *scopestats_shim_slot[2] = {NULL, &scopestats_shim_blank};

const void **scopestats_shim_slot_address(void) { return scopestats_shim_slot; }

static void (*exit_handler)(void);

void scopestats_shim_on_exit(void (*handler)(void)) {
    __atomic_store_n(&exit_handler, handler, __ATOMIC_RELEASE);
}

int __cxa_atexit(void (*)(void *), void *, void *);

static void run_exit_handler(void *unused) {
    (void)unused;
    exit_handler();
}

/* The run ends last, so that the hooks of atexit handlers and destructors are recorded. The
 * priority sees to those of this object, and glibc runs a handler added now after those of all
 * others. */
__attribute__((destructor(101))) static void schedule_exit_handler(void) {
    if (__atomic_load_n(&exit_handler, __ATOMIC_ACQUIRE) == NULL)
        return;
#ifdef __GLIBC__
    if (__cxa_atexit(run_exit_handler, NULL, NULL) == 0)
        return;
#endif
    run_exit_handler(NULL);
}

/* Present only in a host that is built with ThreadSanitizer. */
OPTIONAL void AnnotateIgnoreWritesBegin(const char *, int);
OPTIONAL void AnnotateIgnoreWritesEnd(const char *, int);

/* Present only in a host that is built with MemorySanitizer. */
OPTIONAL void __msan_scoped_disable_interceptor_checks(void);
OPTIONAL void __msan_scoped_enable_interceptor_checks(void);
OPTIONAL void __msan_unpoison(const volatile void *, size_t);
OPTIONAL void __msan_unpoison_param(size_t);

void (*const scopestats_shim_unpoison)(const volatile void *, size_t) = __msan_unpoison;

void scopestats_shim_hide_accesses(int hide) {
    void (*annotate)(const char *, int) =
        hide ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd;
    if (annotate != NULL)
        annotate("scopestats", 0);
    void (*switch_checks)(void) =
        hide ? __msan_scoped_disable_interceptor_checks : __msan_scoped_enable_interceptor_checks;
    if (switch_checks != NULL)
        switch_checks();
}

void scopestats_shim_mark_written(const void *start, size_t bytes) {
    if (__msan_unpoison != NULL)
        __msan_unpoison(start, bytes);
}

void scopestats_shim_mark_arguments(size_t count) {
    if (__msan_unpoison_param != NULL)
        __msan_unpoison_param(count);
}
