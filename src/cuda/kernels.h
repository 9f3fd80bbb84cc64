/* Every kernel, and its file. Each takes one struct by value and states its own block size with RK_KERNEL. A
 * new file in kernels/ is compiled and embedded unasked. */
#ifndef RK_CUDA_KERNELS_H
#define RK_CUDA_KERNELS_H

enum { RK_WARP_SIZE = 32 };

#define RK_KERNELS(X) \
    X(rk_closest_kernel, trace) \
    X(rk_occluded_kernel, trace) \
    X(rk_walk_kernel, walk) \
    X(rk_plan_unpacking_kernel, unpack) \
    X(rk_unpack_kernel, unpack) \
    X(rk_finish_unpacking_kernel, unpack) \
    X(rk_verify_headers_kernel, verify) \
    X(rk_number_blocks_kernel, verify) \
    X(rk_verify_blocks_kernel, verify) \
    X(rk_verify_totals_kernel, verify) \
    X(rk_copy_headers_kernel, copy) \
    X(rk_checksum_kernel, copy) \
    X(rk_small_tlas_kernel, tlas) \
    X(rk_tlas_step_kernel, tlas) \
    X(rk_geometry_kernel, blas) \
    X(rk_blas_step_kernel, blas) \
    X(rk_nearest_kernel, points) \
    X(rk_side_kernel, points) \
    X(rk_outputs_kernel, walk)

typedef enum rk_kernel {
#define RK_KERNEL_NUMBER(name, file) name##_id,
    RK_KERNELS(RK_KERNEL_NUMBER)
#undef RK_KERNEL_NUMBER
        RK_KERNEL_COUNT
} rk_kernel;

/* The fat binaries and the names of their files, then NULL. The build generates these. */
extern const void *const rk_cuda_images[];
extern const char *const rk_cuda_images_names[];

#endif
