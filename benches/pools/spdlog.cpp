// Four threads log in bursts through spdlog's queue, to a file that is flushed after each message.
// Usage: spdlog-bursts block|overrun_oldest QUEUE_SIZE BURSTS FILE
#include <scopestats.h>

#include <chrono>
#include <cstdint>

using Clock = std::chrono::steady_clock;

// The copy of spdlog's queue calls these under its lock.
namespace hooks {

uint64_t pushed, popped, waits, waited_ns;

inline void push() {
    SCOPESTATS_ALLOC("queue", pushed, 1);
    pushed++;
}

inline void pop() {
    SCOPESTATS_FREE("queue", popped);
    popped++;
}

inline void overrun() {
    SCOPESTATS_FAILED("queue", 1);
    pop();
}

inline void wait_ended(Clock::time_point start) {
    const uint64_t ns = std::chrono::nanoseconds(Clock::now() - start).count();
    SCOPESTATS_WAITED("queue", 1, ns);
    waits++;
    waited_ns += ns;
}

} // namespace hooks

#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>

#include <cinttypes>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int PRODUCERS = 4, BURST = 200;
constexpr std::chrono::milliseconds PERIOD{10};

void produce(spdlog::logger &logger, int producer, int bursts, Clock::time_point start) {
    for (int burst = 0; burst < bursts; burst++) {
        std::this_thread::sleep_until(start + burst * PERIOD);
        for (int request = 0; request < BURST; request++)
            logger.info("worker {} served request {} in {:.3f} ms", producer, request,
                        burst * 0.37);
    }
}

void run(bool blocks, size_t size, int bursts, const char *file) {
    scopestats_declare("queue", SCOPESTATS_POOL, "messages");
    scopestats_set_capacity("queue", 0, size);
    scopestats_set_rule("queue", "allocator", "slots");
    scopestats_set_rule("queue", "full", blocks ? "wait" : "drop-old");

    using Policy = spdlog::async_overflow_policy;
    const auto pool = std::make_shared<spdlog::details::thread_pool>(size, 1);
    const auto sink = std::make_shared<spdlog::sinks::basic_file_sink_mt>(file, true);
    const auto logger = std::make_shared<spdlog::async_logger>(
        "bursts", sink, pool, blocks ? Policy::block : Policy::overrun_oldest);
    logger->flush_on(spdlog::level::info);

    const Clock::time_point start = Clock::now() + PERIOD;
    std::vector<std::thread> producers;
    producers.reserve(PRODUCERS);
    for (int producer = 0; producer < PRODUCERS; producer++)
        producers.emplace_back(produce, std::ref(*logger), producer, bursts, start);
    for (std::thread &producer : producers)
        producer.join();
    // So that the message which ends spdlog's thread does not wait.
    while (pool->queue_size() > 0)
        std::this_thread::sleep_for(PERIOD);
    std::printf("{\"lost\":%zu,\"waits\":%" PRIu64 ",\"waited_ns\":%" PRIu64 "}\n",
                pool->overrun_counter(), hooks::waits, hooks::waited_ns);
}

} // namespace

int main(int argc, char **argv) try {
    if (scopestats_init(&argc, argv) != 0 || argc != 5) {
        std::fputs("usage: spdlog-bursts block|overrun_oldest QUEUE_SIZE BURSTS FILE\n", stderr);
        return 2;
    }
    run(std::string(argv[1]) == "block", std::stoul(argv[2]), std::stoi(argv[3]), argv[4]);
    return scopestats_stop() != 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "spdlog-bursts: %s\n", error.what());
    return 1;
}
