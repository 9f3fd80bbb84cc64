/* Which shader runs when, written once for both back ends: the SHD and TBL rules. The file that includes this
 * first defines FLOW, which starts a function, and
 *
 *     const rk_dispatch *dispatch_of(const rk_shader *self);
 *     uint32_t INVOKE(stage, rk_shader_entry entry, const rk_shader *self);   RK_ACCEPT without an entry
 *     void fail(const rk_shader *self, uint32_t kind, uint32_t value);   which ends the invocation
 */

#define UNKNOWN_HIT_KIND RK_NONE /* a triangle's, until a shader asks */

/* What a shader's `hit` points into. */
typedef struct {
    rk_shader_hit shown;
    uint32_t id, leaf_ref, kind;
} hit_state;

typedef struct {
    const rk_group *group; /* NULL for a null identifier */
    const void *locals;
} shader_record;

/* What the shaders made of a box. */
enum { OUTCOME_COMMITTED = 1, OUTCOME_ENDED = 2 };

/* What an intersection shader's `self` points into. */
typedef struct {
    rk_shader shader;
    hit_state box; /* its t is the best so far */
    shader_record record;
    hit_state *best;
    uint32_t outcome;
    bool opaque;
} intersection_call;

FLOW void require(const rk_shader *self, bool holds, uint32_t kind, uint32_t value)
{
    if (RK_RARELY(!holds))
        fail(self, kind, value);
}

FLOW shader_record select_record(const rk_shader *self, uint32_t table_number, uint32_t index, uint32_t kind)
{
    const rk_dispatch *dispatch = dispatch_of(self);
    const rk_shader_table *table = &dispatch->tables[table_number];
    uint64_t at = table->stride * index;
    require(self, at + RK_IDENTIFIER_SIZE <= table->size, RK_MISUSE_OUTSIDE_TABLE + table_number, index);
    const uint64_t *identifier = (const uint64_t *)rk_bytes_at(table->records, at);
    shader_record record = {NULL, identifier + RK_IDENTIFIER_SIZE / 8};
    if (rk_identifier_is_null(identifier))
        return record;

    const rk_group *group =
        &dispatch->groups[rk_slot_of_identifier(dispatch->groups, dispatch->group_mask, identifier)];
    if (RK_RARELY(!group->record_size || group->kind != kind)) {
        bool other_geometry = RK_MIN(group->kind, kind) >= RK_EXPORT_TRIANGLE_GROUP;
        fail(self, other_geometry ? (uint32_t)RK_MISUSE_GROUP_TYPE : RK_MISUSE_IDENTIFIER + table_number,
             index);
    }
    require(self, !table->stride || group->record_size <= table->stride, RK_MISUSE_STRIDE + table_number,
            index);
    require(self, at + group->record_size <= table->size, RK_MISUSE_OUTSIDE_TABLE + table_number, index);
    require(self, !group->signature || group->signature == dispatch->signature,
            RK_MISUSE_SIGNATURE + table_number, index);
    record.group = group;
    return record;
}

/* TBL-2. */
FLOW shader_record select_hit_group(const rk_shader *self, const rk_trace_request *request,
                                    const rk_place *place, uint32_t geometry)
{
    uint32_t index = (request->hit_offset & 15) + (request->hit_multiplier & 15) * geometry +
                     (place->record ? rk_instance_hit_group(place->record) : 0);
    bool procedural = place->blas->kind == RK_KIND_BOXES;
    return select_record(self, RK_TABLE_HIT_GROUPS, index,
                         procedural ? RK_EXPORT_PROCEDURAL_GROUP : RK_EXPORT_TRIANGLE_GROUP);
}

/* Readies one of a record's shaders, and returns it or NULL. The caller has set the stage, payload, trace and
 * hit of `callee`. */
FLOW rk_shader_entry prepare_shader(const rk_shader *caller, shader_record record, uint32_t role,
                                    rk_shader *callee, uint32_t payload_size)
{
    if (!record.group || !record.group->shaders[role].entry)
        return NULL;
    const rk_callee *shader = &record.group->shaders[role];
    uint32_t stack_size = dispatch_of(caller)->stack_size;
    callee->launch = caller->launch;
    callee->locals = record.locals;
    callee->stack_used = caller->stack_used + shader->frame_size;
    callee->depth = caller->depth + (callee->trace != NULL);
    require(caller, callee->stack_used <= stack_size, RK_MISUSE_STACK, stack_size);
    require(caller, shader->payload_size <= payload_size, RK_MISUSE_SHORT_PAYLOAD, shader->payload_size);
    return shader->entry;
}

FLOW rk_shader shader_for_ray(uint32_t stage, const rk_trace_request *request, const hit_state *hit)
{
    rk_shader shader = {NULL,           NULL, request->payload, request, hit ? &hit->shown : NULL, 0,
                        (uint8_t)stage, 0};
    return shader;
}

