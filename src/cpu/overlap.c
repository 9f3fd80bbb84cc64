/* A region's lowest ids are kept as a heap in the caller's array, so memory does not grow with the answer. */
#include "cpu/overlap.h"

#include "cpu/points.h"
#include "cpu/region.h"

typedef struct {
    rk_context *ctx;
    const rk_overlap_batch *batch;
    region region;
    uint32_t mask;
    rk_overlap *heap; /* with the highest on top */
    uint32_t total;

    /* A bit for each id of the BLAS being searched, set if it was found in a leaf with split triangles. */
    uint8_t *seen;
    uint64_t seen_size;
    bool has_seen;
} overlap_search;

typedef rk_status leaf_visitor(overlap_search *search, const rk_place *place, uint32_t ref);

static bool is_lower(const rk_overlap *a, const rk_overlap *b)
{
    if (a->instance != b->instance)
        return a->instance < b->instance;
    return a->geometry != b->geometry ? a->geometry < b->geometry : a->primitive < b->primitive;
}

static void replace_top(rk_overlap *heap, uint32_t size, rk_overlap entry)
{
    uint64_t at = 0;
    for (uint64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && is_lower(&heap[child], &heap[child + 1]);
        if (!is_lower(&entry, &heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static void keep(overlap_search *search, const rk_place *place, uint32_t id)
{
    uint32_t room = search->batch->max_found;
    search->total += search->total < RK_NONE - 1;
    if (!room)
        return;
    rk_hit hit = rk_resolve_hit(place->blas, (rk_raw_hit){.primitive = id});
    rk_overlap entry = {hit.primitive, hit.geometry, place->instance};
    if (is_lower(&entry, &search->heap[0]))
        replace_top(search->heap, room, entry);
}

static bool nears_slot(const overlap_search *search, const rk_place *place, const rk_box_grid *grid, int slot)
{
    double middle[3], half[3], world_middle[3], world_half[3];
    for (int a = 0; a < 3; a++) {
        double cell = rk_cell_size(grid->cells, a);
        half[a] = (grid->q[a][1][slot] - grid->q[a][0][slot]) * cell / 2;
        middle[a] = grid->origin[a] + grid->q[a][0][slot] * cell + half[a];
    }
    if (!place->record)
        return region_nears_box(&search->region, middle, half);
    for (int a = 0; a < 3; a++) {
        const float *row = rk_instance_matrices(search->batch->root)[place->instance].m[a];
        world_middle[a] = place->record->translation[a];
        world_half[a] = fabs(world_middle[a]) * 0x1p-50;
        for (int k = 0; k < 3; k++) {
            world_middle[a] += row[k] * middle[k];
            world_half[a] += fabsf(row[k]) * (half[k] + fabs(middle[k]) * 0x1p-50);
        }
    }
    return region_nears_box(&search->region, world_middle, world_half);
}

/* Visits the leaves or instances of a tree whose boxes the region may touch. */
static rk_status visit_tree(overlap_search *search, const rk_place *place, leaf_visitor *visit)
{
    uint32_t stack[7 * RK_MAX_BLAS_DEPTH + 1], depth = 1;
    stack[0] = RK_ROOT_REF;
    while (depth) {
        const rk_node *node = rk_node_at(place->blas, stack[--depth]);
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            uint32_t ref = node->child[slot];
            if (ref == RK_EMPTY_REF || !nears_slot(search, place, &node->boxes, slot))
                continue;
            if (ref & RK_REF_LEAF)
                RK_TRY(visit(search, place, ref));
            else
                stack[depth++] = ref;
        }
    }
    return RK_OK;
}

static rk_status make_room_to_see(overlap_search *search, const rk_accel *blas)
{
    uint64_t size = rk_divide_up(blas->item_count, 8);
    search->has_seen = true;
    if (size <= search->seen_size)
        return RK_OK;
    rk_release(search->ctx, search->seen);
    search->seen = rk_allocate(search->ctx, size);
    if (!search->seen)
        return RK_OUT_OF_MEMORY;
    search->seen_size = size;
    memset(search->seen, 0, size);
    return RK_OK;
}

static rk_status search_leaf(overlap_search *search, const rk_place *place, uint32_t ref)
{
    const rk_accel *root = search->batch->root;
    const rk_leaf *leaf = rk_leaf_at(place->blas, ref);
    bool has_splits = leaf->id_base & RK_LEAF_HAS_SPLITS;
    if (has_splits)
        RK_TRY(make_room_to_see(search, place->blas));
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint32_t id = rk_leaf_id(leaf, i);
        if (has_splits && search->seen[id / 8] >> id % 8 & 1)
            continue;
        if (has_splits)
            search->seen[id / 8] |= (uint8_t)(1u << id % 8);
        rk_triangle stored = rk_leaf_triangle(leaf, i);
        if (place->blas->kind == RK_KIND_BOXES
                ? region_touches_solid(&search->region, root, place, stored.corner[0], stored.corner[1])
                : region_touches_triangle(&search->region, root, place, &stored))
            keep(search, place, id);
    }
    return RK_OK;
}

static rk_status forget_leaf(overlap_search *search, const rk_place *place, uint32_t ref)
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, ref);
    for (uint32_t i = 0; leaf->id_base & RK_LEAF_HAS_SPLITS && i < leaf->count; i++)
        search->seen[rk_leaf_id(leaf, i) / 8] = 0;
    return RK_OK;
}

