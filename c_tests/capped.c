/* Runs that record far more than their cap. */
#include "hold.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

static int is_done;

static void *numbered(void *name) {
    CHECK(scopestats_thread_attach(name) == 0);
    SCOPESTATS_SCOPE("outer");
    SCOPESTATS_TAG(name, strlen(name));
    for (uint64_t step = 0; step < parameter(); step += 10) {
        SCOPESTATS_SCOPE("ten");
        SCOPESTATS_ALLOC("pool", (uintptr_t)name + step * 4096, 8);
        numbered_scopes(step, 10);
        SCOPESTATS_COUNT("tens", 1);
        SCOPESTATS_FREE("pool", (uintptr_t)name + step * 4096);
        if (step == 1000)
            scopestats_trigger(name);
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static uint64_t size_of(int folder) {
    uint64_t sum = 0;
    struct stat found;
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    for (struct dirent *it; entries && (it = readdir(entries));) {
        if (it->d_name[0] == '.' || strstr(it->d_name, ".rings") ||
            fstatat(folder, it->d_name, &found, 0) != 0)
            continue;
        sum += (uint64_t)found.st_size;
        if (S_ISDIR(found.st_mode))
            sum += size_of(openat(folder, it->d_name, O_RDONLY));
    }
    if (entries)
        closedir(entries);
    return sum;
}

/* The files are largest just before one of them goes or is replaced, and the library finds these
 * functions first. */
static void note_size(void) {
    static uint64_t largest;
    const uint64_t size = size_of(open("scope_stats", O_RDONLY));
    if (size > largest && !is_done)
        dprintf(1, "%llu\n", (unsigned long long)(largest = size));
}

int unlink(const char *path) {
    note_size();
    return unlinkat(AT_FDCWD, path, 0);
}

int rename(const char *from, const char *to) {
    note_size();
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

static void record(void) {
    CHECK(scopestats_declare("seq", SCOPESTATS_LEVEL, "") == 0);
    CHECK(scopestats_declare("pool", SCOPESTATS_POOL, "bytes") == 0);
    start();
    static char names[2][8] = {"other", "main"};
    const pthread_t other = spawn(numbered, names[0]);
    join(other);
    numbered(names[1]);
}

/* Prints each new largest size of its files. */
static void stops(void) {
    record();
    scopestats_trigger("last");
    CHECK(scopestats_stop() == 0);
    note_size();
}

static void waits(void) {
    is_done = 1;
    record();
    SCOPESTATS_SCOPE("open");
    CHECK(scopestats_flush() == 0);
    say_ready();
    while (getchar() != EOF) {
    }
}

/* Its buffer is left with many times the cap. */
static void dies(void) {
    is_done = 1;
    record();
    SCOPESTATS_SCOPE("open");
    CHECK(scopestats_flush() == 0);
    hold_collector(1);
    numbered_scopes(parameter(), parameter());
    _exit(0);
}

/* Its totals take about 600 bytes for each site. */
static void many_sites(void) {
    start();
    for (uint32_t line = 1; line <= parameter(); line++) {
        scopestats_site *site = scopestats_site_register(NULL, "site", "a.c", line, 1);
        for (int repeat = 0; repeat < 20; repeat++)
            scopestats_end(scopestats_begin(site, 0, NULL, 0), NULL, 0);
        if (line % 50 == 0)
            scopestats_flush();
    }
    if (scopestats_stop() != 0)
        fputs(scopestats_last_error(), stderr);
    note_size();
}

MAIN(SCENARIO(stops), SCENARIO(waits), SCENARIO(dies), SCENARIO(many_sites))
