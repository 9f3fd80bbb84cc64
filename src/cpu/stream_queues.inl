/* The rays that a stream has in flight: their slots, their stacks, and the queues in which they wait. */

enum {
    STEP = 16, /* rays, however wide the vectors are, since each step costs some wrong guesses at branches */
    FLAT_SLOTS = 4 * STEP, /* more would overflow the first-level cache */
    MAX_SLOTS = 6 * STEP,  /* with instances there are twice as many queues to fill */
    /* Both levels, and a row of junk past the top. An odd number of cache lines spreads them over the sets.
     */
    STACK_WORDS = 272,
    RING = 256
};
_Static_assert(RK_STACK_ENTRIES(RK_MAX_TLAS_DEPTH + RK_MAX_BLAS_DEPTH) + 16 <= STACK_WORDS, "");

/* Callers pass constants, so that each kind of stream is compiled on its own. */
typedef struct {
    bool instanced;
    bool unordered; /* any hit will do */
} stream_kind;

/* Each group of 8 words here is loaded and stored as a row. */
typedef struct {
    float origin[3], tmin, slope[3], limit;
} box_ray;

/* A ray in its current BLAS. */
typedef struct {
    box_ray box;
    float shear_x, shear_y, direction_z;
    uint8_t axis[4];
    uint32_t index, instance;
    const rk_accel *blas;
} blas_ray;

typedef struct {
    box_ray box;
    float direction[3];
    uint32_t mask, index, unused[3];
} tlas_ray;

/* A stack holds references, with 0 at the bottom. Those of the TLAS are marked by low bits that no reference
 * has, so that a ray needs no step to leave a BLAS. */
enum { TLAS_MARK = 2, MARK_BITS = 3 };

/* A ray in a queue: where its stack's top is among all stacks, and 8 times its slot. */
typedef struct {
    uint16_t top, slot8;
} ticket;

typedef struct {
    ticket at[RING + STEP];
    uint32_t head, tail;
} ticket_queue;

enum { QUEUE_NODES, QUEUE_LEAVES, QUEUE_TLAS_NODES, QUEUE_INSTANCES, QUEUE_IDLE, QUEUE_COUNT };

/* What one step through leaves works on. It would take a third of the stack that a call may use. */
typedef struct {
    _Alignas(64) rk_leaf_hits hits[STEP];
    leaf_vertices vertices[STEP];
    edge_lanes edges[STEP][PARTS];
} leaf_step;

typedef struct {
    _Alignas(64) blas_ray blas_rays[MAX_SLOTS];
    tlas_ray tlas_rays[MAX_SLOTS];
    uint32_t refs[MAX_SLOTS * STACK_WORDS];
    uint32_t apart[16 * 37]; /* or a stack's references and entry distances would share cache sets */
    int32_t entries[MAX_SLOTS * STACK_WORDS];
    ticket_queue queues[QUEUE_COUNT];
    leaf_step leaf_step;
    ray_memory memories[MAX_SLOTS];
} stream;

RK_INLINE blas_ray *blas_ray_of(stream *st, ticket t)
{
    return (blas_ray *)((uint64_t *)st->blas_rays + t.slot8);
}

RK_INLINE tlas_ray *tlas_ray_of(stream *st, ticket t)
{
    return (tlas_ray *)((uint64_t *)st->tlas_rays + t.slot8);
}

RK_INLINE const rk_accel *blas_of(const span *s, const blas_ray *ray, stream_kind kind)
{
    return kind.instanced ? ray->blas : s->flat.blas;
}

RK_INLINE uint32_t stack_bottom(ticket t)
{
    return t.slot8 * (STACK_WORDS / 8);
}

RK_INLINE const void *tlas_record(const rk_accel *tlas, uint32_t marked_ref)
{
    return rk_bytes_at(tlas, 8 * (uint64_t)(marked_ref - TLAS_MARK));
}

RK_INLINE uint32_t queue_size(const ticket_queue *queue)
{
    return queue->tail - queue->head;
}

RK_INLINE void enqueue(ticket_queue *queue, uint32_t lanes, vi tickets)
{
    vi_store_chosen(queue->at + queue->tail, lanes, tickets);
    queue->tail += count_bits(lanes);
    if (RK_RARELY(queue->tail > RING - LANES)) {
        memmove(queue->at, queue->at + queue->head, queue_size(queue) * sizeof(ticket));
        queue->tail -= queue->head;
        queue->head = 0;
    }
}

/* Hides a pointer's value from the compiler, which would otherwise start the work that steps have in common
 * before it knows the step and spill all of it, or turn a choice that no processor can predict into a branch.
 */
