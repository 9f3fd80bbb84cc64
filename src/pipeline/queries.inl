/* Shaders' inline queries, over the back end's own. The file that includes this, after flow.inl, first
 * defines back_end_query, start_query, and QUERY(step), which names a function like those of raykiln/query.h.
 */

FLOW void check_and_start_query(const rk_shader *self, back_end_query *query, const rk_trace_request *request)
{
    check_flags_and_root(self, request->flags, request->root);
    require(self, !(request->flags & RK_RAY_SKIP_CLOSEST_HIT), RK_MISUSE_CONFLICTING_FLAGS,
            RK_RAY_SKIP_CLOSEST_HIT);
    require(self, start_query(self, query, request) == RK_OK, RK_MISUSE_RAY, 0);
}

FLOW uint32_t step_query(const rk_shader *self, rk_ray_query *storage, uint32_t step, void *argument)
{
    back_end_query *query = (back_end_query *)storage;
    uint32_t result = 0;
    rk_status status = RK_OK;
    switch (step) {
    case RK_STEP_START:
        check_and_start_query(self, query, (const rk_trace_request *)argument);
        break;
    case RK_STEP_PROCEED:
        result = QUERY(proceed)(query);
        status = QUERY(status)(query, NULL, NULL);
        break;
    case RK_STEP_ABORT:
        status = QUERY(abort)(query);
        break;
    case RK_STEP_CANDIDATE:
        status = QUERY(candidate)(query, (rk_query_hit *)argument);
        break;
    case RK_STEP_COMMIT_TRIANGLE:
        status = QUERY(commit_triangle)(query);
        break;
    case RK_STEP_COMMIT_PROCEDURAL:
        status = QUERY(commit_procedural)(query, *(const float *)argument);
        require(self, status != RK_BAD_HIT, RK_MISUSE_QUERY_T, rk_float_bits(*(const float *)argument));
        break;
    case RK_STEP_STATUS:
        status = QUERY(status)(query, &result, (float *)argument);
        break;
    default:
        status = QUERY(committed)(query, (rk_query_hit *)argument);
    }
    require(self, status == RK_OK, RK_MISUSE_QUERY_STATE, 0);
    return result;
}
