/* Each part of the C interface, used as intended. */
#include "scenario.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

static void off(void) {
    int evaluated = 0;
    const long threads = process_status("Threads:");
    start();
    SCOPESTATS_BEGIN_SAMPLE(scope, "scope", (uint32_t)evaluated++, NULL, 0);
    SCOPESTATS_COUNT("count", (uint64_t)evaluated++);
    SCOPESTATS_END(scope);
    CHECK(scope == 0 && evaluated == 0 && !scopestats_enabled());
    CHECK(scopestats_thread_attach("main") == 0 && scopestats_get_path(NULL, 0) == 0);
    scopestats_fatal("nobody is listening");
    CHECK(scopestats_flush() == 0 && scopestats_stop() == 0);
    CHECK(process_status("Threads:") == threads);
}

static void *count_and_end_span(void *unused) {
    CHECK(pthread_setname_np(pthread_self(), "by-pthread") == 0);
    SCOPESTATS_SPAN_END(1);
    for (int i = 0; i < 100000; i++)
        SCOPESTATS_COUNT("kernels", 2);
    SCOPESTATS_COUNT_MAX("widest", 9);
    return unused;
}

static void counters_and_spans(void) {
    CHECK(scopestats_thread_attach("main \"thread\"") == 0);
    start();
    SCOPESTATS_SPAN_BEGIN("request", 1, 0);
    SCOPESTATS_SPAN_BEGIN("child", UINT64_MAX, 1);
    const pthread_t other = spawn(count_and_end_span, NULL);
    for (int i = 0; i < 100000; i++)
        SCOPESTATS_COUNT("kernels", 1);
    SCOPESTATS_COUNT_MAX("widest", 4);
    join(other);
    CHECK(scopestats_thread_name_("renamed") == 0);
    SCOPESTATS_SPAN_END(UINT64_MAX);
}

static uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Spans at the system clock's times lie just outside and just inside each scope. */
static void clocks_agree(void) {
    start();
    for (int i = 0; i < 3; i++) {
        const uint64_t before = monotonic_ns();
        SCOPESTATS_BEGIN(scope, "scope");
        const uint64_t after_begin = monotonic_ns();
        sleep_ms(30);
        const uint64_t before_end = monotonic_ns();
        SCOPESTATS_END(scope);
        const uint64_t after = monotonic_ns();
        SCOPESTATS_SPAN_BEGIN_AT("outside", 1, 0, before);
        SCOPESTATS_SPAN_BEGIN_AT("inside", 2, 1, after_begin);
        SCOPESTATS_SPAN_END_AT(2, before_end);
        SCOPESTATS_SPAN_END_AT(1, after);
    }
}

static void sample_by_depth(void *context, scopestats_sample *sample) {
    CHECK(sample->count == 2 && sample->values[1] == SCOPESTATS_ABSENT);
    sample->ring = sample->depth + 1;
    sample->values[0] = ++*(uint64_t *)context;
    errno = EDOM;
}

static void sampler(void) {
    static uint64_t calls;
    const uint64_t own[2] = {70, 80};
    CHECK(scopestats_declare("calls", SCOPESTATS_LEVEL, "") == 0);
    CHECK(scopestats_declare("spare", SCOPESTATS_LEVEL, "") == 0);
    CHECK(scopestats_set_sampler(NULL, sample_by_depth, &calls) == 0);
    start();
    errno = ERANGE;
    SCOPESTATS_BEGIN(outer, "outer");
    SCOPESTATS_BEGIN(inner, "inner");
    SCOPESTATS_TASK(5, NULL, 0);
    SCOPESTATS_END_SAMPLE(inner, own, 2);
    CHECK(errno == ERANGE && scopestats_set_sampler("", NULL, NULL) == 0);
    SCOPESTATS_END(outer);
}

static void groups(void) {
    const uint64_t values[3] = {1, 2, 3};
    start();
    CHECK(scopestats_declare_in("lib", "pool", SCOPESTATS_LEVEL, "") == 0);
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "") == 0);
    CHECK(scopestats_declare_in("lib", "heap", SCOPESTATS_RING, "") == 0);
    SCOPESTATS_BEGIN_SAMPLE(host, "host", 0, values, 2);
