#include "base/status.h"

#include "base/compiler.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[RK_MESSAGE_SIZE];

void rk_set_error(const char *format, ...)
{
    char text[RK_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *rk_last_error(void)
{
    return message;
}

const char *rk_status_name(rk_status status)
{
#define NAME(name) [RK_##name] = #name
    static const char *const names[] = {
        NAME(OK),
        NAME(BAD_ARGUMENT),
        NAME(BAD_FLAGS),
        NAME(TOO_SMALL),
        NAME(MISALIGNED),
        NAME(BAD_STRUCTURE),
        NAME(BAD_GEOMETRY),
        NAME(BAD_FORMAT),
        NAME(BAD_INDEX),
        NAME(BAD_INSTANCE),
        NAME(STALE),
        NAME(NOT_UPDATABLE),
        NAME(UPDATE_MISMATCH),
        NAME(OVERLAP),
        NAME(ACTIVITY_CHANGED),
        NAME(LIMIT),
        NAME(NOT_COMPACTABLE),
        NAME(MISSING_BLAS),
        NAME(CORRUPT),
        NAME(UNRECOGNIZED),
        NAME(VERSION_MISMATCH),
        NAME(TRUNCATED),
        NAME(BAD_MEMORY),
        NAME(COMPRESSED),
        NAME(BAD_RAY),
        NAME(BAD_HIT),
        NAME(BAD_STATE),
        NAME(UNSUPPORTED),
        NAME(OUT_OF_MEMORY),
        NAME(IO_ERROR),
        NAME(CANCELLED),
        NAME(DEVICE_ERROR),
        NAME(BAD_POINT),
        NAME(COMPILE_ERROR),
        NAME(LINK_ERROR),
        NAME(NOT_LINKABLE),
        NAME(NOT_SERIALIZABLE),
        NAME(ROOT_SIGNATURE_MISMATCH),
        NAME(WRONG_PROCESSOR),
        NAME(WRONG_GPU),
        NAME(BAD_TABLE),
        NAME(TABLE_RANGE),
        NAME(BAD_IDENTIFIER),
        NAME(HIT_GROUP_MISMATCH),
        NAME(BAD_STAGE),
        NAME(RECURSION_LIMIT),
        NAME(STACK_OVERFLOW),
    };
#undef NAME
    return (size_t)status < RK_COUNT_OF(names) ? names[status] : "UNKNOWN";
}
