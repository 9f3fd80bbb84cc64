/* The inside of a context, and memory taken through it. */
#ifndef RK_BASE_CONTEXT_H
#define RK_BASE_CONTEXT_H

#include "base/compiler.h"
#include "base/status.h"
#include "raykiln/context.h"

enum { RK_MAX_THREADS = 1024 };

typedef struct rk_pool rk_pool;

struct rk_context {
    uint32_t threads;
    rk_isa isa;
    rk_allocator allocator;
    rk_job_system jobs;
    rk_progress progress;
    struct rk_cuda *cuda; /* NULL for the CPU */
    void (*detach_cuda)(struct rk_cuda *cuda);
    rk_pool *_Atomic pool;
    _Atomic uint64_t interiors[64]; /* see cpu/interiors.h */
    void *_Atomic spare_workspaces[RK_MAX_THREADS];
};

/* Aligned to RK_ALIGNMENT and not cleared. On NULL the message is set: return RK_OUT_OF_MEMORY. */
void *rk_allocate(rk_context *ctx, uint64_t size);
void rk_release(rk_context *ctx, void *memory);

/* Replaces a buffer, which may be empty, if it is too small. Does not keep the contents. */
rk_status rk_reserve(rk_context *ctx, rk_buffer *buffer, uint64_t size);

/* Memory for one thread's batch of rays. Once the context has a spare, borrowing neither allocates nor
 * blocks. NULL as from rk_allocate. */
enum { RK_WORKSPACE_SIZE = 1 << 20 };
void *rk_borrow_workspace(rk_context *ctx);
void rk_return_workspace(rk_context *ctx, void *workspace);

/* Tells the host how far a stage is. RK_CANCELLED if it asks to stop. */
rk_status rk_report_progress(rk_context *ctx, const char *stage, double done);

#endif
