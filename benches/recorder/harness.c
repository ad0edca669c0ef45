/* Times one case of the subject that it is linked with, and prints one JSON object.
 *
 *   PROGRAM CASE bursts THREADS BURSTS   nanoseconds per pair
 *   PROGRAM CASE flood PAIRS             seconds until all is written, and peak memory
 *   PROGRAM CASE count BURSTS            how many pairs `counted_burst` made, for callgrind
 */
#define _GNU_SOURCE
#include "harness.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BURST = 20000, BATCH = 500, BATCHES = BURST / BATCH, WARM_UPS = 2, MAX_THREADS = 64 };

uint64_t samples[SAMPLES][VALUES];

struct job {
    const struct bench_case *bench;
    size_t threads;
    size_t bursts;
    pthread_barrier_t barrier;
    atomic_size_t arrivals;
    atomic_size_t next_thread;
    /* Ticks per pair, one thread after another: the mean of each batch, and each single pair. */
    double *batches;
    double *singles;
};

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void pause_for_reader(void) { usleep(25000); }

/* Moves this thread to the `index`th processor that the process may use. */
static void pin(size_t index) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    index %= (size_t)CPU_COUNT(&set);
    int cpu = 0;
    while (!CPU_ISSET(cpu, &set) || index-- > 0)
        cpu++;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

/* Empties the buffers, then lets all threads go at once. Waking from a barrier can take
 * as long as a burst, so they meet again awake. */
static void await_burst(struct job *job) {
    if (pthread_barrier_wait(&job->barrier) != 0)
        subject_drain();
    pthread_barrier_wait(&job->barrier);
    const size_t meeting = atomic_fetch_add(&job->arrivals, 1) / job->threads;
    while (atomic_load(&job->arrivals) < (meeting + 1) * job->threads)
        sched_yield();
}

static void *run_bursts(void *argument) {
    struct job *job = argument;
    const size_t thread = atomic_fetch_add(&job->next_thread, 1);
    subject_attach_thread();
    pin(thread);
    for (size_t burst = 0; burst < WARM_UPS; burst++) {
        await_burst(job);
        job->bench->run(BURST);
    }
    for (size_t burst = thread * job->bursts; burst < (thread + 1) * job->bursts; burst++) {
        await_burst(job);
        for (size_t batch = 0; batch < BATCHES; batch++) {
            const uint64_t start = read_counter();
            job->bench->run(BATCH);
            job->batches[burst * BATCHES + batch] = (double)(read_counter() - start) / BATCH;
        }
        await_burst(job);
        job->bench->time_each(BURST, &job->singles[burst * BURST]);
    }
    return NULL;
}

/* Touches every page, so that no fault falls inside a measurement. */
static double *resident_array(size_t count) {
    double *array = malloc(count * sizeof *array);
    if (!array)
        err(1, "malloc");
    return memset(array, 0xff, count * sizeof *array);
}

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void measure_bursts(const struct bench_case *bench, size_t threads, size_t bursts) {
    const size_t batches = threads * bursts * BATCHES, singles = threads * bursts * BURST;
    struct job job = {.bench = bench, .threads = threads, .bursts = bursts};
    job.batches = resident_array(batches);
    job.singles = resident_array(singles);
    pthread_barrier_init(&job.barrier, NULL, (unsigned)threads);

    const double start = seconds_now();
    const uint64_t start_ticks = read_counter();
    pthread_t handles[MAX_THREADS];
    for (size_t i = 0; i < threads; i++)
        if (pthread_create(&handles[i], NULL, run_bursts, &job) != 0)
            errx(1, "cannot start a thread");
    for (size_t i = 0; i < threads; i++)
        pthread_join(handles[i], NULL);
    const double ns = (seconds_now() - start) * 1e9 / (double)(read_counter() - start_ticks);
    subject_finish(2 * threads * (WARM_UPS + 2 * bursts) * BURST);

    qsort(job.batches, batches, sizeof(double), ascending);
    qsort(job.singles, singles, sizeof(double), ascending);
    printf("{\"median\":%f,\"p99\":%f,\"p999\":%f}\n", job.batches[batches / 2] * ns,
           job.singles[singles * 99 / 100] * ns, job.singles[singles * 999 / 1000] * ns);
    free(job.batches);
    free(job.singles);
}

/* getrusage would count the memory of the process that started this one. */
static unsigned long peak_resident_kib(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0) {
            fclose(status);
            return strtoul(line + 6, NULL, 10);
        }
    errx(1, "/proc/self/status has no VmHWM");
}

static double other_threads_seconds(void) {
    struct timespec own, all;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    return (double)(all.tv_sec - own.tv_sec) + (double)(all.tv_nsec - own.tv_nsec) / 1e9;
}

static void measure_flood(const struct bench_case *bench, size_t pairs) {
    subject_attach_thread();
    const double start = seconds_now();
    bench->run(pairs);
    subject_finish(2 * pairs);
    const double seconds = seconds_now() - start;
    printf("{\"seconds\":%f,\"peak_kib\":%lu,\"other_threads_s\":%f}\n", seconds,
           peak_resident_kib(), other_threads_seconds());
}

/* Callgrind counts only inside this function. */
__attribute__((noinline)) void counted_burst(const struct bench_case *bench) {
    bench->run(BURST);
    /* A jump in place of the call would end the count early. */
    __asm__ volatile("");
}

static void count_bursts(const struct bench_case *bench, size_t bursts) {
    subject_attach_thread();
    bench->run(BURST);
    for (size_t burst = 0; burst < bursts; burst++) {
        subject_drain();
        counted_burst(bench);
    }
    subject_finish(2 * (1 + bursts) * BURST);
    printf("{\"pairs\":%zu}\n", bursts * BURST);
}

static void fill_samples(void) {
    const uint64_t first[VALUES] = {12000, 12040, 180000000, 180060000, 9000, 9380, 50};
    const uint64_t step[VALUES] = {4, 4, 5120, 5120, 3, 3, 1};
    for (size_t i = 0; i < SAMPLES; i++)
        for (size_t k = 0; k < VALUES; k++)
            samples[i][k] = first[k] + i * step[k];
}

static size_t count_argument(const char *text, size_t most) {
    const size_t count = strtoul(text, NULL, 10);
    if (count < 1 || count > most)
        errx(2, "\"%s\" is not a count from 1 to %zu", text, most);
    return count;
}

int main(int argc, char **argv) {
    const int bursts = argc == 5 && strcmp(argv[2], "bursts") == 0;
    const int count = argc == 4 && strcmp(argv[2], "count") == 0;
    if (!bursts && !count && !(argc == 4 && strcmp(argv[2], "flood") == 0))
        errx(2, "usage: CASE bursts THREADS BURSTS, CASE flood PAIRS, or CASE count BURSTS");
    const struct bench_case *bench = subject_cases;
    while (bench->name && strcmp(bench->name, argv[1]) != 0)
        bench++;
    if (!bench->name)
        errx(2, "no case is called \"%s\"", argv[1]);

    fill_samples();
    subject_start();
    if (bursts)
        measure_bursts(bench, count_argument(argv[3], MAX_THREADS), count_argument(argv[4], 10000));
    else if (count)
        count_bursts(bench, count_argument(argv[3], 10000));
    else
        measure_flood(bench, count_argument(argv[3], SIZE_MAX / 2));
    fflush(stdout);
    /* At a normal exit Tracy waits for a viewer to say goodbye. */
    _exit(0);
}
