#include "program.h"

#include <stdlib.h>

#include "device.h"

enum { PUSH_CONSTANT_SIZE = 128, TABLES = 4 };

static VkPipelineShaderStageCreateInfo create_stage(peer *p, const peer_shader *shader)
{
    static const VkShaderStageFlagBits bits[] = {
        VK_SHADER_STAGE_RAYGEN_BIT_KHR,   VK_SHADER_STAGE_MISS_BIT_KHR,
        VK_SHADER_STAGE_CALLABLE_BIT_KHR, VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR,
        VK_SHADER_STAGE_ANY_HIT_BIT_KHR,  VK_SHADER_STAGE_INTERSECTION_BIT_KHR};
    VkPipelineShaderStageCreateInfo stage = {STYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                             .stage = bits[shader->stage], .pName = "main"};
    VkShaderModuleCreateInfo module = {STYPE(SHADER_MODULE_CREATE_INFO), .codeSize = shader->size,
                                       .pCode = shader->code};
    MUST(vkCreateShaderModule(p->device, &module, NULL, &stage.module));
    return stage;
}

/* VK_SHADER_UNUSED_KHR is RK_NONE. */
static VkRayTracingShaderGroupCreateInfoKHR describe_group(const peer_shader *shaders, peer_group group)
{
    bool general = group.main != RK_NONE && shaders[group.main].stage <= RK_EXPORT_CALLABLE;
    return (VkRayTracingShaderGroupCreateInfoKHR){
        STYPE(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR),
        .type = general                         ? VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR
                : group.intersection == RK_NONE ? VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR
                                                : VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR,
        .generalShader = general ? group.main : RK_NONE,
        .closestHitShader = general ? RK_NONE : group.main,
        .anyHitShader = group.any_hit,
        .intersectionShader = group.intersection};
}

peer_program *peer_program_create(peer *p, const peer_shader *shaders, uint32_t shader_count,
                                  const peer_group *groups, uint32_t group_count, uint32_t max_depth)
{
    peer_program *program = peer_allocate(1, sizeof *program);
    VkPushConstantRange constants = {VK_SHADER_STAGE_ALL, 0, PUSH_CONSTANT_SIZE};
    VkPipelineLayoutCreateInfo layout = {STYPE(PIPELINE_LAYOUT_CREATE_INFO), .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &constants};
    MUST(vkCreatePipelineLayout(p->device, &layout, NULL, &program->layout));

    VkPipelineShaderStageCreateInfo *stages = peer_allocate(shader_count, sizeof *stages);
    VkRayTracingShaderGroupCreateInfoKHR *described = peer_allocate(group_count, sizeof *described);
    for (uint32_t i = 0; i < shader_count; i++)
        stages[i] = create_stage(p, &shaders[i]);
    for (uint32_t i = 0; i < group_count; i++)
        described[i] = describe_group(shaders, groups[i]);
    VkRayTracingPipelineCreateInfoKHR info = {STYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR),
                                              .stageCount = shader_count,
                                              .pStages = stages,
                                              .groupCount = group_count,
                                              .pGroups = described,
                                              .maxPipelineRayRecursionDepth = max_depth,
                                              .layout = program->layout};
    MUST(p->CreateRayTracingPipelinesKHR(p->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL,
                                         &program->handle));
    for (uint32_t i = 0; i < shader_count; i++)
        vkDestroyShaderModule(p->device, stages[i].module, NULL);
    free(stages);
    free(described);
    return program;
}

void peer_program_free(peer *p, peer_program *program)
{
    if (!program)
        return;
    vkDestroyPipeline(p->device, program->handle, NULL);
    vkDestroyPipelineLayout(p->device, program->layout, NULL);
    free(program);
}

void peer_identifier(peer *p, const peer_program *program, uint32_t group, void *out)
{
    MUST(
        p->GetRayTracingShaderGroupHandlesKHR(p->device, program->handle, group, 1, RK_IDENTIFIER_SIZE, out));
}

void peer_dispatch(peer *p, const peer_program *program, const rk_dispatch_desc *desc)
{
    const rk_shader_table tables[TABLES] = {
        {desc->ray_generation.record, desc->ray_generation.size, desc->ray_generation.size},
        desc->miss,
        desc->hit_groups,
        desc->callables};
    peer_buffer buffers[TABLES];
    VkStridedDeviceAddressRegionKHR regions[TABLES];
    for (int i = 0; i < TABLES; i++) {
        buffers[i] = peer_upload(p, tables[i].records, tables[i].size);
        regions[i] = (VkStridedDeviceAddressRegionKHR){tables[i].size ? buffers[i].address : 0,
                                                       tables[i].stride, tables[i].size};
    }
    peer_begin(p);
    vkCmdBindPipeline(p->commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, program->handle);
    vkCmdPushConstants(p->commands, program->layout, VK_SHADER_STAGE_ALL, 0, (uint32_t)desc->arguments_size,
                       desc->arguments);
    p->CmdTraceRaysKHR(p->commands, &regions[0], &regions[1], &regions[2], &regions[3], desc->width,
                       desc->height, desc->depth);
    p->last_seconds = peer_submit(p);
    for (int i = 0; i < TABLES; i++)
        peer_buffer_free(p, buffers[i]);
}

void peer_keep_hit_groups(peer *p)
{
    p->keeps_hit_groups = true;
}
