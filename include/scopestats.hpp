// scopestats: the C++11 wrapper. docs/c-api.md is its manual. It throws nothing of its own.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef SCOPESTATS_HPP
#define SCOPESTATS_HPP

#include "scopestats.h"

#include <initializer_list>
#include <string>
#include <utility>

namespace scopestats {

enum class Level : uint32_t { basic = SCOPESTATS_BASIC, advanced = SCOPESTATS_ADVANCED };

// A site made at run time. Making one takes a lock, so keep it and use it many times.
class Site {
public:
    explicit Site(const std::string &name, Level level = Level::basic, const char *file = nullptr,
                  uint32_t line = 0, const char *group = nullptr) noexcept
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
    explicit Scope(const Site &site, uint32_t ring = 0,
                   std::initializer_list<uint64_t> values = {}) noexcept
        : token_(scopestats_enabled()
                     ? scopestats_begin(site.get(), ring, values.begin(), values.size())
                     : 0) {}
    Scope(Scope &&other) noexcept : token_(other.token_) { other.token_ = 0; }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { end(); }

    // Ends it now, with the values as they stand.
    void end(std::initializer_list<uint64_t> values = {}) noexcept {
        SCOPESTATS_END_SAMPLE(token_, values.begin(), values.size());
        token_ = 0;
    }

private:
    scopestats_token token_;
};

// Profiles the block that it lives in. If a run is on already, it leaves that run alone.
class Profile {
public:
    // On if the environment or the flags ask for it.
    Profile(int &argc, char **argv) {
        const bool was_on = scopestats_enabled() != 0;
        started(was_on, scopestats_init(&argc, argv));
    }

    // On, with the keys and values of scopestats_config_set: {{"out", "runs"}, {"task", "1"}}.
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

    Profile(const Profile &) = delete;
    Profile &operator=(const Profile &) = delete;
    ~Profile() {
        if (owns_run_)
            scopestats_stop();
    }

    // Ends the run now. False if the trace is not whole.
    bool stop() {
        const bool owned_run = owns_run_;
        owns_run_ = false;
        return !owned_run || succeeded(scopestats_stop());
    }

    // Why starting or stopping failed, or empty.
    const std::string &error() const noexcept { return error_; }

private:
    void started(bool was_on, int status) {
        owns_run_ = succeeded(status) && !was_on && scopestats_enabled();
    }

    bool succeeded(int status) {
        if (status != 0)
            error_ = scopestats_last_error();
        return status == 0;
    }

    bool owns_run_ = false;
    std::string error_;
};

} // namespace scopestats

#endif // SCOPESTATS_HPP
