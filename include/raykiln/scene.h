/* Scenes: BLASes and a TLAS that own their memory, and the .rks files that hold them. */
#ifndef RAYKILN_SCENE_H
#define RAYKILN_SCENE_H

#include "build.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rk_scene rk_scene;

/* A vertex format for rk_scene_create alone, which recentres far-off data before it narrows them. */
enum { RK_VERTEX_FLOAT64_XYZ = 0x10000 };

/* Becomes one BLAS. */
typedef struct rk_mesh {
    const char *name; /* may be NULL */
    const rk_geometry *geometries;
    uint32_t geometry_count;
} rk_mesh;

/* Becomes one instance. */
typedef struct rk_placement {
    double transform[3][4]; /* object to world, with the translation last in each row */
    uint32_t mesh;
    uint32_t id, hit_group; /* 24 bits each */
    uint32_t mask;          /* 0 means 0xFF. Otherwise the low 8 bits count, so 0x100 hides it */
    uint32_t flags;         /* RK_INSTANCE_ */
} rk_placement;

typedef struct rk_scene_desc {
    const rk_mesh *meshes;
    uint32_t mesh_count;
    const rk_placement *placements; /* NULL: each mesh once, as it is */
    uint32_t placement_count;
    uint32_t build_flags; /* RK_BUILD_ */
} rk_scene_desc;

enum {
    RK_OPEN_TRUSTED = 1, /* skips verification, and reads only the directory. Damage may then crash */
    RK_OPEN_COPY = 2     /* keeps a private copy, so the file may change or go */
};

/* Builds a scene, which keeps no reference to `desc`. */
RK_API rk_status rk_scene_create(rk_context *ctx, const rk_scene_desc *desc, rk_scene **out);

/* The same for one opaque mesh of xyz triples. With NULL indices, each three vertices are a triangle. */
RK_API rk_status rk_scene_from_triangles(rk_context *ctx, const float *vertices, size_t vertex_count,
                                         const uint32_t *indices, size_t triangle_count, uint32_t build_flags,
                                         rk_scene **out);

/* Writes a scene file whole or not at all. Processes that have the old file open keep the old scene. */
RK_API rk_status rk_scene_save(const rk_scene *scene, const char *path);

/* Maps a scene file and verifies it. The file must not be rewritten in place while it is open. */
RK_API rk_status rk_scene_open(rk_context *ctx, const char *path, uint32_t flags, rk_scene **out);

/* The TLAS, for rays in world coordinates. It lasts until the scene is closed. */
RK_API const rk_accel *rk_scene_root(const rk_scene *scene);

/* NULL is allowed. */
RK_API void rk_scene_close(rk_scene *scene);

#ifdef __cplusplus
}
#endif
#endif
