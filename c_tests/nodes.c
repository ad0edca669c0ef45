/* Hosts that act as if each ran on a node of its own, and hosts that are killed inside init. */
#include "scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

/* The library finds these before libc's. A folder named "nfs" is a network file system, on which
 * no other process sees a lock, and a change to a folder takes a while. */
static int is_on_nfs(const char *path) { return strstr(path, "/nfs/") != NULL; }

int statfs(const char *path, struct statfs *status) {
    const long result = syscall(SYS_statfs, path, status);
    if (result == 0 && is_on_nfs(path))
        status->f_type = 0x6969;
    return (int)result;
}

int flock(int file, int operation) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && is_on_nfs(path))
        return 0;
    return (int)syscall(SYS_flock, file, operation);
}

static int stops_at_rename;

int rename(const char *from, const char *to) {
    if (stops_at_rename) {
        stops_at_rename = 0;
        say_ready();
        CHECK(getchar() == EOF);
    }
    sleep_ms(is_on_nfs(from));
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *path) {
    sleep_ms(is_on_nfs(path));
    return unlinkat(AT_FDCWD, path, 0);
}

/* These make the same system calls on every processor. */
int mkdir(const char *path, mode_t mode) { return mkdirat(AT_FDCWD, path, mode); }
int symlink(const char *target, const char *path) { return symlinkat(target, AT_FDCWD, path); }

static void plain(void) {
    start_numbered();
    numbered_scopes(0, parameter());
}

/* Records before and after the test has looked at its files. */
static void waits(void) {
    plain();
    CHECK(scopestats_flush() == 0);
    say_ready();
    CHECK(getchar() == EOF);
    numbered_scopes(parameter(), parameter());
    CHECK(scopestats_stop() == 0);
}

static void flushes(void) {
    start_numbered();
    for (uint64_t i = 0; i < parameter(); i++) {
        numbered_scopes(i, 1);
        CHECK(scopestats_flush() == 0);
    }
}

static void stalls_while_moving(void) {
    stops_at_rename = 1;
    plain();
}

/* Whether the child is about to make a call that could change a file. */
static int is_at_change(pid_t child) {
    static const long changes[] = {SYS_pwrite64, SYS_fallocate, SYS_flock,     SYS_unlinkat,
                                   SYS_renameat, SYS_renameat2, SYS_symlinkat, SYS_mkdirat};
    struct __ptrace_syscall_info call;
    CHECK(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) > 0);
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
        return 0;
    for (size_t i = 0; i < LENGTH(changes); i++)
        if (call.entry.nr == (uint64_t)changes[i])
            return 1;
    return call.entry.nr == SYS_openat && (call.entry.args[2] & O_CREAT);
}

/* Kills a child before its Nth such call, and prints 1 if it got through init first. */
static void killed_in_init(void) {
    const pid_t child = fork();
    if (child == 0) {
        CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 && raise(SIGSTOP) == 0);
        start();
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
    CHECK(ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACESYSGOOD) == 0);
    for (uint64_t calls = 0; WIFSTOPPED(status);) {
        if (is_at_change(child) && calls++ == parameter())
            CHECK(kill(child, SIGKILL) == 0);
        else
            CHECK(ptrace(PTRACE_SYSCALL, child, NULL, NULL) == 0);
        CHECK(waitpid(child, &status, 0) == child);
    }
    printf("%d\n", WIFEXITED(status));
}

MAIN(SCENARIO(plain), SCENARIO(waits), SCENARIO(flushes), SCENARIO(stalls_while_moving),
     SCENARIO(killed_in_init))
