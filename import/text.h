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
__attribute__((format(printf, 2, 3), cold)) void text_set_error(const text *in, const char *format, ...);
#define TEXT_FAIL(in, ...) (text_set_error(in, __VA_ARGS__), RK_BAD_FORMAT)

/* Says what was expected and what is there. */
__attribute__((cold)) void text_set_unexpected(const text *in, const char *expected);
#define TEXT_EXPECTED(in, expected) (text_set_unexpected(in, expected), RK_BAD_FORMAT)

/* The length of the backslash, blanks and line end at the cursor, or 0 if there is no continuation. */
size_t text_continuation(const text *in);

/* Moves to the start of the next line. */
void text_skip_line(text *in);

/* The rest of the line, without the blanks around it. A '#' is part of it. */
word text_rest_of_line(text *in);

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

static inline bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static inline void text_skip_blanks(text *in)
{
    for (;;) {
        const char *at = in->at;
        while (at < in->end && is_blank(*at))
            at++;
        in->at = at;
        size_t length = RK_RARELY(at < in->end && *at == '\\') ? text_continuation(in) : 0;
        if (!length)
            return;
        in->at += length;
    }
}

static inline bool text_at_word_end(const text *in)
{
    if (in->at == in->end)
        return true;
    char c = *in->at;
    return is_blank(c) || is_line_end(c) || (c == '#' && in->has_comments) ||
           (c == '\\' && text_continuation(in));
}

/* Moves to the line's next word, if it has one. */
static inline bool text_line_has_more(text *in)
{
    text_skip_blanks(in);
    return !text_at_word_end(in);
}

/* Moves to the next word on any line, if there is one. */
static inline bool text_has_more(text *in)
{
    while (!text_line_has_more(in)) {
        if (in->at == in->end)
            return false;
        if (is_line_end(*in->at))
            in->at++;
        else
            text_skip_line(in);
    }
    return true;
}

/* Empty at the end of a line. */
static inline word text_word(text *in)
{
    text_skip_blanks(in);
    const char *start = in->at;
    while (!text_at_word_end(in))
        in->at++;
    return (word){start, (size_t)(in->at - start)};
}

/* Whatever the word's case. `name` is in lower case. */
static inline bool word_is(word found, const char *name)
{
    if (found.length != strlen(name))
        return false;
    for (size_t i = 0; i < found.length; i++) {
        char c = found.at[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != name[i])
            return false;
    }
    return true;
}

/* Moves to `end`, the result of a parse, if a word ends there. */
static inline rk_status text_accept(text *in, const char *end, const char *expected)
{
    text after = *in;
    after.at = end;
    if (RK_RARELY(!end || !text_at_word_end(&after)))
        return TEXT_EXPECTED(in, expected);
    in->at = end;
    return RK_OK;
}

static inline rk_status text_real(text *in, double *out)
{
    text_skip_blanks(in);
    return text_accept(in, parse_real(in->at, in->end, out), "a number");
}

static inline rk_status text_point(text *in, double out[3])
{
    for (int axis = 0; axis < 3; axis++)
        RK_TRY(text_real(in, &out[axis]));
    return RK_OK;
}

static inline rk_status text_count(text *in, uint64_t *out)
{
    int64_t value = 0;
    text_skip_blanks(in);
    const char *end = parse_integer(in->at, in->end, &value);
    *out = (uint64_t)value;
    return text_accept(in, value < 0 ? NULL : end, "a whole number, 0 or more");
}

#endif
