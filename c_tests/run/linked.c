/* A program with hooks of its own, which starts and stops profiling itself. */
#include "../scenario.h"

static void *volatile kept;

static void fill(void) {
    SCOPESTATS_SCOPE("filling");
    kept = malloc(777);
}

static void hooks(void) {
    start();
    fill();
    CHECK(scopestats_stop() == 0);
    printf("%d\n", argument_count);
}

static void no_hooks(void) { start(); }
static void no_init(void) { fill(); }

MAIN(SCENARIO(hooks), SCENARIO(no_hooks), SCENARIO(no_init))
