/* Makes every kind of record, for freeze.sh. */
#include "../../c_tests/hold.h"

static uint64_t usage[3];

static void *work(void *unused) {
    CHECK(scopestats_thread_attach("worker") == 0);
    SCOPESTATS_SCOPE("node:kernel");
    SCOPESTATS_SPAN_END(1);
    return unused;
}

static void blocks(void) {
    static uint64_t block;
    SCOPESTATS_ALLOC_IN("blocks", 1, ++block, 100);
    SCOPESTATS_SCOPE("holder");
    SCOPESTATS_WAITED("blocks", 200, 5000);
    SCOPESTATS_ALLOC("blocks", 1, 200);
    SCOPESTATS_RESIZE("blocks", 1, 2, 300);
    SCOPESTATS_FAILED("blocks", 4000);
    SCOPESTATS_FREE("blocks", 2);
}

static void steps(void) {
    static const uint64_t scopes[][2] = {{9}, {8}, {7}, {3, 9}};
    static uint64_t task = UINT64_C(1) << 60;
    SCOPESTATS_SPAN_BEGIN("request", 1, 0);
    SCOPESTATS_SPAN_BEGIN("query", 2, 1);
    for (size_t i = 0; i < LENGTH(scopes); i++) {
        SCOPESTATS_BEGIN_SAMPLE(step, "step", 1, usage, 3);
        SCOPESTATS_TAG("user:42", 4 + i);
        for (size_t j = 0; j < 2 && scopes[i][j] > 0; j++) {
            usage[1] += 1024 * scopes[i][j];
            usage[2] = i + j;
            SCOPESTATS_TASK(++task, usage, 3);
            SCOPESTATS_COUNT("tasks", 1);
            SCOPESTATS_COUNT_MAX("largest", scopes[i][j]);
        }
        SCOPESTATS_BEGIN(skipped, "skipped");
        (void)skipped;
        SCOPESTATS_END_SAMPLE(step, usage, 3);
        usage[0] = usage[1];
    }
    SCOPESTATS_SPAN_END(2);
    blocks();
    CHECK(pthread_join(spawn(work, NULL), NULL) == 0);
}

static void finishes(void) {
    start();
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    CHECK(scopestats_declare("queued", SCOPESTATS_LEVEL, "tasks") == 0);
    CHECK(scopestats_declare("blocks", SCOPESTATS_POOL, "bytes") == 0);
    CHECK(scopestats_set_capacity("heap", 1, 1 << 20) == 0);
    CHECK(scopestats_set_capacity("queued", 0, 8) == 0);
    CHECK(scopestats_set_rule("heap", "allocator", "contiguous") == 0);
    steps();
}

/* The second half stays in rings that are too small for it. */
static void dies(void) {
    finishes();
    SCOPESTATS_SCOPE("open");
    CHECK(scopestats_flush() == 0);
    hold_collector(1);
    for (int i = 0; i < 6; i++)
        steps();
    scopestats_fatal("out of slots");
    _exit(0);
}

/* More than the least cap on the size holds, inside a scope that stays open. */
static void floods(void) {
    finishes();
    SCOPESTATS_SCOPE("open");
    SCOPESTATS_TAG("kept", 4);
    for (int i = 0; i < 1000; i++) {
        SCOPESTATS_SCOPE("a scope with a long name, of which the cap has room for only a few");
    }
    CHECK(scopestats_flush() == 0);
    _exit(0);
}

static void is_steered(void) {
    finishes();
    CHECK(system("scopestats control steered off && scopestats control steered filter=step &&"
                 "scopestats control steered on") == 0);
    steps();
}

MAIN(SCENARIO(finishes), SCENARIO(dies), SCENARIO(floods), SCENARIO(is_steered))
