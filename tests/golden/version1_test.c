/* Files of format version 1 hold what they were made from. Nothing here builds a tree to compare with, so a
 * builder or an encoder is free to give other bytes. */
#include "base/compiler.h"
#include "codec/reader.h"
#include "format/reader.h"
#include "golden/golden.h"
#include "support/stored.h"
#include "trace/paths.h"

enum { RAYS = 256 };

static const double no_offset[3];

static rk_scene *open_golden(rk_context *ctx, const char *stem, uint32_t form, uint32_t flags)
{
    rk_scene *scene;
    CHECK_OK(rk_scene_open(ctx, golden_path(golden_name(stem, form, "rks")), flags, &scene));
    return scene;
}

static rk_mesh_info mesh_of(const rk_scene *scene, uint32_t mesh)
{
    rk_mesh_info info;
    CHECK_OK(rk_scene_get_mesh(scene, mesh, &info));
    return info;
}

static rk_statistics statistics_of(const rk_accel *accel)
{
    rk_statistics statistics;
    CHECK_OK(rk_get_statistics(BEST_CONTEXT, accel, &statistics));
    return statistics;
}

/* `moved` is what was added to the mesh's vertices on their way into the BLAS. */
static void check_primitives(const rk_geometry *decoded, const test_primitive *given, uint32_t count,
                             const double moved[3])
{
    bool is_boxes = decoded->type == RK_GEOMETRY_BOXES;
    int corners = is_boxes ? 2 : 3;
    const float *stored = is_boxes ? decoded->boxes.boxes->min : decoded->triangles.vertices;
    assert_int_equal(is_boxes ? decoded->boxes.count : decoded->triangles.vertex_count / 3, count);
    for (uint32_t i = 0; i < count; i++, stored += 3 * corners) {
        const float(*corner)[3] = given[i].corner;
        bool inactive = isnan(corner[0][0] + corner[1][0] + corner[2][0]);
        CHECK(!isnan(stored[0]) == !inactive);
        for (int k = 0; k < 3 * corners && !inactive; k++)
            CHECK(stored[k] == corner[k / 3][k % 3] + moved[k % 3]);
    }
}

static void check_blas(const rk_accel *blas, const test_mesh *mesh, uint32_t build_flags,
                       const double moved[3])
{
    rk_statistics statistics = statistics_of(blas);
    assert_int_equal(statistics.build_flags, build_flags);
    CHECK(!statistics.sub_box_bytes == (!mesh->count || build_flags & RK_BUILD_MINIMIZE_MEMORY));
    rk_buffer decoded = copy_in_mode(BEST_CONTEXT, blas, RK_COPY_DECODE_FOR_TOOLS);
    const rk_tools_header *header = decoded.data;
    const rk_geometry *geometries = (const rk_geometry *)(header + 1);
    CHECK(header->type == RK_BLAS && header->count == mesh->geometry_count);
    for (uint32_t g = 0; g < mesh->geometry_count; g++) {
        CHECK(geometries[g].type == mesh->is_boxes && geometries[g].flags == mesh->flags[g]);
        check_primitives(&geometries[g], mesh->primitives + mesh->first[g],
                         mesh->first[g + 1] - mesh->first[g], moved);
    }
    free(decoded.data);
}

static void check_meshes(const rk_scene *scene, const test_world *world, bool is_far)
{
    for (uint32_t m = 0; m < GOLDEN_MESHES; m++) {
        rk_mesh_info info = mesh_of(scene, m);
        assert_string_equal(info.name, golden_names[m]);
        CHECK(info.geometry_count == world->meshes[m].geometry_count &&
              info.primitive_count == world->meshes[m].count);
        bool recentred = is_far && m == GROUND;
        double moved[3];
        for (int a = 0; a < 3; a++) {
            CHECK((info.centre[a] != 0) == recentred);
            moved[a] = recentred ? far_offset[a] - info.centre[a] : 0;
        }
        check_blas(info.blas, &world->meshes[m], is_far ? FAR_FLAGS : near_flags[m], moved);
    }
}

static void check_placements(const rk_scene *scene, const test_world *world, const double offset[3])
{
    for (uint32_t i = 0; i < GOLDEN_INSTANCES; i++) {
        rk_placement got, expected = golden_placement(world, i, offset);
        CHECK_OK(rk_scene_get_placement(scene, i, &got));
        CHECK(got.mesh == expected.mesh && got.id == expected.id && got.hit_group == expected.hit_group);
        CHECK(got.mask == expected.mask && got.flags == expected.flags);
        for (int r = 0; r < 3 && got.mesh == GROUND; r++)
            expected.transform[r][3] = mesh_of(scene, GROUND).centre[r];
        for (int k = 0; k < 12; k++)
            CHECK(got.transform[k / 4][k % 4] == expected.transform[k / 4][k % 4]);
    }
}

