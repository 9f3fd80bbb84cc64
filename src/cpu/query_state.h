/* What an rk_query holds: one ray's walk, stopped at a candidate. */
#ifndef RK_CPU_QUERY_STATE_H
#define RK_CPU_QUERY_STATE_H

#include "format/rules.h"
#include "format/splits.h"
#include "format/triangle.h"
#include "raykiln/query.h"

/* A walk has at most 7 children waiting for each level, one more at the deepest, and an end mark. */
#define RK_STACK_ENTRIES(depth) (7 * (depth) + 2)

typedef struct rk_waiting {
    uint32_t ref;
    int32_t entry; /* the bits of a distance that is not negative, which order as it does */
} rk_waiting;

/* A ray against each triangle of a leaf. The barycentrics are weight1 / sum and weight2 / sum. */
typedef struct rk_leaf_hits {
    uint32_t t[RK_LEAF_TRIANGLES]; /* float bits, RK_T_UNSURE or RK_T_MISS */
    float weight1[RK_LEAF_TRIANGLES], weight2[RK_LEAF_TRIANGLES], sum[RK_LEAF_TRIANGLES];
} rk_leaf_hits;

/* Every t is above 0, so the least of these words is an unsure one, or else the nearest hit. */
#define RK_T_UNSURE 0u /* the scalar test must decide */
#define RK_T_MISS 0xFFFFFFFFu

#define RK_QUERY_STARTED UINT64_C(0x5952455551204B52)
enum { RK_NO_CANDIDATE = 2 };

typedef struct rk_query_state {
    uint64_t started;
    bool (*proceed)(struct rk_query_state *query);
    const rk_accel *root;
    rk_ray ray; /* relative to the root's origin */
    uint32_t flags, mask;
    float limit;
    bool finished;

    uint32_t candidate_type, committed_type;
    rk_raw_hit candidate, committed;
    bool candidate_front, committed_front;

    rk_place place;
    rk_ray object_ray;
    uint32_t leaf_ref, pending; /* the leaf being read, and its primitives yet to be offered */
    rk_leaf_hits leaf_hits;
    rk_seen_splits seen;
    uint32_t tlas_top, blas_top; /* 0 outside that level */
    rk_waiting tlas_stack[RK_STACK_ENTRIES(RK_MAX_TLAS_DEPTH)];
    rk_waiting blas_stack[RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH)];
} rk_query_state;

_Static_assert(sizeof(rk_query_state) <= sizeof(rk_query), "");

RK_INLINE void rk_start_walk(rk_waiting *stack, uint32_t *top)
{
    stack[0] = (rk_waiting){0, 0};
    stack[1] = (rk_waiting){RK_ROOT_REF, 0};
    *top = 2;
}

RK_INLINE float rk_committed_t(const rk_query_state *query)
{
    return query->committed_type == RK_COMMITTED_NOTHING ? query->ray.tmax : query->committed.t;
}

RK_INLINE void rk_commit_candidate(rk_query_state *query, uint32_t type, float t)
{
    query->committed_type = type;
    query->committed = query->candidate;
    query->committed.t = t;
    query->committed_front = query->candidate_front;
    query->limit = RK_MIN(query->limit, t);
    query->finished |= (query->flags & RK_RAY_ACCEPT_FIRST_HIT) != 0;
}

#endif
