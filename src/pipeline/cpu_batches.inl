/* Traces the rays that fibers wait for, as one batch for each root and set of flags. */

enum { MOST_BLASES_SURVEYED = 4096 };

static bool may_have_boxes(const rk_accel *root)
{
    if (root->kind != RK_KIND_INSTANCES)
        return root->kind == RK_KIND_BOXES;
    bool found = root->table_count > MOST_BLASES_SURVEYED;
    for (uint32_t entry = 0; entry < root->table_count && !found; entry++) {
        const rk_accel *blas = rk_blas_of_entry(root, entry);
        found = blas && blas->kind == RK_KIND_BOXES;
    }
    return found;
}

/* Traversals are quicker without callbacks, so they get only those that could run a shader. */
static void set_callbacks(rk_worker *worker, const rk_accel *root, rk_trace_options *options)
{
    if (root != worker->surveyed_root) {
        worker->surveyed_root = root;
        worker->root_may_have_boxes = root && may_have_boxes(root);
    }
    if (worker->dispatch.has_any_hit && !(options->flags & RK_RAY_FORCE_OPAQUE))
        options->filter = run_any_hit;
    if (worker->root_may_have_boxes && !(options->flags & RK_RAY_SKIP_PROCEDURAL))
        options->intersect = run_intersection;
    options->user = worker;
}

static void set_masks(const rk_worker *worker, uint32_t first, uint32_t end, rk_trace_options *options)
{
    const uint8_t *masks = worker->masks;
    if (memcmp(masks + first, masks + first + 1, end - first - 1) != 0)
        options->masks = masks;
    else
        options->mask = 0x100 | masks[first];
}

static void trace_batch(rk_worker *worker, const rk_accel *root, uint32_t flags, uint32_t first, uint32_t end)
{
    const uint32_t shadow = RK_RAY_ACCEPT_FIRST_HIT | RK_RAY_SKIP_CLOSEST_HIT;
    bool is_shadow = (flags & shadow) == shadow;
    rk_batch batch = {.query = is_shadow ? RK_QUERY_OCCLUDED : RK_QUERY_CLOSEST,
                      .hits_per_ray = !is_shadow,
                      .raw = true,
                      .root = root,
                      .rays = worker->rays,
                      .count = end,
                      .hits = worker->hits,
                      .occluded = worker->occluded,
                      .options.flags = is_shadow ? flags & ~shadow : flags};
    set_masks(worker, first, end, &batch.options);
    set_callbacks(worker, root, &batch.options);
    memset(worker->outcomes + first, 0, end - first);
    rk_trace_faults faults = {SIZE_MAX, SIZE_MAX};
    RK_FOR_VECTORS(worker->ctx->isa, &rk_kernels)
        ->trace_span(&batch, first, end - first, worker->workspace, &faults);
    for (uint32_t ray = first; is_shadow && ray < end; ray++) {
        worker->hits[ray].t = worker->occluded[ray] == RK_OCCLUDED_BAD_RAY ? NAN : 0;
        worker->hits[ray].instance = worker->occluded[ray] ? 0 : RK_NONE;
    }
}

static void trace_waiting_rays(rk_worker *worker)
{
    uint16_t left[RK_MAX_FIBERS];
    uint32_t count = worker->waiting_count, end = 0;
    for (uint32_t i = 0; i < count; i++)
        left[i] = (uint16_t)i;
    while (count) {
        const rk_accel *root = worker->waiting[left[0]].root;
        uint32_t flags = worker->waiting[left[0]].flags, first = end, kept = 0;
        /* Each ray goes to both lists and only one grows, since a branch would be mispredicted. */
        for (uint32_t i = 0; i < count; i++) {
            const rk_waiting_ray *waiting = &worker->waiting[left[i]];
            bool alike = (waiting->root == root) & (waiting->flags == flags);
            worker->rays[end] = waiting->ray;
            worker->masks[end] = waiting->mask;
            worker->owners[end] = waiting->fiber;
            left[kept] = left[i];
            end += alike;
            kept += !alike;
        }
        trace_batch(worker, root, flags & ~RK_FIRST_RAY, first, end);
        count = kept;
    }
    worker->traced_count = end;
    worker->waiting_count = worker->resumed_count = 0;
}
