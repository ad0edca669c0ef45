/* The extension module scopestats._core, which turns Python's values into calls of the library.
 * The GIL guards all its state. A function that gives NULL or -1 has set an exception. */
#ifndef SCOPESTATS_PYTHON_CORE_H
#define SCOPESTATS_PYTHON_CORE_H

#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <scopestats.h>

/* In the stable ABI since Python 3.7, although the limited headers name it only from 3.10. */
#ifndef METH_FASTCALL
#define METH_FASTCALL 0x0080
#endif

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* values.c */

/* Raises the exception for an error code, and returns NULL. */
PyObject *raise_error(scopestats_error code, const char *text);
PyObject *raise_last_error(void);

/* Calls a function of the package. `format` is that of Py_BuildValue, and must give a tuple. */
PyObject *call_python(const char *module, const char *function, const char *format, ...);

/* A new reference to a str that is of no subclass. */
PyObject *to_name(PyObject *name);

/* UTF-8 with no NUL, in which a NUL or a lone surrogate is an escape. */
PyObject *to_bytes(PyObject *text);

int to_amount(PyObject *number, uint64_t *amount);
int to_id(PyObject *number, uint64_t *id);
int check_count(const char *function, Py_ssize_t given, Py_ssize_t least, Py_ssize_t most);

/* 1 if a call has its function's one keyword, whose value follows the other arguments, or 0. */
int has_keyword(const char *function, PyObject *keywords, const char *only);

/* sites.c */

typedef enum { BASIC_SCOPE, ADVANCED_SCOPE, COUNTER, POOL_HOOK } Use;

int init_sites(void);

/* The site with this name at the line of Python that is running. A counter's has no line. */
scopestats_site *site_here(PyObject *name, Use use);
scopestats_site *site_at(PyObject *name, PyObject *file, unsigned line, Use use);

/* threads.c */

extern _Thread_local int has_thread_name;
int name_thread(void);

/* Comes before a record, so that the trace has the name that Python gives the thread. */
static inline int name_thread_once(void) { return has_thread_name ? 0 : name_thread(); }

/* unbound.c */

int leave_unbound(PyTypeObject *type, const char *method);

/* Each adds what its file defines to the module. */
int add_scopes(PyObject *module);
int add_hooks(PyObject *module);
int add_pools(PyObject *module);

/* Returns the type, which lasts as long as the process. */
PyTypeObject *add_type(PyObject *module, const char *name, PyType_Spec *spec);

#endif
