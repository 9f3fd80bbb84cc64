/* One forward scan checks a structure and takes its checksum. Inner children and leaves must each come in the
 * order of the nodes that refer to them, so a task can check any range of nodes, with their leaves, and note
 * where its children and leaves start and end. The tree is sound if those ranges join up. */
#include "lifecycle/verify.h"

#include "lifecycle/blocks.h"
#include "lifecycle/faults.h"
#include "lifecycle/kernels.h"

enum {
    MAX_TASKS = 128, /* of each kind */
    LEAST_TASK_NODES = 128,
    LEAST_TASK_BYTES = 8 * RK_BLOCK_SIZE,
    BATCH_NODES = 16 /* their leaves stay in the nearest cache until they are hashed */
};

/* Children as references, or leaves as byte offsets. Both ends are 0 if there are none. */
typedef struct {
    uint64_t start, end;
} span;

typedef struct {
    span children;
    uint64_t leaves_start;
    rk_leaf_run leaves;
    uint64_t leaf_count, hash_sum;
} tree_range;

typedef struct {
    const rk_context *ctx;
    const rk_accel *accel;
    uint64_t file_offset; /* of the structure */
    void *copy;
    uint64_t task_nodes, task_bytes;
    size_t tree_tasks;
    span children[MAX_TASKS], leaves[MAX_TASKS];
    _Atomic uint64_t leaf_count, stored_count, active_count, hash_sum;
} verifier;

static rk_status report(const verifier *v, rk_fault fault, const void *record)
{
    return rk_report_fault(fault, v->file_offset + (uint64_t)((const char *)record - (const char *)v->accel));
}

static uint64_t hash_blocks(const verifier *v, uint64_t from, uint64_t to)
{
    return rk_hash_blocks(v->ctx, v->accel, from, to, v->copy);
}

static uint32_t first_inner_child(const rk_node *node)
{
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        if (!(node->child[slot] & RK_REF_LEAF))
            return node->child[slot];
    return 0;
}

static rk_status check_children(const verifier *v, const rk_node *node, span *children)
{
    if (children->end == 0)
        children->start = children->end = first_inner_child(node);
    if (RK_RARELY(rk_check_children(node, &children->end)))
        return report(v, RK_FAULT_CHILD, node);
    return RK_OK;
}

static rk_status check_instance_refs(const verifier *v, const rk_node *node)
{
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        if (rk_is_leaf_ref(node->child[slot]) && rk_check_instance_ref(v->accel, node->child[slot]))
            return report(v, RK_FAULT_INSTANCE_PLACE, &node->child[slot]);
    return RK_OK;
}

/* For leaves that the vector checks refused. */
static rk_status report_bad_leaf(const verifier *v, const uint32_t *refs, uint32_t count, uint64_t next)
{
    rk_fault fault = RK_FAULT_NONE;
    for (uint32_t i = 0; i < count && !fault; i++)
        fault = rk_check_leaf(v->accel, refs[i], &next);
    return rk_report_fault(fault ? fault : RK_FAULT_LEAF_PLACE,
                           v->file_offset + next + rk_sub_box_size(v->accel));
}

static rk_status check_leaves(const verifier *v, const rk_node *batch, uint32_t *refs, uint32_t count,
                              tree_range *range)
{
    const rk_accel *blas = v->accel;
    if (range->leaves.end == 0) {
        uint64_t at = 8 * (uint64_t)(refs[0] - RK_REF_LEAF);
        if (at < blas->leaves_at + rk_sub_box_size(blas) || at > rk_leaves_end(blas))
            return report(v, RK_FAULT_LEAF_PLACE, batch);
        range->leaves_start = range->leaves.end = at - rk_sub_box_size(blas);
    }
    uint64_t from = range->leaves.end;
    if (!rk_verifier_kernels_of(v->ctx)->accept_leaves(blas, refs, count, &range->leaves))
        return report_bad_leaf(v, refs, count, from);
    range->hash_sum += hash_blocks(v, from, range->leaves.end);
    return RK_OK;
}

