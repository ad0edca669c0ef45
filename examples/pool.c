#include <scopestats.h>

enum { SIZE = 64 };
static int in_use[SIZE];

static int take(void) {
    for (int slot = 0; slot < SIZE; slot++) {
        if (!in_use[slot]) {
            SCOPESTATS_ALLOC("jobs", slot, 1);
            in_use[slot] = 1;
            return slot;
        }
    }
    SCOPESTATS_FAILED("jobs", 1);
    return -1;
}

static void give_back(int slot) {
    SCOPESTATS_FREE("jobs", slot);
    in_use[slot] = 0;
}

static void run_job(int stages) {
    const int slot = stages > 0 ? take() : -1;
    if (slot >= 0) {
        run_job(stages - 1);
        give_back(slot);
    }
}

int main(int argc, char **argv) {
    scopestats_init(&argc, argv);
    scopestats_declare("jobs", SCOPESTATS_POOL, "slots");
    scopestats_set_capacity("jobs", 0, SIZE);
    scopestats_set_rule("jobs", "allocator", "slots");
    for (int job = 0; job < 100; job++)
        run_job(job * job % 13);
}
