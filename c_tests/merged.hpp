// Inline functions that two source files share, and of which the linker keeps one copy.
#include <scopestats.hpp>

#define TWO_ON_ONE_LINE                                                                            \
    SCOPESTATS_SCOPE("left");                                                                      \
    SCOPESTATS_SCOPE("right")

// Each file has its own copy of the code, and both share the sites.
__attribute__((always_inline)) inline void work() {
    { SCOPESTATS_SCOPE("parse"); }
    { SCOPESTATS_SCOPE("solve"); }
    { TWO_ON_ONE_LINE; }
}

void work_in_other_file(const scopestats::Site &site);
