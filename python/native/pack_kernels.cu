/* Packing inputs and placing instances on a GPU, with a thread for each item. */
#include "cuda/kernels/common.cuh"
#include "placing.h"

template <typename Real> struct alignas(16) packed_ray {
    Real numbers[8];
};

template <typename Real> RK_DEVICE void pack_ray(const pack_launch *launch, uint64_t item)
{
    const column *columns = launch->set.columns;
    int64_t offsets[POSES + 1];
    locate_item(&launch->set, launch->first + item, POSES + 1, offsets);
    double ray[8];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        ray[a] = (Real)read_number(&columns[ORIGINS], offsets[ORIGINS], a);
        ray[4 + a] = (Real)read_number(&columns[DIRECTIONS], offsets[DIRECTIONS], a);
    }
    ray[3] = read_number(&columns[TMIN], offsets[TMIN], 0);
    ray[7] = read_number(&columns[TMAX], offsets[TMAX], 0);
    if (columns[POSES].width) {
        sensor_pose pose = read_pose(&columns[POSES], offsets[POSES]);
        apply_pose(&pose, ray);
    }
    packed_ray<Real> packed;
    RK_UNROLLED_FOR (int n = 0; n < 8; n++)
        packed.numbers[n] = (Real)ray[n];
    ((packed_ray<Real> *)launch->staging)[item] = packed;
}

/* The columns up to POSES, in whole rays, since scattered stores of single numbers are several times slower.
 */
RK_KERNEL(pack_rays_kernel, pack_launch, 256, 1)
{
    if (rk_thread_index() >= launch.count)
        return;
    if (launch.set.columns[ORIGINS].packed_type == FLOAT64)
        pack_ray<double>(&launch, rk_thread_index());
    else
        pack_ray<float>(&launch, rk_thread_index());
}

RK_KERNEL(pack_columns_kernel, pack_launch, 256, 1)
{
    uint64_t item = rk_thread_index();
    if (item >= launch.count)
        return;
    int64_t offsets[COLUMN_COUNT];
    locate_item(&launch.set, launch.first + item, COLUMN_COUNT, offsets);
    RK_UNROLLED_FOR (int c = 0; c < COLUMN_COUNT; c++) {
        const column *from = &launch.set.columns[c];
        char *to = launch.staging + from->packed_at + item * from->packed_stride;
        for (uint32_t n = 0; n < from->width; n++) {
            double number = read_number(from, offsets[c], n);
            store_number(from->packed_type, to + n * number_size(from->packed_type),
                         c == RADII ? round_radius_up(number) : number);
        }
    }
}

RK_KERNEL(mend_flags_kernel, flags_launch, 256, 1)
{
    if (rk_thread_index() < launch.count && launch.flags[rk_thread_index()] > 1)
        launch.flags[rk_thread_index()] = 0;
}

/* An instance that would fail its world's build is left out, since no one waits to hear of it. */
RK_KERNEL(place_instances_kernel, placing_launch, 256, 1)
{
    uint64_t at = rk_thread_index();
    if (at >= launch.world_count * launch.instance_count)
        return;
    uint64_t index = at % launch.instance_count;
    rk_instance instance = place_instance(&launch, at / launch.instance_count, index);
    double reach = 0;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            reach += fabsf(instance.transform[r][c]) * (c < 3 ? launch.models[index].reach : 1);
    launch.instances[at] = reach < RK_MAX_COORDINATE / 2 ? instance : launch.models[index].instance;
}

RK_KERNEL(finish_worlds_kernel, placing_launch, 256, 1)
{
    uint64_t world = rk_thread_index();
    if (world >= launch.world_count)
        return;
    rk_accel *tlas = (rk_accel *)(launch.tlases + world * launch.tlas_size);
    for (int a = 0; a < 3; a++)
        tlas->origin[a] = launch.origin[a];
    launch.roots[world] = tlas;
}
