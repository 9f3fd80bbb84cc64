/* Tables of roots: of separate scenes, or of one scene's instances under many sets of transforms. The latter
 * are built where the transforms are. */
#include "array.h"
#include "build/build.h"
#include "device.h"
#include "format/batch.h"
#include "meshes.h"
#include "module.h"
#include "placing.h"
#include "scene/recentre.h"

enum { MOST_WORLDS = 1 << 24 };

/* Gives `owner` memory of `size` bytes, and after them room for the addresses of its parts. */
static const rk_accel **make_table(structure *owner, uint64_t size, size_t part_count)
{
    owner->part_count = part_count;
    owner->memory.size = size + part_count * sizeof(void *);
    owner->memory.data = rk_allocate(serial_context(), owner->memory.size);
    owner->parts = (structure **)PyMem_Calloc(part_count, sizeof(structure *));
    if (!owner->memory.data || !owner->parts)
        return (const rk_accel **)PyErr_NoMemory();
    return (const rk_accel **)((char *)memset(owner->memory.data, 0, owner->memory.size) + size);
}

static bool list_roots(structure *worlds)
{
    worlds->count = PyTuple_Size(worlds->members);
    const rk_accel **roots = worlds->roots = make_table(worlds, 0, worlds->count);
    for (size_t i = 0; roots && i < worlds->count; i++) {
        if (!convert_root(PyTuple_GetItem(worlds->members, (Py_ssize_t)i), (void *)&worlds->parts[i]))
            return false;
        roots[i] = worlds->parts[i]->accel;
        worlds->far_off |= rk_has_origin(roots[i]);
    }
    return roots;
}

PyObject *join_worlds(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *roots;
    structure *worlds =
        PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &roots) ? new_structure(WORLDS) : NULL;
    if (!worlds)
        return NULL;
    worlds->members = Py_NewRef(roots);
    return keep_if(list_roots(worlds), worlds);
}

static bool list_models(structure *models, const rk_scene_desc *desc)
{
    models->count = desc->placement_count;
    const rk_accel **blases = make_table(models, models->count * sizeof(instance_model), models->count);
    for (size_t i = 0; blases && i < models->count; i++) {
        const rk_placement *placement = &desc->placements[i];
        instance_model *model = (instance_model *)models->memory.data + i;
        model->instance = (rk_instance){.id = placement->id,
                                        .mask = placement->mask & 0xFF,
                                        .hit_group = placement->hit_group,
                                        .flags = placement->flags};
        if (placement->mesh == RK_NONE)
            continue;
        PyObject *mesh = PyTuple_GetItem(models->members, placement->mesh);
        if (!mesh || !convert_mesh(mesh, (void *)&models->parts[i]))
            return false;
        blases[i] = models->parts[i]->accel;
        model->reach = blases[i]->reach;
        memcpy(model->centre, models->parts[i]->mesh.centre, sizeof model->centre);
    }
    return blases;
}

PyObject *model_instances(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *meshes, *placements;
    rk_scene_desc desc = {0};
    bool parsed = PyArg_ParseTuple(arguments, "O!S", &PyTuple_Type, &meshes, &placements) &&
                  take_placements(placements, &desc);
    structure *models = parsed ? new_structure(MODELS) : NULL;
    if (!models)
        return NULL;
    models->members = Py_NewRef(meshes);
    return keep_if(list_models(models, &desc), models);
}

typedef struct {
    placing_launch placing;
    rk_context *ctx;
    rk_build_inputs inputs;
    char *scratch;
    uint64_t scratch_size; /* for one build */
    uint64_t kept_size, passing_size;
} world_builder;

/* The roots and TLASes are kept. The instances and `scratch_count` builds' scratch memory are not. */
static rk_status measure_worlds(world_builder *builder, uint64_t scratch_count)
{
    placing_launch *placing = &builder->placing;
    builder->inputs = (rk_build_inputs){.type = RK_TLAS, .count = (uint32_t)placing->instance_count};
    rk_prebuild_info sizes;
    RK_TRY(rk_get_prebuild_info(builder->ctx, &builder->inputs, &sizes));
    placing->tlas_size = rk_align_up(sizes.result_size, RK_ALIGNMENT);
    builder->scratch_size = rk_align_up(sizes.scratch_size, RK_ALIGNMENT);
    builder->kept_size = placing->world_count * (placing->tlas_size + sizeof(void *));
    builder->passing_size = scratch_count * builder->scratch_size +
                            placing->world_count * placing->instance_count * sizeof(rk_instance);
    return RK_OK;
}

static void lay_out_worlds(world_builder *builder, char *kept, char *passing)
{
    placing_launch *placing = &builder->placing;
    placing->tlases = kept;
    placing->roots = (const rk_accel **)(kept + builder->kept_size) - placing->world_count;
    builder->scratch = passing;
    placing->instances =
        (rk_instance *)(passing + builder->passing_size) - placing->world_count * placing->instance_count;
}

static rk_build_desc describe_build(const world_builder *builder, uint64_t world, uint64_t scratch)
{
    const placing_launch *placing = &builder->placing;
    rk_build_desc desc = {
        .inputs = builder->inputs,
        .result = {placing->tlases + world * placing->tlas_size, placing->tlas_size},
        .scratch = {builder->scratch + scratch * builder->scratch_size, builder->scratch_size}};
    desc.inputs.instances = placing->instances + world * placing->instance_count;
    return desc;
}

