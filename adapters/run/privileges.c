/* The calls that the library's threads would spoil in a program that has only one of its own. The
 * run ends before them, and the next event starts another. */
#include "adapter.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>
#include <time.h>

EXPORT int capset(void *header, const void *data);

/* It changes one thread. The C library aborts if a later setuid or setgid then fails in others. */
int capset(void *header, const void *data) {
    stop_run();
    return allow_new_run(NEXT(capset)(header, data));
}

static bool has_other_threads(void) {
    /* A folder has two links, and one for each folder inside it. */
    struct stat threads;
    return stat("/proc/self/task", &threads) == 0 && threads.st_nlink > 3;
}

/* Only a process with one thread may enter a user, mount or time namespace. */
static int call_alone(int (*call)(int, int), int file, int flags) {
    find_next();
    const int status = call(file, flags), cause = errno;
    if (status == 0 || (cause != EINVAL && cause != EUSERS) || !stop_run()) {
        errno = cause;
        return status;
    }
    /* A thread that has been joined is the kernel's for a moment longer. */
    for (int tries = 0; tries < 2000 && has_other_threads(); tries++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return allow_new_run(call(file, flags));
}

static int call_unshare(int unused, int flags) { return (void)unused, NEXT(unshare)(flags); }
static int call_setns(int file, int flags) { return NEXT(setns)(file, flags); }

EXPORT int unshare(int flags) { return call_alone(call_unshare, -1, flags); }
EXPORT int setns(int file, int flags) { return call_alone(call_setns, file, flags); }
