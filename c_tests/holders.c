/* Makes the calls that a script lists, one on each line, on the pool "heap" or the level "queue".
 *
 *   a ID SIZE [SCOPE]   allocate, inside a scope of that name if one is given
 *   f ID                free                     r ID NEW SIZE   resize
 *   x SIZE              fail                     w SIZE NS       wait
 *   begin NAME, end     a scope                  ring N          the instance of later calls
 *   capacity N          of that instance         rule KEY VALUE  a rule of the pool
 *   queue LEVEL         sample the level, and fail a request to it
 *   lose                allocate from inside another hook, which loses the call
 *   park                keep the collector from reading the later calls
 *   start, flush, reset, stop, kill
 *   json                print the process's own summary
 *   peak                print its peak, or the error
 */
#include "park.h"

#include <inttypes.h>
#include <signal.h>

static uint32_t ring;
static scopestats_token open_scopes[128];
static size_t depth;

static void begin(const char *name, const uint64_t *values, size_t count) {
    CHECK(depth < LENGTH(open_scopes));
    open_scopes[depth++] = scopestats_begin(
        scopestats_site_register(NULL, name, "script", 1, SCOPESTATS_BASIC), 0, values, count);
}

static void end(void) {
    CHECK(depth > 0);
    scopestats_end(open_scopes[--depth], NULL, 0);
}

static void print_summary(int peak_alone) {
    scopestats_summary *summary = scopestats_summary_take();
    uint64_t peak;
    if (!peak_alone) {
        const size_t length = scopestats_summary_json(summary, NULL, NULL, 0);
        char *json = malloc(length + 1);
        CHECK(length > 0 && scopestats_summary_json(summary, NULL, json, length + 1) == length);
        puts(json);
        free(json);
    } else if (scopestats_summary_peak(summary, "heap", ring, &peak) == 0) {
        printf("%" PRIu64 "\n", peak);
    } else {
        puts(scopestats_last_error());
    }
    CHECK(fflush(stdout) == 0);
    scopestats_summary_free(summary);
}

static void allocate_in_sampler(void *unused, scopestats_sample *sample) {
    (void)unused, (void)sample;
    SCOPESTATS_ALLOC_IN("heap", ring, 0, 1);
}

static void lose_a_call(void) {
    const uint64_t level = 0;
    CHECK(scopestats_set_sampler(NULL, allocate_in_sampler, NULL) == 0);
    SCOPESTATS_BEGIN(scope, "sampled");
    SCOPESTATS_END_SAMPLE(scope, &level, 1);
    CHECK(scopestats_set_sampler(NULL, NULL, NULL) == 0);
}

static void obey(const char *line) {
    char word[4][128] = {"", "", "", ""};
    uint64_t number[4];
    const int words = sscanf(line, "%127s %127s %127s %127s", word[0], word[1], word[2], word[3]);
    for (size_t i = 0; i < LENGTH(number); i++)
        number[i] = strtoull(word[i], NULL, 10);
#define IS(name) (strcmp(word[0], name) == 0)
    if (IS("a")) {
        if (words == 4)
            begin(word[3], NULL, 0);
        SCOPESTATS_ALLOC_IN("heap", ring, number[1], number[2]);
        if (words == 4)
            end();
    } else if (IS("f")) {
        SCOPESTATS_FREE_IN("heap", ring, number[1]);
    } else if (IS("r")) {
        SCOPESTATS_RESIZE_IN("heap", ring, number[1], number[2], number[3]);
    } else if (IS("x")) {
        SCOPESTATS_FAILED_IN("heap", ring, number[1]);
    } else if (IS("w")) {
        SCOPESTATS_WAITED_IN("heap", ring, number[1], number[2]);
    } else if (IS("queue")) {
        begin("push", &number[1], 1);
        SCOPESTATS_FAILED("queue", 1);
        end();
    } else if (IS("lose")) {
        lose_a_call();
    } else if (IS("begin")) {
        begin(word[1], NULL, 0);
    } else if (IS("end")) {
        end();
    } else if (IS("ring")) {
        ring = (uint32_t)number[1];
    } else if (IS("capacity")) {
        CHECK(scopestats_set_capacity("heap", ring, number[1]) == 0);
    } else if (IS("rule")) {
        CHECK(scopestats_set_rule("heap", word[1], word[2]) == 0);
    } else if (IS("start")) {
        start();
    } else if (IS("flush")) {
        CHECK(scopestats_flush() == 0);
    } else if (IS("park")) {
        park_collector(1);
    } else if (IS("reset")) {
        CHECK(scopestats_summary_reset() == 0);
    } else if (IS("stop")) {
        CHECK(scopestats_stop() == 0);
    } else if (IS("kill")) {
        CHECK(raise(SIGKILL) == 0);
    } else {
        CHECK(IS("json") || IS("peak"));
        print_summary(IS("peak"));
    }
}

