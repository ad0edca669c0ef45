/* Holds the collector in its write, as a slow disk would. The library finds this pwrite64 first. */
#ifndef HOLD_H
#define HOLD_H

#include "scenario.h"

#include <sys/syscall.h>

static int collector_is_held;

static inline void hold_collector(int held) {
    __atomic_store_n(&collector_is_held, held, __ATOMIC_SEQ_CST);
}

/* NOLINTNEXTLINE(misc-definitions-in-headers) */
ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    while (__atomic_load_n(&collector_is_held, __ATOMIC_SEQ_CST))
        sleep_ms(1);
    return syscall(SYS_pwrite64, file, bytes, count, offset);
}

#endif
