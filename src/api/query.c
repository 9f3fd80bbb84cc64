#include "raykiln/query.h"

#include "api/ray_checks.h"
#include "base/float_mode.h"
#include "base/isa.h"
#include "cpu/kernels.h"
#include "format/query_hit.h"

static rk_status check_started(const rk_query *query)
{
    RK_REQUIRE(query);
    if (((const rk_query_state *)query)->started != RK_QUERY_STARTED)
        return RK_FAIL(RK_BAD_STATE, "the query has not been started");
    return RK_OK;
}

static rk_status check_candidate(const rk_query *query, uint32_t type)
{
    RK_TRY(check_started(query));
    if (((const rk_query_state *)query)->candidate_type != type)
        return RK_FAIL(RK_BAD_STATE, "the query is not at a %s",
                       type == RK_CANDIDATE_BOX ? "box" : "triangle");
    return RK_OK;
}

static void enter_root(rk_query_state *state)
{
    const rk_accel *root = state->root;
    state->tlas_top = state->blas_top = state->pending = state->seen.count = 0;
    if (!root)
        return;
    if (!rk_flat_blas(root)) {
        rk_start_walk(state->tlas_stack, &state->tlas_top);
        return;
    }
    state->place = rk_place_of(root, 0);
    state->object_ray = state->ray;
    bool seen = !state->place.record || state->place.record->visible & state->mask;
    if (seen && !rk_skips_blas(state->flags, state->place.blas))
        rk_start_walk(state->blas_stack, &state->blas_top);
}

static rk_status start(rk_context *ctx, rk_query_state *state, const rk_accel *root, const rk_ray *ray,
                       uint32_t flags, uint32_t mask)
{
    rk_batch one = {.rays = ray};
    state->ray = rk_has_origin(root) ? rk_localize_ray(&one, root, 0, NULL) : *ray;
    if (!rk_ray_is_valid(&state->ray))
        return RK_FAIL(RK_BAD_RAY, "the ray is bad: %s", rk_ray_fault(&state->ray));
    state->proceed = RK_FOR_VECTORS(ctx->isa, &rk_kernels)->proceed;
    state->root = root;
    state->flags = flags;
    state->mask = mask & 0xFF;
    state->limit = rk_first_limit(ray->tmax);
    state->finished = false;
    state->candidate_type = RK_NO_CANDIDATE;
    state->committed_type = RK_COMMITTED_NOTHING;
    state->committed = rk_no_hit(INFINITY);
    enter_root(state);
    state->started = RK_QUERY_STARTED;
    return RK_OK;
}

rk_status rk_query_start(rk_context *ctx, rk_query *query, const rk_accel *root, const rk_ray *ray,
                         uint32_t flags, uint32_t mask)
{
    RK_REQUIRE(query);
    rk_query_state *state = (rk_query_state *)query;
    state->started = 0;
    RK_REQUIRE(ctx);
    RK_REQUIRE(ray);
    if (ctx->cuda)
        return RK_FAIL(RK_UNSUPPORTED, "queries on a GPU run inside kernels: use raykiln/cuda_device.h");
    RK_TRY(rk_check_root(ctx, root));
    RK_TRY(rk_check_ray_flags(flags));
    if (flags & RK_RAY_SKIP_CLOSEST_HIT)
        return RK_FAIL(RK_BAD_FLAGS, "a query has no closest-hit shader to skip");
    rk_float_mode mode = rk_enter_ieee_mode();
    rk_status status = start(ctx, state, root, ray, flags, mask);
    rk_restore_float_mode(mode);
    return status;
}

bool rk_query_proceed(rk_query *query)
{
    if (check_started(query) != RK_OK)
        return false;
    rk_query_state *state = (rk_query_state *)query;
    rk_float_mode mode = rk_enter_ieee_mode();
    bool at_candidate = state->proceed(state);
    rk_restore_float_mode(mode);
    return at_candidate;
}

rk_status rk_query_abort(rk_query *query)
{
    RK_TRY(check_started(query));
    ((rk_query_state *)query)->finished = true;
    return RK_OK;
}

static void describe(const rk_query_state *state, uint32_t type, const rk_raw_hit *hit, bool front,
                     rk_query_hit *out)
{
    rk_float_mode mode = rk_enter_ieee_mode();
    rk_ray ray = state->ray;
    ray.tmax = rk_committed_t(state);
    out->type = type;
    out->front_facing = front;
    rk_describe_query_hit(state->root, &ray, state->flags, hit, out);
    rk_restore_float_mode(mode);
}

rk_status rk_query_candidate(const rk_query *query, rk_query_hit *out)
{
    RK_TRY(check_started(query));
    RK_REQUIRE(out);
    const rk_query_state *state = (const rk_query_state *)query;
    if (state->candidate_type == RK_NO_CANDIDATE)
        return RK_FAIL(RK_BAD_STATE, "the query is not at a candidate");
    describe(state, state->candidate_type, &state->candidate, state->candidate_front, out);
    if (state->candidate_type == RK_CANDIDATE_BOX)
        out->hit.t = rk_committed_t(state);
    return RK_OK;
}

rk_status rk_query_commit_triangle(rk_query *query)
{
    RK_TRY(check_candidate(query, RK_CANDIDATE_TRIANGLE));
    rk_query_state *state = (rk_query_state *)query;
    rk_float_mode mode = rk_enter_ieee_mode();
    rk_commit_candidate(state, RK_COMMITTED_TRIANGLE, state->candidate.t);
    rk_restore_float_mode(mode);
    return RK_OK;
}

rk_status rk_query_commit_procedural(rk_query *query, float t)
{
    RK_TRY(check_candidate(query, RK_CANDIDATE_BOX));
    rk_query_state *state = (rk_query_state *)query;
    rk_float_mode mode = rk_enter_ieee_mode();
    rk_status status = RK_OK;
    if (t >= state->ray.tmin && t <= rk_committed_t(state) && t <= FLT_MAX)
        rk_commit_candidate(state, RK_COMMITTED_PROCEDURAL, fabsf(t));
    else
        status = RK_FAIL(RK_BAD_HIT, "t is %g, which is not a finite number from %g to %g", t,
                         state->ray.tmin, rk_committed_t(state));
    rk_restore_float_mode(mode);
    return status;
}

rk_status rk_query_status(const rk_query *query, uint32_t *committed, float *t)
{
    RK_TRY(check_started(query));
    const rk_query_state *state = (const rk_query_state *)query;
    if (committed)
        *committed = state->committed_type;
    if (t)
        *t = rk_committed_t(state);
    return RK_OK;
}

rk_status rk_query_committed(const rk_query *query, rk_query_hit *out)
{
    RK_TRY(check_started(query));
    RK_REQUIRE(out);
    const rk_query_state *state = (const rk_query_state *)query;
    if (state->committed_type == RK_COMMITTED_NOTHING)
        return RK_FAIL(RK_BAD_STATE, "the query has committed no hit");
    describe(state, state->committed_type, &state->committed, state->committed_front, out);
    return RK_OK;
}
