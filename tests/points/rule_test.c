/* The rule of docs/points.md, applied in full to the hits of traced rays. The library sends only some of
 * them. */
#include "base/compiler.h"
#include "points/shapes.h"
#include "trace/fixtures.h"

enum { MOST_INSTANCES = 40, MOST_HITS = 256, RAYS = 6, POINTS = 600, UNDECIDED = 2 };

typedef struct {
    int winding[RAYS];
    float nearest_t; /* on the first line */
    bool nearest_is_front;
} sighting;

static void look(const test_world *world, const float point[3], int first_line, sighting seen[MOST_INSTANCES])
{
    for (int i = 0; i < MOST_INSTANCES; i++)
        seen[i] = (sighting){.nearest_t = INFINITY};
    for (int k = 0; k < RAYS; k++) {
        rk_ray ray = {{point[0], point[1], point[2]}, 0, {0}, INFINITY};
        ray.direction[k % 3] = k < 3 ? 1 : -1;
        rk_hit hits[MOST_HITS];
        uint8_t front[MOST_HITS];
        uint32_t total;
        CHECK_OK(rk_trace_all(BEST_CONTEXT, world->tlas, &ray, hits, &total, 1, MOST_HITS,
                              &(rk_trace_options){.outputs.front_facing = front}));
        CHECK(total <= MOST_HITS);
        for (uint32_t h = 0; h < total; h++) {
            sighting *in = &seen[hits[h].instance];
            in->winding[k] += front[h] ? -1 : 1;
            if (k % 3 == first_line && hits[h].t <= in->nearest_t) {
                in->nearest_is_front = front[h] || (hits[h].t == in->nearest_t && in->nearest_is_front);
                in->nearest_t = hits[h].t;
            }
        }
    }
}

static int by_first_line(const sighting seen[MOST_INSTANCES], int line)
{
    bool met = false, all_outside = true;
    for (const sighting *in = seen; in < seen + MOST_INSTANCES; in++) {
        if (in->nearest_t == INFINITY)
            continue;
        if (in->winding[line] == 1 && in->winding[line + 3] == 1 && !in->nearest_is_front)
            return 1;
        met = true;
        all_outside &= in->winding[line] == 0 && in->winding[line + 3] == 0 && in->nearest_is_front;
    }
    return met && all_outside ? 0 : UNDECIDED;
}

static int count_odd(const int winding[RAYS])
{
    int odd = 0;
    for (int k = 0; k < RAYS; k++)
        odd += winding[k] & 1;
    return odd;
}

static bool have_one_sign(const int winding[RAYS])
{
    int signs = 0;
    for (int k = 0; k < RAYS; k++)
        signs += (winding[k] > 0) - (winding[k] < 0);
    return abs(signs) == RAYS;
}

/* Undecided only where the oblique rays would decide. */
static int by_all_lines(const sighting seen[MOST_INSTANCES], uint32_t interior)
{
    int sum[RAYS] = {0}, enough = interior == RK_INTERIOR_ENCLOSED ? 4 : RAYS, side = 0;
    for (const sighting *in = seen; in < seen + MOST_INSTANCES; in++) {
        if (count_odd(in->winding) >= enough)
            return 1;
        side = have_one_sign(in->winding) ? UNDECIDED : side;
        for (int k = 0; k < RAYS && count_odd(in->winding); k++)
            sum[k] += in->winding[k];
    }
    bool is_below = interior >= RK_INTERIOR_BELOW_X && sum[interior - RK_INTERIOR_BELOW_X] & 1;
    return is_below || count_odd(sum) >= enough || have_one_sign(sum) ? 1 : side;
}

static int shortest_axis(const test_world *world)
{
    rk_statistics statistics;
    CHECK_OK(rk_get_statistics(BEST_CONTEXT, world->tlas, &statistics));
    const float *min = statistics.bounds.min, *max = statistics.bounds.max;
    int shortest = 2;
    for (int a = 1; a >= 0; a--)
        shortest = max[a] - min[a] < max[shortest] - min[shortest] ? a : shortest;
    return shortest;
}

/* Frees the world. */
static void check_rule(random_source *random, test_world world, float reach)
{
    build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
    float points[POINTS][3];
    for (int i = 0; i < 3 * POINTS; i++)
        points[i / 3][i % 3] = random_between(random, -reach, reach);
    for (uint32_t interior = RK_INTERIOR_ENCLOSED; interior <= RK_INTERIOR_BELOW_Z; interior++) {
        int line =
            interior == RK_INTERIOR_ENCLOSED ? shortest_axis(&world) : (int)interior - RK_INTERIOR_BELOW_X;
        uint8_t inside[MAX_ISAS][POINTS];
        for (uint32_t c = 0; c < context_count; c++) {
            CHECK_OK(rk_points_inside(contexts[c], world.tlas, points[0], inside[c], POINTS,
                                      &(rk_point_options){.interior = interior}));
            assert_memory_equal(inside[c], inside[0], POINTS);
        }
        int counts[3] = {0};
        for (int i = 0; i < POINTS; i++) {
            sighting seen[MOST_INSTANCES];
            look(&world, points[i], line, seen);
            int side = by_first_line(seen, line);
            side = side == UNDECIDED ? by_all_lines(seen, interior) : side;
            if (side != UNDECIDED && side != inside[0][i])
                FAIL("point %d is wrongly %s under interior %u", i, side ? "outside" : "inside", interior);
            counts[side]++;
        }
        CHECK(counts[0] > POINTS / 20 && counts[1] > POINTS / 20);
    }
    free_world(&world);
}

TEST(a_soup_over_terrain_follows_the_rule)
{
    random_source random = {1};
    check_rule(&random, world_of(join_meshes(random_soup(&random, 2000), terrain(8))), 1);
}

TEST(instances_of_soups_and_solids_follow_the_rule)
{
    random_source random = {2};
    check_rule(&random, random_world(&random, MOST_INSTANCES, 400), 2.5f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_soup_over_terrain_follows_the_rule),
        cmocka_unit_test(instances_of_soups_and_solids_follow_the_rule),
    };
    return RUN_WITH_CONTEXTS(tests);
}
