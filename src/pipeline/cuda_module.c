/* Loads a pipeline's fused kernel, or else has the driver link its PTX to the library's runtime; and launches
 * it. */
#include "cuda/memory.h"
#include "pipeline/cuda.h"
#include "pipeline/cuda_launch.h"

enum {
    LOG_SIZE = 400,
    /* Beyond the pipeline's stack size: for the kernel's frame and a search's, and for frames that grew when
     * their PTX was compiled for another GPU. */
    SPARE_STACK = 2560
};

/* The runtime's fat binary, then NULL. The build generates this. */
extern const void *const rk_pipeline_images[];

uint32_t rk_cuda_architecture(const rk_context *ctx)
{
    return ctx->cuda->architecture;
}

static int add_inputs(rk_cuda *cuda, const rk_state_object *object, void *linker)
{
    const void *runtime = rk_pipeline_images[0];
    int result = cuda->driver.cuLinkAddData_v2(linker, RK_CU_INPUT_FAT_BINARY, runtime,
                                               rk_fat_binary_size(runtime), "runtime", 0, NULL, NULL);
    for (uint32_t i = 0; i < object->library_count && !result; i++) {
        rk_buffer code = object->libraries[i].code[RK_CODE_PTX];
        result = cuda->driver.cuLinkAddData_v2(linker, RK_CU_INPUT_PTX, code.data, code.size, "shaders", 0,
                                               NULL, NULL);
    }
    return result;
}

static rk_status link_module(rk_cuda *cuda, rk_state_object *object)
{
    char log[LOG_SIZE] = "";
    int options[] = {RK_CU_JIT_ERROR_LOG, RK_CU_JIT_ERROR_LOG_SIZE, RK_CU_JIT_MAX_REGISTERS};
    void *values[] = {log, (void *)(sizeof log - 1), (void *)RK_CUDA_SHADER_REGISTERS}, *linker, *image;
    size_t size;
    RK_TRY(RK_CU(cuda, cuLinkCreate_v2, RK_COUNT_OF(options), options, values, &linker));
    int result = add_inputs(cuda, object, linker);
    result = result ? result : cuda->driver.cuLinkComplete(linker, &image, &size);
    rk_status status = result ? rk_driver_status(&cuda->driver, result, "linking")
                              : RK_CU(cuda, cuModuleLoadData, &object->module, image);
    cuda->driver.cuLinkDestroy(linker);
    if (result && status == RK_DEVICE_ERROR)
        return RK_FAIL(RK_WRONG_GPU, "%s and its driver cannot run the pipeline's code: %s %s", cuda->name,
                       rk_last_error(), log);
    return status;
}

/* Machine code runs on later GPUs of its own generation. */
static rk_status load_module(rk_cuda *cuda, rk_state_object *object)
{
    uint32_t wanted = object->cuda_architecture;
    object->runs_fused = object->fused_version == RK_FUSED_VERSION &&
                         wanted / 10 == cuda->architecture / 10 && wanted <= cuda->architecture &&
                         !cuda->driver.cuModuleLoadData(&object->module, object->fused.data);
    if (!object->runs_fused)
        RK_TRY(link_module(cuda, object));
    return RK_CU(cuda, cuModuleGetFunction, &object->kernel, object->module, "rk_dispatch_kernel");
}

static rk_status fetch_entry(rk_cuda *cuda, const rk_state_object *object, const rk_export *shader,
                             rk_shader_entry *out)
{
    *out = (rk_shader_entry)(shader - object->exports + 1);
    if (object->runs_fused)
        return RK_OK;
    char symbol[RK_ENTRY_SYMBOL_SIZE];
    void *variable;
    size_t size;
    if (cuda->driver.cuModuleGetGlobal_v2(&variable, &size, object->module, rk_entry_symbol(shader, symbol)))
        return RK_FAIL(RK_CORRUPT, "the pipeline's code lacks shader %s", shader->name);
    return RK_CU(cuda, cuMemcpyAsync, (void *)out, variable, sizeof *out, cuda->stream);
}

static rk_status load(rk_cuda *cuda, rk_state_object *object)
{
    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(load_module(cuda, object));
    rk_shader_entry *entries = rk_arena_take(&object->arena, object->export_count * sizeof *entries);
    RK_TAKEN(entries);
    for (uint32_t i = 0; i < object->export_count; i++)
        if (!rk_is_hit_group(&object->exports[i]))
            RK_TRY(fetch_entry(cuda, object, &object->exports[i], &entries[i]));
    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(rk_make_groups(object, RK_ON_CUDA, entries));
    size_t size = (object->group_mask + UINT64_C(1)) * sizeof(rk_group);
    RK_TRY(rk_cuda_take_memory(cuda, size, &object->device_groups));
    RK_TRY(RK_CU(cuda, cuMemcpyAsync, object->device_groups, object->groups, size, cuda->stream));
    return rk_cuda_wait(cuda);
}

rk_status rk_cuda_load(rk_state_object *object)
{
    rk_cuda *cuda = object->arena.ctx->cuda;
    if (!object->cuda_architecture)
        return RK_FAIL(RK_WRONG_GPU, "the pipeline has code only for CPUs");
    RK_TRY(rk_cuda_enter(cuda));
    return rk_cuda_leave(cuda, load(cuda, object));
}

