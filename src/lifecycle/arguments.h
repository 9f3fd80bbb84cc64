/* Checks on a copy's destination, and on the BLASes of a TLAS. */
#ifndef RK_LIFECYCLE_ARGUMENTS_H
#define RK_LIFECYCLE_ARGUMENTS_H

#include "format/arguments.h"

/* The destination has `needed` bytes, which lie apart from the source. */
rk_status rk_check_destination(rk_buffer destination, uint64_t needed, rk_extent source);

/* As rk_check_tlas. */
rk_status rk_check_blases(const rk_accel *tlas);

/* The same, for BLASes elsewhere. `find` gives the header of the structure at an address, or NULL. */
typedef const rk_accel *rk_header_finder(void *state, const rk_accel *address);
rk_status rk_check_blases_through(const rk_accel *tlas, rk_header_finder *find, void *state);

#endif
