/* Scopes that begin on the main thread and end on another, as those of moving fibers do. */
#include "scenario.h"

#include <semaphore.h>

static scopestats_token tokens[25000];
static size_t first, last;
static sem_t asked, done;

static void *end_when_asked(void *unused) {
    while (sem_wait(&asked) == 0) {
        for (; first < last; first++)
            SCOPESTATS_END(tokens[first]);
        sem_post(&done);
    }
    return unused;
}

static void start_with_worker(void) {
    start();
    CHECK(sem_init(&asked, 0, 0) == 0 && sem_init(&done, 0, 0) == 0);
    spawn(end_when_asked, NULL);
}

/* Has the worker end the requests before this one. */
static void end_until(size_t request) {
    last = request;
    CHECK(sem_post(&asked) == 0 && sem_wait(&done) == 0);
}

static void begin(size_t request) {
    SCOPESTATS_BEGIN(scope, "request");
    tokens[request] = scope;
}

static void plain_scopes(void) {
    for (int i = 0; i < 100; i++) {
        SCOPESTATS_SCOPE("plain");
    }
}

/* 5,000 requests, of which so many are under way when the oldest ends. */
static void in_flight(void) {
    const size_t count = parameter();
    start_with_worker();
    SCOPESTATS_SCOPE("server");
    for (size_t request = 0; request < 5000; request++) {
        begin(request);
        if (request + 1 >= count)
            end_until(request + 2 - count);
    }
    end_until(5000);
    plain_scopes();
}

/* The same with two under way, and no two from one site. */
static void own_sites(void) {
    start_with_worker();
    SCOPESTATS_SCOPE("server");
    for (uint32_t request = 0; request < 5000; request++) {
        scopestats_site *site =
            scopestats_site_register(NULL, "request", __FILE__, request, SCOPESTATS_BASIC);
        tokens[request] = scopestats_begin(site, 0, NULL, 0);
        end_until(request);
    }
    end_until(5000);
    plain_scopes();
}

/* The ended scope lies under an ordinary one, and its thread then sleeps. */
static void buried(void) {
    start_with_worker();
    begin(0);
    SCOPESTATS_BEGIN(local, "local");
    end_until(1);
    SCOPESTATS_COUNT("hooks", 1);
    SCOPESTATS_END(local);
    sleep_ms(20);
    plain_scopes();
}

static void *move_many(void *unused) {
    for (size_t request = 4096; request < LENGTH(tokens); request++) {
        begin(request);
        if (request % 100 == 99)
            end_until(request + 1);
    }
    return unused;
}

/* So many other scopes move before the main thread's next hook that it misses its own ends. */
static void missed(void) {
    start_with_worker();
    for (size_t request = 0; request < 4096; request++)
        begin(request);
    end_until(4096);
    join(spawn(move_many, NULL));
    plain_scopes();
}

static void *begin_and_exit(void *unused) {
    begin(0);
    end_until(1);
    return unused;
}

static void owner_exits(void) {
    start_with_worker();
    join(spawn(begin_and_exit, NULL));
}

MAIN(SCENARIO(in_flight), SCENARIO(own_sites), SCENARIO(buried), SCENARIO(missed),
     SCENARIO(owner_exits))
