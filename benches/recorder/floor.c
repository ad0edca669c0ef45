/* The least that a timed scope can cost: two reads of its clock. */
#include "harness.h"

#include <time.h>

ALWAYS_INLINE void pair(AT_BEGIN_AND_END) {
    const uint64_t begin = read_counter();
    const uint64_t end = read_counter();
    __asm__ volatile("" : : "r"(begin), "r"(end));
}
DEFINE_LOOPS(pair)

ALWAYS_INLINE void monotonic(AT_BEGIN_AND_END) {
    struct timespec begin, end;
    clock_gettime(CLOCK_MONOTONIC, &begin);
    clock_gettime(CLOCK_MONOTONIC, &end);
}
DEFINE_LOOPS(monotonic)

const struct bench_case subject_cases[] = {CASE(pair), CASE(monotonic), {0}};

void subject_start(void) {}
void subject_attach_thread(void) {}
void subject_drain(void) { pause_for_reader(); }
void subject_finish(uint64_t records) { (void)records; }
