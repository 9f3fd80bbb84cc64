#include "cli/glb.h"

#include "cli/json.h"

#include <stdlib.h>

enum { GL_UNSIGNED_INT = 5125, GL_FLOAT = 5126, GL_ARRAY_BUFFER = 34962, GL_ELEMENT_ARRAY_BUFFER = 34963 };

static rk_status out_of_memory(void)
{
    return RK_FAIL(RK_OUT_OF_MEMORY, "out of memory for the GLB's JSON");
}

static rk_status check_size(uint64_t size)
{
    return size <= UINT32_MAX ? RK_OK
                              : RK_FAIL(RK_LIMIT, "the scene needs more than the 4 GiB that a GLB holds");
}

rk_status glb_begin(glb *file)
{
    *file = (glb){.root = json_pack("{s{ssss} si s[{}]}", "asset", "version", "2.0", "generator",
                                    "raykiln " RK_VERSION, "scene", 0, "scenes")};
    return file->root ? RK_OK : out_of_memory();
}

void glb_free(glb *file)
{
    json_decref(file->root);
    list_free(&file->binary);
}

/* glTF forbids empty arrays, so each is made with its first item. */
rk_status glb_append(json_t *parent, const char *array, json_t *item, int *index)
{
    if (!json_object_get(parent, array))
        json_object_set_new(parent, array, json_array());
    json_t *items = json_object_get(parent, array);
    if (index)
        *index = (int)json_array_size(items);
    return json_array_append_new(items, item) == 0 ? RK_OK : out_of_memory();
}

static rk_status add_view(glb *file, const void *data, size_t size, int target, int *view)
{
    size_t offset = file->binary.size;
    RK_TRY(check_size(offset + size));
    RK_TRY(list_append(&file->binary, data, size));
    return glb_append(file->root, "bufferViews",
                      json_pack("{si sI sI si}", "buffer", 0, "byteOffset", (json_int_t)offset, "byteLength",
                                (json_int_t)size, "target", target),
                      view);
}

rk_status glb_add_positions(glb *file, const float *xyz, size_t count, int *accessor)
{
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < 3 * count; i++) {
        low[i % 3] = RK_MIN(low[i % 3], xyz[i]);
        high[i % 3] = RK_MAX(high[i % 3], xyz[i]);
    }
    int view;
    RK_TRY(add_view(file, xyz, count * sizeof(float[3]), GL_ARRAY_BUFFER, &view));
    return glb_append(file->root, "accessors",
                      json_pack("{si si sI ss so so}", "bufferView", view, "componentType", GL_FLOAT, "count",
                                (json_int_t)count, "type", "VEC3", "min", vector_to_json(low), "max",
                                vector_to_json(high)),
                      accessor);
}

rk_status glb_add_indices(glb *file, const uint32_t *indices, size_t count, int *accessor)
{
    int view;
    RK_TRY(add_view(file, indices, count * sizeof *indices, GL_ELEMENT_ARRAY_BUFFER, &view));
    return glb_append(file->root, "accessors",
                      json_pack("{si si sI ss}", "bufferView", view, "componentType", GL_UNSIGNED_INT,
                                "count", (json_int_t)count, "type", "SCALAR"),
                      accessor);
}

static void write_label(FILE *stream, const char label[4])
{
    fwrite(label, 1, 4, stream);
}

static void write_word(FILE *stream, size_t value)
{
    uint32_t word = (uint32_t)value;
    fwrite(&word, sizeof word, 1, stream);
}

static rk_status write_chunks(FILE *stream, const char *json, const list *binary)
{
    size_t json_size = rk_align_up(strlen(json), 4);
    size_t size = 12 + 8 + json_size + (binary->size ? 8 + binary->size : 0);
    RK_TRY(check_size(size));
    write_label(stream, "glTF");
    write_word(stream, 2);
    write_word(stream, size);
    write_word(stream, json_size);
    write_label(stream, "JSON");
    fputs(json, stream);
    fwrite("   ", 1, json_size - strlen(json), stream);
    if (binary->size) {
        write_word(stream, binary->size);
        write_label(stream, "BIN");
        fwrite(binary->data, 1, binary->size, stream);
    }
    return RK_OK;
}

rk_status glb_write(FILE *stream, void *file)
{
    glb *whole = file;
    if (whole->binary.size)
        RK_TRY(glb_append(whole->root, "buffers",
                          json_pack("{sI}", "byteLength", (json_int_t)whole->binary.size), NULL));
    char *json = json_dumps(whole->root, JSON_COMPACT);
    rk_status status = json ? write_chunks(stream, json, &whole->binary) : out_of_memory();
    free(json);
    return status;
}
