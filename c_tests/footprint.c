/* What the library takes from its host: stack, cores, priority, memory and processor time. */
#include "scenario.h"

#include <dirent.h>
#include <sched.h>
#include <sys/resource.h>

#ifdef THREAD_LOCAL_BYTES
static __thread volatile char scratch[THREAD_LOCAL_BYTES];
#else
static volatile char scratch[1];
#endif

/* libc takes the thread-locals from each thread's stack. */
static void small_default_stack(void) {
    pthread_attr_t small;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 256 << 10) == 0);
    CHECK(pthread_setattr_default_np(&small) == 0);
    scratch[0] = 1;
    start_numbered();
    numbered_scopes(0, 20000);
}

/* Prints the number of cores and the policy of each thread but the caller, which is the main one.
 */
static void show_other_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks != NULL);
    for (const struct dirent *task; (task = readdir(tasks)) != NULL;) {
        const pid_t id = (pid_t)strtol(task->d_name, NULL, 10);
        cpu_set_t cores;
        if (id != 0 && id != getpid()) {
            CHECK(sched_getaffinity(id, sizeof cores, &cores) == 0);
            printf("%d %d\n", CPU_COUNT(&cores), sched_getscheduler(id));
        }
    }
    closedir(tasks);
}

/* The parameter is the scheduling policy. It prints nothing if it may not take that. */
static void pinned(void) {
    const int policy = (int)parameter();
    const struct sched_param priority = {sched_get_priority_min(policy)};
    cpu_set_t one, after;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    if (sched_setscheduler(0, policy, &priority) != 0)
        return;
    start();
    show_other_threads();
    CHECK(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&one, &after));
    CHECK(sched_getscheduler(0) == policy);
}

/* Prints the KiB that a host maps by calling the library with profiling off. */
static void never_on(void) {
    const long before = process_status("VmSize:");
    start_numbered();
    CHECK(scopestats_site_register(NULL, "function", "a.lua", 1, SCOPESTATS_BASIC));
    numbered_scopes(0, 1);
    printf("%ld\n", process_status("VmSize:") - before);
}

/* Prints the KiB that the leak has cost. The parameter turns the spans' numbers into ids. */
static void leaked_spans(void) {
    const uint64_t factor = parameter();
    start();
    SCOPESTATS_SPAN_BEGIN("long", 0, 0);
    const long before = process_status("VmRSS:");
    for (uint64_t span = 1; span <= 1200000; span++) {
        if (span % 100 != 0) {
            SCOPESTATS_SPAN_BEGIN("leaked", span * factor, 0);
        } else {
            SCOPESTATS_SPAN_BEGIN("brief", span * factor, 0);
            SCOPESTATS_SPAN_END(span * factor);
        }
    }
    SCOPESTATS_SPAN_END(0);
    CHECK(scopestats_flush() == 0);
    printf("%ld\n", process_status("VmHWM:") - before);
}

static scopestats_site *counters[1024];
static pthread_barrier_t all_counted;

static void count_each(void) {
    for (size_t i = 0; i < LENGTH(counters); i++)
        scopestats_count(counters[i], i);
}

static void *count_and_stay(void *unused) {
    count_each();
    pthread_barrier_wait(&all_counted);
    hang();
    return unused;
}

/* The parameter is the number of threads, beside the main one. Each adds to every counter. */
static void many_counters(void) {
    const unsigned threads = (unsigned)parameter();
    start();
    for (size_t i = 0; i < LENGTH(counters); i++) {
        char name[16];
        snprintf(name, sizeof name, "c%zu", i);
        counters[i] = scopestats_site_register(NULL, name, NULL, 0, SCOPESTATS_BASIC);
    }
    CHECK(pthread_barrier_init(&all_counted, NULL, threads + 1) == 0);
    for (unsigned i = 0; i < threads; i++)
        spawn(count_and_stay, NULL);
    pthread_barrier_wait(&all_counted);
    /* However lately the cells were read, a flush reads them again. */
    for (uint64_t round = 0; round < 2; round++) {
        uint64_t value = 0;
        scopestats_summary *summary = scopestats_summary_take();
        CHECK(scopestats_summary_counter(summary, "c7", &value) == 0);
        CHECK(value == 7 * (threads + round));
        scopestats_summary_free(summary);
        count_each();
    }
}

MAIN(SCENARIO(small_default_stack), SCENARIO(pinned), SCENARIO(never_on), SCENARIO(leaked_spans),
     SCENARIO(many_counters))
