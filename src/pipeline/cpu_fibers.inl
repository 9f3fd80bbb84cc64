/* Fibers run in rounds. A round resumes each fiber whose ray has been traced, and then traces all the rays
 * that they made. A fiber whose invocation ends takes the next one, so that every switch is from one trace
 * call to another and the processor's predictions of returns stay right. Each round starts whole tiles, whose
 * first rays can then go as packets. */

enum { LINE = 64, PREFETCH_DISTANCE = 3, PREFETCHED_LINES = 8 };

typedef char stack_line __attribute__((vector_size(LINE), may_alias));

static void trace_waiting_rays(rk_worker *worker);
static void fiber_main(void *argument);

/* The stack's lines from `place` up, given the ends of two copies. */
__attribute__((no_sanitize("address"))) static inline void
copy_stack(const rk_worker *worker, const char *place, char *to, const char *from)
{
    RK_FORGET_FRAMES(place, (size_t)(worker->stack.top - place));
    for (ptrdiff_t at = (place - worker->stack.top) & -LINE; at; at += LINE) {
        *(stack_line *)(to + at) = *(const stack_line *)(from + at);
        __asm__(""); /* or the compiler calls memcpy, which takes longer */
    }
}

RK_INLINE void save_resident(rk_worker *worker)
{
    copy_stack(worker, worker->resident->place, worker->resident->saved, worker->stack.top);
    worker->resident = NULL;
}

RK_INLINE void make_resident(rk_worker *worker, rk_fiber *fiber)
{
    copy_stack(worker, fiber->place, worker->stack.top, fiber->saved);
    memcpy(worker->launch.index, fiber->index, sizeof fiber->index);
    worker->resident = fiber;
}

static void open_tile(rk_tile_cursor *cursor, const uint32_t size[3])
{
    rk_tile_corner(&cursor->tiling, cursor->next_tile++, cursor->next);
    uint32_t width = RK_MIN(cursor->tiling.width, size[0] - cursor->next[0]);
    cursor->first_x = cursor->next[0];
    cursor->end_x = cursor->next[0] + width;
    cursor->left = width * RK_MIN(cursor->tiling.height, size[1] - cursor->next[1]);
}

/* A tile is opened only if the idle fibers suffice to start all of it in this round. */
RK_INLINE bool can_start(const rk_worker *worker)
{
    const rk_tile_cursor *cursor = &worker->cursor;
    return cursor->left ||
           (cursor->next_tile < cursor->end_tile && worker->idle_count >= RK_TILE_INVOCATIONS);
}

/* Gives the resident fiber the next invocation. */
RK_INLINE void take_invocation(rk_worker *worker)
{
    rk_tile_cursor *cursor = &worker->cursor;
    if (!cursor->left)
        open_tile(cursor, worker->dispatch.size);
    for (int axis = 0; axis < 3; axis++)
        worker->launch.index[axis] = worker->resident->index[axis] = cursor->next[axis];
    bool row_ends = cursor->next[0] + 1 == cursor->end_x;
    cursor->next[0] = row_ends ? cursor->first_x : cursor->next[0] + 1;
    cursor->next[1] += row_ends;
    cursor->left--;
    worker->is_first_ray = true;
}

RK_INLINE char *resume_fiber(rk_worker *worker)
{
    uint32_t ray = worker->resumed_count++, later = RK_MIN(ray + PREFETCH_DISTANCE, worker->traced_count - 1);
    const char *saved = worker->fibers[worker->owners[later]].saved;
    RK_UNROLLED_FOR (int line = 1; line <= PREFETCHED_LINES; line++)
        __builtin_prefetch(saved - line * LINE, 1);
    make_resident(worker, &worker->fibers[worker->owners[ray]]);
    worker->is_first_ray = false;
    return worker->resident->place;
}

/* When every traced ray has been resumed. */
static char *end_round(rk_worker *worker)
{
    /* A tile's worth of fibers stays idle, so that the others can go on to new tiles. */
    bool has_spare = worker->idle_count >= 2 * RK_TILE_INVOCATIONS || !worker->waiting_count;
    if (can_start(worker) && (worker->cursor.left || has_spare)) {
        worker->resident = &worker->fibers[worker->idle[--worker->idle_count]];
        take_invocation(worker);
        return rk_starting_place(&worker->stack, fiber_main);
    }
    if (!worker->waiting_count)
        return worker->host;
    trace_waiting_rays(worker);
    if (worker->resident)
        save_resident(worker);
    return worker->failed ? worker->host : resume_fiber(worker);
}

RK_INLINE char *choose_fiber(rk_worker *worker)
{
    return worker->resumed_count < worker->traced_count ? resume_fiber(worker) : end_round(worker);
}

static char *fiber_ended(void *argument, char *from)
{
    rk_worker *worker = argument;
    RK_FORGET_FRAMES(from, (size_t)(worker->stack.top - from));
    worker->idle[worker->idle_count++] = (uint16_t)(worker->resident - worker->fibers);
    worker->resident = NULL;
    return choose_fiber(worker);
}

static char *fiber_waits(void *argument, char *from)
{
    rk_worker *worker = argument;
    worker->resident->place = from;
    save_resident(worker);
    return choose_fiber(worker);
}

/* Returns when the fiber's ray is number resumed_count - 1. */
RK_INLINE void wait_for_ray(rk_worker *worker)
{
    rk_switch_stack(worker, fiber_waits, worker->host);
}

static char *leave_host(void *argument, char *from)
{
    rk_worker *worker = argument;
    worker->host = worker->escape = from;
    return choose_fiber(worker);
}

static void run_fibers(rk_worker *worker)
{
    for (uint32_t i = 0; i < worker->fiber_count; i++) {
        worker->idle[i] = (uint16_t)(worker->fiber_count - 1 - i);
        worker->fibers[i].saved = worker->saved_stacks + (i + UINT64_C(1)) * worker->saved_size;
    }
    worker->idle_count = worker->fiber_count;
    worker->waiting_count = worker->traced_count = worker->resumed_count = 0;
    rk_switch_stack(worker, leave_host, NULL);
}

static char *escape(void *argument, char *from)
{
    (void)from;
    return ((rk_worker *)argument)->escape;
}

static void abandon_fibers(rk_worker *worker)
{
    worker->failed = true;
    worker->resident = NULL;
    rk_switch_stack(worker, escape, NULL);
}

/* A fault comes back to the traversal, which can then end as usual. */
static char *do_errand(void *argument, char *from)
{
    rk_worker *worker = argument;
    worker->escape = from;
    worker->errand.run(worker);
    return from;
}

/* From a traversal: runs worker->errand on the fiber that owns its ray. */
static void run_errand(rk_worker *worker)
{
    rk_fiber *owner = &worker->fibers[worker->owners[worker->errand.ray]];
    if (worker->resident != owner) {
        if (worker->resident)
            save_resident(worker);
        make_resident(worker, owner);
    }
    rk_switch_stack(worker, do_errand, owner->place);
    worker->escape = worker->host;
}
