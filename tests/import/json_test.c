#include "import/json.h"

#include "support/check.h"

#include <jansson.h>
#include <stdio.h>

/* From memory of exactly the text's size. */
static rk_status parse(const char *bytes, size_t size, json_document *out)
{
    char *copy = memcpy(junk_memory(size), bytes, size);
    rk_status status = json_parse((text){.start = copy, .at = copy, .end = copy + size}, out);
    free(copy);
    return status;
}

static void check_same(const json_value *ours, json_t *theirs)
{
    static const json_kind kinds[] = {
        [JSON_OBJECT] = JSON_KIND_OBJECT, [JSON_ARRAY] = JSON_KIND_ARRAY, [JSON_STRING] = JSON_KIND_STRING,
        [JSON_REAL] = JSON_KIND_NUMBER,   [JSON_TRUE] = JSON_KIND_TRUE,   [JSON_FALSE] = JSON_KIND_FALSE,
        [JSON_NULL] = JSON_KIND_NULL};
    CHECK(json_is(ours, kinds[json_typeof(theirs)]));
    CHECK(json_number_or(ours, 0) == json_number_value(theirs));
    if (json_is_string(theirs)) {
        assert_int_equal(ours->count, json_string_length(theirs));
        assert_memory_equal(ours->string, json_string_value(theirs), ours->count + 1);
    }
    assert_int_equal(json_item_count(ours), json_array_size(theirs));
    for (size_t i = 0; i < json_array_size(theirs); i++)
        check_same(json_item(ours, i), json_array_get(theirs, i));
    for (void *at = json_object_iter(theirs); at; at = json_object_iter_next(theirs, at))
        check_same(json_member(ours, json_object_iter_key(at)), json_object_iter_value(at));
    assert_null(json_member(ours, "not there"));
}

static bool check_against_jansson(const char *bytes, size_t size)
{
    json_t *theirs =
        json_loadb(bytes, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    json_document ours;
    bool accepted = parse(bytes, size, &ours) == RK_OK;
    if (accepted != (theirs != NULL))
        FAIL("%.*s was %s", (int)size, bytes, accepted ? "accepted" : rk_last_error());
    if (accepted)
        check_same(ours.root, theirs);
    json_close(&ours);
    json_decref(theirs);
    return accepted;
}

static const char sample[] =
    " {\"a\":[1,-0,0.5,-12.250000,1e5,2E-03,1.5e+300,123456789012345678901234,[],{},[[true]],false,null],\r\n"
    "\t\"\" : \"\", \"a\\u0062\": \"\\\"\\\\\\/\\b\\f\\n\\r\\t "
    "\\u0000\\u00e9\\u20AC\\ud83d\\ude00\\uffff\",\"b\":1,\"c\":2,"
    "\"a long name, of over sixteen bytes\":\"\xC2\xA9 \xE0\xA0\x80\xED\x9F\xBF "
    "\xF0\x90\x80\x80\xF4\x8F\xBF\xBF\"} ";

TEST(any_change_to_one_byte_is_read_as_jansson_reads_it)
{
    CHECK(check_against_jansson(sample, sizeof sample - 1));
    char changed[sizeof sample];
    for (size_t place = 0; place < sizeof sample - 1; place++) {
        memcpy(changed, sample, sizeof sample);
        for (int byte = 1; byte < 256; byte++) { /* Jansson passes over a zero byte after a number */
            changed[place] = (char)byte;
            check_against_jansson(changed, sizeof sample - 1);
        }
    }
}

TEST(any_part_of_a_text_is_read_as_jansson_reads_it)
{
    for (size_t first = 0; first < sizeof sample - 1; first++)
        for (size_t size = 1; first + size < sizeof sample; size++)
            check_against_jansson(sample + first, size);
}

TEST(the_last_of_equal_names_counts_in_objects_of_any_size)
{
    random_source random = {1};
    for (int count = 1; count < 200; count++) {
        char object[4000] = "{";
        int length = 1;
        for (int i = 0; i < count; i++)
            length += sprintf(object + length, "\"%u\":%d,", random_below(&random, 1 + count % 30 * 5), i);
        object[length - 1] = '}';
        CHECK(check_against_jansson(object, (size_t)length));
    }
}

TEST(any_depth_is_safe)
{
    enum { DEPTH = 200000 };
    static char nest[2 * DEPTH];
    memset(memset(nest, ']', sizeof nest), '[', DEPTH);
    json_document document;
    CHECK_OK(parse(nest, sizeof nest, &document));
    int depth = 0;
    for (const json_value *value = document.root; value; value = json_item(value, 0))
        depth++;
    assert_int_equal(depth, DEPTH);
    json_close(&document);
}

TEST(a_fault_is_named_with_its_line_and_column)
{
    static const char *const cases[][2] = {
        {"[1,\r\n 2,]", "column 4 of line 2: expected a value, but found \"]\""},
        {"[NaN]", "column 2 of line 1: expected a value, but found \"NaN]\""},
        {"{\"a\":1,}", "expected a name in double quotes"},
        {"{\"a\" 1}", "expected \":\""},
        {"[1 2]", "expected \",\" or \"]\""},
        {"{} {}", "expected nothing more"},
        {"[1e999]", "too large"},
        {"[\"a", "the rest of a string, but the file ends"},
        {"[\"C:\\models\"]", "expected an escape"},
        {"[\"\\ud83d\"]", "\\uD83D is half of a surrogate pair"},
        {"[\"caf\xE9\"]", "column 6 of line 1: byte 0xE9 does not start a character of UTF-8"}};
    for (size_t i = 0; i < RK_COUNT_OF(cases); i++) {
        json_document document;
        CHECK_FAILS(parse(cases[i][0], strlen(cases[i][0]), &document), RK_BAD_FORMAT, cases[i][1]);
        json_close(&document);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_change_to_one_byte_is_read_as_jansson_reads_it),
        cmocka_unit_test(any_part_of_a_text_is_read_as_jansson_reads_it),
        cmocka_unit_test(the_last_of_equal_names_counts_in_objects_of_any_size),
        cmocka_unit_test(any_depth_is_safe), cmocka_unit_test(a_fault_is_named_with_its_line_and_column)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
