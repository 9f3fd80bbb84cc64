#include "lifecycle/faults.h"

#include <inttypes.h>

static const struct {
    rk_status status;
    const char *text;
} faults[] = {
    [RK_FAULT_TRUNCATED] = {RK_TRUNCATED, "the data ends early"},
    [RK_FAULT_PRODUCER] = {RK_UNRECOGNIZED, "this is not data that raykiln serialized"},
    [RK_FAULT_DATA_TYPE] = {RK_UNRECOGNIZED, "the serialized data is not a structure"},
    [RK_FAULT_VERSION] = {RK_VERSION_MISMATCH, "the data is of another format version"},
    [RK_FAULT_COMPRESSED] = {RK_COMPRESSED, "the structure is compressed"},
    [RK_FAULT_SERIALIZED_HEADER] = {RK_CORRUPT, "the serialized header does not match its structure"},
    [RK_FAULT_PADDING] = {RK_CORRUPT, "a header's padding is not zero"},
    [RK_FAULT_MAGIC] = {RK_CORRUPT, "the structure's magic number, version or kind is wrong"},
    [RK_FAULT_FEATURES] = {RK_VERSION_MISMATCH, "the structure has features that this version lacks"},
    [RK_FAULT_BUILD_FLAGS] = {RK_CORRUPT, "the structure's build flags are not valid"},
    [RK_FAULT_COUNTS] = {RK_CORRUPT, "the structure's counts are out of range"},
    [RK_FAULT_BOUNDS] = {RK_CORRUPT, "the structure's bounds, reach, skew or origin are not valid"},
    [RK_FAULT_SECTIONS] = {RK_CORRUPT, "the structure's offsets and sizes do not fit its counts"},
    [RK_FAULT_DEPTH] = {RK_CORRUPT, "the tree's depth is not as stated, or is past the limit"},
    [RK_FAULT_CHILD] = {RK_CORRUPT, "a node's children are not in breadth-first order"},
    [RK_FAULT_LEAF_PLACE] = {RK_CORRUPT, "the leaves do not lie back to back in the order of their nodes"},
    [RK_FAULT_LEAF_FIELDS] = {RK_CORRUPT, "a leaf's count or widths are not valid"},
    [RK_FAULT_LEAF_ROWS] = {RK_CORRUPT, "a leaf's rows do not fit its vertices"},
    [RK_FAULT_LEAF_ID] = {RK_CORRUPT, "a leaf has a primitive id out of range"},
    [RK_FAULT_TOTALS] = {RK_CORRUPT, "the structure's counts do not match its contents"},
    [RK_FAULT_GEOMETRY] = {RK_CORRUPT, "a geometry record is not valid"},
    [RK_FAULT_INSTANCE_PLACE] = {RK_CORRUPT, "a node refers to something that is not an instance"},
    [RK_FAULT_INSTANCE] = {RK_CORRUPT, "an instance record is not valid"},
    [RK_FAULT_ENTRY_IS_NULL] = {RK_MISSING_BLAS, "the BLAS address of an active instance is 0"},
    [RK_FAULT_ENTRY_IS_OFFSET] = {RK_CORRUPT,
                                  "a BLAS address is an offset, which only a scene file may hold"},
    [RK_FAULT_ENTRY_MISALIGNED] = {RK_MISALIGNED, "a BLAS address is not aligned to 256"},
    [RK_FAULT_CHECKSUM] = {RK_CORRUPT, "the structure does not match its checksum"},
};

rk_status rk_report_fault(rk_fault fault, uint64_t offset)
{
    if (fault == RK_FAULT_NONE)
        return RK_OK;
    return RK_FAIL(faults[fault].status, "at byte %" PRIu64 ": %s", offset, faults[fault].text);
}
