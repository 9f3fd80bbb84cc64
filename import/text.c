#include "import/text.h"

#include <stdarg.h>
#include <stdio.h>

rk_status text_open(const void *bytes, size_t size, text *out)
{
    const char *start = bytes;
    *out = (text){.start = start, .at = start, .end = start + size};
    if (size >= 2 && (memcmp(start, "\xFF\xFE", 2) == 0 || memcmp(start, "\xFE\xFF", 2) == 0))
        return RK_FAIL(RK_BAD_FORMAT, "the text is UTF-16 or UTF-32; save it as UTF-8");
    if (size >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0)
        out->at += 3;
    return RK_OK;
}

/* `at` is at the end of a line. */
static const char *after_line_end(const char *at, const char *end)
{
    if (end - at >= 2 && at[0] == '\r' && at[1] == '\n')
        return at + 2;
    return at + (at < end);
}

size_t text_line_number(const text *in)
{
    size_t line = 1;
    for (const char *at = in->start; at < in->at;) {
        line += is_line_end(*at);
        at = is_line_end(*at) ? after_line_end(at, in->end) : at + 1;
    }
    return line;
}

void text_set_error(const text *in, const char *format, ...)
{
    char message[RK_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    rk_set_error("line %zu: %s", text_line_number(in), message);
}

void text_set_unexpected(const text *in, const char *expected)
{
    text rest = *in;
    word found = text_word(&rest);
    if (found.length == 0) {
        text_set_error(in, "expected %s, but the %s ends", expected, rest.at == rest.end ? "file" : "line");
        return;
    }
    char shown[4 * 32 + 1] = "";
    size_t length = 0;
    for (size_t i = 0; i < RK_MIN(found.length, 32); i++) {
        uint8_t byte = (uint8_t)found.at[i];
        length += (size_t)sprintf(shown + length, byte > ' ' && byte <= '~' ? "%c" : "\\x%02X", byte);
    }
    text_set_error(in, "expected %s, but found \"%s\"", expected, shown);
}

size_t text_continuation(const text *in, const char *at)
{
    const char *after = at + 1;
    while (after < in->end && is_blank(*after))
        after++;
    if (!in->has_continuations || (after < in->end && !is_line_end(*after)))
        return 0;
    return (size_t)(after_line_end(after, in->end) - at);
}

bool text_find_word(text *in)
{
    while (!text_line_has_more(in)) {
        if (in->at == in->end)
            return false;
        text_skip_line(in);
    }
    return true;
}

static const char *end_of_line(const text *in)
{
    const char *at = in->at;
    while (at < in->end && !is_line_end(*at))
        at++;
    return at;
}

void text_skip_line(text *in)
{
    in->at = after_line_end(end_of_line(in), in->end);
}

word text_rest_of_line(text *in)
{
    text_skip_blanks(in);
    const char *start = in->at;
    in->at = end_of_line(in);
    const char *last = in->at;
    while (last > start && is_blank(last[-1]))
        last--;
    return (word){start, (size_t)(last - start)};
}

rk_status text_point(text *in, double out[3])
{
    const char *after = parse_plain_point(in->at, in->end, out);
    if (after) {
        in->at = after;
        return RK_OK;
    }
    for (int axis = 0; axis < 3; axis++)
        RK_TRY(text_real(in, &out[axis]));
    return RK_OK;
}
