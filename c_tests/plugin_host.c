/* Knows nothing of scopestats. Loads and unloads a plugin while a thread that used it lives on. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *use_plugin(void *path) {
    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        int (*work)(void) = NULL;
        *(void **)&work = plugin ? dlsym(plugin, "plugin_work") : NULL;
        if (work == NULL || work() != 0 || dlclose(plugin) != 0) {
            fprintf(stderr, "the plugin failed: %s\n", dlerror());
            exit(1);
        }
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    if (argc != 2 || pthread_create(&thread, NULL, use_plugin, argv[1]) != 0)
        return 1;
    pthread_join(thread, NULL);
    use_plugin(argv[1]);
    usleep(50000);
    return 0;
}
