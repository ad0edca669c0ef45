/* Finds the functions that the program would call without the adapter. */
#include "adapter.h"

#include <dlfcn.h>

#define DEFINE_NEXT(name) void *_Atomic next_##name;
EACH_HIDDEN(DEFINE_NEXT)

static atomic_bool are_found;
/* Volatile, since the compiler takes dlsym for a function that can't call back. */
static THREAD_LOCAL volatile bool is_searching;

/* All at once, because dlsym may not be called in a signal handler or after vfork. */
bool find_next(void) {
    if (are_found)
        return true;
    /* Before glibc 2.34, dlsym calls calloc, and does without if that fails. */
    if (is_searching)
        return false;
    is_searching = true;
#define FIND_NEXT(name) next_##name = dlsym(RTLD_NEXT, #name);
    EACH_HIDDEN(FIND_NEXT)
    is_searching = false;
    are_found = true;
    return true;
}
