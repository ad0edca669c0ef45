/* A service whose threads come and go, until its input ends. See soak.py. */
#include <scopestats.h>

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8, REQUESTS = 200 };

static uint64_t last_request;
/* So that the first round already needs as many ring buffers as any. */
static pthread_barrier_t all_attached;

static void *serve(void *unused) {
    scopestats_thread_attach("worker");
    pthread_barrier_wait(&all_attached);
    for (int i = 0; i < REQUESTS; i++) {
        const uint64_t id = __atomic_add_fetch(&last_request, 1, __ATOMIC_RELAXED);
        char key[32];
        const int length = snprintf(key, sizeof key, "user:%llu", (unsigned long long)id);
        SCOPESTATS_SCOPE("request");
        SCOPESTATS_TAG(key, (size_t)length);
        SCOPESTATS_SPAN_BEGIN("call", id, 0);
        SCOPESTATS_ALLOC("heap", id, 64);
        { SCOPESTATS_SCOPE("parse"); }
        SCOPESTATS_FREE("heap", id);
        SCOPESTATS_SPAN_END(id);
        SCOPESTATS_COUNT("requests", 1);
    }
    return unused;
}

/* With an argument, it triggers after each round of threads. */
int main(int argc, char **argv) {
    if (scopestats_declare("heap", SCOPESTATS_POOL, "bytes") != 0 ||
        scopestats_init(&argc, argv) != 0)
        return 1;
    pthread_barrier_init(&all_attached, NULL, THREADS);
    unsigned long threads = 0;
    for (struct pollfd input = {0, POLLIN, 0}; poll(&input, 1, 2) == 0; threads += THREADS) {
        pthread_t round[THREADS];
        for (int i = 0; i < THREADS; i++)
            if (pthread_create(&round[i], NULL, serve, NULL) != 0)
                return 1;
        for (int i = 0; i < THREADS; i++)
            pthread_join(round[i], NULL);
        if (argc > 1)
            scopestats_trigger(argv[1]);
    }
    printf("%lu\n", threads);
    return 0;
}
