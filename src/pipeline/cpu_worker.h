/* One thread's part in a dispatch: hundreds of invocations on fibers, and the rays that they wait for. */
#ifndef RK_PIPELINE_CPU_WORKER_H
#define RK_PIPELINE_CPU_WORKER_H

#include "format/outputs.h"
#include "pipeline/dispatch.h"
#include "pipeline/stack.h"

enum { RK_TILE_INVOCATIONS = 64, RK_MAX_FIBERS = 1024, RK_KNOWN_SORTS = 8 };

typedef struct rk_fiber {
    char *place; /* on the shared stack */
    char *saved; /* the end of its copy of that */
    const rk_shader *caller;
    const rk_trace_request *request;
    uint32_t index[3];
} rk_fiber;

/* Keeps invocations' first rays in a batch of their own. */
enum { RK_FIRST_RAY = 0x8000 };

typedef struct rk_waiting_ray {
    rk_ray ray;
    const rk_accel *root;
    uint32_t flags; /* with RK_FIRST_RAY */
    uint16_t fiber;
    uint8_t mask;
} rk_waiting_ray;

/* A root and flags that have passed their checks. */
typedef struct rk_ray_sort {
    const rk_accel *root;
    uint32_t given_flags, flags;
    bool moved;
} rk_ray_sort;

/* The invocations of a share, tile by tile. */
typedef struct rk_tile_cursor {
    rk_tiling tiling;
    uint32_t next_tile, end_tile;
    uint32_t next[3], first_x, end_x, left; /* in the current one */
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
    rk_launch launch; /* of the resident fiber */
    rk_shader generator;
    bool is_first_ray;
    rk_fiber *resident; /* the fiber whose bytes are on the stack, or NULL */
    char *host;         /* the place on the thread's own stack that waits for the share */
    char *escape;       /* the place to which a fault goes */
    bool failed;
    rk_shader_fault fault;
    rk_errand errand;
    rk_ray_sort known_sorts[RK_KNOWN_SORTS];
    const rk_accel *surveyed_root;
    bool root_may_have_boxes;

    uint32_t idle_count, waiting_count, traced_count, resumed_count;
    uint16_t idle[RK_MAX_FIBERS];
    rk_fiber fibers[RK_MAX_FIBERS];
    rk_waiting_ray waiting[RK_MAX_FIBERS];

    /* The rays that were last traced, those of one root and flags together. */
    uint16_t owners[RK_MAX_FIBERS + 1];
    uint8_t masks[RK_MAX_FIBERS + 1], occluded[RK_MAX_FIBERS], outcomes[RK_MAX_FIBERS];
    _Alignas(64) rk_ray rays[RK_MAX_FIBERS + 1];
    rk_raw_hit hits[RK_MAX_FIBERS];
    uint64_t procedural_hits[RK_MAX_FIBERS][8];
};

typedef struct rk_worker_code {
    /* Runs the cursor's invocations until all have ended or one has failed. */
    void (*run)(rk_worker *worker);
    const rk_shader_services *services;
} rk_worker_code;

extern const rk_worker_code rk_worker_code_portable, rk_worker_code_avx2, rk_worker_code_avx512;

#endif
