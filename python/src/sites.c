/* Finds the library's site for a name and a place in Python's source. */
#include "core.h"

/* A site is never freed, so names made from data must not make them without end. */
#define MAX_NAMES 65536
#define OTHER_NAME "<other>"

/* Working out a line takes longer than the hooks do, so the latest sites are also kept by the
 * instruction that asked for them. An entry owns its objects, so their addresses stay unique. */
#define RECENT_BITS 14
typedef struct {
    PyObject *name, *code;
    int instruction;
    Use use;
    scopestats_site *site;
} Recent;

static Recent recent[1 << RECENT_BITS];
/* By (name, file, line, use). */
static PyObject *known;
static PyObject *f_lasti;

int init_sites(void) {
    known = PyDict_New();
    f_lasti = PyUnicode_InternFromString("f_lasti");
    return known && f_lasti ? 0 : -1;
}

static scopestats_site *register_site(const char *name, const char *file, unsigned line, Use use) {
    const uint32_t level = use == ADVANCED_SCOPE ? SCOPESTATS_ADVANCED : SCOPESTATS_BASIC;
    scopestats_site *site = scopestats_site_register(NULL, name, file, line, level);
    if (!site)
        raise_last_error();
    return site;
}

static scopestats_site *site_past_the_limit(Use use) {
    static int has_warned;
    if (!has_warned) {
        has_warned = 1;
        if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                             "scopestats has made %d sites, and counts further ones as '%s'; "
                             "put text that varies into scopestats.tag(), not into names",
                             MAX_NAMES, OTHER_NAME) < 0)
            return NULL;
    }
    return register_site(OTHER_NAME, NULL, 0, use);
}

static scopestats_site *add_site(PyObject *key, PyObject *name, PyObject *file, unsigned line,
                                 Use use) {
    /* A pool has few names, and its records would be lost under another. */
    static int scopes, counters;
    int *made = use == POOL_HOOK ? NULL : use == COUNTER ? &counters : &scopes;
    if (made && *made >= MAX_NAMES)
        return site_past_the_limit(use);

    PyObject *name_bytes = to_bytes(name);
    PyObject *file_bytes = name_bytes && file != Py_None ? to_bytes(file) : NULL;
    scopestats_site *site = NULL;
    if (name_bytes && (file_bytes || file == Py_None))
        site = register_site(PyBytes_AsString(name_bytes),
                             file_bytes ? PyBytes_AsString(file_bytes) : NULL, line, use);
    PyObject *address = site ? PyLong_FromVoidPtr(site) : NULL;
    if (!address || PyDict_SetItem(known, key, address) < 0)
        site = NULL;
    else if (made)
        ++*made;
    Py_XDECREF(address);
    Py_XDECREF(file_bytes);
    Py_XDECREF(name_bytes);
    return site;
}

scopestats_site *site_at(PyObject *name, PyObject *file, unsigned line, Use use) {
    PyObject *key = Py_BuildValue("(OOIi)", name, file, line, (int)use);
    if (!key)
        return NULL;
    PyObject *address = PyDict_GetItem(known, key);
    scopestats_site *site =
        address ? PyLong_AsVoidPtr(address) : add_site(key, name, file, line, use);
    Py_DECREF(key);
    return site;
}

static scopestats_site *site_in(PyFrameObject *frame, PyObject *code, PyObject *name, Use use) {
    if (!frame)
        return site_at(name, Py_None, 0, use);
    const int line = PyFrame_GetLineNumber(frame);
    PyObject *file = PyObject_GetAttrString(code, "co_filename");
    scopestats_site *site = file ? site_at(name, file, line < 0 ? 0 : (unsigned)line, use) : NULL;
    Py_XDECREF(file);
    return site;
}

static Recent *entry_for(PyObject *name, const PyObject *code, int instruction) {
    const uint64_t key = (uint64_t)PyObject_Hash(name) + (uintptr_t)code + (uint64_t)instruction;
    return &recent[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
}

static void remember(Recent *entry, Recent fresh) {
    const Recent old = *entry;
    Py_INCREF(fresh.name);
    Py_XINCREF(fresh.code);
    *entry = fresh;
    /* Last, since freeing code may run a callback that comes back here. */
    Py_XDECREF(old.name);
    Py_XDECREF(old.code);
}

scopestats_site *site_here(PyObject *name, Use use) {
    PyFrameObject *frame = use == COUNTER ? NULL : PyEval_GetFrame();
    PyObject *code = NULL;
    int instruction = 0;
    if (frame) {
        PyObject *offset = PyObject_GetAttr((PyObject *)frame, f_lasti);
        if (!offset)
            return NULL;
        instruction = (int)PyLong_AsLong(offset);
        Py_DECREF(offset);
        code = (PyObject *)PyFrame_GetCode(frame);
        /* The running frame keeps it alive. */
        Py_DECREF(code);
    }
    Recent *entry = entry_for(name, code, instruction);
    if (entry->site && entry->code == code && entry->instruction == instruction &&
        entry->use == use && (entry->name == name || PyUnicode_Compare(entry->name, name) == 0))
        return entry->site;

    scopestats_site *site = site_in(frame, code, name, use);
    if (site)
        remember(entry, (Recent){name, code, instruction, use, site});
    return site;
}
