/* A pipeline for each kind of query, and launches of it. */
#include <stdlib.h>

#include "device.h"
#include "shaders.h"

enum { RAY_GENERATION, MISS, CLOSEST_HIT, ANY_HIT, INTERSECTION, STAGES };
enum { GROUP_RAY_GENERATION, GROUP_MISS, GROUP_TRIANGLES, GROUP_BOXES, GROUPS };
enum { RECORD_SIZE = 64, TILED_WIDTH = 2048, TILE_HEIGHT = 4 };

/* Each uses the first few stages. */
static const struct {
    size_t answer_size;
    peer_shader shaders[STAGES];
} programs[PEER_QUERY_KINDS] = {
    [PEER_CLOSEST] = {sizeof(rk_hit),
                      {PEER_SHADER(RK_EXPORT_RAY_GENERATION, closest_rgen),
                       PEER_SHADER(RK_EXPORT_MISS, closest_rmiss),
                       PEER_SHADER(RK_EXPORT_CLOSEST_HIT, closest_rchit)}},
    [PEER_OCCLUDED] = {sizeof(uint8_t),
                       {PEER_SHADER(RK_EXPORT_RAY_GENERATION, occluded_rgen),
                        PEER_SHADER(RK_EXPORT_MISS, occluded_rmiss)}},
    [PEER_GENERAL] = {sizeof(peer_hit),
                      {PEER_SHADER(RK_EXPORT_RAY_GENERATION, general_rgen),
                       PEER_SHADER(RK_EXPORT_MISS, general_rmiss),
                       PEER_SHADER(RK_EXPORT_CLOSEST_HIT, general_rchit),
                       PEER_SHADER(RK_EXPORT_ANY_HIT, general_rahit),
                       PEER_SHADER(RK_EXPORT_INTERSECTION, general_rint)}},
};

/* The shaders' push constants. */
typedef struct {
    VkDeviceAddress tlas, rays, answers, boxes;
    uint32_t count, flags, mask, geometries, primitives;
} launch;

struct peer_batch {
    peer_buffer rays, answers;
    uint32_t count;
};

static peer_pipeline create_pipeline(peer *p, peer_query_kind kind)
{
    uint32_t count = 0;
    while (count < STAGES && programs[kind].shaders[count].code)
        count++;
    uint32_t closest_hit = count > CLOSEST_HIT ? CLOSEST_HIT : RK_NONE,
             any_hit = count > ANY_HIT ? ANY_HIT : RK_NONE;
    const peer_group groups[GROUPS] = {{RAY_GENERATION, RK_NONE, RK_NONE},
                                       {MISS, RK_NONE, RK_NONE},
                                       {closest_hit, any_hit, RK_NONE},
                                       {closest_hit, any_hit, INTERSECTION}};
    uint32_t group_count = count > INTERSECTION ? GROUPS : GROUP_BOXES;
    peer_program *program = peer_program_create(p, programs[kind].shaders, count, groups, group_count, 1);
    char records[GROUPS][RECORD_SIZE] = {{0}};
    for (uint32_t i = 0; i < group_count; i++)
        peer_identifier(p, program, i, records[i]);
    return (peer_pipeline){program, peer_upload(p, records, sizeof records)};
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
    vkCmdBindPipeline(p->commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline->program->handle);
    vkCmdPushConstants(p->commands, pipeline->program->layout, VK_SHADER_STAGE_ALL, 0, sizeof *constants,
                       constants);
    p->CmdTraceRaysKHR(p->commands, &tables[GROUP_RAY_GENERATION], &tables[GROUP_MISS],
                       &tables[GROUP_TRIANGLES], &no_callables, width, height, 1);
    p->last_seconds = peer_submit(p);
}

void peer_trace(peer *p, const peer_accel *tlas, const peer_batch *batch, const peer_query *query,
                void *answers)
{
    if (!p->pipelines[query->kind].program)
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
