/* Four producers and two consumers share a queue. In each round the producers send their bursts,
 * and the consumers then take 600 messages, or as many as there are. So what is lost never varies.
 * Usage: queue run SIZE RULE. It prints how many messages were lost, and how many had to wait. */
#include "scenario.h"

enum { PRODUCERS = 4, CONSUMERS = 2, ROUNDS = 5, BURST = 200, TAKEN = 600 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static uint64_t size, head, tail, lost, waits;
static const char *rule;
/* How many bursts have been sent, how many rounds are over, and how many were taken in this one. */
static int bursts, rounds, taken;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int is_full(void) { return head - tail == size; }
static int is_rule(const char *name) { return strcmp(rule, name) == 0; }

static void take(void) {
    SCOPESTATS_FREE("queue", tail);
    tail++;
}

static void put(void) {
    if (is_full() && is_rule("wait")) {
        const uint64_t start = now();
        while (is_full()) {
            pthread_cond_broadcast(&changed);
            pthread_cond_wait(&changed, &lock);
        }
        SCOPESTATS_WAITED("queue", 1, now() - start);
        waits++;
    } else if (is_full()) {
        SCOPESTATS_FAILED("queue", 1);
        lost++;
        if (!is_rule("drop-old"))
            return;
        take();
    }
    SCOPESTATS_ALLOC("queue", head, 1);
    head++;
}

static void *produce(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 1; i <= BURST; i++) {
            pthread_mutex_lock(&lock);
            while (rounds < round)
                pthread_cond_wait(&changed, &lock);
            put();
            if (i == BURST && ++bursts % PRODUCERS == 0)
                pthread_cond_broadcast(&changed);
            pthread_mutex_unlock(&lock);
        }
    }
    return unused;
}

static void *consume(void *unused) {
    pthread_mutex_lock(&lock);
    while (rounds < ROUNDS) {
        const int is_turn = bursts == (rounds + 1) * PRODUCERS;
        if (is_turn && (taken >= TAKEN || head == tail)) {
            rounds++;
            taken = 0;
        } else if (is_turn || (is_full() && is_rule("wait"))) {
            take();
            taken++;
        } else {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static void run(void) {
    start();
    CHECK(argument_count > 3);
    size = parameter();
    rule = arguments[3];
    CHECK(scopestats_declare("queue", SCOPESTATS_POOL, "messages") == 0);
    CHECK(scopestats_set_capacity("queue", 0, size) == 0);
    CHECK(scopestats_set_rule("queue", "allocator", "slots") == 0);
    CHECK(scopestats_set_rule("queue", "full", rule) == 0);
    pthread_t threads[PRODUCERS + CONSUMERS];
    for (size_t i = 0; i < LENGTH(threads); i++)
        threads[i] = spawn(i < PRODUCERS ? produce : consume, NULL);
    for (size_t i = 0; i < LENGTH(threads); i++)
        join(threads[i]);
    printf("%llu %llu\n", (unsigned long long)lost, (unsigned long long)waits);
}

MAIN(SCENARIO(run))
