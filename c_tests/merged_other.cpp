// It is built with and without SCOPESTATS_DISABLE, and uses all that merged_main.cpp does.
#include <scopestats.h>

#include <sstream>

// An earlier header's scope, which the other file doesn't have.
inline void unrelated() { SCOPESTATS_SCOPE("unrelated"); }

#include "merged.hpp"

void work_in_other_file(const scopestats::Site &site) {
    scopestats::Summary summary;
    {
        scopestats::Profile profile(summary);
        const scopestats::Site own("other");
        scopestats::Scope scope(site);
        work();
    }
    std::ostringstream text;
    text << summary << summary.json() << summary.scope("wrapped").count << summary.scopes().size()
         << summary.view("tree").text;
}
