/* Counters, tags, triggers and spans. Each checks its arguments even while profiling is off, so
 * that turning it on breaks no program. */
#include "core.h"

/* More than the library keeps of a text, so that it sees that one is cut. */
#define MAX_TEXT 1024

static PyObject *enabled(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyBool_FromLong(scopestats_enabled());
}

static PyObject *counter_hook(void (*hook)(scopestats_site *, uint64_t), PyObject *const *arguments,
                              Py_ssize_t count) {
    uint64_t amount = 1;
    PyObject *name =
        count > 1 && to_amount(arguments[1], &amount) < 0 ? NULL : to_name(arguments[0]);
    if (!name)
        return NULL;
    const int is_on = scopestats_enabled();
    scopestats_site *site = is_on ? site_here(name, COUNTER) : NULL;
    Py_DECREF(name);
    if (site)
        hook(site, amount);
    else if (is_on)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *count_sum(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                           Py_ssize_t count, PyObject *keywords) {
    const int named = has_keyword("count", keywords, "n");
    if (named < 0 || check_count("count", count, 1, 2 - named) < 0)
        return NULL;
    return counter_hook(scopestats_count, arguments, count + named);
}

static PyObject *count_max(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                           Py_ssize_t count, PyObject *keywords) {
    const int named = has_keyword("count_max", keywords, "n");
    if (named < 0 || check_count("count_max", count, 2 - named, 2 - named) < 0)
        return NULL;
    return counter_hook(scopestats_count_max, arguments, 2);
}

static PyObject *tag(PyObject *Py_UNUSED(module), PyObject *text) {
    const int is_bytes = PyBytes_Check(text);
    if (!is_bytes && !PyUnicode_Check(text))
        return PyErr_Format(PyExc_TypeError, "a tag must be a str or bytes, not %R", Py_TYPE(text));
    if (is_bytes) {
        SCOPESTATS_TAG(PyBytes_AsString(text), (size_t)PyBytes_Size(text));
    } else if (scopestats_enabled()) {
        PyObject *start = PyUnicode_Substring(text, 0, MAX_TEXT);
        PyObject *bytes = start ? PyUnicode_AsEncodedString(start, NULL, "backslashreplace") : NULL;
        Py_XDECREF(start);
        if (!bytes)
            return NULL;
        scopestats_tag(PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
        Py_DECREF(bytes);
    }
    Py_RETURN_NONE;
}

static PyObject *trigger(PyObject *Py_UNUSED(module), PyObject *reason) {
    if (!PyUnicode_Check(reason))
        return PyErr_Format(PyExc_TypeError, "a reason must be a str, not %R", Py_TYPE(reason));
    PyObject *bytes = to_bytes(reason);
    if (!bytes)
        return NULL;
    scopestats_trigger(PyBytes_AsString(bytes));
    Py_DECREF(bytes);
    Py_RETURN_NONE;
}

static PyObject *begin_span(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *name, *file;
    unsigned line;
    unsigned long long id, parent;
    if (!PyArg_ParseTuple(arguments, "UUIKK", &name, &file, &line, &id, &parent))
        return NULL;
    scopestats_site *site = site_at(name, file, line, BASIC_SCOPE);
    if (!site || name_thread_once() < 0)
        return NULL;
    scopestats_span_begin(site, id, parent, SCOPESTATS_NOW);
    Py_RETURN_NONE;
}

static PyObject *end_span(PyObject *Py_UNUSED(module), PyObject *number) {
    uint64_t id;
    if (to_id(number, &id) < 0)
        return NULL;
    scopestats_span_end(NULL, id, SCOPESTATS_NOW);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"enabled", enabled, METH_NOARGS, "enabled()\n--\n\nWhether profiling is on."},
    {"count", AS_METHOD(count_sum), METH_FASTCALL | METH_KEYWORDS,
     "count(name, /, n=1)\n--\n\nAdds to a counter."},
    {"count_max", AS_METHOD(count_max), METH_FASTCALL | METH_KEYWORDS,
     "count_max(name, /, n)\n--\n\nRaises a counter to at least n."},
    {"tag", tag, METH_O,
     "tag(text, /)\n--\n\nPuts text, such as a key, on this thread's innermost open scope."},
    {"trigger", trigger, METH_O,
     "trigger(reason, /)\n--\n\nIn flight mode, has the latest records written."},
    {"begin_span", begin_span, METH_VARARGS, NULL},
    {"end_span", end_span, METH_O, NULL},
    {0},
};

int add_hooks(PyObject *module) { return PyModule_AddFunctions(module, functions); }
