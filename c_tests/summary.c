/* The summary inside the process, and summary mode. */
#include "hold.h"
#include "park.h"

#include <sys/resource.h>

static void declare(void) {
    CHECK(scopestats_declare_in("other", "handles", SCOPESTATS_LEVEL, "files") == 0);
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    CHECK(scopestats_declare("queued", SCOPESTATS_LEVEL, "") == 0);
    CHECK(scopestats_set_capacity("heap", 1, 1 << 20) == 0);
}

/* Allocates `size` bytes in one task, and releases all but those. */
static void allocate(uint64_t *values, uint64_t size) {
    SCOPESTATS_BEGIN_SAMPLE(scope, "node:allocate", 1, values, 3);
    values[1] += size;
    values[2] = size % 17;
    SCOPESTATS_TASK(size, values, 3);
    values[0] = values[1] - size;
    SCOPESTATS_END_SAMPLE(scope, values, 3);
    SCOPESTATS_COUNT("bytes", size);
    SCOPESTATS_COUNT_MAX("largest", size);
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at 0. */
static void descend(scopestats_site *site, uint64_t depth) {
    const scopestats_token token = scopestats_begin(site, 0, &depth, 1);
    if (depth > 0)
        descend(site, depth - 1);
    scopestats_end(token, &depth, 1);
}

/* Scopes with nothing inside them, on two sites, and now and then with a value missing. */
static void series(const uint64_t *values, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        uint64_t own[3] = {values[0], values[1] + i, i == 2 ? SCOPESTATS_ABSENT : values[2] + i};
        SCOPESTATS_BEGIN_SAMPLE(one, "one", 1, values, 3);
        SCOPESTATS_END_SAMPLE(one, own, 3);
        SCOPESTATS_BEGIN_SAMPLE(other, "other", 1, own, 3);
        SCOPESTATS_END_SAMPLE(other, values, 3);
    }
}

static void *work(void *name) {
    scopestats_site *site =
        scopestats_site_register("other", "descend", "a.py", 3, SCOPESTATS_BASIC);
    uint64_t values[3] = {0, 0, 0};
    CHECK(scopestats_thread_attach(name) == 0);
    for (uint64_t step = 1; step <= parameter(); step++) {
        SCOPESTATS_SCOPE("step");
        SCOPESTATS_SPAN_BEGIN("request", step, 0);
        allocate(values, step * 7919 % 5000);
        descend(site, step % 4);
        series(values, step % 5);
        SCOPESTATS_SPAN_END(step);
    }
    return NULL;
}

static void print_json(void) {
    scopestats_summary *summary = scopestats_summary_take();
    const size_t length = scopestats_summary_json(summary, NULL, NULL, 0);
    char *json = malloc(length + 1);
    CHECK(length > 0 && scopestats_summary_json(summary, NULL, json, length + 1) == length);
    puts(json);
    free(json);
    scopestats_summary_free(summary);
}

/* One thread after the other, so that every run has the same records. It prints its summary. */
static void everything(void) {
    declare();
    start();
    SCOPESTATS_BEGIN(open, "left open");
    (void)open;
    join(spawn(work, "first"));
    CHECK(scopestats_flush() == 0);
    join(spawn(work, "second"));
    CHECK(scopestats_stop() == 0);
    print_json();
}

static uint64_t counter(const scopestats_summary *summary, const char *name) {
    uint64_t value = 0;
    CHECK(scopestats_summary_counter(summary, name, &value) == 0);
    return value;
}

static void lookups(void) {
    CHECK(scopestats_summary_take() == NULL && scopestats_summary_reset() == 0);
    declare();
    start();
    uint64_t values[3] = {0, 0, 0}, peak = 0;
    allocate(values, 100);
    allocate(values, 30);
    SCOPESTATS_SPAN_BEGIN_AT("request", 1, 0, SCOPESTATS_NOW - 9000);
    SCOPESTATS_SPAN_END_AT(1, SCOPESTATS_NOW - 2000);
    scopestats_summary *summary = scopestats_summary_take();
    allocate(values, 500);

    scopestats_timing timing = {.size = sizeof timing};
    CHECK(scopestats_summary_scope(summary, "node:allocate", &timing) == 0);
    CHECK(timing.count == 2 && timing.total_ns == timing.min_ns + timing.max_ns);
    CHECK(strncmp(timing.site, "summary.c:", 10) == 0 && timing.self_ns == timing.total_ns);
    CHECK(scopestats_summary_scope(summary, "request", &timing) == 0);
    CHECK(timing.p99_ns == 7000 && timing.self_ns == SCOPESTATS_ABSENT);
    CHECK(scopestats_summary_scope_at(summary, 1, &timing) == 0);
    CHECK(counter(summary, "bytes") == 130 && counter(summary, "largest") == 100);
    CHECK(scopestats_summary_peak(summary, "heap", 1, &peak) == 0 && peak == 100);

    char text[4096];
    CHECK(scopestats_summary_text(summary, NULL, text, 8) > 8 && strcmp(text, "Health:") == 0);
    CHECK(scopestats_summary_text(summary, "node:", text, sizeof text) &&
          strstr(text, " allocate"));
    CHECK(scopestats_summary_json(summary, "task", text, sizeof text) &&
          strstr(text, "\"reason\""));
    CHECK(scopestats_summary_text(summary, "task", text, sizeof text) == 0 && text[0] == '\0');
    CHECK(strstr(scopestats_last_error(), "--scope-stats-task"));

    CHECK_FAILS(scopestats_summary_scope_at(summary, 2, &timing), "past the last");
    CHECK_FAILS(scopestats_summary_scope(summary, "other", &timing), "\"other\"");
    CHECK_FAILS(scopestats_summary_scope(NULL, "request", &timing), "summary is NULL");
    CHECK_FAILS(scopestats_summary_counter(summary, "bytes", NULL), "value is NULL");
    CHECK_FAILS(scopestats_summary_peak(summary, "heap", 0, &peak), "on ring 0");
    timing.size = 0;
    CHECK_FAILS(scopestats_summary_scope(summary, "request", &timing), "size is 0");
    scopestats_summary_free(summary);
    scopestats_summary_free(NULL);
}

