/* More records than the rings hold. */
#include "hold.h"

static void *write_scopes(void *unused) {
    numbered_scopes(0, parameter());
    return unused;
}

static void four_threads(void) {
    pthread_t threads[4];
    start_numbered();
    for (size_t i = 0; i < LENGTH(threads); i++)
        threads[i] = spawn(write_scopes, NULL);
    for (size_t i = 0; i < LENGTH(threads); i++)
        join(threads[i]);
}

/* The burst that the default ring must hold with no help from the collector. */
static void burst(void) {
    const uint64_t values[7] = {0};
    const char *rings[] = {"a", "b", "c"};
    for (size_t i = 0; i < LENGTH(rings); i++)
        CHECK(scopestats_declare(rings[i], SCOPESTATS_RING, "") == 0);
    start_numbered();
    hold_collector(1);
    for (int i = 0; i < 20000; i++) {
        SCOPESTATS_BEGIN_SAMPLE(scope, "burst", 0, values, 7);
        SCOPESTATS_END_SAMPLE(scope, values, 7);
    }
    hold_collector(0);
}

static uint64_t attempted;
static uint64_t random_state;

static uint64_t random_below(uint64_t limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

/* A random tree of scopes, tasks and spans, with samples of any width. "seq" numbers the records.
 */
static void grow(int depth) {
    uint64_t values[7] = {attempted++};
    SCOPESTATS_BEGIN_SAMPLE(scope, "branch", 0, values, 1 + random_below(7));
    for (uint64_t step = random_below(4); step > 0; step--) {
        if (depth < 40 && random_below(8) < 5) {
            grow(depth + 1);
        } else if (random_below(2)) {
            values[0] = attempted++;
            SCOPESTATS_TASK(1, values, 1 + random_below(7));
        } else {
            SCOPESTATS_SPAN_END(attempted++);
        }
    }
    values[0] = attempted++;
    SCOPESTATS_END_SAMPLE(scope, values, 1 + random_below(7));
}

static void random_trees(void) {
    const char *rings[] = {"a", "b", "c"};
    start_numbered();
    for (size_t i = 0; i < LENGTH(rings); i++)
        CHECK(scopestats_declare(rings[i], SCOPESTATS_RING, "") == 0);
    random_state = parameter();
    for (int round = 0; round < 10; round++) {
        hold_collector(round % 2);
        for (const uint64_t until = attempted + 2000; attempted < until;)
            grow(0);
        hold_collector(0);
        CHECK(scopestats_flush() == 0);
    }
    printf("%llu\n", (unsigned long long)attempted);
}

/* The thread records nothing after its loss, and the process ends without a stop. */
static void loss_at_the_end(void) {
    start_numbered();
    hold_collector(1);
    numbered_scopes(0, 1000);
    hold_collector(0);
    CHECK(scopestats_flush() == 0);
    _exit(0);
}

static void stalled_collector(void) {
    start_numbered();
    SCOPESTATS_SCOPE("around");
    hold_collector(1);
    numbered_scopes(0, 5000);
    hold_collector(0);
    CHECK(scopestats_flush() == 0);
    numbered_scopes(5000, 5000);
}

MAIN(SCENARIO(four_threads), SCENARIO(burst), SCENARIO(random_trees), SCENARIO(loss_at_the_end),
     SCENARIO(stalled_collector))
