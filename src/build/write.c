/* Making a finished tree's nodes a level at a time, and then writing them and its leaves into the result. */
#include "build/kernels.h"

enum { PARENTS_PER_TASK = 8, NODES_PER_TASK = 64, LINE = 64 };

typedef struct {
    const rk_tree *tree;
    const rk_accel *header;
    rk_node *nodes;
    rk_node_share *shares;
    uint32_t first, end; /* the nodes that the tasks share */
    char *result;
} writer;

/* Records lie far apart, so each level of a subtree is fetched a node ahead of the one below it. */
RK_INLINE void prefetch_level(const rk_tree *tree, uint32_t link, uint32_t level)
{
    uint32_t links[16] = {0, link};
    uint32_t end = 2u << level;
    for (uint32_t i = 1; i < end / 2; i++) {
        const rk_branch *branch = rk_record_at(tree, links[i]);
        links[2 * i] = links[i] & RK_LINK_TWIG ? links[i] : branch->left;
        links[2 * i + 1] = links[i] & RK_LINK_TWIG ? links[i] : branch->right;
    }
    for (uint32_t i = end / 2; i < end; i++)
        rk_prefetch_record(tree, links[i]);
}

RK_INLINE void make_node(const writer *w, uint32_t index, uint32_t link)
{
    uint32_t levels = w->tree->max_height / RK_LEVELS_PER_NODE - w->header->depth;
    w->shares[index] = w->tree->job->kernels->make_node(w->tree, link, levels, &w->nodes[index]);
}

static rk_status make_children(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const writer *w = argument;
    uint32_t first = w->first + (uint32_t)index * PARENTS_PER_TASK, first_child = w->shares[first].nodes;
    uint32_t links[PARENTS_PER_TASK * RK_NODE_SLOTS], count = 0;
    for (uint32_t i = first; i < RK_MIN(first + PARENTS_PER_TASK, w->end); i++)
        RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            uint32_t link = links[count] = w->nodes[i].child[slot], is_twig = -(link & RK_LINK_TWIG);
            uint32_t ref = RK_ROOT_REF + (first_child + count) * (uint32_t)(sizeof(rk_node) / 8);
            w->nodes[i].child[slot] = (link & is_twig) | (ref & ~is_twig);
            count += !is_twig;
        }
    for (uint32_t i = 0; count && i < count + 4; i++) {
        RK_UNROLLED_FOR (uint32_t level = 0; level < 4; level++)
            if (i - level < count)
                prefetch_level(w->tree, links[i - level], level);
        if (i >= 4)
            make_node(w, first_child + i - 4, links[i - 4]);
    }
    return RK_OK;
}

static void make_empty_root(const writer *w)
{
    rk_box nothing[RK_NODE_SLOTS];
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        nothing[slot] = rk_empty_box();
        w->nodes->child[slot] = RK_NONE;
    }
    rk_quantize_boxes(&w->nodes->boxes, nothing, nothing);
    w->shares[0] = (rk_node_share){0};
}

static rk_accel start_header(const rk_tree *tree)
{
    const rk_build_shape *shape = &tree->job->shape;
    return (rk_accel){.magic = RK_ACCEL_MAGIC,
                      .version = RK_FORMAT_VERSION,
                      .kind = (uint8_t)shape->kind,
                      .features = (tree->sub_boxes ? RK_FEATURE_SUB_BOXES : 0) |
                                  (tree->updatable ? RK_FEATURE_UPDATE_DATA : 0),
                      .build_flags = shape->flags,
                      .bounds = tree->bounds,
                      .reach = rk_box_reach(&tree->bounds),
                      .item_count = shape->item_count,
                      .active_count = tree->active_count};
}

