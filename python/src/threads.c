/* Passes on the names of Python's threads. */
#include "core.h"

_Thread_local int has_thread_name;

int name_thread(void) {
    /* First, since the call may run a finalizer or a signal handler that has hooks. */
    has_thread_name = 1;
    PyObject *name =
        call_python("scopestats._threads", "name_of", "(k)", PyThread_get_thread_ident());
    if (!name) {
        /* Nothing can be imported at the end of the interpreter, nor called at the recursion limit.
         */
        if (!PyErr_ExceptionMatches(PyExc_Exception))
            return -1;
        PyErr_Clear();
        return 0;
    }
    /* If it fails, so will the record, which is then counted as dropped. */
    if (PyBytes_Check(name))
        scopestats_thread_name_(PyBytes_AsString(name));
    Py_DECREF(name);
    return 0;
}
