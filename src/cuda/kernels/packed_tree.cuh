/* The shape of a TLAS that is built on the GPU: instances in order along a Hilbert curve, packed eight to a
 * node (Kamel and Faloutsos, 1993). The count alone fixes every level, so no step waits for the level above.
 */
#ifndef RK_CUDA_KERNELS_PACKED_TREE_CUH
#define RK_CUDA_KERNELS_PACKED_TREE_CUH

#include "cuda/kernels/refit.cuh"

/* A key is a place on the curve over the instance's index, so no two are equal. Inactive instances come last.
 */
enum { RK_CURVE_BITS = 13, RK_KEY_INDEX_BITS = 24 };

RK_DEVICE int32_t rk_ordered_bits(float value)
{
    int32_t bits = __float_as_int(value);
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

RK_DEVICE float rk_from_ordered_bits(int32_t bits)
{
    return __int_as_float(bits < 0 ? bits ^ INT32_MAX : bits);
}

RK_DEVICE float rk_box_centre(const rk_box *box, int axis)
{
    return 0.5f * box->min[axis] + 0.5f * box->max[axis];
}

/* Skilling, "Programming the Hilbert curve", 2004. */
RK_DEVICE uint64_t rk_place_on_curve(uint32_t cell[3])
{
    for (uint32_t bit = 1u << (RK_CURVE_BITS - 1); bit > 1; bit /= 2)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            uint32_t swapped = cell[a] & bit ? 0 : (cell[0] ^ cell[a]) & (bit - 1);
            cell[0] ^= cell[a] & bit ? bit - 1 : swapped;
            cell[a] ^= swapped;
        }
    uint64_t place = 0;
    for (int bit = RK_CURVE_BITS - 1; bit >= 0; bit--)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            place = place << 1 | ((place ^ cell[a] >> bit) & 1);
    return place;
}

RK_DEVICE void rk_make_keys(const rk_worker *worker)
{
    const rk_job_state *state = worker->scratch.state;
    float low[3], extent = FLT_MIN;
    for (int a = 0; a < 3; a++) {
        low[a] = rk_from_ordered_bits(state->low[a]);
        extent = fmaxf(extent, rk_from_ordered_bits(state->high[a]) - low[a]);
    }
    RK_FOR_SHARE (worker, i, worker->job->item_count) {
        const rk_box *box = &worker->scratch.boxes[i];
        uint64_t place = UINT64_C(1) << 3 * RK_CURVE_BITS;
        if (!rk_box_is_empty(box)) {
            uint32_t cell[3];
            for (int a = 0; a < 3; a++)
                cell[a] = (uint32_t)((rk_box_centre(box, a) - low[a]) / extent * ((1 << RK_CURVE_BITS) - 1));
            place = rk_place_on_curve(cell);
        }
        worker->scratch.keys[0][i] = place << RK_KEY_INDEX_BITS | i;
    }
}

/* Merges each eight sorted runs into one. A key's place is the number of lesser keys in all eight. */
RK_DEVICE void rk_sort_pass(const rk_worker *worker, uint32_t pass)
{
    const unsigned long long *keys = pass % 2 ? worker->scratch.keys[1] : worker->scratch.keys[0];
    unsigned long long *merged = pass % 2 ? worker->scratch.keys[0] : worker->scratch.keys[1];
    uint32_t count = worker->job->item_count, run = 1u << 3 * pass;
    RK_FOR_SHARE (worker, i, count) {
        uint32_t first = i & ~(8 * run - 1), lesser[8] = {}, place = first;
        unsigned long long key = keys[i];
        for (uint32_t step = run; step; step /= 2)
            RK_UNROLLED_FOR (uint32_t r = 0; r < 8; r++) {
                uint32_t last = first + r * run + lesser[r] + step - 1;
                if (lesser[r] < run && last < count && keys[last] < key)
                    lesser[r] += step;
            }
        RK_UNROLLED_FOR (uint32_t r = 0; r < 8; r++)
            place += lesser[r];
        merged[place] = key;
    }
}

typedef struct rk_packed_tree {
    const unsigned long long *keys;
    const rk_box *boxes;
    uint32_t count, depth;
} rk_packed_tree;

/* Level `depth` is that of the instances. */
RK_DEVICE uint32_t rk_level_size(const rk_packed_tree *tree, uint32_t level)
{
    uint32_t shift = 3 * (tree->depth - level);
    return level ? (tree->count + (1u << shift) - 1) >> shift : 1;
}

RK_DEVICE uint32_t rk_level_start(const rk_packed_tree *tree, uint32_t level)
{
    uint32_t start = 0;
    for (uint32_t above = 0; above < level; above++)
        start += rk_level_size(tree, above);
    return start;
}

RK_DEVICE uint32_t rk_instance_in_order(const rk_packed_tree *tree, uint32_t place)
{
    return (uint32_t)tree->keys[place] % (1u << RK_KEY_INDEX_BITS);
}

/* Gives the eight children that start at `first` of a level their slots, 4 bits each, by halving them along
 * z, y and x. The middle instance of a child stands for it. A level's last node may not be full, so it keeps
 * its place at the end, as do missing children. */
