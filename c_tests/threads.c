/* Threads that come and go, and control flow that leaves a scope by an odd way. */
#include "scenario.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

static void *one_scope(void *unused) {
    SCOPESTATS_SCOPE("brief");
    SCOPESTATS_COUNT("threads", 1);
    return unused;
}

/* Prints how many KiB the process grew over the last nine tenths. */
static void churn(void) {
    long early = 0;
    start();
    for (uint64_t i = 0; i < parameter(); i += 2) {
        const pthread_t first = spawn(one_scope, NULL), second = spawn(one_scope, NULL);
        join(first);
        join(second);
        if (i == parameter() / 10)
            early = process_status("VmRSS:");
    }
    printf("%ld\n", process_status("VmRSS:") - early);
}

static pthread_barrier_t all_alive;

static void *scope_among_all(void *unused) {
    one_scope(NULL);
    pthread_barrier_wait(&all_alive);
    return unused;
}

/* Prints the bytes of the budget in use. */
static void crowd(void) {
    static pthread_t threads[1000];
    scopestats_stats stats = {.size = sizeof stats};
    start();
    CHECK(pthread_barrier_init(&all_alive, NULL, (unsigned)parameter()) == 0);
    for (uint64_t i = 0; i < parameter(); i++)
        threads[i] = spawn(scope_among_all, NULL);
    for (uint64_t i = 0; i < parameter(); i++)
        join(threads[i]);
    one_scope(NULL);
    CHECK(scopestats_get_stats(&stats) == 0);
    printf("%llu\n", (unsigned long long)stats.ring_bytes);
}

static int is_done;

static void *record_until_done(void *unused) {
    for (int round = 0; !__atomic_load_n(&is_done, __ATOMIC_RELAXED); round++) {
        /* Often enough to keep the traces small, seldom enough to fill the ring. */
        if (round % 300 == 0)
            sleep_ms(1);
        SCOPESTATS_SCOPE("busy");
        SCOPESTATS_COUNT("rounds", 1);
    }
    return unused;
}

static void restarts_among_writers(void) {
    const pthread_t first = spawn(record_until_done, NULL), second = spawn(record_until_done, NULL);
    for (int run = 0; run < 20; run++) {
        start();
        sleep_ms(1);
        CHECK(scopestats_declare("late", SCOPESTATS_LEVEL, "") == 0 && scopestats_flush() == 0);
        CHECK(scopestats_stop() == 0);
    }
    __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
    join(first);
    join(second);
}

static void say_exit(void) { SCOPESTATS_SCOPE("at exit"); }

static void *outlive_main(void *unused) {
    sleep_ms(100);
    return one_scope(unused);
}

static void main_leaves_first(void) {
    start();
    atexit(say_exit);
    spawn(outlive_main, NULL);
    pthread_exit(NULL);
}

static void *cancelled_at_first_use(void *unused) {
    pthread_cancel(pthread_self());
    one_scope(unused);
    CHECK(scopestats_flush() == 0);
    pthread_testcancel();
    return unused;
}

static void cancellation(void) {
    void *result = NULL;
    start();
    CHECK(pthread_join(spawn(cancelled_at_first_use, NULL), &result) == 0);
    CHECK(result != NULL);
}

static jmp_buf escape;

static void dive(int levels) {
    SCOPESTATS_BEGIN(scope, "skipped");
    if (levels == 0)
        longjmp(escape, 1);
    if (levels > 0)
        dive(levels - 1);
    SCOPESTATS_END(scope);
}

static void jumps(void) {
    start();
    SCOPESTATS_BEGIN(outer, "outer");
    if (setjmp(escape) == 0)
        dive(1);
    SCOPESTATS_END(outer);
    SCOPESTATS_SCOPE("after");
}

static ucontext_t fiber, worker;

static void fiber_body(void) {
    SCOPESTATS_SPAN_BEGIN("whole fiber", 1, 0);
    { SCOPESTATS_SCOPE("first slice"); }
    SCOPESTATS_BEGIN(wrongly, "across the switch");
    swapcontext(&fiber, &worker);
    SCOPESTATS_END(wrongly);
    { SCOPESTATS_SCOPE("second slice"); }
    SCOPESTATS_SPAN_END(1);
    setcontext(&worker);
}

static void *resume_fiber(void *unused) {
    SCOPESTATS_SCOPE("worker");
    CHECK(swapcontext(&worker, &fiber) == 0);
    return unused;
}

static void fibers(void) {
    static char stack[1 << 18];
    start();
    CHECK(getcontext(&fiber) == 0);
    fiber.uc_stack.ss_sp = stack;
    fiber.uc_stack.ss_size = sizeof stack;
    makecontext(&fiber, fiber_body, 0);
    resume_fiber(NULL);
    join(spawn(resume_fiber, NULL));
}

static volatile sig_atomic_t handled;
static pthread_t main_thread;

static void on_signal(int number) {
    SCOPESTATS_SCOPE("handler");
    SCOPESTATS_COUNT("signals", 1);
    if (number != 0 && pthread_equal(pthread_self(), main_thread))
        handled++;
}

/* Prints how many scopes the main code ran, then the handler. */
static void signal_storm(void) {
    struct itimerval often = {{0, 200}, {0, 200}}, never = {{0, 0}, {0, 0}};
    uint64_t scopes = 0;
    main_thread = pthread_self();
    start_numbered();
    signal(SIGALRM, on_signal);
    setitimer(ITIMER_REAL, &often, NULL);
    for (; handled < 100; scopes += 100)
        numbered_scopes(scopes, 100);
    setitimer(ITIMER_REAL, &never, NULL);
    printf("%llu %d\n", (unsigned long long)scopes, (int)handled);
}

static void interrupt(void *context, scopestats_sample *sample) {
    if (context == NULL && sample->depth == 0)
        raise(SIGALRM);
}

/* The signal arrives in the middle of a hook, every time. */
static void signal_inside_hook(void) {
    start();
    signal(SIGALRM, on_signal);
    CHECK(scopestats_set_sampler(NULL, interrupt, NULL) == 0);
    SCOPESTATS_SCOPE("interrupted");
}

/* A signal that the host blocks after init must wait for the host, not go to the collector. */
static void signals_stay_the_hosts(void) {
    sigset_t set;
    int number = 0;
    start();
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    sleep_ms(50);
    CHECK(sigwait(&set, &number) == 0 && number == SIGTERM);
}

MAIN(SCENARIO(churn), SCENARIO(crowd), SCENARIO(restarts_among_writers),
     SCENARIO(main_leaves_first), SCENARIO(cancellation), SCENARIO(jumps), SCENARIO(fibers),
     SCENARIO(signal_storm), SCENARIO(signal_inside_hook), SCENARIO(signals_stay_the_hosts))
