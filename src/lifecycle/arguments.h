/* Checks on the pointers and live structures that callers pass. Messages start with `name`. */
#ifndef RK_LIFECYCLE_ARGUMENTS_H
#define RK_LIFECYCLE_ARGUMENTS_H

#include "base/status.h"
#include "format/layout.h"

rk_status rk_check_pointer(const void *pointer, uint32_t alignment, const char *name);
rk_status rk_check_structure(const rk_accel *accel, const char *name);

/* As rk_check_tlas. */
rk_status rk_check_blases(const rk_accel *tlas);

#endif
