/* The spans of a level are split together: each block of each is partitioned, and then the runs of pieces
 * that are on the wrong side are exchanged. Spans that are small enough become subtrees, a task each. Sizes
 * depend only on the number of pieces, so any number of threads does the same. A tree that sorts has its
 * spans split one after another, by morton.c. */
#include "build/top.h"

#include "build/kernels.h"

enum { LEAST_SUBTREE = 1024, MOST_SUBTREE = 1 << 18, WANTED_SUBTREES = 128 };

typedef struct {
    rk_span span;
    rk_plane plane;
    bool is_split;
    uint32_t children; /* the first of two, or 0 for a subtree */
    uint32_t link;
} top_node;

typedef struct {
    uint32_t first, count, left_count, node;
} block;

typedef struct {
    uint32_t from, to, count;
} exchange;

typedef struct {
    rk_tree *tree;
    top_node *nodes;
    uint64_t *queue; /* nodes, in the low half of each */
    block *blocks;
    exchange *exchanges;
    uint32_t node_count, queue_count, block_count, exchange_count;
} top;

static uint32_t largest_subtree(uint32_t pieces)
{
    return RK_MIN(RK_MAX(pieces / WANTED_SUBTREES, LEAST_SUBTREE), MOST_SUBTREE);
}

uint32_t rk_most_subtrees(uint32_t pieces)
{
    uint32_t wanted = RK_MAX(RK_MIN(pieces / LEAST_SUBTREE, WANTED_SUBTREES), pieces / MOST_SUBTREE);
    return 8 * wanted + 1;
}

static top carve_top(rk_tree *tree, uint32_t pieces, uintptr_t *workspace)
{
    uint64_t subtrees = rk_most_subtrees(pieces), blocks = rk_chunk_count(pieces) + subtrees;
    top t = {.tree = tree};
    t.blocks = rk_carve(workspace, blocks * sizeof(block));
    t.exchanges = rk_carve(workspace, 2 * blocks * sizeof(exchange));
    t.nodes = rk_carve(workspace, 2 * subtrees * sizeof(top_node));
    t.queue = rk_carve(workspace, subtrees * sizeof(uint64_t));
    return t;
}

uint64_t rk_top_workspace_size(uint32_t pieces)
{
    uintptr_t size = 0;
    carve_top(NULL, pieces, &size);
    return size;
}

/* Pairs the right pieces that lie before `boundary` with the left ones that lie after it. */
static void plan_exchanges(top *t, const block *blocks, uint32_t count, uint32_t boundary)
{
    const block *giver = blocks + count;
    uint32_t available = 0;
    for (const block *taker = blocks; taker < blocks + count; taker++) {
        uint32_t to = taker->first + taker->left_count, end = RK_MIN(taker->first + taker->count, boundary);
        while (to < end) {
            while (!available)
                available = (--giver)->left_count;
            uint32_t moved = RK_MIN(available, end - to);
            available -= moved;
            t->exchanges[t->exchange_count++] = (exchange){giver->first + available, to, moved};
            to += moved;
        }
    }
}

static rk_status move_pieces(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const top *t = argument;
    exchange run = t->exchanges[index];
    memcpy(t->tree->pieces + run.to, t->tree->pieces + run.from, run.count * sizeof(rk_piece));
    return RK_OK;
}

static rk_status exchange_pieces(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const top *t = argument;
    exchange run = t->exchanges[index];
    rk_piece *from = t->tree->pieces + run.from, *to = t->tree->pieces + run.to;
    for (uint32_t i = 0; i < run.count; i++) {
        rk_piece moving = from[i];
        from[i] = to[i];
        to[i] = moving;
    }
    return RK_OK;
}

rk_status rk_close_gaps(rk_tree *tree)
{
    uint32_t items = tree->job->shape.item_count, chunks = rk_chunk_count(items);
    if (chunks <= 1)
        return RK_OK;
    uintptr_t workspace = (uintptr_t)tree->workspace;
    top t = carve_top(tree, items, &workspace);
    for (uint32_t i = 0; i < chunks; i++)
        t.blocks[i] = (block){i * RK_CHUNK, RK_CHUNK, tree->chunks[i].piece_count, 0};
    plan_exchanges(&t, t.blocks, chunks, tree->piece_count);
    return rk_run_tasks(tree->job, t.exchange_count, NULL, move_pieces, &t);
}

static void set_children(const top *t, top_node *node, rk_span left, rk_span right)
{
    t->nodes[node->children] = (top_node){.span = left};
    t->nodes[node->children + 1] = (top_node){.span = right};
    node->is_split = true;
}

/* A span that needs more than a plane is split here, on one thread. */
static rk_status choose_plane(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const top *t = argument;
    top_node *node = &t->nodes[t->queue[index]];
    const rk_build_kernels *kernels = t->tree->job->kernels;
    rk_span span = node->span, sides[2];
    if (!span.spare && !rk_must_halve(t->tree, span.count, span.depth) &&
        kernels->find_plane(t->tree, t->tree->pieces + span.first, span.count, &node->plane))
        return RK_OK;
    kernels->split_span(t->tree, span, false, sides);
    set_children(t, node, sides[0], sides[1]);
    return RK_OK;
}

