/* A pipeline for each kind of query, and launches of it. */
#include <stdlib.h>

#include "device.h"
#include "shaders.h"

enum { RAY_GENERATION, MISS, CLOSEST_HIT, ANY_HIT, INTERSECTION, STAGES };
enum { GROUP_RAY_GENERATION, GROUP_MISS, GROUP_TRIANGLES, GROUP_BOXES, GROUPS };
enum { RECORD_SIZE = 64, TILED_WIDTH = 2048, TILE_HEIGHT = 4 };

typedef struct {
    const uint32_t *code;
    size_t size;
} shader;

#define SHADER(name) \
    { \
        name, sizeof(name) \
    }

/* Each uses the first few stages. */
static const struct {
    size_t answer_size;
    shader shaders[STAGES];
} programs[PEER_QUERY_KINDS] = {
    [PEER_CLOSEST] = {sizeof(rk_hit), {SHADER(closest_rgen), SHADER(closest_rmiss), SHADER(closest_rchit)}},
    [PEER_OCCLUDED] = {sizeof(uint8_t), {SHADER(occluded_rgen), SHADER(occluded_rmiss)}},
    [PEER_GENERAL] = {sizeof(peer_hit),
                      {SHADER(general_rgen), SHADER(general_rmiss), SHADER(general_rchit),
                       SHADER(general_rahit), SHADER(general_rint)}},
};

/* The shaders' push constants. */
typedef struct {
    VkDeviceAddress tlas, rays, answers, boxes;
    uint32_t count, flags, mask, geometries, primitives;
} launch;

static const VkShaderStageFlags LAUNCH_READERS =
    VK_SHADER_STAGE_RAYGEN_BIT_KHR | VK_SHADER_STAGE_INTERSECTION_BIT_KHR;

struct peer_batch {
    peer_buffer rays, answers;
    uint32_t count;
};

static uint32_t create_stages(peer *p, const shader *shaders, VkPipelineShaderStageCreateInfo *stages)
{
    static const VkShaderStageFlagBits bits[STAGES] = {
        VK_SHADER_STAGE_RAYGEN_BIT_KHR, VK_SHADER_STAGE_MISS_BIT_KHR, VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR,
        VK_SHADER_STAGE_ANY_HIT_BIT_KHR, VK_SHADER_STAGE_INTERSECTION_BIT_KHR};
    uint32_t count = 0;
    for (; count < STAGES && shaders[count].code; count++) {
        stages[count] = (VkPipelineShaderStageCreateInfo){STYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                                          .stage = bits[count], .pName = "main"};
        VkShaderModuleCreateInfo module = {STYPE(SHADER_MODULE_CREATE_INFO), .codeSize = shaders[count].size,
                                           .pCode = shaders[count].code};
        MUST(vkCreateShaderModule(p->device, &module, NULL, &stages[count].module));
    }
    return count;
}

static uint32_t describe_groups(uint32_t stage_count, VkRayTracingShaderGroupCreateInfoKHR *groups)
{
    const uint32_t none = VK_SHADER_UNUSED_KHR;
    for (int i = 0; i < GROUPS; i++) {
        bool is_hit_group = i >= GROUP_TRIANGLES;
        groups[i] = (VkRayTracingShaderGroupCreateInfoKHR){
            STYPE(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR),
            .type = VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
            .generalShader = is_hit_group ? none : (uint32_t)i,
            .closestHitShader = is_hit_group && stage_count > CLOSEST_HIT ? CLOSEST_HIT : none,
            .anyHitShader = is_hit_group && stage_count > ANY_HIT ? ANY_HIT : none,
            .intersectionShader = i == GROUP_BOXES ? INTERSECTION : none};
    }
    groups[GROUP_TRIANGLES].type = VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR;
    groups[GROUP_BOXES].type = VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR;
    return stage_count > INTERSECTION ? GROUPS : GROUP_BOXES;
}

