/* Making a scene of structures that the caller built. */
#include "lifecycle/arguments.h"
#include "scene/source.h"
#include "scene/write.h"

static rk_status describe_part(rk_context *ctx, const rk_scene_part *part, rk_built_mesh *out)
{
    RK_TRY(rk_check_structure_of_type(part->blas, RK_BLAS, "blas"));
    *out = (rk_built_mesh){.blas = part->blas, .name = part->source.name};
    if (!part->source.geometries)
        return RK_OK;
    RK_TRY(rk_check_mesh(&part->source));
    return rk_mesh_key(ctx, (rk_loop){0}, &part->source, part->blas->build_flags, &out->key);
}

static rk_status write_parts(rk_scene *scene, const rk_scene_part *parts, uint32_t count, uint64_t tlas_room)
{
    rk_built_mesh *meshes = rk_allocate(scene->ctx, count * sizeof *meshes);
    rk_status status = meshes ? RK_OK : RK_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < count && status == RK_OK; i++)
        status = rk_blame_mesh(describe_part(scene->ctx, &parts[i], &meshes[i]), i, parts[i].source.name);
    if (status == RK_OK)
        status = rk_write_blases(scene, meshes, count, tlas_room);
    rk_release(scene->ctx, meshes);
    return status;
}

static rk_status gather_with_tlas(rk_scene *scene, const rk_accel *tlas, const rk_scene_part *parts,
                                  uint32_t count)
{
    RK_TRY(rk_check_structure_of_type(tlas, RK_TLAS, "tlas"));
    RK_TRY(write_parts(scene, parts, count, rk_serialized_size(tlas)));
    rk_index addresses;
    RK_TRY(rk_index_create(scene->ctx, count, 0, &addresses));
    for (uint32_t i = 0; i < count; i++)
        rk_index_add(&addresses, rk_address_key(parts[i].blas), i);
    rk_status status = rk_write_tlas(scene, tlas, &addresses);
    rk_release(scene->ctx, addresses.slots);
    /* The copy is checked, so that an address that is not a part's is never followed. */
    return status == RK_OK ? rk_check_blases(scene->root) : status;
}

rk_status rk_gather_scene(rk_scene *scene, const rk_accel *tlas, const rk_scene_part *parts, uint32_t count)
{
    if (tlas)
        return gather_with_tlas(scene, tlas, parts, count);
    rk_scene_desc each_once = {.mesh_count = count};
    uint64_t tlas_room;
    RK_TRY(rk_measure_placements(&each_once, &tlas_room));
    RK_TRY(write_parts(scene, parts, count, tlas_room));
    return rk_write_placements(scene, &each_once);
}
