/* The functions of raykiln._native. _native.pyi gives their arguments; the package's Python files check and
 * convert what users give, and are their only callers. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#include <Python.h>
#include <stdbool.h>

#define NATIVE_FUNCTIONS(X) \
    X(set_threads) \
    X(get_threads) \
    X(bake) \
    X(find_stale) \
    X(open_file) \
    X(open_bytes) \
    X(convert) \
    X(save) \
    X(to_bytes) \
    X(parts_of) \
    X(place) \
    X(refit) \
    X(as_file) \
    X(join_worlds) \
    X(model_instances) \
    X(place_worlds) \
    X(describe_scene) \
    X(describe_tree) \
    X(statistics) \
    X(tree_boxes) \
    X(decode) \
    X(compile_pipeline) \
    X(inspect_pipeline) \
    X(load_pipeline) \
    X(address_of_root) \
    X(address_of_array) \
    X(dispatch)

#define DECLARE_FUNCTION(name) PyObject *name(PyObject *module, PyObject *arguments);
NATIVE_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION

/* A lone ray would feel the making and parsing of a tuple. */
PyObject *query(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
bool prepare_queries(void);

#endif
