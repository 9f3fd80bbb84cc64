#include "cli/decimal.h"

#include "base/compiler.h"
#include "support/check.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>

static const char *as_text(float value, char text[DECIMAL_ROOM])
{
    *write_float(text, value) = 0;
    return text;
}

static void check_reads_back(uint32_t bits)
{
    char text[DECIMAL_ROOM];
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
    char text[DECIMAL_ROOM];
    for (size_t i = 0; i < RK_COUNT_OF(cases); i++)
        assert_string_equal(as_text(cases[i].value, text), cases[i].text);
}

static int count_digits(const char *text)
{
    int count = 0;
    for (int zeros = 0; *text && *text != 'e'; text++) {
        if (*text >= '1' && *text <= '9')
            count += 1 + zeros, zeros = 0;
        zeros += *text == '0' && count;
    }
    return count;
}

static void check_double(double value)
{
    char text[DECIMAL_ROOM], shorter[400];
    *write_double(text, value) = 0;
    if (strtod(text, NULL) != value || strlen(text) > MAX_DECIMAL_LENGTH)
        FAIL("%a was written as %s", value, text);
    int digits = count_digits(text);
    snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
    if (digits > 1 && fabs(value) >= 1e-10 && fabs(value) <= 1e15 && strtod(shorter, NULL) == value)
        FAIL("%s could be %s", text, shorter);
}

TEST(doubles_read_back_exactly_from_the_fewest_digits)
{
    random_source random = {2};
    for (int i = 0; i < 50000; i++) {
        double whole = ldexp(random_bits(&random), 32) + random_bits(&random);
        check_double(ldexp(i % 2 ? whole : -whole, i % 101 - 105));
        check_double(random_bits(&random) % 100000 / pow(10, i % 16));
    }
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_double(ldexp(1, exponent));
        check_double(nextafter(ldexp(1, exponent), 0));
        check_double(-nextafter(ldexp(1, exponent), INFINITY));
    }
}

TEST(integers_are_written_as_printf_writes_them)
{
    char text[DECIMAL_ROOM], expected[DECIMAL_ROOM];
    random_source random = {3};
    for (int i = 0; i < 50000; i++) {
        int64_t value = (int64_t)((uint64_t)random_bits(&random) << 32 | random_bits(&random)) >> i % 64;
        value = i == 0 ? INT64_MIN : i < 19 ? (int64_t)pow(10, i) : value;
        *write_integer(text, value) = 0;
        snprintf(expected, sizeof expected, "%" PRId64, value);
        assert_string_equal(text, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(floats_read_back_exactly),
                                       cmocka_unit_test(floats_are_written_as_people_write_them),
                                       cmocka_unit_test(doubles_read_back_exactly_from_the_fewest_digits),
                                       cmocka_unit_test(integers_are_written_as_printf_writes_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
