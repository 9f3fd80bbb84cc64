/* A scene is the bytes of its file, however it came by them. These functions take the arguments of their
 * public forms, already checked, and run in the IEEE floating-point mode. Those that take an empty scene fill
 * it in; whether or not they succeed, rk_free_scene frees what it holds. */
#ifndef RK_SCENE_SCENE_H
#define RK_SCENE_SCENE_H

#include "base/tasks.h"
#include "raykiln/compress.h"
#include "scene/directory.h"

struct rk_scene {
    rk_context *ctx;
    const char *data;
    uint64_t size;          /* may be less than the file's, under RK_OPEN_DIRECTORY */
    void *memory;           /* `data`, if the scene allocated it */
    rk_buffer mapping;      /* `data`, if the scene mapped it */
    void *device_data;      /* a copy of the plain form's `data`, in a CUDA context */
    rk_accel *blas_headers; /* if a GPU unpacked the BLASes, all that the host has of them */
    rk_directory directory;
    rk_scene *unpacked; /* the plain form of a compressed scene, which holds its structures */
    const rk_accel *root;
    bool verified;
    uint32_t reused_count;
};

RK_INLINE const rk_scene *rk_plain_scene(const rk_scene *scene)
{
    return scene->unpacked ? scene->unpacked : scene;
}

RK_INLINE rk_status rk_check_open_flags(uint32_t flags, uint32_t known)
{
    return flags & ~known ? RK_FAIL(RK_BAD_ARGUMENT, "open flags %#x are unknown", flags & ~known) : RK_OK;
}

/* An empty scene, or NULL as from rk_allocate. */
rk_scene *rk_new_scene(rk_context *ctx);
void rk_free_scene(rk_scene *scene);

rk_status rk_open_path(rk_scene *scene, const char *path, uint32_t flags);
rk_status rk_open_bytes(rk_scene *scene, const void *data, uint64_t size, uint32_t flags);
rk_status rk_bake_scene(rk_scene *scene, const rk_scene_desc *desc);
rk_status rk_gather_scene(rk_scene *scene, const rk_accel *tlas, const rk_scene_part *parts, uint32_t count);
rk_status rk_match_meshes(const rk_scene *scene, const rk_scene_desc *desc, uint32_t *matches);

/* Gives the scene its bytes and directory, and no root. `from` is loaded, or the result is plain. */
rk_status rk_convert_scene(rk_scene *scene, const rk_scene *from, rk_compress_options options);

/* Checks a compressed BLAS's header against the directory, and the padding after it. */
rk_status rk_check_stored_blas(const rk_scene *scene, uint32_t mesh);

/* The plain form of `from`, with the room for its BLASes left untouched. */
rk_status rk_unpack_all_but_blases(rk_scene *scene, const rk_scene *from);

/* Writes an entry's serialized_size bytes, which are not yet verified. */
rk_status rk_unpack_entry(rk_context *ctx, rk_loop allowed, const rk_scene_entry *entry, const void *stored,
                          void *destination);

/* That which follows a mesh's bytes. */
rk_status rk_check_padding(const rk_scene *scene, uint32_t mesh);

/* RK_TRUNCATED unless the scene holds the first `end` bytes of its file. */
rk_status rk_check_extent(const rk_scene *scene, uint64_t end);

rk_status rk_load_blas(const rk_scene *scene, rk_loop allowed, uint32_t mesh, const void *stored,
                       uint64_t stored_size, uint32_t flags, rk_loaded_blas *out);

/* Adds the mesh's number, and its name if it has one, to the message of a failure. */
rk_status rk_blame_mesh(rk_status status, uint32_t mesh, const char *name);

/* Work on each of a scene's meshes. A mesh that is a large part of the whole gets all of the threads in its
 * turn, and the rest get one each. */
typedef struct rk_mesh_work {
    uint32_t count;
    const char *stage;
    uint64_t (*cost)(const void *argument, uint32_t mesh);
    uint64_t least_shared_cost; /* below it a job is not worth a second thread */
    rk_status (*run)(void *argument, uint32_t mesh, rk_loop allowed, uint32_t worker);
    void *argument;
} rk_mesh_work;

rk_status rk_for_each_mesh(rk_context *ctx, const rk_mesh_work *work);

#endif
