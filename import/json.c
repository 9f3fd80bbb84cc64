/* The items of open arrays and objects wait on a stack, and move to the document side by side when theirs
 * closes. Nothing recurses, so any depth is safe. */
#include "import/json.h"

#include "import/json_string.h"

#include <stdlib.h>

/* An object with more members is sorted by name, so that no file makes its searches slow. */
enum { MOST_UNSORTED = 16 };

#define NOTHING_OPEN SIZE_MAX

typedef struct {
    json_value name, value;
} member;

typedef struct {
    text in;
    json_document *out;
    list stack;  /* of json_value; an open one has the place of the one around it */
    size_t open; /* the innermost one's place in the stack */
} json_parser;

static int compare_names(const json_value *name, const char *other, size_t other_length)
{
    if (name->count != other_length)
        return name->count < other_length ? -1 : 1;
    return memcmp(name->string, other, other_length);
}

/* Strings lie in the order of the text, so their addresses keep equal names in that order. */
static int compare_members(const void *a, const void *b)
{
    const json_value *left = a, *right = b;
    int order = compare_names(left, right->string, right->count);
    return order ? order : (left->string > right->string) - (left->string < right->string);
}

const json_value *json_member(const json_value *object, const char *name)
{
    if (!json_is(object, JSON_KIND_OBJECT))
        return NULL;
    const member *members = (const member *)object->items;
    size_t length = strlen(name), first = 0, end = object->count / 2;
    while (end - first > MOST_UNSORTED) {
        size_t middle = first + (end - first) / 2;
        if (compare_names(&members[middle].name, name, length) > 0)
            end = middle;
        else
            first = middle;
    }
    while (end-- > first)
        if (compare_names(&members[end].name, name, length) == 0)
            return &members[end].value;
    return NULL;
}

/* The next character that is not white space, or 0 at the end. */
RK_INLINE char peek(text *in)
{
    for (; in->at < in->end; in->at++)
        if (*in->at > ' ' || !(*in->at == ' ' || *in->at == '\t' || is_line_end(*in->at)))
            return *in->at;
    return 0;
}

RK_INLINE bool take(text *in, char wanted)
{
    bool is_there = peek(in) == wanted;
    if (is_there)
        in->at++;
    return is_there;
}

RK_INLINE rk_status push(json_parser *parser, json_value value)
{
    return list_append(&parser->stack, &value, sizeof value);
}

static rk_status read_string(json_parser *parser)
{
    list *strings = &parser->out->strings;
    char *string = list_end(strings);
    size_t length;
    RK_TRY(json_read_string(&parser->in, string, &length));
    strings->size += length + 1;
    return push(parser, (json_value){.kind = JSON_KIND_STRING, .count = length, .string = string});
}

static bool is_digit_at(const char *at, const char *end)
{
    return at < end && is_digit(*at);
}

/* JSON has no "+1", "01", ".5", "5." or "inf", which parse_real takes. */
static rk_status read_number(json_parser *parser)
{
    text *in = &parser->in;
    const char *first = in->at + (*in->at == '-'), *after_digits = first;
    while (is_digit_at(after_digits, in->end))
        after_digits++;
    bool has_point = after_digits < in->end && *after_digits == '.';
    bool is_valid = after_digits > first && (*first != '0' || after_digits == first + 1) &&
                    (!has_point || is_digit_at(after_digits + 1, in->end));
    double number = 0;
    const char *end = is_valid ? parse_real(in->at, in->end, &number) : NULL;
    if (!end)
        return TEXT_EXPECTED(in, "a value");
    if (isinf(number))
        return TEXT_FAIL(in, "a number is too large for float64");
    in->at = end;
    return push(parser, (json_value){.kind = JSON_KIND_NUMBER, .number = number});
}

static rk_status read_literal(json_parser *parser, const char *name, json_kind kind)
{
    text *in = &parser->in;
    size_t length = strlen(name);
    if ((size_t)(in->end - in->at) < length || memcmp(in->at, name, length) != 0)
        return TEXT_EXPECTED(in, "a value");
    in->at += length;
    return push(parser, (json_value){.kind = kind});
}

