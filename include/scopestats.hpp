// scopestats: the C++11 wrapper. docs/c-api.md is its manual. It throws nothing of its own.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef SCOPESTATS_HPP
#define SCOPESTATS_HPP

#include "scopestats.h"

#include <cstring>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>
#include <utility>
#include <vector>

// The linker keeps one copy of each inline function. Those that call the library get another
// symbol where they call the stubs, so that a program may mix both kinds of object file.
#if defined(SCOPESTATS_DISABLE) && defined(__GNUC__)
#define SCOPESTATS_MEMBER_ __attribute__((abi_tag("disabled")))
#else
#define SCOPESTATS_MEMBER_
#endif

namespace scopestats {

enum class Level : uint32_t { basic = SCOPESTATS_BASIC, advanced = SCOPESTATS_ADVANCED };

// In flight mode, has the history written. With a literal reason it is async-signal-safe.
SCOPESTATS_MEMBER_ inline void trigger(const char *reason) noexcept { scopestats_trigger(reason); }
SCOPESTATS_MEMBER_ inline void trigger(const std::string &reason) noexcept {
    trigger(reason.c_str());
}

// A site made at run time. Making one takes a lock, so keep it and use it many times.
class Site {
public:
    SCOPESTATS_MEMBER_ explicit Site(const std::string &name, Level level = Level::basic,
                                     const char *file = nullptr, uint32_t line = 0,
                                     const char *group = nullptr) noexcept
        : site_(scopestats_site_register(group, name.c_str(), file, line,
                                         static_cast<uint32_t>(level))) {}

    // NULL if the site was refused; scopestats_last_error says why.
    scopestats_site *get() const noexcept { return site_; }

private:
    scopestats_site *site_;
};

// A scope that ends with this object. For a literal name, SCOPESTATS_SCOPE is shorter.
class Scope {
public:
    SCOPESTATS_MEMBER_ explicit Scope(const Site &site, uint32_t ring = 0,
                                      std::initializer_list<uint64_t> values = {}) noexcept
        : token_(scopestats_enabled()
                     ? scopestats_begin(site.get(), ring, values.begin(), values.size())
                     : 0) {}
    Scope(Scope &&other) noexcept : token_(other.token_) { other.token_ = 0; }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    SCOPESTATS_MEMBER_ ~Scope() { end(); }

    // Ends it now, with the values as they stand.
    SCOPESTATS_MEMBER_ void end(std::initializer_list<uint64_t> values = {}) noexcept {
        SCOPESTATS_END_SAMPLE(token_, values.begin(), values.size());
        token_ = 0;
    }

private:
    scopestats_token token_;
};

// Puts text on the innermost open scope: a std::string, a std::string_view or the like.
template <class Text>
SCOPESTATS_MEMBER_ auto tag(const Text &text) noexcept -> decltype(void(text.size())) {
    SCOPESTATS_TAG(text.data(), text.size());
}
SCOPESTATS_MEMBER_ inline void tag(const char *text) noexcept {
    SCOPESTATS_TAG(text, text ? std::char_traits<char>::length(text) : 0);
}

// One instance of a declared resource whose name is known only at run time. Its functions are the
// macros SCOPESTATS_ALLOC to SCOPESTATS_WAITED, so an id is an address or an integer.
class Resource {
public:
    SCOPESTATS_MEMBER_ explicit Resource(const std::string &name, uint32_t ring = 0) noexcept
        : site_(name), ring_(ring) {}

