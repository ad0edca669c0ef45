/* The module itself: starting and stopping a run, and taking its summary. */
#include "core.h"

#include <limits.h>

#define MAX_FLAGS 64

static PyObject *env_level(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const int level = scopestats_env_level_();
    return level < 0 ? raise_last_error() : PyLong_FromLong(level);
}

static PyObject *check_setting(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *key, *value;
    if (!PyArg_ParseTuple(arguments, "sy", &key, &value))
        return NULL;
    scopestats_config *config = scopestats_config_new();
    const int is_right = config && scopestats_config_set(config, key, value) == 0;
    PyObject *result = is_right ? Py_BuildValue("") : raise_last_error();
    scopestats_config_free(config);
    return result;
}

/* This keeps the GIL, so that no other thread of Python changes the environment meanwhile. */
static PyObject *start(PyObject *Py_UNUSED(module), PyObject *flags) {
    const Py_ssize_t count = PyTuple_Size(flags);
    if (check_count("start", count, 0, MAX_FLAGS) < 0)
        return NULL;
    char *argv[MAX_FLAGS + 2] = {"python"};
    for (Py_ssize_t index = 0; index < count; index++)
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(flags, index), &argv[index + 1], NULL) < 0)
            return NULL;
    int argc = (int)count + 1;
    return scopestats_init(&argc, argv) ? raise_last_error() : Py_BuildValue("");
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyThreadState *thread = PyEval_SaveThread();
    const int status = scopestats_stop();
    PyEval_RestoreThread(thread);
    return status ? raise_last_error() : Py_BuildValue("");
}

static PyObject *trace_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    char path[PATH_MAX];
    return scopestats_get_path(path, sizeof path) ? PyUnicode_DecodeFSDefault(path)
                                                  : Py_BuildValue("");
}

typedef size_t (*Renderer)(const scopestats_summary *, const char *, char *, size_t);

static PyObject *render(Renderer renderer, const scopestats_summary *summary, const char *view) {
    /* Each try renders all of it, so the first has room for a usual summary. */
    for (size_t size = 1 << 20;;) {
        char *text = PyMem_Malloc(size);
        if (!text)
            return PyErr_NoMemory();
        PyThreadState *thread = PyEval_SaveThread();
        const size_t length = renderer(summary, view, text, size);
        PyEval_RestoreThread(thread);
        if (length < size) {
            PyObject *result = length ? PyUnicode_FromString(text) : raise_last_error();
            PyMem_Free(text);
            return result;
        }
        PyMem_Free(text);
        size = length + 1;
    }
}

static int append(PyObject *list, PyObject *item) {
    const int status = item ? PyList_Append(list, item) : -1;
    Py_XDECREF(item);
    return status;
}

static int render_all(PyObject *texts, const scopestats_summary *summary, PyObject *views) {
    if (append(texts, render(scopestats_summary_text, summary, NULL)) < 0 ||
        append(texts, render(scopestats_summary_json, summary, NULL)) < 0)
        return -1;
    for (Py_ssize_t index = 0; index < PyTuple_Size(views); index++) {
        const char *view = PyBytes_AsString(PyTuple_GetItem(views, index));
        if (!view || append(texts, render(scopestats_summary_json, summary, view)) < 0)
            return -1;
    }
    return 0;
}

static PyObject *take_summary(PyObject *Py_UNUSED(module), PyObject *views) {
    PyThreadState *thread = PyEval_SaveThread();
    scopestats_summary *summary = scopestats_summary_take();
    PyEval_RestoreThread(thread);
    PyObject *texts = summary ? PyList_New(0) : raise_last_error();
    if (texts && render_all(texts, summary, views) < 0)
        Py_CLEAR(texts);
    scopestats_summary_free(summary);
    return texts;
}

static PyMethodDef functions[] = {
    {"env_level", env_level, METH_NOARGS, NULL},
    {"check_setting", check_setting, METH_VARARGS, NULL},
    {"start", start, METH_VARARGS, NULL},
    {"stop", stop, METH_NOARGS, NULL},
    {"trace_path", trace_path, METH_NOARGS, NULL},
    {"take_summary", take_summary, METH_VARARGS, NULL},
    {0},
};

PyTypeObject *add_type(PyObject *module, const char *name, PyType_Spec *spec) {
    PyObject *type = PyType_FromSpec(spec);
    if (type && PyObject_SetAttrString(module, name, type) < 0)
        Py_CLEAR(type);
    return (PyTypeObject *)type;
}

__attribute__((visibility("default"))) PyObject *PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "scopestats._core",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = init_sites() < 0 ? NULL : PyModule_Create(&definition);
    if (module && (add_scopes(module) < 0 || add_hooks(module) < 0 || add_pools(module) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", scopestats_version()) < 0))
        Py_CLEAR(module);
    return module;
}
