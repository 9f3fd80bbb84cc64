/* A cursor over lines of words and numbers. A line ends with LF, CRLF or CR. */
#ifndef IMPORT_TEXT_H
#define IMPORT_TEXT_H

#include "base/compiler.h"
#include "base/status.h"
#include "import/number.h"

typedef struct {
    const char *at;
    size_t length;
} word;

typedef struct {
    const char *start, *at, *end;
    bool has_comments;      /* from '#' to the end of the line */
    bool has_continuations; /* a backslash that ends a line joins it to the next */
} text;

/* Passes over a UTF-8 byte order mark, and refuses UTF-16. */
rk_status text_open(const void *bytes, size_t size, text *out);

/* Counts from 1. */
size_t text_line_number(const text *in);

/* Sets a message that starts with the line's number. */
RK_PRINTF(2, 3) __attribute__((cold)) void text_set_error(const text *in, const char *format, ...);
#define TEXT_FAIL(in, ...) (text_set_error(in, __VA_ARGS__), RK_BAD_FORMAT)

/* Says what was expected and what is there. */
__attribute__((cold)) void text_set_unexpected(const text *in, const char *expected);
#define TEXT_EXPECTED(in, expected) (text_set_unexpected(in, expected), RK_BAD_FORMAT)

/* `at` is at a backslash. The length of it, blanks and a line end, or 0 if it does not continue the line. */
size_t text_continuation(const text *in, const char *at);

/* The slow part of text_has_more. */
bool text_find_word(text *in);

/* Moves to the start of the next line. */
void text_skip_line(text *in);

/* The rest of the line, without the blanks around it. A '#' is part of it. */
word text_rest_of_line(text *in);

RK_INLINE bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

RK_INLINE bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

/* A quick test that nearly every character of a word passes. */
RK_INLINE bool is_plain(char c)
{
    return (uint8_t)c > '#' && c != '\\';
}

RK_INLINE void text_skip_blanks(text *in)
{
    const char *at = in->at;
    while (at < in->end && *at == ' ')
        at++;
    while (at < in->end && !is_plain(*at)) {
        size_t length = RK_RARELY(*at == '\\') ? text_continuation(in, at) : is_blank(*at);
        if (!length)
            break;
        at += length;
    }
    in->at = at;
}

RK_INLINE bool text_ends_word(const text *in, const char *at)
{
    if (at == in->end || *at == ' ' || *at == '\n')
        return true;
    return !is_plain(*at) && (is_blank(*at) || is_line_end(*at) || (*at == '#' && in->has_comments) ||
                              (*at == '\\' && text_continuation(in, at)));
}

/* Moves to the line's next word, if it has one. */
RK_INLINE bool text_line_has_more(text *in)
{
    text_skip_blanks(in);
    return !text_ends_word(in, in->at);
}

/* Moves to the next word on any line, if there is one. */
RK_INLINE bool text_has_more(text *in)
{
    const char *at = in->at;
    while (at < in->end && (*at == ' ' || is_line_end(*at)))
        at++;
    in->at = at;
    return (at < in->end && is_plain(*at)) || text_find_word(in);
}

/* Empty at the end of a line. */
RK_INLINE word text_word(text *in)
{
    text_skip_blanks(in);
    const char *start = in->at;
    const char *at = start;
    while ((at < in->end && is_plain(*at)) || !text_ends_word(in, at))
        at++;
    in->at = at;
    return (word){start, (size_t)(at - start)};
}

/* Whatever the word's case. `name` is in lower case. */
RK_INLINE bool word_is(word found, const char *name)
{
    if (found.length != strlen(name))
        return false;
    if (memcmp(found.at, name, strlen(name)) == 0)
        return true;
    for (size_t i = 0; i < found.length; i++) {
        char c = found.at[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != name[i])
            return false;
    }
    return true;
}

/* Moves past the word at the cursor if it is `name`, in any case. */
RK_INLINE bool text_take(text *in, const char *name)
{
    size_t length = strlen(name);
    bool is_there = (size_t)(in->end - in->at) >= length && word_is((word){in->at, length}, name) &&
                    text_ends_word(in, in->at + length);
    in->at += is_there ? length : 0;
    return is_there;
}

/* Moves to `end`, the result of a parse, if a word ends there. */
RK_INLINE rk_status text_accept(text *in, const char *end, const char *expected)
{
    if (RK_RARELY(!end || !text_ends_word(in, end)))
        return TEXT_EXPECTED(in, expected);
    in->at = end;
    return RK_OK;
}

RK_INLINE rk_status text_real(text *in, double *out)
{
    text_skip_blanks(in);
    return text_accept(in, parse_real(in->at, in->end, out), "a number");
}

/* Three plain reals, each after any spaces, and before a space or the line's end. Otherwise NULL. */
RK_INLINE const char *parse_plain_point(const char *at, const char *end, double out[3])
{
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        while (end - at >= PLAIN_REAL_REACH && *at == ' ')
            at++;
        at = end - at >= PLAIN_REAL_REACH ? parse_plain_real(at, &out[axis]) : NULL;
        if (RK_RARELY(!at || (*at != ' ' && (axis < 2 || !is_line_end(*at)))))
            return NULL;
        at += axis < 2;
    }
    return at;
}

rk_status text_point(text *in, double out[3]);

RK_INLINE rk_status text_count(text *in, uint64_t *out)
{
    int64_t value = 0;
    text_skip_blanks(in);
    const char *end = parse_integer(in->at, in->end, &value);
    *out = (uint64_t)value;
    return text_accept(in, value < 0 ? NULL : end, "a whole number, 0 or more");
}

#endif
