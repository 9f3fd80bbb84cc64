/* Each node of the default scene that has a mesh becomes an instance, in depth-first order, or several with
 * EXT_mesh_gpu_instancing. Hierarchies may be deep, so the walk keeps its own stack. */
#include "import/gltf.h"

typedef rk_status node_visitor(gltf *file, const json_value *node, size_t index);

static const json_value *node_at(const gltf *file, size_t index)
{
    return json_item(json_member(file->root, "nodes"), index);
}

static rk_status adopt_children(gltf *file, size_t parent)
{
    const json_value *children = json_member(node_at(file, parent), "children");
    if (children && !json_is(children, JSON_KIND_ARRAY))
        return RK_FAIL(RK_BAD_FORMAT, "children must be an array");
    for (size_t i = 0; i < json_item_count(children); i++) {
        const json_value *node;
        size_t child;
        RK_TRY(gltf_follow(file, "nodes", json_item(children, i), &node, &child));
        if (file->nodes[child].parent != RK_NONE)
            return RK_FAIL(RK_BAD_FORMAT, "nodes[%zu] is already a child of nodes[%u]", child,
                           file->nodes[child].parent);
        file->nodes[child].parent = (uint32_t)parent;
    }
    return RK_OK;
}

/* No node has two parents, so below a node that is in no cycle the stack never holds one twice. */
static rk_status walk(gltf *file, size_t root, uint32_t *stack, node_visitor *visit)
{
    size_t height = 0;
    stack[height++] = (uint32_t)root;
    while (height) {
        size_t index = stack[--height];
        const json_value *node = node_at(file, index);
        TRY_AT(visit(file, node, index), "nodes[%zu]", index);
        const json_value *children = json_member(node, "children");
        for (size_t i = json_item_count(children); i-- > 0;)
            stack[height++] = (uint32_t)json_number_or(json_item(children, i), 0);
    }
    return RK_OK;
}

static rk_status read_local_transform(const json_value *node, affine *out)
{
    if (json_member(node, "matrix")) {
        double columns[16] = {0};
        RK_TRY(gltf_numbers(node, "matrix", columns, 16));
        *out = affine_from_columns(columns);
        return RK_OK;
    }
    double translation[3] = {0, 0, 0};
    double rotation[4] = {0, 0, 0, 1};
    double scale[3] = {1, 1, 1};
    RK_TRY(gltf_numbers(node, "translation", translation, 3));
    RK_TRY(gltf_numbers(node, "rotation", rotation, 4));
    RK_TRY(gltf_numbers(node, "scale", scale, 3));
    *out = affine_from_parts(translation, rotation, scale);
    return RK_OK;
}

static rk_status find_world_transform(gltf *file, const json_value *node, size_t index)
{
    gltf_node *state = &file->nodes[index];
    RK_TRY(read_local_transform(node, &state->world));
    if (state->parent != RK_NONE)
        state->world = affine_product(&file->nodes[state->parent].world, &state->world);
    state->has_world = true;
    return RK_OK;
}

static rk_status find_world_transforms(gltf *file, uint32_t *stack)
{
    size_t count = gltf_count(file, "nodes");
    for (size_t i = 0; i < count; i++)
        file->nodes[i].parent = RK_NONE;
    for (size_t i = 0; i < count; i++)
        TRY_AT(adopt_children(file, i), "nodes[%zu]", i);
    for (size_t i = 0; i < count; i++)
        if (file->nodes[i].parent == RK_NONE)
            RK_TRY(walk(file, i, stack, find_world_transform));
    for (size_t i = 0; i < count; i++)
        if (!file->nodes[i].has_world)
            return RK_FAIL(RK_BAD_FORMAT, "nodes[%zu] is in or under a cycle of nodes", i);
    return RK_OK;
}

