#include "import/model.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static rk_status spend(model *out, uint64_t count, size_t size)
{
    uint64_t limit = FREE_MODEL_SIZE + MAX_MODEL_GROWTH * out->input_size;
    if (!rk_fits(limit, out->used_size, count, size))
        return RK_FAIL(RK_LIMIT,
                       "the model would take over %" PRIu64 " bytes, the limit for files of %" PRIu64, limit,
                       out->input_size);
    out->used_size += count * size;
    return RK_OK;
}

void *model_allocate(model *out, uint64_t count, size_t size)
{
    if (spend(out, count, size) != RK_OK)
        return NULL;
    list block = {.data = calloc(RK_MAX(count, 1), size)};
    void *memory = block.data;
    if (!memory)
        rk_set_error("out of memory: cannot get %" PRIu64 " items of %zu bytes", count, size);
    if (memory && model_adopt(out, &block) == RK_OK)
        return memory;
    list_free(&block);
    return NULL;
}

rk_status model_adopt(model *out, list *items)
{
    RK_TRY(list_append(&out->blocks, &items->data, sizeof items->data));
    *items = (list){0};
    return RK_OK;
}

rk_status model_add_mesh(model *out, const char *name, const rk_geometry *geometries, size_t count)
{
    if (count > RK_MAX_GEOMETRIES)
        return RK_FAIL(RK_LIMIT, "a mesh has %zu geometries; the limit is %u", count, RK_MAX_GEOMETRIES);
    size_t size = strlen(name) + 1;
    char *copy = model_allocate(out, size, 1);
    if (!copy)
        return RK_OUT_OF_MEMORY;
    memcpy(copy, name, size);
    rk_mesh mesh = {.name = copy, .geometries = geometries, .geometry_count = (uint32_t)count};
    return list_append(&out->meshes, &mesh, sizeof mesh);
}

rk_status model_add_placement(model *out, const rk_placement *placement)
{
    if (LIST_COUNT(out->placements, rk_placement) == RK_MAX_INSTANCES)
        return RK_FAIL(RK_LIMIT, "there are more than %u instances", RK_MAX_INSTANCES);
    RK_TRY(spend(out, 1, sizeof *placement));
    return list_append(&out->placements, placement, sizeof *placement);
}

rk_status model_warn(model *out, const char *format, ...)
{
    char line[RK_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    RK_TRY(list_append(&out->warnings, line, strlen(line)));
    return list_append(&out->warnings, "\n", 1);
}

rk_status check_mesh_size(uint64_t vertex_count, uint64_t triangle_count)
{
    if (triangle_count > RK_MAX_PRIMITIVES)
        return RK_FAIL(RK_LIMIT, "a mesh has %" PRIu64 " triangles; the limit is %u", triangle_count,
                       RK_MAX_PRIMITIVES);
    if (vertex_count > UINT32_MAX)
        return RK_FAIL(RK_LIMIT, "a mesh has %" PRIu64 " vertices; the limit is %u", vertex_count,
                       UINT32_MAX);
    return RK_OK;
}

void import_free(import_model *result)
{
    if (!result)
        return;
    model *whole = (model *)result;
    void **blocks = whole->blocks.data;
    for (size_t i = 0; i < LIST_COUNT(whole->blocks, void *); i++)
        free(blocks[i]);
    list_free(&whole->blocks);
    list_free(&whole->meshes);
    list_free(&whole->placements);
    list_free(&whole->warnings);
    free(whole);
}
