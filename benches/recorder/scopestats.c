/* scopestats as a subject. The environment says whether it is on, and how. */
#include "harness.h"

#include <err.h>
#include <inttypes.h>
#include <scopestats.h>
#include <stdlib.h>
#include <string.h>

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

ALWAYS_INLINE void one_value(AT_BEGIN_AND_END) {
    SCOPESTATS_BEGIN_SAMPLE(scope, "one_value", 0, at_begin, 1);
    SCOPESTATS_END_SAMPLE(scope, at_end, 1);
}
DEFINE_LOOPS(one_value)

/* The cases below make two records each, as a pair does. */
ALWAYS_INLINE void tasks(AT_BEGIN_AND_END) {
    SCOPESTATS_TASK((uintptr_t)at_begin, NULL, 0);
    SCOPESTATS_TASK((uintptr_t)at_end, NULL, 0);
}
DEFINE_LOOPS(tasks)

ALWAYS_INLINE void alloc_free(AT_BEGIN_AND_END) {
    SCOPESTATS_ALLOC("pool", at_begin, 56);
    SCOPESTATS_FREE("pool", at_begin);
}
DEFINE_LOOPS(alloc_free)

ALWAYS_INLINE void resizes(AT_BEGIN_AND_END) {
    SCOPESTATS_RESIZE("pool", at_begin, at_begin, 112);
    SCOPESTATS_RESIZE("pool", at_begin, at_end, 56);
}
DEFINE_LOOPS(resizes)

ALWAYS_INLINE void failed_waited(AT_BEGIN_AND_END) {
    SCOPESTATS_FAILED("pool", 56);
    SCOPESTATS_WAITED("pool", 56, (uintptr_t)at_begin);
}
DEFINE_LOOPS(failed_waited)

const struct bench_case subject_cases[] = {
    CASE(pair),       CASE(values),  CASE(one_value),     CASE(tasks),
    CASE(alloc_free), CASE(resizes), CASE(failed_waited), {0}};

static void sample(void *context, scopestats_sample *into) {
    if (into->count == VALUES)
        memcpy(into->values, context, sizeof samples[0]);
}

static void check(int status) {
    if (status != 0)
        errx(1, "%s", scopestats_last_error());
}

void subject_start(void) {
    check(scopestats_declare("task_window", SCOPESTATS_RING, "slots"));
    check(scopestats_declare("heap", SCOPESTATS_RING, "bytes"));
    check(scopestats_declare("dep_pool", SCOPESTATS_RING, "entries"));
    check(scopestats_declare("tensormap", SCOPESTATS_LEVEL, "entries"));
    if (getenv("BENCH_POOL"))
        check(scopestats_declare("pool", SCOPESTATS_POOL, "bytes"));
    if (getenv("BENCH_SAMPLED_GROUP"))
        check(scopestats_set_sampler(getenv("BENCH_SAMPLED_GROUP"), sample, samples[0]));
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
