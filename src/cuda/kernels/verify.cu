/* The checks of format/checks.h, for many blobs at once. A warp takes one block of the checksum, and with it
 * a like share of the nodes and records. Children and leaves must follow on from those of the nearest node
 * before that has any; their totals then show that none is left out. */
#include "cuda/kernels/checksum.cuh"
#include "format/checks.h"

enum { SCAN_BLOCK = 1024 };

typedef enum { INNER_REFS, LEAF_REFS } ref_kind;

RK_DEVICE bool is_pending(const rk_device_blob *blob)
{
    return blob->data && blob->fault == RK_NO_FAULT;
}

RK_DEVICE void report(rk_device_blob *blob, rk_fault fault, const void *record)
{
    if (fault)
        atomicMin(&blob->fault, (rk_fault_key)((const char *)record - (const char *)blob->data) << 8 | fault);
}

RK_KERNEL(rk_verify_headers_kernel, rk_verify_launch, 64, 1)
{
    if (rk_thread_index() >= launch.count)
        return;
    rk_device_blob *blob = launch.blobs + rk_thread_index();
    *blob = {blob->data, blob->size, blob->fault};
    if (!is_pending(blob))
        return;
    rk_fault fault = rk_check_serialized_header(blob->data, blob->size);
    if (fault)
        return report(blob, fault, rk_bytes_at(blob->data, fault == RK_FAULT_TRUNCATED ? blob->size : 0));
    fault = rk_check_payload_header(blob->data);
    report(blob, fault, rk_payload(blob->data));
    blob->block_count = fault ? 0 : rk_divide_up(rk_payload(blob->data)->size, RK_BLOCK_SIZE);
}

/* One block. */
RK_KERNEL(rk_number_blocks_kernel, rk_verify_launch, SCAN_BLOCK, 1)
{
    __shared__ uint64_t sums[SCAN_BLOCK], warp_sums[SCAN_BLOCK / RK_WARP_SIZE];
    uint64_t share = rk_divide_up(launch.count, SCAN_BLOCK), sum = 0;
    uint64_t first = threadIdx.x * share, end = RK_MIN(first + share, launch.count);
    for (uint64_t i = first; i < end; i++)
        sum += launch.blobs[i].block_count;
    sums[threadIdx.x] = sum;
    sum = rk_sum_over_lanes(sum, 1, RK_WARP_SIZE);
    if (rk_lane() == 0)
        warp_sums[threadIdx.x / RK_WARP_SIZE] = sum;
    __syncthreads();
    sum = 0;
    for (uint32_t warp = 0; warp < threadIdx.x / RK_WARP_SIZE && first < end; warp++)
        sum += warp_sums[warp];
    for (uint32_t t = threadIdx.x - rk_lane(); t < threadIdx.x && first < end; t++)
        sum += sums[t];
    for (uint64_t i = first; i < end; i++) {
        launch.blobs[i].first_block = sum;
        sum += launch.blobs[i].block_count;
    }
}

RK_DEVICE bool is_of_kind(uint32_t ref, ref_kind kind)
{
    return kind == LEAF_REFS ? rk_is_leaf_ref(ref) : !(ref & RK_REF_LEAF);
}

/* The last reference of a kind in nodes [first, end), or RK_EMPTY_REF. The whole warp calls this. */
RK_DEVICE uint32_t last_ref_in(const rk_accel *accel, uint64_t first, uint64_t end, ref_kind kind)
{
    for (; end > first; end -= RK_MIN(end - first, RK_WARP_SIZE)) {
        uint32_t last = RK_EMPTY_REF;
        for (int slot = 0; rk_lane() < end - first && slot < RK_NODE_SLOTS; slot++) {
            uint32_t ref = rk_nodes(accel)[end - 1 - rk_lane()].child[slot];
            last = is_of_kind(ref, kind) ? ref : last;
        }
        uint32_t lanes = __ballot_sync(RK_ALL_LANES, last != RK_EMPTY_REF);
        if (lanes)
            return __shfl_sync(RK_ALL_LANES, last, __ffs(lanes) - 1);
    }
    return RK_EMPTY_REF;
}

/* A warp's way through a range of nodes, with a lane for each slot. */
typedef struct {
    rk_device_blob *blob;
    const rk_accel *accel;
    uint64_t first_node;
    uint64_t next_inner, next_leaf;                              /* 0 until the range has had one */
    uint64_t inner_count, leaf_count, leaf_bytes, content_count; /* this lane's */
} node_scan;