    template <class Id> SCOPESTATS_MEMBER_ void alloc(Id id, uint64_t size) const noexcept {
        if (scopestats_enabled())
            scopestats_alloc(site_.get(), ring_, SCOPESTATS_ID_(id), size);
    }
    template <class Id> SCOPESTATS_MEMBER_ void free(Id id) const noexcept {
        if (scopestats_enabled())
            scopestats_free(site_.get(), ring_, SCOPESTATS_ID_(id));
    }
    template <class Id, class NewId>
    SCOPESTATS_MEMBER_ void resize(Id id, NewId new_id, uint64_t size) const noexcept {
        if (scopestats_enabled())
            scopestats_resize(site_.get(), ring_, SCOPESTATS_ID_(id), SCOPESTATS_ID_(new_id), size);
    }
    SCOPESTATS_MEMBER_ void failed(uint64_t size) const noexcept {
        if (scopestats_enabled())
            scopestats_failed(site_.get(), ring_, size);
    }
    SCOPESTATS_MEMBER_ void waited(uint64_t size, uint64_t ns) const noexcept {
        if (scopestats_enabled())
            scopestats_waited(site_.get(), ring_, size, ns);
    }

private:
    Site site_;
    uint32_t ring_;
};

// A time that was not measured is SCOPESTATS_ABSENT.
struct Timing {
    std::string name, site;
    uint64_t count, total_ns, self_ns, mean_ns, min_ns, max_ns, p50_ns, p90_ns, p99_ns;

    // Whether any such scope has ended.
    explicit operator bool() const noexcept { return count != 0; }
};

// The run's totals, cut another way.
struct View {
    // Why the run cannot give this view, or empty.
    std::string reason;
    std::string text, json;
    // For a prefix such as "node:", its scopes under their bare names, the longest first.
    std::vector<Timing> timings;

    explicit operator bool() const noexcept { return reason.empty(); }
};

// A run's figures at one moment. Copies share them, and any thread may read them.
class Summary {
public:
    // Empty.
    Summary() = default;

    // As scopestats_summary_take. Empty if that fails.
    SCOPESTATS_MEMBER_ static Summary take() {
        Summary summary;
        if (scopestats_summary *taken = scopestats_summary_take())
            summary.handle_.reset(taken, scopestats_summary_free);
        return summary;
    }

    // Starts the figures of later summaries afresh.
    SCOPESTATS_MEMBER_ static bool reset() noexcept { return scopestats_summary_reset() == 0; }

    explicit operator bool() const noexcept { return handle_ != nullptr; }

    SCOPESTATS_MEMBER_ Timing scope(const std::string &name) const {
        scopestats_timing found = blank();
        const bool exists = scopestats_summary_scope(handle_.get(), name.c_str(), &found) == 0;
        return exists ? copied(found, 0) : Timing();
    }

    // Those whose names start with `prefix`, under the rest of the name, the longest first.
    SCOPESTATS_MEMBER_ std::vector<Timing> scopes(const std::string &prefix = "") const {
        std::vector<Timing> all;
        scopestats_timing found = blank();
        for (size_t i = 0; scopestats_summary_scope_at(handle_.get(), i, &found) == 0; i++)
            if (std::strncmp(found.name, prefix.c_str(), prefix.size()) == 0)
                all.push_back(copied(found, prefix.size()));
        return all;
    }

    // 0 if it never counted.
    SCOPESTATS_MEMBER_ uint64_t counter(const std::string &name) const {
        uint64_t value = 0;
        scopestats_summary_counter(handle_.get(), name.c_str(), &value);
        return value;
    }

    // SCOPESTATS_ABSENT if no record had a value.
    SCOPESTATS_MEMBER_ uint64_t peak(const std::string &resource, uint32_t ring = 0) const {
        uint64_t value = SCOPESTATS_ABSENT;
        scopestats_summary_peak(handle_.get(), resource.c_str(), ring, &value);
        return value;
    }

    // "tree", "thread", "rank", "task", "memory", or a prefix that ends in a colon.
    SCOPESTATS_MEMBER_ View view(const std::string &name) const {
        View found;
        found.text = rendered(scopestats_summary_text, name.c_str());
        if (found.text.empty())
            found.reason = scopestats_last_error();
        else if (name.back() == ':')
            found.timings = scopes(name);
        found.json = rendered(scopestats_summary_json, name.c_str());
        return found;
    }

    SCOPESTATS_MEMBER_ std::string text() const {
        return rendered(scopestats_summary_text, nullptr);
    }
    SCOPESTATS_MEMBER_ std::string json() const {
        return rendered(scopestats_summary_json, nullptr);
    }