static rk_status partition_block(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const top *t = argument;
    block *b = &t->blocks[index];
    b->left_count =
        t->tree->job->kernels->partition(t->tree->pieces + b->first, b->count, &t->nodes[b->node].plane);
    return RK_OK;
}

static void list_blocks(top *t)
{
    t->block_count = 0;
    for (uint32_t i = 0; i < t->queue_count; i++) {
        const top_node *node = &t->nodes[t->queue[i]];
        for (uint32_t at = 0; !node->is_split && at < node->span.count; at += RK_CHUNK)
            t->blocks[t->block_count++] = (block){
                node->span.first + at, RK_MIN(node->span.count - at, RK_CHUNK), 0, (uint32_t)t->queue[i]};
    }
}

static void list_exchanges(top *t)
{
    t->exchange_count = 0;
    for (uint32_t first = 0; first < t->block_count;) {
        top_node *node = &t->nodes[t->blocks[first].node];
        uint32_t count = rk_chunk_count(node->span.count), left_count = 0;
        for (uint32_t i = first; i < first + count; i++)
            left_count += t->blocks[i].left_count;
        plan_exchanges(t, t->blocks + first, count, node->span.first + left_count);
        set_children(t, node, rk_left_span(node->span, left_count), rk_right_span(node->span, left_count));
        first += count;
    }
}

static rk_status split_queued_spans(top *t)
{
    const rk_build_job *job = t->tree->job;
    for (uint32_t i = 0; i < t->queue_count; i++) {
        t->nodes[t->queue[i]].children = t->node_count;
        t->node_count += 2;
    }
    RK_TRY(rk_run_tasks(job, t->queue_count, NULL, choose_plane, t));
    list_blocks(t);
    RK_TRY(rk_run_tasks(job, t->block_count, NULL, partition_block, t));
    list_exchanges(t);
    return rk_run_tasks(job, t->exchange_count, NULL, exchange_pieces, t);
}

static rk_status split_queued_entries(top *t)
{
    for (uint32_t i = 0; i < t->queue_count; i++) {
        top_node *node = &t->nodes[t->queue[i]];
        uint32_t left_count;
        RK_TRY(rk_split_entries(t->tree, &node->span, &left_count));
        if (!left_count)
            continue;
        node->children = t->node_count;
        t->node_count += 2;
        set_children(t, node, rk_left_span(node->span, left_count), rk_right_span(node->span, left_count));
    }
    return RK_OK;
}

static rk_status split_large_spans(top *t)
{
    const rk_build_job *job = t->tree->job;
    uint32_t largest = largest_subtree(t->tree->piece_count),
             room = rk_most_subtrees(t->tree->piece_count) - 1;
    for (uint32_t first = 0, level = 0; first < t->node_count; level++) {
        t->queue_count = 0;
        for (; first < t->node_count; first++)
            if (t->nodes[first].span.count > largest && t->queue_count < room)
                t->queue[t->queue_count++] = first;
        room -= t->queue_count;
        if (job->reports)
            RK_TRY(rk_report_progress(job->ctx, "dividing", level / (level + 4.0)));
        RK_TRY(t->tree->sorts ? split_queued_entries(t) : split_queued_spans(t));
    }
    return RK_OK;
}

static rk_status grow_subtree(void *argument, size_t index, uint32_t worker)
{
    const top *t = argument;
    top_node *node = &t->nodes[(uint32_t)t->queue[index]];
    const rk_build_kernels *kernels = t->tree->job->kernels;
    node->link =
        (t->tree->sorts ? kernels->grow_sorted_subtree : kernels->grow_subtree)(t->tree, node->span, worker);
    return RK_OK;
}

/* Largest first, so that the threads end together. */
static void queue_subtrees(top *t)
{
    t->queue_count = 0;
    for (uint32_t i = 0; i < t->node_count; i++) {
        if (t->nodes[i].children)
            continue;
        uint64_t entry = (uint64_t)t->nodes[i].span.count << 32 | i;
        uint32_t at = t->queue_count++;
        for (; at > 0 && t->queue[at - 1] < entry; at--)
            t->queue[at] = t->queue[at - 1];
        t->queue[at] = entry;
    }
}

rk_status rk_grow_top(rk_tree *tree)
{
    uintptr_t workspace = (uintptr_t)tree->workspace;
    top t = carve_top(tree, tree->piece_count + tree->spare_count, &workspace);
    t.nodes[t.node_count++] = (top_node){
        .span = {.count = tree->piece_count, .spare = tree->spare_count, .order.lowest_bit = RK_KEY_END}};
    if (tree->piece_count > LEAST_SUBTREE)
        RK_TRY(split_large_spans(&t));
    queue_subtrees(&t);
    RK_TRY(rk_run_tasks(tree->job, t.queue_count, "building", grow_subtree, &t));
    for (uint32_t i = t.node_count; i-- > 0;) {
        top_node *node = &t.nodes[i];
        if (!node->children)
            continue;
        rk_branch *branch = rk_take_from(rk_worker_room(tree, 0, sizeof *branch), sizeof *branch);
        tree->job->kernels->join(tree, branch, t.nodes[node->children].link,
                                 t.nodes[node->children + 1].link);
        node->link = rk_link_to(tree, branch);
    }
    tree->root = t.nodes[0].link;
    return RK_OK;
}
