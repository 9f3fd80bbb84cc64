/* Compiles the shaders of shaders/occlusion.c, stores and reloads the pipeline as a game would, and bakes the
 * ambient occlusion of a floor beside a wall into a PGM picture. */
#include "example.h"
#include "shaders/occlusion.h"

#include <string.h>

enum { SIDE = 32 };

static rk_state_object *compile_and_reload(rk_context *ctx)
{
    rk_subobject library = {.type = RK_SUBOBJECT_LIBRARY, .library.path = EXAMPLE_SHADERS "/occlusion.c"};
    rk_state_object *compiled, *loaded;
    check(rk_state_object_create(ctx, &(rk_state_object_desc){.subobjects = &library, .subobject_count = 1},
                                 &compiled));
    uint32_t size;
    check(rk_state_object_serialize(compiled, NULL, 0, &size));
    rk_buffer stored = allocate_buffer(size);
    check(rk_state_object_serialize(compiled, stored.data, stored.size, &size));
    rk_state_object_destroy(compiled);

    check(rk_state_object_deserialize(ctx, stored.data, size, OCCLUSION_SIGNATURE, 0, &loaded));
    free(stored.data);
    return loaded;
}

static void bake(rk_context *ctx, const rk_state_object *pipeline, occlusion_job job)
{
    struct {
        _Alignas(RK_TABLE_ALIGNMENT) uint8_t identifier[RK_IDENTIFIER_SIZE];
        occlusion_quality quality;
    } generator = {.quality = {.ray_count = 256, .nearest = 1e-4f, .farthest = 1}};
    _Alignas(RK_TABLE_ALIGNMENT) uint8_t miss[RK_IDENTIFIER_SIZE];
    memcpy(generator.identifier, rk_state_object_identifier(pipeline, "bake"), RK_IDENTIFIER_SIZE);
    memcpy(miss, rk_state_object_identifier(pipeline, "count_escape"), RK_IDENTIFIER_SIZE);
    rk_dispatch_desc dispatch = {.ray_generation = {&generator, sizeof generator},
                                 .miss = {miss, sizeof miss, 0},
                                 .width = SIDE,
                                 .height = SIDE,
                                 .depth = 1,
                                 .arguments = &job,
                                 .arguments_size = sizeof job};
    check(rk_dispatch_rays(ctx, pipeline, &dispatch));
}

static bool write_picture(const char *path, const float *openness)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    fprintf(file, "P5 %d %d 255\n", SIDE, SIDE);
    for (int i = 0; i < SIDE * SIDE; i++)
        fputc((int)(255 * openness[i]), file);
    return fclose(file) == 0;
}

int main(int argc, char **argv)
{
    static const float wall[] = {0, -9, 0, 0, 9, 0, 0, 0, 9};
    static surface_point floor_points[SIDE * SIDE];
    static float openness[SIDE * SIDE];
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            floor_points[row * SIDE + column] =
                (surface_point){{0.001f + (float)column / 16, (float)row / 16, 0}, {0, 0, 1}};

    rk_context *ctx;
    rk_scene *scene;
    check(rk_context_create(NULL, &ctx));
    check(rk_scene_from_triangles(ctx, wall, 3, NULL, 1, 0, &scene));
    rk_state_object *pipeline = compile_and_reload(ctx);
    bake(ctx, pipeline, (occlusion_job){rk_scene_root(scene), floor_points, openness});
    rk_state_object_destroy(pipeline);
    rk_scene_close(scene);
    rk_context_destroy(ctx);

    for (int column = 0; column <= 16; column += 8) {
        float sum = 0;
        for (int row = 0; row < SIDE; row++)
            sum += openness[row * SIDE + column];
        printf("%.1f from the wall, the floor sees %.1f of the sky\n", column / 16.0, sum / SIDE);
    }
    const char *path = argc > 1 ? argv[1] : "occlusion.pgm";
    if (!write_picture(path, openness)) {
        perror(path);
        return 1;
    }
    return 0;
}
