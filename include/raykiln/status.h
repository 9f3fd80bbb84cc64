/* Statuses, error messages, and the few types that every other header needs. */
#ifndef RAYKILN_STATUS_H
#define RAYKILN_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(RK_BUILDING_LIBRARY)
#define RK_API
#elif defined(_WIN32)
#define RK_API __declspec(dllexport)
#else
#define RK_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define RK_VERSION "0.1.0"
#define RK_ALIGNMENT 256    /* of structures, scratch memory and serialized data */
#define RK_NONE 0xFFFFFFFFu /* in place of an index */

/* The numbers never change. */
typedef enum rk_status {
    RK_OK = 0,
    RK_BAD_ARGUMENT = 1,
    RK_BAD_FLAGS = 2,
    RK_TOO_SMALL = 3,
    RK_MISALIGNED = 4,
    RK_BAD_STRUCTURE = 5,
    RK_BAD_GEOMETRY = 6,
    RK_BAD_FORMAT = 7,
    RK_BAD_INDEX = 8,
    RK_BAD_INSTANCE = 9,
    RK_STALE = 10,
    RK_NOT_UPDATABLE = 11,
    RK_UPDATE_MISMATCH = 12,
    RK_OVERLAP = 13,
    RK_ACTIVITY_CHANGED = 14,
    RK_LIMIT = 15,
    RK_NOT_COMPACTABLE = 16,
    RK_MISSING_BLAS = 17,
    RK_CORRUPT = 18,
    RK_UNRECOGNIZED = 19,
    RK_VERSION_MISMATCH = 20,
    RK_TRUNCATED = 21,
    RK_BAD_MEMORY = 22,
    RK_COMPRESSED = 23,
    RK_BAD_RAY = 24,
    RK_BAD_HIT = 25,
    RK_BAD_STATE = 26,
    RK_UNSUPPORTED = 27,
    RK_OUT_OF_MEMORY = 28,
    RK_IO_ERROR = 29,
    RK_CANCELLED = 30,
    RK_DEVICE_ERROR = 31,
    RK_BAD_POINT = 32,
    RK_COMPILE_ERROR = 33,
    RK_LINK_ERROR = 34,
    RK_NOT_LINKABLE = 35,
    RK_NOT_SERIALIZABLE = 36,
    RK_ROOT_SIGNATURE_MISMATCH = 37,
    RK_WRONG_PROCESSOR = 38,
    RK_WRONG_GPU = 39,
    RK_BAD_TABLE = 40,
    RK_TABLE_RANGE = 41,
    RK_BAD_IDENTIFIER = 42,
    RK_HIT_GROUP_MISMATCH = 43,
    RK_BAD_STAGE = 44,
    RK_RECURSION_LIMIT = 45,
    RK_STACK_OVERFLOW = 46
} rk_status;

/* A BLAS or TLAS: one block of bytes, at an address aligned to RK_ALIGNMENT. */
typedef struct rk_accel rk_accel;

/* Memory that the caller owns. */
typedef struct rk_buffer {
    void *data;
    uint64_t size;
} rk_buffer;

/* Such as "BAD_INDEX". */
RK_API const char *rk_status_name(rk_status status);

/* Says why the last call that failed on this thread did, naming the field, index or byte offset.
 * The text lasts until the thread's next failure. */
RK_API const char *rk_last_error(void);

#ifdef __cplusplus
}
#endif
#endif
