/* Random sequences of lifecycle calls on the structures of a random world. After each, rays must hit what
 * brute force over the world's arrays says. */
#include <math.h>
#include <string.h>

#include "base/compiler.h"
#include "steps.h"
#include "support/oracle.h"

enum { SEEDS = 24, STEPS = 60, RAYS = 24, TLAS = MAX_TEST_MESHES };

/* What the test knows of a structure. */
typedef struct {
    uint32_t flags;
    void *blob; /* the serialized data that it lies in, or NULL if it has memory of its own */
} record;

typedef struct {
    rk_context *ctx;
    random_source random;
    test_world world;
    record records[TLAS + 1]; /* a slot for each mesh, and one for the TLAS */
    uint32_t hits_seen;
} life;

typedef struct {
    rk_build_inputs inputs;
    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *storage;
} source;

/* What a step did to its structure, and so what the TLAS above it needs. */
typedef enum { UNCHANGED, MOVED, RESHAPED } effect;

static bool one_in(life *l, uint32_t odds)
{
    return random_below(&l->random, odds) == 0;
}

static rk_accel **structure_in(life *l, uint32_t slot)
{
    return slot == TLAS ? &l->world.tlas : &l->world.meshes[slot].blas;
}

static void replace(life *l, uint32_t slot, const rk_accel *structure, void *blob)
{
    free(l->records[slot].blob ? l->records[slot].blob : *structure_in(l, slot));
    *structure_in(l, slot) = (rk_accel *)structure;
    l->records[slot].blob = blob;
}

static void describe(life *l, uint32_t slot, source *out)
{
    uint32_t flags = l->records[slot].flags;
    out->storage = NULL;
    out->inputs = slot == TLAS ? instance_inputs(&l->world, flags)
                               : mesh_inputs(&l->world.meshes[slot], flags, out->geometries, &out->storage);
}

static void move(life *l, uint32_t slot)
{
    if (slot == TLAS)
        move_instances(&l->random, &l->world);
    else
        move_primitives(&l->random, &l->world.meshes[slot]);
}

static effect build_again(life *l, uint32_t slot)
{
    l->records[slot].flags = random_preferences(&l->random);
    l->records[slot].flags |= one_in(l, 3) ? 0 : RK_BUILD_ALLOW_UPDATE;
    l->records[slot].flags |= one_in(l, 4) ? 0 : RK_BUILD_ALLOW_COMPACTION;
    source s;
    describe(l, slot, &s);
    replace(l, slot, build_structure(l->ctx, &s.inputs), NULL);
    free(s.storage);
    return RESHAPED;
}

/* Into new memory, or in place where the structure has memory of its own. */
static rk_status try_update(life *l, uint32_t slot)
{
    rk_accel *old = *structure_in(l, slot);
    bool in_place = !l->records[slot].blob && one_in(l, 2);
    rk_accel *result = in_place ? old : junk_memory(postbuild_size(l->ctx, RK_POSTBUILD_CURRENT_SIZE, old));
    source s;
    describe(l, slot, &s);
    rk_status status = update_structure(l->ctx, s.inputs, old, result);
    free(s.storage);
    if (!in_place && status == RK_OK)
        replace(l, slot, result, NULL);
    else if (!in_place)
        free(result);
    return status;
}

static effect move_and_update(life *l, uint32_t slot)
{
    if (!(l->records[slot].flags & RK_BUILD_ALLOW_UPDATE)) {
        CHECK_FAILS(try_update(l, slot), RK_NOT_UPDATABLE, "");
        return UNCHANGED;
    }
    move(l, slot);
    if (one_in(l, 8))
        l->records[slot].flags &= ~RK_BUILD_ALLOW_UPDATE;
    CHECK_OK(try_update(l, slot));
    return RESHAPED;
}

/* The refusal must come before anything moves. */
static effect update_with_changed_activity(life *l, uint32_t slot)
{
    if (slot == TLAS || !(l->records[slot].flags & RK_BUILD_ALLOW_UPDATE) || l->world.meshes[slot].count == 0)
        return UNCHANGED;
    test_mesh *mesh = &l->world.meshes[slot];
    test_primitive *kept = mesh->primitives;
    mesh->primitives = memcpy(junk_memory(mesh->count * sizeof *kept), kept, mesh->count * sizeof *kept);
    move(l, slot);
    float(*corner)[3] = mesh->primitives[random_below(&l->random, mesh->count)].corner;
    bool inactive = isnan(corner[0][0] + corner[1][0] + corner[2][0]);
    corner[0][0] = corner[1][0] = corner[2][0] = inactive ? 0 : NAN;
    CHECK_FAILS(try_update(l, slot), RK_ACTIVITY_CHANGED, "");
    free(mesh->primitives);
    mesh->primitives = kept;
    return UNCHANGED;
}