static peer_pipeline create_pipeline(peer *p, peer_query_kind kind)
{
    peer_pipeline pipeline;
    VkPushConstantRange constants = {LAUNCH_READERS, 0, sizeof(launch)};
    VkPipelineLayoutCreateInfo layout = {STYPE(PIPELINE_LAYOUT_CREATE_INFO), .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &constants};
    MUST(vkCreatePipelineLayout(p->device, &layout, NULL, &pipeline.layout));

    VkPipelineShaderStageCreateInfo stages[STAGES];
    VkRayTracingShaderGroupCreateInfoKHR groups[GROUPS];
    VkRayTracingPipelineCreateInfoKHR info = {STYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR), .pStages = stages,
                                              .pGroups = groups, .maxPipelineRayRecursionDepth = 1,
                                              .layout = pipeline.layout};
    info.stageCount = create_stages(p, programs[kind].shaders, stages);
    info.groupCount = describe_groups(info.stageCount, groups);
    MUST(p->CreateRayTracingPipelinesKHR(p->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL,
                                         &pipeline.handle));
    for (uint32_t i = 0; i < info.stageCount; i++)
        vkDestroyShaderModule(p->device, stages[i].module, NULL);

    char records[GROUPS][RECORD_SIZE] = {{0}};
    for (uint32_t i = 0; i < info.groupCount; i++)
        MUST(p->GetRayTracingShaderGroupHandlesKHR(p->device, pipeline.handle, i, 1, p->group_handle_size,
                                                   records[i]));
    pipeline.table = peer_upload(p, records, sizeof records);
    return pipeline;
}

peer_batch *peer_batch_create(peer *p, const rk_ray *rays, size_t count)
{
    peer_batch *batch = peer_allocate(1, sizeof *batch);
    batch->rays = peer_upload(p, rays, count * sizeof *rays);
    batch->answers = peer_buffer_create(p, count * sizeof(peer_hit));
    batch->count = (uint32_t)count;
    return batch;
}

void peer_batch_free(peer *p, peer_batch *batch)
{
    peer_buffer_free(p, batch->rays);
    peer_buffer_free(p, batch->answers);
    free(batch);
}

static void run_launch(peer *p, const peer_pipeline *pipeline, const launch *constants, bool tiled)
{
    VkStridedDeviceAddressRegionKHR tables[GROUP_BOXES], no_callables = {0};
    for (size_t i = 0; i < GROUP_BOXES; i++)
        tables[i] = (VkStridedDeviceAddressRegionKHR){pipeline->table.address + i * RECORD_SIZE, RECORD_SIZE,
                                                      RECORD_SIZE};
    tables[GROUP_TRIANGLES].size += RECORD_SIZE;
    uint32_t band = TILED_WIDTH * TILE_HEIGHT;
    uint32_t width = tiled ? TILED_WIDTH : constants->count;
    uint32_t height = tiled ? (constants->count + band - 1) / band * TILE_HEIGHT : 1;

    peer_begin(p);
    vkCmdBindPipeline(p->commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline->handle);
    vkCmdPushConstants(p->commands, pipeline->layout, LAUNCH_READERS, 0, sizeof *constants, constants);
    p->CmdTraceRaysKHR(p->commands, &tables[GROUP_RAY_GENERATION], &tables[GROUP_MISS],
                       &tables[GROUP_TRIANGLES], &no_callables, width, height, 1);
    p->last_seconds = peer_submit(p);
}

void peer_trace(peer *p, const peer_accel *tlas, const peer_batch *batch, const peer_query *query,
                void *answers)
{
    if (!p->pipelines[query->kind].handle)
        p->pipelines[query->kind] = create_pipeline(p, query->kind);
    const uint32_t *shape = query->box_array_shape;
    peer_buffer boxes = {0};
    if (query->boxes)
        boxes = peer_upload(p, query->boxes, sizeof(rk_box) * shape[0] * shape[1] * shape[2]);
    launch constants = {.tlas = tlas->address,
                        .rays = batch->rays.address,
                        .answers = batch->answers.address,
                        .boxes = boxes.address,
                        .count = batch->count,
                        .flags = query->flags,
                        .mask = query->mask,
                        .geometries = shape[1],
                        .primitives = shape[2]};
    run_launch(p, &p->pipelines[query->kind], &constants, query->tiled);
    peer_buffer_free(p, boxes);
    if (answers)
        peer_download(p, answers, batch->answers, batch->count * programs[query->kind].answer_size);
}
