/* A GPU opens and traces the files of format version 1. */
#include "cuda/gpu.h"
#include "golden/golden.h"
#include "support/oracle.h"

TEST(the_near_scene_has_its_hits_in_each_form)
{
    enum { RAYS = 256 };
    test_world world = golden_world(false);
    random_source random = {1};
    rk_ray rays[RAYS];
    rk_hit hits[RAYS], expected[RAYS];
    for (size_t i = 0; i < RAYS; i++) {
        rays[i] = random_ray(&random, &world, 3);
        expected[i] = closest_without_tree(&world, &rays[i], i, NULL);
    }
    for (uint32_t form = 0; form < GOLDEN_FORMS; form++) {
        rk_scene *scene;
        CHECK_OK(rk_scene_open(gpu, golden_path(golden_name("near", form, "rks")), 0, &scene));
        CHECK_OK(rk_trace_closest(gpu, rk_scene_root(scene), rays, hits, RAYS, NULL));
        check_same(hits, expected, RAYS, sizeof *hits, "hit");
        rk_scene_close(scene);
    }
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {GPU_TEST(the_near_scene_has_its_hits_in_each_form)};
    return RUN_GPU_TESTS(tests);
}
