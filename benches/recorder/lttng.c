/* LTTng-UST as a subject. It is off unless a session has enabled its events. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

#include "harness.h"

ALWAYS_INLINE void pair(AT_BEGIN_AND_END) {
    lttng_ust_tracepoint(bench, mark);
    lttng_ust_tracepoint(bench, mark);
}
DEFINE_LOOPS(pair)

ALWAYS_INLINE void values(AT_BEGIN_AND_END) {
    lttng_ust_tracepoint(bench, sample, at_begin);
    lttng_ust_tracepoint(bench, sample, at_end);
}
DEFINE_LOOPS(values)

const struct bench_case subject_cases[] = {CASE(pair), CASE(values), {0}};

void subject_start(void) {}
void subject_attach_thread(void) {}
void subject_drain(void) { pause_for_reader(); }
/* The caller checks the trace for losses. */
void subject_finish(uint64_t records) { (void)records; }
