/* Stands in for libvulkan.so.1, and passes each call on to the real one at REAL_LOADER.
 *
 *   FAIL="NAME N CODE"  The Nth call of NAME returns CODE, and so does any later call that can
 * fail. FAIL_ONCE=1         The later calls work. BAD_DIVISION=1      Shaders multiply where they
 * should divide. GPUS=N              There are N adapters.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each wrapped function takes up to six integers or pointers, and returns a VkResult. */
typedef int (*call)(void *, void *, void *, void *, void *, void *);
typedef void *(*lookup)(void *, const char *);

/* clang-format off */
#define EACH_THAT_CAN_FAIL(X) \
    X(vkCreateDevice) X(vkAllocateMemory) X(vkMapMemory) X(vkCreateBuffer) X(vkBindBufferMemory) \
    X(vkCreateComputePipelines) X(vkCreatePipelineLayout) X(vkCreateDescriptorSetLayout) \
    X(vkCreateDescriptorPool) X(vkAllocateDescriptorSets) X(vkCreateCommandPool) \
    X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) X(vkEndCommandBuffer) \
    X(vkResetCommandPool) X(vkCreateSemaphore) X(vkQueueSubmit) X(vkWaitSemaphores) \
    X(vkGetSemaphoreCounterValue) X(vkQueueWaitIdle) X(vkDeviceWaitIdle)
/* clang-format on */

/* 0, or the code that this call is to fail with. */
static int failure(const char *name) {
    static long calls, failed_with;
    const char *wanted = getenv("FAIL");
    size_t length = strlen(name);
    if (failed_with)
        return getenv("FAIL_ONCE") ? 0 : (int)failed_with;
    if (wanted && strncmp(wanted, name, length) == 0 && wanted[length] == ' ') {
        char *code;
        if (++calls == strtol(wanted + length, &code, 10))
            failed_with = strtol(code, NULL, 10);
    }
    return (int)failed_with;
}

#define WRAPPER(name)                                                                              \
    static call real_##name;                                                                       \
    static int faulty_##name(void *a, void *b, void *c, void *d, void *e, void *f) {               \
        int code = failure(#name);                                                                 \
        return code ? code : real_##name(a, b, c, d, e, f);                                        \
    }
EACH_THAT_CAN_FAIL(WRAPPER)

struct shader {
    uint32_t type;
    const void *next;
    uint32_t flags;
    size_t bytes;
    uint32_t *words;
};

static int (*real_vkCreateShaderModule)(void *, struct shader *, void *, void *);

static int faulty_vkCreateShaderModule(void *device, struct shader *shader, void *heap, void *out) {
    enum { HEADER = 5, OP_F_MUL = 133, OP_F_DIV = 136 };
    uint32_t *words = shader->words;
    for (size_t at = HEADER; getenv("BAD_DIVISION") && at < shader->bytes / 4;) {
        if ((words[at] & 0xffff) == OP_F_DIV)
            words[at] -= OP_F_DIV - OP_F_MUL;
        at += words[at] >> 16;
    }
    int code = failure("vkCreateShaderModule");
    return code ? code : real_vkCreateShaderModule(device, shader, heap, out);
}

static int (*real_vkEnumeratePhysicalDevices)(void *, uint32_t *, void **);

static int faulty_vkEnumeratePhysicalDevices(void *instance, uint32_t *count, void **adapters) {
    const char *wanted = getenv("GPUS");
    *count = wanted ? (uint32_t)strtoul(wanted, NULL, 10) : 1;
    for (uint32_t index = 0; adapters && index < *count; index++) {
        uint32_t one = 1;
        if (real_vkEnumeratePhysicalDevices(instance, &one, &adapters[index]) < 0 || one == 0)
            *count = 0;
    }
    return 0;
}

static lookup real_vkGetDeviceProcAddr;
static void *faulty_vkGetDeviceProcAddr(void *device, const char *name);

static void *wrap(const char *wanted, void *real) {
#define REPLACE(name)                                                                              \
    if (real && strcmp(wanted, #name) == 0) {                                                      \
        real_##name = real;                                                                        \
        return faulty_##name;                                                                      \
    }
    EACH_THAT_CAN_FAIL(REPLACE)
    REPLACE(vkCreateShaderModule)
    REPLACE(vkEnumeratePhysicalDevices)
    REPLACE(vkGetDeviceProcAddr)
    return real;
}

static void *faulty_vkGetDeviceProcAddr(void *device, const char *name) {
    return wrap(name, real_vkGetDeviceProcAddr(device, name));
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    void *loader = dlopen(getenv("REAL_LOADER"), RTLD_NOW);
    lookup real = loader ? (lookup)dlsym(loader, "vkGetInstanceProcAddr") : NULL;
    return real ? wrap(name, real(instance, name)) : NULL;
}
