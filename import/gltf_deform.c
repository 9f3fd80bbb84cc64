/* A primitive's positions with no animation playing: morph targets at their default weights, and then the
 * skin with its joints where their nodes are. */
#include "import/gltf.h"

#include <stdio.h>

static rk_status read_attribute(gltf *file, const json_value *attributes, const char *name, uint32_t width,
                                uint32_t count, gltf_array *out)
{
    TRY_AT(gltf_reals(file, json_member(attributes, name), width, out), "%s", name);
    if (out->count != count)
        return RK_FAIL(RK_BAD_FORMAT, "%s has %u elements for %u vertices", name, out->count, count);
    return RK_OK;
}

/* Accessors are shared, so changes go to a copy. */
static rk_status copy_as_doubles(gltf *file, gltf_array *positions, double (**copy)[3])
{
    if (*copy)
        return RK_OK;
    *copy = model_allocate(file->out, positions->count, sizeof **copy);
    if (!*copy)
        return RK_OUT_OF_MEMORY;
    for (size_t i = 0; i < positions->count; i++)
        for (size_t axis = 0; axis < 3; axis++)
            (*copy)[i][axis] = gltf_real(positions, i, axis);
    positions->values = *copy;
    positions->type = SCALAR_FLOAT64;
    return RK_OK;
}

static rk_status add_target(gltf *file, const json_value *target, double weight, uint32_t count,
                            double (*points)[3])
{
    gltf_array moves;
    RK_TRY(read_attribute(file, target, "POSITION", 3, count, &moves));
    for (size_t i = 0; i < count; i++)
        for (size_t axis = 0; axis < 3; axis++)
            points[i][axis] += weight * gltf_real(&moves, i, axis);
    return RK_OK;
}

static rk_status add_influences(const gltf_pose *pose, const gltf_array *joints, const gltf_array *weights,
                                const gltf_array *positions, double (*skinned)[3])
{
    for (size_t i = 0; i < positions->count; i++) {
        for (size_t slot = 0; slot < 4; slot++) {
            double weight = gltf_real(weights, i, slot);
            double joint = gltf_real(joints, i, slot);
            if (weight == 0)
                continue;
            if (!(joint >= 0 && joint < (double)pose->joint_count))
                return RK_FAIL(RK_BAD_INDEX, "vertex %zu has joint %g of %zu", i, joint, pose->joint_count);
            for (size_t axis = 0; axis < 3; axis++) {
                const double *row = pose->joints[(size_t)joint].m[axis];
                skinned[i][axis] +=
                    weight * (row[0] * gltf_real(positions, i, 0) + row[1] * gltf_real(positions, i, 1) +
                              row[2] * gltf_real(positions, i, 2) + row[3]);
            }
        }
    }
    return RK_OK;
}

static rk_status apply_skin(gltf *file, const json_value *attributes, const gltf_pose *pose,
                            gltf_array *positions)
{
    double(*skinned)[3] = model_allocate(file->out, positions->count, sizeof *skinned);
    if (!skinned)
        return RK_OUT_OF_MEMORY;
    for (unsigned set = 0;; set++) {
        char joints_name[24];
        char weights_name[24];
        snprintf(joints_name, sizeof joints_name, "JOINTS_%u", set);
        snprintf(weights_name, sizeof weights_name, "WEIGHTS_%u", set);
        if (!json_member(attributes, joints_name))
            break;
        gltf_array joints;
        gltf_array weights;
        RK_TRY(read_attribute(file, attributes, joints_name, 4, positions->count, &joints));
        RK_TRY(read_attribute(file, attributes, weights_name, 4, positions->count, &weights));
        RK_TRY(add_influences(pose, &joints, &weights, positions, skinned));
    }
    positions->values = skinned;
    positions->type = SCALAR_FLOAT64;
    return RK_OK;
}

rk_status gltf_deform(gltf *file, const json_value *primitive, const gltf_pose *pose, gltf_array *positions)
{
    double(*morphed)[3] = NULL;
    const json_value *targets = json_member(primitive, "targets");
    for (size_t i = 0; i < json_item_count(targets); i++) {
        const json_value *target = json_item(targets, i);
        double weight = json_number_or(json_item(pose->weights, i), 0);
        if (weight == 0 || !json_member(target, "POSITION"))
            continue;
        RK_TRY(copy_as_doubles(file, positions, &morphed));
        TRY_AT(add_target(file, target, weight, positions->count, morphed), "targets[%zu]", i);
    }
    const json_value *attributes = json_member(primitive, "attributes");
    if (pose->joints && json_member(attributes, "JOINTS_0"))
        return apply_skin(file, attributes, pose, positions);
    return RK_OK;
}
