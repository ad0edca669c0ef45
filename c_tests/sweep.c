/* The sweeps through the C interface. The second argument is the back end. */
#include "scenario.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

enum { FRAMES = 41 };

static const char coin[] = "dt = 1\ntime = 40\nsample = 'all'\n"
                           "parameters = { start = 0, step = 1 }\n"
                           "places = { heads = 'start' }\n"
                           "transitions = [{ outputs = { heads = 1 }, rate = 'step * log(2)' }]\n"
                           "metrics = { heads = 'heads' }\n";

/* The same with tokens, which the GPU must find room for. */
static const char typed_coin[] =
    "dt = 1\ntime = 40\nsample = 'all'\n"
    "types.coin = { value = 'real' }\n"
    "places.purse = { type = 'coin' }\n"
    "transitions = [{ outputs.purse = { value = 'uniform(1, 2)' }, rate = 'log(2)' }]\n"
    "metrics = { heads = 'purse.count(value > 0)' }\n";

static scopestats_sweep *sweep;

static void begin(const char *runs) {
    sweep = scopestats_sweep_new();
    CHECK(argument_count > 2 && scopestats_sweep_set(sweep, "backend", arguments[2]) == 0);
    CHECK(scopestats_sweep_set(sweep, "runs", runs) == 0);
}

static const char *result(void) {
    static char json[1 << 20];
    size_t length = scopestats_sweep_json(sweep, json, sizeof json);
    CHECK(length > 0 && length == strlen(json));
    return json;
}

struct seen {
    uint64_t cancel_at_runs;
    double progress;
    uint64_t runs[FRAMES];
    double means[FRAMES];
    int deliveries;
};

static int watch(void *context, const scopestats_sweep_frame *frame) {
    struct seen *seen = context;
    uint64_t count = 0;
    for (size_t i = 0; i < frame->bin_count; i++) {
        count += frame->bins[i];
    }
    CHECK(frame->size == sizeof *frame && strcmp(frame->name, "heads") == 0 && !frame->edges);
    CHECK(count == frame->count && count == frame->runs && frame->frame < FRAMES);
    CHECK(frame->progress >= seen->progress && frame->runs > seen->runs[frame->frame]);
    CHECK_FAILS(scopestats_sweep_set(sweep, "seed", "1"), "in use");
    if (frame->frame == 0) {
        printf("%d:%lu ", seen->deliveries, (unsigned long)frame->runs);
    }
    seen->progress = frame->progress;
    seen->runs[frame->frame] = frame->runs;
    seen->means[frame->frame] = frame->mean;
    seen->deliveries++;
    return frame->runs == seen->cancel_at_runs;
}

static void ladder_of(const char *model) {
    struct seen seen = {0};
    begin("1200");
    CHECK(scopestats_sweep_model(sweep, model, watch, &seen) == 0);
    CHECK(seen.progress == 1 && seen.runs[40] == 1200 && fabs(seen.means[40] - 20) < 0.5);
}

static void ladder(void) { ladder_of(coin); }

static void typed_ladder(void) { ladder_of(typed_coin); }

static void cancel_in_callback_of(const char *model) {
    struct seen early = {.cancel_at_runs = 8};
    struct seen seen = {.cancel_at_runs = 25};
    begin("1e9");
    /* The first runs are still in their first frames, so none of them counts. */
    CHECK(scopestats_sweep_model(sweep, model, watch, &early) == 0 && early.deliveries == 1);
    CHECK(strstr(result(), "\"runs\":0,") && strstr(result(), "\"frames\":[]"));
    CHECK(scopestats_sweep_model(sweep, model, watch, &seen) == 0);
    char *partial = strdup(result());
    CHECK(strstr(partial, "\"runs\":25,\"complete\":false"));
    /* The cancel is spent, and the partial result is that of fewer runs. */
    CHECK(scopestats_sweep_set(sweep, "runs", "25") == 0);
    CHECK(scopestats_sweep_model(sweep, model, NULL, NULL) == 0);
    CHECK(strstr(result(), "\"complete\":true"));
    CHECK(strcmp(strstr(result(), "metrics"), strstr(partial, "metrics")) == 0);
    free(partial);
}

static void cancel_in_callback(void) {
    cancel_in_callback_of(coin);
    scopestats_sweep_free(sweep);
    cancel_in_callback_of(typed_coin);
}

static void on_alarm(int number) {
    (void)number;
    scopestats_sweep_cancel(sweep); /* NOLINT(bugprone-signal-handler): it is safe there */
}

static void cancel_by_signal(void) {
    begin("4e9");
    signal(SIGALRM, on_alarm);
    ualarm(200000, 0);
    CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0);
    CHECK(strstr(result(), "\"complete\":false"));
}

