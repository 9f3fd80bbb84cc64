/* Building and updating a TLAS. Instances are encoded in scratch memory, so that a refusal writes nothing. */
#include "build/levels.h"
#include "format/arguments.h"
#include "format/instance.h"

enum { KNOWN_INSTANCE_FLAGS = 0xF, MICROMAP_INSTANCE_FLAGS = 0x10 | 0x20 };

typedef struct {
    const rk_build_job *job;
    rk_instance_record *records;
    rk_piece *pieces; /* an update keeps them in input order */
    float *skews;     /* the largest in each chunk */
    rk_tree *tree;    /* NULL in an update */

    /* Without data for updates, instances of one BLAS share an entry. */
    uint32_t *slots, *first_users;
} tlas_build;

static uint64_t slot_count(uint32_t instances)
{
    return UINT64_C(4) << (31 - __builtin_clz(instances | 1));
}

static void carve_instances(tlas_build *build, const rk_build_shape *shape, uintptr_t *scratch)
{
    build->skews = rk_carve(scratch, rk_chunk_count(shape->item_count) * sizeof(float));
    build->records = rk_carve(scratch, shape->item_count * sizeof(rk_instance_record));
}

static void carve_for_build(tlas_build *build, const rk_build_shape *shape, uintptr_t *scratch)
{
    carve_instances(build, shape, scratch);
    build->slots = rk_carve(scratch, slot_count(shape->item_count) * sizeof(uint32_t));
    build->first_users = rk_carve(scratch, shape->item_count * sizeof(uint32_t));
    rk_carve_tree(build->tree, shape, scratch);
    build->pieces = build->tree->pieces;
}

static void carve_for_update(tlas_build *build, const rk_build_shape *shape, uintptr_t *scratch)
{
    carve_instances(build, shape, scratch);
    build->pieces = rk_carve(scratch, shape->item_count * sizeof(rk_piece));
}

uint64_t rk_tlas_scratch_size(const rk_build_shape *shape)
{
    rk_tree tree;
    uintptr_t size = 0;
    carve_for_build(&(tlas_build){.tree = &tree}, shape, &size);
    return size;
}

uint64_t rk_tlas_update_scratch_size(const rk_build_shape *shape)
{
    uintptr_t size = 0;
    carve_for_update(&(tlas_build){0}, shape, &size);
    return size;
}

uint64_t rk_tlas_tables_size(const rk_build_shape *shape)
{
    return shape->item_count *
           (sizeof(rk_instance_record) + sizeof(rk_matrix) + sizeof(rk_box) + sizeof(uint64_t));
}

static rk_status check_instance_flags(uint32_t flags)
{
    if (flags & ~(uint32_t)(KNOWN_INSTANCE_FLAGS | MICROMAP_INSTANCE_FLAGS))
        return RK_FAIL(RK_BAD_ARGUMENT, "flags 0x%X has unknown bits", flags);
    if (flags & MICROMAP_INSTANCE_FLAGS)
        return RK_FAIL(RK_UNSUPPORTED, "flags has 0x%X, which is for opacity micromaps",
                       flags & MICROMAP_INSTANCE_FLAGS);
    if (flags & RK_INSTANCE_FORCE_OPAQUE && flags & RK_INSTANCE_FORCE_NON_OPAQUE)
        return RK_FAIL(RK_BAD_FLAGS, "flags has both FORCE_OPAQUE and FORCE_NON_OPAQUE");
    return RK_OK;
}

static rk_status check_instance(const rk_instance *instance)
{
    RK_TRY(rk_check_pointer(instance, 16, "it"));
    RK_TRY(check_instance_flags(instance->flags));
    return instance->blas ? rk_check_structure_of_type(instance->blas, RK_BLAS, "blas") : RK_OK;
}

