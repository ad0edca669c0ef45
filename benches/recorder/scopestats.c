/* scopestats as a subject. The environment says whether it is on, and how. */
#include "harness.h"

#include <err.h>
#include <inttypes.h>
#include <scopestats.h>
#include <stdlib.h>

ALWAYS_INLINE void pair(AT_BEGIN_AND_END) {
    SCOPESTATS_BEGIN(scope, "pair");
    SCOPESTATS_END(scope);
}
DEFINE_LOOPS(pair)

ALWAYS_INLINE void values(AT_BEGIN_AND_END) {
    SCOPESTATS_BEGIN_SAMPLE(scope, "values", 1, at_begin, VALUES);
    SCOPESTATS_END_SAMPLE(scope, at_end, VALUES);
}
DEFINE_LOOPS(values)

const struct bench_case subject_cases[] = {CASE(pair), CASE(values), {0}};

static void check(int status) {
    if (status != 0)
        errx(1, "%s", scopestats_last_error());
}

void subject_start(void) {
    check(scopestats_declare("task_window", SCOPESTATS_RING, "slots"));
    check(scopestats_declare("heap", SCOPESTATS_RING, "bytes"));
    check(scopestats_declare("dep_pool", SCOPESTATS_RING, "entries"));
    check(scopestats_declare("tensormap", SCOPESTATS_LEVEL, "entries"));
    check(scopestats_init(NULL, NULL));
}

void subject_attach_thread(void) {
    if (scopestats_enabled())
        check(scopestats_thread_attach("bench"));
}

void subject_drain(void) {
    if (scopestats_enabled())
        check(scopestats_flush());
    else
        pause_for_reader();
}

void subject_finish(uint64_t records) {
    if (!scopestats_enabled())
        return;
    /* This scope is what the filtered case's filter lets through. */
    SCOPESTATS_BEGIN(scope, "finish");
    SCOPESTATS_END(scope);
    const uint64_t expected = 2 + (getenv("SCOPESTATS_FILTER") ? 0 : records);

    scopestats_stats stats = {.size = sizeof stats};
    check(scopestats_flush());
    check(scopestats_get_stats(&stats));
    check(scopestats_stop());
    if (stats.total != expected || stats.dropped != 0)
        errx(1, "expected %" PRIu64 " records, but got %" PRIu64 " with %" PRIu64 " dropped",
             expected, stats.total, stats.dropped);
}
