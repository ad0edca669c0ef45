/* Keeps the collector from reading at all, where a held write would still let it take records into
 * its totals. It reads the clock before any new record, and finds this clock_gettime first. */
#ifndef PARK_H
#define PARK_H

#include "scenario.h"

#include <sys/syscall.h>

static long only_running_thread;

/* It also parks any other thread that reads the clock, but for the caller. */
static inline void park_collector(int parked) {
    __atomic_store_n(&only_running_thread, parked ? syscall(SYS_gettid) : 0, __ATOMIC_SEQ_CST);
}

static inline int is_parked(void) {
    const long running = __atomic_load_n(&only_running_thread, __ATOMIC_SEQ_CST);
    return running != 0 && running != syscall(SYS_gettid);
}

/* NOLINTNEXTLINE(misc-definitions-in-headers) */
int clock_gettime(clockid_t clock, struct timespec *time) {
    while (is_parked())
        sleep_ms(1);
    return (int)syscall(SYS_clock_gettime, clock, time);
}

#endif
