#include "cli/decimal.h"

#include "base/compiler.h"
#include "support/check.h"

#include <float.h>
#include <stdio.h>

static const char *as_text(float value, char text[MAX_DECIMAL_LENGTH + 1])
{
    *write_float(text, value) = 0;
    return text;
}

static void check_reads_back(uint32_t bits)
{
    char text[MAX_DECIMAL_LENGTH + 1];
    if (isnan(rk_bits_float(bits)))
        return;
    as_text(rk_bits_float(bits), text);
    if (rk_float_bits(strtof(text, NULL)) != bits || rk_float_bits((float)strtod(text, NULL)) != bits)
        FAIL("%a was written as %s", rk_bits_float(bits), text);
}

TEST(floats_read_back_exactly)
{
    random_source random = {1};
    for (int i = 0; i < 100000; i++)
        check_reads_back(random_bits(&random));
    for (uint32_t exponent = 0; exponent < 512; exponent++)
        for (uint32_t step = 0; step < 5; step++)
            check_reads_back((exponent << 23) + step - 2);
}

TEST(floats_are_written_as_people_write_them)
{
    static const struct {
        float value;
        const char *text;
    } cases[] = {{5, "5"},          {4.5f, "4.5"},           {0.25f, "0.25"},     {0.1f, "0.1"},
                 {1200, "1200"},    {0.0001f, "0.0001"},     {1.5e-5f, "1.5e-5"}, {1e9f, "1e9"},
                 {-0.0f, "-0"},     {INFINITY, "inf"},       {NAN, "nan"},        {FLT_MAX, "3.4028235e38"},
                 {1e-45f, "1e-45"}, {1.0f / 3, "0.33333334"}};
    char text[MAX_DECIMAL_LENGTH + 1];
    for (size_t i = 0; i < RK_COUNT_OF(cases); i++)
        assert_string_equal(as_text(cases[i].value, text), cases[i].text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(floats_read_back_exactly),
                                       cmocka_unit_test(floats_are_written_as_people_write_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
