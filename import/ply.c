/* Stanford PLY, as text and in both byte orders: the positions of "vertex", and the indices of "face" and
 * "tristrips". */
#include "import/plain_rows.h"
#include "import/ply_header.h"

#include <inttypes.h>

typedef struct {
    surface *mesh;
    text in;
    ply_header header;
    uint64_t vertex_count;
} ply_reader;

static size_t bytes_left(const ply_reader *ply)
{
    return (size_t)(ply->in.end - ply->in.at);
}

static const ply_property *properties_of(const ply_reader *ply, const ply_element *element)
{
    return (const ply_property *)ply->header.properties.data + element->first_property;
}

static const ply_property *find_role(const ply_reader *ply, const ply_element *element, ply_role role)
{
    for (size_t i = 0; i < element->property_count; i++)
        if (properties_of(ply, element)[i].role == role)
            return &properties_of(ply, element)[i];
    return NULL;
}

RK_INLINE rk_status read_value(ply_reader *ply, scalar_type type, double *out)
{
    if (ply->header.is_text) {
        text_has_more(&ply->in);
        return text_real(&ply->in, out);
    }
    if (RK_RARELY(bytes_left(ply) < scalar_size(type)))
        return RK_FAIL(RK_TRUNCATED, "the file ends at byte %td", ply->in.end - ply->in.start);
    *out = load_scalar((const uint8_t *)ply->in.at, type, ply->header.is_big_endian);
    ply->in.at += scalar_size(type);
    return RK_OK;
}

/* Quicker for text that is likely to be an integer. */
RK_INLINE rk_status read_whole_value(ply_reader *ply, scalar_type type, double *out)
{
    text *in = &ply->in;
    int64_t value;
    const char *end =
        ply->header.is_text && text_has_more(in) ? parse_integer(in->at, in->end, &value) : NULL;
    if (!end || !text_ends_word(in, end))
        return read_value(ply, type, out);
    in->at = end;
    *out = (double)value;
    return RK_OK;
}

static bool is_whole_below(double value, uint64_t limit)
{
    return value >= 0 && value < (double)limit && value == (double)(int64_t)value;
}

static rk_status bad_index(const ply_reader *ply, double index)
{
    return RK_FAIL(RK_BAD_INDEX, "index %.17g is not one of the %" PRIu64 " vertices", index,
                   ply->vertex_count);
}

static rk_status read_face(ply_reader *ply, scalar_type type, uint64_t length)
{
    for (uint64_t i = 0; i < length; i++) {
        double index;
        RK_TRY(read_whole_value(ply, type, &index));
        if (!is_whole_below(index, ply->vertex_count))
            return bad_index(ply, index);
        RK_TRY(surface_add_corner(ply->mesh, (uint32_t)index));
    }
    return surface_end_face(ply->mesh);
}

/* An index of -1 starts a new strip. Every second triangle is turned over, to face as the first does. */
static rk_status read_strips(ply_reader *ply, scalar_type type, uint64_t length)
{
    uint32_t older = 0;
    uint32_t newer = 0;
    uint64_t run = 0;
    for (uint64_t i = 0; i < length; i++) {
        double index;
        RK_TRY(read_value(ply, type, &index));
        if (index == -1 || index == UINT32_MAX) {
            run = 0;
            continue;
        }
        if (!is_whole_below(index, ply->vertex_count))
            return bad_index(ply, index);
        uint32_t triangle[3] = {run % 2 ? newer : older, run % 2 ? older : newer, (uint32_t)index};
        if (++run >= 3)
            RK_TRY(list_append(&ply->mesh->indices, triangle, sizeof triangle));
        older = newer;
        newer = triangle[2];
    }
    return RK_OK;
}

static rk_status read_list(ply_reader *ply, const ply_property *property)
{
    double value;
    RK_TRY(read_whole_value(ply, property->length_type, &value));
    if (!is_whole_below(value, INT64_MAX))
        return RK_FAIL(RK_BAD_FORMAT, "a list cannot have %g items", value);
    if (value > (double)bytes_left(ply))
        return RK_FAIL(RK_TRUNCATED, "a list claims %.17g items, but %zu bytes are left", value,
                       bytes_left(ply));
    uint64_t length = (uint64_t)value;
    if (property->role == PLY_FACE)
        return read_face(ply, property->type, length);
    if (property->role == PLY_STRIPS)
        return read_strips(ply, property->type, length);
    for (uint64_t i = 0; i < length; i++)
        RK_TRY(read_value(ply, property->type, &value));
    return RK_OK;
}

