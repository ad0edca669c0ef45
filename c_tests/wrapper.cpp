// The C++ wrapper, and C++'s own ways into and out of a scope.
#include "scenario.h"

#include <scopestats.hpp>

#include <stdexcept>

static void guard() {
    const scopestats::Site plain("plain", scopestats::Level::basic, "model.py", 7);
    const scopestats::Site advanced("advanced", scopestats::Level::advanced);
    CHECK(scopestats_declare("heap", SCOPESTATS_RING, "bytes") == 0);
    const scopestats::Profile refused{{"level", "expert"}};
    CHECK(refused.error().find("\"expert\"") != std::string::npos && !scopestats_enabled());
    {
        const scopestats::Profile profile{{"level", "basic"}};
        CHECK(profile.error().empty());
        { const scopestats::Profile nested; }
        CHECK(scopestats_enabled());
        scopestats::Scope first(plain, 2, {0, 10});
        scopestats::Scope moved(std::move(first));
        { const scopestats::Scope hidden(advanced); }
        moved.end({10, 30});
    }
    CHECK(!scopestats_enabled());
}

static void tags() {
    start();
    SCOPESTATS_SCOPE("request");
    scopestats::tag("literal");
    scopestats::trigger(std::string("outside flight mode, this does nothing"));
    scopestats::tag(std::string("with\0nul", 8));
}

static void exceptions() {
    start();
    SCOPESTATS_SCOPE("outer");
    try {
        SCOPESTATS_SCOPE("automatic");
        SCOPESTATS_BEGIN(manual, "manual");
        if (manual != 0)
            throw std::runtime_error("past the manual end");
        SCOPESTATS_END(manual);
    } catch (const std::runtime_error &) {
        SCOPESTATS_SCOPE("handler");
    }
}

MAIN(SCENARIO(guard), SCENARIO(tags), SCENARIO(exceptions))
