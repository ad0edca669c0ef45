/* What stable Rust cannot say: a thread-local that assembly may name, a destructor with a
 * priority, and weak references. */

#include <stddef.h>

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
__attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesBegin(const char *, int);
__attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesEnd(const char *, int);

void scopestats_shim_hide_accesses(int hide) {
    void (*annotate)(const char *, int) =
        hide ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd;
    if (annotate != NULL)
        annotate("scopestats", 0);
}
