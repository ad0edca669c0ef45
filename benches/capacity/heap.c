/* Records N allocations from a general heap. Sizes span three decades, most blocks die young, some
 * grow in place, and the rest are freed in a random order, which leaves thousands of holes. */
#include <scopestats.h>

#include <stdlib.h>

enum { YOUNG = 64, OLD = 50000 };

static uint64_t draw(uint64_t below) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % below;
}

int main(int argc, char **argv) {
    static uint64_t sizes[YOUNG + OLD];
    if (argc != 2 || scopestats_init(NULL, NULL) ||
        scopestats_declare("heap", SCOPESTATS_POOL, "bytes") ||
        scopestats_set_rule("heap", "header", "8") || scopestats_set_rule("heap", "align", "8"))
        return EXIT_FAILURE;
    for (uint64_t left = strtoull(argv[1], NULL, 10); left > 0; left--) {
        const uint64_t place = draw(4) ? draw(YOUNG) : YOUNG + draw(OLD), id = place + 1;
        if (sizes[place])
            SCOPESTATS_FREE("heap", id);
        sizes[place] = 1 + draw(UINT64_C(16) << draw(10));
        SCOPESTATS_ALLOC("heap", id, sizes[place]);
        if (draw(50) == 0)
            SCOPESTATS_RESIZE("heap", id, id, 2 * sizes[place]);
    }
    for (uint64_t place = 0; place < YOUNG + OLD; place++) {
        if (sizes[place])
            SCOPESTATS_FREE("heap", place + 1);
    }
    return scopestats_stop() ? EXIT_FAILURE : EXIT_SUCCESS;
}
