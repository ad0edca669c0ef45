/* Uses the C heap, and has no hook of its own. */
#include "../scenario.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>

static void *volatile kept;

/* Each size has a digit of its own in the total. */
static void leak_each_form(void) {
    void *block = NULL;
    kept = malloc(1);
    kept = calloc(2, 10);
    kept = malloc(7);
    kept = realloc(kept, 300);
    CHECK(posix_memalign(&block, 64, 4000) == 0);
    kept = block;
    kept = aligned_alloc(16, 50000);
    kept = memalign(64, 600000);
    kept = valloc(7000000);
}

static void hold_briefly(void) {
    kept = malloc(10);
    kept = reallocarray(kept, 80, 1000000);
    free(kept);
    kept = malloc(5);
    kept = realloc(kept, 0); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
}

static void forms(void) {
    leak_each_form();
    hold_briefly();
}

static void refused(void) {
    volatile size_t too_much = SIZE_MAX / 2;
    kept = malloc(100);
    kept = realloc(kept, too_much);
    CHECK(kept == NULL && errno == ENOMEM);
    kept = malloc(too_much);
    CHECK(kept == NULL && errno == ENOMEM);
    kept = calloc(too_much, 4);
    CHECK(kept == NULL);
}

static void *_Atomic shared[4];

/* Blocks pass from thread to thread, and each realloc frees an address that another may take. */
static void *churn(void *unused) {
    for (size_t i = 0; i < 20000; i++) {
        void *block = atomic_exchange(&shared[i % LENGTH(shared)], malloc(2000));
        kept = block = realloc(block, 2000 + i % 3 * 3000);
        free(block);
    }
    return unused;
}

static void threads(void) {
    /* Then any thread can get the address that another has just freed. */
    mallopt(M_ARENA_MAX, 1);
    pthread_t all[4];
    for (size_t i = 0; i < LENGTH(all); i++)
        all[i] = spawn(churn, NULL);
    for (size_t i = 0; i < LENGTH(all); i++)
        join(all[i]);
}

static void searches(void) {
    kept = malloc(100);
    execv("/no/such/program", arguments);
    CHECK(errno == ENOENT);
    free(kept);
}

static void quits(void) {
    kept = malloc(100);
    free(kept);
    quick_exit(0);
}

static void detaches(void) {
    kept = malloc(100);
    free(kept);
    _exit(daemon(1, 1));
}

MAIN(SCENARIO(forms), SCENARIO(quits), SCENARIO(detaches), SCENARIO(searches), SCENARIO(refused),
     SCENARIO(threads))
