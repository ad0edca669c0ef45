/* A plugin that profiles itself, and never stops the run. */
#include <scopestats.h>

int plugin_work(void) {
    if (!scopestats_enabled() && scopestats_init(NULL, NULL) != 0)
        return -1;
    SCOPESTATS_SCOPE("in the plugin");
    return 0;
}
