/* The CUDA side of a context. All that takes an rk_cuda runs between rk_cuda_enter and rk_cuda_leave. */
#ifndef RK_CUDA_DEVICE_H
#define RK_CUDA_DEVICE_H

#include "base/context.h"
#include "base/system.h"
#include "cuda/driver.h"
#include "cuda/faults.h"
#include "cuda/kernels.h"
#include "raykiln/cuda.h"

enum { RK_STAGING_SLOTS = 6, RK_SIDE_STREAMS = 2 };

typedef struct rk_loaded_kernel {
    void *function;
    uint32_t block_size;
    uint32_t resident_blocks; /* how many the whole GPU runs at once */
} rk_loaded_kernel;

/* Pinned memory through which a piece of a pageable array passes. */
typedef struct rk_staging_slot {
    char *memory;
    void *event;     /* the end of its last transfer */
    void *unload_to; /* where its bytes belong once they have come, or NULL */
    size_t unload_size;
} rk_staging_slot;

typedef enum rk_memory_kind { RK_MEMORY_PAGEABLE, RK_MEMORY_PINNED, RK_MEMORY_DEVICE } rk_memory_kind;

typedef struct rk_allocation {
    uintptr_t start;
    size_t size;
    rk_memory_kind kind;
} rk_allocation;

typedef struct rk_cuda {
    rk_context *ctx;
    rk_driver driver;
    rk_lock lock;
    int device;
    bool retained; /* the context is the device's primary one */
    void *context, *stream;
    char name[256];
    uint32_t architecture; /* such as 90 */

    void *modules[RK_KERNEL_COUNT]; /* each has at least one */
    rk_loaded_kernel kernels[RK_KERNEL_COUNT];
    rk_fault_key *queued_fault; /* for rk_cuda_synchronize */
    rk_fault_key *call_fault;   /* for a call that waits */

    struct rk_device_blob *lone_blob;
    struct rk_work_counter *counters;
    uint32_t counters_used[2]; /* by launches that ran at once, and by those that a graph captured */

    void *side_streams[RK_SIDE_STREAMS];
    rk_staging_slot slots[RK_STAGING_SLOTS];
    uint32_t next_slot;
    rk_buffer scratch;
    rk_allocation seen[4]; /* in this call, to spare the driver thousands of questions about one arena */
    uint32_t next_seen;
} rk_cuda;

/* Sets ctx->cuda. After a failure too, destroying the context releases it. */
rk_status rk_cuda_attach(rk_context *ctx, const rk_cuda_desc *desc);

/* Takes the lock and makes the CUDA context current. After RK_OK call rk_cuda_leave, which returns `status`.
 */
rk_status rk_cuda_enter(rk_cuda *cuda);
rk_status rk_cuda_leave(rk_cuda *cuda, rk_status status);

/* Makes a call between the two. */
#define RK_IN_CUDA(cuda, call) (rk_cuda_enter(cuda) == RK_OK ? rk_cuda_leave(cuda, call) : RK_DEVICE_ERROR)

/* `arguments` is the kernel's one struct. No blocks is no launch. */
rk_status rk_cuda_launch(rk_cuda *cuda, rk_kernel kernel, uint64_t blocks, void *arguments, void *stream);

/* Enough blocks to give each of `count` items a thread, and a launch of that many. */
uint64_t rk_cuda_blocks_for(const rk_cuda *cuda, rk_kernel kernel, uint64_t count);
rk_status rk_cuda_launch_for(rk_cuda *cuda, rk_kernel kernel, uint64_t count, void *arguments, void *stream);

/* The same, but with no more blocks than the GPU runs at once. */
rk_status rk_cuda_launch_resident(rk_cuda *cuda, rk_kernel kernel, uint64_t count, void *arguments,
                                  void *stream);

/* A counter that no other running launch has. */
rk_status rk_cuda_next_counter(rk_cuda *cuda, void *stream, struct rk_work_counter **out);

/* RK_BAD_STATE while a graph captures the context's stream. Waiting or allocating would spoil the capture. */
rk_status rk_cuda_refuse_capture(rk_cuda *cuda);

/* After that check, waits for the stream. */
rk_status rk_cuda_wait(rk_cuda *cuda);

/* Waits likewise, then returns and clears queued_fault or call_fault. */
rk_status rk_cuda_take_fault(rk_cuda *cuda, rk_fault_key *fault);

#endif
