/* What packets and streams share. A warp takes a batch's rays in chunks, of one for each lane. */
#ifndef RK_CUDA_KERNELS_CHUNK_CUH
#define RK_CUDA_KERNELS_CHUNK_CUH

#include "cuda/kernels/batch_ray.cuh"

/* As a ray's limit, these end its search. */
#define RK_LIMIT_OCCLUDED (-1.0f)
#define RK_LIMIT_GO_ALONE (-2.0f) /* it is bad or not ordinary, so rk_trace_alone starts it afresh */
#define RK_LIMIT_SEES_NOTHING (-3.0f)

/* What all rays of a launch share. */
typedef struct rk_trace_job {
    const rk_trace_launch *launch;
    const rk_accel *flat; /* the one BLAS, if rays meet no instance that moves them */
    bool plain_rays;
} rk_trace_job;

/* Its limit takes the place of tmax. */
typedef struct rk_new_ray {
    rk_ray ray;
    const rk_accel *root;
    float limit;
    uint32_t mask;
} rk_new_ray;

typedef struct alignas(16) rk_nearest {
    float u, v;
    uint32_t leaf_ref; /* 0 until there is a hit */
    uint32_t which;    /* instance << 4 | the triangle in its leaf */
} rk_nearest;

/* The whole warp calls this. Returns the place in the launch of this lane's ray, which may be past the end.
 */
RK_DEVICE uint32_t rk_take_chunk(const rk_trace_launch *launch)
{
    uint32_t first = rk_lane() ? 0 : atomicAdd(&launch->counter->taken, RK_WARP_SIZE);
    return __shfl_sync(RK_ALL_LANES, first, 0) + rk_lane();
}

RK_DEVICE bool rk_is_ordinary(const rk_ray *ray, const rk_accel *tree)
{
    return rk_ray_is_ordinary(ray->origin, ray->direction, tree->reach);
}

/* For a ray whose root is a structure. */
RK_DEVICE rk_new_ray rk_admit_ray(rk_ray ray, const rk_accel *root, uint32_t mask, bool sees)
{
    bool suits = rk_is_ordinary(&ray, root) & (ray.tmin >= 0) & (ray.tmin <= ray.tmax);
    ray.tmin = fabsf(ray.tmin);
    return {ray, root,
            !suits ? RK_LIMIT_GO_ALONE
            : sees ? rk_first_limit(ray.tmax)
                   : RK_LIMIT_SEES_NOTHING,
            mask};
}

RK_DEVICE rk_ray rk_load_ray(const rk_trace_job *job, const rk_accel *root, size_t index)
{
    const rk_batch *batch = &job->launch->batch;
    if (!job->plain_rays)
        return rk_batch_ray(batch, root, index);
    const float4 *halves = (const float4 *)batch->rays + 2 * index;
    float4 origin = __ldcs(halves), direction = __ldcs(halves + 1);
    return {{origin.x, origin.y, origin.z}, origin.w, {direction.x, direction.y, direction.z}, direction.w};
}

template <bool INSTANCED> RK_DEVICE rk_new_ray rk_read_ray(const rk_trace_job *job, uint32_t place)
{
    const rk_batch *batch = &job->launch->batch;
    size_t index = job->launch->first + place;
    const rk_new_ray unusable = {{}, NULL, RK_LIMIT_GO_ALONE, 0};
    if (place >= job->launch->count)
        return unusable;
    const rk_accel *root = INSTANCED ? rk_usable_root(batch, index) : batch->root;
    if (INSTANCED && !root)
        return unusable;
    root = rk_global(root);
    rk_ray ray = rk_load_ray(job, root, index);
    uint32_t mask = rk_batch_mask(batch, index);
    bool sees = INSTANCED ? root->kind != RK_KIND_BOXES
                          : root == job->flat || rk_instance_records(root)->visible & mask;
    return rk_admit_ray(ray, root, mask, sees & !(batch->options.flags & RK_RAY_SKIP_TRIANGLES));
}

/* The whole warp calls this. */
RK_DEVICE bool rk_rays_run_alike(const rk_ray *ray)
{
    float spread = rk_largest_magnitude(ray->direction) / 8;
    bool alike = true;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        alike &= fabsf(ray->direction[a] - __shfl_sync(RK_ALL_LANES, ray->direction[a], 0)) <= spread;
    return __all_sync(RK_ALL_LANES, alike);
}

RK_DEVICE uint32_t rk_id_of(const rk_accel *blas, const rk_nearest *hit)
{
    return rk_leaf_id(rk_global(rk_leaf_at(blas, hit->leaf_ref)), hit->which % RK_LEAF_TRIANGLES);
}

/* For a launch that has rules. */
RK_DEVICE bool rk_launch_allows(const rk_trace_launch *launch, uint32_t ray_place, const rk_accel *root,
                                const rk_nearest *hit, bool front)
{
    const rk_batch *batch = &launch->batch;
    rk_place place = rk_place_of(root, hit->which >> 4);
    return rk_rules_allow(batch->options.flags, rk_batch_ignore(batch, launch->first + ray_place), &place,
                          rk_id_of(place.blas, hit), rk_faces_front(rk_place_flags(&place), front));
}

/* Between two hits at one t. */
RK_DEVICE bool rk_wins_tie(const rk_accel *root, const rk_nearest *hit, const rk_nearest *other)
{
    if (!other->leaf_ref || hit->which >> 4 != other->which >> 4)
        return !other->leaf_ref || hit->which < other->which;
    const rk_accel *blas = rk_place_of(root, hit->which >> 4).blas;
    return rk_id_of(blas, hit) < rk_id_of(blas, other);
}

template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_write_answer(const rk_trace_job *job, uint32_t place, const rk_accel *root, float limit,
                               rk_nearest nearest)
{
    size_t index = job->launch->first + place;
    if (OCCLUSION) {
        job->launch->batch.occluded[index] = limit == RK_LIMIT_OCCLUDED;
        return;
    }
    rk_raw_hit hit = rk_no_hit(INFINITY);
    const rk_accel *blas = job->flat;
    if (nearest.leaf_ref) {
        if (INSTANCED)
            blas = rk_place_of(rk_global(root), nearest.which >> 4).blas;
        hit = {limit, nearest.u, nearest.v, rk_id_of(blas, &nearest), nearest.leaf_ref, nearest.which >> 4};
    }
    rk_write_hit(job->launch, index, rk_global(blas), hit);
}

#endif
