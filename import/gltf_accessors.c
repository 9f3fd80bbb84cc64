/* Accessors: strided, normalized and sparse. Any component type serves for any purpose, which covers
 * KHR_mesh_quantization. */
#include "import/gltf.h"

/* Elements as the file stores them. */
typedef struct {
    const uint8_t *bytes;
    size_t stride;
    scalar_type type;
    bool is_normalized;
} stored;

static rk_status read_component_type(const json_value *object, scalar_type *out)
{
    static const scalar_type types[] = {SCALAR_INT8, SCALAR_UINT8,  SCALAR_INT16,  SCALAR_UINT16,
                                        SCALAR_NONE, SCALAR_UINT32, SCALAR_FLOAT32};
    enum { FIRST_CODE = 5120, DOUBLE_CODE = 5130 };
    size_t code;
    RK_TRY(gltf_required(object, "componentType", &code));
    *out = code - FIRST_CODE < RK_COUNT_OF(types) ? types[code - FIRST_CODE] : SCALAR_NONE;
    *out = code == DOUBLE_CODE ? SCALAR_FLOAT64 : *out;
    return *out ? RK_OK : RK_FAIL(RK_BAD_FORMAT, "componentType %zu is unknown", code);
}

static bool is_unsigned(scalar_type type)
{
    return type == SCALAR_UINT8 || type == SCALAR_UINT16 || type == SCALAR_UINT32;
}

/* Finds the bytes of `count` elements, from an object's bufferView and byteOffset. */
static rk_status locate(gltf *file, const json_value *object, size_t count, uint32_t width, stored *elements)
{
    gltf_span view;
    size_t offset = 0;
    RK_TRY(gltf_view(file, json_member(object, "bufferView"), &view));
    RK_TRY(gltf_optional(object, "byteOffset", &offset));
    size_t size = width * scalar_size(elements->type);
    elements->stride = view.stride ? view.stride : size;
    if (elements->stride < size)
        return RK_FAIL(RK_BAD_FORMAT, "byteStride is %zu, but an element has %zu bytes", view.stride, size);
    if (offset > view.size || (count && !rk_fits(view.size, offset + size, count - 1, elements->stride)))
        return RK_FAIL(RK_TRUNCATED, "%zu elements from byte %zu do not fit a view of %zu bytes", count,
                       offset, view.size);
    elements->bytes = view.bytes + offset;
    return RK_OK;
}

static double component_at(const stored *from, size_t element, size_t component)
{
    size_t size = scalar_size(from->type);
    double value = load_scalar(from->bytes + element * from->stride + component * size, from->type, false);
    if (!from->is_normalized || from->type >= SCALAR_FLOAT32)
        return value;
    double greatest = ldexp(is_unsigned(from->type) ? 1 : 0.5, 8 * (int)size) - 1;
    return RK_MAX(value / greatest, -1);
}

static void store_element(const stored *from, size_t element, const gltf_array *to, size_t place)
{
    for (size_t component = 0; component < to->width; component++) {
        double value = component_at(from, element, component);
        size_t at = place * to->width + component;
        if (to->type == SCALAR_UINT32)
            ((uint32_t *)to->values)[at] = (uint32_t)value;
        else if (to->type == SCALAR_FLOAT32)
            ((float *)to->values)[at] = (float)value;
        else
            ((double *)to->values)[at] = value;
    }
}

static void widen_indices(const uint8_t *restrict narrow, size_t count, uint32_t *restrict wide)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t index;
        memcpy(&index, narrow + i * sizeof index, sizeof index);
        wide[i] = index;
    }
}

static void store_all(const stored *from, const gltf_array *to)
{
    size_t size = to->width * scalar_size(to->type);
    if (from->type == to->type && from->stride == size) {
        memcpy((void *)to->values, from->bytes, to->count * size);
    } else if (from->type == to->type && size == sizeof(float[3])) {
        for (size_t i = 0; i < to->count; i++)
            memcpy((char *)to->values + i * size, from->bytes + i * from->stride, sizeof(float[3]));
    } else if (from->type == SCALAR_UINT16 && to->type == SCALAR_UINT32 && from->stride == sizeof(uint16_t)) {
        widen_indices(from->bytes, to->count, (uint32_t *)to->values);
    } else {
        for (size_t i = 0; i < to->count; i++)
            store_element(from, i, to, i);
    }
}

