#include "rays.h"

#include "view.h"

const char *const ray_kind_names[RAY_KINDS] = {"primary", "shadow", "bounce", "incoherent", "occlusion"};

static void add_ray(ray_set *set, vector origin, vector direction, float tmax)
{
    rk_ray *ray = &set->rays[set->count++];
    narrow(origin, ray->origin);
    narrow(direction, ray->direction);
    ray->tmin = 0;
    ray->tmax = tmax;
}

/* Each 16 rays of a tile are a square of 4 by 4, which suits packets of any width. */
static void add_primary_rays(ray_set *set, const view *v, size_t width)
{
    vector forward = unit(v->target - v->eye);
    vector right = unit(cross(forward, v->up)) * tan(M_PI / 6);
    vector down = cross(forward, right);
    size_t tiles_across = width / TILE_WIDTH;
    for (size_t i = 0; i < width * width; i++) {
        size_t tile = i / 64, square = i / 16 % 4, pixel = i % 16;
        size_t x = tile % tiles_across * TILE_WIDTH + square % 2 * 4 + pixel % 4;
        size_t y = tile / tiles_across * TILE_WIDTH + square / 2 * 4 + pixel / 4;
        vector offset = right * ((2.0 * x + 1) / width - 1) + down * ((2.0 * y + 1) / width - 1);
        add_ray(set, v->eye, unit(forward + offset), INFINITY);
    }
}

static void add_secondary_rays(ray_set sets[RAY_KINDS], const model *m, const view *v, const rk_hit *hits)
{
    uint64_t random = 1;
    for (size_t i = 0; i < sets[RAYS_PRIMARY].count; i++) {
        if (hits[i].primitive == RK_NONE)
            continue;
        triangle t = model_triangle(m, &hits[i]);
        vector normal = triangle_normal(&t);
        if (isnan(normal[0]))
            continue;
        if (dot(normal, widen(sets[RAYS_PRIMARY].rays[i].direction)) > 0)
            normal = -normal;
        vector origin = triangle_point(&t, &hits[i]) + normal * (0x1p-16 * triangle_magnitude(&t));
        add_ray(&sets[RAYS_SHADOW], origin, v->light - origin, 1);
        /* A point on a sphere that touches the surface lies in a cosine-weighted direction. */
        add_ray(&sets[RAYS_BOUNCE], origin, unit(normal + random_direction(&random) * 0.999), INFINITY);
    }
    sets[RAYS_SHADOW].count -= sets[RAYS_SHADOW].count % RAY_MULTIPLE;
    sets[RAYS_BOUNCE].count = sets[RAYS_SHADOW].count;
}

static void add_shuffled(ray_set *set, const ray_set *from)
{
    uint64_t random = 2;
    set->count = from->count;
    for (size_t i = 0; i < set->count; i++) {
        size_t other = (size_t)(random_fraction(&random) * (double)(i + 1));
        set->rays[i] = set->rays[other];
        set->rays[other] = from->rays[i];
    }
}

void ray_sets_make(ray_set sets[RAY_KINDS], const model *m, rk_context *ctx, const rk_accel *root,
                   uint32_t width, uint32_t seed)
{
    size_t pixels = (size_t)width * width;
    for (int kind = 0; kind < RAY_KINDS; kind++)
        sets[kind] = (ray_set){.rays = NEW(rk_ray, pixels),
                               .occlusion = kind == RAYS_SHADOW || kind == RAYS_OCCLUSION,
                               .coherent = kind == RAYS_PRIMARY || kind == RAYS_SHADOW};
    view v = seed ? view_at_random(m, ctx, root, seed) : view_of(m);
    add_primary_rays(&sets[RAYS_PRIMARY], &v, width);

    rk_hit *hits = NEW(rk_hit, pixels);
    must(rk_trace_closest(ctx, root, sets[RAYS_PRIMARY].rays, hits, pixels, NULL));
    add_secondary_rays(sets, m, &v, hits);
    free(hits);

    add_shuffled(&sets[RAYS_INCOHERENT], &sets[RAYS_BOUNCE]);
    add_shuffled(&sets[RAYS_OCCLUSION], &sets[RAYS_BOUNCE]);
}

ray_set ray_set_sample(const ray_set *whole)
{
    enum { RUN = 4096, MOST_RAYS = 16 * RUN };
    ray_set sample = *whole;
    sample.rays = NEW(rk_ray, MOST_RAYS);
    sample.count = 0;
    for (size_t first = 0; first < whole->count; first += RUN * rk_divide_up(whole->count, MOST_RAYS)) {
        size_t count = RK_MIN(RUN, whole->count - first);
        memcpy(sample.rays + sample.count, whole->rays + first, count * sizeof *whole->rays);
        sample.count += count;
    }
    return sample;
}

void ray_sets_free(ray_set sets[RAY_KINDS])
{
    for (int kind = 0; kind < RAY_KINDS; kind++)
        free(sets[kind].rays);
    memset(sets, 0, RAY_KINDS * sizeof *sets);
}
