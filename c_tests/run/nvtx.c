/* Annotated with NVTX's own headers, and with no hook of scopestats. */
#include "../scenario.h"

#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>

static nvtxEventAttributes_t event(int32_t type, nvtxMessageValue_t message) {
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = type,
                                   .message = message};
}

static nvtxEventAttributes_t named(const char *text) {
    return event(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = text});
}

static nvtxEventAttributes_t registered(nvtxStringHandle_t handle) {
    return event(NVTX_MESSAGE_TYPE_REGISTERED, (nvtxMessageValue_t){.registered = handle});
}

static void *finish(void *id) {
    nvtxNameOsThreadW((uint32_t)syscall(SYS_gettid), L"finisher \u00e9");
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void ranges(void) {
    nvtxNameOsThreadA((uint32_t)pthread_self(), "first");
    CHECK(nvtxRangePushA("outer") == 0);
    char reused[16];
    for (int i = 0; i < 4; i++) {
        snprintf(reused, sizeof reused, "layer %d", i % 2);
        CHECK(nvtxRangePushA(reused) == 1);
        CHECK(nvtxRangePop() == 1);
    }
    nvtxRangePushW(L"wide \u00e9\u4e16\U0001F600");
    nvtxMarkA("mark");
    nvtxMarkW(L"mark");
    const nvtxEventAttributes_t mark = named("mark"), inner = named("inner");
    nvtxMarkEx(&mark);
    nvtxRangePushEx(&inner);
    nvtxRangePop();
    nvtxRangePop();
    CHECK(nvtxRangePop() == 0);
    CHECK(nvtxRangePop() < 0);

    const nvtxEventAttributes_t request = named("request");
    nvtxRangeId_t ids[] = {nvtxRangeStartA("request"), nvtxRangeStartW(L"request"),
                           nvtxRangeStartEx(&request)};
    nvtxRangeEnd(ids[0]);
    join(spawn(finish, &ids[1]));
    nvtxRangeEnd(ids[2]);
}

static void domains(void) {
    nvtxDomainHandle_t net = nvtxDomainCreateA("net"), disk = nvtxDomainCreateW(L"disk");
    const nvtxEventAttributes_t send = registered(nvtxDomainRegisterStringA(net, "send"));
    const nvtxEventAttributes_t seek = registered(nvtxDomainRegisterStringW(disk, L"seek"));
    const nvtxEventAttributes_t idle = named("idle");
    /* The two domains' ranges overlap without nesting. */
    CHECK(nvtxDomainRangePushEx(net, &send) == 0);
    CHECK(nvtxDomainRangePushEx(disk, &seek) == 0);
    CHECK(nvtxDomainRangePop(net) == 0);
    CHECK(nvtxDomainRangePop(net) < 0);
    CHECK(nvtxDomainRangePop(disk) == 0);
    nvtxDomainMarkEx(net, &idle);
    nvtxDomainRangeEnd(disk, nvtxDomainRangeStartEx(disk, &idle));
    nvtxNameCategoryA(1, "ignored");
    nvtxDomainDestroy(net);
}

static pthread_barrier_t is_named;

static void *wait_for_name(void *unused) {
    pthread_barrier_wait(&is_named);
    nvtxMarkA("awake");
    return unused;
}

static void other_thread(void) {
    pthread_barrier_init(&is_named, NULL, 2);
    const pthread_t thread = spawn(wait_for_name, NULL);
    nvtxNameOsThreadA((uint32_t)thread, "named by another");
    pthread_barrier_wait(&is_named);
    join(thread);
}

static void deep(void) {
    for (int level = 0; level < 4100; level++)
        CHECK(nvtxRangePushA("level") == level);
    for (int level = 4099; level >= 0; level--)
        CHECK(nvtxRangePop() == level);
}

MAIN(SCENARIO(ranges), SCENARIO(domains), SCENARIO(other_thread), SCENARIO(deep))