RK_DEVICE void check_inner(node_scan *scan, const rk_node *node, uint32_t ref)
{
    bool is_inner = is_of_kind(ref, INNER_REFS);
    uint32_t lanes = __ballot_sync(RK_ALL_LANES, is_inner);
    if (lanes && !scan->next_inner) {
        uint32_t before = last_ref_in(scan->accel, 0, scan->first_node, INNER_REFS);
        scan->next_inner = (uint64_t)(before == RK_EMPTY_REF ? RK_ROOT_REF : before) + RK_REFS_PER_NODE;
    }
    if (is_inner && ref != scan->next_inner + RK_REFS_PER_NODE * rk_rank_among(lanes))
        report(scan->blob, RK_FAULT_CHILD, node);
    scan->next_inner += RK_REFS_PER_NODE * __popc(lanes);
    scan->inner_count += is_inner;
}

/* Checks a leaf wherever it lies, and gives the range of its bytes. */
RK_DEVICE rk_fault measure_leaf(const rk_accel *blas, uint32_t ref, uint64_t *start, uint64_t *end)
{
    uint64_t at = 8 * (uint64_t)(ref - RK_REF_LEAF);
    *start = *end = RK_MAX(at, blas->leaves_at + rk_sub_box_size(blas)) - rk_sub_box_size(blas);
    return rk_check_leaf(blas, ref, end);
}

RK_DEVICE void check_leaf(node_scan *scan, const rk_node *node, uint32_t ref)
{
    const rk_accel *blas = scan->accel;
    bool is_leaf = rk_is_leaf_ref(ref);
    uint32_t lanes = __ballot_sync(RK_ALL_LANES, is_leaf), below = lanes & ~(RK_ALL_LANES << rk_lane());
    if (!lanes)
        return;
    uint64_t start = 0, end = 0;
    if (!scan->next_leaf) {
        uint32_t before = last_ref_in(blas, 0, scan->first_node, LEAF_REFS);
        scan->next_leaf = blas->leaves_at;
        if (before != RK_EMPTY_REF)
            measure_leaf(blas, before, &start, &scan->next_leaf);
    }
    rk_fault fault = is_leaf ? measure_leaf(blas, ref, &start, &end) : RK_FAULT_NONE;
    uint64_t end_below = __shfl_sync(RK_ALL_LANES, end, rk_highest_bit(below | 1));
    if (is_leaf && !fault && start != (below ? end_below : scan->next_leaf))
        fault = RK_FAULT_LEAF_PLACE;
    report(scan->blob, fault, start < blas->size ? rk_bytes_at(blas, start + rk_sub_box_size(blas)) : node);
    scan->next_leaf = __shfl_sync(RK_ALL_LANES, end, rk_highest_bit(lanes));
    if (is_leaf && !fault) {
        scan->leaf_bytes += end - start;
        scan->content_count += rk_leaf_at(blas, ref)->count;
    }
}

RK_DEVICE void check_nodes(node_scan *scan, uint64_t end)
{
    for (uint64_t first = scan->first_node; first < end; first += RK_WARP_SIZE / RK_NODE_SLOTS) {
        uint64_t index = first + rk_lane() / RK_NODE_SLOTS;
        const rk_node *node = rk_nodes(scan->accel) + index;
        uint32_t ref = index < end ? node->child[rk_lane() % RK_NODE_SLOTS] : (uint32_t)RK_EMPTY_REF;
        check_inner(scan, node, ref);
        scan->leaf_count += rk_is_leaf_ref(ref);
        if (scan->accel->kind != RK_KIND_INSTANCES)
            check_leaf(scan, node, ref);
        else if (rk_is_leaf_ref(ref))
            report(scan->blob, rk_check_instance_ref(scan->accel, ref),
                   &node->child[rk_lane() % RK_NODE_SLOTS]);
    }
}

/* Where a block's share of `count` things starts. */
RK_DEVICE uint64_t share_start(const rk_device_blob *blob, uint64_t block, uint32_t count)
{
    return block * count / blob->block_count;
}

