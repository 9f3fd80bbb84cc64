#include "module.h"

#include "array.h"
#include "structure.h"

#define LIST_FUNCTION(name) {#name, name, METH_VARARGS, NULL},
static PyMethodDef functions[] = {{"query", (PyCFunction)(void (*)(void))query, METH_FASTCALL, NULL},
                                  NATIVE_FUNCTIONS(LIST_FUNCTION){NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "raykiln._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && prepare_calls() && prepare_arrays() && prepare_queries() && prepare_structures(module) &&
        PyModule_AddStringConstant(module, "VERSION", RK_VERSION) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