RK_INLINE const void *opaque(const void *pointer)
{
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

/* Takes a step's tickets. If there are too few, a vector repeats its first and `live` tells which count. */
RK_INLINE const ticket *dequeue(ticket_queue *queue, uint32_t *live)
{
    ticket *tickets = queue->at + queue->head;
    uint32_t count = RK_MIN(queue_size(queue), STEP);
    *live = low_bits(count);
    if (RK_RARELY(count < STEP)) {
        uint32_t last = count - count % LANES;
        vi given = vi_load(tickets + last);
        vi_store(tickets + last, vi_select(vm_from_bits(*live >> last), given, vi_all(given[0])));
    }
    queue->head += count;
    return tickets;
}

/* Runs the statement that follows with the first of each vector of a step that has live tickets. */
#define FOR_EACH_VECTOR(first, live) \
    for (uint32_t first = 0; (first) < STEP && (live) >> (first); (first) += LANES)

RK_INLINE void open_stream(stream *st, uint32_t slots)
{
    for (int i = 0; i < QUEUE_COUNT; i++)
        st->queues[i].head = st->queues[i].tail = 0;
    for (uint32_t slot = 0; slot < slots; slot++) {
        ticket t = {(uint16_t)(slot * STACK_WORDS), (uint16_t)(8 * slot)};
        st->refs[t.top] = 0;
        st->entries[t.top] = 0;
        st->queues[QUEUE_IDLE].at[slot] = t;
    }
    st->queues[QUEUE_IDLE].tail = slots;
}

/* Queues the `live` rays by what is on top of their stacks, and prefetches it. */
RK_INLINE void route(stream *st, const span *s, const ticket tickets[LANES], uint32_t live, stream_kind kind)
{
    const rk_accel *flat = s->flat.blas, *tlas = s->tlas;
    lane_loads tops = {0};
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++) {
        const uint32_t *top = st->refs + ((const volatile ticket *)tickets)[i].top;
        uint32_t ref = *(const volatile uint32_t *)top;
        load_lane(&tops, i, top);
        const rk_accel *tree = kind.instanced ? opaque(blas_ray_of(st, tickets[i])->blas) : flat;
        tree = kind.instanced && (ref & MARK_BITS) == TLAS_MARK ? tlas : tree;
        uintptr_t address = (uintptr_t)tree + 8 * (uint64_t)ref;
        RK_UNROLLED_FOR (int line = 0; line < 4 - kind.instanced; line++)
            __builtin_prefetch((const void *)(address + 64 * line));
    }
    vi all = vi_load(tickets), refs = loaded_lanes(&tops);
    uint32_t idle = vm_bits(vi_equal(refs, vi_all(0))), leaves = vm_bits(vf_sign((vf)((vu)refs << 31)));
    uint32_t nodes = ~(idle | leaves);
    if (kind.instanced) {
        uint32_t in_tlas = vm_bits(vi_equal(refs & MARK_BITS, vi_all(TLAS_MARK)));
        uint32_t among_nodes = vm_bits(vi_at_most(vi_all(RK_ROOT_REF), refs) &
                                       vi_at_most(refs, vi_all((int32_t)(tlas->leaves_at / 8))));
        enqueue(&st->queues[QUEUE_TLAS_NODES], live & in_tlas & among_nodes, all);
        enqueue(&st->queues[QUEUE_INSTANCES], live & in_tlas & ~among_nodes, all);
        nodes &= ~in_tlas;
    }
    enqueue(&st->queues[QUEUE_NODES], live & nodes, all);
    enqueue(&st->queues[QUEUE_LEAVES], live & leaves, all);
    enqueue(&st->queues[QUEUE_IDLE], live & idle, all);
}

/* Gives a ray whose top has been used a new limit, and drops what now lies beyond it. Returns the new top. */
RK_INLINE uint16_t lower_limit(stream *st, ticket t, float limit, stream_kind kind)
{
    uint32_t bottom = stack_bottom(t), kept = bottom;
    if (limit < 0)
        return (uint16_t)bottom;
    if (kind.unordered)
        return (uint16_t)(t.top - 1);
    blas_ray_of(st, t)->box.limit = limit;
    if (kind.instanced)
        tlas_ray_of(st, t)->box.limit = limit;
    /* The low 4 bits of an entry distance hold a slot's number. */
    vi farthest = vi_all((int32_t)rk_float_bits(limit * RK_STRETCH) | 15);
    uint32_t at = bottom;
    do {
        vi entries = vi_load(st->entries + at), refs = vi_load(st->refs + at);
        uint32_t near = vm_bits(vi_at_most(entries, farthest)) & low_bits(RK_MIN(t.top - at, LANES));
        vi_store_chosen(st->entries + kept, near, entries);
        vi_store_chosen(st->refs + kept, near, refs);
        kept += count_bits(near);
        at += LANES;
    } while (at < t.top);
    return (uint16_t)(kept - 1);
}
