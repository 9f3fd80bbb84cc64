#include "build/tree.h"

#include "build/kernels.h"
#include "build/top.h"

/* The most that a leaf takes for itself, with its padding; for a triangle; and for a vertex. */
enum { LEAF_BYTES = 24 + 1 + 15, TRIANGLE_BYTES = 2 + 4, VERTEX_BYTES = 12, SOURCE_INDEX_BYTES = 4 };

static rk_quality quality_of(uint32_t flags)
{
    return flags & RK_BUILD_PREFER_FAST_TRACE   ? RK_QUALITY_BEST
           : flags & RK_BUILD_PREFER_FAST_BUILD ? RK_QUALITY_FAST
                                                : RK_QUALITY_DEFAULT;
}

static bool is_built_by_sorting(const rk_build_shape *shape)
{
    return shape->kind == RK_KIND_TRIANGLES && quality_of(shape->flags) == RK_QUALITY_FAST;
}

/* Cutting a pair adds two triangles, so this keeps within the format's budget. Large meshes use far less. */
static uint32_t cuts_allowed(const rk_build_shape *shape, uint32_t primitives)
{
    bool cuts = shape->kind == RK_KIND_TRIANGLES && quality_of(shape->flags) == RK_QUALITY_BEST &&
                !(shape->flags & RK_BUILD_ALLOW_UPDATE);
    uint32_t most = primitives / (2 * RK_SPLIT_BUDGET_DIVISOR);
    return cuts ? RK_MIN(most, primitives / 32 + 32768) : 0;
}

/* Nearly all that reinsertion gains is among the largest subtrees. */
static uint32_t movable_count(const rk_build_shape *shape, uint32_t items)
{
    rk_quality quality = quality_of(shape->flags);
    if (quality == RK_QUALITY_BEST)
        return RK_MIN(RK_MAX(items / 32, RK_MIN(items / 4, 2048)), 1 << 15);
    if (quality == RK_QUALITY_FAST)
        return RK_MIN(items / 400, 1 << 11);
    return RK_MIN(RK_MAX(items / 128, RK_MIN(items / 50, 512)), 1 << 13);
}

rk_tree_limits rk_limit_tree(const rk_build_shape *shape)
{
    uint32_t cuts = cuts_allowed(shape, shape->item_count), primitives = shape->item_count + 2 * cuts;
    rk_tree_limits limits = {.pieces = shape->item_count + cuts, .leaves = shape->item_count};
    uint32_t subtrees = rk_most_subtrees(limits.pieces);
    /* A record goes after the pieces only when they leave it no room, so only the excess over theirs counts.
     */
    limits.overflow_bytes = subtrees * (uint64_t)RK_LARGEST_RECORD;
    if (shape->kind == RK_KIND_INSTANCES) {
        limits.overflow_bytes += limits.leaves * (sizeof(rk_twig) + sizeof(rk_branch) - sizeof(rk_piece));
    } else {
        uint64_t per_leaf = LEAF_BYTES + (shape->flags & RK_BUILD_MINIMIZE_MEMORY ? 0 : sizeof(rk_box_grid));
        uint64_t per_vertex = VERTEX_BYTES + (shape->flags & RK_BUILD_ALLOW_UPDATE ? SOURCE_INDEX_BYTES : 0);
        uint64_t per_triangle = TRIANGLE_BYTES + 3 * per_vertex;
        uint64_t excess_in_pair =
            TRIANGLE_BYTES + 2 * per_vertex - sizeof(rk_piece) / 2; /* no less than alone */
        limits.leaves = RK_MIN(limits.pieces, rk_leaves_allowed(primitives, subtrees));
        limits.leaf_bytes = limits.leaves * per_leaf + primitives * per_triangle;
        limits.overflow_bytes += limits.leaves * (per_leaf + sizeof(rk_twig) + 16 + sizeof(rk_branch)) +
                                 primitives * (is_built_by_sorting(shape) ? per_triangle : excess_in_pair);
    }
    limits.nodes = RK_MAX(limits.leaves, 2) - 1;
    return limits;
}

