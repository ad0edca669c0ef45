/* LTTng-UST reads this file several times, each time with other macros. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_EVENTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, mark, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())

/* One array is LTTng's cheapest way to carry the values: a single copy. */
LTTNG_UST_TRACEPOINT_EVENT(bench, sample, LTTNG_UST_TP_ARGS(const uint64_t *, values),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_array(uint64_t, values, values, 7)))

#endif

#include <lttng/tracepoint-event.h>
