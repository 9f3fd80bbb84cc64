/* The sizes of a build, the checks of its buffers, and the sharing of threads among builds. */
#include "build/build.h"

#include "base/isa.h"
#include "build/levels.h"
#include "format/arguments.h"

/* In primitives or instances. */
enum { SHORTEST_REPORTED_BUILD = 1 << 14, LONGEST_QUIET_BUILD = 1 << 19 };

static uint64_t own_update_scratch_size(const rk_build_shape *shape)
{
    return shape->kind == RK_KIND_INSTANCES ? rk_tlas_update_scratch_size(shape)
                                            : rk_blas_update_scratch_size(shape);
}

static rk_status measure(const rk_build_shape *shape, rk_prebuild_info *out)
{
    bool tlas = shape->kind == RK_KIND_INSTANCES;
    rk_tree_limits limits = rk_limit_tree(shape);
    uint64_t tree_size =
        rk_align_up(RK_ROOT_AT + limits.nodes * sizeof(rk_node), 64) + limits.leaf_bytes + RK_LEAF_SLACK;
    if (tree_size > RK_MAX_TREE_BYTES)
        return RK_FAIL(RK_LIMIT, "a BLAS of %u primitives could pass the limit of 32 GiB", shape->item_count);
    uint64_t tables_size = tlas ? rk_tlas_tables_size(shape) : rk_blas_tables_size(shape);
    uint64_t scratch_size = tlas ? rk_tlas_scratch_size(shape) : rk_blas_scratch_size(shape);
    uint64_t update_size = rk_refit_scratch_size(limits.nodes) + own_update_scratch_size(shape);
    bool updates = shape->flags & (RK_BUILD_ALLOW_UPDATE | RK_BUILD_PERFORM_UPDATE);
    *out = (rk_prebuild_info){.result_size = rk_align_up(tree_size + tables_size, RK_ALIGNMENT),
                              .scratch_size = rk_align_up(scratch_size, RK_ALIGNMENT),
                              .update_scratch_size = updates ? rk_align_up(update_size, RK_ALIGNMENT) : 0};
    return RK_OK;
}

rk_status rk_measure_build(const rk_build_inputs *inputs, rk_prebuild_info *out)
{
    rk_build_shape shape;
    RK_TRY(rk_check_inputs(inputs, &shape));
    return measure(&shape, out);
}

uint32_t rk_most_nodes(const rk_build_shape *shape)
{
    return (uint32_t)rk_limit_tree(shape).nodes;
}

rk_status rk_check_build_buffers(const rk_build_desc *desc, uint64_t result_size, uint64_t scratch_size)
{
    RK_TRY(rk_check_pointer(desc->result.data, RK_ALIGNMENT, "result.data"));
    RK_TRY(rk_check_size(desc->result, result_size, "result"));
    RK_TRY(rk_check_pointer(desc->scratch.data, RK_ALIGNMENT, "scratch.data"));
    RK_TRY(rk_check_size(desc->scratch, scratch_size, "scratch"));
    if (rk_extents_overlap((rk_extent){desc->result.data, result_size},
                           (rk_extent){desc->scratch.data, scratch_size}))
        return RK_FAIL(RK_OVERLAP, "result and scratch overlap");
    return RK_OK;
}

static rk_status check_source(const rk_accel *source, const rk_build_shape *shape)
{
    RK_TRY(
        rk_check_structure_of_type(source, shape->kind == RK_KIND_INSTANCES ? RK_TLAS : RK_BLAS, "source"));
    if (!(source->build_flags & RK_BUILD_ALLOW_UPDATE))
        return RK_FAIL(RK_NOT_UPDATABLE, "source was not built, or last updated, with ALLOW_UPDATE");
    uint32_t changed =
        (source->build_flags ^ shape->flags) & ~(uint32_t)(RK_BUILD_ALLOW_UPDATE | RK_BUILD_PERFORM_UPDATE);
    if (changed)
        return RK_FAIL(RK_UPDATE_MISMATCH, "inputs.flags differs from the source's in bits 0x%X", changed);
    return RK_OK;
}

static rk_status update(const rk_build_job *job)
{
    const rk_build_desc *desc = job->desc;
    const rk_accel *source = desc->source;
    RK_TRY(check_source(source, &job->shape));
    rk_extent source_bytes = rk_extent_of(source, source);
    uint64_t result_size = RK_MAX(source->capacity, rk_used_size(source));
    uint64_t refit_size = rk_refit_scratch_size(source->node_count);
    uint64_t scratch_size = refit_size + own_update_scratch_size(&job->shape);
    RK_TRY(rk_check_build_buffers(desc, result_size, scratch_size));
    if (desc->result.data != source &&
        rk_extents_overlap(source_bytes, (rk_extent){desc->result.data, result_size}))
        return RK_FAIL(RK_OVERLAP, "source and result overlap, but are not the same");
    if (rk_extents_overlap(source_bytes, (rk_extent){desc->scratch.data, scratch_size}))
        return RK_FAIL(RK_OVERLAP, "source and scratch overlap");
    uintptr_t scratch = (uintptr_t)desc->scratch.data + refit_size;
    return job->shape.kind == RK_KIND_INSTANCES ? rk_update_tlas(job, scratch) : rk_update_blas(job, scratch);
}

