/* Geomview's OFF, as text: a keyword, three counts, a line for each vertex and one for each face. */
#include "import/plain_rows.h"

#include <inttypes.h>

/* The keyword is optional, and ModelNet's files join it to the first count. Its prefixes ST, C and N add
 * values after each position. */
static rk_status read_keyword(text *in)
{
    text_has_more(in);
    text before = *in;
    word keyword = text_word(in);
    const char *end = in->at;
    const char *at = keyword.at;
    while (at < end && (*at == 'S' || *at == 'T' || *at == 'C' || *at == 'N'))
        at++;
    if (end - at >= 3 && word_is((word){at, 3}, "off"))
        in->at = at + 3;
    else if (keyword.length && end[-1] >= '0' && end[-1] <= '9')
        *in = before;
    else
        return TEXT_EXPECTED(&before, "\"OFF\", for three dimensions");
    text_has_more(in);
    return RK_OK;
}

static rk_status read_vertex(surface *mesh, text *in)
{
    double position[3];
    RK_TRY(text_point(in, position));
    return surface_add_vertex(mesh, position);
}

static rk_status read_face(surface *mesh, text *in)
{
    uint64_t corner_count;
    RK_TRY(text_count(in, &corner_count));
    for (uint64_t i = 0; i < corner_count; i++) {
        uint64_t index;
        RK_TRY(text_count(in, &index));
        if (index >= surface_vertex_count(mesh))
            return TEXT_FAIL(in, "index %" PRIu64 " is past the %zu vertices", index,
                             surface_vertex_count(mesh));
        RK_TRY(surface_add_corner(mesh, (uint32_t)index));
    }
    return surface_end_face(mesh);
}

typedef struct {
    const char *name;
    rk_status (*read_plain)(surface *mesh, text *in, uint64_t count, uint64_t *done);
    rk_status (*read_one)(surface *mesh, text *in);
} row_kind;

/* Colours and normals may end a line. Where no row is plain, few are tried as such. */
static rk_status read_rows(surface *mesh, text *in, row_kind kind, uint64_t count)
{
    enum { MOST_TRIES_IN_VAIN = 16 };
    for (uint64_t row = 0, tries_in_vain = 0; row < count; row++) {
        uint64_t before = row;
        if (tries_in_vain < MOST_TRIES_IN_VAIN)
            RK_TRY(kind.read_plain(mesh, in, count, &row));
        tries_in_vain = row == before ? tries_in_vain + 1 : 0;
        if (row == count)
            break;
        text_has_more(in);
        TRY_AT(kind.read_one(mesh, in), "%s %" PRIu64 " of %" PRIu64, kind.name, row, count);
        text_skip_line(in);
    }
    return RK_OK;
}

static rk_status make_room(surface *mesh, size_t file_size, uint64_t vertex_count, uint64_t face_count)
{
    if (vertex_count > file_size / strlen("0 0 0\n") || face_count > file_size / strlen("0\n"))
        return RK_FAIL(RK_TRUNCATED,
                       "the header claims %" PRIu64 " vertices and %" PRIu64
                       " faces, but the file has only %zu bytes",
                       vertex_count, face_count, file_size);
    RK_TRY(list_reserve(&mesh->vertices, vertex_count * sizeof(double[3])));
    return list_reserve(&mesh->indices,
                        RK_MIN(face_count, file_size / strlen("3 0 1 2\n")) * sizeof(uint32_t[3]));
}

static rk_status fill(surface *mesh, const uint8_t *bytes, size_t size)
{
    text in;
    uint64_t vertex_count;
    uint64_t face_count;
    RK_TRY(text_open(bytes, size, &in));
    in.has_comments = true;
    RK_TRY(read_keyword(&in));
    RK_TRY(text_count(&in, &vertex_count));
    RK_TRY(text_count(&in, &face_count));
    text_skip_line(&in);
    RK_TRY(make_room(mesh, size, vertex_count, face_count));
    RK_TRY(read_rows(mesh, &in, (row_kind){"vertex", read_plain_points, read_vertex}, vertex_count));
    RK_TRY(read_rows(mesh, &in, (row_kind){"face", read_plain_triangles, read_face}, face_count));
    if (!text_has_more(&in))
        return RK_OK;
    return model_warn(mesh->out, "the counts end before line %zu, so the rest was not read",
                      text_line_number(&in));
}

rk_status read_off(model *out, const uint8_t *bytes, size_t size)
{
    return read_surface(out, fill, bytes, size);
}
