#include "compare.h"

#include "format/layout.h"

static rk_build_desc prepare(rk_build_inputs inputs)
{
    rk_prebuild_info need;
    CHECK_OK(rk_get_prebuild_info(gpu, &inputs, &need));
    uint64_t scratch_size = RK_MAX(need.scratch_size, need.update_scratch_size);
    return (rk_build_desc){.inputs = inputs,
                           .result = {device_memory(need.result_size), need.result_size},
                           .scratch = {device_memory(scratch_size), scratch_size}};
}

static rk_build_desc as_update(rk_build_desc desc)
{
    desc.inputs.flags |= RK_BUILD_PERFORM_UPDATE;
    desc.source = desc.result.data;
    return desc;
}

/* Whether it only queues work or not. */
static rk_status build_and_wait(const rk_build_desc *desc)
{
    rk_status status = rk_build(gpu, desc);
    return status == RK_OK ? rk_cuda_synchronize(gpu) : status;
}

/* The world's instances, over its BLASes on the device. */
static rk_instance *device_instances(const test_world *world, const device_world *uploaded)
{
    rk_instance *instances = host_memory(world->instance_count * sizeof *instances);
    for (uint32_t i = 0; i < world->instance_count; i++) {
        instances[i] = world->instances[i];
        instances[i].blas = instances[i].blas ? uploaded->blases[world->mesh_of[i]] : NULL;
    }
    return instances;
}

static void check_cpu_accepts(const rk_accel *accel)
{
    rk_serialization_info info;
    const rk_accel *loaded;
    CHECK_OK(
        rk_emit_postbuild_info(gpu, RK_POSTBUILD_SERIALIZATION, &accel, 1, (rk_buffer){&info, sizeof info}));
    rk_buffer blob = {host_memory(info.size), info.size};
    CHECK_OK(rk_copy(gpu, blob, accel, 0, RK_COPY_SERIALIZE));
    CHECK_OK(rk_deserialize_in_place(cpu, blob.data, blob.size, &loaded));
}

static void check_tlas(random_source *random, const test_world *world, const rk_accel *tlas)
{
    size_t count = sized(256, 2048);
    check_cpu_accepts(tlas);
    CHECK_OK(rk_check_tlas(gpu, tlas));
    const rk_accel *header = to_host(tlas, sizeof *header);
    check_same(&header->bounds, &world->tlas->bounds, 8, sizeof(float), "bounds, reach and skew");
    comparison batch = {.cpu_root = world->tlas, .gpu_root = tlas, .count = count, .with_outputs = true};
    batch.rays = mixed_rays(random, world, 4, count);
    compare_each_query(batch, 0);
}

static void move_instances(random_source *random, test_world *world, float spread)
{
    for (uint32_t i = 0; i < world->instance_count; i++) {
        random_transform(random, world->instances[i].transform);
        for (int a = 0; a < 3; a++)
            world->instances[i].transform[a][3] = random_between(random, -spread, spread);
    }
    build_world(cpu, world, 0);
}

TEST(upd5_a_tlas_built_and_updated_on_the_device_gives_the_cpus_hits)
{
    const uint32_t counts[] = {1, 8, 9, 64, 65, 128, 129, 513, sized(700, 100000)};
    random_source random = {41};
    for (size_t i = 0; i < RK_COUNT_OF(counts); i++) {
        uint32_t count = counts[i];
        test_world world = random_world(&random, count, 20);
        move_instances(&random, &world, cbrtf((float)count));
        device_world uploaded = upload_world(&world);
        rk_instance *instances = to_device(device_instances(&world, &uploaded), count * sizeof *instances);
        rk_build_desc desc =
            prepare((rk_build_inputs){RK_TLAS, RK_BUILD_ALLOW_UPDATE, count, .instances = instances});
        CHECK_OK(build_and_wait(&desc));
        check_tlas(&random, &world, desc.result.data);

        move_instances(&random, &world, count < 1000 ? 4 : 0.99f * cbrtf((float)count));
        CHECK_OK(
            rk_cuda_copy(gpu, instances, device_instances(&world, &uploaded), count * sizeof *instances));
        desc = as_update(desc);
        if (i % 2)
            desc.result.data = device_memory(desc.result.size);
        CHECK_OK(build_and_wait(&desc));
        check_tlas(&random, &world, desc.result.data);
        free_world(&world);
    }
}

