// Inline functions that two source files share, and of which the linker keeps one copy.
#include <scopestats.hpp>

#define TWO_ON_ONE_LINE                                                                            \
    SCOPESTATS_SCOPE("left");                                                                      \
    SCOPESTATS_SCOPE("right")

#define TWO_FUNCTION_NAMES                                                                         \
    SCOPESTATS_SCOPE(__func__);                                                                    \
    SCOPESTATS_SCOPE(__PRETTY_FUNCTION__)

// Each file has its own copy of the code, and both share the sites.
__attribute__((always_inline)) inline void work() {
    { SCOPESTATS_SCOPE("parse"); }
    { SCOPESTATS_SCOPE("solve"); }
    { TWO_ON_ONE_LINE; }
    { TWO_FUNCTION_NAMES; }
}

void work_in_other_file(const scopestats::Site &site);
