/* A square block of pixels on one thread, and the light that reaches what it shows. */
#ifndef CLI_SHADING_H
#define CLI_SHADING_H

#include "cli/camera.h"
#include "cli/command.h"

enum { BLOCK_SIDE = 32, BLOCK_PIXELS = BLOCK_SIDE * BLOCK_SIDE, AMBIENT_RAYS = 3 };

typedef struct {
    rk_context *ctx;
    const rk_accel *root;
    vector lamp, up;
    double ambient_reach; /* surfaces nearer than this darken each other */
} lighting;

typedef struct {
    uint32_t pixel;
    vector start, normal; /* just off the side that the camera sees, and out of it */
} seen_surface;

/* One sample of each pixel, in tiles. */
typedef struct {
    rk_ray64 rays[BLOCK_PIXELS];
    rk_hit hits[BLOCK_PIXELS];
    double positions[BLOCK_PIXELS][3];
    float normals[BLOCK_PIXELS][3], offsets[BLOCK_PIXELS];
    uint32_t costs[BLOCK_PIXELS];
    uint64_t phases[BLOCK_PIXELS]; /* where each pixel starts in the sequence of directions */
    vector colours[BLOCK_PIXELS], sums[BLOCK_PIXELS];

    seen_surface surfaces[BLOCK_PIXELS];
    rk_ray64 light_rays[AMBIENT_RAYS * BLOCK_PIXELS];
    uint8_t occluded[AMBIENT_RAYS * BLOCK_PIXELS];
    uint64_t ray_count;
} block;

static inline rk_hit_outputs surface_outputs(block *pixels)
{
    return (rk_hit_outputs){
        .positions = pixels->positions, .normals = *pixels->normals, .offsets = pixels->offsets};
}

/* Hangs the lamp above and beside the camera, as far off as leaves most of the view lit. `depth` is typical
 * of the view. */
rk_status place_lamp(const camera *view, double depth, block *scratch, lighting *lights);

/* Sets the linear colours of the samples that hit. */
rk_status shade_block(const lighting *lights, uint32_t sample, block *pixels);

#endif
