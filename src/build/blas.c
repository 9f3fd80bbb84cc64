/* Building a BLAS. Its result is not touched until every input has been read and found good. */
#include "build/levels.h"

typedef struct {
    rk_tree tree;
    uint64_t *inactive_bits;
    _Atomic uint64_t *hashes;
} blas_build;

static void carve(blas_build *build, const rk_build_shape *shape, uintptr_t *scratch)
{
    build->tree.meshes.count = shape->geometry_count;
    build->tree.meshes.meshes = rk_carve(scratch, shape->geometry_count * sizeof(rk_mesh_view));
    build->hashes = rk_carve(scratch, shape->geometry_count * sizeof(uint64_t));
    build->inactive_bits = rk_carve(scratch, 8 * rk_inactive_word_count(shape->item_count));
    rk_carve_tree(&build->tree, shape, scratch);
}

uint64_t rk_blas_scratch_size(const rk_build_shape *shape)
{
    blas_build build;
    uintptr_t size = 0;
    carve(&build, shape, &size);
    return size;
}

uint64_t rk_blas_tables_size(const rk_build_shape *shape)
{
    rk_accel header = {.features = shape->flags & RK_BUILD_ALLOW_UPDATE ? RK_FEATURE_UPDATE_DATA : 0,
                       .item_count = shape->item_count,
                       .table_count = shape->geometry_count};
    return shape->geometry_count * sizeof(rk_geometry_record) + rk_update_data_size(&header);
}

static rk_status gather_chunk(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    blas_build *build = argument;
    rk_tree *tree = &build->tree;
    return tree->job->kernels->gather(tree, (uint32_t)index, build->inactive_bits, &tree->chunks[index]);
}

static void write_tables(const blas_build *build, char *tables)
{
    const rk_build_job *job = build->tree.job;
    const rk_mesh_list *list = &build->tree.meshes;
    rk_geometry_record *records = (rk_geometry_record *)tables;
    for (uint32_t i = 0; i < list->count; i++)
        records[i] = (rk_geometry_record){list->meshes[i].first_id, list->meshes[i].flags};
    if (!build->tree.updatable)
        return;
    rk_source_record *sources = (rk_source_record *)(records + list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        sources[i] = rk_describe_source(rk_input_geometry(&job->desc->inputs, i));
        sources[i].index_hash = build->hashes[i];
    }
    memcpy(sources + list->count, build->inactive_bits, 8 * rk_inactive_word_count(job->shape.item_count));
}

rk_status rk_build_blas(const rk_build_job *job, uint64_t capacity, rk_room_finder finder)
{
    blas_build build = {.tree = {.job = job}};
    rk_tree *tree = &build.tree;
    uintptr_t scratch = (uintptr_t)job->desc->scratch.data;
    carve(&build, &job->shape, &scratch);
    RK_TRY(rk_list_meshes(&job->desc->inputs, tree->meshes.meshes));
    RK_TRY(tree->sorts
               ? rk_make_entries(tree, build.inactive_bits)
               : rk_run_tasks(job, rk_chunk_count(job->shape.item_count), "reading", gather_chunk, &build));
    if (tree->updatable)
        RK_TRY(rk_hash_indices(job, tree->meshes, build.hashes));
    RK_TRY(rk_grow_tree(tree));

    rk_accel header;
    void *result = job->desc->result.data;
    rk_node *nodes =
        finder.find ? (rk_node *)((char *)tree->pieces + tree->arena_used) : (rk_node *)rk_nodes(result);
    RK_TRY(rk_make_nodes(tree, &header, nodes));
    uint64_t end = header.tables_at + rk_blas_tables_size(&job->shape);
    if (finder.find) {
        capacity = rk_align_up(end, 16);
        RK_TRY(finder.find(finder.argument, capacity, &result));
    }
    RK_TRY(rk_write_tree(tree, &header, nodes, result));
    header.table_count = job->shape.geometry_count;
    header.capacity = capacity;
    write_tables(&build, (char *)result + header.tables_at);
    rk_write_header(&header, end, result);
    return RK_OK;
}
