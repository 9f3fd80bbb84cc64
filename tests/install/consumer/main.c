/* The main job, in C that is also C++: bake, compress, save, open and trace. */
#include <raykiln.h>

#include <stdio.h>
#include <stdlib.h>

static void check(rk_status status)
{
    if (status != RK_OK) {
        fprintf(stderr, "%s\n", rk_last_error());
        exit(1);
    }
}

int main(void)
{
    const float vertices[] = {0, 0, 0, 4, 0, 0, 0, 4, 0};
    const rk_compress_options options = {RK_COMPRESS_FOR_CPU, 0};
    const rk_ray ray = {{1, 1, 5}, 0, {0, 0, -1}, 100};
    rk_context *ctx;
    rk_scene *baked, *compressed, *opened;
    rk_hit hit;
    check(rk_context_create(NULL, &ctx));
    check(rk_scene_from_triangles(ctx, vertices, 3, NULL, 1, 0, &baked));
    check(rk_scene_convert(baked, &options, &compressed));
    check(rk_scene_save(compressed, "triangle.rks"));
    check(rk_scene_open(ctx, "triangle.rks", 0, &opened));
    check(rk_trace_closest(ctx, rk_scene_root(opened), &ray, &hit, 1, NULL));
    printf("%s t=%g\n", RK_VERSION, hit.t);
    rk_scene_close(opened);
    rk_scene_close(compressed);
    rk_scene_close(baked);
    rk_context_destroy(ctx);
    return 0;
}
