/* --functions: a scope for each call in code that was built with -finstrument-functions. */
#include "adapter.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unwind.h>

EXPORT void __cyg_profile_func_enter(void *function, void *caller);
EXPORT void __cyg_profile_func_exit(void *function, void *caller);
EXPORT void __longjmp_chk(jmp_buf target, int value);

const char *names_socket(void) {
    /* A copy, since a program may overwrite its environment. A socket's path is at most this. */
    static char path[108];
    static atomic_bool is_read;
    if (!is_read) {
        const char *given = getenv("_SCOPESTATS_RUN_NAMES");
        for (size_t at = 0; given != NULL && given[at] != 0 && at < sizeof path - 1; at++)
            path[at] = given[at];
        is_read = true;
    }
    return path[0] != 0 ? path : NULL;
}

/* The functions' sites, in a hash table that needs no lock because a slot keeps its address.
 * Neighbours in the code are neighbours here, so few of its pages are ever touched. */

enum { SLOTS = 1 << 20, MOST_FUNCTIONS = SLOTS / 4 * 3, CODE_PER_SLOT = 16 };

static struct slot {
    _Atomic uintptr_t address;
    /* NULL until it has been named, and again when its object has been unloaded. */
    scopestats_site *_Atomic site;
} slots[SLOTS];

static atomic_size_t slots_taken;

static struct slot *first_slot(uintptr_t address) {
    return &slots[address / CODE_PER_SLOT % SLOTS];
}

static struct slot *slot_after(const struct slot *slot) {
    return &slots[(slot - slots + 1) % SLOTS];
}

/* NULL if the table is full. */
static struct slot *slot_of(uintptr_t address) {
    for (struct slot *slot = first_slot(address);; slot = slot_after(slot)) {
        uintptr_t held = slot->address;
        if (held == 0 && slots_taken >= MOST_FUNCTIONS)
            return NULL;
        if (held == 0 && atomic_compare_exchange_strong(&slot->address, &held, address)) {
            slots_taken++;
            return slot;
        }
        if (held == address)
            return slot;
    }
}

static void forget_sites(uintptr_t start, uintptr_t end) {
    struct slot *slot = first_slot(start);
    for (uintptr_t at = start; at < end || slot->address != 0; at += CODE_PER_SLOT) {
        if (slot->address >= start && slot->address < end)
            slot->site = NULL;
        slot = slot_after(slot);
    }
}

/* Another object may come to lie at the same addresses. */
EXPORT int dlclose(void *handle) {
    find_next();
    const int status = NEXT(dlclose)(handle);
    forget_unloaded(forget_sites);
    return status;
}

/* Each thread's calls that have not returned. */

struct call {
    const void *function;
    /* The function's stack pointer, which an inlined function shares with its caller. */
    uintptr_t stack;
    scopestats_token token;
};

/* Far more than the library records, so that it counts the deeper ones as dropped. */
enum { MOST_CALLS = 1 << 20 };

static struct call no_calls;

static THREAD_LOCAL struct {
    /* The innermost call. `first` is none, and `last` stands for all that have no room. */
    struct call *top, *first, *last;
    size_t without_room;
} calls = {&no_calls, &no_calls, &no_calls, 0};

static inline struct call *push(const void *function, uintptr_t stack) {
    struct call *call = ++calls.top;
    /* From here on, a signal handler's calls go above this one. */
    atomic_signal_fence(memory_order_seq_cst);
    *call = (struct call){function, stack, 0};
    return call;
}

static inline void pop(struct call *top) {
    const scopestats_token token = top->token;
    atomic_signal_fence(memory_order_seq_cst);
    calls.top = top - 1;
    if (token != 0)
        scopestats_end(token, NULL, 0);
}

static void pop_until(const struct call *kept) {
    while (calls.top > kept) {
        calls.without_room = 0;
        pop(calls.top);
    }
}

void end_all_calls(void) { pop_until(calls.first); }

static void at_thread_exit(void *mapping) {
    end_all_calls();
    sigset_t all, kept;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &kept);
    calls.top = calls.first = calls.last = &no_calls;
    pthread_sigmask(SIG_SETMASK, &kept, NULL);
    munmap(mapping, MOST_CALLS * sizeof(struct call));
}

static pthread_key_t thread_exit;
static bool has_thread_exit;

static void create_key(void) {
    has_thread_exit = pthread_key_create(&thread_exit, at_thread_exit) == 0;
}

static void map_calls(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct call *first = mmap(NULL, MOST_CALLS * sizeof *first, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (first == MAP_FAILED)
        return;
    /* One huge page would cost each thread 2 MiB. */
    madvise(first, MOST_CALLS * sizeof *first, MADV_NOHUGEPAGE);
    calls.top = calls.first = first;
    calls.last = first + MOST_CALLS - 1;
    pthread_once(&once, create_key);
    if (has_thread_exit)
        pthread_setspecific(thread_exit, first);
}

/* For the first call of a function, of a thread or of the process. The names come before the run,
 * so that the wait for them is in nobody's time. */
static scopestats_site *prepare(uintptr_t address, struct slot *slot) {
    const int kept_errno = errno;
    int kept_cancel;
    sigset_t all, kept_signals;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &kept_signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &kept_cancel);
    is_busy = true;
    if (calls.first == &no_calls)
        map_calls();
    scopestats_site *site = NULL;
    if (slot != NULL && (site = slot->site) == NULL)
        slot->site = site = name_function(address);
    is_busy = false;
    pthread_setcancelstate(kept_cancel, &kept_cancel);
    pthread_sigmask(SIG_SETMASK, &kept_signals, NULL);
    errno = kept_errno;
    return site;
}

