/* What the library writes, as a reader that follows docs/format.md sees it. */
#include "reader.h"
#include "support/oracle.h"
#include "support/stored.h"

#include <math.h>
#include <string.h>

static const uint32_t build_flags[] = {0,
                                       RK_BUILD_PREFER_FAST_TRACE,
                                       RK_BUILD_PREFER_FAST_BUILD,
                                       RK_BUILD_PREFER_FAST_TRACE | RK_BUILD_MINIMIZE_MEMORY,
                                       RK_BUILD_ALLOW_UPDATE,
                                       RK_BUILD_ALLOW_UPDATE | RK_BUILD_MINIMIZE_MEMORY};

static read_scene read_library_scene(const rk_scene *scene)
{
    const void *bytes;
    uint64_t size;
    CHECK_OK(rk_scene_get_bytes(scene, &bytes, &size));
    return read_scene_file(bytes, size);
}

static void check_primitive(const read_primitive *read, const test_primitive *given, bool is_box)
{
    bool inactive = false;
    for (int c = 0; c < (is_box ? 1 : 3); c++)
        inactive = inactive || isnan(given->corner[c][0]);
    CHECK(inactive == (read->copies == 0));
    for (int c = 0; c < 3 && !inactive; c++)
        assert_memory_equal(read->corner[c], given->corner[is_box && c == 2 ? 1 : c], 3 * sizeof(float));
}

static void check_mesh(const read_structure *blas, const test_mesh *mesh)
{
    CHECK(blas->item_count == mesh->count && blas->kind == (mesh->is_boxes ? 2 : 1));
    for (uint32_t id = 0; id < mesh->count; id++) {
        uint32_t flags, primitive, geometry = read_geometry_of(blas, id, &flags, &primitive);
        CHECK(mesh->first[geometry] + primitive == id && id < mesh->first[geometry + 1]);
        CHECK(flags == mesh->flags[geometry]);
        check_primitive(&blas->primitives[id], &mesh->primitives[id], mesh->is_boxes);
    }
}

static void check_contents(const read_scene *read, const test_world *world)
{
    CHECK(read->mesh_count == world->mesh_count && read->tlas.item_count == world->instance_count);
    for (uint32_t m = 0; m < world->mesh_count; m++) {
        CHECK(strncmp(read->meshes[m].name, "mesh ", 5) == 0 && read->meshes[m].name[5] == (char)('0' + m));
        check_mesh(&read->meshes[m], &world->meshes[m]);
    }
    for (uint32_t i = 0; i < world->instance_count; i++) {
        const rk_instance *given = &world->instances[i];
        assert_memory_equal(read->instances[i].transform, given->transform, sizeof given->transform);
        CHECK(read->instances[i].mesh == world->mesh_of[i]);
        CHECK(read->instances[i].id_and_mask == (given->id | (uint32_t)given->mask << 24));
        CHECK(read->instances[i].hit_group_and_flags == (given->hit_group | (uint32_t)given->flags << 24));
    }
}

TEST(the_reader_finds_the_inputs_inside_padded_boxes)
{
    random_source random = {1};
    for (size_t i = 0; i < sizeof build_flags / sizeof *build_flags; i++) {
        test_world world = random_world(&random, 200, 3000);
        rk_scene *scene = scene_of_world(CONTEXT, &world, build_flags[i]);
        read_scene read = read_library_scene(scene);
        check_contents(&read, &world);
        check_box_padding(&read);
        free_read_scene(&read);
        rk_scene_close(scene);
        free_world(&world);
    }
}

TEST(boxes_are_padded_at_every_scale)
{
    random_source random = {2};
    for (int exponent = -140; exponent <= 55; exponent += 15) {
        test_world world = world_of(random_soup(&random, 500));
        float scale = ldexpf(1, exponent);
        scale_and_move(&world.meshes[0], scale, (float[3]){9 * scale, 0, -scale});
        rk_scene *scene = scene_of_world(CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
        read_scene read = read_library_scene(scene);
        check_contents(&read, &world);
        check_box_padding(&read);
        free_read_scene(&read);
        rk_scene_close(scene);
        free_world(&world);
    }
}

/* Returns how many of the rays hit. */
static uint32_t compare_hits(rk_context *ctx, const rk_scene *scene, const test_world *world, double offset)
{
    random_source random = {3};
    read_scene read = read_library_scene(scene);
    uint32_t hit_count = 0;
    for (size_t i = 0; i < 400; i++) {
        rk_ray near = random_ray(&random, world, 3);
        rk_ray64 ray = {.tmin = near.tmin, .tmax = near.tmax};
        for (int a = 0; a < 3; a++) {
            ray.origin[a] = near.origin[a] + offset;
            ray.direction[a] = near.direction[a];
        }
        rk_trace_options options = {.mask = i % 4 ? 0xFF : 0x02};
        rk_hit hit, expected = read_closest_hit(&read, &ray, options.mask);
        CHECK_OK(rk_trace_closest64(ctx, rk_scene_root(scene), &ray, &hit, 1, &options));
        check_same_hit(&hit, &expected, i);
        hit_count += hit.instance != RK_NONE;
    }
    free_read_scene(&read);
    return hit_count;
}

TEST(the_page_defines_the_librarys_hits_to_the_bit)
{
    random_source random = {4};
    for (size_t i = 0; i < 4; i++) {
        test_world world = random_world(&random, 12, 150);
        described_world described;
        describe_world(&world, build_flags[i], &described);
        double offset = i % 2 ? 1e7 / 3 : 0;
        for (uint32_t k = 0; k < 3 * world.instance_count; k++)
            ((rk_placement *)described.desc.placements)[k / 3].transform[k % 3][3] += offset;
        rk_scene *scene;
        CHECK_OK(rk_scene_create(CONTEXT, &described.desc, &scene));
        CHECK(compare_hits(CONTEXT, scene, &world, offset) > 150);
        rk_scene_close(scene);
        free_description(&described);
        free_world(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reader_finds_the_inputs_inside_padded_boxes),
        cmocka_unit_test(boxes_are_padded_at_every_scale),
        cmocka_unit_test(the_page_defines_the_librarys_hits_to_the_bit),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
