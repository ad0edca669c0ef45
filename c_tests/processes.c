/* Hosts that fork, exec and become daemons. */
#include "scenario.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void await(pid_t child) {
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void plain(void) {
    start_numbered();
    numbered_scopes(0, parameter());
}

static int stop_churning;

static void *churn(void *unused) {
    while (!__atomic_load_n(&stop_churning, __ATOMIC_RELAXED))
        CHECK(scopestats_set_capacity("seq", 0, 1) == 0);
    return unused;
}

/* Odd children start runs of their own, while another thread keeps the library's lock busy. */
static void forks(void) {
    start_numbered();
    const pthread_t other = spawn(churn, NULL);
    SCOPESTATS_BEGIN(around, "around");
    for (uint64_t i = 0; i < 6; i++) {
        numbered_scopes(i, 1);
        const pid_t child = fork();
        if (child == 0) {
            CHECK(!scopestats_enabled());
            numbered_scopes(0, 100);
            CHECK(i % 2 == 0 || scopestats_init(NULL, NULL) == 0);
            SCOPESTATS_END(around);
            numbered_scopes(0, 2);
            exit(0);
        }
        await(child);
    }
    SCOPESTATS_END(around);
    __atomic_store_n(&stop_churning, 1, __ATOMIC_RELAXED);
    join(other);
}

static void flush_now(void) { CHECK(scopestats_flush() == 0); }
static void start_now(void) { CHECK(scopestats_init(NULL, NULL) == 0); }

/* These are registered first, so the child's runs before the library's own. */
static void own_fork_handlers(void) {
    CHECK(pthread_atfork(flush_now, NULL, start_now) == 0);
    start_numbered();
    const pid_t child = fork();
    numbered_scopes(0, 2);
    if (child != 0)
        await(child);
}

/* No fork handler runs. */
static void raw_clone(void) {
    start_numbered();
    numbered_scopes(0, 1);
    const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    numbered_scopes(1, 1);
    if (child != 0)
        await(child);
}

static void become_plain(void) {
    execl("/proc/self/exe", "processes", "plain", "2", (char *)NULL);
    CHECK(!"exec failed");
}

static void execs(void) {
    start_numbered();
    numbered_scopes(0, 5);
    become_plain();
}

static void starts_programs(void) {
    start_numbered();
    for (int i = 0; i < 3; i++) {
        const pid_t child = fork();
        if (child == 0)
            become_plain();
        await(child);
    }
    numbered_scopes(0, 2);
}

/* As a worker of torch.multiprocessing does. */
static void sets_own_rank(void) {
    CHECK(setenv("RANK", "0", 1) == 0 && setenv("WORLD_SIZE", "2", 1) == 0);
    starts_programs();
}

/* The child outlives the parent, which dies without a stop. */
static void orphans(void) {
    start_numbered();
    numbered_scopes(0, 2);
    if (fork() == 0) {
        say_ready();
        CHECK(getchar() == EOF);
    }
    _exit(0);
}

static void *record_five(void *unused) {
    numbered_scopes(0, 5);
    return unused;
}

static void daemon_habits(void) {
    struct stat own;
    start_numbered();
    numbered_scopes(0, 5);
    CHECK(scopestats_flush() == 0);
    for (int file = 3; file < 1024; file++)
        close(file);
    const int reused = open("own file", O_RDWR | O_CREAT, 0600);
    for (int file = reused + 1; file < 300; file++)
        CHECK(dup2(reused, file) == file);
    CHECK(chdir("/") == 0);
    numbered_scopes(5, 5);
    join(spawn(record_five, NULL));
    CHECK(scopestats_stop() == 0);
    for (int file = reused; file < 300; file++)
        CHECK(fstat(file, &own) == 0 && own.st_size == 0);
}

static void waits(void) {
    plain();
    CHECK(scopestats_flush() == 0);
    say_ready();
    CHECK(getchar() == EOF);
}

MAIN(SCENARIO(plain), SCENARIO(forks), SCENARIO(own_fork_handlers), SCENARIO(raw_clone),
     SCENARIO(execs), SCENARIO(starts_programs), SCENARIO(sets_own_rank), SCENARIO(orphans),
     SCENARIO(daemon_habits), SCENARIO(waits))