static rk_status build_world(void *argument, size_t world, uint32_t worker)
{
    const world_builder *builder = argument;
    const placing_launch *placing = &builder->placing;
    for (uint64_t i = 0; i < placing->instance_count; i++)
        placing->instances[world * placing->instance_count + i] = place_instance(placing, world, i);
    rk_build_desc desc = describe_build(builder, world, worker);
    placing->roots[world] = desc.result.data;
    rk_status status = rk_build_one(
        builder->ctx, &desc, (rk_build_options){.threads = 1, .quiet = true, .origin = placing->origin});
    return status == RK_OK ? RK_OK : RK_FAIL(status, "transforms[%zu]: %s", world, rk_last_error());
}

static rk_status build_on_host(world_builder *builder, structure *worlds)
{
    uint64_t count = builder->placing.world_count;
    RK_TRY(measure_worlds(builder, RK_MIN(count, rk_context_threads(builder->ctx))));
    worlds->memory = (rk_buffer){rk_allocate(builder->ctx, builder->kept_size), builder->kept_size};
    char *passing = worlds->memory.data ? rk_allocate(builder->ctx, builder->passing_size) : NULL;
    if (!passing)
        return RK_OUT_OF_MEMORY;
    lay_out_worlds(builder, worlds->memory.data, passing);
    rk_status status =
        rk_parallel_for(builder->ctx, (rk_loop){.count = count, .stage = "build"}, build_world, builder);
    rk_release(builder->ctx, passing);
    return status;
}

static rk_status queue_builds(device *gpu, world_builder *builder, structure *models)
{
    placing_launch *placing = &builder->placing;
    RK_TRY(locate_on_device(gpu, models, (const void **)&placing->models));
    RK_TRY(launch_kernel(gpu, PLACE_INSTANCES, placing->world_count * placing->instance_count, placing));
    rk_build_desc *descs = rk_allocate(gpu->ctx, placing->world_count * sizeof *descs);
    if (!descs)
        return RK_OUT_OF_MEMORY;
    for (uint64_t world = 0; world < placing->world_count; world++)
        descs[world] = describe_build(builder, world, world);
    rk_status status = rk_build_many(gpu->ctx, descs, placing->world_count);
    rk_release(gpu->ctx, descs);
    return status == RK_OK ? launch_kernel(gpu, FINISH_WORLDS, placing->world_count, placing) : status;
}

static bool build_on_device(const array_library *library, world_builder *builder, structure *models,
                            structure *worlds)
{
    device *gpu = find_device(library->device);
    if (!gpu)
        return false;
    builder->ctx = gpu->ctx;
    array kept, passing;
    if (!succeeded(measure_worlds(builder, builder->placing.world_count)) ||
        !open_new_memory(library, builder->kept_size, &kept))
        return false;
    worlds->device_memory = kept.owner;
    worlds->device = library->device;
    if (!open_new_memory(library, builder->passing_size, &passing))
        return false;
    lay_out_worlds(builder, kept.data, passing.data);
    released_gil call;
    begin_call(&call);
    rk_status status = enter_device(gpu, library->stream);
    if (status == RK_OK)
        status = queue_builds(gpu, builder, models);
    bool queued =
        end_call(&call, leave_device(gpu, status == RK_OK && library->waits ? wait_for_stream(gpu) : status));
    close_array(&passing);
    return queued;
}

static bool build_worlds(const array_library *library, const array *transforms, world_builder *builder,
                         structure *worlds)
{
    structure *models = (structure *)worlds->members;
    const Py_ssize_t *shape = transforms->shape, *strides = transforms->strides;
    if (transforms->axis_count != 4 || shape[0] < 1 || shape[0] > MOST_WORLDS ||
        (size_t)shape[1] != models->count || (shape[2] != 3 && shape[2] != 4) || shape[3] != 4)
        return refuse_shape("transforms", transforms,
                            "it must have shape (1 to 2**24 worlds, the scene's instances, 3 or 4, 4)");
    if (!check_last_rows("transforms", transforms))
        return false;
    placing_launch *placing = &builder->placing;
    placing->transforms = (column){.type = transforms->type,
                                   .data = transforms->data,
                                   .strides = {strides[0], strides[1]},
                                   .row_stride = strides[2],
                                   .number_stride = strides[3]};
    placing->world_count = worlds->count = shape[0];
    placing->instance_count = models->count;
    placing->models = models->memory.data;
    worlds->far_off = !rk_is_origin(placing->origin);
    bool made;
    if (library->device == ON_HOST) {
        builder->ctx = current_context();
        released_gil call;
        begin_call(&call);
        made = end_call(&call, build_on_host(builder, worlds));
    } else {
        made = build_on_device(library, builder, models, worlds);
    }
    worlds->roots = placing->roots;
    return made;
}

PyObject *place_worlds(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    array_library library;
    PyObject *models, *object;
    world_builder builder = {0};
    double *origin = builder.placing.origin;
    array transforms;
    if (!PyArg_ParseTuple(arguments, "O&O(ddd)O", convert_library, &library, &models, &origin[0], &origin[1],
                          &origin[2], &object) ||
        !as_structure(models, MODELS) || !open_input(&library, "transforms", object, &transforms))
        return NULL;
    structure *worlds = new_structure(WORLDS);
    if (worlds)
        worlds->members = Py_NewRef(models);
    PyObject *made = worlds ? keep_if(build_worlds(&library, &transforms, &builder, worlds), worlds) : NULL;
    close_array(&transforms);
    return made;
}
