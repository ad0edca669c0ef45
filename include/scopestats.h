/* scopestats: the C interface. docs/c-api.md is its manual.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * The hook macros take a literal name, __func__ or __PRETTY_FUNCTION__. Like
 * assert, they evaluate their other arguments only while profiling is on. With
 * -DSCOPESTATS_DISABLE they vanish, the functions become inline stubs, and
 * nothing needs linking.
 */
#ifndef SCOPESTATS_H
#define SCOPESTATS_H

#if defined(SCOPESTATS_DISABLE)
#define SCOPESTATS_API static inline
#elif defined(__GNUC__) && !defined(__clang__)
/* Saves a jump on each call into the shared library. */
#define SCOPESTATS_API __attribute__((noplt))
#else
#define SCOPESTATS_API
#endif

#include "scopestats_abi.h"

/* The resource group of the hooks in this source file. To choose one, define it
 * as a string literal before including this header. */
#ifndef SCOPESTATS_GROUP
#define SCOPESTATS_GROUP ""
#endif

/* A scope that ends with the enclosing block. Needs C++, GCC or Clang. */
#define SCOPESTATS_SCOPE(name) SCOPESTATS_SCOPE_(SCOPESTATS_UNIQUE_, name, SCOPESTATS_BASIC)

/* A scope that ends by hand. BEGIN declares the token `s`, which END takes. */
#define SCOPESTATS_BEGIN(s, name) SCOPESTATS_BEGIN_SAMPLE(s, name, 0, SCOPESTATS_NULL_, 0)
#define SCOPESTATS_END(s) SCOPESTATS_END_SAMPLE(s, SCOPESTATS_NULL_, 0)

/* The same with `count` resource values, in declaration order. */
#define SCOPESTATS_BEGIN_SAMPLE(s, name, ring, values, count)                                      \
    SCOPESTATS_BEGIN_(s, name, SCOPESTATS_BASIC, ring, values, count)
#define SCOPESTATS_END_SAMPLE(s, values, count)                                                    \
    do {                                                                                           \
        if (SCOPESTATS_IS_OPEN_(s))                                                                \
            scopestats_end(s, values, count);                                                      \
    } while (0)

/* Scopes that `--scope-stats-level basic` leaves out. */
#define SCOPESTATS_SCOPE_ADVANCED(name)                                                            \
    SCOPESTATS_SCOPE_(SCOPESTATS_UNIQUE_, name, SCOPESTATS_ADVANCED)
#define SCOPESTATS_BEGIN_ADVANCED(s, name)                                                         \
    SCOPESTATS_BEGIN_SAMPLE_ADVANCED(s, name, 0, SCOPESTATS_NULL_, 0)
#define SCOPESTATS_BEGIN_SAMPLE_ADVANCED(s, name, ring, values, count)                             \
    SCOPESTATS_BEGIN_(s, name, SCOPESTATS_ADVANCED, ring, values, count)

/* A task of the innermost open scope. */
#define SCOPESTATS_TASK(task_id, values, count)                                                    \
    SCOPESTATS_HOOK_(scopestats_tasks_enabled(), "", scopestats_task, task_id, values, count)

/* Run-time text, such as a key, for the innermost open scope. It need not end in NUL. */
#define SCOPESTATS_TAG(text, length)                                                               \
    do {                                                                                           \
        if (SCOPESTATS_STATE_ != 0)                                                                \
            scopestats_tag(text, length);                                                          \
    } while (0)

/* Counters: one adds, the other keeps the largest. */
#define SCOPESTATS_COUNT(name, n) SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_count, n)
#define SCOPESTATS_COUNT_MAX(name, n)                                                              \
    SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_count_max, n)

/* Spans may overlap, and may end on any thread. A `parent_id` of 0 is none. */
#define SCOPESTATS_SPAN_BEGIN(name, id, parent_id)                                                 \
    SCOPESTATS_SPAN_BEGIN_AT(name, id, parent_id, SCOPESTATS_NOW)
#define SCOPESTATS_SPAN_END(id) SCOPESTATS_SPAN_END_AT(id, SCOPESTATS_NOW)

/* The same at the caller's own time, in nanoseconds of CLOCK_MONOTONIC. */
#define SCOPESTATS_SPAN_BEGIN_AT(name, id, parent_id, time_ns)                                     \
    SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_span_begin, id, parent_id, time_ns)
#define SCOPESTATS_SPAN_END_AT(id, time_ns)                                                        \
    SCOPESTATS_HOOK_(scopestats_enabled(), "", scopestats_span_end, id, time_ns)

/* The blocks of the pool `name`. An id is an address or an integer, and is unique while held. */
#define SCOPESTATS_ALLOC(name, id, size) SCOPESTATS_ALLOC_IN(name, 0, id, size)
#define SCOPESTATS_FREE(name, id) SCOPESTATS_FREE_IN(name, 0, id)
#define SCOPESTATS_RESIZE(name, id, new_id, size) SCOPESTATS_RESIZE_IN(name, 0, id, new_id, size)

