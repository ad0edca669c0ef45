/* scope(), and the object that it gives to a `with` statement. */
#include "core.h"

#include <pthread.h>
#include <structmember.h>

/* Python has called objects in this way since 3.9, but the limited headers name it only from 3.12.
 */
#define HAVE_VECTORCALL (1UL << 11)
#define COUNT_OF(count_and_flag) ((count_and_flag) & (SIZE_MAX >> 1))

typedef struct {
    pthread_t thread;
    scopestats_token token;
} Block;

typedef struct Scope {
    PyObject ob_base;
    PyObject *(*vectorcall)(struct Scope *, PyObject *const *, size_t, PyObject *);
    PyObject *name;
    Use use;
    /* Found only once profiling is on. */
    scopestats_site *site;
    /* The blocks that are inside it. An object that is kept may be entered by several threads, or
     * again by one; otherwise `first` is enough. */
    Block *blocks, first;
    size_t open, room;
} Scope;

static PyTypeObject *scope_type;

static PyObject *call(Scope *scope, PyObject *const *arguments, size_t count, PyObject *keywords);

static Scope *new_scope(PyObject *name, int is_advanced) {
    Scope *scope = PyObject_New(Scope, scope_type);
    if (!scope)
        return NULL;
    scope->vectorcall = call;
    scope->use = is_advanced ? ADVANCED_SCOPE : BASIC_SCOPE;
    scope->site = NULL;
    scope->blocks = &scope->first;
    scope->open = 0;
    scope->room = 1;
    scope->name = to_name(name);
    if (!scope->name)
        Py_CLEAR(scope);
    return scope;
}

static void free_scope(Scope *scope) {
    if (scope->blocks != &scope->first)
        PyMem_Free(scope->blocks);
    Py_XDECREF(scope->name);
    PyObject_Free(scope);
    Py_DECREF(scope_type);
}

static int grow(Scope *scope) {
    Block *old = scope->blocks == &scope->first ? NULL : scope->blocks;
    Block *blocks = PyMem_Realloc(old, 2 * scope->room * sizeof(Block));
    if (!blocks) {
        PyErr_NoMemory();
        return -1;
    }
    if (!old)
        blocks[0] = scope->first;
    scope->blocks = blocks;
    scope->room *= 2;
    return 0;
}

static PyObject *enter(Scope *scope, PyObject *Py_UNUSED(nothing)) {
    const int is_on = scopestats_enabled();
    if (is_on && name_thread_once() < 0)
        return NULL;
    if (is_on && !scope->site)
        scope->site = site_here(scope->name, scope->use);
    if ((is_on && !scope->site) || (scope->open == scope->room && grow(scope) < 0))
        return NULL;
    Block *block = &scope->blocks[scope->open++];
    block->thread = pthread_self();
    block->token = is_on ? scopestats_begin(scope->site, 0, NULL, 0) : 0;
    Py_RETURN_NONE;
}

/* This thread's innermost block. A generator may have moved to another thread, which has none. */
static scopestats_token take_token(Scope *scope) {
    const size_t last = --scope->open;
    for (size_t index = last + 1; last > 0 && index-- > 0;) {
        const Block block = scope->blocks[index];
        if (pthread_equal(block.thread, pthread_self())) {
            for (; index < last; index++)
                scope->blocks[index] = scope->blocks[index + 1];
            return block.token;
        }
    }
    return scope->blocks[last].token;
}

static PyObject *leave(Scope *scope, PyObject *const *Py_UNUSED(exception),
                       Py_ssize_t Py_UNUSED(count)) {
    const scopestats_token token = scope->open ? take_token(scope) : 0;
    SCOPESTATS_END(token);
    Py_RETURN_NONE;
}

static PyObject *decorate(PyObject *function, PyObject *name, int is_advanced) {
    return call_python("scopestats._decorators", "in_scope", "(OOO)", function, name,
                       is_advanced ? Py_True : Py_False);
}

/* A scope stands in for its own __enter__ and __exit__, as `unbound.c` explains. The number of
 * arguments tells those from its use as a decorator. */
