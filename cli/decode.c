/* A scene back as a GLB. Mesh i is the file's mesh i and instance i its node i, and every geometry and
 * triangle keeps its place, so that baking it again gives the same ids. */
#include "cli/glb.h"
#include "cli/json.h"
#include "cli/load.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/output_checks.h"
#include "cli/terminal.h"

#include <meshoptimizer.h>

enum { MODE_LINES = 1, MODE_TRIANGLES = 4, MATERIAL_OPAQUE = 0, MATERIAL_NOT_OPAQUE = 1, MATERIAL_BOXES = 2 };

typedef struct {
    session *self;
    uint32_t box_depth; /* or RK_NONE */
    glb file;
    list corners; /* of the primitive in hand: xyz floats, not yet shared */
    list indices, vertices, boxes;
    int empty_mesh; /* for inactive instances; 0 until it is needed, and then its index + 1 */
} decoder;

/* Makes a primitive of job->corners, and empties them. */
static rk_status add_primitive(decoder *job, json_t *mesh, int mode, int material)
{
    size_t count = LIST_COUNT(job->corners, float[3]);
    job->corners.size = 0;
    if (!count) {
        /* glTF has no empty primitive, but readers pass over one with no positions. */
        int unused;
        RK_TRY(glb_add_positions(&job->file, (const float[9]){0}, 3, &unused));
        return glb_append(mesh, "primitives", json_pack("{s{si}}", "attributes", "_EMPTY", unused), NULL);
    }
    RK_TRY(list_reserve(&job->indices, count * sizeof(uint32_t)));
    RK_TRY(list_reserve(&job->vertices, count * sizeof(float[3])));
    size_t shared = meshopt_generateVertexRemap(job->indices.data, NULL, count, job->corners.data, count,
                                                sizeof(float[3]));
    meshopt_remapVertexBuffer(job->vertices.data, job->corners.data, count, sizeof(float[3]),
                              job->indices.data);
    int positions;
    int indices;
    RK_TRY(glb_add_positions(&job->file, job->vertices.data, shared, &positions));
    RK_TRY(glb_add_indices(&job->file, job->indices.data, count, &indices));
    return glb_append(mesh, "primitives",
                      json_pack("{s{si} si si si}", "attributes", "POSITION", positions, "indices", indices,
                                "mode", mode, "material", material),
                      NULL);
}

/* glTF has no NaN. An inactive triangle becomes a point, which is never hit either. */
static rk_status gather_triangles(decoder *job, const rk_triangles *triangles, const float point[3])
{
    for (size_t i = 0; i < triangles->vertex_count; i++) {
        const float *corner =
            (const float *)((const char *)triangles->vertices + i * triangles->vertex_stride);
        RK_TRY(list_append(&job->corners, isnan(corner[0]) ? point : corner, sizeof(float[3])));
    }
    return RK_OK;
}

static rk_status gather_edges(decoder *job, const rk_box *box)
{
    if (!(box->min[0] <= box->max[0]))
        return RK_OK;
    for (int edge = 0; edge < 12; edge++) {
        int along = edge / 4;
        float ends[2][3];
        for (int step = 0; step < 3; step++) {
            int axis = (along + step) % 3;
            bool is_high = step && (edge & step);
            ends[0][axis] = is_high ? box->max[axis] : box->min[axis];
            ends[1][axis] = is_high || !step ? box->max[axis] : box->min[axis];
        }
        RK_TRY(list_append(&job->corners, ends, sizeof ends));
    }
    return RK_OK;
}

static rk_status add_tree_boxes(decoder *job, json_t *mesh, const rk_accel *accel)
{
    size_t count;
    RK_TRY(rk_get_tree_boxes(job->self->ctx, accel, job->box_depth, NULL, 0, &count));
    RK_TRY(list_reserve(&job->boxes, count * sizeof(rk_box)));
    RK_TRY(rk_get_tree_boxes(job->self->ctx, accel, job->box_depth, job->boxes.data, count, &count));
    for (size_t i = 0; i < count; i++)
        RK_TRY(gather_edges(job, (const rk_box *)job->boxes.data + i));
    return add_primitive(job, mesh, MODE_LINES, MATERIAL_BOXES);
}