static void check_contents(const rk_scene *scene, const test_world *world, bool is_far, uint32_t form)
{
    rk_scene_info info;
    CHECK_OK(rk_scene_get_info(scene, &info));
    CHECK(info.form == form && info.mesh_count == GOLDEN_MESHES && info.instance_count == GOLDEN_INSTANCES);
    uint64_t instanced[2] = {0, 0};
    for (uint32_t i = 0; i < GOLDEN_INSTANCES; i++)
        if (world->mesh_of[i] != RK_NONE)
            instanced[world->mesh_of[i] == BOXES] += world->meshes[world->mesh_of[i]].count;
    CHECK(info.instanced_triangles == instanced[0] && info.instanced_boxes == instanced[1]);
    for (int a = 0; a < 3; a++)
        CHECK(is_far ? fabs(info.origin[a] - far_offset[a]) <= 16 : info.origin[a] == 0);
    check_meshes(scene, world, is_far);
    check_placements(scene, world, is_far ? far_offset : no_offset);
}

/* To the bit as with no tree, on every path; and within rounding as in float64. */
static void check_hits(const rk_accel *root, test_world world)
{
    world.tlas = (rk_accel *)root;
    rk_ray *rays = mixed_rays(&(random_source){1}, &world, 3, RAYS);
    rk_trace_options with_spheres = {.mask = 0x75, .intersect = intersect_sphere, .user = &world};
    CHECK(check_every_path(&world, rays, RAYS, &with_spheres) > RAYS / 4);
    rk_hit hits[RAYS];
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, root, rays, hits, RAYS, NULL));
    for (size_t i = 0; i < RAYS; i++)
        check_against_float64(&world, &rays[i], &hits[i]);
    free(rays);
}

/* To the bit as the plain reader finds, which also checks every rule of the format; and within rounding as in
 * float64. */
static void check_far_hits(rk_context *ctx, const rk_accel *root, const test_world *world,
                           const read_scene *read)
{
    random_source random = {2};
    size_t hit_count = 0;
    for (size_t i = 0; i < RAYS; i++) {
        rk_ray ray = random_ray(&random, world, 3);
        rk_ray64 far_ray = {.tmin = ray.tmin, .tmax = ray.tmax};
        for (int a = 0; a < 3; a++) {
            far_ray.origin[a] = ray.origin[a] + far_offset[a];
            far_ray.direction[a] = ray.direction[a];
        }
        rk_hit hit, expected = read_closest_hit(read, &far_ray, 0xFF);
        CHECK_OK(rk_trace_closest64(ctx, root, &far_ray, &hit, 1, NULL));
        check_same_hit(&hit, &expected, i);
        check_against_float64(world, &ray, &hit);
        hit_count += hit.instance != RK_NONE;
    }
    CHECK(hit_count > RAYS / 4);
}

TEST(the_near_scene_has_its_geometry_and_hits)
{
    test_world world = golden_world(false);
    rk_scene *scene = open_golden(BEST_CONTEXT, "near", RK_COMPRESS_NONE, 0);
    check_contents(scene, &world, false, RK_COMPRESS_NONE);
    check_hits(rk_scene_root(scene), world);
    rk_statistics hills = statistics_of(mesh_of(scene, HILLS).blas);
    CHECK(hills.stored_count > hills.active_count);
    CHECK(hills.depth > 2);
    CHECK(statistics_of(rk_scene_root(scene)).depth > 1);
    rk_scene_close(scene);
    free_world(&world);
}

TEST(the_far_scene_has_its_geometry_and_hits)
{
    test_world world = golden_world(true);
    rk_buffer file = read_golden("far.rks");
    read_scene read = read_scene_file(file.data, file.size);
    check_box_padding(&read);
    for (uint32_t c = 0; c < context_count; c++) {
        rk_scene *scene = open_golden(contexts[c], "far", RK_COMPRESS_NONE, 0);
        check_contents(scene, &world, true, RK_COMPRESS_NONE);
        check_far_hits(contexts[c], rk_scene_root(scene), &world, &read);
        rk_scene_close(scene);
    }
    free_read_scene(&read);
    free(file.data);
    free_world(&world);
}

TEST(the_near_scene_keeps_every_rule_of_the_format)
{
    rk_buffer file = read_golden("near.rks");
    read_scene read = read_scene_file(file.data, file.size);
    check_box_padding(&read);
    free_read_scene(&read);
    free(file.data);
}

