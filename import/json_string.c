#include "import/json_string.h"

#include "import/bytes.h"

#include <ctype.h>
#include <stdlib.h>

enum { HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATES_END = 0xE000, LAST_CODE = 0x10FFFF };

static bool is_surrogate(uint32_t code)
{
    return code >= HIGH_SURROGATES && code < SURROGATES_END;
}

static size_t utf8_length(uint32_t code)
{
    return 1u + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

static char *put_utf8(char *out, uint32_t code)
{
    size_t length = utf8_length(code);
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 63));
    out[0] = (char)(length == 1 ? code : 0xFF00u >> length | code);
    return out + length;
}

/* A character outside ASCII. */
static rk_status read_utf8(text *in, uint32_t *code)
{
    uint32_t lead = (uint8_t)*in->at;
    size_t length = (size_t)__builtin_clz(~(lead << 24)), taken = 1;
    *code = lead & 0x7Fu >> length;
    for (; taken < length && taken < (size_t)(in->end - in->at) && (in->at[taken] & 0xC0) == 0x80; taken++)
        *code = *code << 6 | (in->at[taken] & 63);
    if (length == 1 || taken != length || utf8_length(*code) != length || is_surrogate(*code) ||
        *code > LAST_CODE)
        return TEXT_FAIL(in, "byte 0x%02X does not start a character of UTF-8; save the file as UTF-8", lead);
    in->at += length;
    return RK_OK;
}

/* "\u" and four hexadecimal digits. */
static bool take_code_unit(text *in, uint32_t *unit)
{
    char digits[5] = "";
    if (in->end - in->at < 6 || memcmp(in->at, "\\u", 2) != 0)
        return false;
    for (int i = 0; i < 4; i++) {
        digits[i] = in->at[2 + i];
        if (!isxdigit((uint8_t)digits[i]))
            return false;
    }
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    in->at += 6;
    return true;
}

static rk_status read_escape(text *in, uint32_t *code)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = in->end - in->at < 2 ? NULL : memchr(letters, in->at[1], sizeof letters - 1);
    if (letter) {
        *code = (uint8_t)meanings[letter - letters];
        in->at += 2;
        return RK_OK;
    }
    if (!take_code_unit(in, code))
        return TEXT_EXPECTED(in, "an escape such as \\\\ or \\u00e9");
    if (!is_surrogate(*code))
        return RK_OK;
    uint32_t low;
    if (*code >= LOW_SURROGATES || !take_code_unit(in, &low) || low < LOW_SURROGATES || low >= SURROGATES_END)
        return TEXT_FAIL(in, "\\u%04X is half of a surrogate pair", *code);
    *code = 0x10000 + ((*code - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
    return RK_OK;
}

/* Copies ASCII that stands for itself. An embedded buffer is megabytes of it. */
static char *copy_plain(text *in, char *out)
{
    const char *at = in->at;
    for (; in->end - at >= BYTES_AT_ONCE; at += BYTES_AT_ONCE, out += BYTES_AT_ONCE) {
        byte_vector bytes = load_bytes(at);
        memcpy(out, &bytes, sizeof bytes);
        uint32_t others = byte_mask((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
        if (others) {
            in->at = at + rk_lowest_bit(others);
            return out + rk_lowest_bit(others);
        }
    }
    while (at < in->end && (int8_t)*at >= ' ' && *at != '"' && *at != '\\')
        *out++ = *at++;
    in->at = at;
    return out;
}

rk_status json_read_string(text *in, char *out, size_t *length)
{
    char *end = out;
    for (in->at++;;) {
        end = copy_plain(in, end);
        if (in->at == in->end || (uint8_t)*in->at < ' ')
            return TEXT_EXPECTED(in, "the rest of a string");
        if (*in->at == '"')
            break;
        uint32_t code;
        RK_TRY(*in->at == '\\' ? read_escape(in, &code) : read_utf8(in, &code));
        end = put_utf8(end, code);
    }
    in->at++;
    *end = 0;
    *length = (size_t)(end - out);
    return RK_OK;
}
