#include "import/ply_header.h"

static rk_status read_type(text *in, scalar_type *out)
{
    static const char *const names[][2] = {
        [SCALAR_INT8] = {"char", "int8"},        [SCALAR_UINT8] = {"uchar", "uint8"},
        [SCALAR_INT16] = {"short", "int16"},     [SCALAR_UINT16] = {"ushort", "uint16"},
        [SCALAR_INT32] = {"int", "int32"},       [SCALAR_UINT32] = {"uint", "uint32"},
        [SCALAR_INT64] = {"int64", "int64"},     [SCALAR_UINT64] = {"uint64", "uint64"},
        [SCALAR_FLOAT16] = {"half", "float16"},  [SCALAR_FLOAT32] = {"float", "float32"},
        [SCALAR_FLOAT64] = {"double", "float64"}};
    text before = *in;
    word name = text_word(in);
    for (*out = SCALAR_INT8; *out <= SCALAR_FLOAT64; ++*out)
        if (word_is(name, names[*out][0]) || word_is(name, names[*out][1]))
            return RK_OK;
    return TEXT_EXPECTED(&before, "a type, such as float");
}

static ply_role role_of(word element, word property, bool is_list)
{
    if (is_list && (word_is(property, "vertex_indices") || word_is(property, "vertex_index")))
        return word_is(element, "face") ? PLY_FACE : word_is(element, "tristrips") ? PLY_STRIPS : PLY_UNUSED;
    if (is_list || !word_is(element, "vertex"))
        return PLY_UNUSED;
    return word_is(property, "x")   ? PLY_X
           : word_is(property, "y") ? PLY_Y
           : word_is(property, "z") ? PLY_Z
                                    : PLY_UNUSED;
}

static rk_status read_property(text *in, ply_header *header)
{
    if (!header->elements.size)
        return TEXT_FAIL(in, "a property comes before any element");
    ply_element *element =
        (ply_element *)header->elements.data + LIST_COUNT(header->elements, ply_element) - 1;
    ply_property property = {0};
    text rest = *in;
    if (word_is(text_word(&rest), "list")) {
        *in = rest;
        RK_TRY(read_type(in, &property.length_type));
    }
    RK_TRY(read_type(in, &property.type));
    property.role = role_of(element->name, text_word(in), property.length_type != SCALAR_NONE);
    element->property_count++;
    return list_append(&header->properties, &property, sizeof property);
}

static rk_status read_element(text *in, ply_header *header)
{
    ply_element element = {.name = text_word(in),
                           .first_property = LIST_COUNT(header->properties, ply_property)};
    RK_TRY(text_count(in, &element.count));
    return list_append(&header->elements, &element, sizeof element);
}

static rk_status read_format(text *in, ply_header *header)
{
    text before = *in;
    word name = text_word(in);
    header->is_text = word_is(name, "ascii");
    header->is_big_endian = word_is(name, "binary_big_endian");
    if (header->is_text || header->is_big_endian || word_is(name, "binary_little_endian"))
        return RK_OK;
    return TEXT_EXPECTED(&before, "ascii, binary_little_endian or binary_big_endian");
}

/* Binary data may start with the byte of an LF, so a header whose lines end in CR alone must leave it. */
static void end_header(text *in, bool lines_end_in_cr)
{
    text_rest_of_line(in);
    if (lines_end_in_cr && in->at < in->end)
        in->at++;
    else
        text_skip_line(in);
}

rk_status read_ply_header(text *in, ply_header *out)
{
    text_has_more(in);
    text before = *in;
    if (!word_is(text_word(in), "ply"))
        return TEXT_EXPECTED(&before, "\"ply\"");
    text_skip_line(in);
    bool lines_end_in_cr = in->at[-1] == '\r';
    bool has_format = false;
    for (; text_has_more(in); text_skip_line(in)) {
        before = *in;
        word keyword = text_word(in);
        if (word_is(keyword, "format")) {
            RK_TRY(read_format(in, out));
            has_format = true;
        } else if (word_is(keyword, "element")) {
            RK_TRY(read_element(in, out));
        } else if (word_is(keyword, "property")) {
            RK_TRY(read_property(in, out));
        } else if (word_is(keyword, "end_header")) {
            end_header(in, lines_end_in_cr);
            return has_format ? RK_OK : TEXT_FAIL(&before, "the header has no format line");
        } else if (out->elements.size && !word_is(keyword, "comment") && !word_is(keyword, "obj_info")) {
            /* Before the first element, some exporters write remarks with no keyword. */
            return TEXT_EXPECTED(&before, "element, property, comment or end_header");
        }
    }
    return TEXT_EXPECTED(in, "end_header");
}
