/* Many short scopes, and a few long ones among them. */
#include "scenario.h"

static void *serve(void *name) {
    CHECK(scopestats_thread_attach(name) == 0);
    for (uint64_t request = 0; request < 3000; request++) {
        SCOPESTATS_SCOPE("request");
        SCOPESTATS_TAG(request == 2000 ? "slow" : "fast", 4);
        SCOPESTATS_TASK(request, NULL, 0);
        { SCOPESTATS_SCOPE("lookup"); }
        if (request == 2000) {
            SCOPESTATS_SCOPE("disk");
            sleep_ms(120);
        }
    }
    return NULL;
}

static void mixed(void) {
    CHECK(scopestats_declare("slots", SCOPESTATS_POOL, "") == 0);
    start();
    pthread_t other = spawn(serve, "other");
    serve("first");
    join(other);
    {
        SCOPESTATS_SCOPE("borrow");
        SCOPESTATS_ALLOC("slots", 1, 5);
        SCOPESTATS_FREE("slots", 1);
    }
    /* A trigger in the middle of a pass would have the scopes written that are open there. */
    CHECK(scopestats_flush() == 0);
    scopestats_trigger("done");
}

static void hung(void) {
    start();
    SCOPESTATS_SCOPE("outer");
    SCOPESTATS_SCOPE("stuck");
    say_ready();
    hang();
}

MAIN(SCENARIO(mixed), SCENARIO(hung))
