/* Records of every kind, for comparing the formats. */
#include "hold.h"

static uint64_t state = 1;

static uint64_t next_random(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

/* Of every length, and some absent. */
static const uint64_t *any_values(void) {
    static uint64_t values[5];
    const uint64_t wide = next_random() << 33 | next_random();
    values[next_random() % 5] = next_random() % 9 ? wide >> next_random() % 64 : SCOPESTATS_ABSENT;
    return values;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void tree(int depth) {
    SCOPESTATS_SCOPE("node \"quoted\"\n\xff");
    while (depth < 6 && next_random() % 3 != 0)
        tree(depth + 1);
}

static void blocks(uint64_t id) {
    SCOPESTATS_ALLOC_IN("pool", 3, id << 40, 100);
    SCOPESTATS_WAITED("heap", 200, 5000);
    SCOPESTATS_RESIZE_IN("pool", 3, id << 40, id, 300);
    SCOPESTATS_FAILED("pool", 4000);
    SCOPESTATS_FREE_IN("pool", 3, id);
}

static void *work(void *name) {
    static scopestats_site *reversed;
    static const char text[2000] = "cl\xc3\xa9 \"a\"\\\n\xff and so on";
    if (!reversed)
        reversed = scopestats_site_register("reversed", "in a group", "other/compact.c", 1, 1);
    CHECK(reversed && scopestats_thread_attach(name) == 0);
    for (uint64_t id = 1; id <= 200; id++) {
        SCOPESTATS_SPAN_BEGIN("request", id, id / 2);
        SCOPESTATS_SPAN_BEGIN_AT("long ago", id + 1000, 0, id);
        SCOPESTATS_BEGIN_SAMPLE(step, "step", id % 3, any_values(), id % 6);
        SCOPESTATS_TASK(~id, any_values(), 3);
        SCOPESTATS_COUNT("steps", 1);
        SCOPESTATS_COUNT_MAX("largest", id);
        SCOPESTATS_TAG(text + id % 3, id % 7 ? id % 20 : sizeof text - 3);
        tree(0);
        blocks(id);
        SCOPESTATS_BEGIN(skipped, "skipped");
        (void)skipped;
        SCOPESTATS_END_SAMPLE(step, any_values(), 3);
        scopestats_end(scopestats_begin(reversed, 0, any_values(), 3), any_values(), 3);
        SCOPESTATS_SPAN_END(id);
        if (id % 100 == 0)
            sleep_ms(1);
    }
    return NULL;
}

/* Dies with all of its records in the ring file. */
static void every_kind(void) {
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    CHECK(scopestats_declare("queued", SCOPESTATS_LEVEL, "tasks") == 0);
    CHECK(scopestats_declare("pool", SCOPESTATS_POOL, "bytes") == 0);
    CHECK(scopestats_declare_in("reversed", "queued", SCOPESTATS_LEVEL, "tasks") == 0);
    CHECK(scopestats_declare_in("reversed", "heap", SCOPESTATS_RING, "bytes") == 0);
    start();
    hold_collector(1);
    join(spawn(work, "first"));
    join(spawn(work, "second \xff"));
    work("main");
    SCOPESTATS_SCOPE("open");
    _exit(0);
}

static void *numbered(void *unused) {
    numbered_scopes(0, parameter());
    return unused;
}

/* Two threads, and then a wait for the end of the input. */
static void lives(void) {
    start_numbered();
    SCOPESTATS_SCOPE("open");
    const pthread_t other = spawn(numbered, NULL);
    numbered(NULL);
    join(other);
    CHECK(scopestats_flush() == 0);
    say_ready();
    while (getchar() != EOF) {
    }
}

MAIN(SCENARIO(every_kind), SCENARIO(lives))
