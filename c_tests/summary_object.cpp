// The C++ summary, and the guard that hands it back.
#include "scenario.h"

#include <scopestats.hpp>

#include <sstream>

static void nodes(int count) {
    for (int i = 0; i < count; i++) {
        {
            SCOPESTATS_SCOPE("node:conv");
            sleep_ms(2);
        }
        SCOPESTATS_COUNT("kernels", 2);
    }
}

static void handed_back() {
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    scopestats::Summary summary;
    CHECK(!summary && !summary.scope("node:conv") && summary.text().empty());
    {
        const scopestats::Profile profile(summary, {{"mode", "summary"}});
        nodes(5);
        CHECK(scopestats::Summary::take().counter("kernels") == 10);
        CHECK(scopestats::Summary::reset());
        nodes(3);
        const scopestats::Scope other(scopestats::Site("other"), 1, {4, 10});
    }
    CHECK(summary && !scopestats_enabled());
    CHECK(summary.scope("node:conv").count == 3 && summary.scope("node:conv").min_ns >= 1900000);
    CHECK(summary.counter("kernels") == 6 && summary.scopes().size() == 2);
    CHECK(summary.peak("heap", 1) == 6 && summary.peak("heap") == SCOPESTATS_ABSENT);

    const scopestats::View view = summary.view("node:");
    CHECK(view && view.timings.size() == 1 && view.timings[0].name == "conv");
    CHECK(!summary.view("task") &&
          summary.view("task").reason.find("no tasks") != std::string::npos);
    CHECK(!summary.view("") &&
          summary.view("thread").json.find("\"scopes\":4") != std::string::npos);
    std::ostringstream printed;
    printed << summary;
    CHECK(printed.str().find("Health: healthy") == 0);

    // A guard that profiled nothing must not hand back the earlier run.
    const scopestats::Summary kept = summary;
    { const scopestats::Profile refused(summary, {{"mode", "other"}}); }
    CHECK(!summary && kept.json().find("\"healthy\":true") != std::string::npos);
}

static void pool() {
    CHECK(scopestats_declare("frames", SCOPESTATS_POOL, "slots") == 0);
    const scopestats::Resource frames("frames", 2);
    scopestats::Summary summary;
    {
        const scopestats::Profile profile(summary, {{"mode", "summary"}});
        SCOPESTATS_SCOPE("decode");
        frames.alloc(1, 3);
        frames.alloc(2, 4);
        frames.free(1);
    }
    CHECK(summary.peak("frames", 2) == 7 && summary.peak("frames", 1) == SCOPESTATS_ABSENT);
    CHECK(summary.text().find("(4 slots) still held at the end, by decode") != std::string::npos);
}

MAIN(SCENARIO(handed_back), SCENARIO(pool))
