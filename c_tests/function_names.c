/* Hooks that are named after their function, in C99 that is also C++11. */
#include <scopestats.h>

#define PROFILE_FUNCTION SCOPESTATS_SCOPE(__func__)
#define NOTHING

static inline void plain(void) {
    PROFILE_FUNCTION;
    SCOPESTATS_BEGIN(s, __func__);
    SCOPESTATS_COUNT(__func__, 1);
    SCOPESTATS_END(s);
}

#ifdef __cplusplus
namespace ns {
inline int add(int a, int b) {
    SCOPESTATS_SCOPE(__PRETTY_FUNCTION__);
    return a + b;
}

template <class A, class B> struct Pair {
    static void swap(A, B) { SCOPESTATS_SCOPE(__PRETTY_FUNCTION__); }
};

template <class T> void generic(T) { SCOPESTATS_SCOPE_ADVANCED(__FUNCTION__); }
} // namespace ns
#endif

int main(int argc, char **argv) {
#ifdef CHANGING_NAME
    static char buffer[8];
    const char *pointer = argv[0];
    SCOPESTATS_SCOPE(CHANGING_NAME);
#endif
    if (scopestats_init(&argc, argv) != 0)
        return 1;
    plain();
#ifdef __cplusplus
    ns::Pair<int, int>::swap(ns::add(1, 2), 3);
    ns::Pair<int, char>::swap(1, 'a');
    ns::generic(1);
#endif
    { SCOPESTATS_SCOPE(NOTHING); }
    {
        SCOPESTATS_SCOPE("two "
                         "literals");
    }
    return 0;
}
