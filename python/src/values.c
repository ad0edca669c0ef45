/* Conversions between Python's values and the library's. */
#include "core.h"

PyObject *call_python(const char *module, const char *function, const char *format, ...) {
    va_list list;
    va_start(list, format);
    PyObject *arguments = Py_VaBuildValue(format, list);
    va_end(list);
    PyObject *imported = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return result;
}

PyObject *raise_error(scopestats_error code, const char *text) {
    PyObject *error = call_python("scopestats._errors", "from_code", "(is)", (int)code, text);
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_DECREF(error);
    }
    return NULL;
}

PyObject *raise_last_error(void) {
    return raise_error(scopestats_last_error_code(), scopestats_last_error());
}

PyObject *to_name(PyObject *name) {
    if (PyUnicode_CheckExact(name)) {
        Py_INCREF(name);
        return name;
    }
    if (PyUnicode_Check(name))
        return PyUnicode_FromObject(name);
    return PyErr_Format(PyExc_TypeError, "a name must be a str, not %R", Py_TYPE(name));
}

PyObject *to_bytes(PyObject *text) {
    PyObject *clean = PyObject_CallMethod(text, "replace", "Cs", 0, "\\0");
    PyObject *bytes = clean ? PyUnicode_AsEncodedString(clean, "utf-8", "backslashreplace") : NULL;
    Py_XDECREF(clean);
    return bytes;
}

int to_amount(PyObject *number, uint64_t *amount) {
    PyObject *whole = PyNumber_Index(number);
    if (!whole)
        return -1;
    *amount = PyLong_AsUnsignedLongLong(whole);
    Py_DECREF(whole);
    if (*amount != UINT64_MAX || !PyErr_Occurred())
        return 0;
    PyErr_Clear();
    raise_error(SCOPESTATS_ERROR_INPUT, "an amount must be from 0 to 2**64 - 1");
    return -1;
}

/* Only its low 64 bits count, so that hash() makes an id. */
int to_id(PyObject *number, uint64_t *id) {
    *id = PyLong_AsUnsignedLongLongMask(number);
    return *id == UINT64_MAX && PyErr_Occurred() ? -1 : 0;
}

int check_count(const char *function, Py_ssize_t given, Py_ssize_t least, Py_ssize_t most) {
    if (given >= least && given <= most)
        return 0;
    const char *bound = least == most ? "" : given < least ? "at least " : "at most ";
    PyErr_Format(PyExc_TypeError, "%s() takes %s%zd positional argument(s), not %zd", function,
                 bound, given < least ? least : most, given);
    return -1;
}

int has_keyword(const char *function, PyObject *keywords, const char *only) {
    if (!keywords || PyTuple_Size(keywords) == 0)
        return 0;
    if (PyTuple_Size(keywords) == 1 &&
        PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, 0), only) == 0)
        return 1;
    PyErr_Format(PyExc_TypeError, "%s() takes only the keyword '%s', not %R", function, only,
                 keywords);
    return -1;
}
