/* NVIDIA GPUs. A CUDA context stands behind the same calls as a CPU one, with structures in memory that the
 * GPU can see. The driver is opened at run time, so this header needs no CUDA toolkit. See docs/gpu.md.
 *
 * A trace, point query, TLAS build or update whose arrays are all in device memory only queues work on the
 * context's stream. It takes no device memory and does not wait, so a CUDA graph can capture it, and
 * rk_cuda_synchronize reports what it finds wrong in the data. Other calls return when their work is done. */
#ifndef RAYKILN_CUDA_H
#define RAYKILN_CUDA_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zero means the default in every field. */
typedef struct rk_cuda_desc {
    uint32_t device; /* CUDA's ordinal; not read if `context` is given */
    void *context;   /* a CUcontext. Default: the device's primary one, which the CUDA runtime uses too */
    void *stream;    /* a CUstream or cudaStream_t of that context. Default: the legacy default stream */
} rk_cuda_desc;

/* Either desc may be NULL. RK_UNSUPPORTED, saying why, if there is no driver or GPU, or if the library was
 * built without kernels. Calls from several threads take turns. The context does not survive fork. */
RK_API rk_status rk_cuda_context_create(const rk_context_desc *desc, const rk_cuda_desc *cuda,
                                        rk_context **out);

/* Such as "NVIDIA H100 80GB HBM3", or NULL for a CPU context, which the calls below refuse. */
RK_API const char *rk_cuda_device_name(const rk_context *ctx);

/* Later calls queue their work on this stream. The caller orders it after the old one, if need be. */
RK_API rk_status rk_cuda_set_stream(rk_context *ctx, void *stream);

/* Waits for the stream. Returns a fault, such as RK_BAD_RAY, that queued work has found since last asked. */
RK_API rk_status rk_cuda_synchronize(rk_context *ctx);

/* For programs that do not otherwise use CUDA. Device memory is aligned to RK_ALIGNMENT. */
RK_API rk_status rk_cuda_allocate(rk_context *ctx, uint64_t size, void **out);
RK_API void rk_cuda_release(rk_context *ctx, void *memory);

/* Either end may be in host or device memory. Runs after the stream's work, and returns when it is done. */
RK_API rk_status rk_cuda_copy(rk_context *ctx, void *destination, const void *source, uint64_t size);

#ifdef __cplusplus
}
#endif
#endif
