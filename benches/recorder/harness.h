/* The timing loops that every profiler under test shares. A subject is one source file
 * that defines the cases and the four functions below; harness.c has main. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { VALUES = 7, SAMPLES = 64 };

/* Resource values of the sizes that a real runtime reports. They stay in the first-level cache. */
extern uint64_t samples[SAMPLES][VALUES];

struct bench_case {
    const char *name;
    /* Runs `count` begin/end pairs. */
    void (*run)(size_t count);
    /* The same, and notes the ticks that each one took. */
    void (*time_each)(size_t count, double *ticks);
};

/* Ends with a case whose name is NULL. */
extern const struct bench_case subject_cases[];

void subject_start(void);
void subject_attach_thread(void);
/* Returns once the last burst has left the profiler's buffers. */
void subject_drain(void);
/* Returns once all is written, or exits if any of the `records` was lost. */
void subject_finish(uint64_t records);

/* A drain for the profilers that cannot be asked: a pause several times what they need. */
void pause_for_reader(void);

static inline uint64_t read_counter(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Defines the loops around `name(at_begin, at_end)`, which makes one pair. Unrolling keeps the
 * loop's own branch out of the cases that take under a nanosecond. */
#define DEFINE_LOOPS(name)                                                                         \
    static void name##_run(size_t count) {                                                         \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++) {                               \
            name(samples[i % SAMPLES], samples[(i + 1) % SAMPLES]);                                \
        }                                                                                          \
    }                                                                                              \
    static void name##_time_each(size_t count, double *ticks) {                                    \
        uint64_t before = read_counter();                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            name(samples[i % SAMPLES], samples[(i + 1) % SAMPLES]);                                \
            const uint64_t after = read_counter();                                                 \
            ticks[i] = (double)(int64_t)(after - before);                                          \
            before = after;                                                                        \
        }                                                                                          \
    }

#define CASE(name)                                                                                 \
    { #name, name##_run, name##_time_each }

/* The parameters of a case, which it need not use. */
#define AT_BEGIN_AND_END                                                                           \
    __attribute__((unused)) const uint64_t *at_begin, __attribute__((unused)) const uint64_t *at_end

#ifdef __cplusplus
}
#endif

#endif