static rk_status add_geometry(decoder *job, json_t *mesh, const rk_geometry *geometry, const rk_box *bounds)
{
    int material = geometry->flags & RK_GEOMETRY_OPAQUE ? MATERIAL_OPAQUE : MATERIAL_NOT_OPAQUE;
    if (geometry->type == RK_GEOMETRY_TRIANGLES) {
        bool has_bounds = bounds->min[0] <= bounds->max[0];
        RK_TRY(gather_triangles(job, &geometry->triangles, has_bounds ? bounds->min : (const float[3]){0}));
        return add_primitive(job, mesh, MODE_TRIANGLES, material);
    }
    for (size_t i = 0; i < geometry->boxes.count; i++)
        RK_TRY(gather_edges(
            job, (const rk_box *)((const char *)geometry->boxes.boxes + i * geometry->boxes.stride)));
    return add_primitive(job, mesh, MODE_LINES, material);
}

static rk_status new_mesh(decoder *job, const char *name, json_t **mesh, int *index)
{
    *mesh = json_pack("{so}", "name", name_to_json(name));
    return glb_append(job->file.root, "meshes", *mesh, index);
}

static rk_status decode_into(decoder *job, const rk_mesh_info *info, rk_buffer decoded)
{
    RK_TRY(rk_copy(job->self->ctx, decoded, info->blas, 0, RK_COPY_DECODE_FOR_TOOLS));
    const rk_tools_header *header = decoded.data;
    const rk_geometry *geometries = (const rk_geometry *)(header + 1);
    json_t *mesh;
    RK_TRY(new_mesh(job, info->name, &mesh, NULL));
    for (uint32_t i = 0; i < header->count; i++)
        RK_TRY(add_geometry(job, mesh, &geometries[i], &info->bounds));
    if (job->box_depth != RK_NONE)
        return add_tree_boxes(job, mesh, info->blas);
    return header->count ? RK_OK : add_primitive(job, mesh, MODE_TRIANGLES, MATERIAL_OPAQUE);
}

static rk_status add_mesh(decoder *job, uint32_t index)
{
    rk_context *ctx = job->self->ctx;
    rk_mesh_info info;
    rk_buffer decoded;
    RK_TRY(rk_scene_get_mesh(job->self->scene, index, &info));
    RK_TRY(rk_emit_postbuild_info(ctx, RK_POSTBUILD_TOOLS, &info.blas, 1,
                                  (rk_buffer){&decoded.size, sizeof decoded.size}));
    decoded.data = rk_allocate(ctx, decoded.size);
    rk_status status = decoded.data ? decode_into(job, &info, decoded) : RK_OUT_OF_MEMORY;
    rk_release(ctx, decoded.data);
    return status;
}

static rk_status add_node(decoder *job, json_t *node)
{
    int index;
    RK_TRY(glb_append(job->file.root, "nodes", node, &index));
    json_t *scene = json_array_get(json_object_get(job->file.root, "scenes"), 0);
    return glb_append(scene, "nodes", json_integer(index), NULL);
}