static rk_status read_row(ply_reader *ply, const ply_element *element, bool is_vertex)
{
    const ply_property *properties = properties_of(ply, element);
    double values[PLY_UNUSED + 1] = {0};
    for (size_t i = 0; i < element->property_count; i++) {
        if (properties[i].length_type != SCALAR_NONE)
            RK_TRY(read_list(ply, &properties[i]));
        else
            RK_TRY(read_value(ply, properties[i].type, &values[properties[i].role]));
    }
    if (ply->header.is_text && text_line_has_more(&ply->in))
        return TEXT_EXPECTED(&ply->in, "no more values than the header gives");
    return is_vertex ? surface_add_vertex(ply->mesh, values) : RK_OK;
}

/* With empty lists, and one character for each value in text. */
static size_t least_row_size(const ply_reader *ply, const ply_element *element)
{
    size_t size = 0;
    for (size_t i = 0; i < element->property_count; i++) {
        const ply_property *property = &properties_of(ply, element)[i];
        size += ply->header.is_text
                    ? 1
                    : scalar_size(property->length_type ? property->length_type : property->type);
    }
    return size;
}

/* Most binary files start each vertex with three floats, and have no list in it. Returns the rows read. */
static uint64_t copy_plain_vertices(ply_reader *ply, const ply_element *element)
{
    const ply_property *properties = properties_of(ply, element);
    for (size_t i = 0; i < element->property_count; i++) {
        bool fits = i < 3 ? properties[i].role == i && properties[i].type == SCALAR_FLOAT32
                          : properties[i].role == PLY_UNUSED && !properties[i].length_type;
        if (!fits)
            return 0;
    }
    size_t stride = least_row_size(ply, element);
    float(*positions)[3] = ply->mesh->vertices.data;
    for (uint64_t i = 0; i < element->count; i++)
        memcpy(positions[i], ply->in.at + i * stride, sizeof *positions);
    ply->in.at += element->count * stride;
    ply->mesh->vertices.size = element->count * sizeof *positions;
    return element->count;
}

/* And their faces are a byte that says 3, then 32-bit indices. Returns how many such rows there are in turn,
 * up to `count`. The list has room for them. */
static uint64_t copy_plain_triangles(ply_reader *ply, uint64_t count)
{
    enum { ROW_SIZE = 1 + sizeof(uint32_t[3]) };
    list *indices = &ply->mesh->indices;
    uint32_t(*triangles)[3] = list_end(indices);
    uint64_t limit = RK_MIN(ply->vertex_count, INT32_MAX);
    const char *at = ply->in.at;
    count = RK_MIN(count, bytes_left(ply) / ROW_SIZE);
    uint64_t done = 0;
    for (; done < count && *at == 3; done++, at += ROW_SIZE) {
        uint32_t corners[3];
        memcpy(corners, at + 1, sizeof corners);
        if (corners[0] >= limit || corners[1] >= limit || corners[2] >= limit)
            break;
        memcpy(triangles[done], corners, sizeof corners);
    }
    ply->in.at = at;
    indices->size += done * sizeof *triangles;
    return done;
}

static rk_status read_plain_binary_rows(ply_reader *ply, const ply_element *element, uint64_t *done)
{
    const ply_property *first = properties_of(ply, element);
    if (first->role == PLY_X) {
        RK_TRY(list_reserve(&ply->mesh->vertices, element->count * sizeof(float[3])));
        *done = copy_plain_vertices(ply, element);
    } else if (element->property_count == 1 && first->role == PLY_FACE &&
               scalar_size(first->length_type) == 1 &&
               (first->type == SCALAR_INT32 || first->type == SCALAR_UINT32)) {
        RK_TRY(
            list_reserve(&ply->mesh->indices, RK_MIN(element->count * sizeof(uint32_t[3]), bytes_left(ply))));
        *done = copy_plain_triangles(ply, element->count);
    }
    return RK_OK;
}

