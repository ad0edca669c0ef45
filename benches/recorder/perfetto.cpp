// Perfetto's SDK as a subject, with the in-process back end alone, which opens no socket.
#include "harness.h"

#include <err.h>
#include <perfetto.h>

PERFETTO_DEFINE_CATEGORIES(perfetto::Category("bench"));
PERFETTO_TRACK_EVENT_STATIC_STORAGE();

#define NAMED(v) "a", v[0], "b", v[1], "c", v[2], "d", v[3], "e", v[4], "f", v[5], "g", v[6]

ALWAYS_INLINE void pair(AT_BEGIN_AND_END) { TRACE_EVENT("bench", "pair"); }
DEFINE_LOOPS(pair)

ALWAYS_INLINE void values(AT_BEGIN_AND_END) {
    TRACE_EVENT_BEGIN("bench", "values", NAMED(at_begin));
    TRACE_EVENT_END("bench", NAMED(at_end));
}
DEFINE_LOOPS(values)

const bench_case subject_cases[] = {CASE(pair), CASE(values), {nullptr, nullptr, nullptr}};

static std::unique_ptr<perfetto::TracingSession> session;

void subject_start() {
    perfetto::TracingInitArgs arguments;
    arguments.backends = perfetto::kInProcessBackend;
    arguments.enable_system_consumer = false;
    arguments.log_message_callback = [](perfetto::LogMessageCallbackArgs log) {
        if (log.level == perfetto::LogLev::kLogError)
            warnx("%s", log.message);
    };
    // A burst must fit, since the SDK drops what does not.
    arguments.shmem_size_hint_kb = 16 << 10;
    perfetto::Tracing::Initialize(arguments);
    perfetto::TrackEvent::Register();

    perfetto::TraceConfig config;
    config.add_buffers()->set_size_kb(64 << 10);
    config.add_data_sources()->mutable_config()->set_name("track_event");
    session = perfetto::Tracing::NewTrace(perfetto::kInProcessBackend);
    session->Setup(config);
    session->StartBlocking();
}

void subject_attach_thread() {}
void subject_drain() { pause_for_reader(); }

void subject_finish(uint64_t records) {
    perfetto::TrackEvent::Flush();
    session->FlushBlocking();
    const std::vector<uint8_t> encoded = session->GetTraceStatsBlocking().trace_stats_data;
    perfetto::protos::gen::TraceStats stats;
    if (!stats.ParseFromArray(encoded.data(), encoded.size()) || stats.buffer_stats().empty())
        errx(1, "Perfetto gave no statistics");
    const auto &buffer = stats.buffer_stats()[0];
    const uint64_t shortest_event = 8;
    if (buffer.bytes_written() < records * shortest_event || buffer.trace_writer_packet_loss() != 0)
        errx(1, "Perfetto lost events");
    session->StopBlocking();
}
