#include <scopestats.h>
#include <stdio.h>

int work(void) {
    if (scopestats_init(NULL, NULL) != 0) {
        fprintf(stderr, "%s\n", scopestats_last_error());
        return 1;
    }
    SCOPESTATS_SCOPE("work");
    puts(scopestats_version());
    return 0;
}
