/* What the lanes of a warp keep while they trace a stream of rays: see stream.cuh. */
#ifndef RK_CUDA_KERNELS_STREAM_STATE_CUH
#define RK_CUDA_KERNELS_STREAM_STATE_CUH

#include "cuda/kernels/chunk.cuh"

enum { RK_SEATS = 2 * RK_WARP_SIZE, RK_QUEUE_SIZE = 2 * RK_WARP_SIZE };

/* A tag is instance << 8, plus these, plus a seat. */
enum { RK_TAG_IN_TLAS = RK_SEATS, RK_TAG_NO_SUB_BOXES = 2 * RK_SEATS };

/* A leaf in which a ray has entered sub-boxes. */
typedef struct alignas(8) rk_queued_leaf {
    uint32_t leaf_ref, tag;
} rk_queued_leaf;

/* In shared memory, where any lane can work for any other. Each ray has a seat. Half of the seats belong to
 * lanes; the spare ones hold rays that wait to start, or to have their answers written. */
typedef struct rk_stream_memory {
    float4 origin[RK_SEATS]; /* and tmin */
    /* With instances: the direction, then near_slots << 8 | mask. Without: the end of the rk_leaf_ray. */
    float4 direction[RK_SEATS];
    /* The rest of an rk_box_ray, for each seat. With instances: for each lane, and then its origin and tmin.
     */
    float4 box_ray[RK_SEATS];
    rk_nearest nearest[RK_SEATS];
    const rk_accel *root[RK_SEATS];
    int limit[RK_SEATS];      /* a float's bits */
    uint32_t place[RK_SEATS]; /* of the ray in the launch; past its end if the seat is empty */
    rk_queued_leaf queue[RK_QUEUE_SIZE];
    uint8_t queued_pairs[RK_QUEUE_SIZE]; /* a bit for each that is yet to be tested */
    uint8_t spare_seats[RK_WARP_SIZE];
} rk_stream_memory;

/* Siblings in one word, as their parent's reference is a multiple of 4. That halves the traffic through the
 * L1 cache. Rays go alone through a tree whose references do not fit. */
typedef uint32_t rk_stream_stack[RK_STACK_DEPTH];
enum { RK_PARENT_SHIFT = RK_NODE_SLOTS - 2, RK_IDLE = -1 };

RK_DEVICE bool rk_suits_stream(const rk_accel *tree)
{
    return tree->leaves_at <= UINT64_C(8) << (32 - RK_PARENT_SHIFT);
}

/* In registers. */
typedef struct rk_lane_state {
    rk_box_ray ray;
    float tmin, limit;
    uint32_t next; /* the reference to visit */
    int depth;     /* of its stack, or RK_IDLE */
    uint32_t tag;
    const rk_accel *tree;

    float skew;            /* the tree's; negative until the ray has been put in that tree */
    int depth_at_instance; /* RK_IDLE outside an instance */
} rk_lane_state;

/* The same in every lane. */
typedef struct rk_stream {
    const rk_trace_job *job;
    rk_stream_memory *memory;
    uint32_t first_queued, end_queued; /* modulo RK_QUEUE_SIZE */
    uint32_t pair_count;               /* in the queue */
} rk_stream;

template <bool INSTANCED> RK_DEVICE const rk_accel *rk_root_of(const rk_stream *stream, uint32_t seat)
{
    return rk_global(INSTANCED ? stream->memory->root[seat] : stream->job->launch->batch.root);
}

RK_DEVICE uint32_t rk_tag_of_tree(const rk_accel *tree)
{
    return (tree->kind == RK_KIND_INSTANCES ? RK_TAG_IN_TLAS : 0) |
           (tree->features & RK_FEATURE_SUB_BOXES ? 0 : RK_TAG_NO_SUB_BOXES);
}

RK_DEVICE rk_ray rk_seated_ray(const rk_stream_memory *memory, uint32_t seat)
{
    float4 origin = memory->origin[seat], direction = memory->direction[seat];
    return {{origin.x, origin.y, origin.z}, origin.w, {direction.x, direction.y, direction.z}, direction.w};
}

#endif