RK_DEVICE void check_tables(node_scan *scan, uint64_t block)
{
    const rk_accel *accel = scan->accel;
    rk_device_blob *blob = scan->blob;
    uint64_t end = share_start(blob, block + 1, accel->table_count);
    for (uint64_t i = share_start(blob, block, accel->table_count) + rk_lane(); i < end; i += RK_WARP_SIZE) {
        if (accel->kind == RK_KIND_INSTANCES)
            report(blob, rk_check_address(rk_blas_table(accel)[i]), rk_blas_table(accel) + i);
        else
            report(blob, rk_check_geometry_record(accel, (uint32_t)i), rk_geometry_records(accel) + i);
    }
    uint32_t instances = accel->kind == RK_KIND_INSTANCES ? accel->item_count : 0;
    end = share_start(blob, block + 1, instances);
    for (uint64_t i = share_start(blob, block, instances) + rk_lane(); i < end; i += RK_WARP_SIZE) {
        const rk_instance_record *record = rk_instance_records(accel) + i;
        rk_fault fault = rk_check_instance_record(accel, (uint32_t)i);
        report(blob, fault,
               fault == RK_FAULT_ENTRY_IS_NULL ? (const void *)(rk_blas_table(accel) + record->entry)
                                               : record);
        scan->content_count += record->entry != RK_NONE;
    }
}

RK_DEVICE void add_over_warp(unsigned long long *total, uint64_t value)
{
    value = rk_sum_over_lanes(value, 1, RK_WARP_SIZE);
    if (rk_lane() == 0 && value)
        atomicAdd(total, value);
}

RK_DEVICE void check_block(const rk_hash_secret *secret, rk_device_blob *blob, uint64_t block)
{
    const rk_accel *accel = rk_payload(blob->data);
    uint64_t hash = rk_hash_block(secret, accel, block);
    if (rk_lane() == 0)
        atomicAdd(&blob->hash_sum, hash);
    node_scan scan = {blob, accel, share_start(blob, block, accel->node_count)};
    check_nodes(&scan, share_start(blob, block + 1, accel->node_count));
    check_tables(&scan, block);
    add_over_warp(&blob->inner_count, scan.inner_count);
    add_over_warp(&blob->leaf_count, scan.leaf_count);
    add_over_warp(&blob->leaf_bytes, scan.leaf_bytes);
    add_over_warp(&blob->content_count, scan.content_count);
}

RK_KERNEL(rk_verify_blocks_kernel, rk_verify_launch, 128, 6)
{
    __shared__ rk_hash_secret secret;
    rk_share_secret(&secret, &launch.secret);
    const rk_device_blob *last = launch.blobs + launch.count - 1;
    for (uint64_t block = rk_thread_index() / RK_WARP_SIZE; block < last->first_block + last->block_count;
         block += rk_thread_count() / RK_WARP_SIZE) {
        rk_device_blob *blob = launch.blobs;
        for (uint32_t left = launch.count; left > 1; left -= left / 2)
            blob += blob[left / 2].first_block <= block ? left / 2 : 0;
        check_block(&secret, blob, block - blob->first_block);
    }
}

/* As rk_check_depth, with a warp for its searches. */
RK_DEVICE bool depth_is_as_stated(const rk_accel *accel)
{
    uint64_t level_start = 0, level_end = 1;
    for (uint32_t level = 1; level < accel->depth; level++) {
        uint32_t last = last_ref_in(accel, level_start, level_end, INNER_REFS);
        if (last == RK_EMPTY_REF)
            return false;
        level_start = level_end;
        level_end = (last - RK_ROOT_REF) / RK_REFS_PER_NODE + 1;
    }
    return level_end == accel->node_count;
}

RK_DEVICE rk_fault check_totals(const rk_hash_secret *secret, const rk_device_blob *blob,
                                const rk_accel *accel)
{
    if (blob->inner_count != accel->node_count - 1 || blob->leaf_count != accel->leaf_count)
        return RK_FAULT_TOTALS;
    if (accel->kind == RK_KIND_INSTANCES ? blob->content_count != accel->active_count
                                         : blob->leaf_bytes != rk_leaves_end(accel) - accel->leaves_at ||
                                               rk_check_stored_count(accel, blob->content_count))
        return RK_FAULT_TOTALS;
    if (!depth_is_as_stated(accel))
        return RK_FAULT_DEPTH;
    uint64_t sum = blob->hash_sum + rk_hash_short(secret, accel, RK_HASHED_HEADER_SIZE, 0);
    return sum == accel->checksum ? RK_FAULT_NONE : RK_FAULT_CHECKSUM;
}

/* A warp for each blob. */
RK_KERNEL(rk_verify_totals_kernel, rk_verify_launch, 64, 1)
{
    uint64_t index = rk_thread_index() / RK_WARP_SIZE;
    if (index >= launch.count || !is_pending(launch.blobs + index))
        return;
    rk_device_blob *blob = launch.blobs + index;
    rk_fault fault = check_totals(&launch.secret, blob, rk_payload(blob->data));
    __syncwarp();
    if (rk_lane() == 0)
        report(blob, fault, rk_payload(blob->data));
}
