/* From float64 placements to a TLAS of float32 instances, about an origin that suits them. */
#include "build/build.h"
#include "format/boxes.h"
#include "scene/recentre.h"
#include "scene/write.h"

enum { MAX_24_BITS = 0xFFFFFF };

static rk_build_inputs tlas_inputs(const rk_scene_desc *desc)
{
    return (rk_build_inputs){.type = RK_TLAS,
                             .flags = desc->build_flags & ~(uint32_t)RK_BUILD_ALLOW_DATA_ACCESS,
                             .count = desc->placements ? desc->placement_count : desc->mesh_count};
}

static rk_status check_placement(const rk_scene_desc *desc, uint32_t i)
{
    const rk_placement *placement = &desc->placements[i];
    if (placement->mesh >= desc->mesh_count && placement->mesh != RK_NONE)
        return RK_FAIL(RK_BAD_INSTANCE, "placement %u: mesh is %u, but there are %u", i, placement->mesh,
                       desc->mesh_count);
    if (placement->id > MAX_24_BITS || placement->hit_group > MAX_24_BITS)
        return RK_FAIL(RK_BAD_INSTANCE, "placement %u: id or hit_group has more than 24 bits", i);
    if (placement->flags > UINT8_MAX)
        return RK_FAIL(RK_BAD_ARGUMENT, "placement %u: flags %#x are unknown", i, placement->flags);
    return RK_OK;
}

rk_status rk_measure_placements(const rk_scene_desc *desc, uint64_t *tlas_room)
{
    rk_build_inputs inputs = tlas_inputs(desc);
    rk_prebuild_info sizes;
    RK_TRY(rk_measure_build(&inputs, &sizes));
    for (uint32_t i = 0; desc->placements && i < desc->placement_count; i++)
        RK_TRY(check_placement(desc, i));
    *tlas_room = rk_payload_at(inputs.count) + sizes.result_size;
    return RK_OK;
}

static void transform_point(const rk_placement *placement, const double point[3], double out[3])
{
    for (int r = 0; r < 3; r++) {
        const double *row = placement->transform[r];
        out[r] = row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
    }
}

/* Placement i, as it acts on its mesh's BLAS, which may have been recentred. */
static rk_placement placement_of_blas(const rk_built_mesh *meshes, const rk_scene_desc *desc, uint32_t i)
{
    rk_placement as_it_is = {.transform = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, .mesh = i, .id = i};
    rk_placement placement = desc->placements ? desc->placements[i] : as_it_is;
    if (placement.mesh == RK_NONE || rk_is_origin(meshes[placement.mesh].centre))
        return placement;
    double translation[3];
    transform_point(&placement, meshes[placement.mesh].centre, translation);
    for (int r = 0; r < 3; r++)
        placement.transform[r][3] = translation[r];
    return placement;
}

static void grow_by_placement(rk_box64 *box, const rk_placement *placement, const rk_built_mesh *mesh)
{
    double low[3], high[3];
    for (int r = 0; r < 3; r++) {
        const double *row = placement->transform[r];
        low[r] = high[r] = row[3];
        for (int c = 0; c < 3; c++) {
            double from = row[c] * mesh->blas->bounds.min[c], to = row[c] * mesh->blas->bounds.max[c];
            low[r] += RK_MIN(from, to);
            high[r] += RK_MAX(from, to);
        }
        /* An exact translation counts too, so that a recentred scene, decoded, gets its origin again. */
        box->rounds |= row[3] != 0 || mesh->centre[r] != 0;
    }
    rk_box64_grow(box, low);
    rk_box64_grow(box, high);
}

static void choose_origin(const rk_built_mesh *meshes, const rk_scene_desc *desc, uint32_t count,
                          double origin[3])
{
    rk_box64 box = rk_empty_box64();
    rk_placement placement;
    for (uint32_t i = 0; i < count; i++) {
        placement = placement_of_blas(meshes, desc, i);
        if (placement.mesh != RK_NONE && !rk_box_is_empty(&meshes[placement.mesh].blas->bounds))
            grow_by_placement(&box, &placement, &meshes[placement.mesh]);
    }
    /* With no translation left, a lone instance can cost nothing to trace. */
    if (rk_choose_centre(&box, origin) && count == 1)
        for (int r = 0; r < 3; r++)
            origin[r] = placement.transform[r][3];
}

static rk_instance make_instance(const rk_built_mesh *meshes, const rk_placement *placement,
                                 const double origin[3])
{
    rk_instance instance = {.id = placement->id,
                            .mask = placement->mask ? placement->mask & 0xFF : 0xFF,
                            .hit_group = placement->hit_group,
                            .flags = placement->flags};
    if (placement->mesh != RK_NONE)
        instance.blas = meshes[placement->mesh].blas;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            instance.transform[r][c] = (float)(placement->transform[r][c] - (c == 3 ? origin[r] : 0));
    return instance;
}

rk_status rk_build_placements(rk_context *ctx, const rk_scene_desc *desc, const rk_built_mesh *meshes,
                              void **tlas)
{
    rk_build_desc build = {.inputs = tlas_inputs(desc)};
    rk_prebuild_info sizes;
    RK_TRY(rk_measure_build(&build.inputs, &sizes));
    uint64_t scratch_at = rk_align_up(sizes.result_size, RK_ALIGNMENT);
    uint64_t instances_at = scratch_at + rk_align_up(sizes.scratch_size, RK_ALIGNMENT);
    char *memory = *tlas = rk_allocate(ctx, instances_at + build.inputs.count * sizeof(rk_instance));
    if (!memory)
        return RK_OUT_OF_MEMORY;

    double origin[3];
    choose_origin(meshes, desc, build.inputs.count, origin);
    rk_instance *instances = (rk_instance *)(memory + instances_at);
    for (uint32_t i = 0; i < build.inputs.count; i++) {
        rk_placement placement = placement_of_blas(meshes, desc, i);
        instances[i] = make_instance(meshes, &placement, origin);
    }
    build.inputs.instances = instances;
    build.result = (rk_buffer){memory, sizes.result_size};
    build.scratch = (rk_buffer){memory + scratch_at, sizes.scratch_size};
    return rk_build_one(ctx, &build, (rk_build_options){.origin = origin});
}

rk_built_mesh rk_mesh_in_scene(const rk_scene *scene, uint32_t mesh)
{
    const rk_scene_entry *entry = &scene->directory.entries[mesh];
    return (rk_built_mesh){.blas = rk_bytes_at(scene->data, rk_structure_offset(entry)),
                           .name = scene->directory.names + entry->name_at,
                           .key = entry->key,
                           .centre = {entry->centre[0], entry->centre[1], entry->centre[2]},
                           .baked = entry->baked};
}

rk_status rk_write_placements(rk_scene *scene, const rk_scene_desc *desc)
{
    rk_built_mesh *meshes = rk_allocate(scene->ctx, desc->mesh_count * sizeof *meshes);
    if (!meshes)
        return RK_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < desc->mesh_count; i++)
        meshes[i] = rk_mesh_in_scene(scene, i);
    void *tlas = NULL;
    rk_status status = rk_build_placements(scene->ctx, desc, meshes, &tlas);
    if (status == RK_OK)
        status = rk_write_tlas(scene, tlas, NULL);
    rk_release(scene->ctx, tlas);
    rk_release(scene->ctx, meshes);
    return status;
}
