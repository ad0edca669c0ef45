/* Each form of the scope hooks. A first use takes the general one, so all is done many times. */
#include "scenario.h"

enum { WIDEST = 12 };

static void declare_levels(const char *group, char letter) {
    for (int i = 0; i < WIDEST; i++) {
        char name[8];
        snprintf(name, sizeof name, "%c%d", letter, i);
        CHECK(scopestats_declare_in(group, name, SCOPESTATS_LEVEL, "") == 0);
    }
}

/* Record r has the values 100 * r, 100 * r + 1, ... */
static uint64_t records;

static const uint64_t *next_values(uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = 100 * records + i;
    records++;
    return values;
}

/* Scope s has s % 13 values and its task and end have one and two more, and its ring is s % 256. */
static void counts(void) {
    uint64_t values[WIDEST];
    declare_levels(NULL, 'v');
    start();
    SCOPESTATS_SCOPE("left out");
    for (uint32_t s = 0; s < 1000; s++) {
        const size_t first = s % 13, second = (s + 1) % 13, third = (s + 2) % 13;
        SCOPESTATS_BEGIN_SAMPLE(scope, "kept", s % 256, next_values(values, first), first);
        SCOPESTATS_TASK(s, next_values(values, second), second);
        { SCOPESTATS_SCOPE("left out"); }
        SCOPESTATS_END_SAMPLE(scope, next_values(values, third), third);
    }
}

static void sample_depth(void *calls, scopestats_sample *sample) {
    CHECK(sample->count == WIDEST && sample->values[WIDEST - 1] == SCOPESTATS_ABSENT);
    sample->values[0] = ++*(uint64_t *)calls;
    sample->values[1] = sample->depth;
    sample->ring = 3;
}

/* The default group gains and loses a sampler inside scopes. Halfway, "other" gets one too. */
static void samplers(void) {
    uint64_t own_calls = 0, other_calls = 0;
    declare_levels(NULL, 'v');
    declare_levels("other", 'w');
    start();
    scopestats_site *other = scopestats_site_register("other", "other", "", 0, SCOPESTATS_BASIC);
    for (int round = 0; round < 200; round++) {
        if (round == 100)
            CHECK(scopestats_set_sampler("other", sample_depth, &other_calls) == 0);
        SCOPESTATS_SCOPE("outer");
        CHECK(scopestats_set_sampler(NULL, round % 2 ? NULL : sample_depth, &own_calls) == 0);
        for (int i = 0; i < 3; i++) {
            SCOPESTATS_SCOPE("inner");
            scopestats_end(scopestats_begin(other, 0, NULL, 0), NULL, 0);
        }
    }
}

/* Wrong calls that meet the fast forms. */
static void wrong_calls(void) {
    const uint64_t values[WIDEST] = {1};
    declare_levels(NULL, 'v');
    start();
    for (size_t round = 0; round < 100; round++) {
        SCOPESTATS_BEGIN_SAMPLE(far, "kept", 256u << round % 24, values, round % 13);
        SCOPESTATS_END(far);
        SCOPESTATS_BEGIN_SAMPLE(blank, "kept", 0, NULL, 1 + round % WIDEST);
        SCOPESTATS_END_SAMPLE(blank, NULL, 1 + round % WIDEST);

        SCOPESTATS_BEGIN(hidden, "left out");
        SCOPESTATS_END(hidden);
        SCOPESTATS_BEGIN(open, "kept");
        SCOPESTATS_END(hidden);
        SCOPESTATS_END_SAMPLE(blank, values, round % 13);
        SCOPESTATS_BEGIN(skipped, "left out");
        SCOPESTATS_END(open);
        SCOPESTATS_END(skipped);
    }
}

static void sample_far_ring(void *calls, scopestats_sample *sample) {
    sample->ring = ++*(uint64_t *)calls % 2 ? 256 : 0;
}

/* Every other scope gets a ring that can't be. */
static void wrong_sampler(void) {
    uint64_t calls = 0;
    declare_levels(NULL, 'v');
    start();
    CHECK(scopestats_set_sampler(NULL, sample_far_ring, &calls) == 0);
    for (int round = 0; round < 100; round++) {
        const uint64_t value = 1;
        SCOPESTATS_BEGIN(scope, "kept");
        SCOPESTATS_END_SAMPLE(scope, &value, 1);
    }
    CHECK(calls == 100);
}

/* Ends outside any scope, with numbers that no begin has returned. */
static void made_up_tokens(void) {
    start();
    for (scopestats_token token = 0; token < 100; token++) {
        { SCOPESTATS_SCOPE("kept"); }
        scopestats_end(token, NULL, 0);
        { SCOPESTATS_SCOPE("kept"); }
        scopestats_end(~token, NULL, 0);
    }
}

MAIN(SCENARIO(counts), SCENARIO(samplers), SCENARIO(wrong_calls), SCENARIO(wrong_sampler),
     SCENARIO(made_up_tokens))
