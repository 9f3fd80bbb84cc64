/* Fibers run in rounds. A round starts whole tiles of new invocations, so that their rays lie together as
 * packets; resumes each fiber whose ray has been traced; and then traces all the rays that they made. */
#include "pipeline/cpu_worker.h"

enum { LINE = 64, PREFETCH_DISTANCE = 3 };

RK_INLINE size_t bytes_in_use(const rk_worker *worker, const char *place)
{
    return rk_align_up((size_t)(worker->stack.top - place), LINE);
}

RK_INLINE void save_resident(rk_worker *worker)
{
    const rk_fiber *fiber = worker->resident;
    size_t size = bytes_in_use(worker, fiber->place);
    RK_FORGET_FRAMES(worker->stack.top - size, size);
    memcpy(fiber->saved - size, worker->stack.top - size, size);
    worker->resident = NULL;
}

RK_INLINE void make_resident(rk_worker *worker, rk_fiber *fiber)
{
    size_t size = bytes_in_use(worker, fiber->place);
    memcpy(worker->stack.top - size, fiber->saved - size, size);
    worker->resident = fiber;
}

static void open_tile(rk_tile_cursor *cursor, const uint32_t size[3])
{
    rk_tile_corner(&cursor->tiling, cursor->next_tile++, cursor->corner);
    cursor->width = RK_MIN(cursor->tiling.width, size[0] - cursor->corner[0]);
    cursor->count = cursor->width * RK_MIN(cursor->tiling.height, size[1] - cursor->corner[1]);
    cursor->taken = 0;
}

RK_INLINE bool has_invocations(const rk_tile_cursor *cursor)
{
    return cursor->taken < cursor->count || cursor->next_tile < cursor->end_tile;
}

static char *fiber_ended(void *argument, char *from);

static void fiber_main(void *argument)
{
    rk_worker *worker = argument;
    rk_run_invocation(worker);
    rk_switch_stack(worker, fiber_ended, worker->host);
}

RK_INLINE char *start_fiber(rk_worker *worker)
{
    rk_tile_cursor *cursor = &worker->cursor;
    if (cursor->taken == cursor->count)
        open_tile(cursor, worker->dispatch.size);
    worker->starting[0] = cursor->corner[0] + cursor->taken % cursor->width;
    worker->starting[1] = cursor->corner[1] + cursor->taken / cursor->width;
    worker->starting[2] = cursor->corner[2];
    cursor->taken++;
    worker->may_start--;
    worker->resident = &worker->fibers[worker->free[--worker->free_count]];
    return rk_starting_place(&worker->stack, fiber_main);
}

RK_INLINE char *resume_fiber(rk_worker *worker)
{
    uint32_t ray = worker->resumed_count++;
    const rk_fiber *later =
        &worker->fibers[worker->owners[RK_MIN(ray + PREFETCH_DISTANCE, worker->traced_count - 1)]];
    for (size_t back = bytes_in_use(worker, later->place); back; back -= LINE)
        __builtin_prefetch(later->saved - back, 1);
    make_resident(worker, &worker->fibers[worker->owners[ray]]);
    return worker->resident->place;
}

static void end_round(rk_worker *worker)
{
    rk_trace_waiting_rays(worker);
    if (worker->resident)
        save_resident(worker);
    worker->may_start = worker->free_count - worker->free_count % RK_TILE_INVOCATIONS;
}

static char *choose_fiber(rk_worker *worker)
{
    while (!worker->failed) {
        if (worker->may_start && has_invocations(&worker->cursor))
            return start_fiber(worker);
        if (worker->resumed_count < worker->traced_count)
            return resume_fiber(worker);
        if (!worker->waiting_count && !has_invocations(&worker->cursor))
            break;
        end_round(worker);
    }
    return worker->host;
}

static char *fiber_ended(void *argument, char *from)
{
    rk_worker *worker = argument;
    RK_FORGET_FRAMES(from, (size_t)(worker->stack.top - from));
    worker->free[worker->free_count++] = (uint16_t)(worker->resident - worker->fibers);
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

void rk_wait_for_ray(rk_worker *worker)
{
    rk_switch_stack(worker, fiber_waits, worker->host);
}

static char *leave_host(void *argument, char *from)
{
    rk_worker *worker = argument;
    worker->host = worker->escape = from;
    return choose_fiber(worker);
}

void rk_run_fibers(rk_worker *worker)
{
    for (uint32_t i = 0; i < worker->fiber_count; i++) {
        worker->free[i] = (uint16_t)(worker->fiber_count - 1 - i);
        worker->fibers[i].saved = worker->saved_stacks + (i + UINT64_C(1)) * worker->saved_size;
    }
    worker->free_count = worker->may_start = worker->fiber_count;
    worker->waiting_count = worker->traced_count = worker->resumed_count = 0;
    rk_switch_stack(worker, leave_host, NULL);
}

static char *escape(void *argument, char *from)
{
    (void)from;
    return ((rk_worker *)argument)->escape;
}

void rk_abandon_fibers(rk_worker *worker)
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

void rk_run_errand(rk_worker *worker)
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
