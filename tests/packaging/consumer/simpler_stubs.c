/* The runtime carries fallbacks like these, which the adapter must override. */
#include "simpler_runtime.h"

__attribute__((weak, visibility("hidden"))) bool is_scope_stats_enabled(void) { return false; }
__attribute__((weak, visibility("hidden"))) void scope_stats_note_heap_wrap(int side) {
    (void)side;
}