static effect clone_it(life *l, uint32_t slot)
{
    replace(l, slot, copy_structure(l->ctx, *structure_in(l, slot), RK_COPY_CLONE), NULL);
    return MOVED;
}

static effect compact_it(life *l, uint32_t slot)
{
    const rk_accel *old = *structure_in(l, slot);
    uint64_t size = postbuild_size(l->ctx, RK_POSTBUILD_CURRENT_SIZE, old);
    if (!(l->records[slot].flags & RK_BUILD_ALLOW_COMPACTION)) {
        rk_buffer to = {junk_memory(size), size};
        CHECK_FAILS(rk_copy(l->ctx, to, old, 0, RK_COPY_COMPACT), RK_NOT_COMPACTABLE, "");
        free(to.data);
        return UNCHANGED;
    }
    replace(l, slot, copy_structure(l->ctx, old, RK_COPY_COMPACT), NULL);
    CHECK(postbuild_size(l->ctx, RK_POSTBUILD_CURRENT_SIZE, *structure_in(l, slot)) <= size);
    return MOVED;
}

/* Takes over the bytes. */
static void load(life *l, uint32_t slot, rk_buffer bytes)
{
    if (one_in(l, 2)) {
        const rk_accel *inside;
        CHECK_OK(rk_deserialize_in_place(l->ctx, bytes.data, bytes.size, &inside));
        replace(l, slot, inside, bytes.data);
    } else {
        replace(l, slot, copy_in_mode(l->ctx, bytes.data, RK_COPY_DESERIALIZE).data, NULL);
        free(bytes.data);
    }
}

static effect serialize_and_load(life *l, uint32_t slot)
{
    load(l, slot, copy_in_mode(l->ctx, *structure_in(l, slot), RK_COPY_SERIALIZE));
    return MOVED;
}

/* Decoded triangles are exact. Their layout may not be the world's, so no update follows. */
static effect decode_and_build(life *l, uint32_t slot)
{
    if (slot != TLAS && l->world.meshes[slot].is_boxes)
        return UNCHANGED; /* decoded boxes may be larger, or differ in number */
    rk_tools_header *decoded = copy_in_mode(l->ctx, *structure_in(l, slot), RK_COPY_DECODE_FOR_TOOLS).data;
    size_t size = decoded->count * (slot == TLAS ? sizeof(rk_instance) : sizeof(rk_geometry));
    void *aligned = memcpy(junk_memory(size), decoded + 1, size);
    l->records[slot].flags &= ~RK_BUILD_ALLOW_UPDATE;
    rk_build_inputs inputs = {.type = decoded->type,
                              .flags = l->records[slot].flags,
                              .count = decoded->count,
                              .instances = aligned};
    replace(l, slot, build_structure(l->ctx, &inputs), NULL);
    free(aligned);
    free(decoded);
    return RESHAPED;
}

/* The TLAS is serialized although the BLAS that it names is gone. */
static void patch_tlas(life *l, uintptr_t old_address, const rk_accel *blas)
{
    rk_buffer bytes = copy_in_mode(l->ctx, l->world.tlas, RK_COPY_SERIALIZE);
    rk_serialized_header *header = bytes.data;
    uint64_t *addresses = (uint64_t *)(header + 1);
    for (uint32_t i = 0; i < header->pointer_count; i++)
        if (addresses[i] == old_address)
            addresses[i] = (uintptr_t)blas;
    load(l, TLAS, bytes);
}

