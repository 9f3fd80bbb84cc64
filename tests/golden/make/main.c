/* Writes golden files, in this library's version of the format, to a folder that exists:
 *
 *     cmake --build build --target make_golden && build/tests/make_golden FOLDER
 *
 * Those of a released version are never made again. */
#include "golden/golden.h"
#include "scene/file.h"
#include "support/packed.h"

static const char shaders[] =
    "#include <raykiln/shader.h>\n"
    "typedef struct { const rk_accel *scene; float *depths; float eye[3]; } frame;\n"
    "RK_GLOBAL_ROOT_SIGNATURE(\"" GOLDEN_SIGNATURE "\", \"\");\n"
    "RK_LOCAL_ROOT_SIGNATURE(\"constants(2)\", \"solid\");\n"
    "RK_LOCAL_ROOT_SIGNATURE(\"constants(1), pointer\", \"sky\");\n"
    "RK_SHADER_CONFIG(24, 16);\n"
    "RK_PIPELINE_CONFIG(3, RK_RAY_SKIP_PROCEDURAL);\n"
    "RK_RAY_GENERATION(scan, frame, rk_none) {\n"
    "    rk_ray ray = rk_make_ray(rk_load3(globals->eye), 0, rk_make3(0, 0, -1), INFINITY);\n"
    "    rk_trace_ray(self, globals->scene, 0, 0xFF, 0, 0, 0, ray, globals->depths);\n"
    "}\n"
    "RK_MISS(sky, rk_none, float, float) { *payload = *locals; }\n"
    "RK_CALLABLE(halve, rk_none, rk_none, float) { *payload /= 2; }\n"
    "RK_CLOSEST_HIT(measure, rk_none, float, float, rk_barycentrics) { *payload = *locals; }\n"
    "RK_ANY_HIT(cut, rk_none, rk_none, float, rk_barycentrics) { return RK_IGNORE; }\n"
    "RK_INTERSECTION(never, rk_none, rk_none) {}\n"
    "RK_TRIANGLE_HIT_GROUP(solid, \"cut\", \"measure\");\n"
    "RK_PROCEDURAL_HIT_GROUP(fog, \"\", \"\", \"never\");\n";

static rk_context *ctx;
static const char *folder;