static void own_values(void) {
    const char *names[] = {"step", "start"};
    double values[] = {0, 5, 1e9, 7, 0, 5};
    begin("1");
    CHECK(scopestats_sweep_set_values(sweep, names, 2, values, 3) == 0);
    CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0);
    CHECK(strstr(result(), "\"frame\":2,\"time\":2.0,\"count\":3,"));
    CHECK(strstr(result(), "\"lo\":5,\"stride\":1,\"bins\":[2,0,0,0,1]"));
    CHECK(scopestats_sweep_set(sweep, "runs", "4") == 0);
    CHECK_FAILS(scopestats_sweep_model(sweep, coin, NULL, NULL), "3 values for 4 runs");
    values[3] = NAN;
    CHECK_FAILS(scopestats_sweep_set_values(sweep, names, 2, values, 3), "not finite in run 1");
    names[1] = names[0];
    CHECK_FAILS(scopestats_sweep_set_values(sweep, names, 2, values, 1), "given twice");
}

static void petrinaut_options(void) {
    const char *net = "places: [{id: p, name: P}]\n"
                      "transitions: []\n"
                      "scenarios:\n"
                      "- {name: empty}\n"
                      "- name: full\n"
                      "  scenarioParameters: [{identifier: n, type: integer, default: 1}]\n"
                      "  initialState: {type: per_place, content: {p: scenario.n}}\n";
    const char *options[] = {"scenario", "full", "dt", "2", "time", "6", "sample", "all"};
    begin("2");
    for (int i = 0; i < 8; i += 2)
        CHECK(scopestats_sweep_set(sweep, options[i], options[i + 1]) == 0);
    CHECK(scopestats_sweep_set(sweep, "set", "n=7") == 0);
    CHECK(scopestats_sweep_model(sweep, net, NULL, NULL) == 0);
    CHECK(strstr(result(), "\"frame\":3,\"time\":6.0,\"count\":2,\"mean\":7.0,"));
    CHECK(scopestats_sweep_set(sweep, "scenario", "") == 0);
    CHECK_FAILS(scopestats_sweep_model(sweep, net, NULL, NULL), "unknown parameter");
}

static void *sweep_nested_models(void *unused) {
    const char *starts[] = {"{places: [{id: p, name: P}], transitions: [], metrics: [{name: m, "
                            "code: 'return ",
                            "dt = 1\ntime = 1\nplaces.a = 0\nmetrics.m = '"};
    const char *openings[] = {"[1].map(() => ", "abs("}, *ends[] = {"'}]}", "'"};
    for (size_t i = 0; i < LENGTH(starts); i++) {
        static char model[4096];
        char *end = stpcpy(model, starts[i]);
        for (int depth = 0; depth < 200; depth++) {
            end = stpcpy(end, openings[i]);
        }
        stpcpy(end, ends[i]);
        CHECK_FAILS(scopestats_sweep_model(sweep, model, NULL, NULL), "limit of 64");
    }
    return unused;
}