static rk_status encode_unusual_instance(const rk_instance *instance, uint32_t index,
                                         rk_instance_record *record, rk_piece *piece, float *skew)
{
    bool active = instance->blas != NULL;
    for (int i = 0; active && i < 12; i++)
        if (!isfinite(instance->transform[i / 4][i % 4]))
            return RK_FAIL(RK_BAD_INSTANCE, "transform[%d][%d] is not finite as a float32", i / 4, i % 4);
    rk_matrix matrix;
    rk_box box, nothing = rk_empty_box();
    *skew = rk_encode_instance(instance, active ? index : RK_NONE,
                               active ? &instance->blas->bounds : &nothing, record, &matrix, &box);
    *piece = rk_make_piece(active ? &box : &nothing, index, 0);
    if (active && !(rk_box_reach(&box) <= RK_MAX_COORDINATE))
        return RK_FAIL(RK_LIMIT, "it reaches past the limit of 2^60 in the world");
    return RK_OK;
}

/* Until rk_build_tlas shares them, each active instance has its own entry. */
static rk_status encode_instance(const tlas_build *build, uint32_t index, rk_piece *piece, float *skew)
{
    const rk_instance *instance = rk_input_instance(&build->job->desc->inputs, index);
    RK_TRY(check_instance(instance));
    bool active = instance->blas != NULL;
    if (!build->tree && active != (rk_instance_records(build->job->desc->source)[index].entry != RK_NONE))
        return RK_FAIL(RK_ACTIVITY_CHANGED, "it has become %s", active ? "active" : "inactive");
    rk_instance_record *record = &build->records[index];
    *skew = active ? build->job->kernels->encode_usual_instance(instance, index, record, piece) : 0;
    return *skew > 0 ? RK_OK : encode_unusual_instance(instance, index, record, piece, skew);
}

static rk_status encode_chunk(void *argument, size_t chunk, uint32_t worker)
{
    (void)worker;
    const tlas_build *build = argument;
    uint32_t first = (uint32_t)chunk * RK_CHUNK, end = rk_chunk_end(chunk, build->job->shape.item_count);
    rk_piece *pieces = build->pieces + first;
    uint32_t count = 0;
    float largest_skew = 0;
    for (uint32_t i = first; i < end; i++) {
        float skew;
        rk_status status = encode_instance(build, i, &pieces[count], &skew);
        if (status != RK_OK)
            return RK_FAIL(status, "instance %u: %s", i, rk_last_error());
        count += !build->tree || build->records[i].entry != RK_NONE;
        largest_skew = RK_MAX(largest_skew, skew);
    }
    build->skews[chunk] = largest_skew;
    if (build->tree)
        build->tree->chunks[chunk] =
            (rk_gathered){build->job->kernels->find_bounds(pieces, count), count, count};
    return RK_OK;
}

static rk_status encode_instances(tlas_build *build)
{
    const rk_build_inputs *inputs = &build->job->desc->inputs;
    if (inputs->count)
        RK_REQUIRE(inputs->instances);
    return rk_run_tasks(build->job, rk_chunk_count(inputs->count), "reading", encode_chunk, build);
}

/* Numbers the distinct BLASes in order of first use, and returns their count. */
static uint32_t share_entries(const tlas_build *build)
{
    const rk_build_inputs *inputs = &build->job->desc->inputs;
    uint64_t mask = slot_count(inputs->count) - 1;
    memset(build->slots, 0xFF, (mask + 1) * sizeof(uint32_t));
    uint32_t count = 0;
    for (uint32_t i = 0; i < inputs->count; i++) {
        const rk_accel *blas = rk_input_instance(inputs, i)->blas;
        if (!blas)
            continue;
        uint64_t slot = (uintptr_t)blas / RK_ALIGNMENT * UINT64_C(0x9E3779B97F4A7C15) >> 32 & mask;
        while (build->slots[slot] != RK_NONE &&
               rk_input_instance(inputs, build->first_users[build->slots[slot]])->blas != blas)
            slot = (slot + 1) & mask;
        if (build->slots[slot] == RK_NONE) {
            build->first_users[count] = i;
            build->slots[slot] = count++;
        }
        build->records[i].entry = build->slots[slot];
    }
    return count;
}