static void save(const char *name, const void *data, uint64_t size)
{
    char path[RK_PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    CHECK_OK(rk_write_file(path, data, size));
}

/* Closes it too. */
static void save_scene(rk_scene *scene, const char *stem)
{
    for (uint32_t form = 0; form < GOLDEN_FORMS; form++) {
        rk_scene *converted;
        const void *data;
        uint64_t size;
        CHECK_OK(rk_scene_convert(scene, &(rk_compress_options){.form = form}, &converted));
        CHECK_OK(rk_scene_get_bytes(converted, &data, &size));
        save(golden_name(stem, form, "rks"), data, size);
        rk_scene_close(converted);
    }
    rk_scene_close(scene);
}

static void save_structure(const rk_accel *accel, const char *stem)
{
    for (uint32_t form = 0; form < GOLDEN_FORMS; form++) {
        rk_buffer data =
            form ? compressed_copy(ctx, accel, form) : copy_in_mode(ctx, accel, RK_COPY_SERIALIZE);
        save(golden_name(stem, form, "bin"), data.data, data.size);
        free(data.data);
    }
}

static void save_tlas(const test_world *world)
{
    rk_buffer data = copy_in_mode(ctx, world->tlas, RK_COPY_SERIALIZE);
    rk_serialized_header *header = data.data;
    uint64_t *addresses = (uint64_t *)(header + 1);
    for (uint32_t i = 0; i < header->pointer_count; i++)
        for (uint32_t m = 0; m < GOLDEN_MESHES; m++)
            if (addresses[i] == (uintptr_t)world->meshes[m].blas)
                addresses[i] = stand_in_address(m);
    const rk_accel *tlas;
    CHECK_OK(rk_deserialize_in_place(ctx, data.data, data.size, &tlas));
    save_structure(tlas, "tlas");
    free(data.data);
}

static void save_near(void)
{
    test_world world = golden_world(false);
    rk_scene_part parts[GOLDEN_MESHES];
    for (uint32_t m = 0; m < GOLDEN_MESHES; m++) {
        test_mesh *mesh = &world.meshes[m];
        golden_inputs given = index_mesh(mesh, NULL);
        rk_build_inputs inputs = {RK_BLAS, near_flags[m], mesh->geometry_count,
                                  .geometries = given.geometries};
        mesh->blas = build_structure(ctx, &inputs);
        parts[m] = (rk_scene_part){mesh->blas, {.name = golden_names[m]}};
        free_inputs(&given);
    }
    for (uint32_t i = 0; i < GOLDEN_INSTANCES; i++)
        world.instances[i].blas = world.mesh_of[i] == RK_NONE ? NULL : world.meshes[world.mesh_of[i]].blas;
    world.tlas =
        build_structure(ctx, &(rk_build_inputs){RK_TLAS, 0, GOLDEN_INSTANCES, .instances = world.instances});
    rk_scene *scene;
    CHECK_OK(rk_scene_from_structures(ctx, world.tlas, parts, GOLDEN_MESHES, &scene));
    save_scene(scene, "near");
    save_structure(world.meshes[HILLS].blas, "blas");
    save_tlas(&world);
    free_world(&world);
}

static void save_far(void)
{
    test_world world = golden_world(true);
    golden_inputs given[GOLDEN_MESHES];
    rk_mesh meshes[GOLDEN_MESHES];
    for (uint32_t m = 0; m < GOLDEN_MESHES; m++) {
        given[m] = index_mesh(&world.meshes[m], m == GROUND ? far_offset : NULL);
        meshes[m] = (rk_mesh){golden_names[m], given[m].geometries, world.meshes[m].geometry_count};
    }
    rk_placement placements[GOLDEN_INSTANCES];
    for (uint32_t i = 0; i < GOLDEN_INSTANCES; i++)
        placements[i] = golden_placement(&world, i, world.mesh_of[i] == GROUND ? (double[3]){0} : far_offset);
    rk_scene *scene;
    CHECK_OK(rk_scene_create(
        ctx, &(rk_scene_desc){meshes, GOLDEN_MESHES, placements, GOLDEN_INSTANCES, FAR_FLAGS, NULL}, &scene));
    save_scene(scene, "far");
    for (uint32_t m = 0; m < GOLDEN_MESHES; m++)
        free_inputs(&given[m]);
    free_world(&world);
}

static void save_pipeline(void)
{
    rk_subobject library = {.type = RK_SUBOBJECT_LIBRARY, .library = {"golden.c", shaders}};
    rk_state_object *pipeline;
    CHECK_OK(rk_state_object_create(
        ctx, &(rk_state_object_desc){.subobjects = &library, .subobject_count = 1}, &pipeline));
    uint32_t size;
    CHECK_OK(rk_state_object_serialize(pipeline, NULL, 0, &size));
    void *data = junk_memory(size);
    CHECK_OK(rk_state_object_serialize(pipeline, data, size, &size));
    save("pipeline.rkp", data, size);
    free(data);
    rk_state_object_destroy(pipeline);
}

TEST(the_files_are_written)
{
    CHECK_OK(rk_context_create(NULL, &ctx));
    save_near();
    save_far();
    save_pipeline();
    rk_context_destroy(ctx);
}

/* The helpers report their failures through cmocka. */
int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: make_golden FOLDER\n", stderr);
        return 2;
    }
    folder = argv[1];
    const struct CMUnitTest steps[] = {cmocka_unit_test(the_files_are_written)};
    return cmocka_run_group_tests(steps, NULL, NULL);
}
