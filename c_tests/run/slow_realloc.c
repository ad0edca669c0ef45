/* An allocator whose realloc dawdles after its work, while other threads take what it has freed. */
#include <sched.h>
#include <stddef.h>

void *__libc_realloc(void *, size_t);

void *realloc(void *old, size_t size) {
    static _Thread_local __attribute__((tls_model("initial-exec"))) unsigned calls;
    void *block = __libc_realloc(old, size);
    if (++calls % 200 == 0)
        sched_yield();
    return block;
}