__attribute__((noinline)) static void enter_slowly(void *function, void *caller, uintptr_t stack) {
    if (names_socket() == NULL) {
        if (find_next())
            NEXT(__cyg_profile_func_enter)(function, caller);
        return;
    }
    if (is_busy)
        return;
    struct slot *slot = slot_of((uintptr_t)function);
    scopestats_site *site = slot != NULL ? slot->site : NULL;
    if ((slot != NULL && site == NULL) || calls.first == &no_calls)
        site = prepare((uintptr_t)function, slot);
    /* Without a site, the library counts the scope as dropped. */
    const bool has_scope = site != NO_SITE && is_recording();
    if (calls.last - calls.top > 1) {
        struct call *call = push(function, stack);
        call->token = has_scope ? scopestats_begin(site, 0, NULL, 0) : 0;
        return;
    }
    if (calls.top < calls.last)
        push(NULL, stack);
    calls.without_room++;
    if (has_scope)
        scopestats_end(scopestats_begin(NULL, 0, NULL, 0), NULL, 0);
}

void __cyg_profile_func_enter(void *function, void *caller) {
    const uintptr_t stack = (uintptr_t)__builtin_dwarf_cfa();
    const struct slot *slot = first_slot((uintptr_t)function);
    scopestats_site *site = atomic_load_explicit(&slot->site, memory_order_acquire);
    if (RARELY(atomic_load_explicit(&slot->address, memory_order_relaxed) != (uintptr_t)function ||
               (uintptr_t)site <= (uintptr_t)NO_SITE || calls.top + 1 >= calls.last ||
               !scopestats_enabled())) {
        enter_slowly(function, caller, stack);
        return;
    }
    struct call *call = push(function, stack);
    call->token = scopestats_begin(site, 0, NULL, 0);
}

__attribute__((noinline)) static void exit_slowly(void *function, void *caller) {
    if (names_socket() == NULL) {
        if (find_next())
            NEXT(__cyg_profile_func_exit)(function, caller);
        return;
    }
    if (is_busy)
        return;
    if (calls.without_room > 0) {
        if (--calls.without_room == 0)
            pop_until(calls.last - 1);
        return;
    }
    /* The calls inside it were left in some way that the adapter did not see. */
    const struct call *call = calls.top;
    while (call > calls.first && call->function != function)
        call--;
    if (call > calls.first)
        pop_until(call - 1);
}

void __cyg_profile_func_exit(void *function, void *caller) {
    if (RARELY(calls.top->function != function))
        exit_slowly(function, caller);
    else
        pop(calls.top);
}

/* Jumps and exceptions leave calls without a return. Ending those at once keeps later calls from
 * nesting inside them. */

/* The innermost call that goes on, if the program does so with this stack pointer. */
static const struct call *surviving(uintptr_t stack) {
    const struct call *call = calls.top;
    while (call > calls.first && call->stack < stack)
        call--;
    return call;
}

/* It sets where an exception lands. Clang calls no hook on the way there, nor does C code. */
EXPORT void _Unwind_SetIP(struct _Unwind_Context *context, _Unwind_Ptr address) {
    find_next();
    if (calls.top > calls.first)
        pop_until(surviving(_Unwind_GetCFA(context)));
    NEXT(_Unwind_SetIP)(context, address);
}

/* glibc scrambles the stack pointer in a jmp_buf with a key, which it does not export. */
#if defined(__x86_64__)
#define READ_STACK_POINTER "mov %%rsp, %0"
static uintptr_t keyed_stack(jmp_buf buffer) {
    const uintptr_t word = (uintptr_t)buffer->__jmpbuf[6];
    return word >> 17 | word << 47;
}
#elif defined(__aarch64__)
#define READ_STACK_POINTER "mov %0, sp"
static uintptr_t keyed_stack(jmp_buf buffer) { return buffer->__jmpbuf[13]; }
#endif

__attribute__((noinline)) static void before_jump(jmp_buf target) {
    find_next();
#ifdef READ_STACK_POINTER
    if (calls.top == calls.first)
        return;
    jmp_buf own;
    uintptr_t own_stack;
    (void)_setjmp(own);
    __asm__ volatile(READ_STACK_POINTER : "=r"(own_stack));
    const uintptr_t stack = keyed_stack(target) ^ keyed_stack(own) ^ own_stack;
    const struct call *call = surviving(stack);
    /* A function that calls setjmp is never inlined, so those that are inlined in it are left. */
    while (call > calls.first && call[-1].stack == stack)
        call--;
    pop_until(call);
#endif
}

EXPORT void siglongjmp(sigjmp_buf target, int value) {
    before_jump(target);
    NEXT(siglongjmp)(target, value);
    __builtin_unreachable();
}

void __longjmp_chk(jmp_buf target, int value) {
    before_jump(target);
    NEXT(__longjmp_chk)(target, value);
    __builtin_unreachable();
}

/* In glibc the three are one function. */
EXPORT void longjmp(jmp_buf target, int value) { siglongjmp(target, value); }
EXPORT void _longjmp(jmp_buf target, int value) { siglongjmp(target, value); }
