/* What the releases' programs share. It uses nothing of scopestats that came after the first. */
#ifndef CHECK_H
#define CHECK_H

#ifdef __cplusplus
#include <scopestats.hpp>
#else
#include <scopestats.h>
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static inline void fail(const char *what) {
    fprintf(stderr, "failed: %s (last error: %s)\n", what, scopestats_last_error());
    _Exit(1);
}

/* A setting of the recorder, a value that it refuses, and some that it takes. */
struct setting {
    const char *key, *variable, *wrong, *right[4];
};

/* Each must be known as a key, as a flag and as a variable. Profiling is off before and after. */
static inline void check_setting(const struct setting *setting) {
    char flag[256], program[] = "program";
    char *argv[] = {program, flag, NULL};
    int argc = 2;
    scopestats_config *config = scopestats_config_new();
    for (const char *const *value = setting->right; *value; value++)
        CHECK(scopestats_config_set(config, setting->key, *value) == 0);
    scopestats_config_free(config);

    setenv("SCOPESTATS", "1", 1);
    if (strcmp(setting->key, "filter") == 0)
        snprintf(flag, sizeof flag, "--enable-scope-stats=%s", setting->wrong);
    else
        snprintf(flag, sizeof flag, "--scope-stats-%s=%s", setting->key, setting->wrong);
    CHECK(scopestats_init(&argc, argv) == -1 && strstr(scopestats_last_error(), setting->wrong));

    argc = 1;
    setenv(setting->variable, setting->wrong, 1);
    CHECK(scopestats_init(&argc, argv) == -1 && strstr(scopestats_last_error(), setting->wrong));
    unsetenv(setting->variable);
    unsetenv("SCOPESTATS");
}

#endif
