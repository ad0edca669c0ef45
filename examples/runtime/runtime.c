#include "runtime.h"

#include "ring_heap.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RINGS = 4 };

struct task {
    uint64_t id;
    struct ring *ring;
    struct block block;
    /* That of its scope while the scope is open, and 0 after. */
    uint32_t open_depth;
    bool done;
    struct task *next_ready;
};

struct ring {
    /* Task n is in slot n % window. Tasks from `released` up to `submitted` are live. */
    struct task *slots;
    uint64_t released, submitted;
    struct ring_heap heap;
    unsigned char *memory;
};

struct runtime {
    struct runtime_options options;
    pthread_t *workers;
    /* How many scopes are open. It is the submitter's alone. */
    uint32_t depth;

    /* Guards all below. */
    pthread_mutex_t lock;
    pthread_cond_t task_ready, room_freed;
    struct ring rings[RINGS];
    struct task *first_ready, *last_ready;
    uint64_t unfinished;
    bool closing;
    struct runtime_totals totals;
};

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        errx(EXIT_FAILURE, "cannot allocate %zu times %zu bytes", count, size);
    return memory;
}

/* The order of these declarations is the order of the values in `usage_of`. */
static void declare_resources(const struct runtime_options *options) {
    int failed = scopestats_declare("task_window", SCOPESTATS_RING, "slots") ||
                 scopestats_declare("heap", SCOPESTATS_RING, "bytes") ||
                 scopestats_declare("unfinished", SCOPESTATS_LEVEL, "tasks");
    /* How they behave, for `scopestats capacity`. */
    static const char *const rules[][3] = {
        {"task_window", "allocator", "slots"}, {"task_window", "release", "scope"},
        {"task_window", "reserved", "1"},      {"task_window", "power-of-two", "yes"},
        {"task_window", "smallest", "4"},      {"heap", "allocator", "contiguous"},
        {"heap", "release", "scope"}};
    for (size_t i = 0; i < sizeof rules / sizeof *rules && !failed; i++)
        failed = scopestats_set_rule(rules[i][0], rules[i][1], rules[i][2]);
    for (uint32_t ring = 0; ring < RINGS && !failed; ring++)
        failed = scopestats_set_capacity("task_window", ring, options->window) ||
                 scopestats_set_capacity("heap", ring, options->heap);
    if (failed)
        warnx("%s", scopestats_last_error());
}

static struct usage usage_of(const struct runtime *runtime, const struct ring *ring) {
    return (struct usage){{ring->released, ring->submitted, ring->heap.released,
                           ring->heap.allocated, runtime->unfinished}};
}

static struct task *slot(const struct runtime *runtime, const struct ring *ring, uint64_t n) {
    return &ring->slots[n & (runtime->options.window - 1)];
}

static void release_finished(struct runtime *runtime, struct ring *ring) {
    for (; ring->released < ring->submitted; ring->released++) {
        const struct task *oldest = slot(runtime, ring, ring->released);
        if (!oldest->done || oldest->open_depth != 0)
            break;
        ring_heap_release(&ring->heap, &oldest->block);
        pthread_cond_signal(&runtime->room_freed);
    }
}

/* Hashes the task's buffer (FNV-1a). If two live buffers overlapped, the checksum would change. */
static uint64_t run_task(const struct task *task, uint64_t passes) {
    SCOPESTATS_SCOPE_ADVANCED("kernel");
    const unsigned char *buffer = task->ring->memory + task->block.offset;
    uint64_t hash = 0xcbf29ce484222325;
    for (uint64_t pass = 0; pass < passes; pass++)
        for (uint64_t i = 0; i < task->block.size; i++)
            hash = (hash ^ buffer[i]) * 0x100000001b3;
    /* Ending it inside the scope tells the report where the task ran. */
    SCOPESTATS_SPAN_END(task->id);
    return hash;
}

static void *work(void *argument) {
    struct runtime *runtime = argument;
    scopestats_thread_attach("worker");
    pthread_mutex_lock(&runtime->lock);
    while (runtime->first_ready || !runtime->closing) {
        struct task *task = runtime->first_ready;
        if (!task) {
            pthread_cond_wait(&runtime->task_ready, &runtime->lock);
            continue;
        }
        runtime->first_ready = task->next_ready;
        pthread_mutex_unlock(&runtime->lock);

        const uint64_t hash = run_task(task, runtime->options.passes);

        pthread_mutex_lock(&runtime->lock);
        runtime->totals.checksum += hash;
        runtime->unfinished--;
        task->done = true;
        release_finished(runtime, task->ring);
    }
    pthread_mutex_unlock(&runtime->lock);
    return NULL;
}

struct runtime *runtime_start(const struct runtime_options *options) {
    declare_resources(options);
    scopestats_thread_attach("submitter");

