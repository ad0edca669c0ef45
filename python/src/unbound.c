/* A `with` statement makes and frees two bound methods, which takes longer than the library's two
 * hooks. This descriptor makes none: on an object it gives that object, which must be callable as
 * the method. On the class it gives the real method, as contextlib.ExitStack needs. */
#include "core.h"

typedef struct {
    PyObject ob_base;
    PyObject *method;
} Unbound;

static PyObject *get(const Unbound *descriptor, PyObject *object, PyObject *Py_UNUSED(type)) {
    PyObject *found = object ? object : descriptor->method;
    Py_XINCREF(found);
    return found;
}

int leave_unbound(PyTypeObject *type, const char *method) {
    static PyType_Slot slots[] = {{Py_tp_descr_get, get}, {0}};
    static PyType_Spec spec = {"scopestats._core.Unbound", sizeof(Unbound), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    PyObject *own_type = PyType_FromSpec(&spec);
    PyObject *descriptor = own_type ? PyObject_CallObject(own_type, NULL) : NULL;
    PyObject *real = descriptor ? PyObject_GetAttrString((PyObject *)type, method) : NULL;
    if (real)
        ((Unbound *)descriptor)->method = real;
    const int status = real ? PyObject_SetAttrString((PyObject *)type, method, descriptor) : -1;
    Py_XDECREF(descriptor);
    Py_XDECREF(own_type);
    return status;
}
