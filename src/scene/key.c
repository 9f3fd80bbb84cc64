/* A mesh's key: a hash of all that its BLAS is built from. */
#include "build/build.h"
#include "lifecycle/blocks.h"
#include "lifecycle/kernels.h"
#include "scene/source.h"

enum { KEY_BLOCK_SIZE = 12288, BLOCKS_PER_TASK = 32 };

typedef struct {
    const rk_context *ctx;
    rk_elements elements;
    uint64_t per_block, block_count;
    _Atomic uint64_t sum[2];
} array_hash;

/* Returns the elements with nothing between them, in `packed` unless they lie so already. */
static const void *pack_elements(const rk_elements *elements, uint64_t first, uint64_t count, char *packed)
{
    if (!elements->picked_by && elements->stride == elements->size)
        return rk_element_at(elements, (uint32_t)first);
    for (uint64_t i = 0; i < count; i++) {
        uint32_t index = rk_element_index(elements, first + i);
        if (index == RK_NONE)
            memset(packed + i * elements->size, 0, elements->size);
        else
            memcpy(packed + i * elements->size, rk_element_at(elements, index), elements->size);
    }
    return packed;
}

static rk_status hash_some_blocks(void *argument, size_t task, uint32_t worker)
{
    (void)worker;
    array_hash *job = argument;
    char packed[KEY_BLOCK_SIZE];
    uint64_t sum[2] = {0, 0}, end = RK_MIN((task + 1) * BLOCKS_PER_TASK, job->block_count);
    for (uint64_t block = task * BLOCKS_PER_TASK; block < end; block++) {
        uint64_t first = block * job->per_block, count = RK_MIN(job->per_block, job->elements.count - first);
        uint64_t hash[2];
        const void *bytes = pack_elements(&job->elements, first, count, packed);
        rk_verifier_kernels_of(job->ctx)->hash_wide(bytes, count * job->elements.size, block, hash);
        sum[0] += hash[0];
        sum[1] += hash[1];
    }
    job->sum[0] += sum[0];
    job->sum[1] += sum[1];
    return RK_OK;
}

static rk_status hash_array(rk_context *ctx, rk_loop allowed, rk_elements elements, rk_key *out)
{
    if (elements.count == 0)
        return RK_OK;
    array_hash job = {.ctx = ctx, .elements = elements, .per_block = KEY_BLOCK_SIZE / elements.size};
    job.block_count = rk_divide_up(elements.count, job.per_block);
    rk_loop loop = rk_loop_over_bytes(ctx, allowed, rk_divide_up(job.block_count, BLOCKS_PER_TASK),
                                      elements.count * elements.size);
    RK_TRY(rk_parallel_for(ctx, loop, hash_some_blocks, &job));
    *out = (rk_key){{job.sum[0], job.sum[1]}};
    return RK_OK;
}

/* Has no padding, since it is hashed. */
typedef struct {
    rk_key before, contents, indices;
    uint32_t type, flags, index_format, vertex_format, index_count, count;
    uint64_t has_transform;
    float transform[12];
} geometry_summary;

static rk_status summarize(rk_context *ctx, rk_loop allowed, const rk_geometry *geometry,
                           geometry_summary *out)
{
    out->type = geometry->type;
    out->flags = geometry->flags;
    if (geometry->type == RK_GEOMETRY_BOXES) {
        const rk_boxes *boxes = &geometry->boxes;
        out->count = (uint32_t)boxes->count;
        return hash_array(ctx, allowed, rk_all_boxes(boxes), &out->contents);
    }
    if (geometry->type != RK_GEOMETRY_TRIANGLES)
        return RK_OK;
    const rk_triangles *triangles = &geometry->triangles;
    out->index_format = triangles->index_format;
    out->vertex_format = triangles->vertex_format;
    out->index_count = triangles->index_count;
    out->count = triangles->vertex_count;
    out->has_transform = triangles->transform != NULL;
    if (triangles->transform)
        memcpy(out->transform, (const void *)triangles->transform, sizeof out->transform);
    RK_TRY(hash_array(ctx, allowed, rk_all_indices(triangles), &out->indices));
    return hash_array(ctx, allowed, rk_used_vertices(triangles), &out->contents);
}

rk_status rk_mesh_key(rk_context *ctx, rk_loop allowed, const rk_mesh *mesh, uint32_t build_flags,
                      rk_key *out)
{
    rk_key key = {{build_flags, RK_BUILDER_VERSION}};
    for (uint32_t i = 0; i < mesh->geometry_count; i++) {
        geometry_summary summary = {.before = key};
        RK_TRY(summarize(ctx, (rk_loop){.threads = allowed.threads}, &mesh->geometries[i], &summary));
        rk_verifier_kernels_of(ctx)->hash_wide(&summary, sizeof summary, 0, key.words);
    }
    *out = key;
    return RK_OK;
}
