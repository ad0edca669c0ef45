/* Records a trace that is hard to predict: nested scopes and tasks in random order, on 40 sites
 * and 4 threads, with 7 values that move.
 *
 *   SCOPESTATS_TASK=1 workload RECORDS
 */
#include <err.h>
#include <pthread.h>
#include <scopestats.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, DEPTHS = 4, SITES = 10, VALUES = 7, WINDOW = 64 };

static scopestats_site *sites[DEPTHS][SITES];

struct worker {
    pthread_t handle;
    long records_left;
    uint64_t random;
    uint64_t tasks[DEPTHS];
    uint64_t values[VALUES];
};

static uint64_t below(struct worker *worker, uint64_t limit) {
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return (worker->random >> 33) % limit;
}

static const uint64_t *sample(struct worker *worker, uint32_t ring) {
    const uint64_t head = WINDOW + worker->tasks[ring];
    const uint64_t tail = head - below(worker, WINDOW);
    const uint64_t sizes[] = {1, 5120, 3};
    for (size_t i = 0; i < 3; i++) {
        worker->values[2 * i] = tail * sizes[i];
        worker->values[2 * i + 1] = head * sizes[i];
    }
    worker->values[VALUES - 1] = below(worker, 500);
    worker->records_left--;
    return worker->values;
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at DEPTHS. */
static void scope(struct worker *worker, uint32_t depth) {
    scopestats_site *site = sites[depth][below(worker, SITES)];
    const scopestats_token token = scopestats_begin(site, depth, sample(worker, depth), VALUES);
    for (uint64_t steps = below(worker, 3); steps > 0; steps--) {
        if (depth + 1 < DEPTHS && below(worker, 5) > 0) {
            scope(worker, depth + 1);
        } else {
            const uint64_t task = ++worker->tasks[depth];
            SCOPESTATS_TASK(task, sample(worker, depth), VALUES);
        }
    }
    scopestats_end(token, sample(worker, depth), VALUES);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    while (worker->records_left > 0)
        scope(worker, 0);
    return NULL;
}

static void check(int status) {
    if (status != 0)
        errx(1, "%s", scopestats_last_error());
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: RECORDS");
    check(scopestats_declare("task_window", SCOPESTATS_RING, "slots"));
    check(scopestats_declare("heap", SCOPESTATS_RING, "bytes"));
    check(scopestats_declare("dep_pool", SCOPESTATS_RING, "entries"));
    check(scopestats_declare("tensormap", SCOPESTATS_LEVEL, "entries"));
    check(scopestats_init(NULL, NULL));
    if (!scopestats_tasks_enabled())
        errx(2, "set SCOPESTATS_TASK=1");
    for (uint32_t line = 0; line < DEPTHS * SITES; line++) {
        char name[16];
        snprintf(name, sizeof name, "stage%u", line);
        sites[line / SITES][line % SITES] =
            scopestats_site_register("", name, "workload.c", line + 1, SCOPESTATS_BASIC);
    }

    struct worker workers[THREADS];
    for (uint64_t i = 0; i < THREADS; i++) {
        workers[i] =
            (struct worker){.records_left = strtol(argv[1], NULL, 10) / THREADS, .random = i};
        if (pthread_create(&workers[i].handle, NULL, work, &workers[i]) != 0)
            errx(1, "cannot start a thread");
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].handle, NULL);
    check(scopestats_stop());
    return 0;
}
