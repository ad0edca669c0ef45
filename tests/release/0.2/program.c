/* Uses the macros, settings and classes that release 0.2 added, as C and as C++. */
#include "../check.h"

static const struct setting settings[] = {
    {"exclude", "SCOPESTATS_EXCLUDE", "9-1", {"std::*,app.c:40"}},
    {"min-duration", "SCOPESTATS_MIN_DURATION", "some", {"0", "10us", "1.5ms"}},
    {"mode", "SCOPESTATS_MODE", "some", {"flight"}},
    {"keep", "SCOPESTATS_KEEP", "some", {"64K", "1G"}},
    {"trigger", "SCOPESTATS_TRIGGER", "some", {"request>50ms,heap>90%"}},
    {"format", "SCOPESTATS_FORMAT", "some", {"jsonl", "compact"}},
    {"max-size", "SCOPESTATS_MAX_SIZE", "some", {"256K", "1G"}},
};

static const char *const rules[][2] = {
    {"allocator", "slots"}, {"allocator", "best-fit"}, {"allocator", "buddy"},
    {"full", "wait"},       {"full", "drop-new"},      {"full", "drop-old"},
    {"full", "fail"},       {"header", "8"},           {"min-block", "16"},
    {"align", "4"},         {"allocator", "first-fit"}};

static void macros(void) {
    SCOPESTATS_SCOPE(__func__);
    SCOPESTATS_TAG("user:42", 6);
    SCOPESTATS_ALLOC("heap", 1, 100);
    SCOPESTATS_RESIZE("heap", 1, 2, 200);
    SCOPESTATS_FAILED("heap", 300);
    SCOPESTATS_WAITED("heap", 400, 5000);
    SCOPESTATS_FREE("heap", 2);
    SCOPESTATS_ALLOC_IN("heap", 1, UINT64_MAX, 10);
    SCOPESTATS_RESIZE_IN("heap", 1, UINT64_MAX, 3, 20);
    SCOPESTATS_FAILED_IN("heap", 1, 30);
    SCOPESTATS_WAITED_IN("heap", 1, 40, 500);
    SCOPESTATS_FREE_IN("heap", 1, 3);
    scopestats_trigger("reason");
}

#ifdef __cplusplus
static void classes() {
    const scopestats::Resource heap("heap", 2);
    SCOPESTATS_SCOPE("classes");
    scopestats::tag("literal");
    scopestats::tag(std::string("string"));
    heap.alloc(1, 100);
    heap.resize(1, 2, 200);
    heap.failed(300);
    heap.waited(400, 5000);
    heap.free(2);
    scopestats::trigger("literal");
    scopestats::trigger(std::string("string"));
}
#endif

int main(int argc, char **argv) {
    CHECK(scopestats_last_error_code() == SCOPESTATS_ERROR_NONE);
    for (size_t i = 0; i < LENGTH(settings); i++)
        check_setting(&settings[i]);
    CHECK(scopestats_last_error_code() == SCOPESTATS_ERROR_INPUT);
    CHECK(!scopestats_summary_take() && scopestats_last_error_code() == SCOPESTATS_ERROR_STATE);

    setenv("SCOPESTATS", "standby", 1);
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "bytes") == 0);
    for (size_t i = 0; i < LENGTH(rules); i++)
        CHECK(scopestats_set_rule("heap", rules[i][0], rules[i][1]) == 0);
    CHECK(scopestats_init(&argc, argv) == 0 && scopestats_thread_attach("main") == 0);
    macros();
    macros();
#ifdef __cplusplus
    classes();
#endif
    return scopestats_stop();
}
