/* Strict JSON (RFC 8259) in UTF-8, read into one array of values. Of two members with one name, the later
 * counts. Every call here takes NULL, and a value of another kind, as an absent value. */
#ifndef IMPORT_JSON_H
#define IMPORT_JSON_H

#include "import/list.h"
#include "import/text.h"

typedef enum {
    JSON_KIND_NULL,
    JSON_KIND_FALSE,
    JSON_KIND_TRUE,
    JSON_KIND_NUMBER,
    JSON_KIND_STRING,
    JSON_KIND_ARRAY,
    JSON_KIND_OBJECT
} json_kind;

typedef struct json_value {
    uint64_t kind : 8;
    uint64_t count : 56; /* of a string's bytes, an array's items, or an object's names and values */
    union {
        double number;
        const char *string; /* ends with a zero byte */
        const struct json_value *items;
        size_t place; /* only while the text is parsed */
    };
} json_value;

typedef struct {
    const json_value *root;
    list values, strings;
} json_document;

/* The document does not refer to the text. Close it after a failure too. */
rk_status json_parse(text in, json_document *out);
void json_close(json_document *document);

const json_value *json_member(const json_value *object, const char *name);

static inline bool json_is(const json_value *value, json_kind kind)
{
    return value && value->kind == kind;
}

static inline size_t json_item_count(const json_value *array)
{
    return json_is(array, JSON_KIND_ARRAY) ? array->count : 0;
}

static inline const json_value *json_item(const json_value *array, size_t index)
{
    return index < json_item_count(array) ? &array->items[index] : NULL;
}

static inline double json_number_or(const json_value *value, double absent)
{
    return json_is(value, JSON_KIND_NUMBER) ? value->number : absent;
}

static inline const char *json_string_or(const json_value *value, const char *absent)
{
    return json_is(value, JSON_KIND_STRING) ? value->string : absent;
}

#endif