    struct runtime *runtime = allocate(1, sizeof *runtime);
    runtime->options = *options;
    pthread_mutex_init(&runtime->lock, NULL);
    pthread_cond_init(&runtime->task_ready, NULL);
    pthread_cond_init(&runtime->room_freed, NULL);
    for (struct ring *ring = runtime->rings; ring < runtime->rings + RINGS; ring++) {
        ring->slots = allocate(options->window, sizeof *ring->slots);
        ring->memory = allocate(options->heap, 1);
        ring->heap.capacity = options->heap;
    }
    runtime->workers = allocate(options->workers, sizeof *runtime->workers);
    for (uint64_t i = 0; i < options->workers; i++)
        if (pthread_create(&runtime->workers[i], NULL, work, runtime) != 0)
            errx(EXIT_FAILURE, "cannot start worker %" PRIu64, i + 1);
    return runtime;
}

struct runtime_totals runtime_finish(struct runtime *runtime) {
    pthread_mutex_lock(&runtime->lock);
    runtime->closing = true;
    pthread_cond_broadcast(&runtime->task_ready);
    pthread_mutex_unlock(&runtime->lock);
    for (uint64_t i = 0; i < runtime->options.workers; i++)
        pthread_join(runtime->workers[i], NULL);

    const struct runtime_totals totals = runtime->totals;
    for (struct ring *ring = runtime->rings; ring < runtime->rings + RINGS; ring++) {
        free(ring->slots);
        free(ring->memory);
    }
    free(runtime->workers);
    free(runtime);
    return totals;
}

uint32_t runtime_ring(const struct runtime *runtime) {
    return runtime->depth < RINGS ? runtime->depth - 1 : RINGS - 1;
}

struct usage runtime_usage(struct runtime *runtime) {
    pthread_mutex_lock(&runtime->lock);
    const struct usage usage = usage_of(runtime, &runtime->rings[runtime_ring(runtime)]);
    pthread_mutex_unlock(&runtime->lock);
    return usage;
}

void runtime_open_scope(struct runtime *runtime) { runtime->depth++; }

void runtime_close_scope(struct runtime *runtime) {
    struct ring *ring = &runtime->rings[runtime_ring(runtime)];
    pthread_mutex_lock(&runtime->lock);
    for (uint64_t n = ring->released; n < ring->submitted; n++)
        if (slot(runtime, ring, n)->open_depth == runtime->depth)
            slot(runtime, ring, n)->open_depth = 0;
    release_finished(runtime, ring);
    pthread_mutex_unlock(&runtime->lock);
    runtime->depth--;
}

/* Leaves the submitter's scopes open, so that the trace shows where it was. */
_Noreturn static void report_deadlock(struct runtime *runtime, const char *resource, uint64_t id) {
    char reason[128];
    snprintf(reason, sizeof reason, "deadlock: ring %" PRIu32 "'s %s can never fit task %" PRIu64,
             runtime_ring(runtime), resource, id);
    scopestats_fatal(reason);
    runtime_finish(runtime);
    errx(EXIT_DEADLOCK, "%s", reason);
}

/* Waits, with the lock, for a slot and a block. Returns the resource that deadlocked, or NULL. */
static const char *reserve(struct runtime *runtime, struct ring *ring, uint64_t size,
                           struct block *block) {
    for (bool stalled = false;; stalled = true) {
        const uint64_t live = ring->submitted - ring->released;
        const bool has_slot = live < runtime->options.window - 1;
        if (has_slot && ring_heap_allocate(&ring->heap, size, block))
            return NULL;
        if (live == 0 || slot(runtime, ring, ring->released)->open_depth != 0)
            return has_slot ? "heap" : "task_window";
        if (!stalled) {
            runtime->totals.stalls++;
            SCOPESTATS_COUNT("stalls", 1);
        }
        pthread_cond_wait(&runtime->room_freed, &runtime->lock);
    }
}

void runtime_submit(struct runtime *runtime, uint64_t size) {
    struct ring *ring = &runtime->rings[runtime_ring(runtime)];
    pthread_mutex_lock(&runtime->lock);
    const uint64_t id = ++runtime->totals.tasks;
    struct block block;
    const char *exhausted = reserve(runtime, ring, size, &block);
    if (exhausted) {
        pthread_mutex_unlock(&runtime->lock);
        report_deadlock(runtime, exhausted, id);
    }

    struct task *task = slot(runtime, ring, ring->submitted++);
    *task = (struct task){.id = id, .ring = ring, .block = block, .open_depth = runtime->depth};
    memset(ring->memory + block.offset, (int)(id % 251), size);
    runtime->unfinished++;
    /* Under the lock, these are the values at the moment of allocation. */
    SCOPESTATS_TASK(id, usage_of(runtime, ring).values, USAGE_VALUES);
    SCOPESTATS_SPAN_BEGIN("task", id, 0);
    SCOPESTATS_COUNT("tasks", 1);
    SCOPESTATS_COUNT_MAX("largest_buffer", size);

    *(runtime->first_ready ? &runtime->last_ready->next_ready : &runtime->first_ready) = task;
    runtime->last_ready = task;
    pthread_cond_signal(&runtime->task_ready);
    pthread_mutex_unlock(&runtime->lock);
}