RK_DEVICE uint32_t rk_children_by_slot(const rk_packed_tree *tree, uint32_t level, uint32_t first)
{
    uint32_t shift = 3 * (tree->depth - level), movable = rk_level_size(tree, level) - (level < tree->depth);
    uint32_t slots[RK_NODE_SLOTS] = {}, children = 0;
    float centres[RK_NODE_SLOTS][3];
    RK_UNROLLED_FOR (uint32_t c = 0; c < RK_NODE_SLOTS; c++) {
        rk_box box = rk_empty_box();
        if (first + c < movable)
            box = tree->boxes[rk_instance_in_order(tree, ((first + c) << shift) + (1u << shift) / 2)];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            centres[c][a] = rk_box_is_empty(&box) ? INFINITY : rk_box_centre(&box, a);
    }
    RK_UNROLLED_FOR (int a = 2; a >= 0; a--)
        RK_UNROLLED_FOR (int c = 0; c < RK_NODE_SLOTS; c++) {
            uint32_t rank = 0;
            RK_UNROLLED_FOR (int other = 0; other < RK_NODE_SLOTS; other++)
                rank += (slots[other] ^ slots[c]) >> (a + 1) == 0 &&
                        (other < c ? centres[other][a] <= centres[c][a] : centres[other][a] < centres[c][a]);
            slots[c] |= rank & 1u << a;
        }
    RK_UNROLLED_FOR (uint32_t c = 0; c < RK_NODE_SLOTS; c++)
        children |= c << 4 * slots[c];
    return children;
}

/* Nodes lie in the order of their parents' slots, so finding which instances one holds takes a descent. */
RK_DEVICE uint32_t rk_instances_by_slot(const rk_packed_tree *tree, uint32_t position, uint32_t *first)
{
    *first = 0;
    for (uint32_t level = 1;; level++) {
        uint32_t children = rk_children_by_slot(tree, level, *first);
        if (level == tree->depth)
            return children;
        uint32_t slot = position >> 3 * (tree->depth - 1 - level) & 7;
        *first = RK_NODE_SLOTS * (*first + (children >> 4 * slot & 7));
    }
}

RK_DEVICE void rk_shape_node(const rk_worker *worker, const rk_packed_tree *tree, uint64_t leaves_at,
                             uint32_t index)
{
    uint32_t level = 0, position = index, first = 0, child[RK_NODE_SLOTS];
    for (; position >= rk_level_size(tree, level); level++)
        position -= rk_level_size(tree, level);
    bool lowest = level + 1 == tree->depth;
    uint32_t by_slot = lowest ? rk_instances_by_slot(tree, position, &first) : 0;
    uint32_t below = rk_level_start(tree, level + 1), size_below = rk_level_size(tree, level + 1);
    rk_node *node = (rk_node *)rk_nodes(worker->job->result) + index;
    RK_UNROLLED_FOR (uint32_t slot = 0; slot < RK_NODE_SLOTS; slot++) {
        uint32_t place = lowest ? first + (by_slot >> 4 * slot & 7) : RK_NODE_SLOTS * position + slot;
        if (place >= size_below)
            child[slot] = RK_EMPTY_REF;
        else if (lowest)
            child[slot] = (leaves_at + sizeof(rk_instance_record) * rk_instance_in_order(tree, place)) / 8 +
                          RK_REF_LEAF;
        else
            child[slot] = RK_ROOT_REF + RK_REFS_PER_NODE * (below + place);
        node->child[slot] = child[slot];
    }
    rk_link_node(worker->scratch.links, index, child);
}

RK_DEVICE void rk_zero_bytes(rk_accel *accel, uint64_t from, uint64_t to)
{
    for (uint64_t at = from; at < to; at += 4)
        *(uint32_t *)rk_bytes_at(accel, at) = 0;
}

/* Writes the references, and all of the header that a refit does not. */
RK_DEVICE void rk_shape_tree(const rk_worker *worker)
{
    const rk_moving_job *job = worker->job;
    uint32_t count = job->item_count, depth = rk_packed_depth(count);
    rk_packed_tree tree = {depth % 2 ? worker->scratch.keys[1] : worker->scratch.keys[0],
                           worker->scratch.boxes, count, depth};
    rk_accel header = {RK_ACCEL_MAGIC, RK_FORMAT_VERSION, RK_KIND_INSTANCES, (uint8_t)depth};
    header.node_count = rk_level_start(&tree, depth);
    uint64_t nodes_end = RK_ROOT_AT + sizeof(rk_node) * (uint64_t)header.node_count;
    header.leaves_at = rk_align_up(nodes_end, 64);
    RK_FOR_SHARE (worker, i, header.node_count)
        rk_shape_node(worker, &tree, header.leaves_at, i);
    if (worker->rank != worker->team_size - 1)
        return;
    header.features = job->flags & RK_BUILD_ALLOW_UPDATE ? RK_FEATURE_UPDATE_DATA : 0;
    header.item_count = header.table_count = header.leaf_count = count;
    header.active_count = worker->scratch.state->active_count;
    header.tables_at = header.leaves_at + sizeof(rk_instance_record) * (uint64_t)count;
    uint64_t end = header.tables_at + (sizeof(rk_matrix) + sizeof(rk_box)) * (uint64_t)count;
    header.size = rk_align_up(end, 16);
    header.capacity = job->result_size;
    *job->result = header;
    rk_zero_bytes(job->result, RK_EMPTY_LEAF_AT, RK_ROOT_AT);
    rk_zero_bytes(job->result, nodes_end, header.leaves_at);
    rk_zero_bytes(job->result, end, header.size);
}

#endif
