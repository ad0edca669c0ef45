/* --nvtx: NVTX's ranges, marks and threads' names. Each copy of NVTX in the program calls the last
 * function here, and has it fill in a table of callbacks. The numbers and layouts are those of
 * NVTX's binary interface, which the tests check against its own headers. */
#include "adapter.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wchar.h>

enum message_type { NO_MESSAGE, NARROW, WIDE, REGISTERED };

struct attributes {
    uint16_t version, size;
    uint32_t category, colour_type, colour, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

/* A site lasts as long as the process, so one serves as the handle of a domain or a string. */
typedef scopestats_site domain;

enum { MOST_NAME_BYTES = 1024, MOST_THREAD_NAME_BYTES = 64 };

struct name {
    char text[MOST_NAME_BYTES + 1];
    size_t length;
};

static void append(struct name *name, const char *text) {
    const size_t length = strnlen(text, MOST_NAME_BYTES - name->length);
    memcpy(name->text + name->length, text, length);
    name->text[name->length += length] = 0;
}

/* As UTF-8. The C library's conversions go by the program's locale, which may have none. */
static void append_wide(struct name *name, const wchar_t *text) {
    static const unsigned char FIRST_BYTE[] = {0, 0xc0, 0xe0, 0xf0};
    for (; *text != 0 && name->length < MOST_NAME_BYTES; text++) {
        uint32_t code = (uint32_t)*text <= 0x10ffff ? (uint32_t)*text : 0xfffd;
        const int last = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        char bytes[5] = "";
        for (int at = last; at > 0; at--, code >>= 6)
            bytes[at] = (char)(0x80 | (code & 0x3f));
        bytes[0] = (char)(FIRST_BYTE[last] | code);
        append(name, bytes);
    }
}

/* Registering takes a lock and system calls, so the latest sites are kept by their names. */
static scopestats_site *site_named(const char *name) {
    static scopestats_site *_Atomic latest[1 << 14];
    scopestats_site *_Atomic *kept = &latest[hash_of(name) % COUNT_OF(latest)];
    scopestats_site *site = *kept;
    if (site == NULL || strcmp(site->name, name) != 0)
        *kept = site = scopestats_site_register(NULL, name, "nvtx", 0, SCOPESTATS_BASIC);
    return site;
}

static scopestats_site *site_of(const domain *in, int32_t type, const void *message) {
    if (type == REGISTERED && message != NULL)
        return (scopestats_site *)message;
    struct name name;
    name.length = 0;
    append(&name, in != NULL ? in->name : "");
    append(&name, in != NULL ? ":" : "");
    if (type == NARROW && message != NULL)
        append(&name, message);
    else if (type == WIDE && message != NULL)
        append_wide(&name, message);
    return site_named(name.text);
}

static scopestats_site *site_with(const domain *in, const struct attributes *event) {
    const bool has_message = event != NULL && event->size >= sizeof *event;
    return has_message ? site_of(in, event->message_type, event->message)
                       : site_of(in, NO_MESSAGE, NULL);
}

/* Only a thread itself can give the library its name, so another's waits for its next call. */

static struct {
    _Atomic uint32_t thread;
    const scopestats_site *_Atomic name;
} names_given[1024];

static atomic_size_t names_count;
static THREAD_LOCAL size_t names_seen;

static void take_name(void) {
    /* Programs give either of a thread's ids. */
    const uint32_t ids[] = {(uint32_t)syscall(SYS_gettid), (uint32_t)pthread_self()};
    const size_t count = names_count, kept = COUNT_OF(names_given);
    const scopestats_site *name = NULL;
    for (size_t at = count - names_seen > kept ? count - kept : names_seen; at < count; at++) {
        uint32_t thread = names_given[at % kept].thread;
        /* A later thread may get the same id. */
        if ((thread == ids[0] || thread == ids[1]) &&
            atomic_compare_exchange_strong(&names_given[at % kept].thread, &thread, 0))
            name = names_given[at % kept].name;
    }
    names_seen = count;
    if (name != NULL) {
        char cut[MOST_THREAD_NAME_BYTES + 1] = "";
        memcpy(cut, name->name, strnlen(name->name, MOST_THREAD_NAME_BYTES));
        scopestats_thread_name_(cut);
    }
}

static void name_thread(uint32_t thread, const scopestats_site *name) {
    static atomic_size_t claimed;
    const size_t at = claimed++ % COUNT_OF(names_given);
    names_given[at].name = name;
    names_given[at].thread = thread;
    names_count++;
    /* Another thread's name may have been counted before it was there. */
    names_seen = 0;
    take_name();
}

static void before_event(void) {
    is_recording();
    if (RARELY(atomic_load_explicit(&names_count, memory_order_relaxed) != names_seen))
        take_name();
}

static void mark(scopestats_site *site) {
    before_event();
    scopestats_end(scopestats_begin(site, 0, NULL, 0), NULL, 0);
}

static uint64_t start(scopestats_site *site) {
    /* Clear of the ids of the program's own spans, and still exact as a JSON number. */
    static _Atomic uint64_t last_id = (uint64_t)1 << 52;
    const uint64_t id = ++last_id;
    before_event();
    scopestats_span_begin(site, id, 0, SCOPESTATS_NOW);
    return id;
}

static void end(uint64_t id) {
    before_event();
    if (id != 0)
        scopestats_span_end(NULL, id, SCOPESTATS_NOW);
}

/* Each domain has a stack of its own in NVTX. Here they share one, as scopes do. */

enum { MOST_RANGES = 4096 };

struct range {
    const domain *in;
    /* A token, or a span's id. */
    uint64_t handle;
    /* In its domain, or -1 once it has been popped. */
    int level;
};

static THREAD_LOCAL struct {
    /* Not in the thread itself, where it would take from every thread's stack. */
    struct range *open;
    int count, without_room;
} ranges;

static pthread_key_t thread_exit;

static void at_thread_exit(void *open) {
    ranges.open = NULL;
    ranges.count = 0;
    NEXT(free)(open);
}

static bool has_room(void) {
    if (ranges.open == NULL && (ranges.open = NEXT(malloc)(MOST_RANGES * sizeof *ranges.open)))
        pthread_setspecific(thread_exit, ranges.open);
    return ranges.open != NULL && ranges.count < MOST_RANGES && ranges.without_room == 0;
}

/* A helper function may push a range and return, and the end of its scope would end that too. */
static bool are_spans(void) { return names_socket() != NULL; }

static struct range *innermost(const domain *in) {
    for (int at = ranges.count - 1; at >= 0; at--) {
        if (ranges.open[at].in == in && ranges.open[at].level >= 0)
            return &ranges.open[at];
    }
    return NULL;
}

static int push(const domain *in, scopestats_site *site) {
    const struct range *outer = innermost(in);
    const int level = outer != NULL ? outer->level + 1 : 0;
    if (!has_room()) {
        /* Without a site, the library counts the scope as dropped. */
        mark(NULL);
        return level + ranges.without_room++;
    }
    before_event();
    const uint64_t handle = are_spans() ? start(site) : scopestats_begin(site, 0, NULL, 0);
    ranges.open[ranges.count++] = (struct range){in, handle, level};
    return level;
}

static int pop(const domain *in) {
    struct range *range = innermost(in);
    const int level = range != NULL ? range->level : -1;
    if (ranges.without_room > 0)
        return level + ranges.without_room--;
    if (range == NULL)
        return level;
    range->level = -1;
    if (are_spans())
        end(range->handle);
    else
        before_event();
    /* A scope that has another domain's range open inside it ends with that one. */
    while (ranges.count > 0 && ranges.open[ranges.count - 1].level < 0) {
        range = &ranges.open[--ranges.count];
        if (!are_spans())
            scopestats_end(range->handle, NULL, 0);
    }
    return level;
}

/* The callbacks. */

static void mark_in(domain *in, const struct attributes *event) { mark(site_with(in, event)); }
static void mark_ex(const struct attributes *event) { mark_in(NULL, event); }
static void mark_a(const char *text) { mark(site_of(NULL, NARROW, text)); }
static void mark_w(const wchar_t *text) { mark(site_of(NULL, WIDE, text)); }

static uint64_t start_in(domain *in, const struct attributes *event) {
    return start(site_with(in, event));
}
static uint64_t start_ex(const struct attributes *event) { return start_in(NULL, event); }
static uint64_t start_a(const char *text) { return start(site_of(NULL, NARROW, text)); }
static uint64_t start_w(const wchar_t *text) { return start(site_of(NULL, WIDE, text)); }
static void end_in(__attribute__((unused)) domain *in, uint64_t id) { end(id); }

static int push_in(domain *in, const struct attributes *event) {
    return push(in, site_with(in, event));
}
static int push_ex(const struct attributes *event) { return push_in(NULL, event); }
static int push_a(const char *text) { return push(NULL, site_of(NULL, NARROW, text)); }
static int push_w(const wchar_t *text) { return push(NULL, site_of(NULL, WIDE, text)); }
static int pop_default(void) { return pop(NULL); }

static scopestats_site *string_a(domain *in, const char *text) { return site_of(in, NARROW, text); }
static scopestats_site *string_w(domain *in, const wchar_t *text) {
    return site_of(in, WIDE, text);
}
static domain *domain_a(const char *name) { return string_a(NULL, name); }
static domain *domain_w(const wchar_t *name) { return string_w(NULL, name); }

static void thread_a(uint32_t id, const char *name) { name_thread(id, string_a(NULL, name)); }
static void thread_w(uint32_t id, const wchar_t *name) { name_thread(id, string_w(NULL, name)); }

typedef void (*callback)(void);

/* By NVTX's numbers. The calls that are left out do nothing. */
static const callback CORE[] = {
    [1] = (callback)mark_ex,   [2] = (callback)mark_a,       [3] = (callback)mark_w,
    [4] = (callback)start_ex,  [5] = (callback)start_a,      [6] = (callback)start_w,
    [7] = (callback)end,       [8] = (callback)push_ex,      [9] = (callback)push_a,
    [10] = (callback)push_w,   [11] = (callback)pop_default, [14] = (callback)thread_a,
    [15] = (callback)thread_w,
};

static const callback DOMAINS[] = {
    [1] = (callback)mark_in,   [2] = (callback)start_in,  [3] = (callback)end_in,
    [4] = (callback)push_in,   [5] = (callback)pop,       [10] = (callback)string_a,
    [11] = (callback)string_w, [12] = (callback)domain_a, [13] = (callback)domain_w,
};

enum { CALLBACKS_TABLE = 1, CORE_MODULE = 1, DOMAINS_MODULE = 5 };

struct callbacks_table {
    size_t size;
    int (*get_module)(int module, callback ***slots, unsigned *count);
};

static bool fill(const struct callbacks_table *table, int module, const callback *own,
                 size_t size) {
    callback **slots = NULL;
    unsigned count = 0;
    if (!table->get_module(module, &slots, &count))
        return false;
    for (size_t at = 0; at < size && at < count; at++) {
        if (own[at] != NULL && slots[at] != NULL)
            *slots[at] = own[at];
    }
    return true;
}

static bool is_prepared;

static void prepare(void) {
    is_prepared = find_next() && pthread_key_create(&thread_exit, at_thread_exit) == 0;
}

EXPORT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id)) {
    const struct callbacks_table *table = get_table(CALLBACKS_TABLE);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    if (!is_prepared || table == NULL || table->size < sizeof *table)
        return 0;
    fill(table, DOMAINS_MODULE, DOMAINS, COUNT_OF(DOMAINS));
    return fill(table, CORE_MODULE, CORE, COUNT_OF(CORE));
}