TEST(ins5_arrays_and_pointers_on_either_side_give_the_same_tlas)
{
    enum { COUNT = 70 };
    random_source random = {42};
    test_world world = random_world(&random, COUNT, 20);
    build_world(cpu, &world, 0);
    device_world uploaded = upload_world(&world);
    rk_instance *on_host = device_instances(&world, &uploaded),
                *on_device = to_device(on_host, COUNT * sizeof *on_host);
    const rk_instance *host_pointers[COUNT], *device_pointers[COUNT];
    for (int i = 0; i < COUNT; i++) {
        host_pointers[i] = on_host + i;
        device_pointers[i] = on_device + i;
    }
    const void *sources[] = {on_device,
                             (const void *)to_device((const void *)device_pointers, sizeof device_pointers),
                             on_host, (const void *)host_pointers};
    const rk_accel *first = NULL;
    for (uint32_t i = 0; i < 4; i++) {
        rk_build_desc desc = prepare((rk_build_inputs){RK_TLAS, 0, COUNT, i % 2, .instances = sources[i]});
        CHECK_OK(build_and_wait(&desc));
        first = first ? first : to_host(desc.result.data, desc.result.size);
        check_same(desc.result.data, first, rk_used_size(first), 1, "TLAS");
        if (i == 0)
            check_tlas(&random, &world, desc.result.data);
    }
    free_world(&world);
}

TEST(bld8_an_empty_tlas_is_valid_and_missed)
{
    const rk_ray ray = {{1, 1, 5}, 0, {0, 0, -1}, INFINITY};
    rk_build_desc desc = prepare((rk_build_inputs){.type = RK_TLAS, .flags = RK_BUILD_ALLOW_UPDATE});
    CHECK_OK(build_and_wait(&desc));
    desc = as_update(desc);
    CHECK_OK(build_and_wait(&desc));
    check_cpu_accepts(desc.result.data);
    compare_each_query((comparison){.gpu_root = desc.result.data, .rays = &ray, .count = 1}, 0);
}

static void check_refused(const rk_build_desc *desc, rk_status status, const char *words)
{
    const void *before = to_host(desc->result.data, desc->result.size);
    CHECK_FAILS(build_and_wait(desc), status, words);
    check_same(desc->result.data, before, desc->result.size, 1, "the result of a refusal");
}

TEST(ins7_a_bad_instance_is_named_and_nothing_is_written)
{
    static const rk_status statuses[] = {
        RK_BAD_INSTANCE, RK_ACTIVITY_CHANGED, RK_BAD_FLAGS,     RK_BAD_ARGUMENT,
        RK_UNSUPPORTED,  RK_MISALIGNED,       RK_BAD_STRUCTURE, RK_LIMIT};
    random_source random = {43};
    test_world world = world_of(bumpy_ball(&random, 2));
    build_world(cpu, &world, 0);
    device_world uploaded = upload_world(&world);
    for (uint32_t count = 20; count <= 200; count += 180) {
        rk_instance good = *device_instances(&world, &uploaded),
                    *instances = host_memory(count * sizeof good);
        for (uint32_t i = 0; i < count; i++)
            instances[i] = good;
        instances = to_device(instances, count * sizeof good);
        rk_build_desc desc =
            prepare((rk_build_inputs){RK_TLAS, RK_BUILD_ALLOW_UPDATE, count, .instances = instances});
        CHECK_OK(build_and_wait(&desc));
        desc = as_update(desc);
        rk_instance bad[] = {good, good, good, good, good, good, good, good};
        bad[0].transform[1][2] = NAN;
        bad[1].blas = NULL;
        bad[2].flags = RK_INSTANCE_FORCE_OPAQUE | RK_INSTANCE_FORCE_NON_OPAQUE;
        bad[3].flags = 0x80;
        bad[4].flags = 0x10;
        bad[5].blas = rk_bytes_at(good.blas, 16);
        bad[6].blas = uploaded.tlas;
        bad[7].transform[0][3] = 0x1p62f;
        for (size_t i = 0; i < RK_COUNT_OF(bad); i++) {
            CHECK_OK(rk_cuda_copy(gpu, instances + 17, &bad[i], sizeof good));
            check_refused(&desc, statuses[i], "instance 17: ");
        }
    }
    rk_build_desc unseen = prepare((rk_build_inputs){RK_TLAS, 0, 1, .instances = world.instances});
    check_refused(&unseen, RK_BAD_MEMORY, "instance 0: the GPU cannot see blas");
    free_world(&world);
}