static rk_status read_plain_text_rows(ply_reader *ply, const ply_element *element, uint64_t *done)
{
    const ply_property *properties = properties_of(ply, element);
    text_has_more(&ply->in);
    if (element->property_count == 3 && properties[0].role == PLY_X && properties[1].role == PLY_Y)
        return read_plain_points(ply->mesh, &ply->in, element->count, done);
    if (element->property_count == 1 && properties[0].role == PLY_FACE)
        return read_plain_triangles(ply->mesh, &ply->in, element->count, done);
    return RK_OK;
}

static rk_status read_element(ply_reader *ply, const ply_element *element)
{
    int name_length = (int)RK_MIN(element->name.length, 40);
    if (!element->property_count)
        return RK_OK;
    if (element->count > bytes_left(ply) / least_row_size(ply, element))
        return RK_FAIL(RK_TRUNCATED, "the header claims %" PRIu64 " of %.*s, but only %zu bytes are left",
                       element->count, name_length, element->name.at, bytes_left(ply));
    uint64_t row = 0;
    if (ply->header.is_text)
        RK_TRY(read_plain_text_rows(ply, element, &row));
    else if (!ply->header.is_big_endian)
        RK_TRY(read_plain_binary_rows(ply, element, &row));
    bool is_vertex = word_is(element->name, "vertex");
    for (; row < element->count; row++)
        TRY_AT(read_row(ply, element, is_vertex), "%.*s %" PRIu64, name_length, element->name.at, row);
    if (word_is(element->name, "edge"))
        ply->mesh->out->non_surfaces += element->count;
    return RK_OK;
}

static rk_status plan_vertices(ply_reader *ply, const ply_element *element)
{
    ply->vertex_count = element->count;
    ply->mesh->is_float32 = !ply->header.is_text;
    for (ply_role axis = PLY_X; axis <= PLY_Z; axis++) {
        const ply_property *property = find_role(ply, element, axis);
        if (!property)
            return RK_FAIL(RK_BAD_FORMAT, "the vertex element has no property %c", 'x' + axis);
        ply->mesh->is_float32 &= property->type == SCALAR_FLOAT32;
    }
    return check_mesh_size(element->count, 0);
}

static rk_status check_elements(ply_reader *ply)
{
    const ply_element *elements = ply->header.elements.data;
    size_t vertex_elements = 0;
    for (size_t i = 0; i < LIST_COUNT(ply->header.elements, ply_element); i++) {
        if (word_is(elements[i].name, "vertex")) {
            if (vertex_elements++)
                return RK_FAIL(RK_BAD_FORMAT, "the header has two vertex elements");
            RK_TRY(plan_vertices(ply, &elements[i]));
        }
        if (word_is(elements[i].name, "face") && elements[i].count && !find_role(ply, &elements[i], PLY_FACE))
            return RK_FAIL(RK_BAD_FORMAT, "the face element has no list named vertex_indices");
    }
    return RK_OK;
}

static rk_status read_file(ply_reader *ply)
{
    RK_TRY(read_ply_header(&ply->in, &ply->header));
    RK_TRY(check_elements(ply));
    const ply_element *elements = ply->header.elements.data;
    for (size_t i = 0; i < LIST_COUNT(ply->header.elements, ply_element); i++)
        RK_TRY(read_element(ply, &elements[i]));
    if (!text_has_more(&ply->in))
        return RK_OK;
    return model_warn(ply->mesh->out,
                      "the header's counts end %zu bytes before the file, which were not read",
                      bytes_left(ply));
}

static rk_status fill(surface *mesh, const uint8_t *bytes, size_t size)
{
    ply_reader ply = {.mesh = mesh};
    RK_TRY(text_open(bytes, size, &ply.in));
    rk_status status = read_file(&ply);
    list_free(&ply.header.elements);
    list_free(&ply.header.properties);
    return status;
}

rk_status read_ply(model *out, const uint8_t *bytes, size_t size)
{
    return read_surface(out, fill, bytes, size);
}
