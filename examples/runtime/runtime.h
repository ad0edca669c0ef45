/* A small task runtime with bounded memory.
 *
 * One thread opens scopes and submits tasks; workers run them. A scope at depth d draws on
 * ring min(d, 3), which has a window of task slots and a heap for the tasks' buffers. Both are
 * released oldest first, and only once the task has run and its scope has closed. A full ring
 * stalls the submitter if its oldest task's scope has closed, and deadlocks it if not.
 */
#ifndef RUNTIME_H
#define RUNTIME_H

#include <scopestats.h>
#include <stdint.h>

enum { EXIT_DEADLOCK = 3 };

struct runtime_options {
    /* For each ring. The window is a power of two, and one of its slots stays free. */
    uint64_t window, heap;
    uint64_t workers;
    /* How often a task passes over its buffer. */
    uint64_t passes;
};

struct runtime_totals {
    uint64_t tasks, stalls, checksum;
};

struct runtime;

struct runtime *runtime_start(const struct runtime_options *options);

/* Waits for all tasks, and frees the runtime. */
struct runtime_totals runtime_finish(struct runtime *runtime);

/* Submits a task with a buffer of `size` bytes, at least 1, in the innermost open scope.
 * On a deadlock it reports why and exits with EXIT_DEADLOCK. */
void runtime_submit(struct runtime *runtime, uint64_t size);

/* Scopes are macros so that each is profiled under its caller's file and line. */
#define RUNTIME_BEGIN(runtime, scope, name)                                                        \
    runtime_open_scope(runtime);                                                                   \
    SCOPESTATS_BEGIN_SAMPLE(scope, name, runtime_ring(runtime), runtime_usage(runtime).values,     \
                            USAGE_VALUES)

#define RUNTIME_END(runtime, scope)                                                                \
    SCOPESTATS_END_SAMPLE(scope, runtime_usage(runtime).values, USAGE_VALUES);                     \
    runtime_close_scope(runtime)

/* The rest serves those macros. */

enum { USAGE_VALUES = 5 };

struct usage {
    uint64_t values[USAGE_VALUES];
};

void runtime_open_scope(struct runtime *runtime);
void runtime_close_scope(struct runtime *runtime);
uint32_t runtime_ring(const struct runtime *runtime);
struct usage runtime_usage(struct runtime *runtime);

#endif
