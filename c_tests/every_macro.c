/* Uses each macro once, in C99 that is also C++11. It must compile without a warning. */
#ifdef __cplusplus
#include <scopestats.hpp>
#else
#include <scopestats.h>
#endif

int main(int argc, char **argv) {
    const uint64_t values[2] = {1, SCOPESTATS_ABSENT};
    const uint32_t ring = 1;
    const uint64_t id = 7;
    if (scopestats_init(&argc, argv) != 0 || scopestats_declare("heap", SCOPESTATS_RING, "") != 0)
        return 1;
    {
        SCOPESTATS_SCOPE("outer");
        SCOPESTATS_SCOPE_ADVANCED("beside");
        {
            SCOPESTATS_SCOPE("inner");
            SCOPESTATS_BEGIN(a, "a");
            SCOPESTATS_BEGIN_ADVANCED(b, "b");
            SCOPESTATS_BEGIN_SAMPLE(c, "c", ring, values, 2);
            SCOPESTATS_BEGIN_SAMPLE_ADVANCED(d, "d", ring, values, 2);
            if (scopestats_tasks_enabled())
                SCOPESTATS_TASK(id, values, 2);
            else
                SCOPESTATS_COUNT("untasked", 1);
            SCOPESTATS_END_SAMPLE(d, values, 2);
            SCOPESTATS_END_SAMPLE(c, values, 2);
            SCOPESTATS_END(b);
            SCOPESTATS_END(a);
        }
    }
    SCOPESTATS_COUNT_MAX("most", id);
    SCOPESTATS_TAG("key", 3);
    scopestats_trigger("reason");
    SCOPESTATS_SPAN_BEGIN("span", id, 0);
    SCOPESTATS_SPAN_BEGIN_AT("timed", id + 1, id, 1);
    SCOPESTATS_SPAN_END_AT(id + 1, 2);
    SCOPESTATS_SPAN_END(id);
    if (scopestats_declare("pool", SCOPESTATS_POOL, "bytes") != 0)
        return 1;
    SCOPESTATS_ALLOC("pool", values, 16);
    SCOPESTATS_RESIZE("pool", values, id, 8);
    SCOPESTATS_FREE("pool", id);
    SCOPESTATS_FAILED("heap", 1);
    SCOPESTATS_WAITED("heap", 1, 2);
    SCOPESTATS_ALLOC_IN("pool", ring, 0, 16);
    SCOPESTATS_RESIZE_IN("pool", ring, 0, 0, 8);
    SCOPESTATS_FREE_IN("pool", ring, 0);
    SCOPESTATS_FAILED_IN("pool", ring, 1);
    SCOPESTATS_WAITED_IN("pool", ring, 1, 2);
    return scopestats_flush() + scopestats_stop() + scopestats_enabled();
}
