#include "cuda/inputs.h"

#include "cuda/memory.h"
#include "cuda/transfer.h"
#include "lifecycle/arguments.h"

/* Two passes over the arrays: the first, with no memory, adds up the copies that the second makes. */
typedef struct {
    rk_cuda *cuda;
    rk_side_wanted side;
    char *memory;
    uint64_t used;
} mover;

static rk_status move_array(mover *m, const void **array, uint64_t size, const char *name)
{
    rk_memory_kind kind;
    if (!*array || !size)
        return RK_OK;
    RK_TRY(rk_cuda_locate(m->cuda, *array, size, name, &kind));
    if (m->side == RK_WANTED_ON_DEVICE && kind == RK_MEMORY_DEVICE)
        return RK_OK;
    if (m->side == RK_WANTED_ON_HOST && kind != RK_MEMORY_DEVICE)
        return RK_OK;
    if (m->memory) {
        RK_TRY(rk_cuda_queue_transfer(m->cuda, m->memory + m->used, *array, size, m->cuda->stream));
        *array = m->memory + m->used;
    }
    m->used += rk_align_up(size, 16);
    return RK_OK;
}

static uint64_t vertex_bytes(const rk_mesh_view *mesh)
{
    static const uint8_t number_sizes[] = {
        [RK_NUMBER_FLOAT32] = 4, [RK_NUMBER_FLOAT16] = 2, [RK_NUMBER_SNORM16] = 2,
        [RK_NUMBER_UNORM16] = 2, [RK_NUMBER_SNORM8] = 1,  [RK_NUMBER_UNORM8] = 1};
    bool boxes = mesh->number_kind == RK_NUMBER_BOX_CORNER;
    uint64_t last = boxes ? sizeof(rk_box)
                    : mesh->number_kind == RK_NUMBER_UNORM10
                        ? sizeof(uint32_t)
                        : number_sizes[mesh->number_kind] * mesh->components;
    uint64_t elements = boxes ? mesh->count : mesh->vertex_count;
    return mesh->count && elements ? (elements - 1) * mesh->stride + last : 0;
}

static rk_status move_geometry(mover *m, rk_geometry *geometry, const rk_mesh_view *mesh)
{
    if (geometry->type == RK_GEOMETRY_BOXES)
        return move_array(m, (const void **)&geometry->boxes.boxes, vertex_bytes(mesh), "boxes");
    rk_triangles *triangles = &geometry->triangles;
    RK_TRY(move_array(m, &triangles->vertices, vertex_bytes(mesh), "vertices"));
    RK_TRY(move_array(m, &triangles->indices, 3 * (uint64_t)mesh->count * mesh->index_size, "indices"));
    return move_array(m, (const void **)&triangles->transform, 12 * sizeof(float), "transform");
}

static rk_status move_geometries(mover *m, const rk_placed_geometries *placed)
{
    for (uint32_t i = 0; i < placed->inputs.count; i++) {
        rk_status status = move_geometry(m, (rk_geometry *)placed->inputs.geometries + i, &placed->meshes[i]);
        if (status != RK_OK)
            return RK_FAIL(status, "geometry %u: %s", i, rk_last_error());
    }
    return RK_OK;
}

static rk_status copy_geometries(mover m, rk_placed_geometries *placed)
{
    RK_TRY(rk_cuda_wait(m.cuda));
    if (m.side == RK_WANTED_ON_DEVICE)
        RK_TRY(rk_cuda_scratch(m.cuda, m.used, &m.memory));
    else
        m.memory = placed->host_copies = rk_allocate(m.cuda->ctx, m.used);
    if (!m.memory)
        return RK_OUT_OF_MEMORY;
    m.used = 0;
    placed->copied = true;
    RK_TRY(rk_cuda_finish_transfers(m.cuda, move_geometries(&m, placed)));
    return rk_list_meshes(&placed->inputs, placed->meshes);
}

rk_status rk_place_geometries(rk_cuda *cuda, const rk_build_inputs *inputs, rk_side_wanted side,
                              rk_placed_geometries *out)
{
    *out = (rk_placed_geometries){.inputs = *inputs};
    out->meshes = rk_allocate(cuda->ctx, inputs->count * (sizeof(rk_mesh_view) + sizeof(rk_geometry)));
    if (!out->meshes)
        return RK_OUT_OF_MEMORY;
    rk_geometry *geometries = (rk_geometry *)(out->meshes + inputs->count);
    for (uint32_t i = 0; i < inputs->count; i++)
        geometries[i] = *rk_input_geometry(inputs, i);
    out->inputs.layout = RK_LAYOUT_ARRAY;
    out->inputs.geometries = geometries;
    RK_TRY(rk_list_meshes(&out->inputs, out->meshes));
    mover m = {cuda, side, NULL, 0};
    RK_TRY(move_geometries(&m, out));
    return m.used ? copy_geometries(m, out) : RK_OK;
}

void rk_release_geometries(rk_cuda *cuda, rk_placed_geometries *placed)
{
    rk_release(cuda->ctx, placed->meshes);
    rk_release(cuda->ctx, placed->host_copies);
}

static rk_status gather_instance(rk_cuda *cuda, const rk_instance *instance, rk_instance *out)
{
    rk_memory_kind kind;
    RK_TRY(rk_check_pointer(instance, 16, "it"));
    RK_TRY(rk_cuda_locate(cuda, instance, sizeof *instance, "it", &kind));
    if (kind == RK_MEMORY_DEVICE)
        return RK_FAIL(RK_BAD_MEMORY, "it is in device memory, but the pointer to it is not");
    *out = *instance;
    return out->blas ? rk_cuda_require_visible(cuda, out->blas, sizeof(rk_accel), "blas") : RK_OK;
}

static rk_status upload_instances(rk_cuda *cuda, rk_build_inputs *inputs, rk_instance *gathered)
{
    for (uint32_t i = 0; i < inputs->count; i++) {
        rk_status status = gather_instance(cuda, rk_input_instance(inputs, i), &gathered[i]);
        if (status != RK_OK)
            return RK_FAIL(status, "instance %u: %s", i, rk_last_error());
    }
    char *copy;
    RK_TRY(rk_cuda_scratch(cuda, inputs->count * sizeof *gathered, &copy));
    inputs->layout = RK_LAYOUT_ARRAY;
    inputs->instances = (const rk_instance *)copy;
    return rk_cuda_transfer(cuda, copy, gathered, inputs->count * sizeof *gathered);
}

rk_status rk_place_instances(rk_cuda *cuda, rk_build_inputs *inputs, bool *copied)
{
    bool pointers = inputs->layout == RK_LAYOUT_POINTERS;
    rk_memory_kind kind = RK_MEMORY_DEVICE;
    if (inputs->count) {
        uint64_t size = inputs->count * (pointers ? sizeof(void *) : sizeof(rk_instance));
        RK_TRY(rk_check_pointer(inputs->instances, pointers ? 8 : 16, "inputs.instances"));
        RK_TRY(rk_cuda_locate(cuda, inputs->instances, size, "inputs.instances", &kind));
    }
    *copied = kind != RK_MEMORY_DEVICE;
    if (!*copied)
        return RK_OK;
    RK_TRY(rk_cuda_wait(cuda));
    rk_instance *gathered = rk_allocate(cuda->ctx, inputs->count * sizeof *gathered);
    rk_status status = gathered ? upload_instances(cuda, inputs, gathered) : RK_OUT_OF_MEMORY;
    rk_release(cuda->ctx, gathered);
    return status;
}
