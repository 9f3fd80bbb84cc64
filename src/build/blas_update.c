/* Checking the inputs of a BLAS's update against what it was built from (UPD-4 and UPD-6). */
#include "build/levels.h"

typedef struct {
    const rk_build_job *job;
    rk_mesh_list meshes;
    _Atomic uint64_t *hashes;
    const uint64_t *inactive_bits;
    atomic_bool suspect; /* the quick check cannot vouch for some primitive */
} blas_check;

/* Primitives [first, end) of a mesh. */
typedef rk_status (*part_visitor)(blas_check *check, const rk_mesh_view *mesh, uint32_t first, uint32_t end);

typedef struct {
    blas_check *check;
    part_visitor visit;
} chunk_visit;

static rk_status visit_chunk(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const chunk_visit *pass = argument;
    const rk_mesh_list *list = &pass->check->meshes;
    uint32_t id = (uint32_t)index * RK_CHUNK, end = rk_chunk_end(index, pass->check->job->shape.item_count);
    for (const rk_mesh_view *mesh = rk_mesh_of(list, id, list->meshes); id < end; mesh++) {
        uint32_t stop = RK_MIN(end, mesh->first_id + mesh->count);
        if (stop > id)
            RK_TRY(pass->visit(pass->check, mesh, id - mesh->first_id, stop - mesh->first_id));
        id = stop;
    }
    return RK_OK;
}

static rk_status visit_all(blas_check *check, const char *stage, part_visitor visit)
{
    chunk_visit pass = {check, visit};
    return rk_run_tasks(check->job, rk_chunk_count(check->job->shape.item_count), stage, visit_chunk, &pass);
}

static rk_status hash_part(blas_check *check, const rk_mesh_view *mesh, uint32_t first, uint32_t end)
{
    uint32_t highest;
    check->hashes[mesh - check->meshes.meshes] +=
        check->job->kernels->hash_indices(mesh, first, end, &highest);
    if (highest >= mesh->vertex_count)
        check->suspect = true;
    return RK_OK;
}

rk_status rk_hash_indices(const rk_build_job *job, rk_mesh_list meshes, _Atomic uint64_t *hashes)
{
    blas_check check = {.job = job, .meshes = meshes, .hashes = hashes};
    memset((void *)hashes, 0, meshes.count * sizeof *hashes);
    return visit_all(&check, NULL, hash_part);
}

/* If every vertex is usable then every primitive is active. Each part looks at its share of them, unless
 * they are so many that going by primitives is quicker. */
static rk_status check_part_quickly(blas_check *check, const rk_mesh_view *mesh, uint32_t first, uint32_t end)
{
    uint64_t vertices = mesh->vertex_count;
    if (vertices > 8 * (uint64_t)mesh->count ||
        !check->job->kernels->vertices_are_usable(mesh, (uint32_t)(vertices * first / mesh->count),
                                                  (uint32_t)(vertices * end / mesh->count)))
        check->suspect = true;
    return hash_part(check, mesh, first, end);
}

static rk_status check_each_primitive(blas_check *check, const rk_mesh_view *mesh, uint32_t first,
                                      uint32_t end)
{
    for (uint32_t primitive = first; primitive < end; primitive++) {
        uint32_t id = mesh->first_id + primitive;
        bool was_inactive = check->inactive_bits[id / 64] >> id % 64 & 1;
        rk_primitive_state state = rk_examine_primitive(mesh, primitive);
        if (state != RK_PRIMITIVE_ACTIVE && state != RK_PRIMITIVE_INACTIVE)
            return rk_refuse_primitive(&check->meshes, mesh, primitive);
        if ((state == RK_PRIMITIVE_INACTIVE) != was_inactive)
            return RK_FAIL(RK_ACTIVITY_CHANGED, "geometry %u: %s %u has become %s",
                           (uint32_t)(mesh - check->meshes.meshes), rk_primitive_noun(mesh), primitive,
                           was_inactive ? "active" : "inactive");
    }
    return RK_OK;
}

/* What differs between a geometry and the source's, or NULL. */
static const char *find_mismatch(const rk_build_job *job, const rk_mesh_view *mesh, uint32_t index)
{
    const rk_accel *source = job->desc->source;
    const rk_geometry_record *record = rk_geometry_records(source) + index;
    uint32_t end = index + 1 < source->table_count ? record[1].first_id : source->item_count;
    rk_source_record now = rk_describe_source(rk_input_geometry(&job->desc->inputs, index));
    const rk_source_record *then = rk_source_records(source) + index;
    if (job->shape.kind != source->kind)
        return "type";
    if (mesh->first_id != record->first_id || mesh->first_id + mesh->count != end)
        return "number of primitives";
    if (mesh->flags != record->flags)
        return "flags";
    if (now.vertex_count != then->vertex_count)
        return "vertex_count";
    if (now.vertex_format != then->vertex_format)
        return "vertex_format";
    if (now.index_format != then->index_format)
        return "index_format";
    return now.has_transform != then->has_transform ? "presence of a transform" : NULL;
}

static void carve(blas_check *check, const rk_build_shape *shape, uintptr_t *scratch)
{
    check->meshes.count = shape->geometry_count;
    check->meshes.meshes = rk_carve(scratch, shape->geometry_count * sizeof(rk_mesh_view));
    check->hashes = rk_carve(scratch, shape->geometry_count * sizeof(uint64_t));
}

uint64_t rk_blas_update_scratch_size(const rk_build_shape *shape)
{
    blas_check check;
    uintptr_t size = 0;
    carve(&check, shape, &size);
    return size;
}

static rk_status check_data(blas_check *check)
{
    const rk_accel *source = check->job->desc->source;
    memset((void *)check->hashes, 0, check->meshes.count * sizeof *check->hashes);
    RK_TRY(visit_all(check, "reading", check_part_quickly));
    for (uint32_t i = 0; i < check->meshes.count; i++)
        if (check->hashes[i] != rk_source_records(source)[i].index_hash)
            return RK_FAIL(RK_UPDATE_MISMATCH, "geometry %u: an update cannot change the indices", i);
    if (!check->suspect && source->active_count == source->item_count)
        return RK_OK;
    return visit_all(check, "checking", check_each_primitive);
}

rk_status rk_update_blas(const rk_build_job *job, uintptr_t scratch)
{
    const rk_accel *source = job->desc->source;
    if (job->shape.geometry_count != source->table_count)
        return RK_FAIL(RK_UPDATE_MISMATCH, "inputs.count is %u, but the source has %u geometries",
                       job->shape.geometry_count, source->table_count);
    blas_check check = {.job = job, .inactive_bits = rk_inactive_bits(source)};
    carve(&check, &job->shape, &scratch);
    RK_TRY(rk_list_meshes(&job->desc->inputs, check.meshes.meshes));
    for (uint32_t i = 0; i < check.meshes.count; i++) {
        const char *mismatch = find_mismatch(job, &check.meshes.meshes[i], i);
        if (mismatch)
            return RK_FAIL(RK_UPDATE_MISMATCH, "geometry %u: an update cannot change the %s", i, mismatch);
    }
    RK_TRY(check_data(&check));
    return rk_refit_tree(job, check.meshes, NULL);
}
