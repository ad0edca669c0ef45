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

MAIN(SCENARIO(own_trace), SCENARIO(misuse))