static rk_status write_chunk(void *argument, size_t chunk, uint32_t worker)
{
    (void)worker;
    const tlas_build *build = argument;
    const rk_build_inputs *inputs = &build->job->desc->inputs;
    const rk_accel *tlas = build->job->desc->result.data;
    uint32_t first = (uint32_t)chunk * RK_CHUNK, end = rk_chunk_end(chunk, tlas->item_count);
    memcpy((void *)(rk_instance_records(tlas) + first), build->records + first,
           (end - first) * sizeof *build->records);
    rk_matrix *matrices = (rk_matrix *)rk_instance_matrices(tlas);
    for (uint32_t i = first; i < end; i++)
        for (int row = 0; row < 3; row++)
            memcpy(matrices[i].m[row], rk_input_instance(inputs, i)->transform[row],
                   sizeof matrices[i].m[row]);
    for (uint32_t entry = first; entry < RK_MIN(end, tlas->table_count); entry++) {
        const rk_accel *blas =
            rk_input_instance(inputs, rk_has_update_data(tlas) ? entry : build->first_users[entry])->blas;
        ((rk_box *)rk_blas_bounds(tlas))[entry] = blas ? blas->bounds : rk_empty_box();
        ((uint64_t *)rk_blas_table(tlas))[entry] = (uintptr_t)blas;
    }
    return RK_OK;
}

/* The result has its header and nodes. */
static rk_status write_instances(tlas_build *build)
{
    rk_accel *tlas = build->job->desc->result.data;
    uint32_t chunks = rk_chunk_count(tlas->item_count);
    tlas->blas_table_at = (int64_t)tlas->size;
    tlas->skew = 0;
    for (uint32_t i = 0; i < chunks; i++)
        tlas->skew = RK_MAX(tlas->skew, build->skews[i]);
    return rk_run_tasks(build->job, chunks, NULL, write_chunk, build);
}

rk_status rk_build_tlas(const rk_build_job *job, uint64_t capacity, const double *origin)
{
    rk_tree tree = {.job = job};
    tlas_build build = {.job = job, .tree = &tree};
    uintptr_t scratch = (uintptr_t)job->desc->scratch.data;
    carve_for_build(&build, &job->shape, &scratch);
    RK_TRY(encode_instances(&build));
    uint32_t entry_count = tree.updatable ? job->shape.item_count : share_entries(&build);
    RK_TRY(rk_grow_tree(&tree));

    rk_accel header;
    rk_node *nodes = (rk_node *)rk_nodes(job->desc->result.data);
    RK_TRY(rk_make_nodes(&tree, &header, nodes));
    RK_TRY(rk_write_tree(&tree, &header, nodes, job->desc->result.data));
    header.table_count = entry_count;
    header.capacity = capacity;
    if (origin)
        memcpy(header.origin, origin, sizeof header.origin);
    uint64_t end = header.tables_at + header.item_count * sizeof(rk_matrix) + entry_count * sizeof(rk_box);
    rk_write_header(&header, end, job->desc->result.data);
    return write_instances(&build);
}

rk_status rk_update_tlas(const rk_build_job *job, uintptr_t scratch)
{
    if (job->shape.item_count != job->desc->source->item_count)
        return RK_FAIL(RK_UPDATE_MISMATCH, "inputs.count is %u, but the source has %u instances",
                       job->shape.item_count, job->desc->source->item_count);
    tlas_build build = {.job = job};
    carve_for_update(&build, &job->shape, &scratch);
    RK_TRY(encode_instances(&build));
    RK_TRY(rk_refit_tree(job, (rk_mesh_list){0}, build.pieces));
    return write_instances(&build);
}