    template <class Traits>
    SCOPESTATS_MEMBER_ friend std::basic_ostream<char, Traits> &
    operator<<(std::basic_ostream<char, Traits> &out, const Summary &summary) {
        return out << summary.text();
    }

private:
    static scopestats_timing blank() noexcept {
        scopestats_timing timing = scopestats_timing();
        timing.size = sizeof timing;
        return timing;
    }

    static Timing copied(const scopestats_timing &t, size_t prefix_length) {
        return {t.name + prefix_length,
                t.site,
                t.count,
                t.total_ns,
                t.self_ns,
                t.mean_ns,
                t.min_ns,
                t.max_ns,
                t.p50_ns,
                t.p90_ns,
                t.p99_ns};
    }

    std::string rendered(decltype(&scopestats_summary_text) render, const char *view_name) const {
        std::string out(render(handle_.get(), view_name, nullptr, 0) + 1, '\0');
        out.resize(render(handle_.get(), view_name, &out[0], out.size()));
        return out;
    }

    std::shared_ptr<scopestats_summary> handle_;
};

// Profiles the block that it lives in. If a run is on already, it leaves that run alone.
class Profile {
public:
    // On if the environment or the flags ask for it.
    SCOPESTATS_MEMBER_ Profile(int &argc, char **argv) {
        const bool was_on = scopestats_enabled() != 0;
        started(was_on, scopestats_init(&argc, argv));
    }

    // On, with the keys and values of scopestats_config_set: {{"out", "runs"}, {"task", "1"}}.
    SCOPESTATS_MEMBER_
    Profile(std::initializer_list<std::pair<std::string, std::string>> options = {}) {
        const bool was_on = scopestats_enabled() != 0;
        scopestats_config *config = scopestats_config_new();
        int status = 0;
        for (const auto &option : options)
            if (status == 0)
                status = scopestats_config_set(config, option.first.c_str(), option.second.c_str());
        if (status == 0)
            status = scopestats_init_config(config);
        scopestats_config_free(config);
        started(was_on, status);
    }

    // The same two, which put the run's summary in `result` when the block ends.
    SCOPESTATS_MEMBER_ Profile(Summary &result, int &argc, char **argv) : Profile(argc, argv) {
        result_ = &result;
    }
    SCOPESTATS_MEMBER_ explicit Profile(
        Summary &result, std::initializer_list<std::pair<std::string, std::string>> options = {})
        : Profile(options) {
        result_ = &result;
    }

    Profile(const Profile &) = delete;
    Profile &operator=(const Profile &) = delete;
    SCOPESTATS_MEMBER_ ~Profile() {
        if (owns_run_)
            scopestats_stop();
        hand_back(owns_run_);
    }

    // Ends the run now. False if the trace could not be written.
    SCOPESTATS_MEMBER_ bool stop() {
        const bool owned_run = owns_run_;
        owns_run_ = false;
        const bool is_whole = !owned_run || succeeded(scopestats_stop());
        hand_back(owned_run);
        return is_whole;
    }

    // Why starting or stopping failed, or empty.
    const std::string &error() const noexcept { return error_; }

private:
    SCOPESTATS_MEMBER_ void started(bool was_on, int status) {
        owns_run_ = succeeded(status) && !was_on && scopestats_enabled();
    }

    SCOPESTATS_MEMBER_ bool succeeded(int status) {
        if (status != 0)
            error_ = scopestats_last_error();
        return status == 0;
    }

    // Without a run of its own or an outer one, there is only some earlier run's summary.
    SCOPESTATS_MEMBER_ void hand_back(bool owned_run) {
        if (result_)
            *result_ = owned_run || scopestats_enabled() ? Summary::take() : Summary();
        result_ = nullptr;
    }

    Summary *result_ = nullptr;
    bool owns_run_ = false;
    std::string error_;
};

} // namespace scopestats

#endif // SCOPESTATS_HPP
