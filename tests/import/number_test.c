#include "import/number.h"

#include "import/import.h"
#include "import/list.h"
#include "support/check.h"

#include <locale.h>
#include <stdio.h>

/* At the end of a text, and with the room after it that the quick way needs. */
static void check_matches_strtod(const char *text)
{
    char *expected_end;
    double expected = strtod(text, &expected_end);
    char padded[1200] = "";
    size_t length = (size_t)sprintf(padded, "%s", text);
    for (size_t room = 0; room <= PLAIN_REAL_REACH; room += PLAIN_REAL_REACH) {
        double value = 0;
        const char *end = parse_real(padded, padded + length + room, &value);
        if (end != padded + (expected_end - text) || value != expected || signbit(value) != signbit(expected))
            FAIL("%s was read as %a, not %a", text, value, expected);
    }
}

TEST(all_that_printf_writes_is_read_as_the_c_library_reads_it)
{
    static const char *const formats[] = {"%.*f", "%.*e", "%.*G"};
    random_source random = {2};
    for (int i = 0; i < 200000; i++) {
        char text[100];
        double value = ldexp(random_between(&random, -1, 1), (int)random_below(&random, 80) - 40);
        sprintf(text, formats[i % 3], (int)random_below(&random, 26), value);
        check_matches_strtod(text);
    }
}

TEST(random_decimals_are_read_as_the_c_library_reads_them)
{
    random_source random = {1};
    for (int i = 0; i < 100000; i++) {
        char text[64];
        uint32_t length = 1 + random_below(&random, 24);
        for (uint32_t k = 0; k <= length; k++)
            text[k] = (char)('0' + random_below(&random, 10));
        text[random_below(&random, length + 1)] = '.';
        int reach = i % 8 ? 30 : 340;
        sprintf(text + length + 1, "e%d", (int)random_below(&random, 2 * reach) - reach);
        check_matches_strtod(text);
    }
}

TEST(ties_and_extremes_are_rounded_correctly)
{
    static const char *const texts[] = {"9007199254740993",
                                        "9007199254740995",
                                        "4503599627370496.5",
                                        "4503599627370497.5",
                                        "9007199254740993.0000000000000000001",
                                        "1e23",
                                        "1.000000e+005",
                                        "1.5e-0005",
                                        "1.5e+5",
                                        "0.000000000000000000",
                                        "00000000000000000000000.5",
                                        "9999999999999999999e27",
                                        "18446744073709551616",
                                        "4.9e-324",
                                        "2.4703282292062327e-324",
                                        "1.7976931348623159e308",
                                        "1e999999999999",
                                        "0e999",
                                        "-0.000",
                                        "-Infinity",
                                        "+.5",
                                        "5.",
                                        "0.000000000000000000000000000000000000001"};
    for (size_t i = 0; i < RK_COUNT_OF(texts); i++)
        check_matches_strtod(texts[i]);
    char just_past_a_tie[1100];
    sprintf(just_past_a_tie, "9007199254740993.%01000d", 1);
    check_matches_strtod(just_past_a_tie);
}

TEST(what_is_not_a_number_is_refused)
{
    static const char *const texts[] = {"", ".", "-", "e5", "1e", "1e+", "--1", "in"};
    for (size_t i = 0; i < RK_COUNT_OF(texts); i++)
        assert_null(parse_real(texts[i], texts[i] + strlen(texts[i]), &(double){0}));
}

TEST(a_locale_with_a_decimal_comma_changes_nothing)
{
    static const char obj[] = "v 0 0 0.5\nv 4 0 .5\nv 0 4 5.000000000000000000000000e-1\nf 1 2 3\n";
    if (!setlocale(LC_NUMERIC, "de_DE"))
        skip();
    assert_string_equal(localeconv()->decimal_point, ",");
    import_model *model;
    CHECK_OK(import_memory("a.obj", obj, sizeof obj - 1, &model));
    setlocale(LC_NUMERIC, "C");
    for (uint32_t corner = 0; corner < 3; corner++) {
        double position[3];
        import_corner(&model->scene.meshes[0].geometries[0].triangles, 0, corner, position);
        CHECK(position[2] == 0.5);
    }
    import_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_that_printf_writes_is_read_as_the_c_library_reads_it),
        cmocka_unit_test(random_decimals_are_read_as_the_c_library_reads_them),
        cmocka_unit_test(ties_and_extremes_are_rounded_correctly),
        cmocka_unit_test(what_is_not_a_number_is_refused),
        cmocka_unit_test(a_locale_with_a_decimal_comma_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
