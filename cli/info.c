#include "cli/json.h"
#include "cli/load.h"
#include "cli/options.h"
#include "cli/survey.h"
#include "cli/terminal.h"

enum { PART_NODES, PART_LEAVES, PART_SUB_BOXES, PART_TLAS, PART_DIRECTORY, PART_OTHER, PART_COUNT };

static const struct {
    const char *key, *label;
} parts[PART_COUNT] = {{"nodes", "nodes"},    {"leaves", "leaves"},       {"sub_boxes", "boxes for GPUs"},
                       {"tlas", "top level"}, {"directory", "directory"}, {"other", "tables, padding"}};

typedef struct {
    rk_scene_info scene;
    rk_statistics tlas;
    uint64_t part_bytes[PART_COUNT];
    uint64_t geometries, inactive, split_copies;
    uint32_t depth;  /* of the deepest BLAS */
    double sah_cost; /* the BLASes' mean, weighted by their primitives */
} summary;

static rk_status describe_mesh(const session *self, uint32_t index, rk_mesh_info *mesh, rk_statistics *blas)
{
    RK_TRY(rk_scene_get_mesh(self->scene, index, mesh));
    return rk_get_statistics(self->ctx, mesh->blas, blas);
}

static rk_status summarize(const session *self, summary *all)
{
    RK_TRY(rk_scene_get_info(self->scene, &all->scene));
    RK_TRY(tighten_bounds(self, &all->scene));
    RK_TRY(rk_get_statistics(self->ctx, rk_scene_root(self->scene), &all->tlas));
    double primitives = (double)RK_MAX(all->scene.triangles + all->scene.boxes, 1);
    for (uint32_t i = 0; i < all->scene.mesh_count; i++) {
        rk_mesh_info mesh;
        rk_statistics blas;
        RK_TRY(describe_mesh(self, i, &mesh, &blas));
        all->part_bytes[PART_NODES] += blas.node_bytes;
        all->part_bytes[PART_LEAVES] += blas.leaf_bytes;
        all->part_bytes[PART_SUB_BOXES] += blas.sub_box_bytes;
        all->geometries += mesh.geometry_count;
        all->inactive += blas.item_count - blas.active_count;
        all->split_copies += blas.stored_count - blas.active_count;
        all->depth = RK_MAX(all->depth, blas.depth);
        all->sah_cost += blas.sah_cost * (blas.item_count / primitives);
    }
    all->part_bytes[PART_TLAS] = all->scene.tlas_bytes;
    all->part_bytes[PART_DIRECTORY] = all->scene.directory_bytes;
    all->part_bytes[PART_OTHER] = all->scene.unpacked_bytes;
    for (int part = 0; part < PART_OTHER; part++)
        all->part_bytes[PART_OTHER] -= all->part_bytes[part];
    return RK_OK;
}

static const char *quality_of(uint32_t flags)
{
    return flags & RK_BUILD_PREFER_FAST_TRACE   ? "best"
           : flags & RK_BUILD_PREFER_FAST_BUILD ? "fast"
                                                : "default";
}

static bool has_bounds(const rk_scene_info *scene)
{
    return scene->min[0] <= scene->max[0];
}

static json_t *summary_to_json(const summary *all)
{
    static const char *const forms[] = {"none", "cpu", "gpu"};
    const rk_scene_info *scene = &all->scene;
    json_t *sizes = json_object();
    for (int part = 0; part < PART_COUNT; part++)
        json_object_set_new(sizes, parts[part].key, json_integer((json_int_t)all->part_bytes[part]));
    json_t *bounds = has_bounds(scene) ? json_pack("{so so}", "min", vector_to_json(scene->min), "max",
                                                   vector_to_json(scene->max))
                                       : json_null();
    return json_pack(
        "{sI sI sI sI sI si si sI sI ss sI so so so si sf si sf}", "triangles", (json_int_t)scene->triangles,
        "instanced_triangles", (json_int_t)scene->instanced_triangles, "boxes", (json_int_t)scene->boxes,
        "inactive", (json_int_t)all->inactive, "split_copies", (json_int_t)all->split_copies, "instances",
        scene->instance_count, "meshes", scene->mesh_count, "geometries", (json_int_t)all->geometries,
        "bytes", (json_int_t)scene->bytes, "compression", forms[scene->form], "unpacked_bytes",
        (json_int_t)scene->unpacked_bytes, "bytes_by_part", sizes, "bounds", bounds, "origin",
        vector_to_json(scene->origin), "depth", all->depth, "sah_cost", all->sah_cost, "tlas_depth",
        all->tlas.depth, "tlas_sah_cost", all->tlas.sah_cost);
}

