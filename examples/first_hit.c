/* From arrays to a hit. */
#include <math.h>
#include <raykiln.h>
#include <stdio.h>

int main(void)
{
    const float vertices[] = {0, 0, 0, 4, 0, 0, 0, 4, 0};
    const uint32_t indices[] = {0, 1, 2};
    const rk_ray ray = {.origin = {1, 2, 5}, .direction = {0, 0, -1}, .tmax = INFINITY};
    rk_context *ctx;
    rk_scene *scene;
    rk_hit hit;

    if (rk_context_create(NULL, &ctx) != RK_OK ||
        rk_scene_from_triangles(ctx, vertices, 3, indices, 1, 0, &scene) != RK_OK ||
        rk_trace_closest(ctx, rk_scene_root(scene), &ray, &hit, 1, NULL) != RK_OK) {
        fprintf(stderr, "%s\n", rk_last_error());
        return 1;
    }
    printf("triangle %u at t = %g, u = %g, v = %g\n", hit.primitive, hit.t, hit.u, hit.v);

    rk_scene_close(scene);
    rk_context_destroy(ctx);
    return 0;
}
