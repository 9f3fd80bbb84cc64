/* Wavefront OBJ. Groups and objects share one geometry, so a primitive's id is its place in the file. */
#include "import/mtl.h"

#include <inttypes.h>

typedef struct {
    surface *mesh;
    text in;
    list libraries, material_uses;
    int64_t highest_index; /* a face may come before its vertices, so this is checked at the end */
    const char *highest_at;
    size_t unknown_count;
    const char *first_unknown_at;
} obj_reader;

static rk_status read_vertex(obj_reader *obj)
{
    double position[3];
    RK_TRY(text_point(&obj->in, position));
    return surface_add_vertex(obj->mesh, position);
}

static rk_status read_corner(obj_reader *obj)
{
    text *in = &obj->in;
    int64_t index = 0;
    const char *end = parse_integer(in->at, in->end, &index);
    if (end && end < in->end && *end == '/')
        while (end < in->end && *end >= '-' && *end <= '9')
            end++;
    RK_TRY(text_accept(in, end, "a vertex index"));
    if (index > obj->highest_index) {
        obj->highest_index = index;
        obj->highest_at = in->at;
    }
    if (index > 0)
        return surface_add_corner(obj->mesh, (uint32_t)(index - 1));
    int64_t count = (int64_t)surface_vertex_count(obj->mesh);
    if (index == 0)
        return TEXT_FAIL(in, "index 0 names no vertex, since indices count from 1");
    if (index < -count)
        return TEXT_FAIL(in, "index %" PRId64 " is before the first of %" PRId64 " vertices", index, count);
    return surface_add_corner(obj->mesh, (uint32_t)(count + index));
}

static rk_status read_face(obj_reader *obj)
{
    while (text_line_has_more(&obj->in))
        RK_TRY(read_corner(obj));
    return surface_end_face(obj->mesh);
}

static bool is_among(word keyword, const char *const *names)
{
    while (*names && !word_is(keyword, *names))
        names++;
    return *names != NULL;
}

/* A statement that starts with anything but a name may be a vertex in disguise, and to pass over one would
 * shift every later index. */
static rk_status note_unknown_statement(obj_reader *obj, word keyword)
{
    text before = obj->in;
    before.at = keyword.at;
    for (size_t i = 0; i < keyword.length; i++) {
        char c = keyword.at[i];
        if (!(c >= 'A' && c <= 'z') && !(i > 1 && c >= '0' && c <= '9'))
            return TEXT_EXPECTED(&before, "an OBJ statement");
    }
    if (obj->unknown_count++ == 0)
        obj->first_unknown_at = keyword.at;
    return RK_OK;
}

static rk_status read_rare_statement(obj_reader *obj, word keyword)
{
    static const char *const not_surfaces[] = {"l", "p", "curv", "curv2", "surf", NULL};
    static const char *const not_geometry[] = {
        "g",      "o",    "s",        "vp",       "mg",         "cstype",    "deg",
        "bmat",   "step", "parm",     "trim",     "hole",       "scrv",      "sp",
        "end",    "con",  "bevel",    "lod",      "ctech",      "stech",     "maplib",
        "usemap", "vc",   "c_interp", "d_interp", "shadow_obj", "trace_obj", NULL};
    if (word_is(keyword, "usemtl")) {
        material_use use = {text_rest_of_line(&obj->in), (uint32_t)surface_triangle_count(obj->mesh)};
        return list_append(&obj->material_uses, &use, sizeof use);
    }
    if (word_is(keyword, "mtllib")) {
        word names = text_rest_of_line(&obj->in);
        return list_append(&obj->libraries, &names, sizeof names);
    }
    if (is_among(keyword, not_surfaces))
        obj->mesh->out->non_surfaces++;
    else if (!is_among(keyword, not_geometry))
        return note_unknown_statement(obj, keyword);
    return RK_OK;
}

/* Passes over what is left of a statement, on all of its lines. */
static void end_statement(text *in)
{
    const char *at = in->at;
    while (at < in->end && !is_line_end(*at) && *at != '#') {
        size_t continuation = *at == '\\' ? text_continuation(in, at) : 0;
        at += continuation ? continuation : 1;
    }
    in->at = at;
}

static rk_status read_statements(obj_reader *obj)
{
    for (; text_has_more(&obj->in); end_statement(&obj->in)) {
        word keyword = text_word(&obj->in);
        if (word_is(keyword, "v"))
            RK_TRY(read_vertex(obj));
        else if (word_is(keyword, "f") || word_is(keyword, "fo"))
            RK_TRY(read_face(obj));
        else if (!word_is(keyword, "vn") && !word_is(keyword, "vt"))
            RK_TRY(read_rare_statement(obj, keyword));
    }
    return RK_OK;
}

static rk_status read_file(obj_reader *obj)
{
    RK_TRY(read_statements(obj));
    size_t vertex_count = surface_vertex_count(obj->mesh);
    if ((uint64_t)obj->highest_index > vertex_count) {
        obj->in.at = obj->highest_at;
        return TEXT_FAIL(&obj->in, "index %" PRId64 " is past the %zu vertices", obj->highest_index,
                         vertex_count);
    }
    if (obj->unknown_count) {
        obj->in.at = obj->first_unknown_at;
        RK_TRY(model_warn(obj->mesh->out, "left out %zu unknown statements, the first on line %zu",
                          obj->unknown_count, text_line_number(&obj->in)));
    }
    return apply_materials(obj->mesh, &obj->libraries, &obj->material_uses);
}

static rk_status fill(surface *mesh, const uint8_t *bytes, size_t size)
{
    obj_reader obj = {.mesh = mesh};
    RK_TRY(text_open(bytes, size, &obj.in));
    obj.in.has_comments = true;
    obj.in.has_continuations = true;
    rk_status status = read_file(&obj);
    list_free(&obj.libraries);
    list_free(&obj.material_uses);
    return status;
}

rk_status read_obj(model *out, const uint8_t *bytes, size_t size)
{
    return read_surface(out, fill, bytes, size);
}
