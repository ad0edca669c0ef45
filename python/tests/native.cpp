// An extension with hooks of its own, which knows nothing of the package.
#include <Python.h>

#include <scopestats.h>

static PyObject *run(PyObject * /*module*/, PyObject *callback) {
    SCOPESTATS_SCOPE("native");
    SCOPESTATS_COUNT("calls", 1);
    return PyObject_CallNoArgs(callback);
}

PyMODINIT_FUNC PyInit_native() {
    static PyMethodDef functions[] = {{"run", run, METH_O, nullptr}, {}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT,
                                 "native",
                                 nullptr,
                                 -1,
                                 functions,
                                 nullptr,
                                 nullptr,
                                 nullptr,
                                 nullptr};
    return PyModule_Create(&module);
}
