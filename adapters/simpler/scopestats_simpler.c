/* Stands in for the scope-stats collector of hw-native-sys/simpler. Compile it into that runtime,
 * as C or C++, and link libscopestats. The manual is docs/simpler.md in scopestats.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * As with simpler's own collector, scopes, tasks and wraps come from one thread.
 */
#include <scopestats.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GROUP "simpler"

enum { RINGS = 16, MAX_DEPTH = 1024, CACHED_SITES = 256, VALUES = 7 };

/* As `scope_stats_note_heap_wrap` numbers them. */
enum { HEAD, TAIL };

struct ring_state {
    uint64_t heap_capacity;
    uint64_t heap_wraps[2];
    /* The runtime's 32-bit counters, widened. */
    uint64_t tasks[2], deps[2];
};

struct open_scope {
    scopestats_token token;
    int ring;
};

struct cached_site {
    const char *file;
    int line;
    scopestats_site *site;
};

/* All that a new run forgets. Sites are among it: the orchestration library that held their
 * file names may have been unloaded. */
static struct {
    struct ring_state rings[RINGS];
    struct open_scope scopes[MAX_DEPTH];
    size_t depth;
    const char *next_file;
    int next_line;
    struct cached_site sites[CACHED_SITES];
} run;

/* Several threads announce a run, and the flag may come before or after the run's start. So
 * recording starts at the first call that needs it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool requested, decided, declared, started_here;

static void warn_if(int failed) {
    if (failed)
        fprintf(stderr, "scope stats: %s\n", scopestats_last_error());
}

static int declare(void) {
    static const char *const rules[][3] = {
        {"task_window", "allocator", "slots"}, {"task_window", "release", "scope"},
        {"task_window", "reserved", "1"},      {"task_window", "power-of-two", "yes"},
        {"task_window", "smallest", "4"},      {"heap", "allocator", "contiguous"},
        {"heap", "release", "scope"},          {"dep_pool", "allocator", "slots"},
        {"dep_pool", "release", "late"}};
    int failed = scopestats_declare_in(GROUP, "task_window", SCOPESTATS_RING, "slots") ||
                 scopestats_declare_in(GROUP, "heap", SCOPESTATS_RING, "bytes") ||
                 scopestats_declare_in(GROUP, "dep_pool", SCOPESTATS_RING, "entries") ||
                 scopestats_declare_in(GROUP, "tensormap", SCOPESTATS_LEVEL, "entries");
    for (size_t i = 0; i < sizeof rules / sizeof *rules && !failed; i++)
        failed = scopestats_set_rule(rules[i][0], rules[i][1], rules[i][2]);
    return failed;
}

static void start(void) {
    if (!declared)
        warn_if(declare());
    declared = true;
    /* Another library in this process may be recording already. */
    if (scopestats_enabled())
        return;
    if (requested) {
        scopestats_config *config = scopestats_config_new();
        warn_if(scopestats_init_config(config));
        scopestats_config_free(config);
    } else {
        warn_if(scopestats_init(NULL, NULL));
    }
    started_here = scopestats_enabled();
}

static void end_run(void) {
    if (started_here)
        warn_if(scopestats_stop());
    started_here = false;
    __atomic_store_n(&decided, false, __ATOMIC_RELEASE);
}

bool is_scope_stats_enabled(void) {
    if (!__atomic_load_n(&decided, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&lock);
        if (!decided)
            start();
        __atomic_store_n(&decided, true, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&lock);
    }
    return scopestats_enabled();
}

bool is_scope_stats_task_enabled(void) {
    return is_scope_stats_enabled() && scopestats_tasks_enabled();
}

void set_scope_stats_enabled(bool enable) {
    pthread_mutex_lock(&lock);
    if (enable != requested)
        end_run();
    requested = enable;
    pthread_mutex_unlock(&lock);
}

void set_platform_scope_stats_base(uint64_t base) {
    (void)base;
    pthread_mutex_lock(&lock);
    end_run();
    memset(&run, 0, sizeof run);
    pthread_mutex_unlock(&lock);
}

/* These two prepare the counts that simpler's own collector sends to its host. The adapter sends
 * none, and the call above has already begun the run. */
void set_platform_scope_stats_run_terminal(uint64_t address) { (void)address; }
void scope_stats_aicpu_begin_run(void) {}

static bool is_ring(int ring) { return ring >= 0 && ring < RINGS; }

void scope_stats_set_ring_capacity(int ring, int32_t window, uint64_t heap, int32_t dep_pool) {
    if (!is_scope_stats_enabled())
        return;
    if (is_ring(ring))
        run.rings[ring].heap_capacity = heap;
    warn_if(scopestats_set_capacity("task_window", (uint32_t)ring, (uint32_t)window) ||
            scopestats_set_capacity("heap", (uint32_t)ring, heap) ||
            scopestats_set_capacity("dep_pool", (uint32_t)ring, (uint32_t)dep_pool));
}

void scope_stats_set_tensormap_capacity(int32_t capacity) {
    if (is_scope_stats_enabled())
        warn_if(scopestats_set_capacity("tensormap", 0, (uint32_t)capacity));
}

