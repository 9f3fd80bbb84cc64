/* Geomview's OFF, as text: a keyword, three counts, a line for each vertex and one for each face. */
#include "import/surface.h"
#include "import/text.h"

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

/* Passes over the colours and normals that may end a line. */
static void next_line(text *in)
{
    if (in->at < in->end && *in->at != '\n')
        text_skip_line(in);
    text_has_more(in);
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
    for (uint64_t i = 0; i < vertex_count; i++) {
        double position[3];
        next_line(&in);
        TRY_AT(text_point(&in, position), "vertex %" PRIu64 " of %" PRIu64, i, vertex_count);
        RK_TRY(surface_add_vertex(mesh, position));
    }
    for (uint64_t i = 0; i < face_count; i++) {
        next_line(&in);
        TRY_AT(read_face(mesh, &in), "face %" PRIu64 " of %" PRIu64, i, face_count);
    }
    next_line(&in);
    if (in.at == in.end)
        return RK_OK;
    return model_warn(mesh->out, "the counts end before line %zu, so the rest was not read",
                      text_line_number(&in));
}

rk_status read_off(model *out, const uint8_t *bytes, size_t size)
{
    return read_surface(out, fill, bytes, size);
}
