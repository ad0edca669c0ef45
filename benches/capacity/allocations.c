/* Records N allocations on one ring that is hard to size. Block sizes share no factor, and only the
 * last scope is large, so every size between the bounds is replayed to the end. */
#include <scopestats.h>

#include <stdlib.h>

enum { LARGEST_BLOCK = 16 << 10, BLOCKS_IN_A_SCOPE = 4 };

static uint64_t heap[2], tasks;

static void run_scope(uint64_t blocks, uint64_t least, uint64_t spread) {
    static uint64_t state = 1;
    SCOPESTATS_BEGIN_SAMPLE(scope, "scope", 0, heap, 2);
    const uint64_t start = heap[1];
    while (blocks-- > 0) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        heap[1] += least + (state >> 33) % spread;
        SCOPESTATS_TASK(++tasks, heap, 2);
    }
    heap[0] = start;
    SCOPESTATS_END_SAMPLE(scope, heap, 2);
}

int main(int argc, char **argv) {
    if (argc != 2 || scopestats_init(NULL, NULL) ||
        scopestats_declare("heap", SCOPESTATS_RING, "bytes") ||
        scopestats_set_rule("heap", "allocator", "contiguous") ||
        scopestats_set_rule("heap", "release", "scope") ||
        scopestats_set_capacity("heap", 0, UINT64_C(1) << 50))
        return EXIT_FAILURE;
    for (const uint64_t all = strtoull(argv[1], NULL, 10); tasks + BLOCKS_IN_A_SCOPE < all;)
        run_scope(BLOCKS_IN_A_SCOPE, 1, LARGEST_BLOCK);
    run_scope(BLOCKS_IN_A_SCOPE, (uint64_t)2 * LARGEST_BLOCK, 1);
    return scopestats_stop() ? EXIT_FAILURE : EXIT_SUCCESS;
}