/* Gathering the leaves first spares a hard-to-predict branch for each slot. */
static rk_status check_batch(const verifier *v, const rk_node *batch, uint64_t node_count, tree_range *range)
{
    bool is_tlas = v->accel->kind == RK_KIND_INSTANCES;
    uint32_t refs[BATCH_NODES * RK_NODE_SLOTS + RK_SPARE_REFS], count = 0;
    span children = range->children;
    for (const rk_node *node = batch; node < batch + node_count; node++) {
        RK_TRY(check_children(v, node, &children));
        if (is_tlas)
            RK_TRY(check_instance_refs(v, node));
        RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            refs[count] = node->child[slot];
            count += rk_is_leaf_ref(node->child[slot]);
        }
    }
    range->children = children;
    range->leaf_count += count;
    return is_tlas || count == 0 ? RK_OK : check_leaves(v, batch, refs, count, range);
}

static rk_status check_tree_range(verifier *v, size_t index)
{
    const rk_accel *accel = v->accel;
    uint64_t first = index * v->task_nodes, end = RK_MIN(first + v->task_nodes, accel->node_count);
    uint64_t end_at = end < accel->node_count ? RK_ROOT_AT + end * sizeof(rk_node) : accel->leaves_at;
    tree_range range = {.hash_sum = hash_blocks(v, RK_ROOT_AT + first * sizeof(rk_node), end_at)};
    for (uint64_t n = first; n < end; n += BATCH_NODES)
        RK_TRY(check_batch(v, rk_nodes(accel) + n, RK_MIN(BATCH_NODES, end - n), &range));
    v->children[index] = range.children;
    v->leaves[index] = (span){range.leaves_start, range.leaves.end};
    v->leaf_count += range.leaf_count;
    v->stored_count += range.leaves.stored_count;
    v->hash_sum += range.hash_sum;
    return RK_OK;
}

/* The tail is all that follows the nodes and the leaves. */
static uint64_t tail_start(const rk_accel *accel)
{
    return accel->kind == RK_KIND_INSTANCES ? accel->leaves_at : rk_leaves_end(accel);
}

/* How many of a table's records start before byte `at`. */
static uint32_t records_before(uint64_t at, uint64_t table_at, uint32_t count, uint64_t record_size)
{
    uint64_t records = at > table_at ? rk_divide_up(at - table_at, record_size) : 0;
    return (uint32_t)RK_MIN(records, count);
}

static rk_status check_instance_records(verifier *v, uint64_t from, uint64_t to)
{
    const rk_accel *tlas = v->accel;
    const rk_instance_record *records = rk_instance_records(tlas);
    uint32_t end = records_before(to, tlas->leaves_at, tlas->item_count, sizeof *records), active_count = 0;
    for (uint32_t i = records_before(from, tlas->leaves_at, tlas->item_count, sizeof *records); i < end;
         i++) {
        rk_fault fault = rk_check_instance_record(tlas, i);
        if (fault == RK_FAULT_ENTRY_IS_NULL)
            return report(v, fault, rk_blas_table(tlas) + records[i].entry);
        if (fault)
            return report(v, fault, &records[i]);
        active_count += records[i].entry != RK_NONE;
    }
    v->active_count += active_count;
    return RK_OK;
}

static rk_status check_geometry_records(const verifier *v, uint64_t from, uint64_t to)
{
    const rk_accel *blas = v->accel;
    const rk_geometry_record *records = rk_geometry_records(blas);
    uint32_t end = records_before(to, blas->tables_at, blas->table_count, sizeof *records);
    for (uint32_t i = records_before(from, blas->tables_at, blas->table_count, sizeof *records); i < end; i++)
        if (rk_check_geometry_record(blas, i))
            return report(v, RK_FAULT_GEOMETRY, &records[i]);
    return RK_OK;
}