static void take_step(life *l)
{
    static effect (*const steps[])(life *, uint32_t) = {
        build_again, move_and_update, move_and_update,    update_with_changed_activity,
        clone_it,    compact_it,      serialize_and_load, decode_and_build};
    uint32_t slot = one_in(l, 3) ? TLAS : random_below(&l->random, l->world.mesh_count);
    uintptr_t old_address = (uintptr_t)*structure_in(l, slot);
    effect done = steps[random_below(&l->random, RK_COUNT_OF(steps))](l, slot);
    if (slot == TLAS || done == UNCHANGED)
        return;
    if (done == MOVED && !one_in(l, 3))
        patch_tlas(l, old_address, *structure_in(l, slot));
    else if (l->records[TLAS].flags & RK_BUILD_ALLOW_UPDATE && !one_in(l, 6))
        CHECK_OK(try_update(l, TLAS));
    else
        build_again(l, TLAS);
}

static void check_hits(life *l, const rk_accel *root)
{
    rk_ray rays[RAYS];
    for (int i = 0; i < RAYS; i++)
        rays[i] = random_ray(&l->random, &l->world, 3);
    rk_trace_options options = {.filter = filter_half, .intersect = intersect_sphere, .user = &l->world};
    options.flags = random_ray_flags(&l->random);
    options.mask = random_bits(&l->random) & 0x83;

    rk_hit plain[RAYS], chosen[RAYS];
    uint8_t occluded[RAYS];
    CHECK_OK(rk_check_tlas(l->ctx, root));
    CHECK_OK(rk_trace_closest(l->ctx, root, rays, plain, RAYS, NULL));
    CHECK_OK(rk_trace_closest(l->ctx, root, rays, chosen, RAYS, &options));
    CHECK_OK(rk_trace_occluded(l->ctx, root, rays, occluded, RAYS, &options));
    for (size_t i = 0; i < RAYS; i++) {
        check_against_float64(&l->world, &rays[i], &plain[i]);
        rk_hit expected = closest_without_tree(&l->world, &rays[i], i, &options);
        check_same_hit(&chosen[i], &expected, i);
        CHECK(occluded[i] == (expected.t != INFINITY));
        l->hits_seen += occluded[i];
    }
}

/* The file's BLASes then take the place of those that it was written from. */
static void pass_through_a_scene_file(life *l)
{
    rk_scene_part parts[MAX_TEST_MESHES];
    for (uint32_t m = 0; m < l->world.mesh_count; m++)
        parts[m] = (rk_scene_part){.blas = l->world.meshes[m].blas};
    rk_scene *written, *opened;
    const void *bytes;
    uint64_t size;
    CHECK_OK(rk_scene_from_structures(l->ctx, l->world.tlas, parts, l->world.mesh_count, &written));
    CHECK_OK(rk_scene_get_bytes(written, &bytes, &size));
    CHECK_OK(rk_scene_open_memory(l->ctx, bytes, size, RK_OPEN_COPY, &opened));
    rk_scene_close(written);
    check_hits(l, rk_scene_root(opened));

    replace(l, TLAS, copy_structure(l->ctx, rk_scene_root(opened), RK_COPY_CLONE), NULL);
    for (uint32_t m = 0; m < l->world.mesh_count; m++) {
        rk_mesh_info mesh;
        CHECK_OK(rk_scene_get_mesh(opened, m, &mesh));
        replace(l, m, copy_structure(l->ctx, mesh.blas, RK_COPY_CLONE), NULL);
        patch_tlas(l, (uintptr_t)mesh.blas, l->world.meshes[m].blas);
    }
    rk_scene_close(opened);
}

static void live(uint32_t seed)
{
    life l = {.random = {seed}};
    rk_context_desc desc = {.threads = 1 + seed % 2, .isa = seed % 3 ? RK_ISA_BEST : RK_ISA_PORTABLE};
    CHECK_OK(rk_context_create(&desc, &l.ctx));
    l.world = random_world(&l.random, 1 + seed % 12, seed % 4 ? 60 : 400);
    for (uint32_t m = 0; m < l.world.mesh_count; m++)
        build_again(&l, m);
    build_again(&l, TLAS);

    for (int step = 0; step < STEPS; step++) {
        if (one_in(&l, 15))
            pass_through_a_scene_file(&l);
        else
            take_step(&l);
        check_hits(&l, l.world.tlas);
    }
    CHECK(l.hits_seen > 0);

    for (uint32_t slot = 0; slot <= TLAS; slot++)
        replace(&l, slot, NULL, NULL);
    free_world(&l.world);
    rk_context_destroy(l.ctx);
}

TEST(any_sequence_of_lifecycle_calls_keeps_the_hits_right)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++)
        live(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_sequence_of_lifecycle_calls_keeps_the_hits_right)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
