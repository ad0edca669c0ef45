/* Hosts that call in, fork or exit at the worst moment. */
#include "scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

static int is_done;

static int goes_on(void) { return !__atomic_load_n(&is_done, __ATOMIC_RELAXED); }

static void finish(pthread_t thread) {
    __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
    join(thread);
}

static void await(pid_t child) {
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&host_lock); }
static void unlock(void) { pthread_mutex_unlock(&host_lock); }

static void *register_under_lock(void *unused) {
    while (goes_on()) {
        lock();
        sleep_ms(1);
        CHECK(scopestats_site_register(NULL, "function", "a.lua", 1, SCOPESTATS_BASIC));
        unlock();
        sleep_ms(1);
    }
    return unused;
}

/* The host's fork handler waits for a thread that is about to call the library. */
static void fork_with_own_lock(void) {
    CHECK(pthread_atfork(lock, unlock, unlock) == 0);
    start();
    const pthread_t other = spawn(register_under_lock, NULL);
    for (int i = 0; i < 50; i++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(0);
        await(child);
    }
    finish(other);
}

static pid_t forked = -1;

static void fork_now(int number) { forked = number ? fork() : -1; }

static void raise_once(void *context, scopestats_sample *sample) {
    if (context == NULL && sample != NULL && forked < 0)
        raise(SIGUSR1);
}

/* Parent and child both return from the handler into the hook. */
static void fork_inside_hook(void) {
    start_numbered();
    numbered_scopes(0, 3000);
    signal(SIGUSR1, fork_now);
    CHECK(scopestats_set_sampler(NULL, raise_once, NULL) == 0);
    { SCOPESTATS_SCOPE("interrupted"); }
    numbered_scopes(3000, 1);
    if (forked != 0)
        await(forked);
}

static void exit_now(int number) {
    exit(number - SIGALRM); /* NOLINT(bugprone-signal-handler): hosts do this. */
}

/* The signal most likely finds this thread holding malloc's lock. */
static void exit_inside_malloc(void) {
    const struct itimerval soon = {{0, 0}, {0, 5000}};
    start_numbered();
    numbered_scopes(0, 100);
    signal(SIGALRM, exit_now);
    setitimer(ITIMER_REAL, &soon, NULL);
    for (;;) {
        void *volatile block = malloc(5000);
        free(block);
    }
}

static void out_of_memory(void) {
    static void *volatile last;
    start_numbered();
    numbered_scopes(0, 1);
    const rlim_t bytes = (rlim_t)(process_status("VmSize:") + 20000) << 10;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
    for (size_t size = 1 << 20; size > 0; size /= 2)
        while ((last = malloc(size)) != NULL) {
        }
    numbered_scopes(1, 9999);
    CHECK(scopestats_declare("", SCOPESTATS_LEVEL, "") == -1 && *scopestats_last_error());
    scopestats_fatal("out of memory");
    CHECK(scopestats_stop() == 0);
}

static void *close_all_again_and_again(void *unused) {
    const struct timespec pause = {0, 200000};
    while (goes_on()) {
        for (int file = 200; file < 210; file++)
            close(file);
        nanosleep(&pause, NULL);
    }
    return unused;
}

static void closes_while_busy(void) {
    start_numbered();
    const pthread_t other = spawn(close_all_again_and_again, NULL);
    for (uint64_t i = 0; i < 2000; i++) {
        numbered_scopes(5 * i, 5);
        CHECK(scopestats_flush() == 0);
    }
    finish(other);
}

static void reuses_stderr(void) {
    start();
    CHECK(close(2) == 0 && open("data", O_WRONLY | O_CREAT, 0600) == 2);
}

/* Prints the milliseconds of processor time that half an idle second takes. */
static void idle(void) {
    start_numbered();
    numbered_scopes(0, 1);
    /* An emulator takes a while to translate the first pass. */
    CHECK(scopestats_flush() == 0);
    const clock_t before = clock();
    sleep_ms(500);
    printf("%ld\n", (long)(clock() - before) * 1000 / CLOCKS_PER_SEC);
}

MAIN(SCENARIO(fork_with_own_lock), SCENARIO(fork_inside_hook), SCENARIO(exit_inside_malloc),
     SCENARIO(out_of_memory), SCENARIO(closes_while_busy), SCENARIO(reuses_stderr), SCENARIO(idle))