FLOW rk_shader_entry prepare_ray_generation(const rk_launch *launch, rk_shader *out)
{
    const rk_shader start = {launch, NULL, NULL, NULL, NULL, 0, RK_EXPORT_RAY_GENERATION, 0};
    *out = start;
    shader_record record = select_record(out, RK_TABLE_RAY_GENERATION, 0, RK_EXPORT_RAY_GENERATION);
    return prepare_shader(out, record, RK_ROLE_MAIN, out, 0);
}

FLOW void run_callable(const rk_shader *self, uint32_t index, void *parameter, uint32_t size)
{
    require(self, self->stage <= RK_EXPORT_CLOSEST_HIT, RK_MISUSE_MAY_NOT_CALL, self->stage);
    rk_shader callee = {NULL, NULL, parameter, NULL, NULL, 0, RK_EXPORT_CALLABLE, 0};
    rk_shader_entry entry =
        prepare_shader(self, select_record(self, RK_TABLE_CALLABLES, index, RK_EXPORT_CALLABLE), RK_ROLE_MAIN,
                       &callee, size);
    INVOKE(CALLABLE, entry, &callee);
}

FLOW void check_flags_and_root(const rk_shader *self, uint32_t flags, const rk_accel *root)
{
    const uint32_t force_micromap_2_state = 0x400;
    require(self, !(flags & ~(RK_RAY_KNOWN_FLAGS | force_micromap_2_state)), RK_MISUSE_UNKNOWN_FLAGS, flags);
    require(self, !rk_conflicting_ray_flags(flags), RK_MISUSE_CONFLICTING_FLAGS,
            rk_conflicting_ray_flags(flags));
    require(self, !(flags & force_micromap_2_state), RK_MISUSE_MICROMAP_FLAG, flags);
    require(self,
            rk_is_aligned(root, RK_ALIGNMENT) &&
                (!root || (root->magic == RK_ACCEL_MAGIC && root->version == RK_FORMAT_VERSION)),
            RK_MISUSE_ROOT, 0);
}

/* The flags that the search follows (PSO-3). */
FLOW uint32_t search_flags(const rk_shader *self, const rk_trace_request *request)
{
    const uint32_t skips = RK_RAY_SKIP_TRIANGLES | RK_RAY_SKIP_PROCEDURAL; /* so a compiler knows the rest */
    return (request->flags & ~(uint32_t)RK_RAY_RELATIVE) | (dispatch_of(self)->pipeline_config.flags & skips);
}

/* The back end also checks the flags, the root and the ray. */
FLOW void check_trace(const rk_shader *self, const rk_trace_request *request)
{
    const rk_dispatch *dispatch = dispatch_of(self);
    const uint32_t tracers = 1 << RK_EXPORT_RAY_GENERATION | 1 << RK_EXPORT_MISS | 1 << RK_EXPORT_CLOSEST_HIT;
    require(self, tracers >> self->stage & 1, RK_MISUSE_MAY_NOT_TRACE, self->stage);
    require(self, self->depth < dispatch->pipeline_config.max_depth, RK_MISUSE_DEPTH, self->depth);
    require(self, request->payload_size <= dispatch->shader_config.max_payload_size, RK_MISUSE_LONG_PAYLOAD,
            request->payload_size);
}

FLOW bool is_moved(const rk_trace_request *request)
{
    return rk_has_origin(request->root) && !(request->flags & RK_RAY_RELATIVE);
}

FLOW void move_to_origin(const rk_accel *root, rk_ray *ray)
{
    for (int a = 0; a < 3; a++)
        ray->origin[a] = (float)(ray->origin[a] - root->origin[a]);
}

/* The ray as its root sees it. */
FLOW rk_ray ray_of_request(const rk_trace_request *request)
{
    rk_ray ray = request->ray;
    if (RK_RARELY(is_moved(request)))
        move_to_origin(request->root, &ray);
    return ray;
}

FLOW void set_hit(hit_state *state, const rk_place *place, rk_raw_hit raw, uint32_t kind)
{
    rk_hit hit = rk_resolve_hit(place->blas, raw);
    state->shown.attributes[0] = rk_float_bits(raw.u) | (uint64_t)rk_float_bits(raw.v) << 32;
    state->shown.t = raw.t;
    state->shown.primitive = hit.primitive;
    state->shown.geometry = hit.geometry;
    state->shown.instance = raw.instance;
    state->id = raw.primitive;
    state->leaf_ref = raw.geometry;
    state->kind = kind;
}

