/* The builder's grids, against the format's padding and against what a stream predicts. */
#include "codec/grids.h"
#include "format/boxes.h"
#include "support/check.h"

enum { ROUNDS = 40000 };

typedef struct {
    rk_box boxes[RK_NODE_SLOTS], all;
    rk_box_grid grid;
} sample;

/* Of any size and at any distance. An axis may be flat, or have only round coordinates. */
static sample random_sample(random_source *random)
{
    sample s = {.all = rk_empty_box()};
    int scale = (int)random_below(random, 4) ? (int)random_below(random, 80) - 50 : -135;
    uint32_t used = random_below(random, 255) + 1;
    for (int a = 0; a < 3; a++) {
        float size = random_below(random, 5) ? ldexpf(random_between(random, 1, 9), scale) : 0;
        float centre = ldexpf((float)random_below(random, 9) - 4, scale + (int)random_below(random, 26));
        float step = random_below(random, 4) ? 0 : ldexpf(1, scale);
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            float ends[2] = {random_between(random, -size, size), random_between(random, -size, size)};
            for (int i = 0; i < 2; i++)
                ends[i] = centre + (step > 0 ? step * roundf(ends[i] / step) : ends[i]);
            s.boxes[slot].min[a] = fminf(ends[0], ends[1]);
            s.boxes[slot].max[a] = fmaxf(ends[0], ends[1]);
        }
    }
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        s.boxes[slot] = used >> slot & 1 ? s.boxes[slot] : rk_empty_box();
        rk_box_grow(&s.all, &s.boxes[slot]);
    }
    rk_quantize_boxes(&s.grid, &s.all, s.boxes);
    return s;
}

TEST(a_plane_keeps_the_pad_and_a_64th_of_a_cell_and_hardly_a_cell_more)
{
    random_source random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        sample s = random_sample(&random);
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
            for (int a = 0; a < 3 && !rk_box_is_empty(&s.boxes[slot]); a++) {
                double cell = rk_cell_size(s.grid.cells, a), origin = s.grid.origin[a],
                       pad = rk_box_pad(&s.all);
                double below = (s.boxes[slot].min[a] - origin - pad) / cell - s.grid.q[a][0][slot];
                double above = s.grid.q[a][1][slot] - (s.boxes[slot].max[a] - origin + pad) / cell;
                CHECK(fmin(below, above) >= 1 / 64.0 && fmax(below, above) <= 1 + 1 / 60.0);
            }
    }
}

static rk_grid_work predict(const sample *s, bool corrects_estimate)
{
    rk_grid_work work = {.words = {0}};
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        for (int a = 0; a < 3; a++) {
            work.planes[a][0][slot] = RK_NUMBER_OF((int32_t)rk_float_bits(s->boxes[slot].min[a]));
            work.planes[a][1][slot] = -RK_NUMBER_OF((int32_t)rk_float_bits(s->boxes[slot].max[a]));
        }
    rk_make_grid(&work, corrects_estimate);
    return work;
}

/* A vector corrects the estimates of all of its grids if any has corrections. */
TEST(correcting_by_zeros_leaves_an_estimate_alone)
{
    random_source random = {3};
    for (int round = 0; round < ROUNDS; round++) {
        sample s = random_sample(&random);
        rk_grid_work plain = predict(&s, false), corrected = predict(&s, true);
        assert_memory_equal(plain.all, corrected.all, sizeof plain.all);
    }
}

TEST(under_one_grid_in_1000_differs_from_its_prediction)
{
    random_source random = {2};
    int missed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        sample s = random_sample(&random);
        rk_grid_work work = predict(&s, false);
        missed += memcmp(work.words, (const char *)&s.grid, sizeof work.words) != 0;
    }
    CHECK(missed < ROUNDS / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plane_keeps_the_pad_and_a_64th_of_a_cell_and_hardly_a_cell_more),
        cmocka_unit_test(correcting_by_zeros_leaves_an_estimate_alone),
        cmocka_unit_test(under_one_grid_in_1000_differs_from_its_prediction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
