/* Sweeps a queue over a range of loads, and prints its last frame each time that it gains runs. */
#include <scopestats.h>

#include <inttypes.h>
#include <stdio.h>

static const char model[] = "dt = 0.05\n"
                            "time = 50\n"
                            "sample = 'all'\n"
                            "parameters = { load = 0.5 }\n"
                            "places = { queue = 0 }\n"
                            "transitions = [{ outputs = { queue = 1 }, rate = 'load' },\n"
                            "               { inputs = { queue = 1 }, rate = 1 }]\n"
                            "metrics = { length = 'queue' }\n";

enum { LAST_FRAME = 1000 };

static int show(void *context, const scopestats_sweep_frame *frame) {
    (void)context;
    if (frame->frame == LAST_FRAME) {
        double longest = frame->lo + (double)(frame->bin_count - 1) * frame->stride;
        printf("%6" PRIu64 " runs: mean %s %.3f, longest %g\n", frame->runs, frame->name,
               frame->mean, longest);
    }
    return 0; /* anything else would cancel */
}

int main(int argc, char **argv) {
    scopestats_sweep *sweep = scopestats_sweep_new();
    int failed = scopestats_sweep_set(sweep, "runs", argc > 1 ? argv[1] : "100000") ||
                 scopestats_sweep_set(sweep, "range", "load=0.2..0.9") ||
                 scopestats_sweep_model(sweep, model, show, NULL);
    if (failed) {
        fprintf(stderr, "%s\n", scopestats_last_error());
    }
    scopestats_sweep_free(sweep);
    return failed;
}