static void small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    begin("1");
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
    CHECK(pthread_create(&thread, &attributes, sweep_nested_models, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

enum { SAMPLES = 70000 };
static uint32_t frames[SAMPLES];
static uint64_t values[SAMPLES];

static int recount(void *context, const scopestats_sweep_frame *frame) {
    uint64_t bins[64 + 1] = {0};
    CHECK(frame->bin_count <= LENGTH(bins));
    for (size_t i = 0; i < frame->runs; i++) {
        if (frames[i] == frame->frame) {
            size_t bin = 0;
            CHECK(values[i] >= frame->edges[0]);
            while (bin + 1 < frame->bin_count && values[i] >= frame->edges[bin + 1]) {
                bin++;
            }
            bins[bin]++;
        }
    }
    CHECK(memcmp(bins, frame->bins, frame->bin_count * sizeof *bins) == 0);
    *(uint64_t *)context += frame->runs == SAMPLES ? frame->count : 0;
    return 0;
}

/* Powers of two and their neighbours lie on and beside the edges, at every scale. */
static void samples_on_edges(void) {
    const uint64_t offsets[] = {0, UINT64_MAX - 5000, (1ULL << 53) + 1, (1ULL << 32) - 2048};
    begin("1");
    CHECK(scopestats_sweep_set(sweep, "bins", "64") == 0);
    for (size_t round = 0; round < 2 * LENGTH(offsets); round++) {
        uint64_t offset = offsets[round / 2];
        uint64_t counted = 0;
        for (size_t i = 0; i < SAMPLES; i++) {
            frames[i] = (uint32_t)(i < SAMPLES / 2 ? i / 9000 : 2 * (i % 5));
            values[i] = offset ? offset + i % 5001 : (1ULL << i % 64) + i % 3 - 1;
        }
        values[1] = offset ? offset : UINT64_MAX;
        CHECK(scopestats_sweep_set(sweep, "log", round % 2 ? "1" : "0") == 0);
        CHECK(scopestats_sweep_samples(sweep, frames, values, SAMPLES, recount, &counted) == 0);
        CHECK(counted == SAMPLES);
        puts(strstr(result(), "metrics"));
    }
}

static void misuse(void) {
    const uint32_t far = UINT32_MAX;
    begin("1");
    CHECK(scopestats_sweep_json(sweep, NULL, 0) == 0);
    CHECK_FAILS(scopestats_sweep_set(NULL, "runs", "1"), "sweep is NULL");
    CHECK_FAILS(scopestats_sweep_set(sweep, "rnus", "1"), "no such setting");
    CHECK_FAILS(scopestats_sweep_set(sweep, "range", "step=2..2"), "empty");
    CHECK_FAILS(scopestats_sweep_set_values(sweep, NULL, 0, NULL, 5), "from 1 to");
    CHECK_FAILS(scopestats_sweep_model(sweep, NULL, NULL, NULL), "model is NULL");
    CHECK_FAILS(scopestats_sweep_model(sweep, "\ndt = ", NULL, NULL), "line 2");
    CHECK_FAILS(scopestats_sweep_samples(sweep, NULL, values, 1, NULL, NULL), "frames is NULL");
    CHECK_FAILS(scopestats_sweep_samples(sweep, &far, values, 1, NULL, NULL), "memory limit");
    CHECK(scopestats_sweep_samples(sweep, NULL, NULL, 0, NULL, NULL) == 0);
    CHECK(strstr(result(), "\"frames\":[]"));
    scopestats_sweep_cancel(NULL);
    scopestats_sweep_free(NULL);
    scopestats_sweep_free(sweep);
}

static int has_driver(void) {
    char line[4096];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        found |= strstr(line, "libvulkan") != NULL;
    }
    CHECK(maps && fclose(maps) == 0);
    return found;
}

static void driver_and_fork(void) {
    int status = 0;
    CHECK(scopestats_init(NULL, NULL) == 0);
    SCOPESTATS_COUNT("profiled", 1);
    CHECK(scopestats_stop() == 0);
    begin("100");
    CHECK(scopestats_sweep_set(sweep, "backend", "auto") == 0);
    CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0 && !has_driver());
    CHECK(scopestats_sweep_set(sweep, "backend", "gpu") == 0);
    CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0 && has_driver());
    if (fork() == 0) {
        CHECK_FAILS(scopestats_sweep_model(sweep, coin, NULL, NULL), "forked");
        CHECK(scopestats_sweep_set(sweep, "backend", "auto") == 0);
        CHECK(scopestats_sweep_set(sweep, "runs", "4e9") == 0);
        scopestats_sweep_cancel(sweep);
        CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0);
        CHECK(strstr(result(), "\"cpu\",\"reason\":\"this process was forked"));
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0);
}

static void auto_takes_only_hardware(void) {
    begin("4e9");
    scopestats_sweep_cancel(sweep);
    CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0);
    CHECK(strstr(result(), strstr(result(), "\"gpu\"") ? "hardware adapter" : "software adapter"));
}

static int never_fewer_runs(void *context, const scopestats_sweep_frame *frame) {
    uint64_t *runs = context;
    CHECK(frame->count == frame->runs && frame->runs >= runs[frame->frame]);
    runs[frame->frame] = frame->runs;
    return 0;
}

/* The driver is to fail once, in the first sweep. */
static void lost_gpu(void) {
    uint64_t runs[FRAMES] = {0};
    begin("600");
    CHECK(scopestats_sweep_set(sweep, "gpu", "0") == 0);
    CHECK(scopestats_sweep_model(sweep, coin, never_fewer_runs, runs) == 0);
    CHECK(runs[0] == 600 && runs[FRAMES - 1] == 600);
    char *rescued = strdup(result());
    CHECK(strstr(rescued, "\"cpu\",\"reason\":\"it took over from the GPU"));
    CHECK(scopestats_sweep_model(sweep, coin, NULL, NULL) == 0);
    CHECK(strstr(result(), "\"backend\":\"gpu\""));
    CHECK(strcmp(strstr(result(), "\"runs\""), strstr(rescued, "\"runs\"")) == 0);
    free(rescued);
}

MAIN(SCENARIO(ladder), SCENARIO(cancel_in_callback), SCENARIO(cancel_by_signal),
     SCENARIO(own_values), SCENARIO(samples_on_edges), SCENARIO(misuse), SCENARIO(driver_and_fork),
     SCENARIO(auto_takes_only_hardware), SCENARIO(lost_gpu), SCENARIO(petrinaut_options),
     SCENARIO(typed_ladder), SCENARIO(small_stack))
