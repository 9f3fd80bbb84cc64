#include "structure.h"

rk_build_desc structure_prepare(rk_context *ctx, rk_build_inputs inputs)
{
    rk_prebuild_info need;
    must(rk_get_prebuild_info(ctx, &inputs, &need));
    uint64_t scratch_size = RK_MAX(need.scratch_size, need.update_scratch_size);
    return (rk_build_desc){.inputs = inputs,
                           .result = {allocate(need.result_size, 1), need.result_size},
                           .scratch = {allocate(scratch_size, 1), scratch_size}};
}

rk_build_desc structure_prepare_blas(rk_context *ctx, const rk_mesh *mesh, uint32_t flags)
{
    rk_build_inputs inputs = {
        .type = RK_BLAS, .flags = flags, .count = mesh->geometry_count, .geometries = mesh->geometries};
    return structure_prepare(ctx, inputs);
}

void structure_free(rk_build_desc *desc)
{
    free(desc->result.data);
    free(desc->scratch.data);
}

void structure_builds_run(void *state)
{
    const structure_builds *builds = state;
    must(builds->count == 1 ? rk_build(builds->ctx, builds->descs)
                            : rk_build_many(builds->ctx, builds->descs, builds->count));
}
