/* A producer that sends bursts through a ring at fixed times, and a worker that empties the ring.
 * Usage: paced run SLOTS WORK_US spans|tail. It prints the microseconds that it took. */
#include "scenario.h"

enum { BURSTS = 64, BURST = 16, PERIOD_NS = 8000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t moved = PTHREAD_COND_INITIALIZER;
static uint64_t counts[2], work_ns;
static int has_spans;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void spin(uint64_t ns) {
    for (const uint64_t end = now() + ns; now() < end;) {
    }
}

static void *work(void *unused) {
    for (uint64_t id = 1; id <= (uint64_t)BURSTS * BURST; id++) {
        pthread_mutex_lock(&lock);
        while (counts[1] < id)
            pthread_cond_wait(&moved, &lock);
        pthread_mutex_unlock(&lock);
        spin(work_ns);
        if (has_spans)
            SCOPESTATS_SPAN_END(id);
        pthread_mutex_lock(&lock);
        counts[0]++;
        pthread_cond_signal(&moved);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void send_one(uint64_t slots) {
    pthread_mutex_lock(&lock);
    SCOPESTATS_BEGIN_SAMPLE(scope, "send", 0, counts, 2);
    while (counts[1] - counts[0] == slots)
        pthread_cond_wait(&moved, &lock);
    counts[1]++;
    SCOPESTATS_TASK(counts[1], counts, 2);
    if (has_spans)
        SCOPESTATS_SPAN_BEGIN("task", counts[1], 0);
    SCOPESTATS_END_SAMPLE(scope, counts, 2);
    pthread_cond_signal(&moved);
    pthread_mutex_unlock(&lock);
}

static void run(void) {
    start();
    CHECK(argument_count > 4);
    const uint64_t slots = parameter(), began = now();
    work_ns = strtoull(arguments[3], NULL, 10) * 1000;
    has_spans = strcmp(arguments[4], "spans") == 0;
    CHECK(scopestats_declare("slots", SCOPESTATS_RING, "slots") == 0);
    CHECK(scopestats_set_capacity("slots", 0, slots) == 0);
    CHECK(scopestats_set_rule("slots", "allocator", "slots") == 0);
    CHECK(scopestats_set_rule("slots", "release", "scope") == 0);
    const pthread_t worker = spawn(work, NULL);
    for (uint64_t burst = 0; burst < BURSTS; burst++) {
        const uint64_t due = began + burst * PERIOD_NS;
        const struct timespec time = {(time_t)(due / 1000000000), (long)(due % 1000000000)};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        for (int i = 0; i < BURST; i++)
            send_one(slots);
    }
    join(worker);
    printf("%llu\n", (unsigned long long)(now() - began) / 1000);
}

MAIN(SCENARIO(run))