static PyObject *call(Scope *scope, PyObject *const *arguments, size_t count, PyObject *keywords) {
    switch (keywords && PyTuple_Size(keywords) ? SIZE_MAX : COUNT_OF(count)) {
    case 0:
        return enter(scope, NULL);
    case 3:
        return leave(scope, NULL, 0);
    case 1:
        return decorate(arguments[0], scope->name, scope->use == ADVANCED_SCOPE);
    default:
        return PyErr_Format(PyExc_TypeError, "a scope takes one function to decorate");
    }
}

static PyObject *call_with_tuple(Scope *scope, PyObject *tuple, PyObject *keywords) {
    PyObject *first = PyTuple_Size(tuple) ? PyTuple_GetItem(tuple, 0) : NULL;
    const int has_keywords = keywords && PyDict_Size(keywords);
    return call(scope, &first, has_keywords ? SIZE_MAX : (size_t)PyTuple_Size(tuple), NULL);
}

static PyObject *refuse_new(PyTypeObject *Py_UNUSED(type), PyObject *Py_UNUSED(arguments),
                            PyObject *Py_UNUSED(keywords)) {
    return PyErr_Format(PyExc_TypeError, "a Scope is made by scopestats.scope()");
}

static PyObject *scope_here(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                            Py_ssize_t count, PyObject *keywords) {
    const int is_given =
        check_count("scope", count, 1, 1) < 0 ? -1 : has_keyword("scope", keywords, "advanced");
    const int is_advanced = is_given > 0 ? PyObject_IsTrue(arguments[1]) : is_given;
    if (is_advanced < 0)
        return NULL;
    if (!PyUnicode_CheckExact(arguments[0]) && PyCallable_Check(arguments[0]))
        return decorate(arguments[0], Py_None, is_advanced);
    Scope *scope = new_scope(arguments[0], is_advanced);
    /* Now rather than on entry, which for an ExitStack is a line of contextlib. */
    if (scope && scopestats_enabled()) {
        scope->site = site_here(scope->name, scope->use);
        if (!scope->site)
            Py_CLEAR(scope);
    }
    return (PyObject *)scope;
}

/* With None for the file, the scope takes the line of its first block. */
static PyObject *scope_at(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *name, *file;
    unsigned line;
    int is_advanced;
    if (!PyArg_ParseTuple(arguments, "OOIp", &name, &file, &line, &is_advanced))
        return NULL;
    Scope *scope = new_scope(name, is_advanced);
    if (scope && file != Py_None) {
        scope->site = site_at(scope->name, file, line, scope->use);
        if (!scope->site)
            Py_CLEAR(scope);
    }
    return (PyObject *)scope;
}

/* Dask and joblib send a decorated function to their workers with all that it refers to. */
static PyObject *reduce(const Scope *scope, PyObject *Py_UNUSED(nothing)) {
    const scopestats_site *site = scope->site;
    return Py_BuildValue(
        "N(OzIi)", call_python("pkgutil", "resolve_name", "(s)", "scopestats._core:scope_at"),
        scope->name, site ? site->file : NULL, site ? site->line : 0, scope->use == ADVANCED_SCOPE);
}

static PyMethodDef methods[] = {
    {"__enter__", AS_METHOD(enter), METH_NOARGS, NULL},
    {"__exit__", AS_METHOD(leave), METH_FASTCALL, NULL},
    {"__reduce__", AS_METHOD(reduce), METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(Scope, vectorcall), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, refuse_new},  {Py_tp_dealloc, free_scope}, {Py_tp_call, call_with_tuple},
    {Py_tp_members, members}, {Py_tp_methods, methods},    {0},
};

static PyMethodDef functions[] = {
    {"scope", AS_METHOD(scope_here), METH_FASTCALL | METH_KEYWORDS,
     "scope(name, /, *, advanced=False)\n--\n\n"
     "Times a `with` block, or as a decorator each call of a function.\n\n"
     "Profile.Basic() leaves out those that are advanced. Around an `await`, use span()."},
    {"scope_at", scope_at, METH_VARARGS, NULL},
    {0},
};

int add_scopes(PyObject *module) {
    static PyType_Spec spec = {"scopestats._core.Scope", sizeof(Scope), 0,
                               Py_TPFLAGS_DEFAULT | HAVE_VECTORCALL, slots};
    scope_type = add_type(module, "Scope", &spec);
    if (!scope_type || leave_unbound(scope_type, "__enter__") < 0 ||
        leave_unbound(scope_type, "__exit__") < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
