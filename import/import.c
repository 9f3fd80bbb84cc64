#include "import/model.h"
#include "import/source.h"

#include <inttypes.h>
#include <stdlib.h>

static model_reader *reader_for(const char *path)
{
    static const struct {
        const char *extension;
        model_reader *read;
    } formats[] = {{".obj", read_obj}, {".ply", read_ply},   {".stl", read_stl},
                   {".off", read_off}, {".gltf", read_gltf}, {".glb", read_gltf}};
    for (size_t i = 0; i < RK_COUNT_OF(formats); i++)
        if (path_has_extension(path, formats[i].extension))
            return formats[i].read;
    static const char *const assimp_extensions[] = {".fbx", ".dae", ".zae", ".3ds", ".3mf", ".amf"};
    for (size_t i = 0; i < RK_COUNT_OF(assimp_extensions); i++)
        if (path_has_extension(path, assimp_extensions[i]))
            return read_with_assimp;
    return NULL;
}

bool import_knows_extension(const char *path)
{
    return reader_for(path) != NULL;
}

static bool has_triangles(const rk_scene_desc *scene)
{
    for (uint32_t m = 0; m < scene->mesh_count; m++)
        for (uint32_t g = 0; g < scene->meshes[m].geometry_count; g++)
            if (import_triangle_count(&scene->meshes[m].geometries[g].triangles))
                return true;
    return false;
}

static rk_status finish(model *out)
{
    if (out->non_surfaces)
        RK_TRY(model_warn(out, "points, lines and curves are left out (%" PRIu64 " of them)",
                          out->non_surfaces));
    RK_TRY(list_append(&out->warnings, "", 1));
    const char *warnings = out->warnings.data;
    out->result.warnings = warnings;
    out->result.scene =
        (rk_scene_desc){.meshes = out->meshes.data,
                        .mesh_count = (uint32_t)LIST_COUNT(out->meshes, rk_mesh),
                        .placements = out->placements.data,
                        .placement_count = (uint32_t)LIST_COUNT(out->placements, rk_placement)};
    if (has_triangles(&out->result.scene))
        return RK_OK;
    return RK_FAIL(RK_BAD_GEOMETRY, "the file has no triangles%s%.*s", *warnings ? "; " : "",
                   (int)strcspn(warnings, "\n"), warnings);
}

static rk_status read_model(model *out, const void *bytes, size_t size)
{
    model_reader *read = reader_for(out->path);
    if (!read)
        return RK_FAIL(RK_UNRECOGNIZED, "the name does not end as a mesh file's does: .obj, .ply, .stl, "
                                        ".off, .gltf, .glb, .fbx, .dae, .zae, .3ds, .3mf or .amf");
    if (size == 0)
        return RK_FAIL(RK_TRUNCATED, "the file is empty, so it has no triangles");
    RK_TRY(read(out, bytes, size));
    return finish(out);
}

rk_status import_memory(const char *path, const void *bytes, size_t size, import_model **out)
{
    *out = NULL;
    model *made = calloc(1, sizeof *made);
    if (!made)
        return RK_FAIL(RK_OUT_OF_MEMORY, "%s: out of memory", path);
    made->path = path;
    made->input_size = size;
    rk_status status = read_model(made, bytes, size);
    if (status != RK_OK) {
        import_free(&made->result);
        return RK_FAIL(status, "%s: %s", path, rk_last_error());
    }
    *out = &made->result;
    return RK_OK;
}

rk_status import_file(const char *path, import_model **out)
{
    *out = NULL;
    source file;
    rk_status status = source_open(path, &file);
    if (status == RK_OK)
        status = import_memory(path, file.bytes, file.size, out);
    source_close(&file);
    return status;
}
