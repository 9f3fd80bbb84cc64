/* A context holds what the host lends the library: memory, threads and a progress callback. */
#ifndef RAYKILN_CONTEXT_H
#define RAYKILN_CONTEXT_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rk_context rk_context;

/* Every instruction set gives the same bytes and the same hits. */
typedef enum rk_isa {
    RK_ISA_BEST = 0,
    RK_ISA_PORTABLE = 1,
    RK_ISA_AVX2 = 2,   /* with FMA and BMI2 */
    RK_ISA_AVX512 = 3, /* with VBMI2: Ice Lake, Zen 4 and later */
    RK_ISA_NEON = 4    /* every 64-bit Arm processor */
} rk_isa;

/* Give both functions or neither. Any thread may call them. */
typedef struct rk_allocator {
    void *(*allocate)(void *user, size_t size, size_t alignment); /* NULL if it cannot */
    void (*release)(void *user, void *memory);
    void *user;
} rk_allocator;

/* `run` calls job(argument, i) for each i below count, on any threads and in any order, and returns when
 * all have ended. Jobs never wait for each other, and count is at most the context's thread count. */
typedef struct rk_job_system {
    void (*run)(void *user, uint32_t count, void (*job)(void *argument, uint32_t index), void *argument);
    void *user;
} rk_job_system;

/* Long calls report from any of their threads, one at a time, with `done` from 0 to 1 in each stage.
 * Return false to end the call with RK_CANCELLED. */
typedef struct rk_progress {
    bool (*report)(void *user, const char *stage, double done);
    void *user;
} rk_progress;

/* Zero means the default in every field. */
typedef struct rk_context_desc {
    uint32_t threads; /* the caller's included. 0: one for each processor. 1 starts no thread */
    rk_isa isa;
    rk_allocator allocator; /* default: the C library's */
    rk_job_system jobs;     /* default: a pool that starts when first needed and survives fork */
    rk_progress progress;
} rk_context_desc;

/* `desc` may be NULL. Any number of threads may use one context at once.
 * RK_UNSUPPORTED if the processor lacks desc->isa. */
RK_API rk_status rk_context_create(const rk_context_desc *desc, rk_context **out);

/* Close the context's scenes first. NULL is allowed. */
RK_API void rk_context_destroy(rk_context *ctx);

/* What the defaults came to. */
RK_API uint32_t rk_context_threads(const rk_context *ctx);
RK_API rk_isa rk_context_isa(const rk_context *ctx);

/* Such as "avx2". */
RK_API const char *rk_isa_name(rk_isa isa);

#ifdef __cplusplus
}
#endif
#endif
