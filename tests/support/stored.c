#include "support/stored.h"

#include "lifecycle/blocks.h"
#include "lifecycle/verify.h"
#include "scene/scene.h"
#include "support/oracle.h"
#include "support/packed.h"

#include <stdio.h>

int create_group_context(void **state)
{
    return rk_context_create(&(rk_context_desc){.threads = 2}, (rk_context **)state);
}

int destroy_group_context(void **state)
{
    rk_context_destroy(*state);
    return 0;
}

uint64_t postbuild_size(rk_context *ctx, uint32_t kind, const rk_accel *accel)
{
    uint64_t record[2];
    CHECK_OK(rk_emit_postbuild_info(ctx, kind, &accel, 1, (rk_buffer){record, sizeof record}));
    return record[0];
}

rk_buffer copy_in_mode(rk_context *ctx, const void *source, uint32_t mode)
{
    static const uint32_t kinds[] = {[RK_COPY_CLONE] = RK_POSTBUILD_CURRENT_SIZE,
                                     [RK_COPY_COMPACT] = RK_POSTBUILD_COMPACTED_SIZE,
                                     [RK_COPY_DECODE_FOR_TOOLS] = RK_POSTBUILD_TOOLS,
                                     [RK_COPY_SERIALIZE] = RK_POSTBUILD_SERIALIZATION};
    const rk_serialized_header *header = source;
    bool loads = mode == RK_COPY_DESERIALIZE;
    uint64_t size = loads ? header->deserialized_size : postbuild_size(ctx, kinds[mode], source);
    rk_buffer copy = {junk_memory(size), size};
    CHECK_OK(rk_copy(ctx, copy, source, loads ? header->serialized_size : 0, mode));
    return copy;
}

rk_accel *copy_structure(rk_context *ctx, const rk_accel *source, uint32_t mode)
{
    if (mode != RK_COPY_DESERIALIZE)
        return copy_in_mode(ctx, source, mode).data;
    rk_buffer bytes = copy_in_mode(ctx, source, RK_COPY_SERIALIZE);
    rk_accel *loaded = copy_in_mode(ctx, bytes.data, mode).data;
    free(bytes.data);
    return loaded;
}

rk_status update_structure(rk_context *ctx, rk_build_inputs inputs, const rk_accel *source, rk_accel *result)
{
    rk_build_inputs updatable = inputs;
    updatable.flags |= RK_BUILD_ALLOW_UPDATE; /* which the last update drops */
    rk_prebuild_info sizes;
    CHECK_OK(rk_get_prebuild_info(ctx, &updatable, &sizes));
    inputs.flags |= RK_BUILD_PERFORM_UPDATE;
    rk_build_desc desc = {.inputs = inputs,
                          .result = {result, postbuild_size(ctx, RK_POSTBUILD_CURRENT_SIZE, source)},
                          .scratch = {junk_memory(sizes.update_scratch_size), sizes.update_scratch_size},
                          .source = source};
    rk_status status = rk_build(ctx, &desc);
    free(desc.scratch.data);
    return status;
}

rk_buffer exact_copy(const void *data, uint64_t size)
{
    return (rk_buffer){memcpy(junk_memory(size), data, size), size};
}

rk_buffer copy_of_scene_bytes(const rk_scene *scene)
{
    const void *data;
    uint64_t size;
    CHECK_OK(rk_scene_get_bytes(scene, &data, &size));
    return exact_copy(data, size);
}

void check_same_scene_bytes(const rk_scene *a, const rk_scene *b)
{
    const void *data[2];
    uint64_t size[2];
    CHECK_OK(rk_scene_get_bytes(a, &data[0], &size[0]));
    CHECK_OK(rk_scene_get_bytes(b, &data[1], &size[1]));
    CHECK(size[0] == size[1] && memcmp(data[0], data[1], size[0]) == 0);
}

void reseal_structure(rk_context *ctx, void *serialized, uint64_t size)
{
    uint64_t at = rk_payload_at(((rk_serialized_header *)serialized)->pointer_count);
    if (at + RK_ROOT_AT > size)
        return;
    rk_accel *accel = (rk_accel *)((char *)serialized + at);
    if (accel->size > RK_ROOT_AT && accel->size <= size - at)
        accel->checksum =
            rk_hash_header(ctx, accel) + rk_hash_blocks(ctx, accel, RK_ROOT_AT, accel->size, NULL);
}