#undef SCOPESTATS_GROUP
#define SCOPESTATS_GROUP "lib"
    SCOPESTATS_TASK(1, values, 3);
    SCOPESTATS_BEGIN_SAMPLE(lib, "lib", 0, values, 3);
    scopestats_task(NULL, 2, values, 1);
    SCOPESTATS_END(lib);
#undef SCOPESTATS_GROUP
#define SCOPESTATS_GROUP ""
    SCOPESTATS_END_SAMPLE(host, values, 1);
}

static scopestats_site *site(const char *name, const char *file, uint32_t line) {
    scopestats_site *made = scopestats_site_register(NULL, name, file, line, SCOPESTATS_BASIC);
    CHECK(made != NULL);
    return made;
}

static void run_time_sites(void) {
    char name[] = "temporary";
    scopestats_site *early = site(name, "a/util.lua", 3);
    CHECK(site("temporary", "a/util.lua", 3) == early);
    memset(name, 'x', strlen(name));
    start();
    scopestats_site *all[] = {early, site("same file", "./a/b/../util.lua", 4),
                              site("other file", "b/util.lua", 3), site("nowhere", NULL, 9)};
    for (size_t i = 0; i < LENGTH(all); i++)
        scopestats_end(scopestats_begin(all[i], 0, NULL, 0), NULL, 0);
    /* One site may serve every kind of hook. */
    for (uint64_t n = 1; n <= 2; n++) {
        scopestats_count(early, n);
        scopestats_count_max(early, n);
        scopestats_span_begin(early, n, 0, SCOPESTATS_NOW);
    }
}

/* Each use is settled once, so none of these adds a site. */
static void one_site_many_uses(void) {
    struct stat before, after;
    scopestats_site *shared = site("shared", "a.lua", 1);
    start();
    for (uint64_t n = 0; n < 5000; n++) {
        scopestats_span_begin(shared, n, 0, SCOPESTATS_NOW);
        scopestats_count_max(shared, n);
        scopestats_task(shared, n, NULL, 0);
        scopestats_count(shared, n);
        CHECK(n > 0 || stat("scope_stats/scope_stats.rings", &before) == 0);
    }
    CHECK(stat("scope_stats/scope_stats.rings", &after) == 0 && after.st_size == before.st_size);
}

static void many_sites(void) {
    char name[32];
    start();
    for (uint32_t i = 0; i < 20000; i++) {
        snprintf(name, sizeof name, "site %u", i);
        scopestats_end(scopestats_begin(site(name, "gen.py", i), 0, NULL, 0), NULL, 0);
    }
}

static void sampled_tasks(void) {
    start();
    SCOPESTATS_SCOPE("scope");
    for (uint64_t id = 0; id < 10; id++)
        SCOPESTATS_TASK(id, NULL, 0);
}

static void restart(void) {
    char path[4096];
    scopestats_config *config = scopestats_config_new();
    CHECK(scopestats_declare("seq", SCOPESTATS_LEVEL, "") == 0);
    SCOPESTATS_BEGIN(before, "before any run");
    CHECK(scopestats_config_set(config, "clock", "none") == 0);
    CHECK(scopestats_init_config(config) == 0);
    CHECK_FAILS(scopestats_init_config(config), "already on");
    SCOPESTATS_BEGIN(across, "across");
    numbered_scopes(0, 1);
    CHECK(scopestats_stop() == 0 && !scopestats_enabled());
    numbered_scopes(0, 1);
    for (int run = 0; run < 2; run++) {
        CHECK(scopestats_stop() == 0 && scopestats_init_config(config) == 0);
        numbered_scopes(0, 2);
        SCOPESTATS_END(across);
        SCOPESTATS_END(before);
        CHECK(scopestats_get_path(path, sizeof path) == strlen(path));
        puts(path);
    }
    scopestats_config_free(config);
}

