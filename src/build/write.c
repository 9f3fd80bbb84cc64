/* Writing a finished tree into the result: its nodes a level at a time, and then its leaves. */
#include "build/kernels.h"

enum { NODES_PER_TASK = 64 };

typedef struct {
    const rk_tree *tree;
    rk_accel *header;
    char *result;
    rk_node *nodes;
    uint32_t *leaf_places; /* for each node, the size of its leaves and then their offset, divided by 16 */
    uint32_t first, end;   /* the nodes that the tasks share */
    uint64_t leaf_bytes;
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
    for (uint32_t i = end / 2; i < end; i++) {
        __builtin_prefetch(rk_record_at(tree, links[i]));
        __builtin_prefetch((const char *)rk_record_at(tree, links[i]) + 32);
    }
}

/* Until a node is made, its first child is the link to its subtree. */
static rk_status make_nodes(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const writer *w = argument;
    uint32_t first = w->first + (uint32_t)index * NODES_PER_TASK,
             end = RK_MIN(first + NODES_PER_TASK, w->end);
    uint32_t levels = w->tree->max_height / RK_LEVELS_PER_NODE - w->header->depth;
    for (uint32_t i = first; i < end; i++) {
        RK_UNROLLED_FOR (uint32_t ahead = 1; ahead <= 4; ahead++)
            if (i + ahead < end)
                prefetch_level(w->tree, w->nodes[i + ahead].child[0], 4 - ahead);
        w->leaf_places[i] =
            w->tree->job->kernels->make_node(w->tree, w->nodes[i].child[0], levels, &w->nodes[i]) / 16;
    }
    return RK_OK;
}

/* Gives the level's leaves their places, and its other children their nodes. */
static void place_children(writer *w)
{
    rk_accel *header = w->header;
    for (uint32_t i = w->first; i < w->end; i++) {
        uint64_t size = 16 * (uint64_t)w->leaf_places[i];
        w->leaf_places[i] = (uint32_t)(w->leaf_bytes / 16);
        w->leaf_bytes += size;
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            uint32_t link = w->nodes[i].child[slot];
            if (link & RK_LINK_TWIG) {
                header->leaf_count += link != RK_NONE;
                continue;
            }
            w->nodes[i].child[slot] = RK_ROOT_REF + header->node_count * (uint32_t)(sizeof(rk_node) / 8);
            w->nodes[header->node_count++].child[0] = link;
        }
    }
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

static rk_status place_leaves(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const writer *w = argument;
    uint32_t first = (uint32_t)index * NODES_PER_TASK, end = RK_MIN(first + NODES_PER_TASK, w->end);
    uint64_t at = w->header->leaves_at + 16 * (uint64_t)w->leaf_places[first];
    for (uint32_t i = first; i < end; i++)
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            uint32_t *child = &w->nodes[i].child[slot];
            if (*child & RK_LINK_TWIG)
                *child = *child == RK_NONE ? RK_EMPTY_REF : place_leaf(w, rk_record_at(w->tree, *child), &at);
        }
    return RK_OK;
}

static void make_empty_root(writer *w)
{
    rk_box nothing[RK_NODE_SLOTS];
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        nothing[slot] = rk_empty_box();
        w->nodes->child[slot] = RK_NONE;
    }
    rk_quantize_boxes(&w->nodes->boxes, nothing, nothing);
    w->leaf_places[0] = 0;
}

static rk_status write_nodes(writer *w)
{
    w->nodes->child[0] = w->tree->root;
    for (w->header->node_count = 1; w->end < w->header->node_count; w->header->depth++) {
        w->first = w->end;
        w->end = w->header->node_count;
        if (w->tree->root == RK_NONE)
            make_empty_root(w);
        else
            RK_TRY(rk_run_tasks(w->tree->job, rk_divide_up(w->end - w->first, NODES_PER_TASK), NULL,
                                make_nodes, w));
        place_children(w);
    }
    return RK_OK;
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

rk_status rk_write_tree(const rk_tree *tree, rk_accel *header, char *result)
{
    *header = start_header(tree);
    memset(result, 0, RK_ROOT_AT);
    writer w = {.tree = tree,
                .header = header,
                .result = result,
                .nodes = (rk_node *)(result + RK_ROOT_AT),
                .leaf_places = tree->workspace};
    RK_TRY(write_nodes(&w));
    uint64_t nodes_end = RK_ROOT_AT + header->node_count * sizeof(rk_node);
    header->leaves_at = rk_align_up(nodes_end, 64);
    memset(result + nodes_end, 0, header->leaves_at - nodes_end);
    if (header->kind == RK_KIND_INSTANCES) {
        header->tables_at = header->leaves_at + header->item_count * sizeof(rk_instance_record);
    } else {
        header->tables_at = header->leaves_at + w.leaf_bytes + RK_LEAF_SLACK;
        memset(result + header->tables_at - RK_LEAF_SLACK, 0, RK_LEAF_SLACK);
    }
    return rk_run_tasks(tree->job, rk_divide_up(header->node_count, NODES_PER_TASK), NULL, place_leaves, &w);
}

void rk_write_header(rk_accel *header, uint64_t end, char *result)
{
    header->size = rk_align_up(end, 16);
    memset(result + end, 0, header->size - end);
    memcpy(result, header, sizeof *header);
}