static void check_compressed_scene(rk_context *ctx, bool is_far, uint32_t form)
{
    const char *stem = is_far ? "far" : "near";
    test_world world = golden_world(is_far);
    rk_scene *scene = open_golden(ctx, stem, form, 0), *plain = open_golden(ctx, stem, RK_COMPRESS_NONE, 0),
             *unpacked;
    check_contents(scene, &world, is_far, form);
    CHECK_OK(rk_scene_convert(scene, &(rk_compress_options){.form = RK_COMPRESS_NONE}, &unpacked));
    check_same_scene_bytes(unpacked, plain);
    rk_scene_close(unpacked);
    rk_scene_close(plain);
    rk_scene_close(scene);
    free_world(&world);
}

TEST(compressed_scenes_unpack_to_the_plain_ones)
{
    for (uint32_t c = 0; c < context_count; c++)
        for (uint32_t form = RK_COMPRESS_FOR_CPU; form < GOLDEN_FORMS; form++) {
            check_compressed_scene(contexts[c], false, form);
            check_compressed_scene(contexts[c], true, form);
        }
}

TEST(one_mesh_loads_alone_from_each_form)
{
    test_world world = golden_world(false);
    for (uint32_t form = 0; form < GOLDEN_FORMS; form++) {
        rk_scene *scene = open_golden(BEST_CONTEXT, "near", form, RK_OPEN_DIRECTORY);
        rk_loaded_blas loaded;
        CHECK_OK(rk_scene_load_blas(scene, DUST, NULL, 0, 0, &loaded));
        check_blas(loaded.blas, &world.meshes[DUST], near_flags[DUST], no_offset);
        rk_scene_release_blas(scene, &loaded);
        rk_scene_close(scene);
    }
    free_world(&world);
}

TEST(a_stored_mesh_can_be_updated)
{
    test_world world = golden_world(false);
    test_mesh *ground = &world.meshes[GROUND];
    scale_and_move(ground, 2, (float[]){0.5f, 0, -1});
    golden_inputs given = index_mesh(ground, NULL);
    rk_build_inputs inputs = {RK_BLAS, near_flags[GROUND], ground->geometry_count,
                              .geometries = given.geometries};
    rk_scene *scene = open_golden(BEST_CONTEXT, "near", RK_COMPRESS_NONE, 0);
    const rk_accel *stored = mesh_of(scene, GROUND).blas;
    ground->blas = junk_memory(postbuild_size(BEST_CONTEXT, RK_POSTBUILD_CURRENT_SIZE, stored));
    CHECK_OK(update_structure(BEST_CONTEXT, inputs, stored, ground->blas));
    check_blas(ground->blas, ground, near_flags[GROUND], no_offset);
    test_world ground_alone = world;
    ground_alone.instance_count = 1;
    check_hits_of_world(BEST_CONTEXT, ground->blas, &ground_alone);
    rk_scene_close(scene);
    free_inputs(&given);
    free_world(&world);
}

static void check_stream(const char *stem, uint32_t form, rk_buffer plain)
{
    rk_buffer stream = read_golden(golden_name(stem, form, "bin")),
              read = read_compressed(stream.data, stream.size);
    rk_compressed_info info;
    CHECK_OK(rk_get_compressed_info(stream.data, stream.size, &info));
    CHECK(info.form == form && info.size == stream.size && info.serialized_size == plain.size &&
          read.size == plain.size);
    assert_memory_equal(read.data, plain.data, plain.size);
    for (uint32_t c = 0; c < context_count; c++) {
        rk_buffer unpacked = {junk_memory(plain.size), plain.size};
        CHECK_OK(rk_decompress(contexts[c], unpacked, stream.data, stream.size));
        assert_memory_equal(unpacked.data, plain.data, plain.size);
        free(unpacked.data);
    }
    free(read.data);
    free(stream.data);
}

/* Checks it against its compressed forms too. */
static rk_buffer read_serialized(const char *stem)
{
    rk_buffer plain = read_golden(golden_name(stem, RK_COMPRESS_NONE, "bin"));
    assert_int_equal(rk_check_compatibility(RK_DATA_STRUCTURE, plain.data), RK_COMPATIBLE);
    check_stream(stem, RK_COMPRESS_FOR_CPU, plain);
    check_stream(stem, RK_COMPRESS_FOR_GPU, plain);
    return plain;
}