void rk_cuda_unload(rk_state_object *object)
{
    rk_cuda *cuda = object->arena.ctx->cuda;
    if (rk_cuda_enter(cuda) != RK_OK)
        return;
    rk_cuda_give_back(cuda, object->device_groups);
    cuda->driver.cuModuleUnload(object->module);
    rk_cuda_leave(cuda, RK_OK);
}

/* Fusing merges frames, so each level of recursion may have the largest. Without any, the driver knows. */
static size_t physical_stack_size(const rk_state_object *pipeline, size_t stack_size)
{
    if (!pipeline->runs_fused)
        return stack_size + SPARE_STACK;
    /* Three are for the kernel, a search, and an any-hit or intersection shader. */
    size_t levels = 3 + pipeline->pipeline_config.max_depth;
    if (pipeline->fused_recursion & RK_RECURSES_BY_CALLS)
        levels += stack_size / RK_CUDA_CALL_OVERHEAD;
    return pipeline->fused_recursion ? levels * pipeline->fused_frame_size + SPARE_STACK / 2 : 0;
}

/* The driver cannot see how deep calls through pointers go. The limit is the whole CUDA context's, so it is
 * only ever raised. */
static rk_status reserve_stack(rk_cuda *cuda, size_t size)
{
    size_t limit = 0;
    RK_TRY(RK_CU(cuda, cuCtxGetLimit, &limit, RK_CU_LIMIT_STACK_SIZE));
    rk_status status = limit < size ? RK_CU(cuda, cuCtxSetLimit, RK_CU_LIMIT_STACK_SIZE, size) : RK_OK;
    if (status != RK_OK)
        return RK_FAIL(status, "the GPU cannot give each thread a stack of %zu bytes: %s", size,
                       rk_last_error());
    return RK_OK;
}

/* Scratch memory holds the fault, then a copy of each table that is in host memory. */
static rk_status stage(rk_cuda *cuda, rk_dispatch_launch *launch)
{
    rk_shader_table *tables = launch->dispatch.tables;
    uint64_t staged_at[RK_TABLES] = {0}, size = RK_TABLE_ALIGNMENT;
    for (uint32_t i = 0; i < RK_TABLES; i++) {
        rk_memory_kind kind = RK_MEMORY_DEVICE;
        if (tables[i].size)
            RK_TRY(rk_cuda_locate(cuda, tables[i].records, tables[i].size, "a shader table", &kind));
        if (kind == RK_MEMORY_DEVICE)
            continue;
        staged_at[i] = size;
        size += rk_align_up(tables[i].size, RK_TABLE_ALIGNMENT);
    }
    char *scratch;
    RK_TRY(rk_cuda_scratch(cuda, size, &scratch));
    launch->fault = (rk_fault_words *)scratch;
    for (uint32_t i = 0; i < RK_TABLES; i++) {
        if (!staged_at[i])
            continue;
        RK_TRY(RK_CU(cuda, cuMemcpyAsync, scratch + staged_at[i], tables[i].records, tables[i].size,
                     cuda->stream));
        tables[i].records = scratch + staged_at[i];
    }
    return RK_CU(cuda, cuMemsetD8Async, launch->fault, 0xFF, sizeof *launch->fault, cuda->stream);
}

static rk_status fault_status(rk_fault_words words, const uint32_t size[3])
{
    if (words.kind == RK_NO_FAULT)
        return RK_OK;
    uint32_t number = (uint32_t)(words.kind >> 32), row = number / size[0];
    rk_shader_fault fault = {
        (uint32_t)words.kind, (uint32_t)words.value, {number % size[0], row % size[1], row / size[1]}};
    return rk_shader_fault_status(&fault);
}

static rk_status run(rk_cuda *cuda, const rk_state_object *pipeline, const rk_dispatch *dispatch)
{
    rk_dispatch_launch launch = {*dispatch, rk_tiling_of(dispatch->size, RK_DISPATCH_BLOCK), NULL};
    launch.dispatch.groups = pipeline->device_groups;
    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(reserve_stack(cuda, physical_stack_size(pipeline, dispatch->stack_size)));
    RK_TRY(stage(cuda, &launch));
    RK_TRY(RK_CU(cuda, cuLaunchKernel, pipeline->kernel, launch.tiling.count, 1, 1, RK_DISPATCH_BLOCK, 1, 1,
                 0, cuda->stream, (void *[]){&launch}, NULL));
    rk_fault_words words;
    RK_TRY(RK_CU(cuda, cuMemcpyAsync, &words, launch.fault, sizeof words, cuda->stream));
    RK_TRY(rk_cuda_wait(cuda));
    return fault_status(words, dispatch->size);
}

rk_status rk_cuda_dispatch(const rk_state_object *pipeline, const rk_dispatch *dispatch)
{
    rk_cuda *cuda = pipeline->arena.ctx->cuda;
    RK_TRY(rk_cuda_enter(cuda));
    return rk_cuda_leave(cuda, run(cuda, pipeline, dispatch));
}
