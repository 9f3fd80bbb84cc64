#include "embree_points.h"

#include "base/tasks.h"

enum { POINTS_IN_A_TASK = 256 };

typedef float lanes __attribute__((vector_size(16)));

static lanes lanes_of(const float xyz[3])
{
    return (lanes){xyz[0], xyz[1], xyz[2]};
}

static float inner(lanes a, lanes b)
{
    lanes product = a * b;
    return product[0] + product[1] + product[2];
}

/* By Voronoi regions, as in Ericson's "Real-Time Collision Detection". The point is at 0. */
static lanes nearest_on_triangle(lanes a, lanes b, lanes c)
{
    lanes ab = b - a, ac = c - a;
    float ab_a = -inner(ab, a), ac_a = -inner(ac, a);
    if (ab_a <= 0 && ac_a <= 0)
        return a;
    float ab_b = -inner(ab, b), ac_b = -inner(ac, b);
    if (ab_b >= 0 && ac_b <= ab_b)
        return b;
    float ab_c = -inner(ab, c), ac_c = -inner(ac, c);
    if (ac_c >= 0 && ab_c <= ac_c)
        return c;
    float weight_c = ab_a * ac_b - ab_b * ac_a;
    if (weight_c <= 0 && ab_a >= 0 && ab_b <= 0)
        return a + ab * (ab_a / (ab_a - ab_b));
    float weight_b = ab_c * ac_a - ab_a * ac_c;
    if (weight_b <= 0 && ac_a >= 0 && ac_c <= 0)
        return a + ac * (ac_a / (ac_a - ac_c));
    float weight_a = ab_b * ac_c - ab_c * ac_b, past_b = ac_b - ab_b, before_c = ab_c - ac_c;
    if (weight_a <= 0 && past_b >= 0 && before_c >= 0)
        return b + (c - b) * (past_b / (past_b + before_c));
    return a + (ab * weight_b + ac * weight_c) / (weight_a + weight_b + weight_c);
}

static bool offer_triangle(struct RTCPointQueryFunctionArguments *call)
{
    const float(*corner)[3] = ((const embree_points *)call->userPtr)->corners[call->primID];
    lanes point = {call->query->x, call->query->y, call->query->z};
    lanes foot = nearest_on_triangle(lanes_of(corner[0]) - point, lanes_of(corner[1]) - point,
                                     lanes_of(corner[2]) - point);
    float distance = sqrtf(inner(foot, foot));
    if (!(distance < call->query->radius))
        return false;
    call->query->radius = distance;
    return true;
}

typedef struct {
    struct RTCRayQueryContext embree;
    uint32_t hits;
} counting_context;

static void count_hit(const struct RTCFilterFunctionNArguments *call)
{
    ((counting_context *)call->context)->hits++;
    call->valid[0] = 0;
}

static bool has_odd_hits(RTCScene scene, const float *p)
{
    counting_context counting = {.hits = 0};
    rtcInitRayQueryContext(&counting.embree);
    struct RTCIntersectArguments arguments = {.flags = RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER,
                                              .feature_mask = RTC_FEATURE_FLAG_ALL,
                                              .context = &counting.embree,
                                              .filter = count_hit};
    struct RTCRayHit ray = {.ray = {p[0], p[1], p[2], 0, 1, 1.001f, 0.999f, 0, INFINITY, .mask = ~0u},
                            .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    rtcIntersect1(scene, &ray, &arguments);
    return counting.hits % 2;
}

static rk_status points_task(void *argument, size_t task, __attribute__((unused)) uint32_t worker)
{
    embree_points *job = argument;
    for (size_t i = task * POINTS_IN_A_TASK; i < RK_MIN((task + 1) * POINTS_IN_A_TASK, job->count); i++) {
        const float *p = job->points + 3 * i;
        struct RTCPointQuery query = {p[0], p[1], p[2], 0, INFINITY};
        struct RTCPointQueryContext context;
        rtcInitPointQueryContext(&context);
        rtcPointQuery(job->scene, &query, &context, offer_triangle, job);
        job->distances[i] = job->with_sign && has_odd_hits(job->scene, p) ? -query.radius : query.radius;
    }
    return RK_OK;
}

void embree_points_run(void *state)
{
    embree_points *job = state;
    must(rk_parallel_for(job->ctx, (rk_loop){.count = rk_divide_up(job->count, POINTS_IN_A_TASK)},
                         points_task, job));
}
