/* Flight mode. */
#include "scenario.h"

#include <semaphore.h>
#include <signal.h>

static sem_t has_recorded;

static void *be_quiet(void *unused) {
    CHECK(scopestats_thread_attach("quiet") == 0);
    SCOPESTATS_SCOPE("waiting");
    { SCOPESTATS_SCOPE("once"); }
    sem_post(&has_recorded);
    hang();
    return unused;
}

static void start_quiet_thread(void) {
    CHECK(sem_init(&has_recorded, 0, 0) == 0);
    spawn(be_quiet, NULL);
    CHECK(sem_wait(&has_recorded) == 0);
}

static void bare_scopes(int count) {
    for (int i = 0; i < count; i++) {
        SCOPESTATS_SCOPE("bare");
    }
}

/* The slow request has more inside it than the history holds. */
static void slow_request(void) {
    start_numbered();
    start_quiet_thread();
    SCOPESTATS_SCOPE("serve");
    numbered_scopes(0, 20000);
    {
        SCOPESTATS_SCOPE("request");
        SCOPESTATS_TAG("user:42", 7);
        sleep_ms(30);
        numbered_scopes(20000, 20000);
    }
    numbered_scopes(40000, 20000);
    SCOPESTATS_COUNT("served", 7);
}

/* Triggers, and waits until nothing more follows. */
static void trigger_and_settle(const char *reason) {
    scopestats_trigger(reason);
    CHECK(scopestats_flush() == 0);
    sleep_ms(110);
    CHECK(scopestats_flush() == 0);
}

static void descend(uint64_t levels, uint64_t *seq) {
    SCOPESTATS_BEGIN_SAMPLE(level, "level", 0, seq, 1);
    ++*seq;
    if (levels > 1) {
        descend(levels - 1, seq);
    } else {
        bare_scopes(10000);
        trigger_and_settle("at the bottom");
    }
    SCOPESTATS_END_SAMPLE(level, seq, 1);
    ++*seq;
}

/* The same scopes are open at two triggers, and all between those falls out of the history. */
static void two_stretches(void) {
    uint64_t seq = 0;
    start_numbered();
    SCOPESTATS_SCOPE("outer");
    for (int round = 0; round < 2; round++) {
        descend(parameter(), &seq);
        bare_scopes(10000);
    }
}

static void trigger_from_handler(int number) {
    (void)number;
    scopestats_trigger("from a \"handler\"\x1b");
}

/* A record of each kind, and a trigger of each. */
static void causes(void) {
    CHECK(scopestats_declare("queue", SCOPESTATS_RING, "") == 0);
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "bytes") == 0);
    CHECK(scopestats_set_capacity("queue", 1, 100) == 0);
    CHECK(scopestats_set_capacity("heap", 0, 1000) == 0);
    start();
    CHECK(scopestats_thread_attach("first name") == 0);
    SCOPESTATS_BEGIN(all, "all");
    SCOPESTATS_TAG("a tag of some length", 20);
    for (uint64_t head = 1088; head < 1095; head++) {
        const uint64_t values[2] = {1000, head};
        SCOPESTATS_BEGIN_SAMPLE(fill, "fill", 1, values, 2);
        SCOPESTATS_TASK(head, values, 2);
        SCOPESTATS_END_SAMPLE(fill, values, 2);
    }
    CHECK(scopestats_thread_attach("second name") == 0);
    SCOPESTATS_ALLOC("heap", 1, 100);
    SCOPESTATS_RESIZE("heap", 1, 2, 901);
    SCOPESTATS_FREE("heap", 2);
    SCOPESTATS_WAITED("heap", 5, 6);
    SCOPESTATS_FAILED("heap", 2000);
    SCOPESTATS_SPAN_BEGIN("call", 5, 4);
    sleep_ms(2);
    SCOPESTATS_SPAN_END(5);
    bare_scopes(300);
    signal(SIGUSR1, trigger_from_handler);
    raise(SIGUSR1);
    SCOPESTATS_END(all);
    scopestats_fatal("the end");
}

static void flood(void) {
    start();
    for (int i = 0; i < 5000; i++) {
        char reason[400];
        snprintf(reason, sizeof reason, "%d%0300d", i, 0);
        bare_scopes(1);
        scopestats_trigger(reason);
    }
}

/* Hangs inside a scope, after as many scopes as its parameter says. */
static void hangs(void) {
    start_numbered();
    start_quiet_thread();
    SCOPESTATS_SCOPE("serve");
    CHECK(scopestats_flush() == 0);
    numbered_scopes(0, parameter());
    say_ready();
    hang();
}

/* Once it has read a byte, it records more than the history holds and is killed. */
static void dies_later(void) {
    start();
    start_quiet_thread();
    SCOPESTATS_SCOPE("serve");
    SCOPESTATS_TAG("user:42", 7);
    bare_scopes(100);
    CHECK(scopestats_flush() == 0);
    say_ready();
    CHECK(getchar() != EOF);
    bare_scopes(20000);
    CHECK(scopestats_flush() == 0);
    raise(SIGKILL);
}

static void *work_briefly(void *unused) {
    SCOPESTATS_SCOPE("worker");
    bare_scopes(20);
    return unused;
}

static void churn(void) {
    start();
    start_quiet_thread();
    for (int i = 0; i < 1500; i++)
        join(spawn(work_briefly, NULL));
    /* A collector in the middle of a pass would write the history then, and again later. */
    CHECK(scopestats_flush() == 0);
    scopestats_trigger(NULL);
}

MAIN(SCENARIO(slow_request), SCENARIO(two_stretches), SCENARIO(causes), SCENARIO(flood),
     SCENARIO(hangs), SCENARIO(dies_later), SCENARIO(churn))
