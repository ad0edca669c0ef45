/* Tracy as a subject. As C this calls its C interface; as C++ it uses the inline one. */
#include "harness.h"

#ifdef __cplusplus
#include <tracy/Tracy.hpp>
#define ZONE_BEGIN(name) ZoneScopedN(name)
#define ZONE_VALUE(value) ZoneValue(value)
#define ZONE_END()
#define CONNECTED TracyIsConnected
#else
#include <tracy/TracyC.h>
#define ZONE_BEGIN(name) TracyCZoneN(zone, name, 1)
#define ZONE_VALUE(value) TracyCZoneValue(zone, value)
#define ZONE_END() TracyCZoneEnd(zone)
#define CONNECTED TracyCIsConnected
#endif

#include <err.h>

ALWAYS_INLINE void pair(AT_BEGIN_AND_END) {
    ZONE_BEGIN("pair");
    ZONE_END();
}
DEFINE_LOOPS(pair)

ALWAYS_INLINE void values(AT_BEGIN_AND_END) {
    ZONE_BEGIN("values");
    for (size_t k = 0; k < VALUES; k++)
        ZONE_VALUE(at_begin[k]);
    for (size_t k = 0; k < VALUES; k++)
        ZONE_VALUE(at_end[k]);
    ZONE_END();
}
DEFINE_LOOPS(values)

const struct bench_case subject_cases[] = {CASE(pair), CASE(values), {NULL, NULL, NULL}};

void subject_start(void) {
    for (int tries = 0; !CONNECTED; tries++) {
        if (tries == 400)
            errx(1, "no reader connected to Tracy");
        pause_for_reader();
    }
}

void subject_attach_thread(void) {}
void subject_drain(void) { pause_for_reader(); }

void subject_finish(uint64_t records) {
    (void)records;
    if (!CONNECTED)
        errx(1, "Tracy lost its reader");
}