static rk_status search_mesh(overlap_search *search, const rk_place *place)
{
    search->has_seen = false;
    RK_TRY(visit_tree(search, place, search_leaf));
    return search->has_seen ? visit_tree(search, place, forget_leaf) : RK_OK;
}

static rk_status search_instance(overlap_search *search, const rk_place *top, uint32_t ref)
{
    const rk_instance_record *record = rk_instance_at(top->blas, ref);
    if (!(record->visible & search->mask))
        return RK_OK;
    rk_place place = rk_place_of(top->blas, (uint32_t)(record - rk_instance_records(top->blas)));
    return search_mesh(search, &place);
}

/* False if the region is bad. */
static bool load_region(const rk_overlap_batch *batch, size_t index, region *out)
{
    out->is_sphere = !batch->boxes;
    out->radius = out->is_sphere ? batch->spheres[index].radius : 0;
    const double *low = out->is_sphere ? batch->spheres[index].centre : batch->boxes[index].min;
    const double *high = out->is_sphere ? low : batch->boxes[index].max;
    bool valid = out->radius >= 0 && out->radius <= FLT_MAX;
    for (int a = 0; a < 3; a++) {
        double origin = batch->root ? batch->root->origin[a] : 0;
        out->low[a] = low[a] - origin;
        out->high[a] = high[a] - origin;
        valid &= low[a] >= -FLT_MAX && low[a] <= high[a] && high[a] <= FLT_MAX;
    }
    return valid;
}

static rk_status search_region(overlap_search *search, size_t index)
{
    const rk_overlap_batch *batch = search->batch;
    uint32_t room = batch->max_found;
    rk_overlap *heap = search->heap = room ? batch->found + index * room : NULL;
    for (uint32_t i = 0; i < room; i++)
        heap[i] = (rk_overlap){RK_NONE, RK_NONE, RK_NONE};
    bool valid = load_region(batch, index, &search->region);
    search->mask = rk_point_mask(&batch->options, index);
    search->total = 0;
    rk_place top = {batch->root, NULL, 0};
    if (valid && batch->root)
        RK_TRY(batch->root->kind == RK_KIND_INSTANCES ? visit_tree(search, &top, search_instance)
                                                      : search_mesh(search, &top));
    for (uint32_t size = room; size > 1; size--) {
        rk_overlap last = heap[size - 1];
        heap[size - 1] = heap[0];
        replace_top(heap, size - 1, last);
    }
    batch->totals[index] = valid ? search->total : RK_NONE;
    return RK_OK;
}

static rk_status search_regions(void *blank_search, size_t first, size_t end)
{
    overlap_search search = *(const overlap_search *)blank_search;
    rk_status status = RK_OK;
    for (size_t i = first; i < end && status == RK_OK; i++)
        status = search_region(&search, i);
    rk_release(search.ctx, search.seen);
    return status;
}

rk_status rk_cpu_overlap(rk_context *ctx, const rk_overlap_batch *batch)
{
    overlap_search blank = {.ctx = ctx, .batch = batch};
    RK_TRY(rk_share_queries(ctx, batch->count, search_regions, &blank));
    for (size_t i = 0; i < batch->count; i++)
        if (batch->totals[i] == RK_NONE)
            return RK_FAIL(RK_BAD_POINT, "%s %zu is bad: it needs finite numbers and %s",
                           batch->boxes ? "box" : "sphere", i, batch->boxes ? "min <= max" : "radius >= 0");
    return RK_OK;
}