static rk_status open_container(json_parser *parser, json_kind kind)
{
    json_value opened = {.kind = kind, .place = parser->open};
    parser->in.at++;
    parser->open = LIST_COUNT(parser->stack, json_value);
    return push(parser, opened);
}

static rk_status close_container(json_parser *parser)
{
    json_value *closed = (json_value *)parser->stack.data + parser->open;
    size_t count = LIST_COUNT(parser->stack, json_value) - parser->open - 1;
    if (closed->kind == JSON_KIND_OBJECT && count / 2 > MOST_UNSORTED)
        qsort(closed + 1, count / 2, sizeof(member), compare_members);
    parser->open = closed->place;
    parser->stack.size -= count * sizeof *closed;
    closed->count = count;
    closed->place = LIST_COUNT(parser->out->values, json_value);
    return list_append(&parser->out->values, closed + 1, count * sizeof *closed);
}

/* Of an array or object, only the bracket that opens it. */
static rk_status start_value(json_parser *parser)
{
    switch (peek(&parser->in)) {
    case '"':
        return read_string(parser);
    case '[':
        return open_container(parser, JSON_KIND_ARRAY);
    case '{':
        return open_container(parser, JSON_KIND_OBJECT);
    case 't':
        return read_literal(parser, "true", JSON_KIND_TRUE);
    case 'f':
        return read_literal(parser, "false", JSON_KIND_FALSE);
    case 'n':
        return read_literal(parser, "null", JSON_KIND_NULL);
    case 0:
        return TEXT_EXPECTED(&parser->in, "a value");
    default:
        return read_number(parser);
    }
}

static rk_status read_name(json_parser *parser)
{
    if (peek(&parser->in) != '"')
        return TEXT_EXPECTED(&parser->in, "a name in double quotes");
    RK_TRY(read_string(parser));
    return take(&parser->in, ':') ? RK_OK : TEXT_EXPECTED(&parser->in, "\":\"");
}

/* Closes all that ends here, and moves to where the next value starts. */
static rk_status find_next_value(json_parser *parser)
{
    text *in = &parser->in;
    while (parser->open != NOTHING_OPEN) {
        bool in_object = ((json_value *)parser->stack.data)[parser->open].kind == JSON_KIND_OBJECT;
        bool is_empty = LIST_COUNT(parser->stack, json_value) == parser->open + 1;
        if (take(in, in_object ? '}' : ']'))
            RK_TRY(close_container(parser));
        else if (is_empty || take(in, ','))
            return in_object ? read_name(parser) : RK_OK;
        else
            return TEXT_EXPECTED(in, in_object ? "\",\" or \"}\"" : "\",\" or \"]\"");
    }
    peek(in);
    return in->at == in->end ? RK_OK : TEXT_EXPECTED(in, "nothing more");
}

static rk_status read_values(json_parser *parser)
{
    do {
        RK_TRY(start_value(parser));
        RK_TRY(find_next_value(parser));
    } while (parser->open != NOTHING_OPEN);
    return list_append(&parser->out->values, parser->stack.data, sizeof(json_value));
}

/* The values have stopped moving, so places can become addresses. */
static void link_values(json_document *document)
{
    json_value *values = document->values.data;
    size_t count = LIST_COUNT(document->values, json_value);
    for (size_t i = 0; i < count; i++)
        if (values[i].kind >= JSON_KIND_ARRAY)
            values[i].items = values + values[i].place;
    document->root = &values[count - 1];
}

static size_t column_number(const text *in)
{
    const char *start = in->at;
    while (start > in->start && !is_line_end(start[-1]))
        start--;
    return (size_t)(in->at - start) + 1;
}

rk_status json_parse(text in, json_document *out)
{
    *out = (json_document){0};
    RK_TRY(list_reserve(&out->strings, (size_t)(in.end - in.at))); /* no string grows as it is decoded */
    json_parser parser = {.in = in, .out = out, .open = NOTHING_OPEN};
    rk_status status = read_values(&parser);
    list_free(&parser.stack);
    if (status != RK_OK)
        return RK_FAIL(status, "the JSON, at column %zu of %s", column_number(&parser.in), rk_last_error());
    link_values(out);
    return RK_OK;
}

void json_close(json_document *document)
{
    list_free(&document->values);
    list_free(&document->strings);
}
