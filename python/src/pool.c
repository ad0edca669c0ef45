/* The hooks of one instance of a pool, and the calls that declare it. */
#include "core.h"

typedef struct {
    PyObject ob_base;
    PyObject *name;
    uint32_t ring;
} Pool;

typedef enum { ALLOC, FREE, RESIZE, FAILED, WAITED } Hook;

/* Each takes its ids first, and then its amounts. */
static const struct {
    const char *name;
    Py_ssize_t ids, amounts;
} signatures[] = {
    [ALLOC] = {"alloc", 1, 1},   [FREE] = {"free", 1, 0},     [RESIZE] = {"resize", 2, 1},
    [FAILED] = {"failed", 0, 1}, [WAITED] = {"waited", 0, 2},
};

static PyObject *record(Hook hook, const Pool *pool, PyObject *const *arguments, Py_ssize_t count) {
    const Py_ssize_t ids = signatures[hook].ids, wanted = ids + signatures[hook].amounts;
    if (check_count(signatures[hook].name, count, wanted, wanted) < 0)
        return NULL;
    uint64_t values[3] = {0};
    for (Py_ssize_t index = 0; index < wanted; index++)
        if ((index < ids ? to_id : to_amount)(arguments[index], &values[index]) < 0)
            return NULL;
    if (!pool->name)
        return raise_error(SCOPESTATS_ERROR_STATE, "the pool's __init__ has not run");
    if (!scopestats_enabled())
        Py_RETURN_NONE;
    scopestats_site *site = site_here(pool->name, POOL_HOOK);
    if (!site || name_thread_once() < 0)
        return NULL;
    switch (hook) {
    case ALLOC:
        scopestats_alloc(site, pool->ring, values[0], values[1]);
        break;
    case FREE:
        scopestats_free(site, pool->ring, values[0]);
        break;
    case RESIZE:
        scopestats_resize(site, pool->ring, values[0], values[1], values[2]);
        break;
    case FAILED:
        scopestats_failed(site, pool->ring, values[0]);
        break;
    case WAITED:
        scopestats_waited(site, pool->ring, values[0], values[1]);
        break;
    }
    Py_RETURN_NONE;
}

#define DEFINE_METHOD(function, hook)                                                              \
    static PyObject *function(const Pool *pool, PyObject *const *arguments, Py_ssize_t count) {    \
        return record(hook, pool, arguments, count);                                               \
    }
DEFINE_METHOD(pool_alloc, ALLOC)
DEFINE_METHOD(pool_free, FREE)
DEFINE_METHOD(pool_resize, RESIZE)
DEFINE_METHOD(pool_failed, FAILED)
DEFINE_METHOD(pool_waited, WAITED)

static PyObject *declare(Pool *pool, PyObject *arguments) {
    const char *name, *unit;
    PyObject *number;
    uint64_t ring;
    if (!PyArg_ParseTuple(arguments, "szO:Pool", &name, &unit, &number) ||
        to_amount(number, &ring) < 0)
        return NULL;
    if (ring > UINT8_MAX)
        return raise_error(SCOPESTATS_ERROR_INPUT, "a ring number must be from 0 to 255");
    if (pool->name)
        return raise_error(SCOPESTATS_ERROR_STATE, "the pool's __init__ has run already");
    if (scopestats_declare(name, SCOPESTATS_POOL, unit) != 0)
        return raise_last_error();
    pool->ring = (uint32_t)ring;
    pool->name = PyUnicode_FromString(name);
    return pool->name ? Py_BuildValue("") : NULL;
}

static PyObject *set_capacity(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    unsigned ring;
    PyObject *number;
    uint64_t capacity;
    if (!PyArg_ParseTuple(arguments, "sIO", &name, &ring, &number) ||
        to_amount(number, &capacity) < 0)
        return NULL;
    return scopestats_set_capacity(name, ring, capacity) ? raise_last_error() : Py_BuildValue("");
}

static PyObject *set_rule(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name, *key, *value;
    if (!PyArg_ParseTuple(arguments, "sss", &name, &key, &value))
        return NULL;
    return scopestats_set_rule(name, key, value) ? raise_last_error() : Py_BuildValue("");
}

static void free_pool(Pool *pool) {
    /* The type is a subclass's, which may use the garbage collector's heap. */
    PyTypeObject *type = Py_TYPE((PyObject *)pool);
    Py_XDECREF(pool->name);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(pool);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"_declare", AS_METHOD(declare), METH_VARARGS, NULL},
    {"alloc", AS_METHOD(pool_alloc), METH_FASTCALL,
     "alloc($self, id, size, /)\n--\n\nRecords a new block. Its id is unique while it is held."},
    {"free", AS_METHOD(pool_free), METH_FASTCALL,
     "free($self, id, /)\n--\n\nRecords that a block is given back, on any thread."},
    {"resize", AS_METHOD(pool_resize), METH_FASTCALL,
     "resize($self, id, new_id, size, /)\n--\n\nRecords a block's new size, and new id."},
    {"failed", AS_METHOD(pool_failed), METH_FASTCALL,
     "failed($self, size, /)\n--\n\nRecords that a request was refused."},
    {"waited", AS_METHOD(pool_waited), METH_FASTCALL,
     "waited($self, size, ns, /)\n--\n\nRecords that a request waited for that many nanoseconds."},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, free_pool}, {Py_tp_methods, methods}, {0}};

static PyMethodDef functions[] = {
    {"set_capacity", set_capacity, METH_VARARGS, NULL},
    {"set_rule", set_rule, METH_VARARGS, NULL},
    {0},
};

int add_pools(PyObject *module) {
    static PyType_Spec spec = {"scopestats._core.PoolHooks", sizeof(Pool), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    return add_type(module, "PoolHooks", &spec) ? PyModule_AddFunctions(module, functions) : -1;
}
