// Hooks before main and after it, with no call to stop.
#include "scenario.h"

namespace {

struct Announcer {
    Announcer() noexcept { SCOPESTATS_SCOPE("constructor"); }
    ~Announcer() { SCOPESTATS_SCOPE("destructor"); }
};

const Announcer before_init;
const int init_status = scopestats_init(nullptr, nullptr);
const Announcer after_init;
thread_local Announcer of_thread;

__attribute__((destructor)) void last() { SCOPESTATS_SCOPE("destructor function"); }

} // namespace

int main() {
    join(spawn([](void *) -> void * { return &of_thread; }, nullptr));
    return init_status;
}
