/* What the kernels that build a TLAS, or update any structure, are given, and how they lay out scratch
 * memory. The host never reads a structure or its inputs, so the kernels make every check that needs their
 * contents. */
#ifndef RK_CUDA_MOVING_H
#define RK_CUDA_MOVING_H

#include "build/mesh.h"
#include "cuda/faults.h"
#include "format/updatable.h"

/* One build or update. */
typedef struct rk_moving_job {
    const rk_accel *source; /* NULL for a build */
    rk_accel *result;
    char *scratch;
    const void *instances;
    uint64_t result_size; /* a build's capacity, or the room that an update has */
    uint32_t item_count, geometry_count;
    uint32_t node_room, box_room; /* in scratch memory */
    uint32_t index;               /* in the call */
    uint16_t flags;
    uint8_t kind, layout;
} rk_moving_job;

/* `count` jobs that differ only in their index, and by these steps in their addresses. */
typedef struct rk_job_run {
    rk_moving_job first;
    uint64_t result_step, scratch_step, instances_step; /* a source moves as its result does */
    uint32_t count;
} rk_job_run;

RK_SHARED rk_moving_job rk_job_in_run(const rk_job_run *run, uint32_t place)
{
    rk_moving_job job = run->first;
    job.source = job.source ? (const rk_accel *)((uintptr_t)job.source + place * run->result_step) : NULL;
    job.result = (rk_accel *)((uintptr_t)job.result + place * run->result_step);
    job.scratch = (char *)((uintptr_t)job.scratch + place * run->scratch_step);
    job.instances = (const void *)((uintptr_t)job.instances + place * run->instances_step);
    job.index += place;
    return job;
}

/* A launch's argument holds 4 KB. */
enum { RK_RUNS_PER_LAUNCH = 40, RK_GEOMETRIES_PER_LAUNCH = 48 };

/* For TLASes that get one block each. */
typedef struct rk_small_tlas_launch {
    rk_fault_key *fault;
    uint32_t run_count;
    rk_job_run runs[RK_RUNS_PER_LAUNCH];
} rk_small_tlas_launch;

/* For one step of a job that gets the whole GPU. */
typedef struct rk_step_launch {
    rk_moving_job job;
    rk_fault_key *fault;
    uint32_t step; /* an rk_step */
    uint32_t pass; /* of a sort */
} rk_step_launch;

typedef enum rk_step {
    RK_STEP_BEGIN,
    RK_STEP_GEOMETRIES,
    RK_STEP_CHECK,
    RK_STEP_MAKE_KEYS,
    RK_STEP_SORT,
    RK_STEP_SHAPE_TREE,
    RK_STEP_CHECK_HASHES,
    RK_STEP_COPY,
    RK_STEP_LEAVES,
    RK_STEP_REFIT
} rk_step;

/* Carries geometries to the device without a copy, which a graph would repeat from host memory. */
typedef struct rk_geometry_launch {
    rk_moving_job job;
    rk_fault_key *fault;
    uint32_t first, count;
    rk_mesh_view meshes[RK_GEOMETRIES_PER_LAUNCH];
    rk_source_record sources[RK_GEOMETRIES_PER_LAUNCH];
} rk_geometry_launch;

typedef struct rk_job_state {
    uint32_t last_step; /* that may be taken: the one that found a fault, if any has */
    uint32_t active_count;
    uint32_t skew;           /* a float's bits */
    int32_t low[3], high[3]; /* of the instances' centres, as integers that order alike */
} rk_job_state;

/* What a refit keeps for each node. */
typedef struct rk_node_link {
    rk_box box;
    uint32_t parent;
    uint32_t unfinished; /* inner children */
} rk_node_link;

typedef struct rk_job_scratch {
    rk_job_state *state;
    rk_node_link *links;
    rk_box *boxes;               /* of instances, or of leaves */
    unsigned long long *keys[2]; /* a sort goes back and forth between them */
    rk_mesh_view *meshes;
    unsigned long long *index_hashes;
    uint64_t size;
} rk_job_scratch;

RK_SHARED void *rk_take_scratch(const rk_moving_job *job, uint64_t *used, uint64_t count, uint64_t size)
{
    void *start = (void *)((uintptr_t)job->scratch + *used);
    *used += rk_align_up(count * size, 16);
    return start;
}

RK_SHARED rk_job_scratch rk_lay_out_scratch(const rk_moving_job *job)
{
    uint64_t used = 0, instances = job->kind == RK_KIND_INSTANCES ? job->item_count : 0;
    rk_job_scratch s;
    s.state = (rk_job_state *)rk_take_scratch(job, &used, 1, sizeof *s.state);
    s.links = (rk_node_link *)rk_take_scratch(job, &used, job->node_room, sizeof *s.links);
    s.boxes = (rk_box *)rk_take_scratch(job, &used, job->box_room, sizeof(rk_box));
    for (int i = 0; i < 2; i++)
        s.keys[i] = (unsigned long long *)rk_take_scratch(job, &used, instances, sizeof *s.keys[i]);
    s.meshes = (rk_mesh_view *)rk_take_scratch(job, &used, job->geometry_count, sizeof *s.meshes);
    s.index_hashes =
        (unsigned long long *)rk_take_scratch(job, &used, job->geometry_count, sizeof *s.index_hashes);
    s.size = rk_align_up(used, RK_ALIGNMENT);
    return s;
}

/* No updatable leaf takes fewer bytes, so a leaf's offset divided by this is a place for its box. */
RK_SHARED uint32_t rk_least_leaf_bytes(bool with_sub_boxes)
{
    return 48 + (with_sub_boxes ? sizeof(rk_box_grid) : 0);
}

/* A sort merges eight runs at a time, and a TLAS built here has a level of nodes for each such pass. */
RK_SHARED uint32_t rk_packed_depth(uint32_t instance_count)
{
    uint32_t depth = 1;
    while (instance_count > 1u << 3 * depth)
        depth++;
    return depth;
}

/* How often a job takes a step. */
RK_SHARED uint32_t rk_passes_of(const rk_moving_job *job, uint32_t step)
{
    if (step == RK_STEP_SORT)
        return job->source ? 0 : rk_packed_depth(job->item_count);
    if (step == RK_STEP_MAKE_KEYS || step == RK_STEP_SHAPE_TREE)
        return !job->source;
    if (step == RK_STEP_COPY)
        return job->source && job->source != job->result;
    bool for_blas = step == RK_STEP_GEOMETRIES || step == RK_STEP_CHECK_HASHES || step == RK_STEP_LEAVES;
    return !for_blas || job->kind != RK_KIND_INSTANCES;
}

#endif
