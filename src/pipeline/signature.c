#include "pipeline/signature.h"

#include "lifecycle/kernels.h"
#include "raykiln/pipeline.h"

#include <stdio.h>

/* Reads one parameter and the space around it. `constants` is 0 for a pointer. */
static bool read_parameter(const char **at, uint32_t *constants)
{
    int length = 0;
    char digits[10] = "0";
    *constants = 0;
    if (sscanf(*at, " pointer %n", &length) != EOF && length) {
        *at += length;
        return true;
    }
    if (sscanf(*at, " constants ( %9[0-9] ) %n", digits, &length) != 1 || !length)
        return false;
    for (const char *digit = digits; *digit; digit++)
        *constants = 10 * *constants + (uint32_t)(*digit - '0');
    *at += length;
    return *constants > 0;
}

static void spell_parameter(char tidy[RK_SIGNATURE_TEXT_SIZE], uint32_t constants)
{
    size_t length = strlen(tidy);
    snprintf(tidy + length, RK_SIGNATURE_TEXT_SIZE - length, constants ? "%sconstants(%u)" : "%spointer",
             length ? ", " : "", constants);
}

rk_status rk_parse_signature(const rk_context *ctx, const char *text, bool global, rk_signature *out,
                             char tidy[RK_SIGNATURE_TEXT_SIZE])
{
    uint32_t limit = global ? RK_MAX_GLOBAL_ARGUMENTS : RK_MAX_RECORD_STRIDE - RK_IDENTIFIER_SIZE;
    uint64_t size = 0, alignment = 4, hash = 0;
    if (tidy)
        *tidy = 0;
    for (const char *at = text + strspn(text, " \t\r\n"); *at;) {
        uint32_t constants;
        const char *start = at;
        if ((size && *at++ != ',') || !read_parameter(&at, &constants))
            return RK_FAIL(RK_BAD_ARGUMENT,
                           "a root signature is a list of pointer and constants(N), but has \"%.40s\"",
                           start);
        alignment = constants ? alignment : 8;
        size = constants ? size + 4 * (uint64_t)constants : rk_align_up(size, 8) + 8;
        if (size > limit)
            return RK_FAIL(RK_LIMIT, "the %s root signature \"%.80s\" takes more than %u bytes",
                           global ? "global" : "local", text, limit);
        hash = rk_hash(ctx, &constants, sizeof constants, hash);
        if (tidy)
            spell_parameter(tidy, constants);
    }
    *out = (rk_signature){hash | 1, (uint32_t)size, (uint32_t)rk_align_up(size, alignment)};
    return RK_OK;
}
