/* Reads mesh files into scene descriptions. docs/input-files.md says what each format becomes.
 * A failure sets rk_last_error(). Any number of threads may read at once. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "raykiln/scene.h"

/* Every geometry holds triangles, with no transform. Vertices are packed RK_VERTEX_FLOAT32_XYZ or
 * RK_VERTEX_FLOAT64_XYZ, and indices are RK_INDEX_UINT32 and in range, or RK_INDEX_NONE. */
typedef struct import_model {
    rk_scene_desc scene;  /* its placements are never NULL */
    const char *warnings; /* a line for each kind of thing that was left out, or "" */
} import_model;

/* The path's extension gives the format. A file with no triangles is refused. */
rk_status import_file(const char *path, import_model **out);

/* The same for a file's bytes, which the model does not refer to. Files that they name are looked for
 * beside `path`, and assimp reads its formats from there. */
rk_status import_memory(const char *path, const void *bytes, size_t size, import_model **out);

/* Whether the path ends as those of mesh files do. */
bool import_knows_extension(const char *path);

/* NULL is allowed. */
void import_free(import_model *model);

static inline uint32_t import_triangle_count(const rk_triangles *triangles)
{
    return (triangles->index_format == RK_INDEX_NONE ? triangles->vertex_count : triangles->index_count) / 3;
}

/* One corner, from 0 to 2, of a triangle of a model. */
static inline void import_corner(const rk_triangles *triangles, uint32_t triangle, uint32_t corner,
                                 double position[3])
{
    size_t index = 3 * (size_t)triangle + corner;
    if (triangles->index_format != RK_INDEX_NONE)
        index = ((const uint32_t *)triangles->indices)[index];
    const double *wide = (const double *)triangles->vertices;
    const float *narrow = (const float *)triangles->vertices;
    bool is_wide = triangles->vertex_format == RK_VERTEX_FLOAT64_XYZ;
    position[0] = is_wide ? wide[3 * index] : narrow[3 * index];
    position[1] = is_wide ? wide[3 * index + 1] : narrow[3 * index + 1];
    position[2] = is_wide ? wide[3 * index + 2] : narrow[3 * index + 2];
}

#endif
