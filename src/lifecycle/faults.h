/* Turning what a verifier found into a status and a message. */
#ifndef RK_LIFECYCLE_FAULTS_H
#define RK_LIFECYCLE_FAULTS_H

#include "base/status.h"
#include "format/checks.h"

/* `offset` is that of the record at fault, in the caller's data. RK_FAULT_NONE gives RK_OK. */
rk_status rk_report_fault(rk_fault fault, uint64_t offset);

#endif
