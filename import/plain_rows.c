#include "import/plain_rows.h"

#include "import/bytes.h"

/* These return the end of what they take, or NULL. */

/* Three characters can be read. */
RK_INLINE const char *take_line_end(const char *at)
{
    if (*at == '\n')
        return at + 1;
    size_t length = (size_t)(at[0] == ' ') + (at[at[0] == ' '] == '\r');
    return at[length] == '\n' ? at + length + 1 : NULL;
}

/* Three indices of up to eight digits, and the spaces between them. */
RK_INLINE const char *take_corners(const char *at, size_t vertex_count, uint32_t corners[3])
{
    uint32_t stops = non_digits(at) | non_digits(at + BYTES_AT_ONCE) << BYTES_AT_ONCE | 7u << 29;
    size_t start = 0;
    RK_UNROLLED_FOR (int corner = 0; corner < 3; corner++) {
        size_t stop = rk_lowest_bit(stops);
        if (RK_RARELY(stop - start - 1 >= WORD_DIGITS || (corner < 2 && at[stop] != ' ')))
            return NULL;
        uint64_t index = append_digits(0, at + start, stop - start);
        if (RK_RARELY(index >= vertex_count))
            return NULL;
        corners[corner] = (uint32_t)index;
        stops &= stops - 1;
        start = stop + 1;
    }
    return at + start - 1;
}

rk_status read_plain_points(surface *mesh, text *in, uint64_t count, uint64_t *done)
{
    const char *at = in->at, *end = in->end;
    uint64_t row = *done;
    for (; row < count; row++) {
        RK_TRY(list_reserve(&mesh->vertices, sizeof(double[3])));
        const char *after = parse_plain_point(at, end, list_end(&mesh->vertices));
        after = after ? take_line_end(after) : NULL;
        if (RK_RARELY(!after))
            break;
        mesh->vertices.size += sizeof(double[3]);
        at = after;
    }
    in->at = at;
    *done = row;
    return RK_OK;
}

rk_status read_plain_triangles(surface *mesh, text *in, uint64_t count, uint64_t *done)
{
    const char *at = in->at, *end = in->end;
    size_t vertex_count = surface_vertex_count(mesh);
    uint64_t row = *done;
    for (; row < count && end - at >= 3 * BYTES_AT_ONCE && memcmp(at, "3 ", 2) == 0; row++) {
        RK_TRY(list_reserve(&mesh->indices, sizeof(uint32_t[3])));
        const char *after = take_corners(at + 2, vertex_count, list_end(&mesh->indices));
        after = after ? take_line_end(after) : NULL;
        if (RK_RARELY(!after))
            break;
        mesh->indices.size += sizeof(uint32_t[3]);
        at = after;
    }
    in->at = at;
    *done = row;
    return RK_OK;
}

/* White space, and then exactly `words`. `at` may be NULL. Each facet is indented alike, so branches are
 * quicker than a vector here. */
RK_INLINE const char *take_words(const char *at, const char *end, const char *words)
{
    enum { LONGEST = 16 };
    static const bool is_white[256] = {[' '] = true, ['\t'] = true, ['\n'] = true, ['\r'] = true};
    if (RK_RARELY(!at || end - at <= 2 * LONGEST))
        return NULL;
    RK_UNROLLED_FOR (int i = 0; i < LONGEST; i++, at++)
        if (!is_white[(uint8_t)*at])
            break;
    size_t length = strlen(words);
    return memcmp(at, words, length) == 0 && is_white[(uint8_t)at[length]] ? at + length : NULL;
}

/* Numbers that are not needed, and the spaces between them. */
RK_INLINE const char *take_numbers(const char *at, const char *end)
{
    for (; at && end - at >= BYTES_AT_ONCE; at += BYTES_AT_ONCE) {
        byte_vector bytes = load_bytes(at);
        uint32_t others = byte_mask(((bytes > '9') & ((bytes | 0x20) != 'e')) | (bytes < ' '));
        if (others)
            return at + rk_lowest_bit(others);
    }
    return NULL;
}

RK_INLINE const char *take_facet(const char *at, const char *end, double corners[3][3])
{
    enum { READ_AHEAD = 2048 }; /* the processor's own prefetching stops at each page */
    at = take_numbers(take_words(at, end, "facet normal"), end);
    at = take_words(at, end, "outer loop");
    for (int corner = 0; corner < 3 && at; corner++) {
        __builtin_prefetch((const void *)((uintptr_t)at + READ_AHEAD));
        at = take_words(at, end, "vertex");
        at = at ? parse_plain_point(at, end, corners[corner]) : NULL;
    }
    return take_words(take_words(at, end, "endloop"), end, "endfacet");
}

rk_status read_plain_facets(surface *mesh, text *in)
{
    for (;;) {
        RK_TRY(list_reserve(&mesh->vertices, sizeof(double[3][3])));
        RK_TRY(list_reserve(&mesh->indices, sizeof(uint32_t[3])));
        uint32_t first = (uint32_t)surface_vertex_count(mesh), *triangle = list_end(&mesh->indices);
        const char *after = take_facet(in->at, in->end, list_end(&mesh->vertices));
        if (!after)
            return RK_OK;
        for (uint32_t corner = 0; corner < 3; corner++)
            triangle[corner] = first + corner;
        mesh->vertices.size += sizeof(double[3][3]);
        mesh->indices.size += sizeof(uint32_t[3]);
        in->at = after;
    }
}
