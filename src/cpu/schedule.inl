/* Choosing, for each part of a span, among packets, the stream and single rays. All give the same hits, and
 * the choice rests on counted steps rather than on a clock, so callbacks too come in the same order every
 * time. */

typedef struct {
    union {
        stream stream;
        packet packet;
    };
    rk_ray local_rays[RK_MAX_SPAN];
    uint16_t stream_order[RK_MAX_SPAN + PACKET_RAYS];
} span_workspace;
_Static_assert(sizeof(span_workspace) <= RK_WORKSPACE_SIZE, "");

/* A packet that costs less than the stream would banks the saving, up to a point. One that costs more than is
 * in the bank is followed by rays for the stream, each of which pays a little of the debt. */
enum { MOST_SAVED = 25000, REPAID_PER_RAY = 8 * PARTS, FIRST_PACKET = 64 };

/* Within about 11 degrees. */
RK_INLINE bool run_alike(const rk_ray *a, const rk_ray *b)
{
    const float *p = a->direction, *q = b->direction;
    float both = p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
    float lengths = (p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) * (q[0] * q[0] + q[1] * q[1] + q[2] * q[2]);
    return both * fabsf(both) >= 0.96f * lengths;
}

RK_INLINE bool worth_a_packet(const rk_ray *rays, const uint16_t *order, uint32_t count)
{
    return run_alike(&rays[order[0]], &rays[order[5]]) &&
           run_alike(&rays[order[count / 2]], &rays[order[count / 2 + 3]]) &&
           run_alike(&rays[order[count - 1]], &rays[order[count - 6]]);
}

/* Traces as packets what it pays to of the first `count` rays in `order`, and moves the others to the front.
 * Returns their number. */
static uint32_t trace_packets(packet *p, const span *s, uint16_t *order, uint32_t count)
{
    uint32_t left = 0, size = FIRST_PACKET;
    int64_t saved = 0;
    forget(p->memories, s->has_rules ? RK_MIN(count, PACKET_RAYS) : 0);
    for (uint32_t first = 0; first < count; first += size) {
        size = RK_MIN(saved > 0 ? PACKET_RAYS - first % PACKET_RAYS : FIRST_PACKET, count - first);
        if (saved < 0 || !worth_a_packet(s->rays, order + first, size)) {
            size = RK_MIN(size, FIRST_PACKET);
            memmove(order + left, order + first, size * sizeof *order);
            left += size;
            saved = saved < 0 ? RK_MIN(saved + REPAID_PER_RAY * size, 0) : saved;
            continue;
        }
        trace_packet(p, s, order + first, size);
        saved = RK_MIN(saved + p->stream_cost - p->cost, MOST_SAVED);
    }
    return left;
}

enum { MOST_LONE_ALIKE = 12 };

static void trace_many(span_workspace *work, const span *s, uint32_t count)
{
    uint16_t *order = work->stream_order;
    bool packets = !s->batch->options.intersect;
    uint32_t width = packets && count >= PACKET_RAYS && run_alike(s->rays, s->rays + 1)
                         ? find_row_width(s->rays, count)
                         : 0;
    uint32_t in_runs = order_rays(order, count, width), offered = packets ? in_runs / LANES * LANES : 0;
    uint32_t listed = trace_packets(&work->packet, s, order, offered);
    memmove(order + listed, order + offered, (count - offered) * sizeof *order);
    listed += count - offered;
    /* Lone rays that run alike are quick, since the processor guesses their way. */
    if (listed <= RK_SHORT_SPAN ||
        (listed <= MOST_LONE_ALIKE && run_alike(s->rays + order[0], s->rays + order[listed - 1]))) {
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
    const rk_trace_options *options = &batch->options;
    s.wanted_kinds = (uint32_t) !(options->flags & RK_RAY_SKIP_TRIANGLES) << RK_KIND_TRIANGLES |
                     (uint32_t)(options->intersect && !(options->flags & RK_RAY_SKIP_PROCEDURAL))
                         << RK_KIND_BOXES;
    if (s.flat.blas && !blas_matters(&s, s.flat.blas))
        s.flat.blas = NULL;
    s.finishes_every_hit =
        batch->raw || rk_wants_geometry(&options->outputs) || options->outputs.instance_ids;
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

static void sort_hits(const span *s, uint32_t count)
{
    uint32_t room = s->batch->hits_per_ray;
    for (uint32_t ray = 0; ray < count; ray++) {
        rk_raw_hit *hits = s->hits + (size_t)ray * room;
        bool bad = s->totals[ray] == RK_NONE;
        rk_sort_hits(s->root, hits, room, bad ? 0 : s->totals[ray]);
        hits[0].t = bad ? NAN : hits[0].t;
    }
}

static void finish_hits(const span *s, uint32_t count)
{
    const rk_batch batch = *s->batch; /* a copy, which no result can overwrite, stays in registers */
    rk_last_primitive last = {.place.instance = RK_NONE};
    size_t at = s->first * batch.hits_per_ray;
    for (uint32_t ray = 0; ray < count; ray++)
        for (uint32_t i = 0; i < batch.hits_per_ray; i++, at++)
            rk_finish_hit(&batch, s->root, &s->rays[ray], at, batch.hits[at], &last);
}

/* For the hits whose geometry is neither 0 nor, as in a miss, RK_NONE. They are listed first to spare a
 * branch. */
static void resolve_geometries(const span *s, size_t count)
{
    enum { AT_ONCE = 256 };
    for (rk_hit *hits = s->hits; hits < s->hits + count; hits += RK_MIN(AT_ONCE, s->hits + count - hits)) {
        uint8_t raw[AT_ONCE];
        uint32_t listed = 0;
        for (uint32_t i = 0; i < RK_MIN(AT_ONCE, s->hits + count - hits); i++) {
            raw[listed] = (uint8_t)i;
            listed += hits[i].geometry + 1 > 1;
        }
        for (uint32_t i = 0; i < listed; i++) {
            rk_hit *hit = &hits[raw[i]];
            *hit = rk_resolve_hit(rk_place_of(s->root, hit->instance).blas, *hit);
        }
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
            if (costs)
                costs[first + ray] = trace_any_ray(&s, ray);
            else
                trace_single(&s, ray);
        }
    }
    if (batch->raw)
        return;
    if (s.hits && s.query == RK_QUERY_ALL)
        sort_hits(&s, count);
    if (s.hits && s.finishes_every_hit)
        finish_hits(&s, count);
    else if (s.hits && (s.tlas || (s.flat.blas && s.flat.blas->table_count > 1)))
        resolve_geometries(&s, (size_t)count * batch->hits_per_ray);
}
