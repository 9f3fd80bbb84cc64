/* Checks on the pointers and live structures that callers pass. Messages start with `name`. */
#ifndef RK_LIFECYCLE_ARGUMENTS_H
#define RK_LIFECYCLE_ARGUMENTS_H

#include "base/status.h"
#include "format/layout.h"

rk_status rk_check_pointer(const void *pointer, uint32_t alignment, const char *name);
rk_status rk_check_structure(const rk_accel *accel, const char *name);

typedef struct rk_extent {
    const void *start;
    uint64_t size;
} rk_extent;

/* A structure's bytes, with its BLAS table. */
rk_extent rk_extent_of(const rk_accel *accel, const rk_accel *header);

/* The destination has `needed` bytes, which lie apart from the source. */
rk_status rk_check_destination(rk_buffer destination, uint64_t needed, rk_extent source);

/* As rk_check_tlas. */
rk_status rk_check_blases(const rk_accel *tlas);

/* The same, for BLASes elsewhere. `find` gives the header of the structure at an address, or NULL. */
typedef const rk_accel *rk_header_finder(void *state, const rk_accel *address);
rk_status rk_check_blases_through(const rk_accel *tlas, rk_header_finder *find, void *state);

#endif
