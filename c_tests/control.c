/* A service that is steered from outside. Each byte of input makes it serve one request. */
#include "scenario.h"

static void serve(uint64_t request) {
    static scopestats_site direct = {sizeof direct, __LINE__, "direct", __FILE__, "", 0, {0}};
    SCOPESTATS_SCOPE("request");
    SCOPESTATS_TAG("user:7", 6);
    SCOPESTATS_COUNT("served", 1);
    SCOPESTATS_FREE("slots", request - 1);
    SCOPESTATS_ALLOC("slots", request, 3);
    /* Without the macro's test, as a binding may call it. */
    scopestats_end(scopestats_begin(&direct, 0, NULL, 0), NULL, 0);
}

static void declare(void) {
    CHECK(scopestats_declare("slots", SCOPESTATS_POOL, "") == 0);
    CHECK(scopestats_set_capacity("slots", 0, 4) == 0);
}

/* Answers each byte with whether profiling is on. */
static void stepped(void) {
    char byte;
    declare();
    start();
    SCOPESTATS_SCOPE("main");
    SCOPESTATS_ALLOC("slots", 1, 3);
    say_ready();
    for (uint64_t request = 2; read(0, &byte, 1) == 1; request++) {
        serve(request);
        CHECK(write(1, scopestats_enabled() ? "1" : "0", 1) == 1);
    }
}

static int is_over;

static void *flood(void *unused) {
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        SCOPESTATS_SCOPE("outer");
        for (int i = 0; i < 20; i++) {
            SCOPESTATS_SCOPE("inner");
        }
        sleep_ms(1);
    }
    return unused;
}

/* Threads record until the input ends, while the main thread stays in one request. */
static void busy(void) {
    char byte;
    declare();
    start();
    pthread_t threads[] = {spawn(flood, NULL), spawn(flood, NULL)};
    SCOPESTATS_SCOPE("stuck");
    SCOPESTATS_TAG("user:\033[2J", 9);
    SCOPESTATS_ALLOC("slots", 1, 3);
    say_ready();
    CHECK(read(0, &byte, 1) == 0);
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    join(threads[0]);
    join(threads[1]);
    SCOPESTATS_FREE("slots", 1);
}

MAIN(SCENARIO(stepped), SCENARIO(busy))