rk_status rk_check_update_has_source(const rk_build_desc *desc)
{
    bool updating = desc->inputs.flags & RK_BUILD_PERFORM_UPDATE;
    if (updating != (desc->source != NULL))
        return RK_FAIL(RK_BAD_ARGUMENT, "%s",
                       updating ? "PERFORM_UPDATE needs a source" : "a source needs PERFORM_UPDATE");
    return RK_OK;
}

static rk_status start_job(rk_build_job *job, rk_context *ctx, const rk_build_desc *desc,
                           rk_build_options options)
{
    *job = (rk_build_job){.ctx = ctx, .kernels = RK_FOR_ISA(ctx->isa, &rk_build_kernels), .desc = desc};
    RK_TRY(rk_check_inputs(&desc->inputs, &job->shape));
    job->threads =
        RK_MIN(options.threads ? options.threads : ctx->threads, rk_most_workers(job->shape.item_count));
    job->reports = !options.quiet && job->shape.item_count >= SHORTEST_REPORTED_BUILD;
    return RK_OK;
}

rk_status rk_build_one(rk_context *ctx, const rk_build_desc *desc, rk_build_options options)
{
    rk_build_job job;
    RK_TRY(start_job(&job, ctx, desc, options));
    RK_TRY(rk_check_update_has_source(desc));
    if (desc->source)
        return update(&job);
    rk_prebuild_info sizes;
    RK_TRY(measure(&job.shape, &sizes));
    RK_TRY(rk_check_build_buffers(desc, sizes.result_size, sizes.scratch_size));
    return job.shape.kind == RK_KIND_INSTANCES ? rk_build_tlas(&job, sizes.result_size, options.origin)
                                               : rk_build_blas(&job, sizes.result_size, (rk_room_finder){0});
}

rk_status rk_build_compact(rk_context *ctx, const rk_build_inputs *inputs, rk_build_options options,
                           rk_buffer *scratch, rk_room_finder finder)
{
    rk_build_desc desc = {.inputs = *inputs};
    rk_build_job job;
    rk_prebuild_info sizes;
    RK_TRY(start_job(&job, ctx, &desc, options));
    RK_TRY(rk_check_update_has_source(&desc));
    RK_TRY(measure(&job.shape, &sizes));
    /* The nodes wait after the arena, which comes last. */
    RK_TRY(rk_reserve(ctx, scratch, sizes.scratch_size + rk_most_nodes(&job.shape) * sizeof(rk_node)));
    desc.scratch = *scratch;
    return rk_build_blas(&job, 0, finder);
}

typedef struct {
    rk_context *ctx;
    const rk_build_desc *descs;
    uint64_t large; /* a build of this many items gets all of the threads */
    _Atomic size_t failed;
} build_set;

/* A build that will be refused counts as empty. */
static uint32_t item_count(const rk_build_desc *desc)
{
    rk_build_shape shape;
    return rk_check_inputs(&desc->inputs, &shape) == RK_OK ? shape.item_count : 0;
}

static rk_status build_member(build_set *set, size_t index, rk_build_options options)
{
    rk_status status = rk_build_one(set->ctx, &set->descs[index], options);
    size_t lowest = set->failed;
    while (status != RK_OK && index < lowest && !atomic_compare_exchange_weak(&set->failed, &lowest, index))
        continue;
    return status;
}

static rk_status build_if_small(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    build_set *set = argument;
    if (item_count(&set->descs[index]) >= set->large)
        return RK_OK;
    return build_member(set, index, (rk_build_options){.threads = 1, .quiet = true});
}

rk_status rk_build_several(rk_context *ctx, const rk_build_desc *descs, size_t count, size_t *failed)
{
    uint64_t total = 0;
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t items = item_count(&descs[i]);
        total += items;
        largest = RK_MAX(largest, items);
    }
    uint64_t fair_share = total / (4 * (uint64_t)ctx->threads);
    build_set set = {ctx, descs, RK_MIN(RK_MAX(fair_share, 4 * RK_CHUNK), LONGEST_QUIET_BUILD), count};

    /* If a large build fails, a small one before it may still be the first that does. */
    rk_status status = RK_OK;
    for (size_t i = 0; i < count && largest >= set.large && status == RK_OK; i++)
        if (item_count(&descs[i]) >= set.large)
            status = build_member(&set, i, (rk_build_options){0});
    if (status != RK_CANCELLED) {
        rk_loop loop = {.count = set.failed,
                        .stage = total >= SHORTEST_REPORTED_BUILD ? "building meshes" : NULL};
        rk_status small_status = rk_parallel_for(ctx, loop, build_if_small, &set);
        status = small_status != RK_OK ? small_status : status;
    }
    *failed = status == RK_CANCELLED ? count : set.failed;
    return status;
}
