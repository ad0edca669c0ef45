/* Wrong calls. Each is refused or counted, and the records after it are right. */
#include "scenario.h"

static void refused_calls(void) {
    int one = 1, negative = -1;
    char *hole[] = {NULL, NULL};
    scopestats_config *config = scopestats_config_new();
    CHECK(strcmp(scopestats_last_error(), "") == 0);
    CHECK_FAILS(scopestats_init(&one, NULL), "argv is NULL");
    CHECK_FAILS(scopestats_init(NULL, hole), "argc is NULL");
    CHECK_FAILS(scopestats_init(&one, hole), "entry of argv is NULL");
    CHECK_FAILS(scopestats_init(&negative, hole), "argc is -1");
    CHECK_FAILS(scopestats_init_config(NULL), "config is NULL");
    CHECK_FAILS(scopestats_config_set(config, NULL, "1"), "key is NULL");
    CHECK_FAILS(scopestats_config_set(config, "out", NULL), "value is NULL");
    CHECK_FAILS(scopestats_config_set(config, "colour", "1"), "\"colour\" is not an option");
    CHECK_FAILS(scopestats_config_set(config, "ring-size", "12Q"), "ring-size: \"12Q\"");
    CHECK_FAILS(scopestats_get_stats(NULL), "stats is NULL");
    scopestats_config_free(config);
    scopestats_config_free(NULL);

    start_numbered();
    CHECK_FAILS(scopestats_declare(NULL, SCOPESTATS_RING, ""), "name is NULL");
    CHECK_FAILS(scopestats_declare("seq", SCOPESTATS_RING, ""), "\"seq\" is already declared");
    CHECK_FAILS(scopestats_declare("ts", SCOPESTATS_LEVEL, ""), "\"ts\" clashes");
    CHECK_FAILS(scopestats_declare("pool", 7, ""), "kind 7");
    CHECK_FAILS(scopestats_set_capacity("pool", 0, 1), "\"pool\" is not declared");
    CHECK_FAILS(scopestats_set_capacity("seq", 1, 1), "is a level");
    CHECK(!scopestats_site_register(NULL, NULL, "a.c", 1, SCOPESTATS_BASIC));
    CHECK(!scopestats_site_register(NULL, "a", "a.c", 1, 9));
    CHECK(strstr(scopestats_last_error(), "level 9"));
    numbered_scopes(0, 2);
}

static void wrong_hooks(void) {
    const uint64_t values[200] = {5, 6};
    start_numbered();
    for (int round = 0; round < 2; round++) {
        SCOPESTATS_BEGIN_SAMPLE(wide, "wide", 0, values, round ? 2 : 200);
        SCOPESTATS_END_SAMPLE(wide, NULL, 1);
        SCOPESTATS_END(wide);
        scopestats_end(0, NULL, 0);
        SCOPESTATS_BEGIN_SAMPLE(far, "ring out of range", 256, NULL, 0);
        SCOPESTATS_END(far);
        scopestats_end(scopestats_begin(NULL, 0, NULL, 0), NULL, 0);
        scopestats_count(NULL, 1);
    }
    SCOPESTATS_BEGIN(closed, "closed");
    SCOPESTATS_END(closed);
    SCOPESTATS_BEGIN(open, "at the same depth");
    SCOPESTATS_END(closed);
    SCOPESTATS_TASK(1, NULL, 0);
    SCOPESTATS_END(open);
}

static void descend(uint64_t levels) {
    SCOPESTATS_SCOPE("level");
    if (levels > 1)
        descend(levels - 1);
    else
        SCOPESTATS_TASK(1, NULL, 0);
}

static void nesting(void) {
    start();
    descend(parameter());
    SCOPESTATS_SCOPE("after");
}

static void any_bytes(void) {
    static char name[10000];
    for (int byte = 1; byte < 256; byte++)
        name[byte - 1] = (char)byte;
    CHECK(scopestats_declare("odd", SCOPESTATS_LEVEL, "\"\\\n\xff") == 0);
    CHECK(scopestats_thread_attach("\"\\\n\xff") == 0);
    start();
    for (int round = 0; round < 2; round++) {
        scopestats_site *site = scopestats_site_register(NULL, name, name, 1, SCOPESTATS_BASIC);
        scopestats_end(scopestats_begin(site, 0, NULL, 0), NULL, 0);
        scopestats_count(site, 1);
        memset(name, '"', sizeof name - 1);
    }
    scopestats_fatal(name);
}

MAIN(SCENARIO(refused_calls), SCENARIO(wrong_hooks), SCENARIO(nesting), SCENARIO(any_bytes))
