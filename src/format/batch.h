/* One trace call as a back end gets it, its arguments checked; and the rays that it stands for. */
#ifndef RK_FORMAT_BATCH_H
#define RK_FORMAT_BATCH_H

#include "format/rules.h"

enum { RK_QUERY_CLOSEST, RK_QUERY_OCCLUDED, RK_QUERY_ALL };

typedef struct rk_batch {
    uint32_t query;
    uint32_t hits_per_ray; /* 1, 0, or max_hits */
    bool float64;
    bool raw; /* for pipelines on the CPU: rays are relative to the root's origin, and hits stay raw */
    const rk_accel *root;
    const void *rays;
    size_t count;
    rk_hit *hits;
    uint8_t *occluded;
    uint32_t *totals;
    rk_trace_options options;
} rk_batch;

RK_SHARED const rk_accel *rk_batch_root(const rk_batch *batch, size_t ray)
{
    return batch->options.roots ? batch->options.roots[ray / batch->options.group_size] : batch->root;
}

RK_SHARED uint32_t rk_batch_mask(const rk_batch *batch, size_t ray)
{
    const rk_trace_options *options = &batch->options;
    return options->masks ? options->masks[ray] : options->mask ? options->mask & 0xFF : 0xFF;
}

RK_SHARED bool rk_has_origin(const rk_accel *root)
{
    if (!root)
        return false;
    uint64_t bits[3];
    memcpy(bits, root->origin, sizeof bits);
    return (bits[0] | bits[1] | bits[2]) << 1;
}

/* Whether rk_batch_ray gives the caller's rays as they are. */
RK_SHARED bool rk_batch_rays_are_plain(const rk_batch *batch, const rk_accel *root)
{
    return batch->raw || (!batch->float64 && !batch->options.poses && !rk_has_origin(root));
}

/* Ray `index` of those given, moved by `pose` (or NULL), relative to the root's origin. */
RK_SHARED rk_ray rk_localize_ray(const rk_batch *batch, const rk_accel *root, size_t index,
                                 const rk_pose *pose)
{
    rk_ray ray;
    double origin[3];
    if (batch->float64) {
        const rk_ray64 *given = (const rk_ray64 *)batch->rays + index;
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            origin[a] = given->origin[a];
            ray.direction[a] = (float)given->direction[a];
        }
        /* Rounding must not mend a bad range. */
        ray.tmin = given->tmin >= 0 && given->tmin <= given->tmax ? (float)given->tmin : -1;
        ray.tmax = (float)given->tmax;
    } else {
        ray = ((const rk_ray *)batch->rays)[index];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            origin[a] = ray.origin[a];
    }
    if (pose) {
        float start[3] = {(float)origin[0], (float)origin[1], (float)origin[2]};
        float direction[3] = {ray.direction[0], ray.direction[1], ray.direction[2]};
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            origin[a] = (double)rk_dot(pose->transform[a], start) + pose->transform[a][3];
            ray.direction[a] = rk_dot(pose->transform[a], direction);
        }
    }
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        ray.origin[a] = (float)(root ? origin[a] - root->origin[a] : origin[a]);
    return ray;
}

/* The call's ray `index`, as the root sees it. */
RK_SHARED rk_ray rk_batch_ray(const rk_batch *batch, const rk_accel *root, size_t index)
{
    const rk_trace_options *options = &batch->options;
    if (!options->poses)
        return rk_localize_ray(batch, root, index, NULL);
    return rk_localize_ray(batch, root, index % options->group_size,
                           options->poses + index / options->group_size);
}

/* Whether a crossing in range needs more thought than a comparison with the nearest so far. */
RK_SHARED bool rk_batch_has_rules(const rk_batch *batch)
{
    const uint32_t idle =
        RK_RAY_FORCE_OPAQUE | RK_RAY_FORCE_NON_OPAQUE | RK_RAY_SKIP_CLOSEST_HIT | RK_RAY_SKIP_PROCEDURAL;
    const rk_trace_options *options = &batch->options;
    return batch->query == RK_QUERY_ALL || (options->flags & ~idle) || options->ignore || options->filter ||
           options->intersect;
}

/* The BLAS to trace in place of a TLAS whose only instance does not move it, or NULL. */
RK_SHARED const rk_accel *rk_lone_identity_blas(const rk_accel *root)
{
    if (root->kind != RK_KIND_INSTANCES || root->item_count != 1)
        return NULL;
    const rk_instance_record *record = rk_instance_records(root);
    const uint64_t one = 0x3F800000, identity[6] = {one, 0, one, 0, one, 0};
    uint64_t difference = 0;
    RK_UNROLLED_FOR (int i = 0; i < 6; i++) {
        uint64_t words;
        memcpy(&words, rk_bytes_at(record, 8 * i), sizeof words);
        difference |= words ^ identity[i];
    }
    return !difference && record->visible ? rk_blas_of_entry(root, record->entry) : NULL;
}

/* The one BLAS that a root stands for, or NULL if its instances must be searched. */
RK_SHARED const rk_accel *rk_flat_blas(const rk_accel *root)
{
    return root->kind == RK_KIND_INSTANCES ? rk_lone_identity_blas(root) : root;
}

#endif
