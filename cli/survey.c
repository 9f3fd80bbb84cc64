#include "cli/survey.h"

#include <stdlib.h>

enum { MOST_REGIONS = 1 << 18, FEW_REGIONS = 64, OUTLIERS = SURVEY_POINTS / 50 };

static region region_between(vector low, vector high)
{
    vector half = scaled(from_to(low, high), 0.5);
    return (region){.centre = moved(low, half, 1), .half = half};
}

static region region_in_world(const rk_box *box, const rk_placement *place)
{
    region local = region_between(widened(box->min), widened(box->max));
    region made = {0};
    for (int axis = 0; axis < 3; axis++) {
        const double *row = place->transform[axis];
        made.centre.at[axis] = dot(vector_of(row), local.centre) + row[3];
        made.half.at[axis] = dot((vector){{fabs(row[0]), fabs(row[1]), fabs(row[2])}}, local.half);
    }
    return made;
}

/* Sets *is_empty for an instance that holds nothing. */
static rk_status get_instance(const session *self, uint32_t index, rk_placement *place, rk_mesh_info *mesh,
                              bool *is_empty)
{
    *is_empty = true;
    RK_TRY(rk_scene_get_placement(self->scene, index, place));
    if (place->mesh == RK_NONE)
        return RK_OK;
    RK_TRY(rk_scene_get_mesh(self->scene, place->mesh, mesh));
    *is_empty = mesh->bounds.min[0] > mesh->bounds.max[0];
    return RK_OK;
}

rk_status tighten_bounds(const session *self, rk_scene_info *scene)
{
    for (int axis = 0; axis < 3; axis++) {
        scene->min[axis] = INFINITY;
        scene->max[axis] = -INFINITY;
    }
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        rk_placement place;
        rk_mesh_info mesh;
        bool is_empty;
        RK_TRY(get_instance(self, i, &place, &mesh, &is_empty));
        if (is_empty)
            continue;
        region held = region_in_world(&mesh.bounds, &place);
        for (int axis = 0; axis < 3; axis++) {
            scene->min[axis] = fmin(scene->min[axis], held.centre.at[axis] - held.half.at[axis]);
            scene->max[axis] = fmax(scene->max[axis], held.centre.at[axis] + held.half.at[axis]);
        }
    }
    return RK_OK;
}

/* Cuts the instance's tree as deep as its share of the regions allows. */
static rk_status add_instance(const session *self, uint32_t index, const rk_scene_info *scene, list *boxes,
                              survey *out)
{
    rk_placement place;
    rk_mesh_info mesh;
    bool is_empty;
    RK_TRY(get_instance(self, index, &place, &mesh, &is_empty));
    if (is_empty)
        return RK_OK;
    double share = MOST_REGIONS * (double)mesh.primitive_count /
                   (double)(scene->instanced_triangles + scene->instanced_boxes);
    uint32_t depth = 0;
    size_t count = 1;
    for (; 8.0 * (double)count <= share; count *= 8)
        depth++;
    RK_TRY(list_reserve(boxes, count * sizeof(rk_box)));
    RK_TRY(rk_get_tree_boxes(self->ctx, mesh.blas, depth, boxes->data, count, &count));
    for (size_t i = 0; i < count; i++) {
        region next = region_in_world((const rk_box *)boxes->data + i, &place);
        next.triangles = (double)mesh.primitive_count / (double)count;
        RK_TRY(list_append(&out->regions, &next, sizeof next));
        out->bounds.triangles += next.triangles;
    }
    return RK_OK;
}

static void pick_points(survey *out)
{
    const region *at = out->regions.data;
    const region *last = at + LIST_COUNT(out->regions, region) - 1;
    double passed = at->triangles;
    for (size_t i = 0; i < SURVEY_POINTS; i++) {
        while (at < last && passed < ((double)i + 0.5) / SURVEY_POINTS * out->bounds.triangles)
            passed += (++at)->triangles;
        out->points[i] = at->centre;
    }
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void find_core(survey *out)
{
    vector low;
    vector high;
    for (int axis = 0; axis < 3; axis++) {
        double sorted[SURVEY_POINTS];
        for (size_t i = 0; i < SURVEY_POINTS; i++)
            sorted[i] = out->points[i].at[axis];
        qsort(sorted, SURVEY_POINTS, sizeof *sorted, compare_doubles);
        low.at[axis] = sorted[OUTLIERS];
        high.at[axis] = sorted[SURVEY_POINTS - 1 - OUTLIERS];
        out->median.at[axis] = sorted[SURVEY_POINTS / 2];
    }
    bool has_detail = LIST_COUNT(out->regions, region) >= FEW_REGIONS && length_of(from_to(low, high)) > 0;
    out->core = has_detail ? region_between(low, high) : out->bounds;
}

rk_status survey_scene(const session *self, survey *out)
{
    rk_scene_info scene;
    RK_TRY(rk_scene_get_info(self->scene, &scene));
    RK_TRY(tighten_bounds(self, &scene));
    out->bounds = region_between(vector_of(scene.min), vector_of(scene.max));
    list boxes = {0};
    rk_status status = RK_OK;
    for (uint32_t i = 0; status == RK_OK && i < scene.instance_count; i++)
        status = add_instance(self, i, &scene, &boxes, out);
    list_free(&boxes);
    if (status != RK_OK || !out->regions.size)
        return status;
    pick_points(out);
    find_core(out);
    return RK_OK;
}
