/* The adapter that `scopestats run` preloads. This is what its files share. */
#ifndef SCOPESTATS_RUN_ADAPTER_H
#define SCOPESTATS_RUN_ADAPTER_H

#define _GNU_SOURCE
/* It would rename some of the functions that the adapter defines. */
#undef _FORTIFY_SOURCE

#include <scopestats.h>

#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))
/* A preloaded object has a fixed place in each thread, so reaching that never allocates. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* FNV-1a. */
static inline uint64_t hash_of(const char *text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text != 0; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* next.c: the definitions that the adapter's own hide. */

/* clang-format off */
#define EACH_HIDDEN(X)                                                                             \
    X(malloc) X(free) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign)          \
    X(valloc) X(pvalloc) X(_exit) X(execve) X(execvpe) X(fexecve) X(dlclose) X(siglongjmp)         \
    X(__longjmp_chk) X(_Unwind_SetIP) X(__cyg_profile_func_enter) X(__cyg_profile_func_exit)       \
    X(daemon) X(unshare) X(setns) X(capset) X(scopestats_init) X(scopestats_init_config)           \
    X(scopestats_stop)
/* clang-format on */

#define DECLARE_NEXT(name) extern void *_Atomic next_##name;
EACH_HIDDEN(DECLARE_NEXT)

/* Calls can come before the constructor has run. False if the search itself made this one. */
bool find_next(void);
#define NEXT(name) ((__typeof__(&(name)))atomic_load_explicit(&next_##name, memory_order_relaxed))

/* process.c: the run's start and end. */

/* Set while the adapter is at work, so that the calls that it causes are not recorded. */
extern THREAD_LOCAL bool is_busy;

/* Starts the process's run, unless that has been tried. Returns whether the hooks are on. */
bool start_run(void);

static inline bool is_recording(void) { return scopestats_enabled() || start_run(); }

/* Ends the run, and with it the library's threads. False if there is none to end. */
bool stop_run(void);

/* Lets the next event start a run. Returns `status`. */
int allow_new_run(int status);

/* functions.c: --functions. */

/* Where the command answers for names. NULL without --functions. */
const char *names_socket(void);

/* Ends the calling thread's calls, which will never return. */
void end_all_calls(void);

/* names.c: from a function's address to its site. */

/* For a function that gets no scope. */
#define NO_SITE ((scopestats_site *)1)

/* NULL if the library refuses it. The caller has blocked signals and cancellation. */
scopestats_site *name_function(uintptr_t address);

/* Drops the names of the objects that have been unloaded, and reports where each lay. */
void forget_unloaded(void (*forget)(uintptr_t start, uintptr_t end));

/* malloc.c: --malloc. */

void declare_heap(void);
void forget_other_threads(void);
void release_cxx_reserve(void);

#pragma GCC visibility pop

#endif
