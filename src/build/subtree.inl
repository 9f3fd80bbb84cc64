/* Building one subtree over pieces, from the top down. */
#include "build/cluster.inl"
#include "build/cluster_leaf.inl"
#include "build/cluster_split.inl"

enum { PREFETCHED_PIECES = 256, MOST_TRIED_PIECES = 96 };

RK_INLINE bool holds_instances(const grower *g)
{
    return g->tree->job->shape.kind == RK_KIND_INSTANCES;
}

static uint32_t add_instance(grower *g, const cluster *c, uint32_t member)
{
    rk_twig *twig = take_record(g, sizeof *twig);
    store_box(twig, c->box[member], 0, c->id[member]);
    return rk_link_to(g->tree, twig) + RK_LINK_TWIG;
}

__attribute__((noinline)) static uint32_t add_members(grower *g, const cluster *source,
                                                      const uint8_t *members, uint32_t count)
{
    g->spare_leaves += leaves_at_worst(count) - 1;
    const cluster c = *source;
    leaf_draft draft;
    leaf_contents contents;
    draft_leaf(&draft, g->tree, &c, members, count);
    list_contents(&contents, &draft, &c, g->tree);
    return add_leaf(g, &contents);
}

/* The span is of the cluster's orders. `known` is for split_by_trial. */
static uint32_t grow_in_cluster(grower *g, const cluster *c, rk_span span, float leaf_area, float known)
{
    const uint8_t *members = c->order->along[0] + span.first;
    if (holds_instances(g) && span.count <= 2)
        return span.count == 1
                   ? add_instance(g, c, members[0])
                   : add_branch(g, add_instance(g, c, members[0]), add_instance(g, c, members[1]));
    bool fits = leaf_area != NO_LEAF, evenly = must_split_evenly(g, span);
    if (fits && (span.count == 1 || leaf_area < 3 * g->tree->record_cost || evenly))
        return add_members(g, c, members, span.count);
    bool tries = g->tree->large_clusters && !fits && !evenly && span.count <= MOST_TRIED_PIECES;
    float sides[2] = {0};
    cluster_split split =
        tries ? split_by_trial(c, g->tree, span, known, sides) : split_by_estimate(c, g->tree, span);
    /* A large leaf is split if it is sparse enough. */
    if (fits && split.cost >= 0.95f * leaf_area)
        return add_members(g, c, members, span.count);
    split.left_count = evenly ? rk_even_share(span.count) : split.left_count;
    pay_for_split(g, span.count, split.left_count);
    apply_cluster_split(c, span, split);
    rk_span left = rk_left_span(span, split.left_count), right = rk_right_span(span, split.left_count);
    uint32_t left_link =
        grow_in_cluster(g, c, left, evenly ? area_as_leaf(c, g->tree, left) : split.leaf_area[0], sides[0]);
    return add_branch(g, left_link,
                      grow_in_cluster(g, c, right,
                                      evenly ? area_as_leaf(c, g->tree, right) : split.leaf_area[1],
                                      sides[1]));
}

/* Their indices were last read long ago, and will soon be again. */
static void prefetch_indices(const rk_tree *tree, rk_span span)
{
    const rk_mesh_view *mesh = tree->meshes.meshes;
    for (uint32_t i = span.first; i < span.first + span.count; i++) {
        uint32_t id = tree->pieces[i].id;
        mesh = rk_mesh_of(&tree->meshes, id, mesh);
        uint64_t corner = 3 * (uint64_t)(id - mesh->first_id);
        __builtin_prefetch((const void *)(mesh->indices ? (uintptr_t)mesh->indices + corner * mesh->index_size
                                                        : (uintptr_t)mesh->vertices + corner * mesh->stride));
    }
}

__attribute__((noinline)) static uint32_t grow_cluster(grower *g, rk_span span)
{
    _Alignas(64) char small_memory[SMALL_CLUSTER * RK_CLUSTER_BYTES_PER_PIECE];
    cluster_orders order;
    cluster c = {.order = &order};
    if (span.count > SMALL_CLUSTER)
        carve_cluster(&c, g->tree->large_clusters[g->worker], RK_LARGE_CLUSTER);
    else
        carve_cluster(&c, small_memory, SMALL_CLUSTER);
    load_cluster(&c, g->tree, g->tree->pieces + span.first, span.count);
    g->freed.end = (char *)(g->tree->pieces + span.first + span.count + span.spare);
    rk_span all = {.count = span.count, .depth = span.depth};
    return grow_in_cluster(g, &c, all, area_as_leaf(&c, g->tree, all), 0);
}

static uint32_t grow_span(grower *g, rk_span span)
{
    rk_span sides[2];
    if (span.count > (g->tree->large_clusters ? RK_LARGE_CLUSTER : SMALL_CLUSTER))
        split_span(g->tree, span, !g->spare_leaves, sides);
    else if (span.count <= SMALL_CLUSTER || !g->spare_leaves || !split_by_cutting(g->tree, span, sides))
        return grow_cluster(g, span);
    g->spare_leaves -= leaves_at_worst(sides[0].count + sides[0].spare) +
                       leaves_at_worst(sides[1].count + sides[1].spare) -
                       leaves_at_worst(span.count + span.spare);
    for (int side = 0; side < 2 && span.count > PREFETCHED_PIECES && !holds_instances(g); side++)
        if (sides[side].count <= PREFETCHED_PIECES)
            prefetch_indices(g->tree, sides[side]);
    uint32_t left = grow_span(g, sides[0]);
    return add_branch(g, left, grow_span(g, sides[1]));
}

static uint32_t grow_subtree(rk_tree *tree, rk_span span, uint32_t worker)
{
    rk_piece *pieces = tree->pieces + span.first;
    grower g = {.tree = tree, .worker = worker, .freed = {(char *)pieces, (char *)pieces}};
    uint32_t primitives = span.count + span.spare;
    for (uint32_t i = 0; i < span.count; i++)
        primitives += pieces[i].flags & RK_PIECE_PAIR;
    g.spare_leaves = holds_instances(&g)
                         ? span.count
                         : rk_leaves_allowed(primitives, 1) - leaves_at_worst(span.count + span.spare);
    return grow_span(&g, span);
}
