/* Refitting a tree a level at a time, from the deepest up. */
#include "build/levels.h"

enum { NODES_PER_TASK = 16, BYTES_PER_TASK = 1 << 18 };

typedef struct {
    const rk_build_job *job;
    rk_refit refit;
    uint32_t first, end;
} level_refit;

uint64_t rk_refit_scratch_size(uint32_t node_count)
{
    return rk_align_up(node_count * sizeof(rk_piece), 64);
}

static rk_status copy_part(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const rk_build_desc *desc = argument;
    uint64_t at = index * (uint64_t)BYTES_PER_TASK;
    memcpy((char *)desc->result.data + at, rk_bytes_at(desc->source, at),
           RK_MIN(desc->source->size - at, BYTES_PER_TASK));
    return RK_OK;
}

static rk_status refit_part(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const level_refit *level = argument;
    uint32_t first = level->first + (uint32_t)index * NODES_PER_TASK;
    level->job->kernels->refit_nodes(&level->refit, first, RK_MIN(first + NODES_PER_TASK, level->end));
    return RK_OK;
}

/* The end of the level below nodes [first, end), which is just past their last inner child. */
static uint32_t end_of_next_level(const rk_accel *accel, uint32_t first, uint32_t end)
{
    const rk_node *nodes = rk_nodes(accel);
    for (uint32_t i = end; i-- > first;)
        for (int slot = RK_NODE_SLOTS; slot-- > 0;)
            if (!(nodes[i].child[slot] & RK_REF_LEAF))
                return (uint32_t)(rk_node_at(accel, nodes[i].child[slot]) - nodes) + 1;
    return end;
}

static rk_status refit_level(level_refit *level, uint32_t first, uint32_t end)
{
    const rk_accel *accel = level->refit.accel;
    if (end < accel->node_count)
        RK_TRY(refit_level(level, end, end_of_next_level(accel, first, end)));
    level->first = first;
    level->end = end;
    return rk_run_tasks(level->job, rk_divide_up(end - first, NODES_PER_TASK), NULL, refit_part, level);
}

rk_status rk_refit_tree(const rk_build_job *job, rk_mesh_list meshes, const rk_piece *instances)
{
    const rk_build_desc *desc = job->desc;
    rk_accel *accel = desc->result.data;
    if (accel != desc->source)
        RK_TRY(rk_run_tasks(job, rk_divide_up(desc->source->size, BYTES_PER_TASK), NULL, copy_part,
                            (void *)desc));
    level_refit level = {.job = job, .refit = {accel, meshes, instances, desc->scratch.data}};
    RK_TRY(refit_level(&level, 0, 1));
    accel->bounds = rk_record_box(level.refit.node_boxes);
    accel->reach = rk_box_reach(&accel->bounds);
    accel->build_flags = job->shape.flags & ~(uint32_t)RK_BUILD_PERFORM_UPDATE;
    accel->checksum = 0;
    return RK_OK;
}
