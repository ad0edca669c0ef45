/* Built with -finstrument-functions, and with no hook of its own. */
#include "../scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

static volatile int work;

static void leaf(void) { work++; } /* the line of leaf */

static void branch(void) {
    for (int i = 0; i < 3; i++)
        leaf();
}

static void calls(void) {
    errno = EDOM;
    branch();
    CHECK(errno == EDOM);
    branch();
    puts("done");
}

static void slow(void) { sleep_ms(30); }

static void slow_and_quick(void) {
    for (int i = 0; i < 1000; i++)
        leaf();
    slow();
}

static void descend(uint64_t levels) {
    if (levels > 1)
        descend(levels - 1);
}

static void recursion(void) {
    descend(parameter());
    branch();
}

static jmp_buf target;

static inline __attribute__((always_inline)) void inlined_jumper(void) { longjmp(target, 1); }
static __attribute__((noinline)) void jumper(void) { inlined_jumper(); }

static void jumps(void) {
    for (volatile int i = 0; i < 5000; i++) {
        if (setjmp(target) != 0)
            leaf();
        else if (i % 2)
            jumper();
        else
            inlined_jumper();
    }
}

static void leave_thread(void) { pthread_exit(NULL); }

static void *worker(void *unused) {
    for (int i = 0; i < 100; i++)
        branch();
    leave_thread();
    return unused;
}

static void threads(void) {
    pthread_t all[8];
    for (size_t i = 0; i < LENGTH(all); i++)
        all[i] = spawn(worker, NULL);
    for (size_t i = 0; i < LENGTH(all); i++)
        join(all[i]);
}

static void handler(int signal) {
    (void)signal;
    leaf();
}

static void signalled(void) {
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

static void give_up(void) { exit(3); }
static void exits(void) { give_up(); }

static void stuck(void) {
    say_ready();
    hang();
}

static void crash(void) { raise(SIGKILL); }

static void killed(void) {
    branch();
    crash();
}

static void wait_for(pid_t child) {
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void children(void) {
    pid_t child = fork();
    if (child == 0) {
        branch();
        _exit(0);
    }
    wait_for(child);
    child = fork();
    if (child == 0) {
        execl("/no/such/program", "nothing", NULL);
        leaf();
        execlp(arguments[0], arguments[0], "calls", NULL);
    }
    wait_for(child);
    child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        _exit(0);
    wait_for(child);
    leaf();
}

/* Each further argument is a plugin, and they come to lie at the same address. */
static void plugins(void) {
    for (int i = 2; i < argument_count; i++) {
        void *plugin = dlopen(arguments[i], RTLD_NOW);
        CHECK(plugin != NULL);
        void (*entry)(void) = (void (*)(void))dlsym(plugin, "plugin_entry");
        CHECK(entry != NULL);
        entry();
        CHECK(dlclose(plugin) == 0);
    }
}

MAIN(SCENARIO(calls), SCENARIO(slow_and_quick), SCENARIO(recursion), SCENARIO(jumps),
     SCENARIO(threads), SCENARIO(signalled), SCENARIO(exits), SCENARIO(stuck), SCENARIO(killed),
     SCENARIO(children), SCENARIO(plugins))
