#include "import/gltf.h"

size_t gltf_count(const gltf *file, const char *array)
{
    return json_item_count(json_member(file->root, array));
}

static bool as_whole_number(const json_value *value, size_t *out)
{
    double number = json_number_or(value, -1);
    if (number < 0 || number > 0x1p53 || number != floor(number))
        return false;
    *out = (size_t)number;
    return true;
}

rk_status gltf_follow(const gltf *file, const char *array, const json_value *reference,
                      const json_value **item, size_t *index)
{
    size_t place;
    if (!as_whole_number(reference, &place))
        return RK_FAIL(RK_BAD_FORMAT, "an index into %s is missing or not a whole number", array);
    *item = json_item(json_member(file->root, array), place);
    if (!json_is(*item, JSON_KIND_OBJECT))
        return RK_FAIL(RK_BAD_INDEX, "there is no %s[%zu]", array, place);
    if (index)
        *index = place;
    return RK_OK;
}

rk_status gltf_required(const json_value *object, const char *key, size_t *out)
{
    if (!as_whole_number(json_member(object, key), out))
        return RK_FAIL(RK_BAD_FORMAT, "%s must be a whole number, 0 or more", key);
    return RK_OK;
}

rk_status gltf_optional(const json_value *object, const char *key, size_t *out)
{
    return json_member(object, key) ? gltf_required(object, key, out) : RK_OK;
}

rk_status gltf_numbers(const json_value *object, const char *key, double *out, size_t count)
{
    const json_value *array = json_member(object, key);
    if (!array)
        return RK_OK;
    bool fits = json_item_count(array) == count;
    for (size_t i = 0; fits && i < count; i++) {
        fits = json_is(json_item(array, i), JSON_KIND_NUMBER);
        out[i] = json_number_or(json_item(array, i), 0);
    }
    return fits ? RK_OK : RK_FAIL(RK_BAD_FORMAT, "%s must be %zu numbers", key, count);
}

const char *gltf_string(const json_value *object, const char *key, const char *absent)
{
    return json_string_or(json_member(object, key), absent);
}

const json_value *gltf_extension(const json_value *object, const char *name)
{
    return json_member(json_member(object, "extensions"), name);
}