void scope_stats_aicpu_set_orch_thread_idx(int index) {
    char name[32];
    snprintf(name, sizeof name, "orchestrator %d", index);
    if (is_scope_stats_enabled())
        warn_if(scopestats_thread_attach(name));
}

void scope_stats_set_pending_site(const char *file, int line) {
    run.next_file = file;
    run.next_line = line;
}

static scopestats_site *take_pending_site(void) {
    const char *file = run.next_file;
    const int line = run.next_line;
    scope_stats_set_pending_site(NULL, 0);

    struct cached_site *cached = &run.sites[((uintptr_t)file + (unsigned)line) % CACHED_SITES];
    if (!cached->site || cached->file != file || cached->line != line) {
        cached->file = file;
        cached->line = line;
        cached->site = scopestats_site_register(GROUP, "", file, (uint32_t)line, SCOPESTATS_BASIC);
    }
    return cached->site;
}

void scope_stats_note_heap_wrap(int side) {
    if (run.depth == 0 || run.depth > MAX_DEPTH || (side != HEAD && side != TAIL))
        return;
    const int ring = run.scopes[run.depth - 1].ring;
    if (is_ring(ring))
        run.rings[ring].heap_wraps[side]++;
}

/* Follows a counter through its 32-bit wraps. */
static uint64_t widen(uint64_t *last, int32_t now) {
    return *last += (uint64_t)(int64_t)(int32_t)((uint32_t)now - (uint32_t)*last);
}

/* Makes the runtime's values cumulative, in the order that `declare` gives them. Returns how many
 * there are. `deps` is NULL for a task. */
static size_t unroll(uint64_t values[VALUES], int ring, int32_t task_tail, int32_t task_head,
                     uint64_t heap_tail, uint64_t heap_head, const int32_t *deps,
                     int32_t tensormap) {
    if (!is_ring(ring))
        return 0;
    struct ring_state *state = &run.rings[ring];
    values[0] = widen(&state->tasks[TAIL], task_tail);
    values[1] = widen(&state->tasks[HEAD], task_head);
    values[2] = heap_tail + state->heap_wraps[TAIL] * state->heap_capacity;
    values[3] = heap_head + state->heap_wraps[HEAD] * state->heap_capacity;
    values[4] = deps ? widen(&state->deps[TAIL], deps[TAIL]) : SCOPESTATS_ABSENT;
    values[5] = deps ? widen(&state->deps[HEAD], deps[HEAD]) : SCOPESTATS_ABSENT;
    values[6] = (uint32_t)tensormap;
    return VALUES;
}

void scope_stats_begin(int ring, int32_t task_tail, int32_t task_head, uint64_t heap_tail,
                       uint64_t heap_head, int32_t dep_tail, int32_t dep_head, int32_t tensormap) {
    if (!is_scope_stats_enabled())
        return;
    scopestats_site *site = take_pending_site();
    if (run.depth++ >= MAX_DEPTH) {
        /* A call without a site is counted as misuse, so the trace shows that scopes were lost. */
        scopestats_begin(NULL, 0, NULL, 0);
        return;
    }
    const int32_t deps[] = {dep_head, dep_tail};
    uint64_t values[VALUES];
    const size_t count =
        unroll(values, ring, task_tail, task_head, heap_tail, heap_head, deps, tensormap);
    run.scopes[run.depth - 1].ring = ring;
    run.scopes[run.depth - 1].token = scopestats_begin(site, (uint32_t)ring, values, count);
}

void scope_stats_end(int ring, int32_t task_tail, int32_t task_head, uint64_t heap_tail,
                     uint64_t heap_head, int32_t dep_tail, int32_t dep_head, int32_t tensormap) {
    if (run.depth == 0 || --run.depth >= MAX_DEPTH)
        return;
    const int32_t deps[] = {dep_head, dep_tail};
    uint64_t values[VALUES];
    const size_t count =
        unroll(values, ring, task_tail, task_head, heap_tail, heap_head, deps, tensormap);
    scopestats_end(run.scopes[run.depth].token, values, count);
}

/* simpler's main branch records no tasks. This call and `is_scope_stats_task_enabled` are only in
 * its pull request 976, which was not merged. */
void scope_stats_record_task(uint64_t task_id, int ring, int32_t task_tail, int32_t task_head,
                             uint64_t heap_tail, uint64_t heap_head, int32_t tensormap) {
    if (!is_scope_stats_task_enabled())
        return;
    uint64_t values[VALUES];
    const size_t count =
        unroll(values, ring, task_tail, task_head, heap_tail, heap_head, NULL, tensormap);
    /* Outside a scope there is no group to say what the values mean. */
    scopestats_task(NULL, task_id, values, run.depth > 0 ? count : 0);
}

void scope_stats_aicpu_flush_buffers(void) {
    if (scopestats_enabled())
        warn_if(scopestats_flush());
}

void scope_stats_aicpu_close_run(void) { scope_stats_aicpu_flush_buffers(); }

void scope_stats_on_fatal(void) {
    scopestats_fatal("the runtime reported a fatal error");
    scope_stats_aicpu_flush_buffers();
}

#ifdef __cplusplus
}
#endif