static void reseal_directory(rk_context *ctx, rk_buffer file)
{
    rk_scene_header *header = file.data;
    if (header->directory_size >= sizeof *header && header->directory_size <= file.size)
        header->checksum = rk_directory_checksum(ctx, header);
}

static void reseal_entry(rk_context *ctx, rk_scene_header *header, rk_scene_entry *entry)
{
    void *stored = (char *)header + entry->at;
    if (entry->form != RK_FORM_PLAIN) {
        reseal_stream(stored, entry->stored_size);
    } else if (rk_verify_headers((rk_serialized){stored, entry->stored_size, 0}) == RK_OK) {
        reseal_structure(ctx, stored, entry->stored_size);
        const rk_accel *accel = rk_payload(stored);
        entry->checksum = accel->checksum;
        if (accel->kind == RK_KIND_INSTANCES)
            header->table_checksum = rk_table_checksum(ctx, accel);
    }
}

void reseal_scene(rk_context *ctx, rk_buffer file)
{
    rk_directory directory;
    if (file.size < sizeof(rk_scene_header))
        return;
    reseal_directory(ctx, file);
    if (rk_read_directory(ctx, file.data, file.size, &directory) != RK_OK ||
        directory.header->file_size > file.size)
        return;
    for (const rk_scene_entry *entry = directory.entries; entry <= rk_tlas_entry(&directory); entry++)
        reseal_entry(ctx, file.data, (rk_scene_entry *)entry);
    reseal_directory(ctx, file);
}

void describe_world(const test_world *world, uint32_t build_flags, described_world *out)
{
    for (uint32_t m = 0; m < world->mesh_count; m++) {
        uint32_t count = mesh_inputs(&world->meshes[m], 0, out->geometries[m], &out->storage[m]).count;
        snprintf(out->names[m], sizeof out->names[m], "mesh %u", m);
        out->meshes[m] = (rk_mesh){out->names[m], out->geometries[m], count};
    }
    rk_placement *placements = junk_memory(world->instance_count * sizeof *placements);
    for (uint32_t i = 0; i < world->instance_count; i++) {
        const rk_instance *instance = &world->instances[i];
        placements[i] = (rk_placement){.mesh = world->mesh_of[i],
                                       .id = instance->id,
                                       .hit_group = instance->hit_group,
                                       .mask = instance->mask ? instance->mask : 0x100,
                                       .flags = instance->flags};
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 4; c++)
                placements[i].transform[r][c] = instance->transform[r][c];
    }
    out->desc =
        (rk_scene_desc){out->meshes, world->mesh_count, placements, world->instance_count, build_flags, NULL};
}

void free_description(described_world *described)
{
    for (uint32_t m = 0; m < described->desc.mesh_count; m++)
        free(described->storage[m]);
    free((void *)described->desc.placements);
}

rk_scene *scene_of_world(rk_context *ctx, const test_world *world, uint32_t build_flags)
{
    described_world described;
    describe_world(world, build_flags, &described);
    rk_scene *scene;
    CHECK_OK(rk_scene_create(ctx, &described.desc, &scene));
    free_description(&described);
    return scene;
}

enum { RAY_COUNT = 96 };

/* Some run alike, so that packets trace them. */
static void make_rays(const test_world *world, rk_ray rays[RAY_COUNT])
{
    random_source random = {7};
    random_bundle(&random, world, 3, rays);
    for (int i = 32; i < RAY_COUNT; i++)
        rays[i] = random_ray(&random, world, 3);
}

void check_hits_of_world(rk_context *ctx, const rk_accel *root, const test_world *world)
{
    rk_ray rays[RAY_COUNT];
    rk_hit hits[RAY_COUNT];
    make_rays(world, rays);
    rk_trace_options options = {.intersect = intersect_sphere, .user = (void *)world};
    CHECK_OK(rk_trace_closest(ctx, root, rays, hits, RAY_COUNT, &options));
    for (size_t i = 0; i < RAY_COUNT; i++) {
        rk_hit expected = closest_without_tree(world, &rays[i], i, &options);
        check_same_hit(&hits[i], &expected, i);
    }
}

