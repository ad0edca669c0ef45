/* A process has one run. It starts at the first event, so that a wrapper script leaves no trace,
 * and ends with the process, however that leaves. */
#include "adapter.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

THREAD_LOCAL bool is_busy;

static atomic_bool has_tried;
/* 0 before the constructor. */
static _Atomic pid_t own_pid;

/* A child of vfork shares its parent's memory, and must neither start nor stop a run there. */
static bool owns_memory(void) { return own_pid == 0 || own_pid == getpid(); }

static bool has_run(void) { return scopestats_get_path(NULL, 0) != 0; }

static int join_run(int *argc, char **argv);

/* A program that exports its own copy of the library gets the adapter's calls in that copy. */
static bool is_started_by_program(void) { return scopestats_init != join_run; }

/* Threads may race to get here. The library lets one start the run while the others wait. */
bool start_run(void) {
    if (has_tried || is_busy || !find_next() || !owns_memory())
        return scopestats_enabled();
    const int kept_errno = errno;
    is_busy = true;
    declare_heap();
    if (is_started_by_program() || NEXT(scopestats_init)(NULL, NULL) == 0 || has_run()) {
        has_tried = true;
    } else if (scopestats_last_error()[0] != 0 && !atomic_exchange(&has_tried, true)) {
        /* There is no reason if the library itself is calling, as from the thread that it starts.
         */
        dprintf(STDERR_FILENO, "scopestats: %s is not profiled: %s\n",
                program_invocation_short_name, scopestats_last_error());
    }
    is_busy = false;
    errno = kept_errno;
    return scopestats_enabled();
}

/* The program's own calls join that run, which has events from before and after them. */

static int join_run(int *argc, char **argv) {
    start_run();
    /* It fails, but takes its flags out of argv. */
    const int status = NEXT(scopestats_init)(argc, argv);
    return has_run() ? 0 : status;
}

EXPORT int scopestats_init(int *argc, char **argv) __attribute__((alias("join_run")));

EXPORT int scopestats_init_config(const scopestats_config *config) {
    start_run();
    return has_run() ? 0 : NEXT(scopestats_init_config)(config);
}

EXPORT int scopestats_stop(void) { return scopestats_flush(); }

static void after_fork(void) {
    own_pid = getpid();
    has_tried = false;
    forget_other_threads();
}

static void at_quick_end(void) { stop_run(); }

__attribute__((constructor)) static void at_load(void) {
    own_pid = getpid();
    find_next();
    names_socket();
    /* A program that has its own copy of the library may allocate first from inside that. */
    declare_heap();
    pthread_atfork(NULL, NULL, after_fork);
    at_quick_exit(at_quick_end);
}

/* The library ends the run later, when all destructors have run. */
__attribute__((destructor)) static void at_exit(void) {
    end_all_calls();
    release_cxx_reserve();
}

/* A crash handler's own stack may have no room for a stop. The command then recovers the trace. */
static bool is_on_signal_stack(void) {
    stack_t stack;
    return sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}

bool stop_run(void) {
    find_next();
    if (is_busy || !owns_memory() || is_on_signal_stack() || !has_run() || is_started_by_program())
        return false;
    end_all_calls();
    NEXT(scopestats_stop)();
    return true;
}

int allow_new_run(int status) {
    if (owns_memory())
        has_tried = false;
    return status;
}

/* The ways to leave that run no destructor. */

EXPORT void _exit(int status) {
    stop_run();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) { _exit(status); }

/* Its parent leaves through the C library's own _exit. */
EXPORT int daemon(int keeps_folder, int keeps_streams) {
    stop_run();
    return allow_new_run(NEXT(daemon)(keeps_folder, keeps_streams));
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[]) {
    /* A program that searches PATH itself would otherwise get a run for each folder. */
    if (find_next() && (access(path, F_OK) == 0 || errno != ENOENT))
        stop_run();
    return allow_new_run(NEXT(execve)(path, argv, envp));
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) {
    stop_run();
    return allow_new_run(NEXT(execvpe)(file, argv, envp));
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[]) {
    stop_run();
    return allow_new_run(NEXT(fexecve)(fd, argv, envp));
}

/* The C library's other forms call its own execve, and not the one above. */

EXPORT int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }

EXPORT int execvp(const char *file, char *const argv[]) { return execvpe(file, argv, environ); }

static int exec_list(__typeof__(&execve) exec, bool has_envp, const char *path, const char *first,
                     va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word != NULL; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *argv[count];
    argv[0] = (char *)first;
    for (size_t at = 1; at < count; at++)
        argv[at] = va_arg(rest, char *);
    return exec(path, argv, has_envp ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_envp)                                                     \
    EXPORT int name(const char *path, const char *arg, ...) {                                      \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        const int status = exec_list(exec, has_envp, path, arg, rest);                             \
        va_end(rest);                                                                              \
        return status;                                                                             \
    }

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)