/* A request that a resource of any kind refused, and one that had to wait. */
#define SCOPESTATS_FAILED(name, size) SCOPESTATS_FAILED_IN(name, 0, size)
#define SCOPESTATS_WAITED(name, size, ns) SCOPESTATS_WAITED_IN(name, 0, size, ns)

/* The same for one of several instances of the resource. */
#define SCOPESTATS_ALLOC_IN(name, ring, id, size)                                                  \
    SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_alloc, ring, SCOPESTATS_ID_(id), size)
#define SCOPESTATS_FREE_IN(name, ring, id)                                                         \
    SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_free, ring, SCOPESTATS_ID_(id))
#define SCOPESTATS_RESIZE_IN(name, ring, id, new_id, size)                                         \
    SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_resize, ring, SCOPESTATS_ID_(id),      \
                     SCOPESTATS_ID_(new_id), size)
#define SCOPESTATS_FAILED_IN(name, ring, size)                                                     \
    SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_failed, ring, size)
#define SCOPESTATS_WAITED_IN(name, ring, size, ns)                                                 \
    SCOPESTATS_HOOK_(scopestats_enabled(), name, scopestats_waited, ring, size, ns)

/* Names that end in an underscore are this header's own, and may change. */

#ifdef __cplusplus
#define SCOPESTATS_NULL_ nullptr
#define SCOPESTATS_ID_(id) (uint64_t(id))
#else
#define SCOPESTATS_NULL_ NULL
#define SCOPESTATS_ID_(id) ((uint64_t)(id))
#endif

#define SCOPESTATS_PASTE_(a, b) a##b
#define SCOPESTATS_JOIN_(a, b) SCOPESTATS_PASTE_(a, b)
#define SCOPESTATS_UNIQUE_ SCOPESTATS_JOIN_(scopestats_scope_, __COUNTER__)

/* The second argument, once the first has had the chance to expand into two. */
#define SCOPESTATS_SECOND_(...) SCOPESTATS_SECOND_OF_(__VA_ARGS__, ~)
#define SCOPESTATS_SECOND_OF_(first, second, ...) second
#define SCOPESTATS_THEN_(result) ~, result

/* A site keeps its name for good, so NAME_ refuses to compile one that could change. */
#ifdef __cplusplus
/* With the suffix, a function's name becomes one of these macros, and a literal stays a literal. */
#define SCOPESTATS_IF_FUNCTION_(name, yes, no) SCOPESTATS_SECOND_(name##_scopestats_(yes), no)
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wreserved-id-macro"
#endif
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __func___scopestats_ SCOPESTATS_THEN_
#define __FUNCTION___scopestats_ SCOPESTATS_THEN_
#define __PRETTY_FUNCTION___scopestats_ SCOPESTATS_THEN_
/* NOLINTEND(bugprone-reserved-identifier) */
#ifdef __clang__
#pragma clang diagnostic pop
#endif
#define SCOPESTATS_NAME_(name) SCOPESTATS_IF_FUNCTION_(name, name, "" name)
#elif defined(__GNUC__)
/* A literal or a constant array. A name that is left out is the empty one. */
#define SCOPESTATS_NAME_(name) SCOPESTATS_FIXED_(SCOPESTATS_SECOND_(SCOPESTATS_EMPTY_ name(), name))
#define SCOPESTATS_EMPTY_() SCOPESTATS_THEN_("")
#define SCOPESTATS_FIXED_(name)                                                                    \
    __builtin_choose_expr(SCOPESTATS_MUST_BE_LITERAL_OR_FUNC_(name), name, 0)
#define SCOPESTATS_MUST_BE_LITERAL_OR_FUNC_(name)                                                  \
    sizeof(char[__builtin_choose_expr(SCOPESTATS_IS_FIXED_(name), 1, -1)])
#define SCOPESTATS_IS_FIXED_(name)                                                                 \
    (__builtin_types_compatible_p(__typeof__(&(name)), const char(*)[]) ||                         \
     __builtin_constant_p(name))
#else
#define SCOPESTATS_NAME_(name) "" name
#endif

#ifdef SCOPESTATS_DISABLE

#include "scopestats_stubs.h"

/* The arguments stay in dead code, so they are type-checked and count as used. */
#define SCOPESTATS_STATE_ 0u
#define SCOPESTATS_IS_OPEN_(s) 0
#define SCOPESTATS_SCOPE_(s, name, level) (void)sizeof(SCOPESTATS_NAME_(name))
#define SCOPESTATS_BEGIN_(s, name, level, ring, values, count)                                     \
    scopestats_token s = sizeof(SCOPESTATS_NAME_(name))                                            \
                             ? 0                                                                   \
                             : scopestats_begin(SCOPESTATS_NULL_, ring, values, count)
#define SCOPESTATS_HOOK_(on, name, hook, ...)                                                      \
    do {                                                                                           \
        if (!sizeof(SCOPESTATS_NAME_(name)))                                                       \
            hook(SCOPESTATS_NULL_, __VA_ARGS__);                                                   \
    } while (0)

