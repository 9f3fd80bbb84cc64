/* The reader's half that follows the page's "Padding of boxes" and "Hits". */
#include "reader.h"

#include <math.h>

#ifdef __MINGW32__
#include "base/compiler.h" /* for an fmaf that rounds once */
#endif

static read_box box_of_point(const double point[3])
{
    return (read_box){{point[0], point[1], point[2]}, {point[0], point[1], point[2]}};
}

static read_box box_of_primitives(const read_primitive *primitives, uint32_t count)
{
    read_box box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (uint32_t i = 0; i < count; i++)
        for (int c = 0; c < 3 && primitives[i].copies; c++)
            for (int a = 0; a < 3; a++) {
                box.min[a] = fmin(box.min[a], primitives[i].corner[c][a]);
                box.max[a] = fmax(box.max[a], primitives[i].corner[c][a]);
            }
    return box;
}

static double pad_of(read_box box)
{
    double longest = fmax(box.max[0] - box.min[0], fmax(box.max[1] - box.min[1], box.max[2] - box.min[2]));
    return fmax(longest * 0x1p-19, 0x1p-44);
}

static bool holds(read_box outer, read_box inner, double pad)
{
    for (int a = 0; a < 3; a++)
        if (inner.min[a] - pad < outer.min[a] || inner.max[a] + pad > outer.max[a])
            return false;
    return true;
}

enum { SAMPLE_STEPS = 9 };

/* Which points of a lattice over the triangle this copy holds, as bits. */
static uint64_t samples_held(const read_primitive *triangle, read_box held, double pad)
{
    uint64_t samples = 0;
    for (int i = 0; i <= SAMPLE_STEPS; i++)
        for (int j = 0; i + j <= SAMPLE_STEPS; j++) {
            double point[3];
            for (int a = 0; a < 3; a++)
                point[a] = ((double)triangle->corner[0][a] * (SAMPLE_STEPS - i - j) +
                            (double)triangle->corner[1][a] * i + (double)triangle->corner[2][a] * j) /
                           SAMPLE_STEPS;
            samples = samples << 1 | holds(held, box_of_point(point), pad);
        }
    return samples;
}

static void check_blas_padding(const read_structure *blas)
{
    uint64_t *samples = calloc(blas->item_count + 1, sizeof *samples);
    CHECK(samples);
    for (uint32_t i = 0; i < blas->reference_count; i++) {
        const read_reference *reference = &blas->references[i];
        const read_primitive *primitive = &blas->primitives[reference->id];
        read_box box = box_of_primitives(primitive, 1);
        CHECK(primitive->copies == 1 ? holds(reference->held, box, pad_of(box)) : reference->may_be_split);
        if (primitive->copies > 1)
            samples[reference->id] |= samples_held(primitive, reference->held, pad_of(box));
    }
    uint64_t all = (UINT64_C(1) << (SAMPLE_STEPS + 1) * (SAMPLE_STEPS + 2) / 2) - 1;
    for (uint32_t id = 0; id < blas->item_count; id++)
        CHECK(blas->primitives[id].copies <= 1 || samples[id] == all);
    free(samples);
}

static read_box box_of_instance(const read_instance *instance, read_box bounds)
{
    read_box box = {{0, 0, 0}, {0, 0, 0}};
    double skew = 0, farthest = 0;
    for (int r = 0; r < 3; r++) {
        double row_sum = 0;
        for (int c = 0; c < 3; c++) {
            double from = instance->transform[r][c] * (bounds.min[c] - pad_of(bounds));
            double to = instance->transform[r][c] * (bounds.max[c] + pad_of(bounds));
            box.min[r] += fmin(from, to);
            box.max[r] += fmax(from, to);
            for (int k = 0; k < 3; k++)
                row_sum += fabs((double)instance->transform[r][c] * instance->inverse[c][k]);
        }
        skew = fmax(skew, row_sum * 0x1p-18);
        farthest = fmax(farthest, fmax(-box.min[r], box.max[r]));
    }
    for (int r = 0; r < 3; r++) {
        box.min[r] += instance->transform[r][3] - skew * farthest;
        box.max[r] += instance->transform[r][3] + skew * farthest;
    }
    return box;
}

void check_box_padding(const read_scene *scene)
{
    for (uint32_t mesh = 0; mesh < scene->mesh_count; mesh++) {
        const read_structure *blas = &scene->meshes[mesh];
        check_blas_padding(blas);
        read_box bounds = box_of_primitives(blas->primitives, blas->item_count);
        for (uint32_t i = 0; i < scene->tlas.reference_count; i++) {
            const read_instance *instance = &scene->instances[scene->tlas.references[i].id];
            if (instance->mesh != mesh || !instance->visible)
                continue;
            read_box box = box_of_instance(instance, bounds);
            CHECK(holds(scene->tlas.references[i].held, box, pad_of(box)));
        }
    }
}