static rk_status read_joints(gltf *file, const json_value *skin, gltf_pose *pose)
{
    const json_value *joints = json_member(skin, "joints");
    const json_value *reference = json_member(skin, "inverseBindMatrices");
    size_t count = json_item_count(joints);
    gltf_array inverses = {0};
    if (reference)
        RK_TRY(gltf_reals(file, reference, 16, &inverses));
    if (reference && inverses.count < count)
        return RK_FAIL(RK_BAD_FORMAT, "it has %u inverse bind matrices for %zu joints", inverses.count,
                       count);
    affine *matrices = model_allocate(file->out, count, sizeof *matrices);
    if (!matrices)
        return RK_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const json_value *node;
        size_t index;
        RK_TRY(gltf_follow(file, "nodes", json_item(joints, i), &node, &index));
        double columns[16];
        for (size_t k = 0; k < 16; k++)
            columns[k] = reference ? gltf_real(&inverses, i, k) : k % 5 == 0;
        affine inverse = affine_from_columns(columns);
        matrices[i] = affine_product(&file->nodes[index].world, &inverse);
    }
    pose->joints = matrices;
    pose->joint_count = count;
    return RK_OK;
}

/* Nodes share a mesh unless they give it a skin or weights of their own. */
static rk_status find_mesh(gltf *file, const json_value *node, uint32_t *number)
{
    const json_value *mesh;
    size_t index;
    RK_TRY(gltf_follow(file, "meshes", json_member(node, "mesh"), &mesh, &index));
    gltf_pose pose = {.weights = json_member(node, "weights")};
    if (json_member(node, "skin")) {
        const json_value *skin;
        size_t skin_index;
        RK_TRY(gltf_follow(file, "skins", json_member(node, "skin"), &skin, &skin_index));
        TRY_AT(read_joints(file, skin, &pose), "skins[%zu]", skin_index);
    }
    uint32_t own_number = 0;
    uint32_t *known = pose.weights || pose.joints ? &own_number : &file->mesh_numbers[index];
    if (!*known) {
        pose.weights = pose.weights ? pose.weights : json_member(mesh, "weights");
        TRY_AT(gltf_add_mesh(file, mesh, &pose), "meshes[%zu]", index);
        *known = (uint32_t)LIST_COUNT(file->out->meshes, rk_mesh);
    }
    *number = *known - 1;
    return RK_OK;
}

static rk_status add_instance(gltf *file, rk_placement placement, const affine *transform)
{
    memcpy(placement.transform, transform->m, sizeof placement.transform);
    return model_add_placement(file->out, &placement);
}

static rk_status add_gpu_instances(gltf *file, const json_value *attributes, rk_placement placement,
                                   const affine *world)
{
    static const char *const names[3] = {"TRANSLATION", "ROTATION", "SCALE"};
    gltf_array parts[3] = {0};
    const gltf_array *given = NULL;
    for (size_t p = 0; p < 3; p++) {
        const json_value *reference = json_member(attributes, names[p]);
        if (!reference)
            continue;
        TRY_AT(gltf_reals(file, reference, p == 1 ? 4 : 3, &parts[p]), "%s", names[p]);
        if (given && given->count != parts[p].count)
            return RK_FAIL(RK_BAD_FORMAT, "%s has %u elements, not %u", names[p], parts[p].count,
                           given->count);
        given = &parts[p];
    }
    for (size_t i = 0; i < (given ? given->count : 1); i++) {
        double values[3][4] = {{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}};
        for (size_t p = 0; p < 3; p++)
            for (size_t k = 0; k < parts[p].width; k++)
                values[p][k] = gltf_real(&parts[p], i, k);
        affine local = affine_from_parts(values[0], values[1], values[2]);
        affine transform = affine_product(world, &local);
        RK_TRY(add_instance(file, placement, &transform));
    }
    return RK_OK;
}

/* `raykiln decode` keeps the fields of an instance that glTF has no place for in the node's extras. */
static rk_status read_instance_fields(const json_value *node, rk_placement *placement)
{
    const json_value *fields = json_member(json_member(node, "extras"), "raykiln");
    static const char *const keys[] = {"id", "hit_group", "mask", "flags"};
    uint32_t *places[] = {&placement->id, &placement->hit_group, &placement->mask, &placement->flags};
    for (size_t i = 0; fields && i < RK_COUNT_OF(keys); i++) {
        size_t value = 0;
        RK_TRY(gltf_optional(fields, keys[i], &value));
        *places[i] = (uint32_t)RK_MIN(value, UINT32_MAX);
    }
    return RK_OK;
}