static rk_status list_meshes_in_json(const session *self, uint32_t count, json_t *rows)
{
    for (uint32_t i = 0; i < count; i++) {
        rk_mesh_info mesh;
        rk_statistics blas;
        RK_TRY(describe_mesh(self, i, &mesh, &blas));
        json_t *row = json_pack("{so si si sI sI si sf ss sb}", "name", name_to_json(mesh.name), "primitives",
                                mesh.primitive_count, "geometries", mesh.geometry_count, "offset",
                                (json_int_t)mesh.offset, "bytes", (json_int_t)mesh.size, "depth", blas.depth,
                                "sah_cost", blas.sah_cost, "quality", quality_of(blas.build_flags),
                                "updatable", blas.build_flags & RK_BUILD_ALLOW_UPDATE);
        if (json_array_append_new(rows, row) != 0)
            return RK_FAIL(RK_OUT_OF_MEMORY, "out of memory for the JSON");
    }
    return RK_OK;
}

static rk_status print_as_json(const session *self, const summary *all, bool lists_meshes)
{
    json_t *whole = summary_to_json(all);
    rk_status status = RK_OK;
    if (lists_meshes) {
        json_object_set_new(whole, "mesh_list", json_array());
        status = list_meshes_in_json(self, all->scene.mesh_count, json_object_get(whole, "mesh_list"));
    }
    if (status == RK_OK)
        return print_json(whole);
    json_decref(whole);
    return status;
}

static void print_count(const char *label, uint64_t count)
{
    printf("%-19s%s\n", label, with_commas(count).text);
}

static void print_vector(const char *label, const double xyz[3])
{
    printf("%-19s%.9g, %.9g, %.9g\n", label, xyz[0], xyz[1], xyz[2]);
}

static void print_size(const char *label, uint64_t bytes, const rk_scene_info *scene)
{
    printf("%-19s%-10s", label, in_bytes(bytes).text);
    if (scene->triangles)
        printf("%6.1f bytes a triangle", (double)bytes / (double)scene->triangles);
    putchar('\n');
}

static void print_summary(const summary *all)
{
    const rk_scene_info *scene = &all->scene;
    print_count("triangles", scene->triangles);
    if (scene->instanced_triangles != scene->triangles)
        print_count("  with instancing", scene->instanced_triangles);
    if (all->inactive)
        print_count("  inactive (NaN)", all->inactive);
    if (all->split_copies)
        print_count("  split copies", all->split_copies);
    if (scene->boxes)
        print_count("procedural boxes", scene->boxes);
    print_count("geometries", all->geometries);
    print_count("meshes", scene->mesh_count);
    print_count("instances", scene->instance_count);
    if (scene->form != RK_COMPRESS_NONE)
        print_size(scene->form == RK_COMPRESS_FOR_CPU ? "compressed for CPU" : "compressed for GPU",
                   scene->bytes, scene);
    print_size("size", scene->unpacked_bytes, scene);
    for (int part = 0; part < PART_COUNT; part++) {
        char label[32];
        snprintf(label, sizeof label, "  %s", parts[part].label);
        print_size(label, all->part_bytes[part], scene);
    }
    if (has_bounds(scene)) {
        print_vector("bounds from", scene->min);
        print_vector("bounds to", scene->max);
    }
    if (scene->origin[0] != 0 || scene->origin[1] != 0 || scene->origin[2] != 0)
        print_vector("origin", scene->origin);
    printf("%-19s%u in meshes, %u in the top level\n", "depth", all->depth, all->tlas.depth);
    printf("%-19s%.2f in meshes, %.2f in the top level\n", "SAH cost", all->sah_cost, all->tlas.sah_cost);
}

static rk_status print_meshes(const session *self, uint32_t count)
{
    printf("\n%6s %13s %10s %10s %5s %8s %-8s %s\n", "mesh", "primitives", "geometries", "size", "depth",
           "SAH cost", "quality", "name");
    for (uint32_t i = 0; i < count; i++) {
        rk_mesh_info mesh;
        rk_statistics blas;
        RK_TRY(describe_mesh(self, i, &mesh, &blas));
        printf("%6u %13s %10u %10s %5u %8.2f %-8s ", i, with_commas(mesh.primitive_count).text,
               mesh.geometry_count, in_bytes(mesh.size).text, blas.depth, blas.sah_cost,
               quality_of(blas.build_flags));
        print_foreign_text(stdout, mesh.name);
        putchar('\n');
    }
    return RK_OK;
}

static rk_status run(session *self)
{
    bool json = false;
    bool lists_meshes = false;
    const option_spec options[] = {{"meshes", NULL, "also list each mesh", as_switch, &lists_meshes},
                                   {"json", NULL, "print JSON", as_switch, &json},
                                   {0}};
    RK_TRY(parse_options(self, options));
    RK_TRY(load_scene(self, only_file(self)));
    summary all = {0};
    RK_TRY(summarize(self, &all));
    if (json)
        return print_as_json(self, &all, lists_meshes);
    clear_progress();
    print_summary(&all);
    return lists_meshes ? print_meshes(self, all.scene.mesh_count) : RK_OK;
}

const command info_command = {.name = "info",
                              .arguments = "FILE [OPTIONS]",
                              .summary = "Show a scene's counts, sizes, bounds and tree quality",
                              .details =
                                  "FILE is a scene file, or a mesh file, which is built on the spot. The SAH "
                                  "cost is how many nodes and\n"
                                  "leaves a random ray through a tree's bounds enters; lower is faster.\n",
                              .run = run};
