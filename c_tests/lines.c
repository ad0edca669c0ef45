/* Scopes on lines 12, 20 and 40. It is C and also C++, and prints the arguments left to it. */
#include "scenario.h"

static uint64_t values[3];

static void submit(uint64_t task_id) {
    values[1] += 1024;
    values[2] += 1;
    SCOPESTATS_TASK(task_id, values, 3);
}

static void inner(void) {
#line 40
    SCOPESTATS_BEGIN_SAMPLE(scope, "inner", 1, values, 3);
    submit(3);
    values[0] = 1024;
    SCOPESTATS_END_SAMPLE(scope, values, 3);
}

static void middle(void) {
#line 20
    SCOPESTATS_SCOPE_ADVANCED("node:middle");
    submit(2);
    inner();
}

int main(int argc, char **argv) {
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    if (scopestats_init(&argc, argv) != 0)
        printf("error: %s\n", scopestats_last_error());
    CHECK(scopestats_declare("handles", SCOPESTATS_LEVEL, NULL) == 0);
    CHECK(scopestats_set_capacity("heap", 1, 65536) == 0);
    CHECK(scopestats_set_capacity("handles", 0, 512) == 0);
    for (char **argument = argv + 1; *argument; argument++)
        printf("%s\n", *argument);
    CHECK(argv[argc] == NULL);

#line 12
    SCOPESTATS_BEGIN_SAMPLE(scope, "outer", 0, values, 3);
    submit(1);
    middle();
    SCOPESTATS_END_SAMPLE(scope, values, 3);
    submit(4);
    return 0;
}