TEST(a_refused_build_gives_no_postbuild_record)
{
    rk_instance *instance = to_device(&(rk_instance){0}, sizeof *instance);
    rk_build_desc desc = prepare((rk_build_inputs){RK_TLAS, 0, 1, .instances = instance});
    CHECK_OK(build_and_wait(&desc));
    uint64_t size = 0;
    desc.postbuild = &(rk_postbuild_desc){.kind = RK_POSTBUILD_CURRENT_SIZE, .output = &size};
    desc.postbuild_count = 1;
    CHECK_OK(rk_cuda_copy(gpu, instance, &(rk_instance){.flags = 0x80}, sizeof *instance));
    CHECK_FAILS(rk_build(gpu, &desc), RK_BAD_ARGUMENT, "instance 0: ");
    CHECK(size == 0);
}

/* The context's own memory for the copies grows during the call, perhaps at the same address. */
TEST(one_call_builds_ever_larger_tlases_from_host_instances)
{
    enum { BUILDS = 3, STEP = 10, ROOM = 1 << 16 };
    static const rk_instance inactive[BUILDS * STEP];
    char *memory = device_memory((size_t)2 * BUILDS * ROOM);
    rk_build_desc descs[BUILDS];
    for (size_t i = 0; i < BUILDS; i++)
        descs[i] = (rk_build_desc){.inputs = {RK_TLAS, 0, (uint32_t)(i + 1) * STEP, .instances = inactive},
                                   .result = {memory + 2 * i * ROOM, ROOM},
                                   .scratch = {memory + (2 * i + 1) * ROOM, ROOM}};
    rk_context *fresh;
    CHECK_OK(rk_cuda_context_create(NULL, NULL, &fresh));
    CHECK_OK(rk_build_many(fresh, descs, BUILDS));
    rk_context_destroy(fresh);
    check_cpu_accepts(descs[BUILDS - 1].result.data);
}

TEST(upd1_an_update_that_does_not_fit_its_source_is_refused)
{
    rk_instance *instances = to_device(&(rk_instance[2]){0}, 2 * sizeof *instances);
    rk_build_desc built =
        prepare((rk_build_inputs){RK_TLAS, RK_BUILD_ALLOW_UPDATE, 2, .instances = instances});
    rk_build_desc changed = as_update(built);
    check_refused(&changed, RK_BAD_STRUCTURE, "source");
    CHECK_OK(build_and_wait(&built));
    changed.inputs.count = 1;
    check_refused(&changed, RK_UPDATE_MISMATCH, "counts");
    changed = as_update(built);
    changed.result.size -= RK_ALIGNMENT;
    check_refused(&changed, RK_TOO_SMALL, "result");
    changed.result = (rk_buffer){host_memory(built.result.size), built.result.size};
    check_refused(&changed, RK_BAD_MEMORY, "result");
    changed = as_update(built);
    changed.inputs.flags &= ~RK_BUILD_ALLOW_UPDATE;
    CHECK_OK(build_and_wait(&changed));
    check_refused(&changed, RK_NOT_UPDATABLE, "ALLOW_UPDATE");
}

TEST(a_graph_builds_and_senses_many_worlds_in_one_step)
{
    enum { EACH = 50, PATTERN = 32 };
    const uint32_t worlds = sized(100, 1000), total = worlds * EACH;
    random_source random = {44};
    test_world all = random_world(&random, total, 10);
    build_world(cpu, &all, 0);
    device_world uploaded = upload_world(&all);
    rk_instance *instances = device_memory(total * sizeof *instances);
    rk_build_desc one = prepare((rk_build_inputs){RK_TLAS, 0, EACH, .instances = instances});
    char *results = device_memory(worlds * one.result.size),
         *scratch = device_memory(worlds * one.scratch.size);
    rk_build_desc *descs = host_memory(worlds * sizeof *descs);
    const rk_accel **gpu_roots = host_memory(worlds * sizeof(void *)),
                   **cpu_roots = host_memory(worlds * sizeof(void *));
    rk_pose *poses = host_memory(worlds * sizeof *poses);
    for (uint32_t w = 0; w < worlds; w++) {
        /* The first half are alike and evenly spaced, and the rest are not. */
        descs[w] = one;
        descs[w].inputs.count = w < worlds / 2 ? EACH : w % EACH;
        descs[w].inputs.instances += w * EACH;
        gpu_roots[w] = descs[w].result.data = results + w * one.result.size;
        descs[w].scratch.data = scratch + w * one.scratch.size;
        random_transform(&random, poses[w].transform);
    }
    rk_ray *pattern = mixed_rays(&random, &all, 3, 128);
    rk_trace_options options = {.group_size = PATTERN,
                                .roots =
                                    (const rk_accel **)to_device((void *)gpu_roots, worlds * sizeof(void *)),
                                .poses = to_device(poses, worlds * sizeof *poses)};
    rk_ray *device_pattern = to_device(pattern, PATTERN * sizeof *pattern);
    rk_hit *hits = device_memory(worlds * PATTERN * sizeof *hits),
           *expected = host_memory(worlds * PATTERN * sizeof *hits);
    begin_capture();
    CHECK_OK(rk_build_many(gpu, descs, worlds));
    CHECK_OK(rk_trace_closest(gpu, NULL, device_pattern, hits, worlds * PATTERN, &options));
    void *graph = end_capture();

    options.roots = cpu_roots;
    options.poses = poses;
    for (int step = 0; step < 2; step++) {
        move_instances(&random, &all, 3);
        CHECK_OK(rk_cuda_copy(gpu, instances, device_instances(&all, &uploaded), total * sizeof *instances));
        replay(graph);
        for (uint32_t w = 0; w < worlds; w++)
            cpu_roots[w] = build_structure(cpu, &(rk_build_inputs){RK_TLAS, 0, descs[w].inputs.count,
                                                                   .instances = all.instances + w * EACH});
        CHECK_OK(rk_trace_closest(cpu, NULL, pattern, expected, worlds * PATTERN, &options));
        check_same(hits, expected, worlds * PATTERN, sizeof *hits, "hits");
        for (uint32_t w = 0; w < worlds; w++)
            free((void *)cpu_roots[w]);
    }
    free_world(&all);
}

