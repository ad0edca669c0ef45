/* Uses the macros, structures, settings and classes of release 0.1, as C and as C++. */
#include "../check.h"

#include <time.h>

#define A_LONG_WORD "0123456789012345678901234567890123456789012345678901234567890123456789"

static const struct setting settings[] = {
    {"filter", "SCOPESTATS_FILTER", "9-1", {"12,app.c:10-40,node:*"}},
    {"task", "SCOPESTATS_TASK", "some", {"1", "10"}},
    {"out", "SCOPESTATS_OUT", "/dev/null/some", {"runs/%p-%h-%r-%%"}},
    {"level", "SCOPESTATS_LEVEL", "some", {"basic", "advanced"}},
    {"mode", "SCOPESTATS_MODE", "some", {"trace", "summary"}},
    {"overflow", "SCOPESTATS_OVERFLOW", "some", {"wait", "drop"}},
    {"ring-size", "SCOPESTATS_RING_SIZE", "some", {"4K", "1GiB"}},
    {"ring-budget", "SCOPESTATS_RING_BUDGET", "some", {"512M"}},
    {"ring-dir", "SCOPESTATS_RING_DIR", "/dev/null/some", {"rings"}},
    {"clock", "SCOPESTATS_CLOCK", "some", {"auto", "monotonic", "none"}},
    {"ranks", "SCOPESTATS_RANKS", "some", {"0,4-7"}},
    {"job", "SCOPESTATS_JOB", A_LONG_WORD A_LONG_WORD, {"job-1"}},
};

static void sampler(void *context, scopestats_sample *sample) {
    CHECK(sample->count == 1);
    sample->values[0] = *(const uint64_t *)context + sample->depth;
}

static void macros(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const uint64_t later = (uint64_t)(time.tv_sec + 1) * 1000000000;
    const uint64_t before[] = {0, 10, SCOPESTATS_ABSENT}, after[] = {10, 40, 3};
    SCOPESTATS_SCOPE("outer");
    SCOPESTATS_SCOPE_ADVANCED("beside");
    SCOPESTATS_BEGIN(a, "a");
    SCOPESTATS_BEGIN_ADVANCED(b, "b");
    SCOPESTATS_BEGIN_SAMPLE(c, "c", 1, before, 3);
    SCOPESTATS_BEGIN_SAMPLE_ADVANCED(d, "d", 1, before, 3);
    CHECK(scopestats_enabled() && scopestats_tasks_enabled());
    SCOPESTATS_TASK(7, after, 3);
    SCOPESTATS_END_SAMPLE(d, after, 3);
    SCOPESTATS_END_SAMPLE(c, after, 3);
    SCOPESTATS_END(b);
    SCOPESTATS_END(a);
    SCOPESTATS_COUNT("sum", 2);
    SCOPESTATS_COUNT_MAX("most", 5);
    SCOPESTATS_SPAN_BEGIN("span", 1, 0);
    SCOPESTATS_SPAN_BEGIN_AT("timed", 2, 1, later);
    SCOPESTATS_SPAN_END_AT(2, later + 2000);
    SCOPESTATS_SPAN_END(1);
}

static void structures(void) {
    static uint64_t base = 100;
    scopestats_site *site = scopestats_site_register("own", "made", "a.py", 3, SCOPESTATS_BASIC);
    CHECK(scopestats_set_sampler("own", sampler, &base) == 0);
    scopestats_end(scopestats_begin(site, 0, NULL, 0), NULL, 0);

    scopestats_summary *summary = scopestats_summary_take();
    scopestats_timing timing;
    scopestats_stats stats;
    uint64_t value;
    timing.size = sizeof timing;
    stats.size = sizeof stats;
    CHECK(scopestats_summary_scope(summary, "timed", &timing) == 0);
    CHECK(timing.count == 2 && timing.total_ns == 4000 && timing.p99_ns == 2000);
    CHECK(scopestats_summary_counter(summary, "sum", &value) == 0 && value == 4);
    CHECK(scopestats_summary_counter(summary, "most", &value) == 0 && value == 5);
    CHECK(scopestats_summary_peak(summary, "heap", 1, &value) == 0 && value == 30);
    CHECK(scopestats_get_stats(&stats) == 0 && stats.total == 36 && stats.dropped == 0);
    scopestats_summary_free(summary);
}

static int on_frame(void *context, const scopestats_sweep_frame *frame) {
    *(int *)context = frame->count == 3 && frame->lo == 3 && frame->bins[frame->bin_count - 1] == 2;
    return 0;
}

static void sweep(void) {
    const uint32_t frames[] = {0, 0, 0};
    const uint64_t values[] = {3, 5, 5};
    scopestats_sweep *sweep = scopestats_sweep_new();
    int is_right = 0;
    CHECK(scopestats_sweep_set(sweep, "backend", "cpu") == 0);
    CHECK(scopestats_sweep_samples(sweep, frames, values, 3, on_frame, &is_right) == 0 && is_right);
    scopestats_sweep_free(sweep);
}

#ifdef __cplusplus
static void classes() {
    const scopestats::Site site("node:conv", scopestats::Level::advanced, "a.py", 4);
    scopestats::Summary summary;
    {
        const scopestats::Profile profile(summary, {{"out", "classes"}, {"mode", "summary"}});
        CHECK(profile.error().empty());
        scopestats::Scope(site, 1, {0, 10}).end({0, 25});
        SCOPESTATS_COUNT("kernels", 2);
    }
    const scopestats::View view = summary.view("node:");
    CHECK(summary.scope("node:conv").site == "a.py:4" && summary.scopes().size() == 1);
    CHECK(summary.counter("kernels") == 2 && summary.peak("heap", 1) == 25);
    CHECK(view && view.timings[0].name == "conv" && !summary.view("task").reason.empty());
    CHECK(!summary.text().empty() && summary.json()[0] == '{');
}
#endif

int main(int argc, char **argv) {
    for (size_t i = 0; i < LENGTH(settings); i++)
        check_setting(&settings[i]);
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    CHECK(scopestats_declare("handles", SCOPESTATS_LEVEL, NULL) == 0);
    CHECK(scopestats_declare_in("own", "sampled", SCOPESTATS_LEVEL, NULL) == 0);
    CHECK(scopestats_set_capacity("heap", 1, 64) == 0);
    CHECK(scopestats_set_rule("heap", "allocator", "contiguous") == 0);
    CHECK(scopestats_init(&argc, argv) == 0 && scopestats_thread_attach("main") == 0);
    /* A site's first call takes another way through the library than its later ones. */
    macros();
    macros();
    structures();
    CHECK(scopestats_stop() == 0);
    sweep();
#ifdef __cplusplus
    classes();
#endif
    return 0;
}
