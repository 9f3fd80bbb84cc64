/* Every kernel, by name. Each takes one struct by value and states its own block size with RK_KERNEL. A new
 * file in kernels/ is compiled and embedded unasked. */
#ifndef RK_CUDA_KERNELS_H
#define RK_CUDA_KERNELS_H

enum { RK_WARP_SIZE = 32 };

#define RK_KERNELS(X) \
    X(rk_closest_kernel) \
    X(rk_occluded_kernel) \
    X(rk_walk_kernel) \
    X(rk_plan_unpacking_kernel) \
    X(rk_unpack_kernel) \
    X(rk_finish_unpacking_kernel) \
    X(rk_verify_headers_kernel) \
    X(rk_number_blocks_kernel) \
    X(rk_verify_blocks_kernel) \
    X(rk_verify_totals_kernel) \
    X(rk_copy_headers_kernel) \
    X(rk_checksum_kernel) \
    X(rk_small_tlas_kernel) \
    X(rk_tlas_step_kernel) \
    X(rk_geometry_kernel) \
    X(rk_blas_step_kernel) \
    X(rk_nearest_kernel) \
    X(rk_side_kernel) \
    X(rk_outputs_kernel)

typedef enum rk_kernel {
#define RK_KERNEL_NUMBER(name) name##_id,
    RK_KERNELS(RK_KERNEL_NUMBER)
#undef RK_KERNEL_NUMBER
        RK_KERNEL_COUNT
} rk_kernel;

/* The fat binaries, then NULL. The build generates this. */
extern const void *const rk_cuda_images[];

#endif
