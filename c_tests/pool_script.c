/* Records a pool named "heap" from a script on stdin.
 *
 * Usage: program UNIT CAPACITY [RULE VALUE]...
 * Each line is one call, which is made inside a scope:
 *   a ID SIZE   allocate        r ID SIZE   resize in place     x 0 SIZE   fail
 *   f ID        free            i RING      choose an instance  w 0 SIZE   wait */
#include <scopestats.h>

#include <stdio.h>
#include <stdlib.h>

static void call(char kind, uint64_t id, uint64_t size) {
    static uint32_t ring;
    switch (kind) {
    case 'a':
        SCOPESTATS_ALLOC_IN("heap", ring, id, size);
        break;
    case 'f':
        SCOPESTATS_FREE_IN("heap", ring, id);
        break;
    case 'r':
        SCOPESTATS_RESIZE_IN("heap", ring, id, id, size);
        break;
    case 'x':
        SCOPESTATS_FAILED_IN("heap", ring, size);
        break;
    case 'w':
        SCOPESTATS_WAITED_IN("heap", ring, size, 1000);
        break;
    default:
        ring = (uint32_t)id;
    }
}

int main(int argc, char **argv) {
    if (argc < 3 || scopestats_init(NULL, NULL) ||
        scopestats_declare("heap", SCOPESTATS_POOL, argv[1]) ||
        scopestats_set_capacity("heap", 0, strtoull(argv[2], NULL, 10)))
        return EXIT_FAILURE;
    for (int at = 3; at + 1 < argc; at += 2) {
        if (scopestats_set_rule("heap", argv[at], argv[at + 1])) {
            fprintf(stderr, "%s\n", scopestats_last_error());
            return EXIT_FAILURE;
        }
    }
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        char *rest;
        const uint64_t id = strtoull(line + 1, &rest, 10);
        SCOPESTATS_SCOPE("step");
        call(line[0], id, strtoull(rest, NULL, 10));
    }
    return scopestats_stop() ? EXIT_FAILURE : EXIT_SUCCESS;
}