static rk_status apply_sparse(gltf *file, const json_value *sparse, stored values, const gltf_array *to)
{
    size_t count;
    stored places = {0};
    RK_TRY(gltf_required(sparse, "count", &count));
    RK_TRY(read_component_type(json_member(sparse, "indices"), &places.type));
    if (!is_unsigned(places.type))
        return RK_FAIL(RK_BAD_FORMAT, "indices must be unsigned integers");
    RK_TRY(locate(file, json_member(sparse, "indices"), count, 1, &places));
    RK_TRY(locate(file, json_member(sparse, "values"), count, to->width, &values));
    for (size_t i = 0; i < count; i++) {
        size_t place = (size_t)component_at(&places, i, 0);
        if (place >= to->count)
            return RK_FAIL(RK_BAD_INDEX, "index %zu is past the %u elements", place, to->count);
        store_element(&values, i, to, place);
    }
    return RK_OK;
}

static rk_status check_width(const json_value *accessor, uint32_t width)
{
    const char *wanted = width == 1 ? "SCALAR" : width == 3 ? "VEC3" : width == 4 ? "VEC4" : "MAT4";
    const char *type = gltf_string(accessor, "type", "");
    if (strcmp(type, wanted) != 0)
        return RK_FAIL(RK_BAD_FORMAT, "type is \"%.40s\" where %s is needed", type, wanted);
    return RK_OK;
}

/* With no view the elements are zeros. No real file has many more of those than it has bytes. */
static rk_status find_elements(gltf *file, const json_value *accessor, size_t count, uint32_t width,
                               stored *from)
{
    enum { FREE_ZEROS = 1 << 16 };
    if (count > UINT32_MAX)
        return RK_FAIL(RK_LIMIT, "count is %zu; the limit is %u", count, UINT32_MAX);
    if (json_member(accessor, "bufferView"))
        return locate(file, accessor, count, width, from);
    if (count > 4 * file->out->input_size + FREE_ZEROS)
        return RK_FAIL(RK_LIMIT, "it has no bufferView, and claims %zu elements in a file of %zu bytes",
                       count, (size_t)file->out->input_size);
    return RK_OK;
}

static rk_status load(gltf *file, const json_value *accessor, uint32_t width, bool as_indices,
                      gltf_array *out)
{
    size_t count;
    stored from = {.is_normalized =
                       !as_indices && json_is(json_member(accessor, "normalized"), JSON_KIND_TRUE)};
    RK_TRY(gltf_required(accessor, "count", &count));
    RK_TRY(read_component_type(accessor, &from.type));
    if (as_indices && !is_unsigned(from.type))
        return RK_FAIL(RK_BAD_FORMAT, "indices must be unsigned integers");
    RK_TRY(find_elements(file, accessor, count, width, &from));
    scalar_type real_type =
        from.type == SCALAR_FLOAT64 || from.type == SCALAR_UINT32 ? SCALAR_FLOAT64 : SCALAR_FLOAT32;
    *out = (gltf_array){
        .count = (uint32_t)count, .width = width, .type = as_indices ? SCALAR_UINT32 : real_type};
    out->values = model_allocate(file->out, count, width * scalar_size(out->type));
    if (!out->values)
        return RK_OUT_OF_MEMORY;
    if (from.bytes)
        store_all(&from, out);
    const json_value *sparse = json_member(accessor, "sparse");
    if (sparse)
        TRY_AT(apply_sparse(file, sparse, from, out), "%s", "sparse");
    uint32_t highest = 0;
    for (size_t i = 0; as_indices && i < count; i++)
        highest = RK_MAX(highest, ((const uint32_t *)out->values)[i]);
    out->highest = highest;
    return RK_OK;
}

static rk_status fetch(gltf *file, const json_value *reference, uint32_t width, bool as_indices,
                       gltf_array *out)
{
    const json_value *accessor;
    size_t index;
    RK_TRY(gltf_follow(file, "accessors", reference, &accessor, &index));
    TRY_AT(check_width(accessor, width), "accessors[%zu]", index);
    gltf_array *known = as_indices ? &file->indices[index] : &file->reals[index];
    if (!known->values)
        TRY_AT(load(file, accessor, width, as_indices, known), "accessors[%zu]", index);
    *out = *known;
    return RK_OK;
}

rk_status gltf_reals(gltf *file, const json_value *reference, uint32_t width, gltf_array *out)
{
    return fetch(file, reference, width, false, out);
}

rk_status gltf_indices(gltf *file, const json_value *reference, gltf_array *out)
{
    return fetch(file, reference, 1, true, out);
}
