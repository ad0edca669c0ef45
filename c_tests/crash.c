/* Processes that die. */
#include "hold.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

/* In the file "returned": for each thread, how many of its scope hooks have returned. */
static volatile uint64_t *returned;

static void *write_for_ever(void *argument) {
    const uint64_t thread = *(const uint64_t *)argument;
    const char name[] = {'w', (char)('0' + thread), '\0'};
    CHECK(scopestats_thread_attach(name) == 0);
    for (uint64_t seq = 0;;) {
        SCOPESTATS_BEGIN_SAMPLE(step, "step", 0, &seq, 1);
        returned[thread] = ++seq;
        SCOPESTATS_COUNT("steps", 1);
        SCOPESTATS_END_SAMPLE(step, &seq, 1);
        returned[thread] = ++seq;
    }
    return NULL;
}

/* Each step has five records. */
static void *allocate_for_ever(void *argument) {
    const uint64_t thread = *(const uint64_t *)argument;
    for (uint64_t seq = 0;;) {
        SCOPESTATS_BEGIN(step, "step");
        returned[thread] = ++seq;
        SCOPESTATS_TAG("key", 3);
        returned[thread] = ++seq;
        SCOPESTATS_ALLOC("heap", thread + 1, 10);
        returned[thread] = ++seq;
        SCOPESTATS_FREE("heap", thread + 1);
        returned[thread] = ++seq;
        SCOPESTATS_END(step);
        returned[thread] = ++seq;
    }
    return NULL;
}

static void start_writers(void *(*write)(void *)) {
    static uint64_t numbers[4] = {0, 1, 2, 3};
    const int file = open("returned", O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0 && ftruncate(file, sizeof numbers) == 0);
    returned = mmap(NULL, sizeof numbers, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(returned != MAP_FAILED);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        spawn(write, &numbers[i]);
}

static void until_killed(void) {
    start_numbered();
    start_writers(write_for_ever);
    say_ready();
    hang();
}

static void allocates_until_killed(void) {
    start();
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "bytes") == 0);
    SCOPESTATS_ALLOC("heap", 100, 1000);
    start_writers(allocate_for_ever);
    say_ready();
    hang();
}

static void exit_among_writers(void) {
    start_numbered();
    start_writers(write_for_ever);
    while (!returned[0] || !returned[1] || !returned[2] || !returned[3])
        sleep_ms(1);
    exit(0);
}

/* Dies with 1,000 scopes in the file, and the rest in the ring alone. */
static void dies(void) {
    start_numbered();
    numbered_scopes(0, 1000);
    SCOPESTATS_SCOPE("open");
    CHECK(scopestats_flush() == 0);
    hold_collector(1);
    CHECK(scopestats_declare("late", SCOPESTATS_LEVEL, "") == 0);
    numbered_scopes(1000, 1000);
    const uint64_t values[2] = {SCOPESTATS_ABSENT, 42};
    SCOPESTATS_BEGIN_SAMPLE(last, "last", 0, values, 2);
    SCOPESTATS_COUNT("kernels", 3);
    if (last != 0 && parameter() != 0)
        raise((int)parameter());
    _exit(3);
}

/* Leaves what a kill would, if it came between the trace's last write and the rings' removal. */
static void stops_and_leaves_rings(void) {
    start_numbered();
    numbered_scopes(0, 10);
    CHECK(link("scope_stats/scope_stats.rings", "kept") == 0);
    CHECK(scopestats_stop() == 0);
    CHECK(rename("kept", "scope_stats/scope_stats.rings") == 0);
}

static void mark_fatal(int number) {
    scopestats_fatal("caught a signal");
    _exit(number);
}

static void fatal_in_handler(void) {
    start_numbered();
    hold_collector(1);
    numbered_scopes(0, 10);
    signal(SIGSEGV, mark_fatal);
    raise(SIGSEGV);
}

MAIN(SCENARIO(until_killed), SCENARIO(allocates_until_killed), SCENARIO(exit_among_writers),
     SCENARIO(dies), SCENARIO(stops_and_leaves_rings), SCENARIO(fatal_in_handler))
