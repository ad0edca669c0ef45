/* Records a heap that 4 threads share. Blocks pass between them, and 40 sites hold about 5,000.
 *
 *   SCOPESTATS=1 pool_workload RECORDS
 */
#include <err.h>
#include <pthread.h>
#include <scopestats.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, SITES = 40, SLOTS = 10000, CALLS_PER_SCOPE = 8, LARGEST = 1500 };

static scopestats_site *sites[SITES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char is_held[SLOTS];
static uint64_t state;
static long scopes;

static uint64_t below(uint64_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static void toggle(uint64_t slot) {
    is_held[slot] = (char)!is_held[slot];
    if (is_held[slot])
        SCOPESTATS_ALLOC("heap", &is_held[slot], 1 + below(LARGEST));
    else
        SCOPESTATS_FREE("heap", &is_held[slot]);
}

static void *work(void *unused) {
    for (long scope = 0; scope < scopes; scope++) {
        pthread_mutex_lock(&lock);
        const scopestats_token token = scopestats_begin(sites[below(SITES)], 0, NULL, 0);
        for (int call = 0; call < CALLS_PER_SCOPE; call++)
            toggle(below(SLOTS));
        scopestats_end(token, NULL, 0);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: RECORDS");
    scopes = strtol(argv[1], NULL, 10) / THREADS / (CALLS_PER_SCOPE + 2);
    if (scopestats_declare("heap", SCOPESTATS_POOL, "bytes") != 0 ||
        scopestats_init(NULL, NULL) != 0)
        errx(1, "%s", scopestats_last_error());
    for (uint32_t line = 0; line < SITES; line++) {
        char name[16];
        snprintf(name, sizeof name, "stage%u", line);
        sites[line] = scopestats_site_register("", name, "pool.c", line + 1, SCOPESTATS_BASIC);
    }

    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            errx(1, "cannot start a thread");
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (uint64_t slot = 0; slot < SLOTS; slot++)
        if (is_held[slot])
            toggle(slot);
    if (scopestats_stop() != 0)
        errx(1, "%s", scopestats_last_error());
    return 0;
}
