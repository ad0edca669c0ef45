/* A pool whose true figures are known, for every combination of modes and commands. */
#include "scenario.h"

#include <signal.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *serve(void *unused) {
    for (int i = 0; i < 400; i++) {
        SCOPESTATS_SCOPE("request");
        SCOPESTATS_TAG("user:42", 7);
        CHECK(pthread_mutex_lock(&lock) == 0);
        SCOPESTATS_ALLOC("heap", 100, 100);
        SCOPESTATS_FREE("heap", 100);
        CHECK(pthread_mutex_unlock(&lock) == 0);
    }
    return unused;
}

/* The leak and the peak come first, so they are the first records to go. */
static void stops(void) {
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "bytes") == 0);
    CHECK(scopestats_set_capacity("heap", 0, 65536) == 0);
    CHECK(scopestats_set_rule("heap", "allocator", "first-fit") == 0);
    start();
    SCOPESTATS_BEGIN(audit, "audit");
    SCOPESTATS_ALLOC("heap", 1, 192);
    SCOPESTATS_END(audit);
    SCOPESTATS_ALLOC("heap", 2, 50000);
    SCOPESTATS_FREE("heap", 2);
    const pthread_t threads[] = {spawn(serve, NULL), spawn(serve, NULL), spawn(serve, NULL)};
    for (size_t i = 0; i < LENGTH(threads); i++)
        join(threads[i]);
}

static void dies(void) {
    stops();
    SCOPESTATS_SCOPE("stuck");
    SCOPESTATS_TAG("job:7", 5);
    SCOPESTATS_FAILED("heap", 70000);
    CHECK(scopestats_flush() == 0);
    raise(SIGKILL);
}

/* A byte of input makes it free the leak, and the end of the input ends it. */
static void frees_when_told(void) {
    char byte;
    stops();
    say_ready();
    CHECK(read(0, &byte, 1) == 1);
    SCOPESTATS_FREE("heap", 1);
    say_ready();
    CHECK(read(0, &byte, 1) == 0);
}

MAIN(SCENARIO(stops), SCENARIO(dies), SCENARIO(frees_when_told))
