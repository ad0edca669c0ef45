/* A trace that can't be written. Each scenario prints what stop reports. */
#include "scenario.h"

#include <signal.h>
#include <sys/resource.h>

static void *write_scopes(void *unused) {
    numbered_scopes(0, 10000);
    return unused;
}

/* The second thread needs a ring after the trouble has begun. */
static void write_and_stop(void) {
    sigset_t pending;
    write_scopes(NULL);
    const pthread_t other = spawn(write_scopes, NULL);
    join(other);
    CHECK(scopestats_flush() == -1 && scopestats_stop() == -1);
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
    puts(scopestats_last_error());
}

static void fills_up(void) {
    start_numbered();
    write_and_stop();
}

static void limit_files(void) {
    const struct rlimit limit = {parameter(), parameter()};
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

static void size_limit(void) {
    limit_files();
    fills_up();
}

static void no_room_to_start(void) {
    limit_files();
    CHECK_FAILS(scopestats_init(NULL, NULL), "File too large");
    CHECK(!scopestats_enabled());
}

static void removed_folder(void) {
    start_numbered();
    CHECK(unlink("scope_stats/scope_stats.jsonl") == 0);
    CHECK(unlink("scope_stats/scope_stats.rings") == 0 && rmdir("scope_stats") == 0);
    write_and_stop();
}

/* Both the collector and this thread have something to say to a reader that has gone. */
static void closed_stderr(void) {
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], 2) == 2);
    signal(SIGPIPE, SIG_DFL);
    size_limit();
}

/* About 48 MB of lines, from so few entries that the collector is never far behind. */
static void long_trace(void) {
    static char name[4000];
    memset(name, 'n', sizeof name - 1);
    limit_files();
    start();
    scopestats_site *site = scopestats_site_register(NULL, name, NULL, 0, SCOPESTATS_BASIC);
    for (int i = 0; i < 6000; i++)
        scopestats_end(scopestats_begin(site, 0, NULL, 0), NULL, 0);
    if (scopestats_stop() != 0)
        puts(scopestats_last_error());
}

MAIN(SCENARIO(fills_up), SCENARIO(size_limit), SCENARIO(no_room_to_start), SCENARIO(removed_folder),
     SCENARIO(closed_stderr), SCENARIO(long_trace))
