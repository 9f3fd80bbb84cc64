/* The words for what a shader did wrong. */
#include "base/status.h"
#include "pipeline/dispatch.h"

const char *rk_export_kind_name(rk_export_kind kind)
{
    static const char *const names[] = {
        "ray generation", "miss",         "callable",           "closest hit",
        "any hit",        "intersection", "triangle hit group", "procedural hit group"};
    return (size_t)kind < RK_COUNT_OF(names) ? names[kind] : "unknown";
}

const char *rk_table_name(uint32_t table)
{
    return table == RK_TABLE_HIT_GROUPS ? "hit group" : rk_export_kind_name(table);
}

static rk_status table_fault(uint32_t kind, uint32_t record)
{
    const char *table = rk_table_name(kind % RK_TABLES);
    if (kind < RK_MISUSE_IDENTIFIER)
        return RK_FAIL(RK_TABLE_RANGE, "%s record %u reaches outside its table", table, record);
    if (kind < RK_MISUSE_STRIDE)
        return RK_FAIL(RK_BAD_IDENTIFIER, "%s record %u has an identifier of another pipeline or kind", table,
                       record);
    if (kind < RK_MISUSE_SIGNATURE)
        return RK_FAIL(RK_BAD_TABLE, "%s record %u is longer than its table's stride", table, record);
    return RK_FAIL(RK_ROOT_SIGNATURE_MISMATCH, "%s record %u is for another global root signature", table,
                   record);
}

static rk_status stage_fault(uint32_t stage, const char *action)
{
    return RK_FAIL(RK_BAD_STAGE, "%s shaders cannot %s", rk_export_kind_name(stage), action);
}

static rk_status explain(uint32_t kind, uint32_t value)
{
    switch (kind) {
    case RK_MISUSE_GROUP_TYPE:
        return RK_FAIL(RK_HIT_GROUP_MISMATCH, "hit group record %u is for the other type of geometry", value);
    case RK_MISUSE_DEPTH:
        return RK_FAIL(RK_RECURSION_LIMIT, "a trace goes past the pipeline's depth of %u", value);
    case RK_MISUSE_STACK:
        return RK_FAIL(RK_STACK_OVERFLOW, "the shaders need more than the stack's %u bytes", value);
    case RK_MISUSE_LONG_PAYLOAD:
        return RK_FAIL(RK_LIMIT, "a payload of %u bytes is more than the shader config allows", value);
    case RK_MISUSE_SHORT_PAYLOAD:
        return RK_FAIL(RK_LIMIT, "a shader takes a payload of %u bytes, but was given fewer", value);
    case RK_MISUSE_LONG_ATTRIBUTES:
        return RK_FAIL(RK_LIMIT, "attributes of %u bytes are more than the shader config allows", value);
    case RK_MISUSE_HIT_KIND:
        return RK_FAIL(RK_BAD_HIT, "hit kind %u is above %d", value, RK_MAX_PROCEDURAL_KIND);
    case RK_MISUSE_MAY_NOT_TRACE:
        return stage_fault(value, "trace");
    case RK_MISUSE_MAY_NOT_CALL:
        return stage_fault(value, "call shaders");
    case RK_MISUSE_MAY_NOT_REPORT:
        return stage_fault(value, "report hits");
    case RK_MISUSE_NO_SUCH_VALUE:
        return stage_fault(value, "read that system value");
    case RK_MISUSE_RAY:
        return RK_FAIL(RK_BAD_RAY, "a ray needs a finite origin, a finite direction that is not zero, and "
                                   "0 <= tmin <= tmax");
    case RK_MISUSE_UNKNOWN_FLAGS:
        return RK_FAIL(RK_BAD_ARGUMENT, "ray flags 0x%x have unknown bits", value);
    case RK_MISUSE_CONFLICTING_FLAGS:
        return RK_FAIL(RK_BAD_FLAGS, "ray flags 0x%x cannot be used together, or here", value);
    case RK_MISUSE_MICROMAP_FLAG:
        return RK_FAIL(RK_UNSUPPORTED, "ray flag 0x400 is for opacity micromaps, which are not supported");
    case RK_MISUSE_ROOT:
        return RK_FAIL(RK_BAD_STRUCTURE, "a ray's root is not a structure");
    case RK_MISUSE_QUERY_STATE:
        return RK_FAIL(RK_BAD_STATE, "a ray query was not started, or lacks the candidate or hit asked for");
    case RK_MISUSE_QUERY_T:
        return RK_FAIL(RK_BAD_HIT, "a ray query cannot commit t = %g, which is outside its range",
                       rk_bits_float(value));
    default:
        return table_fault(kind, value);
    }
}

rk_status rk_shader_fault_status(const rk_shader_fault *fault)
{
    rk_status status = explain(fault->kind, fault->value);
    return RK_FAIL(status, "invocation (%u, %u, %u): %s", fault->index[0], fault->index[1], fault->index[2],
                   rk_last_error());
}