static bool hit_at_one(void *user, rk_candidate *candidate)
{
    (void)user;
    candidate->hit.t = 1;
    return candidate->object_ray.tmin <= 1 && candidate->object_ray.tmax >= 1;
}

static void check_indices(const rk_accel *root, const rk_hit *hit)
{
    if (hit->instance == RK_NONE)
        return;
    const rk_accel *blas = root;
    if (root->kind == RK_KIND_INSTANCES) {
        CHECK(hit->instance < root->item_count);
        blas = rk_blas_of_entry(root, rk_instance_records(root)[hit->instance].entry);
    }
    CHECK(hit->geometry < blas->table_count);
    CHECK(hit->primitive < blas->item_count - rk_geometry_records(blas)[hit->geometry].first_id);
}

/* A damaged origin can make rays bad. */
static void check_traced(rk_status status)
{
    CHECK_OK(status == RK_BAD_RAY || status == RK_BAD_POINT ? RK_OK : status);
}

static void query_points(rk_context *ctx, const rk_accel *root, const rk_ray *rays)
{
    const float *point = rays[RAY_COUNT - 1].origin;
    rk_nearest nearest;
    rk_overlap overlaps[2];
    uint32_t total;
    check_traced(rk_closest_points(ctx, root, point, &nearest, 1, &(rk_point_options){.with_sign = true}));
    check_indices(root, &(rk_hit){0, 0, 0, nearest.primitive, nearest.geometry, nearest.instance});
    rk_region_sphere region = {{point[0], point[1], point[2]}, 2};
    check_traced(rk_overlap_spheres(ctx, root, &region, overlaps, &total, 1, 2, NULL));
}

void exercise_structure(rk_context *ctx, const rk_accel *root, const test_world *world)
{
    enum { LARGEST_DECODED_SIZE = 1 << 20 };
    rk_ray rays[RAY_COUNT];
    rk_hit hits[RAY_COUNT];
    uint8_t occluded[RAY_COUNT];
    uint32_t totals[RAY_COUNT];
    float normals[RAY_COUNT][3];
    make_rays(world, rays);
    rk_trace_options options = {
        .outputs.normals = normals[0], .filter = filter_half, .intersect = hit_at_one};
    check_traced(rk_trace_occluded(ctx, root, rays, occluded, RAY_COUNT, NULL));
    check_traced(rk_trace_all(ctx, root, rays + 32, hits, totals, 16, 2, &options));
    check_traced(rk_trace_closest(ctx, root, rays, hits, RAY_COUNT, &options));
    for (int i = 0; i < RAY_COUNT; i++)
        check_indices(root, &hits[i]);

    query_points(ctx, root, rays);

    rk_statistics statistics;
    size_t box_count;
    CHECK_OK(rk_get_statistics(ctx, root, &statistics));
    CHECK_OK(rk_get_tree_boxes(ctx, root, 2, NULL, 0, &box_count));
    if (postbuild_size(ctx, RK_POSTBUILD_TOOLS, root) <= LARGEST_DECODED_SIZE)
        free(copy_in_mode(ctx, root, RK_COPY_DECODE_FOR_TOOLS).data);
}

void exercise_scene(rk_context *ctx, const rk_scene *scene, const test_world *world)
{
    rk_scene_info info;
    CHECK_OK(rk_scene_get_info(scene, &info));
    for (uint32_t m = 0; m < info.mesh_count; m++) {
        rk_loaded_blas loaded;
        rk_mesh_info mesh;
        CHECK_OK(rk_scene_get_mesh(scene, m, &mesh));
        CHECK(strlen(mesh.name) < info.directory_bytes);
        if (rk_scene_load_blas(scene, m, NULL, 0, RK_OPEN_COPY, &loaded) == RK_OK)
            CHECK_OK(rk_get_statistics(ctx, loaded.blas, &(rk_statistics){0}));
        rk_scene_release_blas(scene, &loaded);
    }
    if (!rk_scene_root(scene))
        return;
    for (uint32_t i = 0; i < info.instance_count; i++)
        CHECK_OK(rk_scene_get_placement(scene, i, &(rk_placement){0}));
    exercise_structure(ctx, rk_scene_root(scene), world);
}