/* For a triangle that is not opaque. Returns an rk_verdict. */
FLOW uint32_t judge_triangle(const rk_shader *caller, const rk_trace_request *request, rk_raw_hit raw,
                             bool front)
{
    rk_place place = rk_place_of(request->root, raw.instance);
    hit_state candidate;
    set_hit(&candidate, &place, raw, front ? RK_HIT_FRONT : RK_HIT_BACK);
    rk_shader callee = shader_for_ray(RK_EXPORT_ANY_HIT, request, &candidate);
    rk_shader_entry entry =
        prepare_shader(caller, select_hit_group(caller, request, &place, candidate.shown.geometry),
                       RK_ROLE_ANY_HIT, &callee, request->payload_size);
    return INVOKE(ANY_HIT, entry, &callee);
}

/* `raw.t` is the best so far, or tmax. Returns OUTCOME_ bits, and writes *best if a hit was committed. */
FLOW uint32_t search_box(const rk_shader *caller, const rk_trace_request *request, rk_raw_hit raw,
                         hit_state *best)
{
    rk_place place = rk_place_of(request->root, raw.instance);
    intersection_call call;
    set_hit(&call.box, &place, raw, 0);
    call.shader = shader_for_ray(RK_EXPORT_INTERSECTION, request, &call.box);
    call.record = select_hit_group(caller, request, &place, call.box.shown.geometry);
    call.best = best;
    call.outcome = 0;
    call.opaque = rk_is_opaque(request->flags, &place, call.box.shown.geometry);
    rk_shader_entry entry = prepare_shader(caller, call.record, RK_ROLE_INTERSECTION, &call.shader, 0);
    INVOKE(INTERSECTION, entry, &call.shader);
    return call.outcome;
}

/* SHD-4. */
FLOW uint32_t report_hit(const rk_shader *self, float t, uint32_t kind, const void *attributes, uint32_t size)
{
    require(self, self->stage == RK_EXPORT_INTERSECTION, RK_MISUSE_MAY_NOT_REPORT, self->stage);
    require(self, kind <= RK_MAX_PROCEDURAL_KIND, RK_MISUSE_HIT_KIND, kind);
    require(self, size <= dispatch_of(self)->shader_config.max_attribute_size, RK_MISUSE_LONG_ATTRIBUTES,
            size);
    intersection_call *call = (intersection_call *)self;
    const rk_trace_request *request = self->trace;
    if (call->outcome & OUTCOME_ENDED)
        return RK_ACCEPT_AND_END;
    if (!(t >= request->ray.tmin && t <= call->box.shown.t && t <= FLT_MAX))
        return RK_IGNORE;

    hit_state candidate = call->box;
    candidate.shown.t = fabsf(t);
    candidate.kind = kind;
    memset(candidate.shown.attributes, 0, sizeof candidate.shown.attributes);
    if (size)
        memcpy(candidate.shown.attributes, attributes, size);
    rk_shader callee = shader_for_ray(RK_EXPORT_ANY_HIT, request, &candidate);
    rk_shader_entry entry =
        call->opaque ? NULL
                     : prepare_shader(self, call->record, RK_ROLE_ANY_HIT, &callee, request->payload_size);
    uint32_t verdict = INVOKE(ANY_HIT, entry, &callee);
    if (verdict == RK_IGNORE)
        return RK_IGNORE;
    *call->best = candidate;
    call->box.shown.t = candidate.shown.t;
    bool ends = verdict == RK_ACCEPT_AND_END || request->flags & RK_RAY_ACCEPT_FIRST_HIT;
    call->outcome = ends ? OUTCOME_COMMITTED | OUTCOME_ENDED : OUTCOME_COMMITTED;
    return ends ? RK_ACCEPT_AND_END : RK_ACCEPT;
}

/* SHD-6. `raw` is the search's result; a procedural hit's own state is in `procedural`, which is else NULL.
 */
FLOW void conclude_trace(const rk_shader *caller, const rk_trace_request *request, rk_raw_hit raw,
                         const hit_state *procedural)
{
    if (raw.instance == RK_NONE) {
        rk_shader miss = shader_for_ray(RK_EXPORT_MISS, request, NULL);
        rk_shader_entry entry = prepare_shader(
            caller, select_record(caller, RK_TABLE_MISS, request->miss_index & 0xFFFF, RK_EXPORT_MISS),
            RK_ROLE_MAIN, &miss, request->payload_size);
        INVOKE(MISS, entry, &miss);
        return;
    }
    if (request->flags & RK_RAY_SKIP_CLOSEST_HIT)
        return;
    hit_state hit;
    rk_place place = rk_place_of(request->root, procedural ? procedural->shown.instance : raw.instance);
    if (procedural)
        hit = *procedural;
    else
        set_hit(&hit, &place, raw, UNKNOWN_HIT_KIND);
    rk_shader closest_hit = shader_for_ray(RK_EXPORT_CLOSEST_HIT, request, &hit);
    rk_shader_entry entry =
        prepare_shader(caller, select_hit_group(caller, request, &place, hit.shown.geometry), RK_ROLE_MAIN,
                       &closest_hit, request->payload_size);
    INVOKE(CLOSEST_HIT, entry, &closest_hit);
}