#else

#ifdef __GNUC__
#define SCOPESTATS_STATE_ __atomic_load_n(&scopestats_state, __ATOMIC_RELAXED)
#define SCOPESTATS_RARELY_(condition) __builtin_expect(!!(condition), 0)
#else
#define SCOPESTATS_STATE_ (*(volatile uint32_t *)&scopestats_state)
#define SCOPESTATS_RARELY_(condition) (condition)
#endif

#define SCOPESTATS_IS_OPEN_(s) SCOPESTATS_RARELY_((s) != 0)
#define SCOPESTATS_SITE_(site, name, level)                                                        \
    static scopestats_site site = {sizeof(scopestats_site),                                        \
                                   __LINE__,                                                       \
                                   SCOPESTATS_NAME_(name),                                         \
                                   __FILE__,                                                       \
                                   SCOPESTATS_GROUP,                                               \
                                   level,                                                          \
                                   {0}}
#define SCOPESTATS_OPEN_(site, ring, values, count)                                                \
    (SCOPESTATS_RARELY_(scopestats_enabled()) ? scopestats_begin(&site, ring, values, count) : 0)

/* The linker merges the statics of a C++ inline function by name, so a site's name must be the
 * same in every source file. That rules out __COUNTER__. */
#define SCOPESTATS_HERE_ SCOPESTATS_JOIN_(scopestats_line_, __LINE__)
#define SCOPESTATS_HOOK_(on, name, hook, ...)                                                      \
    do {                                                                                           \
        SCOPESTATS_SITE_(SCOPESTATS_HERE_, name, SCOPESTATS_BASIC);                                \
        if (SCOPESTATS_RARELY_(on))                                                                \
            hook(&SCOPESTATS_HERE_, __VA_ARGS__);                                                  \
    } while (0)

#ifdef __cplusplus
/* In a lambda, so that one line may hold several sites, inside a function or outside any. */
#define SCOPESTATS_LAMBDA_SITE_(name, level)                                                       \
    ([]() -> scopestats_site & {                                                                   \
        SCOPESTATS_SITE_(SCOPESTATS_HERE_, name, level);                                           \
        return SCOPESTATS_HERE_;                                                                   \
    }())
/* A lambda has a name of its own, so the function's name needs a site in the function itself. */
#define SCOPESTATS_FUNCTION_SITE_(name, level)                                                     \
    (*__extension__({                                                                              \
        SCOPESTATS_SITE_(SCOPESTATS_HERE_, name, level);                                           \
        &SCOPESTATS_HERE_;                                                                         \
    }))
#define SCOPESTATS_OWN_SITE_(name, level)                                                          \
    SCOPESTATS_IF_FUNCTION_(name, SCOPESTATS_FUNCTION_SITE_, SCOPESTATS_LAMBDA_SITE_)(name, level)
#define SCOPESTATS_BEGIN_(s, name, level, ring, values, count)                                     \
    scopestats_token s = SCOPESTATS_OPEN_(SCOPESTATS_OWN_SITE_(name, level), ring, values, count)
struct scopestats_closer_ {
    scopestats_token token;
    ~scopestats_closer_() { SCOPESTATS_END(token); }
};
#define SCOPESTATS_SCOPE_(s, name, level)                                                          \
    const scopestats_closer_ s = {                                                                 \
        SCOPESTATS_OPEN_(SCOPESTATS_OWN_SITE_(name, level), 0, nullptr, 0)}
#else
#define SCOPESTATS_BEGIN_(s, name, level, ring, values, count)                                     \
    SCOPESTATS_SITE_(SCOPESTATS_JOIN_(scopestats_site_, s), name, level);                          \
    scopestats_token s =                                                                           \
        SCOPESTATS_OPEN_(SCOPESTATS_JOIN_(scopestats_site_, s), ring, values, count)
#endif

#if !defined(__cplusplus) && defined(__GNUC__)
static inline void scopestats_close_(const scopestats_token *token) { SCOPESTATS_END(*token); }
#define SCOPESTATS_SCOPE_(s, name, level)                                                          \
    SCOPESTATS_SITE_(SCOPESTATS_JOIN_(s, _site), name, level);                                     \
    __attribute__((cleanup(scopestats_close_), unused)) const scopestats_token s =                 \
        SCOPESTATS_OPEN_(SCOPESTATS_JOIN_(s, _site), 0, NULL, 0)
#endif

#endif /* SCOPESTATS_DISABLE */

/* Whether profiling is on: one load. */
static inline int scopestats_enabled(void) { return SCOPESTATS_STATE_ != 0; }

/* Whether tasks are being sampled, so that a host can skip computing their values. */
static inline int scopestats_tasks_enabled(void) {
    return (SCOPESTATS_STATE_ & SCOPESTATS_STATE_TASKS_) != 0;
}

#endif /* SCOPESTATS_H */
