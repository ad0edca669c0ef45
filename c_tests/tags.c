/* Tags, and the slowest scopes that carry them. */
#include "scenario.h"

static void tagged(const char *text, size_t length) {
    SCOPESTATS_SCOPE("request");
    SCOPESTATS_TAG(text, length);
}

/* Each length from 0 to 130, with no NUL behind it. */
static void lengths(void) {
    start();
    for (size_t length = 0; length <= 130; length++) {
        char *text = malloc(length + !length);
        CHECK(text);
        for (size_t i = 0; i < length; i++)
            text[i] = (char)('a' + i % 26);
        tagged(text, length);
        free(text);
    }
}

static void odd(void) {
    char split[200];
    start();
    tagged("\"\\\n\0\033[2J</script>=1", 19);
    tagged("a\377b", 3);
    memset(split, 'x', sizeof split);
    split[127] = (char)0xc3, split[128] = (char)0xa9;
    tagged(split, sizeof split);
    tagged(NULL, 0);
}

static void null_text(void) {
    start();
    tagged(NULL, 1);
}

static void *serve(void *unused) {
    for (int i = 0; i < 2000; i++) {
        char key[32];
        SCOPESTATS_SCOPE("request");
        SCOPESTATS_TAG("replaced", 8);
        if (i != 1500)
            SCOPESTATS_TAG(key, (size_t)snprintf(key, sizeof key, "user:%d", i));
        {
            SCOPESTATS_SCOPE("lookup");
            SCOPESTATS_TAG("inner", 5);
        }
        if (i == 1234)
            sleep_ms(300);
    }
    return unused;
}

static void one_slow(void) {
    start();
    tagged("first", 5);
    join(spawn(serve, NULL));
}

/* Scopes with only a tag inside, in series of many lengths between others. */
static void leaves(void) {
    start();
    for (int i = 0; i < 3000; i++) {
        char key[32];
        tagged(key, (size_t)snprintf(key, sizeof key, "user:%d", i));
        if (i % 97 < 3) {
            SCOPESTATS_SCOPE("between");
        }
    }
    scopestats_trigger("done");
}

static void stuck(void) {
    start();
    SCOPESTATS_SCOPE("request");
    SCOPESTATS_TAG("user:7", 6);
    CHECK(scopestats_flush() == 0);
    say_ready();
    hang();
}

MAIN(SCENARIO(lengths), SCENARIO(odd), SCENARIO(null_text), SCENARIO(one_slow), SCENARIO(leaves),
     SCENARIO(stuck))
