/* How the library reports a failure. */
#ifndef RK_BASE_STATUS_H
#define RK_BASE_STATUS_H

#include "raykiln/status.h"

enum { RK_MESSAGE_SIZE = 512 };

/* Sets the calling thread's message. The arguments may include rk_last_error(), to add to it. */
__attribute__((format(printf, 1, 2), cold)) void rk_set_error(const char *format, ...);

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
