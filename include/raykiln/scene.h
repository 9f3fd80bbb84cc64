/* Scenes: BLASes and a TLAS that own their memory, and the .rks files that hold them.
 * A scene never changes, so any number of threads may use one at once. */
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
    uint32_t mesh;          /* RK_NONE makes it inactive */
    uint32_t id, hit_group; /* 24 bits each */
    uint32_t mask;          /* 0 means 0xFF. Otherwise the low 8 bits count, so 0x100 hides it */
    uint32_t flags;         /* RK_INSTANCE_ */
} rk_placement;

typedef struct rk_scene_desc {
    const rk_mesh *meshes;
    uint32_t mesh_count;
    const rk_placement *placements; /* NULL: each mesh once, as it is, with its index as the id */
    uint32_t placement_count;
    uint32_t build_flags;  /* RK_BUILD_ */
    const rk_scene *reuse; /* NULL, or a scene whose unchanged BLASes are copied. The result is the same */
} rk_scene_desc;

enum {
    RK_OPEN_TRUSTED = 1,  /* skips verification, and reads only the directory. Damage may then crash */
    RK_OPEN_COPY = 2,     /* keeps a private copy, so the file may change or go */
    RK_OPEN_DIRECTORY = 4 /* loads no structure: for listing a scene and loading single BLASes */
};

/* Builds a scene, which keeps no reference to `desc`. A float32 or float64 mesh that is far from its origin
 * for its size is recentred (float32 exactly), and its instances make up for that. */
RK_API rk_status rk_scene_create(rk_context *ctx, const rk_scene_desc *desc, rk_scene **out);

/* The same for one opaque mesh of xyz triples. With NULL indices, each three vertices are a triangle. */
RK_API rk_status rk_scene_from_triangles(rk_context *ctx, const float *vertices, size_t vertex_count,
                                         const uint32_t *indices, size_t triangle_count, uint32_t build_flags,
                                         rk_scene **out);

/* Writes a scene file whole or not at all. Processes that have the old file open keep the old scene. */
RK_API rk_status rk_scene_save(const rk_scene *scene, const char *path);

/* Maps a scene file and verifies it. The file must not be rewritten in place while it is open. A compressed
 * one is unpacked into memory, under RK_OPEN_TRUSTED too. */
RK_API rk_status rk_scene_open(rk_context *ctx, const char *path, uint32_t flags, rk_scene **out);

/* The TLAS, for rays in world coordinates. It lasts until the scene is closed.
 * NULL under RK_OPEN_DIRECTORY. */
RK_API const rk_accel *rk_scene_root(const rk_scene *scene);

/* NULL is allowed. */
RK_API void rk_scene_close(rk_scene *scene);

/* What is in a scene. Counts include inactive entries. */

typedef struct rk_scene_info {
    uint32_t mesh_count, instance_count;
    uint64_t triangles, instanced_triangles; /* each mesh counted once, and once for each instance */
    uint64_t boxes, instanced_boxes;
    uint64_t bytes;                                       /* of the whole file */
    uint64_t unpacked_bytes, directory_bytes, tlas_bytes; /* in the plain form */
    uint32_t form;                                        /* RK_COMPRESS_ */
    double origin[3];                                     /* the place in the world of the TLAS's (0, 0, 0) */
    double min[3], max[3];                                /* in the world; min > max if there is nothing */
    uint32_t reused_count; /* meshes that rk_scene_create copied from desc->reuse */
} rk_scene_info;

typedef struct rk_mesh_info {
    const char *name;      /* never NULL; lasts until the scene is closed */
    const rk_accel *blas;  /* NULL under RK_OPEN_DIRECTORY */
    uint64_t offset, size; /* of its bytes in the file */
    uint32_t type;         /* RK_GEOMETRY_ */
    uint32_t geometry_count, primitive_count;
    rk_box bounds;    /* in the BLAS's space */
    double centre[3]; /* what was subtracted from its vertices; zeros unless it was recentred */
} rk_mesh_info;

/* Both read only the directory. */
RK_API rk_status rk_scene_get_info(const rk_scene *scene, rk_scene_info *out);
RK_API rk_status rk_scene_get_mesh(const rk_scene *scene, uint32_t mesh, rk_mesh_info *out);

/* An instance, with a transform from its BLAS's space to the world. Not under RK_OPEN_DIRECTORY. */
RK_API rk_status rk_scene_get_placement(const rk_scene *scene, uint32_t instance, rk_placement *out);

/* For each mesh of `desc`, sets matches[i] to a mesh of the scene that was built from the same data and flags
 * by this version of the builder, or to RK_NONE if the scene is stale for it. Names and order do not count.
 */
RK_API rk_status rk_scene_find_stale(const rk_scene *scene, const rk_scene_desc *desc, uint32_t *matches);

/* For engines with their own structures, archives and I/O. */

typedef struct rk_scene_part {
    const rk_accel *blas;
    rk_mesh source; /* its name and, if rk_scene_find_stale is to know it, its geometries */
} rk_scene_part;

/* Copies structures into a scene, to save or to take the bytes of. Part i becomes mesh i, and every BLAS of
 * `tlas` must be among them. With a NULL `tlas`, each is placed once, as it is. */
RK_API rk_status rk_scene_from_structures(rk_context *ctx, const rk_accel *tlas, const rk_scene_part *parts,
                                          uint32_t part_count, rk_scene **out);

/* The bytes that rk_scene_save writes. They last until the scene is closed. */
RK_API rk_status rk_scene_get_bytes(const rk_scene *scene, const void **data, uint64_t *size);

/* As rk_scene_open. Without RK_OPEN_COPY, `data` is aligned to RK_ALIGNMENT and lasts, unchanged, until the
 * scene is closed. With RK_OPEN_DIRECTORY it need hold only the directory. */
RK_API rk_status rk_scene_open_memory(rk_context *ctx, const void *data, uint64_t size, uint32_t flags,
                                      rk_scene **out);

/* How many bytes at the start of a file are its directory, given the first RK_SCENE_HEADER_SIZE or more. */
#define RK_SCENE_HEADER_SIZE 96
RK_API rk_status rk_scene_directory_size(const void *data, uint64_t size, uint64_t *out);

typedef struct rk_loaded_blas {
    const rk_accel *blas;
    void *memory; /* the library's */
} rk_loaded_blas;

/* Verifies one BLAS and touches no other. `stored` is the mesh's range of the file, as the caller read it, or
 * NULL to use the scene's own bytes. `flags` may have RK_OPEN_TRUSTED and RK_OPEN_COPY. Without the latter
 * the BLAS lies in those bytes, which are aligned to RK_ALIGNMENT. A compressed BLAS is always unpacked to a
 * copy, from bytes aligned to 16. */
RK_API rk_status rk_scene_load_blas(const rk_scene *scene, uint32_t mesh, const void *stored,
                                    uint64_t stored_size, uint32_t flags, rk_loaded_blas *out);

/* Gives back its copy or its mapped pages, and zeroes `loaded`. Call it before closing the scene. */
RK_API void rk_scene_release_blas(const rk_scene *scene, rk_loaded_blas *loaded);

#ifdef __cplusplus
}
#endif
#endif
