/* A pinhole camera. */
#ifndef CLI_CAMERA_H
#define CLI_CAMERA_H

#include "cli/vector.h"
#include "raykiln/trace.h"

typedef struct {
    vector eye, forward, right, above;
    vector up;                      /* of the world */
    double half_width, half_height; /* of the picture, at distance 1 */
} camera;

/* `fov` is vertical, in degrees, and `aspect` is width / height. `forward` may be along `up`. */
camera aim_camera(vector eye, vector forward, vector up, double fov, double aspect);

static inline rk_ray64 ray_along(vector origin, vector direction, double tmax)
{
    return (rk_ray64){{origin.at[0], origin.at[1], origin.at[2]},
                      0,
                      {direction.at[0], direction.at[1], direction.at[2]},
                      tmax};
}

/* x and y run from 0 to 1, from the top left. A hit's t is its depth along `forward`. */
static inline rk_ray64 camera_ray(const camera *view, double x, double y)
{
    vector direction = moved(view->forward, view->right, (2 * x - 1) * view->half_width);
    return ray_along(view->eye, moved(direction, view->above, (1 - 2 * y) * view->half_height), INFINITY);
}

/* Rays are made in tiles of 8 by 8 pixels, which trace as packets. */
enum { TILE_SIDE = 8, TILE_PIXELS = TILE_SIDE * TILE_SIDE };

/* The place of the index-th pixel in a square whose side is a multiple of TILE_SIDE. */
static inline void place_in_tiles(uint32_t index, uint32_t side, uint32_t *x, uint32_t *y)
{
    uint32_t tile = index / TILE_PIXELS;
    *x = tile % (side / TILE_SIDE) * TILE_SIDE + index % TILE_SIDE;
    *y = tile / (side / TILE_SIDE) * TILE_SIDE + index % TILE_PIXELS / TILE_SIDE;
}

/* The index-th of a sequence that spreads evenly over [0, 1) in each of its first four dimensions. */
static inline double spread(uint64_t index, int dimension)
{
    /* 2^64 times the inverse powers of the root of x^5 = x + 1 (Roberts's R4 sequence). */
    static const uint64_t steps[] = {0xDB4F0B9175AE2165, 0xBBE0563303A4615F, 0xA0F2EC75A1FE1575,
                                     0x89E182857D9ED688};
    return (double)(int64_t)((index * steps[dimension] + (UINT64_C(1) << 63)) >> 11) * 0x1p-53;
}

#endif
