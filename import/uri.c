#include "import/uri.h"

#include "base/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static rk_status decode_base64(const char *digits, source *out)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    int8_t values[256];
    memset(values, -1, sizeof values);
    for (int8_t i = 0; i < 64; i++)
        values[(uint8_t)alphabet[i]] = i;

    size_t length = strlen(digits);
    while (length && digits[length - 1] == '=')
        length--;
    RK_TRY(list_reserve(&out->copy, length / 4 * 3 + 3));
    uint8_t *bytes = out->copy.data;
    for (size_t at = 0; at < length; at += 4) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 4; i++) {
            int value = i < length ? (uint8_t)values[(uint8_t)digits[i]] : 0;
            if (value >= 64)
                return RK_FAIL(RK_BAD_FORMAT, "character %zu of the embedded data is not base64", i);
            group = group << 6 | (uint32_t)value;
        }
        *bytes++ = (uint8_t)(group >> 16);
        *bytes++ = (uint8_t)(group >> 8);
        *bytes++ = (uint8_t)group;
    }
    out->bytes = out->copy.data;
    out->size = length * 3 / 4;
    return RK_OK;
}

static rk_status open_relative(const char *model_path, const char *uri, source *out)
{
    char name[RK_PATH_SIZE];
    size_t length = 0;
    for (const char *at = uri; *at; at++) {
        char next = *at;
        if (next == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            next = (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        }
        if (!next || length + 1 == sizeof name)
            return RK_FAIL(RK_BAD_FORMAT, "no file can have the name %.200s", uri);
        name[length++] = next;
    }
    name[length] = 0;
    return source_open_beside(model_path, name, out);
}

rk_status open_uri(const char *model_path, const char *uri, source *out)
{
    if (strncasecmp(uri, "data:", 5) == 0) {
        const char *data = strstr(uri, ";base64,");
        return data ? decode_base64(data + 8, out)
                    : RK_FAIL(RK_BAD_FORMAT, "the embedded data is not base64");
    }
    if (uri[strcspn(uri, ":/")] == ':' || strncmp(uri, "//", 2) == 0)
        return RK_FAIL(RK_BAD_FORMAT, "%.200s: only files in the model's folder are read, never an address",
                       uri);
    return open_relative(model_path, uri, out);
}
