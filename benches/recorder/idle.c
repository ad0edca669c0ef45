/* idle THREADS COUNTERS MILLISECONDS: each thread adds to each counter once, and then all sleep.
 * Prints the share of a core that the process takes meanwhile, as one JSON object. */
#include <err.h>
#include <pthread.h>
#include <scopestats.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static scopestats_site *counters[1024];
static size_t counter_count;
static pthread_barrier_t all_counted;

static void *count_and_sleep(void *unused) {
    for (size_t i = 0; i < counter_count; i++)
        scopestats_count(counters[i], 1);
    pthread_barrier_wait(&all_counted);
    pause();
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 4 || (counter_count = strtoul(argv[2], NULL, 10)) > 1024)
        errx(2, "usage: THREADS COUNTERS MILLISECONDS, with at most 1024 counters");
    const unsigned threads = strtoul(argv[1], NULL, 10), ms = strtoul(argv[3], NULL, 10);
    if (scopestats_init(NULL, NULL) != 0)
        errx(1, "%s", scopestats_last_error());
    for (size_t i = 0; i < counter_count; i++) {
        char name[24];
        snprintf(name, sizeof name, "c%zu", i);
        counters[i] = scopestats_site_register(NULL, name, NULL, 0, SCOPESTATS_BASIC);
    }
    pthread_barrier_init(&all_counted, NULL, threads + 1);
    for (unsigned i = 0; i < threads; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, count_and_sleep, NULL) != 0)
            errx(1, "cannot start a thread");
    }
    pthread_barrier_wait(&all_counted);
    scopestats_flush();

    const clock_t before = clock();
    usleep(1000 * ms);
    printf("{\"share\":%f}\n", 1e3 * (double)(clock() - before) / CLOCKS_PER_SEC / ms);
}