/* A skin's joints place its vertices in the world, so its node's transform does not count. */
static bool is_skinned(const gltf *file, const json_value *node)
{
    size_t index = (size_t)json_number_or(json_member(node, "mesh"), 0);
    const json_value *mesh = json_item(json_member(file->root, "meshes"), index);
    const json_value *primitive = json_item(json_member(mesh, "primitives"), 0);
    return json_member(node, "skin") && json_member(json_member(primitive, "attributes"), "JOINTS_0");
}

static rk_status place_node(gltf *file, const json_value *node, size_t index)
{
    if (file->nodes[index].is_placed)
        return RK_FAIL(RK_BAD_FORMAT, "it is in the scene twice");
    file->nodes[index].is_placed = true;
    if (!json_member(node, "mesh"))
        return RK_OK;
    rk_placement placement = {0};
    RK_TRY(find_mesh(file, node, &placement.mesh));
    RK_TRY(read_instance_fields(node, &placement));
    affine world = is_skinned(file, node) ? AFFINE_IDENTITY : file->nodes[index].world;
    const json_value *instancing = gltf_extension(node, "EXT_mesh_gpu_instancing");
    if (instancing)
        return add_gpu_instances(file, json_member(instancing, "attributes"), placement, &world);
    return add_instance(file, placement, &world);
}

static rk_status place_default_scene(gltf *file, uint32_t *stack)
{
    size_t index = 0;
    RK_TRY(gltf_optional(file->root, "scene", &index));
    const json_value *scene = json_item(json_member(file->root, "scenes"), index);
    if (!json_is(scene, JSON_KIND_OBJECT))
        return RK_FAIL(RK_BAD_INDEX, "there is no scenes[%zu]", index);
    const json_value *roots = json_member(scene, "nodes");
    for (size_t i = 0; i < json_item_count(roots); i++) {
        const json_value *node;
        size_t root;
        TRY_AT(gltf_follow(file, "nodes", json_item(roots, i), &node, &root), "scenes[%zu]", index);
        RK_TRY(walk(file, root, stack, place_node));
    }
    size_t left_out = 0;
    for (size_t i = 0; i < gltf_count(file, "nodes"); i++)
        left_out += !file->nodes[i].is_placed && json_member(node_at(file, i), "mesh");
    return left_out ? model_warn(file->out, "left out %zu nodes with meshes that are not in scene %zu",
                                 left_out, index)
                    : RK_OK;
}

/* A file with neither scenes nor nodes is a library of meshes. */
static rk_status place_each_mesh(gltf *file)
{
    for (size_t i = 0; i < gltf_count(file, "meshes"); i++) {
        const json_value *mesh = json_item(json_member(file->root, "meshes"), i);
        gltf_pose pose = {.weights = json_member(mesh, "weights")};
        TRY_AT(gltf_add_mesh(file, mesh, &pose), "meshes[%zu]", i);
        RK_TRY(add_instance(file, (rk_placement){.mesh = (uint32_t)i}, &AFFINE_IDENTITY));
    }
    return RK_OK;
}

rk_status gltf_place_scene(gltf *file)
{
    size_t count = gltf_count(file, "nodes");
    uint32_t *stack = model_allocate(file->out, count, sizeof *stack);
    if (!stack)
        return RK_OUT_OF_MEMORY;
    RK_TRY(find_world_transforms(file, stack));
    if (gltf_count(file, "scenes"))
        return place_default_scene(file, stack);
    for (size_t i = 0; i < count; i++)
        if (file->nodes[i].parent == RK_NONE)
            RK_TRY(walk(file, i, stack, place_node));
    return count ? RK_OK : place_each_mesh(file);
}
