#include "import/gltf.h"

size_t gltf_count(const gltf *file, const char *array)
{
    return json_array_size(json_object_get(file->root, array));
}

static bool as_whole_number(const json_t *value, size_t *out)
{
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number > 0x1p53 || number != floor(number))
        return false;
    *out = (size_t)number;
    return true;
}

rk_status gltf_follow(const gltf *file, const char *array, const json_t *reference, json_t **item,
                      size_t *index)
{
    size_t place;
    if (!as_whole_number(reference, &place))
        return RK_FAIL(RK_BAD_FORMAT, "an index into %s is missing or not a whole number", array);
    *item = json_array_get(json_object_get(file->root, array), place);
    if (!json_is_object(*item))
        return RK_FAIL(RK_BAD_INDEX, "there is no %s[%zu]", array, place);
    if (index)
        *index = place;
    return RK_OK;
}

rk_status gltf_required(const json_t *object, const char *key, size_t *out)
{
    if (!as_whole_number(json_object_get(object, key), out))
        return RK_FAIL(RK_BAD_FORMAT, "%s must be a whole number, 0 or more", key);
    return RK_OK;
}

rk_status gltf_optional(const json_t *object, const char *key, size_t *out)
{
    return json_object_get(object, key) ? gltf_required(object, key, out) : RK_OK;
}

rk_status gltf_numbers(const json_t *object, const char *key, double *out, size_t count)
{
    const json_t *array = json_object_get(object, key);
    if (!array)
        return RK_OK;
    bool fits = json_array_size(array) == count;
    for (size_t i = 0; fits && i < count; i++) {
        fits = json_is_number(json_array_get(array, i));
        out[i] = json_number_value(json_array_get(array, i));
    }
    return fits ? RK_OK : RK_FAIL(RK_BAD_FORMAT, "%s must be %zu numbers", key, count);
}

const char *gltf_string(const json_t *object, const char *key, const char *absent)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : absent;
}

json_t *gltf_extension(const json_t *object, const char *name)
{
    return json_object_get(json_object_get(object, "extensions"), name);
}
