/* Capacity advice through the C interface. */
#include "scenario.h"

static int count_runs(void *most, const scopestats_sweep_frame *frame) {
    if (strcmp(frame->name, "heap:0:deadlock") == 0 && frame->frame == 21) {
        CHECK(frame->mean == 0 && frame->runs > *(uint64_t *)most);
        *(uint64_t *)most = frame->runs;
    }
    return 0;
}

/* The second argument is the back end. */
static void own_trace(void) {
    static const uint64_t scopes[][2] = {{9}, {8}, {7}, {3, 9}};
    static char json[1 << 16];
    uint64_t heap[2] = {0, 0}, task = 0, runs = 0;
    CHECK(argument_count > 2 && setenv("SCOPESTATS_TASK", "1", 1) == 0);
    start();
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "pages") == 0);
    CHECK(scopestats_set_capacity("heap", 0, 1000) == 0);
    CHECK(scopestats_set_rule("heap", "allocator", "contiguous") == 0);
    for (size_t i = 0; i < LENGTH(scopes); i++) {
        SCOPESTATS_BEGIN_SAMPLE(step, "step", 0, heap, 2);
        for (size_t j = 0; j < 2 && scopes[i][j] > 0; j++) {
            heap[1] += scopes[i][j];
            SCOPESTATS_TASK(++task, heap, 2);
        }
        SCOPESTATS_END_SAMPLE(step, heap, 2);
        heap[0] = heap[1];
    }
    CHECK(scopestats_stop() == 0);

    scopestats_sweep *sweep = scopestats_sweep_new();
    CHECK(scopestats_sweep_set(sweep, "backend", arguments[2]) == 0);
    CHECK(scopestats_sweep_set(sweep, "sizes", "15, 21") == 0);
    CHECK(scopestats_sweep_set(sweep, "risk", "30") == 0);
    CHECK(scopestats_sweep_capacity(sweep, ".", count_runs, &runs) == 0 && runs == 30);
    CHECK(scopestats_sweep_json(sweep, json, sizeof json) < sizeof json);
    puts(json);

    scopestats_sweep_cancel(sweep);
    CHECK(scopestats_sweep_capacity(sweep, ".", NULL, NULL) == 0);
    CHECK(scopestats_sweep_json(sweep, json, sizeof json) && strstr(json, "\"complete\":false"));
    scopestats_sweep_free(sweep);
}

static void stop_and_print_advice(void) {
    static char json[1 << 16];
    CHECK(scopestats_stop() == 0);
    scopestats_sweep *sweep = scopestats_sweep_new();
    CHECK(scopestats_sweep_capacity(sweep, ".", NULL, NULL) == 0);
    CHECK(scopestats_sweep_json(sweep, json, sizeof json) < sizeof json);
    puts(json);
    scopestats_sweep_free(sweep);
}

/* Bursts of 800 messages. The arguments are the capacity, and what a full queue does. */
static void queue(void) {
    CHECK(argument_count > 3 && setenv("SCOPESTATS_TASK", "1", 1) == 0);
    const char *policy = arguments[3];
    const uint64_t capacity = strtoull(arguments[2], NULL, 10);
    const uint64_t room = capacity - (strcmp(policy, "spares") == 0);
    uint64_t counts[2] = {0, 0};
    CHECK(scopestats_declare("queue", SCOPESTATS_RING, "messages") == 0);
    CHECK(scopestats_set_rule("queue", "allocator", "slots") == 0);
    CHECK(scopestats_set_rule("queue", "release", "tail") == 0);
    /* Neither a change before the run, nor the same capacity again, is a change during it. */
    CHECK(scopestats_set_capacity("queue", 0, 1) == 0);
    CHECK(scopestats_set_capacity("queue", 0, capacity) == 0);
    start();
    CHECK(scopestats_set_capacity("queue", 0, capacity) == 0);
    for (int burst = 0; burst < 3; burst++, counts[0] = counts[1]) {
        SCOPESTATS_BEGIN_SAMPLE(scope, "burst", 0, counts, 2);
        for (int i = 0; i < 800; i++) {
            const int is_full = counts[1] - counts[0] == room;
            if (is_full && strcmp(policy, "overwrites") != 0)
                continue;
            counts[0] += (uint64_t)is_full;
            counts[1]++;
            SCOPESTATS_TASK(counts[1], counts, 2);
        }
        SCOPESTATS_END_SAMPLE(scope, counts, 2);
    }
    if (strcmp(policy, "grows") == 0)
        CHECK(scopestats_set_capacity("queue", 0, 10 * capacity) == 0);
    stop_and_print_advice();
}

/* Each scope takes two of a pool, which holds 24 before any goes. It declares no rule. The argument
 * says whether all then go "inside" the scope or "later". */
static void pool(void) {
    CHECK(argument_count > 2 && setenv("SCOPESTATS_TASK", "1", 1) == 0);
    uint64_t counts[2] = {0, 0};
    start();
    CHECK(scopestats_declare("pool", SCOPESTATS_RING, "segments") == 0);
    CHECK(scopestats_set_capacity("pool", 0, 100) == 0);
    for (int send = 1; send <= 36; send++) {
        SCOPESTATS_BEGIN_SAMPLE(scope, "send", 0, counts, 2);
        for (int i = 0; i < 2; i++) {
            counts[1]++;
            SCOPESTATS_TASK(counts[1], counts, 2);
        }
        if (send % 12 == 0 && strcmp(arguments[2], "inside") == 0) {
            counts[0] = counts[1];
            SCOPESTATS_TASK(0, counts, 2);
        }
        SCOPESTATS_END_SAMPLE(scope, counts, 2);
        if (send % 12 == 0)
            counts[0] = counts[1];
    }
    stop_and_print_advice();
}

static void misuse(void) {
    scopestats_sweep *sweep = scopestats_sweep_new();
    CHECK_FAILS(scopestats_sweep_capacity(sweep, NULL, NULL, NULL), "run");
    CHECK_FAILS(scopestats_sweep_capacity(sweep, "absent", NULL, NULL), "absent");
    CHECK_FAILS(scopestats_sweep_set(sweep, "sizes", "big"), "\"big\"");
    CHECK_FAILS(scopestats_sweep_set(sweep, "release", "never"), "\"never\"");
    scopestats_sweep_free(sweep);

    CHECK_FAILS(scopestats_set_rule("heap", "align", "8"), "\"heap\" is not declared");
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    CHECK(scopestats_declare("pool", SCOPESTATS_LEVEL, "") == 0);
    CHECK_FAILS(scopestats_set_rule("pool", "align", "8"), "level");
    CHECK_FAILS(scopestats_set_rule("heap", "colour", "red"), "colour");
    CHECK_FAILS(scopestats_set_rule("heap", "align", "2G"), "limit");
    CHECK_FAILS(scopestats_set_rule("heap", NULL, "8"), "key");
}

MAIN(SCENARIO(own_trace), SCENARIO(queue), SCENARIO(pool), SCENARIO(misuse))
