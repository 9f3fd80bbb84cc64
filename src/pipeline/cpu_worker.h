/* One thread's part in a dispatch: hundreds of invocations on fibers, and the rays that they wait for. */
#ifndef RK_PIPELINE_CPU_WORKER_H
#define RK_PIPELINE_CPU_WORKER_H

#include "format/outputs.h"
#include "pipeline/dispatch.h"
#include "pipeline/stack.h"

enum { RK_TILE_INVOCATIONS = 64, RK_MAX_FIBERS = 512 };

typedef struct rk_fiber {
    char *place; /* on the shared stack */
    char *saved; /* the end of its copy of that */
    const rk_shader *caller;
    const rk_trace_request *request;
} rk_fiber;

typedef struct rk_waiting_ray {
    rk_ray ray;
    const rk_accel *root;
    uint32_t flags;
    uint16_t fiber;
    uint8_t mask;
} rk_waiting_ray;

/* The invocations of a share, tile by tile. */
typedef struct rk_tile_cursor {
    rk_tiling tiling;
    uint32_t next_tile, end_tile;
    uint32_t corner[3], width, count, taken; /* of the current one */
} rk_tile_cursor;

typedef struct rk_worker rk_worker;

/* An any-hit or intersection shader that a traversal wants run. */
typedef struct rk_errand {
    void (*run)(rk_worker *worker);
    uint32_t ray;
    rk_raw_hit hit;
    bool front;
    uint32_t verdict;
} rk_errand;

struct rk_worker {
    rk_dispatch dispatch;
    rk_context *ctx;
    rk_stack stack;
    uint32_t fiber_count, saved_size;
    char *saved_stacks;
    void *workspace;

    rk_tile_cursor cursor;
    uint32_t starting[3]; /* the index of the fiber that starts next */
    rk_fiber *resident;   /* the fiber whose bytes are on the stack, or NULL */
    char *host;           /* the place on the thread's own stack that waits for the share */
    char *escape;         /* the place to which a fault goes */
    bool failed;
    rk_shader_fault fault;
    rk_errand errand;
    const rk_accel *surveyed_root;
    bool root_may_have_boxes;

    uint32_t free_count, may_start, waiting_count, traced_count, resumed_count;
    uint16_t free[RK_MAX_FIBERS];
    rk_fiber fibers[RK_MAX_FIBERS];
    rk_waiting_ray waiting[RK_MAX_FIBERS];

    /* The rays that were last traced, those of one root and flags together. */
    uint16_t owners[RK_MAX_FIBERS + 1];
    uint8_t masks[RK_MAX_FIBERS + 1], occluded[RK_MAX_FIBERS], outcomes[RK_MAX_FIBERS];
    _Alignas(64) rk_ray rays[RK_MAX_FIBERS + 1];
    rk_raw_hit hits[RK_MAX_FIBERS];
    uint64_t procedural_hits[RK_MAX_FIBERS][8];
};

/* cpu_fibers.c: runs the cursor's invocations until all have ended or one has failed. */
void rk_run_fibers(rk_worker *worker);

/* These two are called on a fiber. The first returns when its ray is number resumed_count - 1. */
void rk_wait_for_ray(rk_worker *worker);
void rk_abandon_fibers(rk_worker *worker);

/* From a traversal: runs worker->errand on the fiber that owns its ray. */
void rk_run_errand(rk_worker *worker);

/* cpu_batches.c: traces the waiting rays. */
void rk_trace_waiting_rays(rk_worker *worker);

/* cpu_services.c: the invocation of worker->starting, and the callbacks that run shaders. */
void rk_run_invocation(rk_worker *worker);
rk_verdict rk_run_any_hit(void *user, const rk_candidate *candidate);
bool rk_run_intersection(void *user, rk_candidate *candidate);

#endif
