/* Python's description of meshes as the library's: a tuple of (name, geometries), in which each geometry is
 * (vertices or boxes, faces or None, opaque, is_boxes). The arrays are contiguous; faces are uint32. */
#ifndef PYTHON_MESHES_H
#define PYTHON_MESHES_H

#include "call.h"

typedef struct mesh_list {
    rk_mesh *meshes;
    uint32_t count;
    rk_geometry *geometries;
    Py_buffer *buffers; /* two for each geometry */
    size_t geometry_count;
} mesh_list;

/* The list points into `objects`. Close it after a failure too. */
bool open_meshes(PyObject *objects, mesh_list *list);
void close_meshes(mesh_list *list);

/* Gives `desc` the rk_placements in a bytes object, or none for None. */
bool take_placements(PyObject *placements, rk_scene_desc *desc);

#endif
