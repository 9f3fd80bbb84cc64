/* The benchmark's path tracer: grey matte surfaces under a white sky and a point light. Our shaders and the
 * loop over Embree share this file, and diffuse.glsl repeats it. */
#ifndef BENCH_PIPELINE_DIFFUSE_H
#define BENCH_PIPELINE_DIFFUSE_H

#include "../../../examples/shaders/sampling.h"
#include "diffuse_job.h"

enum { SEGMENTS = 4 }; /* of a path; each that hits may add a shadow ray */

/* A miss has a negative t. The normal is in the world, of any length and on either side. */
typedef struct {
    float t;
    rk_float3 normal;
} diffuse_hit;

/* The file that includes this defines these two. */
static diffuse_hit find_hit(const void *tracer, const diffuse_job *job, rk_float3 origin,
                            rk_float3 direction);
static bool is_clear(const void *tracer, const diffuse_job *job, rk_float3 origin, rk_float3 way);

static inline void follow_path(const void *tracer, const diffuse_job *job, rk_float3 direction,
                               uint32_t *random, diffuse_pixel *pixel)
{
    rk_float3 origin = job->eye;
    float weight = 1;
    for (int segment = 0; segment < SEGMENTS; segment++) {
        diffuse_hit hit = find_hit(tracer, job, origin, direction);
        pixel->rays++;
        if (hit.t < 0) {
            pixel->light += weight;
            return;
        }
        float side = rk_dot3(hit.normal, direction) < 0 ? 1 : -1;
        rk_float3 normal = rk_scale3(hit.normal, side / sqrtf(rk_dot3(hit.normal, hit.normal)));
        /* A sliver's normal may vanish. */
        if (!(fabsf(normal.x) <= 2))
            return;
        origin = rk_step3(rk_step3(origin, direction, hit.t), normal, job->lift);
        weight *= 0.7f;
        rk_float3 way = rk_sub3(job->light, origin);
        float cosine = rk_dot3(normal, rk_normalize3(way));
        pixel->rays += cosine > 0;
        if (cosine > 0 && is_clear(tracer, job, origin, way))
            pixel->light += weight * cosine;
        direction = next_diffuse_direction(random, normal);
    }
}

static inline void draw_pixel(const void *tracer, const diffuse_job *job, uint32_t x, uint32_t y,
                              uint32_t side)
{
    uint32_t random = random_state_of(y * side + x, 0);
    diffuse_pixel pixel = {0, 0};
    for (uint32_t sample = 0; sample < job->samples; sample++) {
        float across = 2 * ((float)x + next_uniform(&random)) / (float)side - 1;
        float upwards = 1 - 2 * ((float)y + next_uniform(&random)) / (float)side;
        follow_path(tracer, job, rk_step3(rk_step3(job->forward, job->right, across), job->up, upwards),
                    &random, &pixel);
    }
    job->pixels[y * side + x] = pixel;
}

#endif
