/* Messages that say where in a file a fault lies. */
#ifndef IMPORT_PLACE_H
#define IMPORT_PLACE_H

#include "base/status.h"

/* Returns the status of a call that fails, with a place before its message. */
#define TRY_AT(call, format, ...) \
    do { \
        rk_status tried_at = (call); \
        if (tried_at != RK_OK) \
            return RK_FAIL(tried_at, format ": %s", __VA_ARGS__, rk_last_error()); \
    } while (0)

#endif