rk_status rk_make_nodes(const rk_tree *tree, rk_accel *header, rk_node *nodes)
{
    *header = start_header(tree);
    writer w = {.tree = tree, .header = header, .nodes = nodes, .shares = tree->workspace};
    if (tree->root == RK_NONE)
        make_empty_root(&w);
    else
        make_node(&w, 0, tree->root);
    rk_node_share total = {.nodes = 1};
    for (; w.end < total.nodes; w.first = w.end) {
        /* Each share becomes the sum of those before it. */
        w.end = total.nodes;
        for (uint32_t i = w.first; i < w.end; i++) {
            rk_node_share own = w.shares[i];
            w.shares[i] = total;
            total = (rk_node_share){total.nodes + own.nodes, total.leaves + own.leaves,
                                    total.leaf_size + own.leaf_size};
        }
        header->depth++;
        size_t tasks = w.end < total.nodes ? rk_divide_up(w.end - w.first, PARENTS_PER_TASK) : 0;
        RK_TRY(rk_run_tasks(tree->job, tasks, NULL, make_children, &w));
    }
    header->node_count = total.nodes;
    header->leaf_count = total.leaves;
    header->leaves_at = rk_align_up(RK_ROOT_AT + total.nodes * sizeof(rk_node), 64);
    header->tables_at = header->leaves_at + (header->kind == RK_KIND_INSTANCES
                                                 ? header->item_count * sizeof(rk_instance_record)
                                                 : 16 * (uint64_t)total.leaf_size + RK_LEAF_SLACK);
    return RK_OK;
}

/* Returns the reference to a twig, whose bytes go at *at. */
static uint32_t place_leaf(const writer *w, const rk_twig *twig, uint64_t *at)
{
    if (w->header->kind == RK_KIND_INSTANCES)
        return (uint32_t)((w->header->leaves_at + twig->instance * sizeof(rk_instance_record)) / 8 +
                          RK_REF_LEAF);
    uint64_t leaf_at = *at + (w->tree->sub_boxes ? sizeof(rk_box_grid) : 0);
    memcpy(w->result + *at, twig + 1, twig->size);
    *at += twig->size;
    return (uint32_t)(leaf_at / 8 + RK_REF_LEAF);
}

RK_INLINE void prefetch_twigs(const rk_tree *tree, const rk_node *node)
{
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        uint32_t link = node->child[slot];
        const char *twig = rk_record_at(tree, link & RK_LINK_TWIG && link != RK_NONE ? link : 0);
        RK_UNROLLED_FOR (int line = 0; line < 4; line++)
            __builtin_prefetch(twig + LINE * line);
    }
}

static rk_status place_nodes(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const writer *w = argument;
    uint32_t first = (uint32_t)index * NODES_PER_TASK,
             end = RK_MIN(first + NODES_PER_TASK, w->header->node_count);
    uint64_t at = w->header->leaves_at + 16 * (uint64_t)w->shares[first].leaf_size;
    rk_node *placed = (rk_node *)(w->result + RK_ROOT_AT);
    memmove(placed + first, w->nodes + first, (end - first) * sizeof *placed);
    for (uint32_t i = first; i < end; i++) {
        if (i + 1 < end)
            prefetch_twigs(w->tree, &placed[i + 1]);
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            uint32_t *child = &placed[i].child[slot];
            if (*child & RK_LINK_TWIG)
                *child = *child == RK_NONE ? RK_EMPTY_REF : place_leaf(w, rk_record_at(w->tree, *child), &at);
        }
    }
    return RK_OK;
}

rk_status rk_write_tree(const rk_tree *tree, const rk_accel *header, rk_node *nodes, char *result)
{
    uint64_t nodes_end = RK_ROOT_AT + header->node_count * sizeof(rk_node);
    memset(result, 0, RK_ROOT_AT);
    memset(result + nodes_end, 0, header->leaves_at - nodes_end);
    if (header->kind != RK_KIND_INSTANCES)
        memset(result + header->tables_at - RK_LEAF_SLACK, 0, RK_LEAF_SLACK);
    writer w = {.tree = tree, .header = header, .nodes = nodes, .shares = tree->workspace, .result = result};
    return rk_run_tasks(tree->job, rk_divide_up(header->node_count, NODES_PER_TASK), NULL, place_nodes, &w);
}

void rk_write_header(rk_accel *header, uint64_t end, char *result)
{
    header->size = rk_align_up(end, 16);
    memset(result + end, 0, header->size - end);
    memcpy(result, header, sizeof *header);
}
