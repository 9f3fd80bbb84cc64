/* The kernels' float16 box test against "Padding of boxes" in docs/format.md, worked in float64. */
#include "builtins.hpp"

#include "cuda/kernels/grid_test.cuh"

#include <random>
#include <stdio.h>

static std::mt19937_64 random_bits(1);

static double between(double low, double high)
{
    return low + (high - low) * (double)(random_bits() >> 11) * 0x1p-53;
}

static bool one_in(uint32_t n)
{
    return random_bits() % n == 0;
}

static double either_sign(double magnitude)
{
    return one_in(2) ? magnitude : -magnitude;
}

/* Its cells differ by factors of up to 2^30. */
static rk_box_grid random_grid(double size)
{
    rk_box_grid grid = {};
    for (int a = 0; a < 3; a++) {
        float cell = (float)fmax(size / 256 * exp2(one_in(3) ? between(-30, 0) : between(-2, 0)), 0x1p-50);
        grid.cells |= rk_float_bits(cell) >> 21 << 10 * a;
        grid.origin[a] = (float)either_sign(cell * exp2(between(0, 16)));
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            int low = one_in(4) ? 0 : random_bits() % 255, high = one_in(4) ? 255 : low + 1;
            grid.q[a][0][slot] = (uint8_t)low;
            grid.q[a][1][slot] = (uint8_t)(one_in(2) ? high : low + 1 + random_bits() % (255 - low));
        }
    }
    return grid;
}

/* Past a corner, edge or face of slot 0, which it misses by about the stretch or the skew. */
static rk_ray grazing_ray(const rk_box_grid &grid, double size, float skew)
{
    double distance = size * exp2(between(-12, 24)), t = exp2(between(-40, 40));
    rk_ray ray;
    for (int a = 0; a < 3; a++) {
        double plane = grid.q[a][random_bits() % 2][0] + (one_in(3) ? between(-1, 1) : 0);
        double way = one_in(8) ? 0 : distance * exp2(one_in(4) ? between(-60, 0) : between(-2, 0));
        double target = grid.origin[a] + plane * rk_cell_size(grid.cells, a);
        ray.origin[a] = (float)(target + either_sign(way));
        target += either_sign(skew * distance * between(0, 1));
        ray.direction[a] = way ? (float)((target - ray.origin[a]) / t * (1 + between(-1, 1) * 0x1p-18)) : 0;
    }
    ray.tmin =
        (float)(one_in(2) ? 0 : t * (one_in(4) ? exp2(between(-100, 80)) : 1 + between(-1, 1) * 0x1p-17));
    ray.tmax = one_in(2) ? FLT_MAX : (float)fmax(t * (1 + between(-1, 1) * 0x1p-17), ray.tmin);
    return ray;
}

static uint32_t slots_to_enter(const rk_box_grid &grid, const rk_ray &ray, float skew)
{
    const double stretch = RK_STRETCH - 0x1p-21; /* less what rounding two distances in float32 loses */
    double pad = rk_skew_pad(&grid, ray.origin, skew) * (1 - 0x1p-20);
    uint32_t slots = 0;
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        double entry = ray.tmin, exit = ray.tmax;
        for (int a = 0; a < 3; a++) {
            double cell = rk_cell_size(grid.cells, a), start = (double)grid.origin[a] - ray.origin[a];
            double speed = copysignf(fmaxf(fabsf(ray.direction[a]), RK_LEAST_DIRECTION), ray.direction[a]);
            double low = (start + (grid.q[a][0][slot] + 1 / 128.0) * cell - pad) / speed;
            double high = (start + (grid.q[a][1][slot] - 1 / 128.0) * cell + pad) / speed;
            entry = fmax(entry, fmin(low, high));
            exit = fmin(exit, fmax(low, high));
        }
        slots |= (uint32_t)(entry <= exit * stretch) << slot;
    }
    return slots;
}

int main(void)
{
    uint64_t due = 0, lost = 0, entered = 0, tested = 0;
    for (int round = 0; round < 1000000; round++) {
        double size = exp2(between(-40, 26));
        float skew = round % 2 ? (float)exp2(between(-18, 0)) : 0;
        alignas(16) rk_box_grid grid = random_grid(size);
        rk_ray ray = grazing_ray(grid, size, skew);
        if (!rk_ray_is_ordinary(ray.origin, ray.direction, rk_largest_magnitude(grid.origin) + (float)size))
            continue;
        rk_box_ray box_ray = rk_make_box_ray(ray.origin, ray.direction);
        uint32_t slots =
            (skew ? rk_test_grid<true> : rk_test_grid<false>)(&grid, &box_ray, ray.tmin, ray.tmax, skew);
        uint32_t needed = slots_to_enter(grid, ray, skew);
        due += __popc(needed);
        lost += __popc(needed & ~slots);
        entered += __popc(slots);
        tested += RK_NODE_SLOTS;
    }
    printf("of %.0f boxes, %.0f had to be entered, %.0f were, and %.0f were lost\n", (double)tested,
           (double)due, (double)entered, (double)lost);
    return lost || due < tested / 16 || entered > 2 * due;
}
