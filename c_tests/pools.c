/* The hooks for pools. Unless it says otherwise, a scenario's ids count its calls from 0. */
#include "hold.h"

#include <signal.h>
#include <sys/wait.h>

static void start_with_pool(void) {
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "bytes") == 0);
    start();
}

static uint64_t calls;

/* A block of 10 bytes is taken and given back. Its id is the number of the first call. */
static void borrow(uint64_t times) {
    for (; times > 0; times--, calls += 2) {
        SCOPESTATS_ALLOC("heap", calls, 10);
        SCOPESTATS_FREE("heap", calls);
    }
}

static void each_hook(void) {
    CHECK(scopestats_declare("queue", SCOPESTATS_LEVEL, "") == 0);
    start_with_pool();
    for (int round = 0; round < 100; round++) {
        SCOPESTATS_ALLOC("heap", UINT64_MAX - 1, 2);
        SCOPESTATS_RESIZE("heap", UINT64_MAX - 1, 3, 4);
        SCOPESTATS_ALLOC_IN("heap", 255, 5, 6);
        SCOPESTATS_FAILED("queue", 7);
        SCOPESTATS_WAITED("heap", 8, 9);
        SCOPESTATS_FREE_IN("heap", 255, 5);
        SCOPESTATS_FREE("heap", 3);
    }
}

static void allocate(void) { SCOPESTATS_ALLOC("heap", calls++, 1); }

static void holders(void) {
    start_with_pool();
    for (int round = 0; round < 3; round++) {
        allocate();
        SCOPESTATS_SCOPE("kept");
        allocate();
        {
            SCOPESTATS_SCOPE("filtered");
            allocate();
            SCOPESTATS_SCOPE_ADVANCED("advanced");
            allocate();
        }
        allocate();
    }
}

static void declared_late(void) {
    start();
    borrow(2);
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "bytes") == 0);
    borrow(2);
    for (int round = 0; round < 2; round++) {
        SCOPESTATS_ALLOC_IN("heap", 256, 1, 1);
        scopestats_free(NULL, 0, 1);
    }
}

static void *allocate_under_lock(void *lock) {
    for (int i = 0; i < 5000; i++) {
        CHECK(pthread_mutex_lock((pthread_mutex_t *)lock) == 0);
        allocate();
        CHECK(pthread_mutex_unlock((pthread_mutex_t *)lock) == 0);
    }
    return NULL;
}

static void four_threads(void) {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t threads[4];
    start_with_pool();
    for (size_t i = 0; i < LENGTH(threads); i++)
        threads[i] = spawn(allocate_under_lock, &lock);
    for (size_t i = 0; i < LENGTH(threads); i++)
        join(threads[i]);
}

static void *allocate_in_rounds(void *barrier) {
    for (int round = 0; round < 80; round++) {
        for (int i = 0; i < 500; i++)
            SCOPESTATS_ALLOC("heap", __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED), 1);
        pthread_barrier_wait((pthread_barrier_t *)barrier);
    }
    return NULL;
}

/* Each of three buffers has many batches to read, which cover the same time. */
static void backlog(void) {
    pthread_barrier_t barrier;
    CHECK(pthread_barrier_init(&barrier, NULL, 3) == 0);
    start_with_pool();
    hold_collector(1);
    const pthread_t first = spawn(allocate_in_rounds, &barrier);
    const pthread_t second = spawn(allocate_in_rounds, &barrier);
    allocate_in_rounds(&barrier);
    join(first), join(second);
    raise(SIGKILL);
}

static void borrow_in_hook(void *context, scopestats_sample *sample) {
    (void)context, (void)sample;
    borrow(1);
}

static void *borrow_once(void *unused) { return borrow(1), unused; }

/* Records are lost to a full ring, to a hook that is under way, and for want of a ring. */
static void losses(void) {
    start_with_pool();
    hold_collector(1);
    borrow(1000);
    hold_collector(0);
    CHECK(scopestats_flush() == 0 && scopestats_set_sampler(NULL, borrow_in_hook, NULL) == 0);
    { SCOPESTATS_SCOPE("sampled"); }
    borrow(1);
    join(spawn(borrow_once, NULL));
    borrow(1);
}

/* The first child records nothing, and the second has a run of its own. */
static void forks(void) {
    start_with_pool();
    for (int i = 0; i < 2; i++) {
        int status = -1;
        borrow(10);
        const pid_t child = fork();
        if (child == 0) {
            scopestats_site *site = scopestats_site_register(NULL, "heap", "", 0, SCOPESTATS_BASIC);
            scopestats_alloc(site, 0, 99, 1);
            CHECK(i == 0 || scopestats_init(NULL, NULL) == 0);
            calls = 0;
            borrow(3);
            exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    borrow(10);
}

/* Half of the records are in the ring alone, and so is the name of their scope. */
static void killed(void) {
    start_with_pool();
    borrow(500);
    CHECK(scopestats_flush() == 0);
    hold_collector(1);
    SCOPESTATS_SCOPE("last");
    borrow(500);
    raise(SIGKILL);
}

/* With an argument, it asks why the rule was refused. */
static void misspelt_rule(void) {
    CHECK(scopestats_declare("spelt", SCOPESTATS_POOL, "bytes") == 0);
    CHECK(scopestats_set_rule("spelt", "allocator", "first_fit") != 0);
    start();
    if (argument_count > 2)
        puts(scopestats_last_error());
}

MAIN(SCENARIO(misspelt_rule), SCENARIO(each_hook), SCENARIO(holders), SCENARIO(declared_late),
     SCENARIO(four_threads), SCENARIO(backlog), SCENARIO(losses), SCENARIO(forks), SCENARIO(killed))
