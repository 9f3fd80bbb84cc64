#include "cli/glance.h"

#include <stdlib.h>

typedef struct {
    rk_ray64 rays[GLANCE_PIXELS];
    rk_hit hits[GLANCE_PIXELS];
    double positions[GLANCE_PIXELS][3];
    float normals[GLANCE_PIXELS][3];
    uint8_t front_facing[GLANCE_PIXELS];
    uint32_t index_at[GLANCE_SIDE][GLANCE_SIDE];
    float depths[GLANCE_PIXELS];
} small_picture;

/* Whether two neighbouring pixels show surfaces that leave each other's plane. */
static bool is_outline(const small_picture *seen, uint32_t a, uint32_t b)
{
    if (seen->hits[a].instance == RK_NONE || seen->hits[b].instance == RK_NONE)
        return false;
    vector step = from_to(vector_of(seen->positions[a]), vector_of(seen->positions[b]));
    double rise = fabs(dot(step, widened(seen->normals[a]))) + fabs(dot(step, widened(seen->normals[b])));
    return rise > 0.3 * length_of(step);
}

static int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a > b) - (a < b);
}

static void judge(small_picture *seen, glance *out)
{
    *out = (glance){0};
    size_t count = 0;
    for (uint32_t y = 0; y < GLANCE_SIDE; y++) {
        for (uint32_t x = 0; x < GLANCE_SIDE; x++) {
            uint32_t i = seen->index_at[y][x];
            if (seen->hits[i].instance == RK_NONE)
                continue;
            seen->depths[count++] = seen->hits[i].t;
            out->back_faces += seen->front_facing[i] ? 0 : 1.0 / GLANCE_PIXELS;
            if ((x && is_outline(seen, i, seen->index_at[y][x - 1])) ||
                (y && is_outline(seen, i, seen->index_at[y - 1][x])))
                out->outlines += 1.0 / GLANCE_PIXELS;
        }
    }
    if (!count)
        return;
    qsort(seen->depths, count, sizeof *seen->depths, compare_floats);
    out->covered = (double)count / GLANCE_PIXELS;
    out->nearest = seen->depths[0];
    out->near = seen->depths[count / 10];
    out->middle = seen->depths[count / 2];
    out->farthest = seen->depths[count - 1];
}

rk_status take_glance(const session *self, const camera *view, glance *out)
{
    small_picture *seen = malloc(sizeof *seen);
    if (!seen)
        return RK_FAIL(RK_OUT_OF_MEMORY, "out of memory for a picture");
    for (uint32_t i = 0; i < GLANCE_PIXELS; i++) {
        uint32_t x;
        uint32_t y;
        place_in_tiles(i, GLANCE_SIDE, &x, &y);
        seen->index_at[y][x] = i;
        seen->rays[i] = camera_ray(view, (x + 0.5) / GLANCE_SIDE, (y + 0.5) / GLANCE_SIDE);
    }
    rk_trace_options options = {.outputs = {.positions = seen->positions,
                                            .normals = *seen->normals,
                                            .front_facing = seen->front_facing}};
    rk_status status = rk_trace_closest64(self->ctx, rk_scene_root(self->scene), seen->rays, seen->hits,
                                          GLANCE_PIXELS, &options);
    if (status == RK_OK)
        judge(seen, out);
    free(seen);
    return status;
}