static rk_status add_instance(decoder *job, uint32_t index)
{
    rk_placement place;
    RK_TRY(rk_scene_get_placement(job->self->scene, index, &place));
    if (place.mesh == RK_NONE) {
        if (!job->empty_mesh) {
            json_t *mesh;
            RK_TRY(new_mesh(job, "inactive", &mesh, &job->empty_mesh));
            RK_TRY(add_primitive(job, mesh, MODE_TRIANGLES, MATERIAL_OPAQUE));
            job->empty_mesh++;
        }
        return add_node(job, json_pack("{si}", "mesh", job->empty_mesh - 1));
    }
    json_t *matrix = json_array();
    for (int column = 0; column < 4; column++)
        for (int row = 0; row < 4; row++)
            json_array_append_new(matrix, json_real(row < 3 ? place.transform[row][column] : column == 3));
    bool is_plain = !place.id && !place.hit_group && !place.flags && (!place.mask || place.mask == 0xFF);
    json_t *extras = is_plain ? NULL
                              : json_pack("{s{si si si si}}", "raykiln", "id", place.id, "hit_group",
                                          place.hit_group, "mask", place.mask, "flags", place.flags);
    return add_node(job, json_pack("{si so so*}", "mesh", place.mesh, "matrix", matrix, "extras", extras));
}

static rk_status add_top_level_boxes(decoder *job, const double origin[3])
{
    json_t *mesh;
    int index;
    RK_TRY(new_mesh(job, "top-level boxes", &mesh, &index));
    RK_TRY(add_tree_boxes(job, mesh, rk_scene_root(job->self->scene)));
    return add_node(job, json_pack("{si so}", "mesh", index, "translation", vector_to_json(origin)));
}

static rk_status add_material(decoder *job, const char *name, const char *alpha_mode, double blue,
                              double alpha)
{
    return glb_append(job->file.root, "materials",
                      json_pack("{ss ss sb s{s[ffff] sf}}", "name", name, "alphaMode", alpha_mode,
                                "doubleSided", true, "pbrMetallicRoughness", "baseColorFactor", 0.8, 0.8,
                                blue, alpha, "metallicFactor", 0.0),
                      NULL);
}

static rk_status decode_scene(decoder *job, const char *output)
{
    rk_scene_info info;
    RK_TRY(rk_scene_get_info(job->self->scene, &info));
    RK_TRY(glb_begin(&job->file));
    RK_TRY(add_material(job, "opaque", "OPAQUE", 0.8, 1));
    RK_TRY(add_material(job, "not opaque", "BLEND", 0.8, 0.7));
    RK_TRY(add_material(job, "tree boxes", "OPAQUE", 0, 1));
    for (uint32_t i = 0; i < info.mesh_count; i++) {
        show_progress(NULL, "decoding", (double)i / info.mesh_count);
        RK_TRY(add_mesh(job, i));
    }
    for (uint32_t i = 0; i < info.instance_count; i++)
        RK_TRY(add_instance(job, i));
    if (job->box_depth != RK_NONE && info.instance_count > 1)
        RK_TRY(add_top_level_boxes(job, info.origin));
    if (info.boxes)
        print_message("warning: glTF has no procedural boxes, so %s are written as lines",
                      with_commas(info.boxes).text);
    return write_output(output, glb_write, &job->file);
}

static rk_status run(session *self)
{
    const char *output = NULL;
    decoder job = {.self = self, .box_depth = RK_NONE};
    const option_spec options[] = {{"output", "OUT.glb", "the file to write", as_path, &output},
                                   {"boxes", "DEPTH",
                                    "add the trees' boxes at this depth, as lines; 0 is the bounds", as_count,
                                    &job.box_depth},
                                   {0}};
    RK_TRY(parse_options(self, options));
    const char *path = only_file(self);
    RK_TRY(check_output(self, output, OUTPUT_MODEL, &path, 1));
    require_output(self, output, ".glb");
    RK_TRY(load_scene(self, path));
    rk_status status = decode_scene(&job, output);
    glb_free(&job.file);
    list_free(&job.corners);
    list_free(&job.indices);
    list_free(&job.vertices);
    list_free(&job.boxes);
    return status;
}

const command decode_command = {
    .name = "decode",
    .arguments = "FILE -o OUT.glb [OPTIONS]",
    .summary = "Get a scene's triangles and instances back, as GLB",
    .details = "The triangles are exact. Baking the GLB again gives the same hits and ids.\n",
    .run = run};
