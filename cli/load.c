#include "cli/load.h"

#include "base/tasks.h"
#include "cli/options.h"
#include "cli/output_checks.h"
#include "cli/terminal.h"
#include "format/layout.h"
#include "import/import.h"
#include "import/list.h"
#include "import/place.h"

typedef struct {
    const char *const *paths;
    size_t count;
    import_model **models;
    list meshes, placements;
} inputs;

static rk_status read_input(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    inputs *files = argument;
    return import_file(files->paths[index], &files->models[index]);
}

static void print_warnings(const char *path, const char *lines)
{
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        print_message("warning: %s: %.*s", path, length, lines);
        lines += length + 1;
    }
}

static rk_status merge(inputs *files, const rk_scene_desc *part)
{
    uint32_t first_mesh = (uint32_t)LIST_COUNT(files->meshes, rk_mesh);
    if (LIST_COUNT(files->placements, rk_placement) + part->placement_count > RK_MAX_INSTANCES)
        return RK_FAIL(RK_LIMIT, "the inputs have more than %u instances", RK_MAX_INSTANCES);
    for (uint32_t i = 0; i < part->placement_count; i++) {
        rk_placement placement = part->placements[i];
        placement.mesh += first_mesh;
        RK_TRY(list_append(&files->placements, &placement, sizeof placement));
    }
    return list_append(&files->meshes, part->meshes, part->mesh_count * sizeof *part->meshes);
}

static rk_status warn_of_inactive_triangles(const session *self, const inputs *files)
{
    uint32_t next_mesh = 0;
    for (size_t i = 0; i < files->count; i++) {
        uint64_t inactive = 0;
        for (uint32_t left = files->models[i]->scene.mesh_count; left; left--) {
            rk_mesh_info mesh;
            RK_TRY(rk_scene_get_mesh(self->scene, next_mesh++, &mesh));
            rk_accel header;
            if (self->on_gpu)
                RK_TRY(rk_cuda_copy(self->ctx, &header, mesh.blas, sizeof header));
            else
                header = *mesh.blas;
            inactive += header.item_count - header.active_count;
        }
        if (inactive)
            print_message("warning: %s: triangles with NaN for an x are never hit (%s of them)",
                          files->paths[i], with_commas(inactive).text);
    }
    return RK_OK;
}

static rk_status read_and_build(session *self, inputs *files, rk_scene_desc desc, double *build_seconds)
{
    RK_TRY(
        rk_parallel_for(self->ctx, (rk_loop){.count = files->count, .stage = "reading"}, read_input, files));
    for (size_t i = 0; i < files->count; i++) {
        print_warnings(files->paths[i], files->models[i]->warnings);
        RK_TRY(merge(files, &files->models[i]->scene));
    }
    desc.meshes = files->meshes.data;
    desc.mesh_count = (uint32_t)LIST_COUNT(files->meshes, rk_mesh);
    desc.placements = files->placements.data;
    desc.placement_count = (uint32_t)LIST_COUNT(files->placements, rk_placement);
    double start = seconds_now();
    TRY_AT(rk_scene_create(self->ctx, &desc, &self->scene), "cannot build %s",
           files->count == 1 ? files->paths[0] : "the scene");
    *build_seconds = seconds_now() - start;
    return warn_of_inactive_triangles(self, files);
}

rk_status build_scene(session *self, const char *const *paths, size_t count, rk_scene_desc settings,
                      double *build_seconds)
{
    size_t size = count * sizeof(import_model *);
    inputs files = {.paths = paths, .count = count, .models = rk_allocate(self->ctx, size)};
    if (!files.models)
        return RK_OUT_OF_MEMORY;
    memset(files.models, 0, size);
    rk_status status = read_and_build(self, &files, settings, build_seconds);
    for (size_t i = 0; i < count; i++)
        import_free(files.models[i]);
    rk_release(self->ctx, files.models);
    list_free(&files.meshes);
    list_free(&files.placements);
    return status;
}

rk_status load_scene(session *self, const char *path)
{
    double build_seconds;
    if (import_knows_extension(path))
        return build_scene(self, &path, 1, (rk_scene_desc){0}, &build_seconds);
    rk_status status = rk_scene_open(self->ctx, path, 0, &self->scene);
    if (status == RK_UNRECOGNIZED)
        rk_set_error("%s, nor named as a mesh file is ('raykiln bake --help' gives the formats)",
                     rk_last_error());
    return status;
}

rk_status load_table_and_scene(session *self, const char *path, const table_layout *layout,
                               const char *output, table *out)
{
    const char *scene = only_file(self);
    RK_TRY(check_output(self, output, OUTPUT_RESULTS, (const char *[]){scene, path}, 2));
    if (output && (import_knows_extension(output) || path_has_extension(output, ".rks")))
        usage_error(self, "%s writes CSV or .npy, so it will not write %s", self->command->name, output);
    RK_TRY(table_open(self->ctx, path, layout, out));
    if (*out->warning)
        print_message("warning: %s: %s", source_name(path), out->warning);
    if (!out->row_count)
        print_message("warning: %s has no rows of numbers", source_name(path));
    return load_scene(self, scene);
}