TEST(serialized_structures_and_their_streams_load_and_have_their_hits)
{
    test_world world = golden_world(false);
    rk_scene *scene = open_golden(BEST_CONTEXT, "near", RK_COMPRESS_NONE, 0);
    rk_buffer blas_data = read_serialized("blas"), tlas_data = read_serialized("tlas");
    const rk_accel *hills, *tlas;
    CHECK_OK(rk_deserialize_in_place(BEST_CONTEXT, blas_data.data, blas_data.size, &hills));
    check_blas(hills, &world.meshes[HILLS], near_flags[HILLS], no_offset);

    rk_serialized_header *header = tlas_data.data;
    uint64_t *addresses = (uint64_t *)(header + 1);
    assert_int_equal(header->pointer_count, GOLDEN_MESHES);
    for (uint32_t i = 0; i < GOLDEN_MESHES; i++)
        for (uint32_t m = 0; m < GOLDEN_MESHES; m++)
            if (addresses[i] == stand_in_address(m))
                addresses[i] = (uintptr_t)(m == HILLS ? hills : mesh_of(scene, m).blas);
    CHECK_OK(rk_deserialize_in_place(BEST_CONTEXT, tlas_data.data, tlas_data.size, &tlas));
    CHECK_OK(rk_check_tlas(BEST_CONTEXT, tlas));
    check_hits(tlas, world);
    free(tlas_data.data);
    free(blas_data.data);
    rk_scene_close(scene);
    free_world(&world);
}

/* Its code is never loaded. */
TEST(the_pipeline_has_its_exports)
{
    static const struct {
        const char *name;
        rk_export_kind kind;
        uint32_t local_arguments_size;
        bool has_identifier;
    } expected[] = {
        {"scan", RK_EXPORT_RAY_GENERATION, 0, true},  {"sky", RK_EXPORT_MISS, 16, true},
        {"halve", RK_EXPORT_CALLABLE, 0, true},       {"measure", RK_EXPORT_CLOSEST_HIT, 8, false},
        {"cut", RK_EXPORT_ANY_HIT, 8, false},         {"never", RK_EXPORT_INTERSECTION, 0, false},
        {"solid", RK_EXPORT_TRIANGLE_GROUP, 8, true}, {"fog", RK_EXPORT_PROCEDURAL_GROUP, 0, true}};
    enum { EXPORTS = RK_COUNT_OF(expected) };
#ifdef _WIN32
    skip();
#endif
    rk_buffer file = read_golden("pipeline.rkp");
    rk_pipeline_info info;
    rk_export_info exports[EXPORTS];
    CHECK_OK(rk_state_object_inspect(BEST_CONTEXT, file.data, (uint32_t)file.size, &info, exports, EXPORTS));
    CHECK(info.interface_version == 1 && info.export_count == EXPORTS);
    CHECK(info.shader_config.max_payload_size == 24 && info.shader_config.max_attribute_size == 16);
    CHECK(info.pipeline_config.max_depth == 3 && info.pipeline_config.flags == RK_RAY_SKIP_PROCEDURAL);
    assert_string_equal(info.root_signature, GOLDEN_SIGNATURE);
    assert_string_equal(info.processor, "x86-64");
    CHECK(info.cuda_architecture == 0 && info.cuda_code_size == 0);

    /* The sizes of a header, an export and a source file's entry are those of docs/pipelines.md. */
    const uint64_t code_at = 1128 + EXPORTS * 208 + 8;
    assert_int_equal(info.cpu_code_size, file.size - code_at);
    assert_memory_equal((const char *)file.data + code_at, "\177ELF", 4);
    for (size_t i = 0; i < EXPORTS; i++) {
        const uint8_t none[RK_IDENTIFIER_SIZE] = {0};
        assert_string_equal(exports[i].name, expected[i].name);
        CHECK(exports[i].kind == expected[i].kind &&
              exports[i].local_arguments_size == expected[i].local_arguments_size);
        CHECK((memcmp(exports[i].identifier, none, sizeof none) != 0) == expected[i].has_identifier);
    }
    free(file.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_near_scene_has_its_geometry_and_hits),
        cmocka_unit_test(the_far_scene_has_its_geometry_and_hits),
        cmocka_unit_test(the_near_scene_keeps_every_rule_of_the_format),
        cmocka_unit_test(compressed_scenes_unpack_to_the_plain_ones),
        cmocka_unit_test(one_mesh_loads_alone_from_each_form),
        cmocka_unit_test(a_stored_mesh_can_be_updated),
        cmocka_unit_test(serialized_structures_and_their_streams_load_and_have_their_hits),
        cmocka_unit_test(the_pipeline_has_its_exports),
    };
    return RUN_WITH_CONTEXTS(tests);
}