typedef struct {
    float x[3], y[3], z[3], direction_z;
} sheared;

static sheared shear(const read_primitive *triangle, const float o[3], const float d[3])
{
    int kz = 0;
    for (int a = 1; a < 3; a++)
        kz = fabsf(d[a]) > fabsf(d[kz]) ? a : kz;
    int kx = (kz + 1) % 3, ky = (kz + 2) % 3;
    sheared s = {.direction_z = d[kz]};
    for (int i = 0; i < 3; i++) {
        const float *c = triangle->corner[i];
        s.z[i] = c[kz] - o[kz];
        s.x[i] = fmaf(-s.z[i], d[kx] / d[kz], c[kx] - o[kx]);
        s.y[i] = fmaf(-s.z[i], d[ky] / d[kz], c[ky] - o[ky]);
    }
    return s;
}

static bool cross_in_float64(const sheared *s, rk_hit *hit)
{
    double w[3];
    int positive = 0, negative = 0;
    for (int i = 0; i < 3; i++) {
        double xp = s->x[(i + 1) % 3], yp = s->y[(i + 1) % 3], xq = s->x[(i + 2) % 3], yq = s->y[(i + 2) % 3];
        w[i] = xp * yq - yp * xq;
        double side = w[i] != 0 ? w[i] : yp - yq != 0 ? yp - yq : xq - xp;
        positive += side > 0;
        negative += side < 0;
    }
    if (positive != 3 && negative != 3)
        return false;
    double sum = w[0] + w[1] + w[2];
    hit->t = (float)((w[0] * s->z[0] + w[1] * s->z[1] + w[2] * s->z[2]) / (sum * s->direction_z));
    hit->u = (float)fabs(w[1] / sum);
    hit->v = (float)fabs(w[2] / sum);
    return true;
}

static bool cross(const sheared *s, rk_hit *hit)
{
    float w[3];
    int above = 0, below = 0;
    for (int i = 0; i < 3; i++) {
        int p = (i + 1) % 3, q = (i + 2) % 3;
        float m = s->y[p] * s->x[q];
        w[i] = fmaf(s->x[p], s->y[q], -m) - fmaf(s->y[p], s->x[q], -m);
        above += w[i] > 0x1p-80f;
        below += w[i] < -0x1p-80f;
    }
    float sum = w[0] + w[1] + w[2], divisor = sum * s->direction_z;
    if (above && below && isfinite(sum))
        return false;
    float depth = fmaf(w[0], s->z[0], fmaf(w[1], s->z[1], w[2] * s->z[2]));
    if (above + below != 3 || !isfinite(depth) || !isfinite(divisor) || fabsf(divisor) < 0x1p-126f)
        return cross_in_float64(s, hit);
    hit->t = depth / divisor;
    hit->u = w[1] / sum;
    hit->v = w[2] / sum;
    return true;
}

static float dot(const float r[3], const float v[3])
{
    return fmaf(r[0], v[0], fmaf(r[1], v[1], r[2] * v[2]));
}

/* False if the ray misses the instance for want of a usable origin or direction. */
static bool move_into(const read_scene *scene, const read_instance *instance, const rk_ray64 *ray, float o[3],
                      float d[3])
{
    float relative[3], direction[3];
    for (int a = 0; a < 3; a++) {
        relative[a] = (float)(ray->origin[a] - scene->origin[a]) - instance->transform[a][3];
        direction[a] = (float)ray->direction[a];
    }
    bool finite = true;
    for (int a = 0; a < 3; a++) {
        o[a] = dot(instance->inverse[a], relative);
        d[a] = dot(instance->inverse[a], direction);
        finite = finite && isfinite(o[a]) && isfinite(d[a]);
    }
    return finite && (d[0] != 0 || d[1] != 0 || d[2] != 0);
}

rk_hit read_closest_hit(const read_scene *scene, const rk_ray64 *ray, uint32_t mask)
{
    rk_hit best = {INFINITY, 0, 0, RK_NONE, RK_NONE, RK_NONE};
    for (uint32_t i = 0; i < scene->tlas.item_count; i++) {
        const read_instance *instance = &scene->instances[i];
        float o[3], d[3];
        if (!(instance->visible & mask) || !move_into(scene, instance, ray, o, d))
            continue;
        const read_structure *blas = &scene->meshes[instance->mesh];
        for (uint32_t id = 0; blas->kind == 1 && id < blas->item_count; id++) {
            sheared s = shear(&blas->primitives[id], o, d);
            rk_hit hit = {.instance = i};
            if (!blas->primitives[id].copies || !cross(&s, &hit))
                continue;
            if (hit.t > (float)ray->tmin && hit.t < (float)ray->tmax && hit.t < best.t) {
                uint32_t flags;
                hit.geometry = read_geometry_of(blas, id, &flags, &hit.primitive);
                best = hit;
            }
        }
    }
    return best;
}
