#include "numbers.h"

#include <charconv>

const char *float_from_text(const char *at, const char *end, float *out)
{
    return std::from_chars(at, end, *out).ptr;
}

char *float_to_text(char *at, float value)
{
    return std::to_chars(at, at + NUMBER_ROOM, value).ptr;
}

char *integer_to_text(char *at, int64_t value)
{
    return std::to_chars(at, at + NUMBER_ROOM, value).ptr;
}
