/* Inline ray queries, as DXR's RayQuery: the caller's own loop judges each candidate.
 *
 *     rk_query query = {0};
 *     rk_query_start(ctx, &query, root, &ray, 0, 0xFF);
 *     while (rk_query_proceed(&query)) {
 *         rk_query_hit candidate;
 *         rk_query_candidate(&query, &candidate);
 *         if (is_solid(&candidate))
 *             rk_query_commit_triangle(&query);
 *     }
 */
#ifndef RAYKILN_QUERY_H
#define RAYKILN_QUERY_H

#include "trace.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Lives wherever the caller likes and needs no clean-up. One thread uses it at a time. */
typedef struct rk_query {
    uint64_t opaque[384];
} rk_query;

enum { RK_CANDIDATE_TRIANGLE = 0, RK_CANDIDATE_BOX = 1 };
enum { RK_COMMITTED_NOTHING = 0, RK_COMMITTED_TRIANGLE = 1, RK_COMMITTED_PROCEDURAL = 2 };

typedef struct rk_query_hit {
    uint32_t type; /* RK_CANDIDATE_ or RK_COMMITTED_ */
    rk_hit hit;    /* a box candidate's t is the committed t */
    bool front_facing, opaque;
    uint32_t instance_id, hit_group;
    rk_ray object_ray; /* in the BLAS's space, with tmax lowered to the committed t */
    float object_to_world[3][4];
    float vertices[3][3]; /* in the BLAS's space; a box's min, max, max */
} rk_query_hit;

/* Starts a query afresh, in any state, and traverses nothing. `flags` are RK_RAY_ flags, apart from
 * RK_RAY_SKIP_CLOSEST_HIT. The low 8 bits of `mask` count. After a failure the query is not started. */
RK_API rk_status rk_query_start(rk_context *ctx, rk_query *query, const rk_accel *root, const rk_ray *ray,
                                uint32_t flags, uint32_t mask);

/* Commits opaque triangles itself, and returns true at a triangle that is not opaque or at a box. Returns
 * false from the end of the search on, and for a query that was not started. */
RK_API bool rk_query_proceed(rk_query *query);

/* The rest give RK_BAD_STATE if the query was not started, or lacks the candidate or hit that they need. */
RK_API rk_status rk_query_abort(rk_query *query);
RK_API rk_status rk_query_candidate(const rk_query *query, rk_query_hit *out);
RK_API rk_status rk_query_commit_triangle(rk_query *query);

/* RK_BAD_HIT unless tmin <= t <= the committed t. */
RK_API rk_status rk_query_commit_procedural(rk_query *query, float t);

/* An RK_COMMITTED_ number, and the committed t, which starts at tmax. Either pointer may be NULL. */
RK_API rk_status rk_query_status(const rk_query *query, uint32_t *committed, float *t);
RK_API rk_status rk_query_committed(const rk_query *query, rk_query_hit *out);

#ifdef __cplusplus
}
#endif
#endif
