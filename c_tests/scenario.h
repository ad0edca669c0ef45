/* What the test programs share. Each holds scenarios, and its first argument names one. */
#ifndef SCENARIO_H
#define SCENARIO_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <scopestats.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check_that(!!(condition), #condition, __FILE__, __LINE__)
#define CHECK_FAILS(call, words) CHECK((call) == -1 && strstr(scopestats_last_error(), words))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static inline void check_that(int holds, const char *condition, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s (last error: %s)\n", file, line, condition,
                scopestats_last_error());
        _exit(70);
    }
}

struct scenario {
    const char *name;
    void (*run)(void);
};

static int argument_count;
static char **arguments;

/* clang-format off */
#define SCENARIO(name) {#name, name}
/* clang-format on */
#define MAIN(...)                                                                                  \
    int main(int argc, char **argv) {                                                              \
        static const struct scenario all[] = {__VA_ARGS__};                                        \
        return run_named(all, LENGTH(all), argc, argv);                                            \
    }

static inline int run_named(const struct scenario *all, size_t count, int argc, char **argv) {
    argument_count = argc;
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < count; i++) {
        if (strcmp(all[i].name, argv[1]) == 0) {
            all[i].run();
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 71;
}

/* Starts profiling as the flags and the environment say. */
static inline void start(void) { CHECK(scopestats_init(&argument_count, arguments) == 0); }

/* The number after the scenario's name. */
static inline uint64_t parameter(void) {
    CHECK(argument_count > 2);
    return strtoull(arguments[2], NULL, 10);
}

static inline void sleep_ms(long ms) {
    struct timespec time = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&time, &time) != 0) {
    }
}

static inline pthread_t spawn(void *(*body)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void join(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

/* Tells the test that the scenario has come this far. */
static inline void say_ready(void) { CHECK(write(1, "ready\n", 6) == 6); }

static inline void hang(void) {
    for (;;)
        pause();
}

/* Scopes named "step", whose first value counts the records: 2 * first, 2 * first + 1, ... */
static inline void numbered_scopes(uint64_t first, uint64_t count) {
    for (uint64_t seq = 2 * first; seq < 2 * (first + count); seq++) {
        SCOPESTATS_BEGIN_SAMPLE(step, "step", 0, &seq, 1);
        seq++;
        SCOPESTATS_END_SAMPLE(step, &seq, 1);
    }
}

static inline void start_numbered(void) {
    CHECK(scopestats_declare("seq", SCOPESTATS_LEVEL, "") == 0);
    start();
}

/* A line of /proc/self/status, such as "VmRSS:" or "Threads:". */
static inline long process_status(const char *key) {
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status != NULL);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtol(line + strlen(key), NULL, 10);
    fclose(status);
    return value;
}

#endif