static rk_status check_tail_range(verifier *v, size_t index)
{
    uint64_t from = tail_start(v->accel) + index * v->task_bytes;
    uint64_t to = RK_MIN(from + v->task_bytes, v->accel->size);
    v->hash_sum += hash_blocks(v, from, to);
    return v->accel->kind == RK_KIND_INSTANCES ? check_instance_records(v, from, to)
                                               : check_geometry_records(v, from, to);
}

static rk_status run_task(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    verifier *v = argument;
    return index < v->tree_tasks ? check_tree_range(v, index) : check_tail_range(v, index - v->tree_tasks);
}

/* Reports `fault` at the first range of nodes whose span does not continue the last, or `whole`. */
static rk_status check_joins(const verifier *v, const span *spans, span whole, rk_fault fault)
{
    uint64_t next = whole.start;
    for (size_t i = 0; i < v->tree_tasks; i++) {
        if (spans[i].end == 0)
            continue;
        if (spans[i].start != next)
            return report(v, fault, rk_nodes(v->accel) + i * v->task_nodes);
        next = spans[i].end;
    }
    return next == whole.end ? RK_OK : report(v, RK_FAULT_TOTALS, v->accel);
}

static rk_status check_whole(const verifier *v)
{
    const rk_accel *accel = v->accel;
    span children = {RK_ROOT_REF + RK_REFS_PER_NODE,
                     RK_ROOT_REF + RK_REFS_PER_NODE * (uint64_t)accel->node_count};
    RK_TRY(check_joins(v, v->children, children, RK_FAULT_CHILD));
    RK_TRY(check_joins(v, v->leaves, (span){accel->leaves_at, tail_start(accel)}, RK_FAULT_LEAF_PLACE));
    RK_TRY(report(v, rk_check_depth(accel), &accel->depth));
    bool contents_match = accel->kind == RK_KIND_INSTANCES ? v->active_count == accel->active_count
                                                           : !rk_check_stored_count(accel, v->stored_count);
    if (!contents_match || v->leaf_count != accel->leaf_count)
        return report(v, RK_FAULT_TOTALS, accel);
    if (v->hash_sum + rk_hash_header(v->ctx, accel) != accel->checksum)
        return report(v, RK_FAULT_CHECKSUM, accel);
    return RK_OK;
}

rk_status rk_verify_body(rk_context *ctx, rk_loop allowed, rk_serialized data, void *copy)
{
    const rk_accel *accel = rk_payload(data.header);
    uint64_t tail_size = accel->size - tail_start(accel);
    verifier v = {.ctx = ctx,
                  .accel = accel,
                  .file_offset = data.file_offset + rk_payload_at(data.header->pointer_count),
                  .copy = copy,
                  .task_nodes = RK_MAX(rk_divide_up(accel->node_count, MAX_TASKS), LEAST_TASK_NODES),
                  .task_bytes = RK_MAX(rk_divide_up(tail_size, MAX_TASKS), LEAST_TASK_BYTES)};
    v.tree_tasks = rk_divide_up(accel->node_count, v.task_nodes);
    size_t tasks = v.tree_tasks + rk_divide_up(tail_size, v.task_bytes);
    RK_TRY(rk_parallel_for(ctx, rk_loop_over_bytes(ctx, allowed, tasks, accel->size), run_task, &v));
    return check_whole(&v);
}

rk_status rk_verify_headers(rk_serialized data)
{
    rk_fault fault = rk_check_serialized_header(data.header, data.size);
    RK_TRY(rk_report_fault(fault, data.file_offset + (fault == RK_FAULT_TRUNCATED ? data.size : 0)));
    return rk_report_fault(rk_check_payload_header(data.header),
                           data.file_offset + rk_payload_at(data.header->pointer_count));
}

rk_status rk_verify_addresses(rk_serialized data)
{
    const uint64_t *entries = (const uint64_t *)(data.header + 1);
    for (uint64_t i = 0; i < data.header->pointer_count; i++)
        RK_TRY(rk_report_fault(rk_check_address(entries[i]), data.file_offset + sizeof *data.header + 8 * i));
    return RK_OK;
}
