/* What the lanes of a warp keep while they trace a stream of rays: see stream.cu. */
#ifndef RK_CUDA_KERNELS_STREAM_STATE_CUH
#define RK_CUDA_KERNELS_STREAM_STATE_CUH

#include "cuda/kernels/batch_ray.cuh"

/* As a ray's limit, these end its search. */
#define RK_LIMIT_OCCLUDED (-1.0f)
#define RK_LIMIT_GO_ALONE (-2.0f) /* it is bad or not ordinary, so rk_trace_alone starts it afresh */

/* A sub-box that a ray has entered. */
typedef struct alignas(8) rk_queued_pair {
    uint32_t leaf_ref;
    uint32_t tag; /* instance << 8 | pair << 5 | the lane that owns the ray */
} rk_queued_pair;

typedef struct alignas(16) rk_nearest {
    float u, v;
    uint32_t leaf_ref; /* 0 until there is a hit */
    uint32_t which;    /* instance << 4 | the triangle in its leaf */
} rk_nearest;

/* In shared memory, where any lane can work for any other. */
typedef struct rk_warp_state {
    /* With instances: the ray in the world, and its mask. Without: the rk_leaf_ray. Both have tmin. */
    float4 origin[RK_WARP_SIZE], direction[RK_WARP_SIZE];
    float4 inner_origin[RK_WARP_SIZE], inner_slope[RK_WARP_SIZE]; /* the rk_box_ray in the BLAS, and tmin */
    float4 world_slope[RK_WARP_SIZE];
    rk_nearest nearest[RK_WARP_SIZE];
    rk_queued_pair queue[2 * RK_WARP_SIZE];
    const rk_accel *root[RK_WARP_SIZE];
    int limit[RK_WARP_SIZE];      /* a float's bits */
    uint32_t index[RK_WARP_SIZE]; /* of the ray in the launch, or RK_NONE */
} rk_warp_state;

/* In registers. */
typedef struct rk_lane_state {
    rk_box_ray ray;
    float tmin, limit;
    uint32_t next; /* the reference to visit; 0 once there is none */
    uint32_t depth;
    uint32_t leaf_ref, pairs; /* sub-boxes that it has entered, and not yet queued */
    uint32_t tag;             /* for its rk_queued_pairs */

    const rk_accel *tree;
    uint32_t sure_pairs; /* all of them, if the BLAS has no sub-boxes */
    float skew;
    bool in_tlas;
    uint32_t depth_at_instance; /* RK_NONE outside an instance */
} rk_lane_state;

/* What all rays of a launch share. */
typedef struct rk_stream {
    const rk_trace_launch *launch;
    rk_warp_state *warp;
    const rk_accel *flat; /* the one BLAS, if rays meet no instance that moves them */
    bool plain_rays;
} rk_stream;

template <bool INSTANCED> RK_DEVICE const rk_accel *rk_root_of(const rk_stream *stream, uint32_t lane)
{
    return rk_global(INSTANCED ? stream->warp->root[lane] : stream->launch->batch.root);
}

RK_DEVICE uint32_t rk_sure_pairs(const rk_accel *blas)
{
    return blas->features & RK_FEATURE_SUB_BOXES ? 0 : 0xFF;
}

#endif
