/* Stream traversal, for rays that have nothing in common. Many are in flight, each with its own stack. A ray
 * waits in the queue for whatever is on top of its stack, and queues are served a vector of rays at a time
 * with hardly a branch that depends on the data. What a ray needs next is prefetched as it is queued. */

/* Takes a ray with no rules out of the stream, and to its end. */
RK_INLINE void finish_alone(stream *st, const span *s, ticket t, stream_kind kind)
{
    const blas_ray *below = blas_ray_of(st, t);
    const tlas_ray *above = tlas_ray_of(st, t);
    uint32_t index = kind.instanced ? above->index : below->index, at = stack_bottom(t);
    float limit = kind.instanced ? above->box.limit : below->box.limit;
    rk_waiting stack[PLAIN_STACK], *top = stack;
    *top++ = (rk_waiting){0, 0};
    for (at++; kind.instanced && at <= t.top && (st->refs[at] & MARK_BITS) == TLAS_MARK; at++) {
        uint32_t ref = st->refs[at] - TLAS_MARK;
        *top++ = (rk_waiting){ref + (ref < RK_ROOT_REF || ref >= s->tlas->leaves_at / 8),
                              kind.unordered ? 0 : st->entries[at] & ~15};
    }
    rk_waiting *tlas_top = top;
    const rk_ray *ray = &s->rays[index];
    rk_raw_hit *best = kind.unordered ? NULL : &s->hits[index];
    if (at <= t.top) {
        for (*top++ = (rk_waiting){0, 0}; at <= t.top; at++)
            *top++ = (rk_waiting){st->refs[at], kind.unordered ? 0 : st->entries[at] & ~15};
        rk_ray inside =
            kind.instanced ? rk_ray_into_instance(rk_instance_records(s->tlas) + below->instance, ray) : *ray;
        limit = (kind.unordered ? any_triangles : nearest_triangles)(
            s->root, blas_of(s, below, kind), below->instance, &inside, top, limit, best);
    }
    if (kind.instanced && limit >= 0)
        limit = (kind.unordered ? any_instances : nearest_instances)(s->tlas, ray, above->mask, tlas_top,
                                                                     limit, best);
    end_plain_search(s, index, limit);
}

RK_INLINE int longest_queue(const stream *st, stream_kind kind)
{
    int longest = QUEUE_LEAVES;
    uint32_t size = queue_size(&st->queues[longest]);
    int others = kind.instanced ? QUEUE_IDLE : QUEUE_LEAVES;
    RK_UNROLLED_FOR (int i = 0; i < others; i++) {
        longest = queue_size(&st->queues[i]) > size ? i : longest;
        size = RK_MAX(size, queue_size(&st->queues[i]));
    }
    return longest;
}

/* A step costs the same however few rays it has. So once only FEW_RAYS are left, none sits a step out, and
 * the LAST_RAYS go on alone. With instances there are twice as many queues to fill. */
enum { FEW_RAYS = 16, LAST_RAYS = 4 };

RK_INLINE void route_step(stream *st, const span *s, const ticket tickets[STEP], uint32_t live,
                          stream_kind kind)
{
    FOR_EACH_VECTOR (i, live)
        route(st, s, tickets + i, live >> i & ALL_LANES, kind);
}

/* Serves the longest queue. Returns which of `next` are live. */
RK_INLINE uint32_t take_step(stream *st, const span *s, ticket next[STEP], stream_kind kind)
{
    int longest = longest_queue(st, kind);
    if (!queue_size(&st->queues[longest]))
        return 0;
    uint32_t live;
    const ticket *waiting = dequeue(&st->queues[longest], &live);
    if (longest == QUEUE_LEAVES) {
        visit_leaves(st, s, opaque(waiting), live, kind, &st->leaf_step, next);
    } else if (!kind.instanced || longest == QUEUE_NODES) {
        FOR_EACH_VECTOR (i, live)
            vi_store(next + i, visit_nodes(st, s, opaque(waiting + i), false, kind));
    } else if (longest == QUEUE_TLAS_NODES) {
        FOR_EACH_VECTOR (i, live)
            vi_store(next + i, visit_nodes(st, s, opaque(waiting + i), true, kind));
    } else {
        FOR_EACH_VECTOR (i, live)
            vi_store(next + i, enter_instances(st, s, opaque(waiting + i), live >> i & ALL_LANES, kind));
    }
    return live;
}

/* `order` lists the rays, and repeats the last for STREAM_LOOKAHEAD more entries. */
enum { STREAM_LOOKAHEAD = 3 * STEP };
RK_INLINE void trace_stream_as(stream *st, const span *s, const uint16_t *order, uint32_t count,
                               stream_kind kind)
{
    uint32_t slots = RK_MIN(kind.instanced ? MAX_SLOTS : FLAT_SLOTS, rk_align_up(count, STEP));
    open_stream(st, slots);
    ticket_queue *idle = &st->queues[QUEUE_IDLE];
    _Alignas(64) ticket moved[2][STEP] = {0};
    uint32_t started = 0, were_live = 0;
    for (int turn = 0;; turn ^= 1) {
        if (started >= count && slots - queue_size(idle) <= (uint32_t)FEW_RAYS << kind.instanced) {
            route_step(st, s, moved[turn ^ 1], were_live, kind);
            were_live = 0;
            if (slots - queue_size(idle) <= (s->has_rules ? 0 : (uint32_t)LAST_RAYS << kind.instanced))
                break;
        }
        ticket *next = moved[turn];
        uint32_t live;
        if (queue_size(idle) >= STEP && started < count) {
            const ticket *vacant = dequeue(idle, &live);
            live = low_bits(RK_MIN(count - started, STEP));
            FOR_EACH_VECTOR (i, live)
                vi_store(next + i,
                         start_rays(st, s, vacant + i, order + started + i, live >> i & ALL_LANES, kind));
            started += STEP;
            slots -= STEP - count_bits(live);
        } else {
            live = take_step(st, s, next, kind);
        }
        /* One step late, so that the stack stores of that step have landed. */
        route_step(st, s, moved[turn ^ 1], were_live, kind);
        were_live = live;
    }
    for (const ticket_queue *queue = st->queues; queue < idle; queue++)
        for (uint32_t i = queue->head; i < queue->tail; i++)
            finish_alone(st, s, queue->at[i], kind);
}

#define DEFINE_STREAM(name, is_instanced, is_unordered) \
    static __attribute__((noinline)) void name(stream *st, const span *s, const uint16_t *order, \
                                               uint32_t count) \
    { \
        trace_stream_as(st, s, order, count, (stream_kind){is_instanced, is_unordered}); \
    }
DEFINE_STREAM(stream_flat, false, false)
DEFINE_STREAM(stream_flat_unordered, false, true)
DEFINE_STREAM(stream_instanced, true, false)
DEFINE_STREAM(stream_instanced_unordered, true, true)

static void trace_stream(stream *st, const span *s, const uint16_t *order, uint32_t count)
{
    forget(st->memories, s->has_rules ? MAX_SLOTS : 0);
    if (s->query == RK_QUERY_OCCLUDED)
        (s->tlas ? stream_instanced_unordered : stream_flat_unordered)(st, s, order, count);
    else
        (s->tlas ? stream_instanced : stream_flat)(st, s, order, count);
}
