#include "import/mtl.h"

#include "base/files.h"
#include "import/source.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    word name;
    double dissolve; /* NaN if it is not given */
    double transparency;
    bool has_alpha_map;
} material;

static int compare_words(const void *left, const void *right)
{
    const word *a = left;
    const word *b = right;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->at, b->at, a->length);
}

/* Exporters disagree on which way "Tr" runs, so "d" decides where there is one. */
static bool is_see_through(const material *found)
{
    return found->has_alpha_map || (isnan(found->dissolve) ? found->transparency > 0 : found->dissolve < 1);
}

static rk_status note_if_see_through(model *out, const material *found, list *names)
{
    if (!found->name.at || !is_see_through(found))
        return RK_OK;
    char *copy = model_allocate(out, found->name.length, 1);
    if (!copy)
        return RK_OUT_OF_MEMORY;
    word name = {memcpy(copy, found->name.at, found->name.length), found->name.length};
    return list_append(names, &name, sizeof name);
}

/* The number may follow an option, as in "d -halo 0.5". */
static rk_status read_factor(text *in, double *out)
{
    text rest = *in;
    if (word_is(text_word(&rest), "-halo"))
        *in = rest;
    return text_real(in, out);
}

rk_status find_see_through_materials(model *out, const uint8_t *bytes, size_t size, list *names)
{
    text in;
    RK_TRY(text_open(bytes, size, &in));
    in.has_comments = true;
    material current = {0};
    for (; text_has_more(&in); text_skip_line(&in)) {
        word keyword = text_word(&in);
        if (word_is(keyword, "newmtl")) {
            RK_TRY(note_if_see_through(out, &current, names));
            current = (material){.name = text_rest_of_line(&in), .dissolve = NAN};
        } else if (word_is(keyword, "d")) {
            RK_TRY(read_factor(&in, &current.dissolve));
        } else if (word_is(keyword, "tr")) {
            RK_TRY(read_factor(&in, &current.transparency));
        } else if (word_is(keyword, "map_d")) {
            current.has_alpha_map = true;
        }
    }
    return note_if_see_through(out, &current, names);
}

static rk_status read_library(model *out, word name, list *names)
{
    char path[RK_PATH_SIZE];
    snprintf(path, sizeof path, "%.*s", (int)RK_MIN(name.length, sizeof path - 1), name.at);
    for (char *slash = strchr(path, '\\'); slash; slash = strchr(slash, '\\'))
        *slash = '/';
    source file;
    rk_status status = source_open_beside(out->path, path, &file);
    if (status != RK_OK)
        return status;
    status = find_see_through_materials(out, file.bytes, file.size, names);
    source_close(&file);
    TRY_AT(status, "%.200s", path);
    return RK_OK;
}

/* A line names several files, or one with spaces in its name. So a name runs to a word that ends in .mtl. */
static rk_status read_libraries_of_line(model *out, word line, list *names)
{
    text in = {.start = line.at, .at = line.at, .end = line.at + line.length};
    while (text_line_has_more(&in)) {
        const char *start = in.at;
        word last = text_word(&in);
        while (in.at < in.end && (last.length < 4 || !word_is((word){in.at - 4, 4}, ".mtl")))
            last = text_word(&in);
        rk_status status = read_library(out, (word){start, (size_t)(in.at - start)}, names);
        if (status == RK_OUT_OF_MEMORY)
            return status;
        if (status != RK_OK)
            RK_TRY(model_warn(out, "materials are taken as opaque: %s", rk_last_error()));
    }
    return RK_OK;
}

static rk_status read_libraries(model *out, list *libraries, list *names)
{
    word *lines = libraries->data;
    size_t count = LIST_COUNT(*libraries, word);
    qsort(lines, count, sizeof *lines, compare_words);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_words(&lines[i - 1], &lines[i]) != 0)
            RK_TRY(read_libraries_of_line(out, lines[i], names));
    return RK_OK;
}

static rk_status find_changes(surface *mesh, const list *uses, list *names)
{
    size_t name_count = LIST_COUNT(*names, word);
    qsort(names->data, name_count, sizeof(word), compare_words);
    const material_use *use = uses->data;
    size_t use_count = LIST_COUNT(*uses, material_use);
    bool was_see_through = false;
    for (size_t i = 0; i < use_count; i++) {
        if (i + 1 < use_count && use[i + 1].first_triangle == use[i].first_triangle)
            continue;
        bool see_through = bsearch(&use[i].material, names->data, name_count, sizeof(word), compare_words);
        if (see_through != was_see_through)
            RK_TRY(list_append(&mesh->changes, &use[i].first_triangle, sizeof(uint32_t)));
        was_see_through = see_through;
    }
    return RK_OK;
}

rk_status apply_materials(surface *mesh, list *libraries, const list *uses)
{
    if (!libraries->size || !uses->size)
        return RK_OK;
    list names = {0};
    rk_status status = read_libraries(mesh->out, libraries, &names);
    if (status == RK_OK && names.size)
        status = find_changes(mesh, uses, &names);
    list_free(&names);
    return status;
}
