/* How much of a sound reaches each listener. Walls stop it, and each leaf in the way takes a share.
 * The filter sees every crossing of a leaf exactly once, even on the edge between its two triangles. */
#include "example.h"

enum { LEAF, WALL, MESHES };
enum { LISTENERS = 5 };

static const float LEAF_TRANSMISSION = 0.5f;

/* A square of side 2 that faces along x. */
static const float square[4][3] = {{0, -1, -1}, {0, 1, -1}, {0, 1, 1}, {0, -1, 1}};

static rk_placement place(uint32_t mesh, double x)
{
    return (rk_placement){.transform = {{1, 0, 0, x}, {0, 1, 0, 0}, {0, 0, 1, 0}}, .mesh = mesh};
}

static rk_scene *build_garden(rk_context *ctx)
{
    const rk_geometry leaf = quad(square, 0), wall = quad(square, RK_GEOMETRY_OPAQUE);
    const rk_mesh meshes[MESHES] = {[LEAF] = {"leaf", &leaf, 1}, [WALL] = {"wall", &wall, 1}};
    const rk_placement placements[] = {place(LEAF, 1.5), place(LEAF, 2.5), place(LEAF, 3.25),
                                       place(LEAF, 3.75), place(WALL, 4.5)};
    rk_scene_desc desc = {.meshes = meshes,
                          .mesh_count = MESHES,
                          .placements = placements,
                          .placement_count = sizeof placements / sizeof *placements};
    rk_scene *garden;
    check(rk_scene_create(ctx, &desc, &garden));
    return garden;
}

/* Called only for geometry that is not opaque. Several threads may call it at once, each for other rays. */
static rk_verdict pass_through_leaf(void *user, const rk_candidate *candidate)
{
    float *gains = user;
    gains[candidate->ray] *= LEAF_TRANSMISSION;
    return RK_IGNORE;
}

int main(void)
{
    rk_context *ctx;
    check(rk_context_create(NULL, &ctx));
    rk_scene *garden = build_garden(ctx);

    /* The sound is at the origin. Each ray ends at its listener, where t = 1. */
    rk_ray rays[LISTENERS];
    float gains[LISTENERS];
    for (int i = 0; i < LISTENERS; i++) {
        rays[i] = (rk_ray){.direction = {(float)(i + 1), 0, 0}, .tmax = 1};
        gains[i] = 1;
    }
    uint8_t walled_off[LISTENERS];
    rk_trace_options options = {.filter = pass_through_leaf, .user = gains};
    check(rk_trace_occluded(ctx, rk_scene_root(garden), rays, walled_off, LISTENERS, &options));

    for (int i = 0; i < LISTENERS; i++)
        printf("at %g m the gain is %g\n", rays[i].direction[0], walled_off[i] ? 0 : gains[i]);

    rk_scene_close(garden);
    rk_context_destroy(ctx);
    return 0;
}
