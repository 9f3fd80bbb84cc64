/* The container of a glTF 2.0 file, as JSON or GLB, and what it requires of a reader. */
#include "import/gltf.h"
#include "import/uri.h"

enum {
    GLB_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 8,
    CHUNK_JSON = 0x4E4F534A,  /* "JSON" */
    CHUNK_BINARY = 0x004E4942 /* "BIN" */
};

#define DRACO "KHR_draco_mesh_compression"

static const char *const geometry_extensions[] = {"KHR_mesh_quantization", "EXT_mesh_gpu_instancing",
                                                  "EXT_meshopt_compression"};

static size_t load_word(const uint8_t *at)
{
    return load_bits(at, 4, false);
}

static rk_status split_glb(gltf_span whole, gltf_span *json, gltf_span *binary)
{
    if (whole.size < GLB_HEADER_SIZE)
        return RK_FAIL(RK_TRUNCATED, "the file ends at byte %zu, within its header", whole.size);
    if (load_word(whole.bytes + 4) != 2)
        return RK_FAIL(RK_VERSION_MISMATCH, "it is GLB version %zu; only 2 is read",
                       load_word(whole.bytes + 4));
    size_t size = load_word(whole.bytes + 8);
    if (size > whole.size)
        return RK_FAIL(RK_TRUNCATED, "the header claims %zu bytes, but the file has %zu", size, whole.size);
    *json = (gltf_span){0};
    for (size_t at = GLB_HEADER_SIZE; rk_fits(size, at, CHUNK_HEADER_SIZE, 1);) {
        gltf_span chunk = {.bytes = whole.bytes + at + CHUNK_HEADER_SIZE,
                           .size = load_word(whole.bytes + at)};
        if (!rk_fits(size, at + CHUNK_HEADER_SIZE, chunk.size, 1))
            return RK_FAIL(RK_TRUNCATED, "the chunk at byte %zu runs past the end of the file", at);
        size_t type = load_word(whole.bytes + at + 4);
        if (type == CHUNK_JSON && !json->bytes)
            *json = chunk;
        if (type == CHUNK_BINARY && !binary->bytes)
            *binary = chunk;
        at += CHUNK_HEADER_SIZE + chunk.size;
    }
    return json->bytes ? RK_OK : RK_FAIL(RK_BAD_FORMAT, "it has no JSON chunk");
}

static rk_status parse_json(gltf_span json, json_document *out)
{
    text in;
    RK_TRY(text_open(json.bytes, json.size, &in));
    while (in.end > in.at && in.end[-1] == 0) /* some exporters pad with zeros, not spaces */
        in.end--;
    return json_parse(in, out);
}

static bool is_understood(const char *extension)
{
    static const char *const only_for_looks[] = {"_materials_", "_texture_",   "_lights_", "_technique",
                                                 "_packing_",   "_animation_", "_xmp",     "_audio"};
    for (size_t i = 0; i < RK_COUNT_OF(geometry_extensions); i++)
        if (strcmp(extension, geometry_extensions[i]) == 0)
            return true;
    const char *after_vendor = extension + strcspn(extension, "_");
    for (size_t i = 0; i < RK_COUNT_OF(only_for_looks); i++)
        if (strncmp(after_vendor, only_for_looks[i], strlen(only_for_looks[i])) == 0)
            return true;
    return false;
}

static bool lists_extension(const json_value *root, const char *array, const char *extension)
{
    const json_value *names = json_member(root, array);
    for (size_t i = 0; i < json_item_count(names); i++)
        if (strcmp(json_string_or(json_item(names, i), ""), extension) == 0)
            return true;
    return false;
}

/* Assimp decodes Draco. It would misread our other extensions, and follow any URI. */
static rk_status read_with_draco(gltf *file)
{
    for (size_t i = 0; i < RK_COUNT_OF(geometry_extensions); i++)
        if (lists_extension(file->root, "extensionsUsed", geometry_extensions[i]))
            return RK_FAIL(RK_UNSUPPORTED, "it cannot be read together with %s", geometry_extensions[i]);
    for (size_t i = 0; i < gltf_count(file, "buffers"); i++) {
        const char *uri = gltf_string(json_item(json_member(file->root, "buffers"), i), "uri", NULL);
        if (uri)
            TRY_AT(open_uri(file->out->path, uri, &file->buffers[i]), "buffers[%zu]", i);
    }
    if (gltf_count(file, "skins"))
        RK_TRY(model_warn(file->out, "skins are left out of a file that is compressed with Draco"));
    return read_with_assimp(file->out, NULL, 0);
}

static rk_status check_requirements(const json_value *root)
{
    const char *version = gltf_string(json_member(root, "asset"), "version", "");
    if (version[0] != '2' || (version[1] && version[1] != '.'))
        return RK_FAIL(RK_VERSION_MISMATCH, "asset.version is \"%.20s\"; only glTF 2 is read", version);
    const char *least = gltf_string(json_member(root, "asset"), "minVersion", "2.0");
    if (strcmp(least, "2.0") != 0)
        return RK_FAIL(RK_VERSION_MISMATCH, "asset.minVersion is \"%.20s\"; only glTF 2.0 is read", least);
    const json_value *required = json_member(root, "extensionsRequired");
    for (size_t i = 0; i < json_item_count(required); i++) {
        const char *name = json_string_or(json_item(required, i), "with no name");
        if (!is_understood(name) && strcmp(name, DRACO) != 0)
            return RK_FAIL(RK_UNSUPPORTED, "it requires the extension %.100s, which is not supported", name);
    }
    return RK_OK;
}

static rk_status read_document(gltf *file)
{
    RK_TRY(check_requirements(file->root));
    model *out = file->out;
    file->buffers = model_allocate(out, gltf_count(file, "buffers"), sizeof *file->buffers);
    file->views = model_allocate(out, gltf_count(file, "bufferViews"), sizeof *file->views);
    file->reals = model_allocate(out, gltf_count(file, "accessors"), sizeof *file->reals);
    file->indices = model_allocate(out, gltf_count(file, "accessors"), sizeof *file->indices);
    file->nodes = model_allocate(out, gltf_count(file, "nodes"), sizeof *file->nodes);
    file->mesh_numbers = model_allocate(out, gltf_count(file, "meshes"), sizeof *file->mesh_numbers);
    if (!file->buffers || !file->views || !file->reals || !file->indices || !file->nodes ||
        !file->mesh_numbers)
        return RK_OUT_OF_MEMORY;
    if (!lists_extension(file->root, "extensionsRequired", DRACO))
        return gltf_place_scene(file);
    TRY_AT(read_with_draco(file), "%s", DRACO);
    return RK_OK;
}

rk_status read_gltf(model *out, const uint8_t *bytes, size_t size)
{
    gltf file = {.out = out};
    gltf_span json = {.bytes = bytes, .size = size};
    if (size >= 4 && memcmp(bytes, "glTF", 4) == 0)
        RK_TRY(split_glb(json, &json, &file.binary_chunk));
    json_document document = {0};
    rk_status status = parse_json(json, &document);
    file.root = document.root;
    if (status == RK_OK)
        status = read_document(&file);
    for (size_t i = 0; file.buffers && i < gltf_count(&file, "buffers"); i++)
        source_close(&file.buffers[i]);
    json_close(&document);
    return status;
}
