/* The example runtime's command line and workloads. */
#include "runtime.h"

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const uint64_t KIB = 1024;

static const char USAGE[] =
    "Usage: runtime [OPTION...] [--enable-scope-stats] [--scope-stats-task]\n"
    "  --window N     task slots in each ring: a power of two, at least 4 (default 64)\n"
    "  --heap SIZE    bytes in each ring's heap, such as 48K (default 128K)\n"
    "  --workers N    worker threads (default 2)\n"
    "  --passes N     how often each task reads its buffer (default 20)\n"
    "  --requests N   how many requests to serve (default 20)\n"
    "  --seed N       chooses the requests' shapes (default 1)\n"
    "  --plan PLAN    instead, run these scopes in turn: 9K/3K,9K is two, of one and two tasks\n"
    "Exit status: 0 done, 1 failed, 2 usage, 3 deadlock.\n";

/* A number from `low` to `high`, the same on every machine. */
static uint64_t draw(uint64_t *state, uint64_t low, uint64_t high) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return low + (*state >> 33) % (high - low + 1);
}

/* Shaped like a model server: each request has one large step, then several small ones. */
static void serve(struct runtime *runtime, uint64_t requests, uint64_t seed) {
    RUNTIME_BEGIN(runtime, session, "serve");
    runtime_submit(runtime, 8 * KIB);
    for (uint64_t i = 0; i < requests; i++) {
        RUNTIME_BEGIN(runtime, request, "request");
        runtime_submit(runtime, draw(&seed, 1, 4) * KIB);

        RUNTIME_BEGIN(runtime, prefill, "prefill");
        for (uint64_t tasks = draw(&seed, 3, 8); tasks > 0; tasks--)
            runtime_submit(runtime, draw(&seed, 2, 9) * KIB);
        RUNTIME_END(runtime, prefill);

        for (uint64_t steps = draw(&seed, 2, 5); steps > 0; steps--) {
            RUNTIME_BEGIN(runtime, decode, "decode");
            runtime_submit(runtime, draw(&seed, 1, 3) * KIB);
            runtime_submit(runtime, KIB);
            RUNTIME_END(runtime, decode);
        }
        RUNTIME_END(runtime, request);
    }
    RUNTIME_END(runtime, session);
}

/* Reads a positive number with an optional K, M or G, and moves `*text` past it. */
static uint64_t take_size(const char **text, const char *option) {
    char *end;
    uint64_t size = strtoull(*text, &end, 10);
    const char *const suffixes = "KMG";
    const char *suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
    const int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    if (!isdigit((unsigned char)**text) || size == 0 || size > (UINT64_C(1) << 40 >> shift))
        errx(EXIT_USAGE, "--%s: expected a number from 1 to 1024G at \"%s\"", option, *text);
    *text = end + (suffix != NULL);
    return size << shift;
}

static uint64_t parse_size(const char *text, const char *option) {
    const uint64_t size = take_size(&text, option);
    if (*text)
        errx(EXIT_USAGE, "--%s: unexpected \"%s\"", option, text);
    return size;
}

static void follow_plan(struct runtime *runtime, const char *plan) {
    char separator;
    do {
        RUNTIME_BEGIN(runtime, step, "step");
        do {
            runtime_submit(runtime, take_size(&plan, "plan"));
            separator = *plan++;
        } while (separator == ',');
        RUNTIME_END(runtime, step);
    } while (separator == '/');
    if (separator != '\0')
        errx(EXIT_USAGE, "--plan: unexpected \"%s\"", plan - 1);
}

int main(int argc, char **argv) {
    /* This takes the profiler's own flags out of argv. */
    if (scopestats_init(&argc, argv) != 0)
        warnx("running unprofiled: %s", scopestats_last_error());

    struct runtime_options options = {.window = 64, .heap = 128 * KIB, .workers = 2, .passes = 20};
    uint64_t requests = 20, seed = 1;
    const char *plan = NULL;

    uint64_t *const numbers[] = {&options.window, &options.heap, &options.workers,
                                 &options.passes, &requests,     &seed};
    const struct option flags[] = {{"window", required_argument, NULL, 'n'},
                                   {"heap", required_argument, NULL, 'n'},
                                   {"workers", required_argument, NULL, 'n'},
                                   {"passes", required_argument, NULL, 'n'},
                                   {"requests", required_argument, NULL, 'n'},
                                   {"seed", required_argument, NULL, 'n'},
                                   {"plan", required_argument, NULL, 'p'},
                                   {"help", no_argument, NULL, 'h'},
                                   {NULL, 0, NULL, 0}};
    for (int kind, index; (kind = getopt_long(argc, argv, "", flags, &index)) != -1;) {
        if (kind == 'n') {
            *numbers[index] = parse_size(optarg, flags[index].name);
        } else if (kind == 'p') {
            plan = optarg;
        } else {
            fputs(USAGE, kind == 'h' ? stdout : stderr);
            return kind == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
        }
    }
    if (optind < argc)
        errx(EXIT_USAGE, "unexpected argument \"%s\"", argv[optind]);
    if (options.window < 4 || (options.window & (options.window - 1)) != 0)
        errx(EXIT_USAGE, "--window: %" PRIu64 " is not a power of two from 4 up", options.window);

    struct runtime *runtime = runtime_start(&options);
    if (plan)
        follow_plan(runtime, plan);
    else
        serve(runtime, requests, seed);
    const struct runtime_totals totals = runtime_finish(runtime);
    printf("%" PRIu64 " tasks, %" PRIu64 " stalls, checksum %016" PRIx64 "\n", totals.tasks,
           totals.stalls, totals.checksum);

    if (scopestats_stop() != 0)
        warnx("%s", scopestats_last_error());
    return EXIT_SUCCESS;
}