/* It prints the summary of what follows the reset. */
static void reset(void) {
    declare();
    start();
    uint64_t values[3] = {0, 0, 0};
    SCOPESTATS_BEGIN(across, "across");
    { SCOPESTATS_SCOPE("before"); }
    allocate(values, 900);
    allocate(values, 1);
    CHECK(scopestats_summary_reset() == 0);
    allocate(values, 20);
    SCOPESTATS_END(across);
    print_json();
}

/* Passes allocated before released, on both sides of a reset. It prints its summary. */
static void swapped(void) {
    declare();
    start();
    const uint64_t values[3] = {100, 40, 0};
    series(values, 10);
    CHECK(scopestats_summary_reset() == 0);
    series(values, 5);
    print_json();
}

/* Dies with 10 scopes and an open one in the file, and the rest in the ring alone. */
static void dies(void) {
    declare();
    start();
    uint64_t values[3] = {0, 0, 0};
    SCOPESTATS_BEGIN_SAMPLE(outer, "outer", 2, values, 2);
    for (int i = 0; i < 10; i++)
        allocate(values, 5);
    CHECK(scopestats_flush() == 0);
    park_collector(1);
    allocate(values, 5);
    SCOPESTATS_END_SAMPLE(outer, values, 2);
    SCOPESTATS_SCOPE("last");
    _exit(0);
}

static void drops(void) {
    start_numbered();
    for (uint64_t round = 0; round < 3; round++) {
        park_collector(1);
        numbered_scopes(1000 * round, 1000);
        park_collector(0);
        CHECK(scopestats_flush() == 0);
    }
}

static void limit_file_size(rlim_t bytes) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

/* The first failure passes, and loses nothing. The second lasts. */
static void cannot_save(void) {
    start_numbered();
    numbered_scopes(0, 10);
    limit_file_size(1000);
    numbered_scopes(10, 10);
    CHECK_FAILS(scopestats_flush(), "File too large");
    limit_file_size(RLIM_INFINITY);
    CHECK(scopestats_flush() == 0);
    limit_file_size(1000);
    numbered_scopes(20, 10);
    CHECK_FAILS(scopestats_stop(), "File too large");
}

static void *flush(void *unused) {
    CHECK(scopestats_flush() == 0);
    return unused;
}

/* A save can't end, and another thread waits for it. Each summary still has all the records. */
static void slow_disk(void) {
    start_numbered();
    hold_collector(1);
    numbered_scopes(0, 1);
    pthread_t flusher = spawn(flush, NULL);
    for (uint64_t count = 1; count < 100000; count *= 10) {
        scopestats_timing timing = {.size = sizeof timing};
        sleep_ms(20);
        numbered_scopes(count, 9 * count);
        scopestats_summary *summary = scopestats_summary_take();
        CHECK(scopestats_summary_scope(summary, "step", &timing) == 0);
        CHECK(timing.count == 10 * count);
        scopestats_summary_free(summary);
    }
    hold_collector(0);
    join(flusher);
}

static void hangs(void) {
    start();
    CHECK(scopestats_thread_attach("main") == 0);
    SCOPESTATS_SCOPE("outer");
    SCOPESTATS_SCOPE("stuck");
    say_ready();
    hang();
}

MAIN(SCENARIO(everything), SCENARIO(lookups), SCENARIO(reset), SCENARIO(swapped), SCENARIO(dies),
     SCENARIO(drops), SCENARIO(cannot_save), SCENARIO(slow_disk), SCENARIO(hangs))
