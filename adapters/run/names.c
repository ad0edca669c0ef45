/* Names functions. The command reads each object's symbols and lines, and sends them as a table, so
 * the program needs no reader of DWARF and no demangler. crates/cli/src/run/names.rs is the other
 * end. Nothing here takes a lock, which a fork could leave taken. */
#include "adapter.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* An object's functions, by rising address. `name` and `file` are offsets from its start, and an
 * empty name asks for no scope. */
struct table {
    uint32_t size, count;
    struct function {
        uint64_t address;
        uint32_t name, file, line, unused;
    } functions[];
};

enum request { IF_INSTRUMENTED = 'i', ALWAYS = 'a' };

struct place {
    uintptr_t base, start, end;
    /* The loader's, so it lasts as long as the object. It is empty for the program. */
    const char *path;
    uint64_t path_hash;
};

enum { MOST_OBJECTS = 4096 };
enum state { FREE, CHANGING, READY };

static struct object {
    _Atomic enum state state;
    struct place place;
    /* NULL if the command has not answered. */
    struct table *table;
} objects[MOST_OBJECTS];

static bool receive(int from, void *bytes, size_t size) {
    /* With signals blocked, only a stop of the process ends the wait early. */
    for (ssize_t got = 0; size > 0; size -= (size_t)got, bytes = (char *)bytes + got) {
        if ((got = recv(from, bytes, size, MSG_WAITALL)) <= 0)
            return false;
    }
    return true;
}

static struct table *receive_table(int from) {
    struct table head;
    if (!receive(from, &head, sizeof head))
        return NULL;
    struct table *table =
        mmap(NULL, head.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return NULL;
    *table = head;
    if (receive(from, table->functions, head.size - sizeof head))
        return table;
    munmap(table, head.size);
    return NULL;
}

static bool send_all(int to, const char *bytes, size_t size) {
    return send(to, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool send_path(int to, const char *path) {
    char start[PATH_MAX];
    if (path[0] == 0) {
        const ssize_t length = readlink("/proc/self/exe", start, sizeof start);
        return length > 0 && send_all(to, start, (size_t)length);
    }
    const bool has_start =
        path[0] == '/' || (getcwd(start, sizeof start) != NULL &&
                           send_all(to, start, strlen(start)) && send_all(to, "/", 1));
    return has_start && send_all(to, path, strlen(path));
}

/* A connection for each request leaves no descriptor in the program. */
static struct table *ask(enum request request, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, names_socket(), sizeof address.sun_path);
    const int command = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (command < 0)
        return NULL;
    const bool has_asked = connect(command, (struct sockaddr *)&address, sizeof address) == 0 &&
                           send_all(command, &(char){(char)request}, 1) &&
                           send_path(command, path) && shutdown(command, SHUT_WR) == 0;
    struct table *table = has_asked ? receive_table(command) : NULL;
    close(command);
    return table;
}

struct search {
    /* The object that has this address, or else the next one above it. */
    uintptr_t address;
    struct place found;
};

static int consider(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    struct place place = {object->dlpi_addr, UINTPTR_MAX, 0, object->dlpi_name, 0};
    for (size_t at = 0; at < object->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[at];
        const uintptr_t start = place.base + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            place.start = start < place.start ? start : place.start;
            place.end = end > place.end ? end : place.end;
        }
    }
    if (place.end > search->address && place.start < search->found.start) {
        place.path_hash = hash_of(place.path);
        search->found = place;
    }
    return 0;
}

/* Its `end` is 0 if there is none. */
static struct place place_from(uintptr_t address) {
    struct search search = {address, {.start = UINTPTR_MAX}};
    dl_iterate_phdr(consider, &search);
    return search.found;
}

static bool has(const struct place *place, uintptr_t address) {
    return address >= place->start && address < place->end;
}

static atomic_size_t objects_used;

/* Two threads may add the same object, which does no harm. NULL if there is no room. */
static const struct object *add_object(struct place place, struct table *table) {
    for (size_t at = 0; at < MOST_OBJECTS; at++) {
        struct object *object = &objects[at];
        if (!atomic_compare_exchange_strong(&object->state, &(enum state){FREE}, CHANGING))
            continue;
        object->place = place;
        object->table = table;
        object->state = READY;
        size_t used = objects_used;
        while (used <= at && !atomic_compare_exchange_weak(&objects_used, &used, at + 1)) {
        }
        return object;
    }
    if (table != NULL)
        munmap(table, table->size);
    return NULL;
}

/* At the process's first call no scope is open, so the wait for these adds to none. */
static void add_instrumented_objects(void) {
    for (struct place place = place_from(0); place.end != 0; place = place_from(place.end)) {
        struct table *table = ask(IF_INSTRUMENTED, place.path);
        if (table != NULL)
            add_object(place, table);
    }
}

static const struct object *object_with(uintptr_t address) {
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_begun))
        add_instrumented_objects();
    for (const struct object *object = objects; object < objects + objects_used; object++) {
        if (object->state == READY && has(&object->place, address))
            return object;
    }
    const struct place place = place_from(address);
    return has(&place, address) ? add_object(place, ask(ALWAYS, place.path)) : NULL;
}

static const struct function *function_at(const struct table *table, uint64_t address) {
    size_t low = 0, high = table != NULL ? table->count : 0;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (table->functions[middle].address == address)
            return &table->functions[middle];
        if (table->functions[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

scopestats_site *name_function(uintptr_t address) {
    const struct object *object = object_with(address);
    const char *path = "";
    if (object != NULL) {
        address -= object->place.base;
        path = object->place.path[0] != 0 ? object->place.path : program_invocation_name;
        const struct function *function = function_at(object->table, address);
        const char *text = (const char *)object->table;
        if (function != NULL && text[function->name] == 0)
            return NO_SITE;
        if (function != NULL)
            return scopestats_site_register(NULL, text + function->name, text + function->file,
                                            function->line, SCOPESTATS_BASIC);
    }
    char name[NAME_MAX + 32];
    snprintf(name, sizeof name, "%.*s+0x%" PRIxPTR, NAME_MAX, basename(path), address);
    return scopestats_site_register(NULL, name, path, 0, SCOPESTATS_BASIC);
}

void forget_unloaded(void (*forget)(uintptr_t start, uintptr_t end)) {
    for (struct object *object = objects; object < objects + objects_used; object++) {
        if (object->state != READY)
            continue;
        const struct place was = object->place, now = place_from(was.start);
        if ((now.start == was.start && now.end == was.end && now.path_hash == was.path_hash) ||
            !atomic_compare_exchange_strong(&object->state, &(enum state){READY}, CHANGING))
            continue;
        forget(was.start, was.end);
        if (object->table != NULL)
            munmap(object->table, object->table->size);
        object->state = FREE;
    }
}
