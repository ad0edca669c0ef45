#include <scopestats.hpp>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

int main(int argc, char **argv) {
    scopestats::Profile profile(argc, argv); // on with --enable-scope-stats
    if (!profile.error().empty())
        std::fprintf(stderr, "%s\n", profile.error().c_str());
    std::vector<int> numbers(100000);
    for (int round = 0; round < 10; round++) {
        SCOPESTATS_SCOPE("round");
        std::iota(numbers.rbegin(), numbers.rend(), round);
        SCOPESTATS_SCOPE("sort");
        std::sort(numbers.begin(), numbers.end());
    }
}
