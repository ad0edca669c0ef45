/* Steps through a hook with x86-64's trap flag, and forks at each instruction where a signal could
 * arrive. Every child returns into the hook, and must then be able to start and free a run. Or
 * instead it calls hooks of its own at each. */
#include "scenario.h"

#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100 };

static volatile sig_atomic_t is_child, is_stepping, steps, failures;

static void (*instead_of_fork)(void);

static void on_step(int number, siginfo_t *info, void *context) {
    ucontext_t *interrupted = context;
    greg_t *flags = &interrupted->uc_mcontext.gregs[REG_EFL];
    int status = -1;
    (void)number, (void)info;
    *flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    if (!is_stepping || sigismember(&interrupted->uc_sigmask, SIGALRM))
        return;
    if (instead_of_fork) {
        instead_of_fork();
        steps++;
        return;
    }
    const pid_t child = fork();
    if (child == 0) {
        is_child = 1;
        *flags &= ~TRAP_FLAG;
        return;
    }
    steps++;
    failures += waitpid(child, &status, 0) != child || status != 0;
}

static int maps_a_run_of_its_own(void) {
    char line[4096];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    while (fgets(line, sizeof line, maps))
        found |= strstr(line, "/child/") != NULL;
    fclose(maps);
    return found;
}

static void finish_as_child(void) {
    /* A run takes a millisecond or two, so only some children have one. */
    if (steps % 8 == 0) {
        CHECK(setenv("SCOPESTATS_OUT", "child", 1) == 0 && scopestats_init(NULL, NULL) == 0);
        { SCOPESTATS_SCOPE("own"); }
        CHECK(maps_a_run_of_its_own() && scopestats_stop() == 0 && !maps_a_run_of_its_own());
    }
    _exit(0);
}

static void step_through(void (*hook)(void)) {
    const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
    is_stepping = 1;
    raise(SIGTRAP);
    hook();
    is_stepping = 0;
    if (is_child)
        finish_as_child();
    CHECK(steps > 50 && failures == 0);
}

static void scope(void) { SCOPESTATS_SCOPE("stepped"); }
static void count(void) { SCOPESTATS_COUNT("stepped", 1); }
static void fatal(void) { scopestats_fatal("stepped"); }

static void first_scope(void) {
    start();
    step_through(scope);
}

static void first_count(void) {
    start();
    step_through(count);
}

static void new_site(void) {
    start();
    SCOPESTATS_SCOPE("earlier");
    step_through(scope);
}

static void fatal_call(void) {
    start();
    step_through(fatal);
}

/* Eight records, and a scope that is left out. Those that have a value have 7. */
static void several(void) {
    static const uint64_t values[4] = {7, 7, 7, 7};
    SCOPESTATS_SCOPE("plain");
    SCOPESTATS_BEGIN_SAMPLE(wide, "with values", 0, values, 4);
    SCOPESTATS_TASK(1, values, 1);
    {
        SCOPESTATS_SCOPE_ADVANCED("left out");
        SCOPESTATS_ALLOC("heap", 1, 1);
    }
    SCOPESTATS_RESIZE("heap", 1, 1, 2);
    SCOPESTATS_FREE("heap", 1);
    SCOPESTATS_END_SAMPLE(wide, values, 2);
}

static void fast_forms(void) {
    CHECK(scopestats_declare("heap", SCOPESTATS_POOL, "") == 0);
    CHECK(scopestats_declare("a", SCOPESTATS_RING, "") == 0);
    CHECK(scopestats_declare("b", SCOPESTATS_RING, "") == 0);
    start();
    several();
    step_through(several);
}

static void scope_and_failure(void) {
    SCOPESTATS_SCOPE("handler");
    SCOPESTATS_FAILED("heap", 1);
}

/* Prints how often the handler made its three records. */
static void hooks_in_handler(void) {
    instead_of_fork = scope_and_failure;
    fast_forms();
    printf("%d\n", (int)steps);
}

MAIN(SCENARIO(first_scope), SCENARIO(first_count), SCENARIO(new_site), SCENARIO(fatal_call),
     SCENARIO(fast_forms), SCENARIO(hooks_in_handler))
