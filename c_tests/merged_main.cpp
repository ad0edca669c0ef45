// The profiled half of a program whose other half is merged_other.cpp.
#include "merged.hpp"

#include <sstream>

// A scope may be opened outside any function.
SCOPESTATS_SCOPE("before the run");
SCOPESTATS_BEGIN(startup, "also before the run");

int main() {
    SCOPESTATS_END(startup);
    scopestats::Summary summary;
    {
        scopestats::Profile profile(summary);
        const scopestats::Site site("wrapped");
        { scopestats::Scope scope(site); }
#ifndef OTHER_IS_DISABLED
        work();
#endif
        work_in_other_file(site);
    }
    std::ostringstream text;
    text << summary;
    const bool is_whole = summary.scope("wrapped") && !summary.scopes().empty() &&
                          summary.view("tree") && !text.str().empty() && !summary.json().empty();
    return is_whole ? 0 : 1;
}
