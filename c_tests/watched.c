/* A run that a test or a benchmark steps through a pipe. It answers each line once it has obeyed.
 *
 *   work NAME COUNT     so many scopes, each with an inner one and a tag that ends in its number
 *   thread NAME COUNT   the same on a new thread
 *   hum NAME COUNT      the same each millisecond from now on, on a thread of its own
 *   enter NAME 0        opens a scope, and stays in it
 *   hold NAME COUNT     allocates so many blocks of 10 bytes in a scope
 *   trigger REASON 0
 *
 * It stops its run at the end of its input.
 */
#include <err.h>
#include <pthread.h>
#include <scopestats.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job {
    scopestats_site *site;
    long count;
};

static void *work(void *argument) {
    const struct job *job = argument;
    for (long step = 0; step < job->count; step++) {
        const uint64_t queued = (uint64_t)step % 50;
        const scopestats_token token = scopestats_begin(job->site, 0, &queued, 1);
        char tag[32];
        const int length = snprintf(tag, sizeof tag, "step-%ld.", step);
        SCOPESTATS_TAG(tag, (size_t)length);
        SCOPESTATS_BEGIN(inner, "inner");
        SCOPESTATS_END(inner);
        scopestats_end(token, &queued, 1);
    }
    return NULL;
}

static void *hum(void *job) {
    for (;;) {
        work(job);
        usleep(1000);
    }
    return NULL;
}

static pthread_t start(void *(*function)(void *), struct job *job) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, job) != 0)
        errx(1, "cannot start a thread");
    return thread;
}

static void hold(const struct job *job) {
    static uint64_t blocks;
    const scopestats_token token = scopestats_begin(job->site, 0, NULL, 0);
    for (long block = 0; block < job->count; block++) {
        blocks++;
        SCOPESTATS_ALLOC("heap", blocks, 10);
    }
    scopestats_end(token, NULL, 0);
}

static void obey(const char *verb, const char *name, long count) {
    static struct job humming;
    struct job job = {scopestats_site_register("", name, "watched.c", 1, SCOPESTATS_BASIC), count};
    if (strcmp(verb, "work") == 0) {
        work(&job);
    } else if (strcmp(verb, "thread") == 0) {
        pthread_join(start(work, &job), NULL);
    } else if (strcmp(verb, "hum") == 0) {
        humming = job;
        start(hum, &humming);
    } else if (strcmp(verb, "enter") == 0) {
        scopestats_begin(job.site, 0, NULL, 0);
    } else if (strcmp(verb, "hold") == 0) {
        hold(&job);
    } else if (strcmp(verb, "trigger") == 0) {
        scopestats_trigger(name);
    } else {
        errx(2, "no such command: %s", verb);
    }
}

int main(int argc, char **argv) {
    if (scopestats_declare("queue", SCOPESTATS_LEVEL, "jobs") != 0 ||
        scopestats_declare("heap", SCOPESTATS_POOL, "bytes") != 0 ||
        scopestats_init(&argc, argv) != 0)
        errx(1, "%s", scopestats_last_error());
    char verb[16];
    char name[64];
    char count[24];
    for (;;) {
        puts("ready");
        fflush(stdout);
        if (scanf("%15s %63s %23s", verb, name, count) != 3)
            return scopestats_stop();
        obey(verb, name, strtol(count, NULL, 10));
    }
}