enum { SIDE = 24, STRIPS = 60 };

/* A rippled sheet, as one geometry or as many in other formats. Its first triangle is inactive. */
typedef struct {
    float vertices[(SIDE + 1) * (STRIPS + 1) + 1][3];
    _Alignas(16) float transform[12];
    uint32_t indices[6 * SIDE * STRIPS];
    uint16_t short_indices[6 * SIDE * STRIPS];
} sheet;

static void ripple(sheet *s, float phase)
{
    uint32_t spare = RK_COUNT_OF(s->vertices) - 1, *index = s->indices;
    for (uint32_t i = 0; i < spare; i++) {
        uint32_t x = i % (SIDE + 1), y = i / (SIDE + 1), above = i + SIDE + 1;
        memcpy(s->vertices[i], (float[3]){1.0f + x, 1.0f + y, 3 + sinf(phase + 0.7f * i)},
               sizeof *s->vertices);
        if (x < SIDE && y < STRIPS)
            index =
                (uint32_t *)memcpy(index, (uint32_t[6]){i, i + 1, above, i + 1, above + 1, above}, 24) + 6;
    }
    memcpy(s->vertices[spare], (float[3]){NAN, 0, 0}, sizeof *s->vertices);
    memcpy(s->transform, (float[12]){1, phase, 0, 1, 0, 1, 0, 2, 0, 0, 1, phase}, sizeof s->transform);
    s->indices[0] = spare;
    for (size_t i = 0; i < RK_COUNT_OF(s->indices); i++)
        s->short_indices[i] = (uint16_t)s->indices[i];
}

/* `s` may be on the device. */
static rk_build_inputs sheet_inputs(const sheet *s, uint32_t parts, uint32_t flags)
{
    rk_geometry *geometries = host_memory(parts * sizeof *geometries);
    uint32_t each = RK_COUNT_OF(s->indices) / parts;
    for (uint32_t g = 0; g < parts; g++)
        geometries[g] = (rk_geometry){
            .triangles = {g % 3 == 2 ? s->transform : NULL, g % 2 ? RK_INDEX_UINT16 : RK_INDEX_UINT32,
                          g % 5 == 4 ? RK_VERTEX_FLOAT32_XY : RK_VERTEX_FLOAT32_XYZ, each,
                          RK_COUNT_OF(s->vertices),
                          g % 2 ? (const void *)(s->short_indices + g * each) : s->indices + g * each,
                          s->vertices, 12}};
    return (rk_build_inputs){RK_BLAS, RK_BUILD_ALLOW_UPDATE | flags, parts, .geometries = geometries};
}

static void update_on_cpu(rk_accel *blas, rk_build_inputs inputs)
{
    rk_prebuild_info need;
    CHECK_OK(rk_get_prebuild_info(cpu, &inputs, &need));
    rk_build_desc desc = as_update(
        (rk_build_desc){.inputs = inputs,
                        .result = {blas, need.result_size},
                        .scratch = {host_memory(need.update_scratch_size), need.update_scratch_size}});
    CHECK_OK(rk_build(cpu, &desc));
}

