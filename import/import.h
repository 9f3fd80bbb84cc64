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

uint32_t import_triangle_count(const rk_triangles *triangles);

/* One corner, from 0 to 2, of a triangle of a model. */
void import_corner(const rk_triangles *triangles, uint32_t triangle, uint32_t corner, double position[3]);

#endif