void rk_carve_tree(rk_tree *tree, const rk_build_shape *shape, uintptr_t *scratch)
{
    bool instances = shape->kind == RK_KIND_INSTANCES;
    tree->quality = quality_of(shape->flags);
    tree->sorts = is_built_by_sorting(shape);
    tree->updatable = shape->flags & RK_BUILD_ALLOW_UPDATE;
    tree->sub_boxes = !instances && !(shape->flags & RK_BUILD_MINIMIZE_MEMORY);
    tree->max_height = RK_LEVELS_PER_NODE * (instances ? RK_MAX_TLAS_DEPTH : RK_MAX_BLAS_DEPTH);

    rk_tree_limits limits = rk_limit_tree(shape);
    uint64_t workers = rk_most_workers(shape->item_count);
    uint64_t blocks = limits.overflow_bytes / (RK_ARENA_BLOCK - RK_LARGEST_RECORD) + workers;
    uint64_t workspace = RK_MAX(rk_top_workspace_size(limits.pieces), limits.nodes * sizeof(rk_node_share));
    workspace =
        RK_MAX(workspace, movable_count(shape, shape->item_count) * (sizeof(rk_movable) + sizeof(uint64_t)));
    tree->workers = rk_carve(scratch, workers * sizeof(rk_worker_space));
    bool large_clusters = tree->quality == RK_QUALITY_BEST && !instances;
    tree->large_clusters = large_clusters ? rk_carve(scratch, workers * sizeof *tree->large_clusters) : NULL;
    tree->chunks = rk_carve(scratch, rk_chunk_count(shape->item_count) * sizeof(rk_gathered));
    tree->workspace = rk_carve(scratch, workspace);
    tree->digit_counts = rk_carve(scratch, tree->sorts ? 2 * workers * sizeof(rk_digit_counts) : 0);
    for (int i = 0; i < 2 && tree->sorts; i++)
        tree->entries[i] = rk_carve(scratch, shape->item_count * sizeof(uint64_t));
    tree->pieces =
        rk_carve(scratch, (tree->sorts ? 0 : limits.pieces * sizeof(rk_piece)) + blocks * RK_ARENA_BLOCK);
}

static void add_up_chunks(rk_tree *tree)
{
    tree->bounds = rk_empty_box();
    tree->piece_count = tree->active_count = 0;
    for (uint32_t i = 0; i < rk_chunk_count(tree->job->shape.item_count); i++) {
        rk_box_grow(&tree->bounds, &tree->chunks[i].bounds);
        tree->piece_count += tree->chunks[i].piece_count;
        tree->active_count += tree->chunks[i].active_count;
    }
}

static float typical_area(const rk_tree *tree)
{
    rk_area_sample sample = {0};
    for (uint32_t i = 0; i < tree->piece_count; i += (tree->piece_count / 512 + 8) | 1) {
        rk_box box = rk_record_box(&tree->pieces[i]);
        rk_sample_area(&sample, rk_half_area(&box));
    }
    return rk_typical_area(sample);
}

rk_status rk_grow_tree(rk_tree *tree)
{
    add_up_chunks(tree);
    tree->root = RK_NONE;
    tree->arena_used = 0;
    if (!tree->piece_count)
        return RK_OK;
    if (!tree->sorts) {
        RK_TRY(rk_close_gaps(tree));
        tree->unit_area = typical_area(tree);
    }
    tree->record_cost = tree->unit_area * 35;
    tree->cut_cost = tree->unit_area * 400;
    tree->spare_count = cuts_allowed(&tree->job->shape, tree->active_count);
    tree->arena_used = tree->sorts ? 0 : (tree->piece_count + tree->spare_count) * sizeof(rk_piece);
    memset(tree->workers, 0, tree->job->threads * sizeof(rk_worker_space));
    RK_TRY(rk_grow_top(tree));
    if (tree->sorts)
        tree->bounds = rk_record_box(rk_record_at(tree, tree->root));
    uint32_t room = movable_count(&tree->job->shape, tree->active_count);
    return room > 8 ? tree->job->kernels->reinsert(tree, room, tree->quality == RK_QUALITY_BEST ? 8 : 2)
                    : RK_OK;
}

/* Orders as the piece's centre does. */
static uint32_t centre_key(const rk_piece *piece, int axis)
{
    uint32_t bits = rk_float_bits(piece->max[axis] - piece->negated_min[axis]);
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

static int widest_axis_of_centres(const rk_piece *pieces, uint32_t count, float *width)
{
    int widest = 0;
    *width = 0;
    for (int axis = 0; axis < 3; axis++) {
        float low = INFINITY, high = -INFINITY;
        for (uint32_t i = 0; i < count; i++) {
            float centre = pieces[i].max[axis] - pieces[i].negated_min[axis];
            low = RK_MIN(low, centre);
            high = RK_MAX(high, centre);
        }
        if (high - low > *width) {
            *width = high - low;
            widest = axis;
        }
    }
    return widest;
}

/* Selects by one bit of the keys at a time, which takes linear time for any input. */
uint32_t rk_halve_pieces(rk_piece *pieces, uint32_t count)
{
    float width;
    int axis = widest_axis_of_centres(pieces, count, &width);
    uint32_t share = rk_even_share(count), first = 0, end = count;
    for (uint32_t bit = 0x80000000u; bit && width > 0 && first < share; bit >>= 1) {
        uint32_t boundary = first;
        for (uint32_t i = first; i < end; i++) {
            if (centre_key(&pieces[i], axis) & bit)
                continue;
            rk_piece moving = pieces[i];
            pieces[i] = pieces[boundary];
            pieces[boundary++] = moving;
        }
        if (boundary <= share)
            first = boundary;
        else
            end = boundary;
    }
    return share;
}
