/* Choosing, for each part of a span, among packets, the stream and single rays. All give the same hits, and
 * the choice rests on counted steps rather than on a clock, so callbacks too come in the same order every
 * time. */

typedef struct {
    stream stream;
    packet packet;
    rk_ray local_rays[RK_MAX_SPAN];
    uint16_t stream_order[RK_MAX_SPAN + STREAM_LOOKAHEAD];
} span_workspace;
_Static_assert(sizeof(span_workspace) <= RK_WORKSPACE_SIZE, "");

enum { LONGEST_PACKET_PAUSE = 32 };

/* Within about 11 degrees. */
RK_INLINE bool run_alike(const rk_ray *a, const rk_ray *b)
{
    const float *p = a->direction, *q = b->direction;
    float both = p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
    float lengths = (p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) * (q[0] * q[0] + q[1] * q[1] + q[2] * q[2]);
    return both * fabsf(both) >= 0.96f * lengths;
}

RK_INLINE bool worth_a_packet(const rk_ray *rays, const uint16_t order[PACKET_RAYS])
{
    return run_alike(&rays[order[0]], &rays[order[5]]) && run_alike(&rays[order[27]], &rays[order[36]]) &&
           run_alike(&rays[order[58]], &rays[order[63]]);
}

RK_INLINE void list_rays(uint16_t *order, uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        order[i] = (uint16_t)(first + i);
}

/* Traces what it can as packets, pausing for longer and longer while they cost more than the stream would.
 * Lists the other rays for the stream, and returns their number. */
static uint32_t trace_packets(span_workspace *work, const span *s, uint32_t count)
{
    uint32_t listed = 0, first = 0, pause = 0, next_pause = 0;
    bool possible = s->tlas || s->flat.blas->kind == RK_KIND_TRIANGLES;
    for (; possible && first + PACKET_RAYS <= count; first += PACKET_RAYS) {
        uint16_t *order = work->stream_order + listed;
        list_rays(order, first, PACKET_RAYS);
        if (pause || !worth_a_packet(s->rays, order)) {
            pause -= pause != 0;
            listed += PACKET_RAYS;
            continue;
        }
        RK_UNROLLED_FOR (int i = 0; i < PACKET_RAYS; i += 2)
            __builtin_prefetch(s->rays + first + PACKET_RAYS + i);
        trace_packet(&work->packet, s, order);
        bool paid = work->packet.cost <= work->packet.stream_cost;
        pause = paid ? 0 : next_pause;
        next_pause = paid ? 0 : RK_MIN(2 * next_pause + 1, LONGEST_PACKET_PAUSE);
    }
    list_rays(work->stream_order + listed, first, count - first);
    return listed + count - first;
}

static void trace_many(span_workspace *work, const span *s, uint32_t count)
{
    uint16_t *order = work->stream_order;
    uint32_t listed = trace_packets(work, s, count);
    if (listed <= RK_SHORT_SPAN) {
        for (uint32_t i = 0; i < listed; i++)
            trace_single(s, order[i]);
        return;
    }
    for (uint32_t i = 0; i < STREAM_LOOKAHEAD; i++)
        order[listed + i] = order[listed - 1];
    trace_stream(&work->stream, s, order, listed);
}

RK_INLINE span open_span(const rk_batch *batch, size_t first, rk_trace_faults *faults)
{
    const rk_accel *root = rk_batch_root(batch, first);
    span s = {.batch = batch, .first = first, .root = root, .query = batch->query, .faults = faults};
    s.has_rules = rk_batch_has_rules(batch);
    s.hits = batch->hits_per_ray ? batch->hits + first * batch->hits_per_ray : NULL;
    s.occluded = batch->occluded ? batch->occluded + first : NULL;
    s.totals = batch->totals ? batch->totals + first : NULL;
    if (root && root->kind != RK_KIND_INSTANCES) {
        s.flat.blas = root;
    } else if (root && !batch->options.masks && (s.flat.blas = rk_lone_identity_blas(root))) {
        s.flat.record = rk_instance_records(root);
        if (!(s.flat.record->visible & rk_batch_mask(batch, first)))
            s.flat.blas = NULL;
    } else {
        s.tlas = root;
    }
    if (s.flat.blas && !blas_matters(&s, s.flat.blas))
        s.flat.blas = NULL;
    const rk_hit_outputs *outputs = &batch->options.outputs;
    bool final = s.query == RK_QUERY_CLOSEST && s.flat.blas && s.flat.blas->table_count == 1 &&
                 !rk_wants_geometry(outputs) && !outputs->instance_ids;
    s.leaf_ref_mask = final ? 0 : UINT32_MAX;
    return s;
}

static void localize_rays(const span *s, rk_ray *rays, uint32_t count)
{
    const rk_trace_options *options = &s->batch->options;
    const rk_pose *pose = options->poses ? options->poses + s->first / options->group_size : NULL;
    size_t index = pose ? s->first % options->group_size : s->first;
    for (uint32_t i = 0; i < count; i++) {
        rays[i] = rk_localize_ray(s->batch, s->root, index++, pose);
        if (pose && index == options->group_size) {
            index = 0;
            pose++;
        }
    }
}

static void finish_hits(const span *s, uint32_t count)
{
    uint32_t room = s->batch->hits_per_ray;
    for (uint32_t ray = 0; ray < count; ray++) {
        rk_raw_hit *hits = s->hits + (size_t)ray * room;
        if (s->query == RK_QUERY_ALL) {
            bool bad = s->totals[ray] == RK_NONE;
            rk_sort_hits(s->root, hits, room, bad ? 0 : s->totals[ray]);
            hits[0].t = bad ? NAN : hits[0].t;
        }
        for (uint32_t i = 0; i < room; i++)
            rk_finish_hit(s->batch, s->root, &s->rays[ray], (s->first + ray) * room + i, hits[i]);
    }
}

static void trace_span(const rk_batch *batch, size_t first, uint32_t count, void *workspace,
                       rk_trace_faults *faults)
{
    span_workspace *work = workspace;
    span s = open_span(batch, first, faults);
    rk_ray few_rays[RK_SHORT_SPAN];
    if (rk_batch_rays_are_plain(batch, s.root)) {
        s.rays = (const rk_ray *)batch->rays + first;
    } else {
        rk_ray *local = count <= RK_SHORT_SPAN ? few_rays : work->local_rays;
        localize_rays(&s, local, count);
        s.rays = local;
    }
    uint32_t *costs = batch->options.outputs.costs;
    if (count > RK_SHORT_SPAN && !costs && (s.tlas || s.flat.blas)) {
        trace_many(work, &s, count);
    } else {
        for (uint32_t ray = 0; ray < count; ray++) {
            uint32_t cost = trace_single(&s, ray);
            if (costs)
                costs[first + ray] = cost;
        }
    }
    if (s.hits && s.leaf_ref_mask)
        finish_hits(&s, count);
}
