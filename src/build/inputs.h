/* Checking the description of a build, and saying what is wrong with its data. */
#ifndef RK_BUILD_INPUTS_H
#define RK_BUILD_INPUTS_H

#include "base/status.h"
#include "build/mesh.h"
#include "format/updatable.h"

/* All that the sizes of a build depend on. */
typedef struct rk_build_shape {
    uint32_t kind; /* RK_KIND_ */
    uint32_t flags;
    uint32_t item_count, geometry_count;
} rk_build_shape;

/* The bytes that are read of each vertex; 0 if the format is unknown. */
uint32_t rk_vertex_size(uint32_t format);

uint64_t rk_geometry_primitive_count(const rk_geometry *geometry);

/* Follows no pointer to vertices, indices, boxes or instances, and lets them be null. */
rk_status rk_check_inputs(const rk_build_inputs *inputs, rk_build_shape *shape);

RK_INLINE const rk_geometry *rk_input_geometry(const rk_build_inputs *inputs, uint32_t index)
{
    return inputs->layout == RK_LAYOUT_ARRAY ? &inputs->geometries[index] : inputs->geometry_pointers[index];
}

RK_INLINE const rk_instance *rk_input_instance(const rk_build_inputs *inputs, uint32_t index)
{
    return inputs->layout == RK_LAYOUT_ARRAY ? &inputs->instances[index] : inputs->instance_pointers[index];
}

/* Checks the addresses and strides of inputs that rk_check_inputs passed, and fills in a mesh for each. */
rk_status rk_list_meshes(const rk_build_inputs *inputs, rk_mesh_view *meshes);

/* Without its hash. */
rk_source_record rk_describe_source(const rk_geometry *geometry);

/* The failure for a primitive that is neither active nor inactive. */
rk_status rk_refuse_primitive(const rk_mesh_list *list, const rk_mesh_view *mesh, uint32_t primitive);

/* "triangle" or "box". */
const char *rk_primitive_noun(const rk_mesh_view *mesh);

#endif