static void declare(void) {
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "bytes") == 0);
    CHECK(scopestats_declare("queue", SCOPESTATS_LEVEL, "slots") == 0);
    CHECK(scopestats_set_capacity("queue", 0, 8) == 0);
}

static void script(void) {
    char line[512];
    FILE *file = fopen("script", "r");
    CHECK(file != NULL);
    declare();
    while (fgets(line, sizeof line, file))
        obey(line);
    fclose(file);
}

enum { SLOTS = 64 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t sizes[SLOTS], held, peak;

/* Frees the slot's block, whichever thread allocated it, or fills the slot. */
static void toggle(uint64_t slot, uint64_t size) {
    CHECK(pthread_mutex_lock(&lock) == 0);
    if (sizes[slot]) {
        SCOPESTATS_FREE("heap", slot);
        held -= sizes[slot];
        sizes[slot] = 0;
    } else {
        SCOPESTATS_ALLOC("heap", slot, size);
        held += sizes[slot] = size;
        peak = held > peak ? held : peak;
    }
    CHECK(pthread_mutex_unlock(&lock) == 0);
}

static void *churn(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (uint64_t call = parameter(); call > 0; call--) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        SCOPESTATS_BEGIN(scope, "churn");
        toggle(random >> 58, 1 + (random >> 32) % 1000);
        SCOPESTATS_END(scope);
    }
    return NULL;
}

/* Prints the true peak and the true amount that is left, and then its own summary. */
static void threads(void) {
    pthread_t all[4];
    declare();
    start();
    for (size_t i = 0; i < LENGTH(all); i++)
        all[i] = spawn(churn, &all[i]);
    for (size_t i = 0; i < LENGTH(all); i++)
        join(all[i]);
    CHECK(scopestats_stop() == 0);
    printf("%" PRIu64 "\n%" PRIu64 "\n", peak, held);
    print_summary(0);
}

/* Never frees. Prints what its own summary says of the peak. */
static void hoard(void) {
    declare();
    start();
    for (uint64_t id = 0, count = parameter(); id < count; id++)
        SCOPESTATS_ALLOC("heap", id, 1);
    print_summary(1);
}

/* Holds one block at a time, in each instance in turn. Prints by how many kB the process grew. */
static void instances(void) {
    declare();
    start();
    const long before = process_status("VmRSS:");
    for (ring = 0; ring < 128; ring++) {
        for (uint64_t id = 0; id < 15000; id++) {
            SCOPESTATS_ALLOC_IN("heap", ring, id, 1);
            SCOPESTATS_FREE_IN("heap", ring, id);
        }
    }
    CHECK(scopestats_flush() == 0);
    printf("%ld\n", process_status("VmRSS:") - before);
}

static pthread_key_t next_block;
static char blocks[3];

/* Frees one block in each round of a thread's destructors. */
static void free_in_each_round(void *block) {
    SCOPESTATS_FREE("heap", block);
    if (block != &blocks[LENGTH(blocks) - 1])
        CHECK(pthread_setspecific(next_block, (char *)block + 1) == 0);
}

static void *allocate_three(void *unused) {
    for (size_t i = 0; i < LENGTH(blocks); i++)
        SCOPESTATS_ALLOC("heap", &blocks[i], 10);
    CHECK(pthread_setspecific(next_block, blocks) == 0);
    return unused;
}

static void exits(void) {
    declare();
    start();
    CHECK(pthread_key_create(&next_block, free_in_each_round) == 0);
    for (int i = 0; i < 20; i++)
        join(spawn(allocate_three, NULL));
}

MAIN(SCENARIO(script), SCENARIO(threads), SCENARIO(hoard), SCENARIO(instances), SCENARIO(exits))