static void flush_and_stats(void) {
    char path[4096];
    struct stat file;
    scopestats_stats stats = {0};
    start_numbered();
    numbered_scopes(0, 1000);
    SCOPESTATS_COUNT("count", 3);
    CHECK(scopestats_flush() == 0);
    CHECK_FAILS(scopestats_get_stats(&stats), "stats->size is 0");
    stats.size = sizeof stats;
    CHECK(scopestats_get_stats(&stats) == 0 && scopestats_get_path(path, sizeof path) > 0);
    CHECK(stat(path, &file) == 0 && (uint64_t)file.st_size == stats.file_bytes);
    CHECK(stats.total == 2000 && stats.dropped == 0 && stats.threads == 1);
    CHECK(stats.ring_bytes == 4 << 20 && scopestats_get_path(path, 2) > 1 && !strcmp(path, "/"));

    /* A program whose header ended the structure earlier, and one whose header has more. */
    struct {
        scopestats_stats known;
        uint64_t later;
    } other = {{.size = offsetof(scopestats_stats, dropped), .dropped = 7}, 7};
    CHECK(scopestats_get_stats(&other.known) == 0 && other.known.total == 2000);
    CHECK(other.known.dropped == 7 && other.known.size == offsetof(scopestats_stats, dropped));
    other.known.size = sizeof other;
    CHECK(scopestats_get_stats(&other.known) == 0 && other.known.size == sizeof stats);
    CHECK(other.known.dropped == 0 && other.later == 7);
    puts(scopestats_version());
    fflush(stdout);
    _exit(0);
}

static void fatal(void) {
    start();
    SCOPESTATS_SCOPE("doomed");
    const uint64_t began = monotonic_ns();
    scopestats_fatal("heap \"2\" is full\n");
    scopestats_fatal("a later reason");
    /* It gives up after half a second, which a busy machine can keep the collector waiting. */
    if (monotonic_ns() - began >= 500000000)
        CHECK(scopestats_flush() == 0);
    _exit(0);
}

static void stuck(void) {
    start();
    SCOPESTATS_SCOPE("outer");
    SCOPESTATS_SCOPE("waiting for ever");
    say_ready();
    hang();
}

static void *has_no_error(void *unused) {
    CHECK(scopestats_last_error_code() == SCOPESTATS_ERROR_NONE);
    return unused;
}

#define CHECK_CODE(failed, kind) CHECK((failed) && scopestats_last_error_code() == (kind))

static void error_codes(void) {
    has_no_error(NULL);
    CHECK_CODE(scopestats_declare("two words", SCOPESTATS_POOL, "") == -1, SCOPESTATS_ERROR_INPUT);
    CHECK_CODE(scopestats_summary_take() == NULL, SCOPESTATS_ERROR_STATE);
    scopestats_config *config = scopestats_config_new();
    CHECK(scopestats_config_set(config, "out", "/dev/null/below") == 0);
    CHECK_CODE(scopestats_init_config(config) == -1, SCOPESTATS_ERROR_SYSTEM);
    scopestats_config_free(config);

    /* A success leaves it, and each thread has its own. */
    start();
    CHECK(scopestats_last_error_code() == SCOPESTATS_ERROR_SYSTEM);
    join(spawn(has_no_error, NULL));
    CHECK_CODE(scopestats_init(NULL, NULL) == -1, SCOPESTATS_ERROR_STATE);
    scopestats_summary *summary = scopestats_summary_take();
    CHECK_CODE(scopestats_summary_text(summary, "task", NULL, 0) == 0,
               SCOPESTATS_ERROR_UNAVAILABLE);
    CHECK_CODE(scopestats_summary_text(summary, "none", NULL, 0) == 0, SCOPESTATS_ERROR_INPUT);
    scopestats_summary_free(summary);
}

MAIN(SCENARIO(off), SCENARIO(counters_and_spans), SCENARIO(clocks_agree), SCENARIO(sampler),
     SCENARIO(groups), SCENARIO(run_time_sites), SCENARIO(one_site_many_uses), SCENARIO(many_sites),
     SCENARIO(sampled_tasks), SCENARIO(restart), SCENARIO(flush_and_stats), SCENARIO(fatal),
     SCENARIO(stuck), SCENARIO(error_codes))
