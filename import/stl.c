/* STL, binary and text. All of a file's solids make one geometry. */
#include "import/plain_rows.h"

enum { COUNT_AT = 80, FACETS_AT = 84, FACET_SIZE = 50, NORMAL_SIZE = 12, CORNERS_SIZE = 36 };

static uint32_t claimed_count(const uint8_t *bytes)
{
    uint32_t count;
    memcpy(&count, bytes + COUNT_AT, sizeof count);
    return count;
}

/* Binary files may start with "solid" too. A count below 2^24 has a zero byte, which text never does. */
static bool is_binary(const uint8_t *bytes, size_t size)
{
    if (size < FACETS_AT)
        return memchr(bytes, 0, size) != NULL;
    return size == FACETS_AT + (uint64_t)FACET_SIZE * claimed_count(bytes) ||
           memchr(bytes + COUNT_AT, 0, RK_MIN(size - COUNT_AT, 16 * FACET_SIZE));
}

static rk_status read_binary(surface *mesh, const uint8_t *bytes, size_t size)
{
    if (size < FACETS_AT)
        return RK_FAIL(RK_TRUNCATED, "the file ends at byte %zu, within its header", size);
    size_t count = claimed_count(bytes);
    size_t held = (size - FACETS_AT) / FACET_SIZE;
    if (count > held)
        return RK_FAIL(RK_TRUNCATED, "the header claims %zu triangles, but the file holds %zu", count, held);
    if (count < held)
        RK_TRY(model_warn(mesh->out, "the header claims %zu triangles, so room for %zu more was not read",
                          count, held - count));
    RK_TRY(check_mesh_size(3 * count, count));
    mesh->is_float32 = true;
    mesh->is_soup = true;
    RK_TRY(list_reserve(&mesh->vertices, count * CORNERS_SIZE));
    for (size_t i = 0; i < count; i++)
        RK_TRY(list_append(&mesh->vertices, bytes + FACETS_AT + i * FACET_SIZE + NORMAL_SIZE, CORNERS_SIZE));
    return RK_OK;
}

static rk_status read_vertex(surface *mesh, text *in)
{
    double position[3];
    RK_TRY(text_point(in, position));
    RK_TRY(surface_add_corner(mesh, (uint32_t)surface_vertex_count(mesh)));
    return surface_add_vertex(mesh, position);
}

/* Exporters write all manner of NaNs there, so its three words are not read. */
static void skip_normal(text *in)
{
    text_has_more(in);
    if (text_take(in, "normal"))
        for (int i = 0; i < 3; i++)
            text_word(in);
}

/* Some exporters write "end loop" and "end facet". Returns whether it was the second. */
static bool take_parted_end(text *in)
{
    return text_take(in, "end") && text_line_has_more(in) && text_take(in, "facet");
}

/* Reads from after "facet". */
static rk_status read_facet(surface *mesh, text *in)
{
    skip_normal(in);
    while (text_has_more(in)) {
        if (text_take(in, "vertex"))
            RK_TRY(read_vertex(mesh, in));
        else if (text_take(in, "endfacet") || take_parted_end(in))
            return surface_end_face(mesh);
        else if (!text_take(in, "endloop") && !text_take(in, "loop") && !text_take(in, "outer"))
            return TEXT_EXPECTED(in, "\"vertex\", \"endloop\" or \"endfacet\"");
    }
    return TEXT_EXPECTED(in, "\"endfacet\"");
}

static rk_status read_text(surface *mesh, text *in)
{
    bool in_solid = false;
    while (text_has_more(in)) {
        if (text_take(in, "facet")) {
            RK_TRY(read_facet(mesh, in));
            RK_TRY(read_plain_facets(mesh, in));
            continue;
        }
        if (text_take(in, "solid"))
            in_solid = true;
        else if (text_take(in, "endsolid") || text_take(in, "end"))
            in_solid = false;
        else if (!text_take(in, "color"))
            return TEXT_EXPECTED(in, in_solid ? "\"facet\" or \"endsolid\"" : "\"solid\"");
        text_skip_line(in);
    }
    return in_solid ? model_warn(mesh->out, "there is no \"endsolid\", so the file may be cut short") : RK_OK;
}

static rk_status fill(surface *mesh, const uint8_t *bytes, size_t size)
{
    bool is_utf16 = size >= 4 && (memcmp(bytes, "\xFF\xFEs", 4) == 0 || memcmp(bytes, "\xFE\xFF\0s", 4) == 0);
    if (is_binary(bytes, size) && !is_utf16)
        return read_binary(mesh, bytes, size);
    text in;
    RK_TRY(text_open(bytes, size, &in));
    RK_TRY(list_reserve(&mesh->vertices, size / 2)); /* enough unless the numbers are very short */
    return read_text(mesh, &in);
}

rk_status read_stl(model *out, const uint8_t *bytes, size_t size)
{
    return read_surface(out, fill, bytes, size);
}