TEST(upd4_a_blas_built_and_refitted_from_either_side_has_the_cpus_bytes)
{
    for (int turn = 0; turn < 4; turn++) {
        uint32_t parts = turn % 2 ? STRIPS : 1, flags = turn == 3 ? RK_BUILD_MINIMIZE_MEMORY : 0;
        sheet *on_host = host_memory(sizeof *on_host),
              *given = turn < 2 ? device_memory(sizeof *given) : on_host;
        rk_build_inputs inputs = sheet_inputs(on_host, parts, flags);
        rk_build_desc desc = prepare(sheet_inputs(given, parts, flags));
        rk_accel *expected = NULL;
        for (int step = 0; step < 3; step++) {
            ripple(on_host, (float)step);
            CHECK_OK(rk_cuda_copy(gpu, given, on_host, given == on_host ? 0 : sizeof *given));
            if (step == 0)
                expected = build_structure(cpu, &inputs);
            else
                update_on_cpu(expected, inputs);
            if (step == 2)
                desc.result.data = device_memory(desc.result.size);
            CHECK_OK(build_and_wait(&desc));
            check_same(desc.result.data, expected, expected->size, 1, "BLAS");
            desc = as_update(desc);
        }
        free(expected);
    }
}

TEST(geo9_boxes_are_refitted_too)
{
    random_source random = {45};
    test_mesh mesh = random_boxes(&random, sized(500, 200000));
    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *storage;
    rk_build_inputs inputs = mesh_inputs(&mesh, RK_BUILD_ALLOW_UPDATE, geometries, &storage);
    rk_accel *expected = build_structure(cpu, &inputs);
    rk_build_desc desc = prepare(inputs);
    CHECK_OK(build_and_wait(&desc));
    scale_and_move(&mesh, 3, (float[3]){7, 8, 9});
    update_on_cpu(expected, inputs);
    desc = as_update(desc);
    CHECK_OK(build_and_wait(&desc));
    check_same(desc.result.data, expected, expected->size, 1, "BLAS");
    free(expected);
    free(storage);
    free(mesh.primitives);
}

TEST(upd6_a_refit_checks_its_inputs_before_it_writes)
{
    static const rk_status statuses[] = {RK_ACTIVITY_CHANGED, RK_ACTIVITY_CHANGED, RK_BAD_GEOMETRY, RK_LIMIT,
                                         RK_UPDATE_MISMATCH,  RK_UPDATE_MISMATCH};
    sheet *s = host_memory(sizeof *s);
    ripple(s, 0);
    sheet *on_device = to_device(s, sizeof *s);
    rk_build_desc desc = prepare(sheet_inputs(on_device, 1, 0));
    CHECK_OK(build_and_wait(&desc));
    desc = as_update(desc);
    for (size_t i = 0; i < RK_COUNT_OF(statuses); i++) {
        ripple(s, 1);
        s->vertices[RK_COUNT_OF(s->vertices) - 1][0] = i == 0 ? 0 : NAN;
        s->vertices[99][0] = i == 1 ? NAN : i == 2 ? INFINITY : i == 3 ? 0x1p62f : 1;
        s->indices[50] += i == 4 ? 1 : i == 5 ? 1 << 30 : 0;
        CHECK_OK(rk_cuda_copy(gpu, on_device, s, sizeof *s));
        check_refused(&desc, statuses[i], i < 4 ? "primitive " : "indices");
    }
    ((rk_geometry *)desc.inputs.geometries)->flags = RK_GEOMETRY_OPAQUE;
    check_refused(&desc, RK_UPDATE_MISMATCH, "geometry 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(upd5_a_tlas_built_and_updated_on_the_device_gives_the_cpus_hits),
        GPU_TEST(ins5_arrays_and_pointers_on_either_side_give_the_same_tlas),
        GPU_TEST(bld8_an_empty_tlas_is_valid_and_missed),
        GPU_TEST(ins7_a_bad_instance_is_named_and_nothing_is_written),
        GPU_TEST(a_refused_build_gives_no_postbuild_record),
        GPU_TEST(one_call_builds_ever_larger_tlases_from_host_instances),
        GPU_TEST(upd1_an_update_that_does_not_fit_its_source_is_refused),
        GPU_TEST(a_graph_builds_and_senses_many_worlds_in_one_step),
        GPU_TEST(upd4_a_blas_built_and_refitted_from_either_side_has_the_cpus_bytes),
        GPU_TEST(geo9_boxes_are_refitted_too),
        GPU_TEST(upd6_a_refit_checks_its_inputs_before_it_writes),
    };
    return RUN_GPU_TESTS(tests);
}
