/* How the library reports a failure. */
#ifndef RK_BASE_STATUS_H
#define RK_BASE_STATUS_H

#include "raykiln/status.h"

enum { RK_MESSAGE_SIZE = 512 };

/* Checks a function's arguments as printf's. To MinGW, plain `printf` means one without C99's formats. */
#ifdef __MINGW32__
#define RK_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define RK_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

/* Sets the calling thread's message. The arguments may include rk_last_error(), to add to it. */
RK_PRINTF(1, 2) __attribute__((cold)) void rk_set_error(const char *format, ...);

/* As in: return RK_FAIL(RK_BAD_INDEX, "triangle %u ...", i); */
#define RK_FAIL(status, ...) (rk_set_error(__VA_ARGS__), (status))

/* Returns the status of a call that fails. */
#define RK_TRY(call) \
    do { \
        rk_status tried = (call); \
        if (tried != RK_OK) \
            return tried; \
    } while (0)

/* Returns RK_BAD_ARGUMENT, naming the pointer, if it is null. */
#define RK_REQUIRE(pointer) \
    do { \
        if (!(pointer)) \
            return RK_FAIL(RK_BAD_ARGUMENT, "%s is null", #pointer); \
    } while (0)

#endif
