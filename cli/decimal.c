/* The decimals that read back as a float lie between the midpoints to its neighbours. A double holds those
 * exactly, with 29 bits to spare for scaling them to integers of ten digits or so; we then drop digits while
 * some integer still lies between them. */
#include "cli/decimal.h"

#include "base/compiler.h"

#define SCALING_ERROR 1e-14

static char *write_text(char *at, const char *text, size_t length)
{
    memcpy(at, text, length);
    return at + length;
}

char *write_integer(char *at, int64_t value)
{
    if (value < 0)
        *at++ = '-';
    char digits[20];
    char *first = digits + sizeof digits;
    uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + left % 10);
        left /= 10;
    } while (left);
    return write_text(at, first, (size_t)(digits + sizeof digits - first));
}

/* For exponents from -32 to 63. */
static double power_of_ten(int exponent)
{
    static const double ones[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    static const double eights[] = {1e-32, 1e-24, 1e-16, 1e-8, 1e0, 1e8, 1e16, 1e24, 1e32, 1e40, 1e48, 1e56};
    return ones[(exponent + 32) % 8] * eights[(exponent + 32) / 8];
}

/* The positive, finite `value` reads back from the result times 10^*exponent. */
static int64_t shortest_digits(float value, int *exponent)
{
    uint32_t bits = rk_float_bits(value);
    double below = rk_bits_float(bits - 1);
    double above = isinf(rk_bits_float(bits + 1)) ? 0x1p128 : rk_bits_float(bits + 1);
    *exponent = (int)(((int)(bits >> 23) - 127) * 0.30103) - 10;
    double scale = power_of_ten(-*exponent);
    int64_t low = (int64_t)((value + below) / 2 * scale * (1 + SCALING_ERROR));
    int64_t high = (int64_t)((value + above) / 2 * scale * (1 - SCALING_ERROR));
    int dropped = 0;
    for (; low / 10 < high / 10; dropped++) {
        low /= 10;
        high /= 10;
    }
    *exponent += dropped;
    int64_t nearest = (int64_t)(value * scale * power_of_ten(-dropped) + 0.5);
    return RK_MIN(RK_MAX(nearest, low + 1), high);
}

char *write_float(char *at, float value)
{
    if (isnan(value))
        return write_text(at, "nan", 3);
    if (signbit(value))
        *at++ = '-';
    if (isinf(value) || value == 0)
        return value == 0 ? write_text(at, "0", 1) : write_text(at, "inf", 3);
    int exponent;
    char digits[MAX_DECIMAL_LENGTH];
    int count = (int)(write_integer(digits, shortest_digits(fabsf(value), &exponent)) - digits);
    int point = count + exponent;
    if (point <= 0 && point > -4)
        return write_text(write_text(at, "0.000", 2 - point), digits, count);
    if (exponent >= 0 && point <= 9)
        return write_text(write_text(at, digits, count), "00000000", exponent);
    bool is_plain = point > 0 && exponent < 0;
    int whole = is_plain ? point : 1;
    at = write_text(at, digits, whole);
    if (count > whole)
        at = write_text(write_text(at, ".", 1), digits + whole, count - whole);
    return is_plain ? at : write_integer(write_text(at, "e", 1), point - 1);
}
