#include <dlfcn.h>
#include <err.h>

int main(void) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    if (!plugin)
        errx(1, "%s", dlerror());
    int (*work)(void) = (int (*)(void))dlsym(plugin, "work");
    return work();
}
