/* The parts of the glTF 2.0 reader. Only what the default scene uses is read. */
#ifndef IMPORT_GLTF_H
#define IMPORT_GLTF_H

#include "import/affine.h"
#include "import/json.h"
#include "import/model.h"
#include "import/scalar.h"
#include "import/source.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    size_t stride; /* of a view; 0 if it is packed */
} gltf_span;

/* An accessor's elements, packed, with its sparse values in place. They last as long as the model. */
typedef struct {
    const void *values;
    uint32_t count;
    uint32_t width;   /* components in an element */
    uint32_t highest; /* of indices */
    scalar_type type; /* SCALAR_FLOAT32 or SCALAR_FLOAT64, or SCALAR_UINT32 for indices */
} gltf_array;

typedef struct {
    affine world;
    uint32_t parent; /* or RK_NONE */
    bool has_world, is_placed;
} gltf_node;

/* The arrays have an entry for each item of the file, filled when it is first needed. */
typedef struct {
    model *out;
    const json_value *root;
    gltf_span binary_chunk;
    source *buffers;
    gltf_span *views;
    gltf_array *reals, *indices; /* for each accessor */
    gltf_node *nodes;
    uint32_t *mesh_numbers; /* 1 + a mesh's place in the model */
} gltf;

/* A node's own changes to its mesh. */
typedef struct {
    const json_value *weights; /* of morph targets; may be NULL */
    const affine *joints;      /* NULL with no skin */
    size_t joint_count;
} gltf_pose;

/* gltf_json.c */

size_t gltf_count(const gltf *file, const char *array);

/* Follows an index into one of the top-level arrays. `index` may be NULL. */
rk_status gltf_follow(const gltf *file, const char *array, const json_value *reference,
                      const json_value **item, size_t *index);

/* A whole number, 0 or more. If it is absent, an optional one leaves *out as it was. */
rk_status gltf_required(const json_value *object, const char *key, size_t *out);
rk_status gltf_optional(const json_value *object, const char *key, size_t *out);

/* An optional array of exactly `count` numbers. */
rk_status gltf_numbers(const json_value *object, const char *key, double *out, size_t count);

/* `absent` unless the key holds a string. */
const char *gltf_string(const json_value *object, const char *key, const char *absent);

const json_value *gltf_extension(const json_value *object, const char *name);

/* gltf_buffers.c */

rk_status gltf_view(gltf *file, const json_value *reference, gltf_span *out);

/* gltf_accessors.c */

rk_status gltf_reals(gltf *file, const json_value *reference, uint32_t width, gltf_array *out);
rk_status gltf_indices(gltf *file, const json_value *reference, gltf_array *out);

static inline double gltf_real(const gltf_array *array, size_t element, size_t component)
{
    size_t at = element * array->width + component;
    return array->type == SCALAR_FLOAT32 ? ((const float *)array->values)[at]
                                         : ((const double *)array->values)[at];
}

/* gltf_deform.c */

/* Replaces a primitive's positions by those of the pose, if it moves them. */
rk_status gltf_deform(gltf *file, const json_value *primitive, const gltf_pose *pose, gltf_array *positions);

/* gltf_meshes.c */

rk_status gltf_add_mesh(gltf *file, const json_value *mesh, const gltf_pose *pose);

/* gltf_nodes.c */

rk_status gltf_place_scene(gltf *file);

#endif
