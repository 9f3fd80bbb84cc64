/* Building one subtree on one thread, from the top down.
 *
 * Any RK_PIECES_THAT_FIT pieces fit in a leaf, and a split wastes at most one leaf beyond what that needs. A
 * subtree is given a number of leaves to waste, and splits evenly once they are gone. That bounds its size.
 */
#include "build/cluster.inl"
#include "build/leaf_writer.inl"

enum { PREFETCHED_PIECES = 256 };

typedef struct {
    rk_tree *tree;
    uint32_t worker;
    uint32_t spare_leaves;
    bool instances;
    rk_arena_space freed; /* pieces that are in the tree already */
    cluster cluster;
} grower;

/* Room for a record of at most `size` bytes. The caller then moves the space's start past it. */
RK_INLINE rk_arena_space *find_room(grower *g, uint32_t size)
{
    return g->freed.end - g->freed.next >= size ? &g->freed : rk_worker_room(g->tree, g->worker, size);
}

RK_INLINE void *take_record(grower *g, uint32_t size)
{
    return rk_take_from(find_room(g, size), size);
}

RK_INLINE uint32_t leaves_at_worst(uint32_t pieces)
{
    return (pieces + RK_PIECES_THAT_FIT - 1) / RK_PIECES_THAT_FIT;
}

RK_INLINE bool must_split_evenly(const grower *g, rk_span span)
{
    return !g->spare_leaves || rk_must_halve(g->tree, span.count, span.depth);
}

RK_INLINE void pay_for_split(grower *g, uint32_t count, uint32_t left_count)
{
    g->spare_leaves -=
        leaves_at_worst(left_count) + leaves_at_worst(count - left_count) - leaves_at_worst(count);
}

static uint32_t add_branch(grower *g, uint32_t left, uint32_t right)
{
    rk_branch *branch = take_record(g, sizeof *branch);
    join(g->tree, branch, left, right);
    return rk_link_to(g->tree, branch);
}

static uint32_t add_instance(grower *g, uint32_t member)
{
    rk_twig *twig = take_record(g, sizeof *twig);
    store_box(twig, g->cluster.box[member], 0, g->cluster.id[member]);
    return rk_link_to(g->tree, twig) + RK_LINK_TWIG;
}

__attribute__((noinline)) static uint32_t add_leaf(grower *g, const uint8_t *members, uint32_t count)
{
    g->spare_leaves += leaves_at_worst(count) - 1;
    rk_arena_space *space = find_room(g, RK_LARGEST_RECORD);
    uint32_t size = write_leaf((rk_twig *)space->next, g->tree, &g->cluster, members, count);
    return rk_link_to(g->tree, rk_take_from(space, size)) + RK_LINK_TWIG;
}

/* The span is of the cluster's orders. */
static uint32_t grow_in_cluster(grower *g, rk_span span)
{
    cluster *c = &g->cluster;
    const uint8_t *members = c->order[0] + span.first;
    if (g->instances && span.count <= 2)
        return span.count == 1 ? add_instance(g, members[0])
                               : add_branch(g, add_instance(g, members[0]), add_instance(g, members[1]));
    float area = 0;
    bool fits = !g->instances && fits_in_leaf(c, members, span.count, &area);
    if (fits && (span.count == 1 || area < 3 * g->tree->record_cost || must_split_evenly(g, span)))
        return add_leaf(g, members, span.count);
    cluster_split split = find_cluster_split(c, g->tree, span);
    /* A large leaf is split if it is sparse enough. */
    if (fits && split.cost >= 0.95f * area)
        return add_leaf(g, members, span.count);
    if (must_split_evenly(g, span))
        split.left_count = rk_even_share(span.count);
    pay_for_split(g, span.count, split.left_count);
    apply_cluster_split(c, span.first, span.count, split);
    uint32_t left = grow_in_cluster(g, rk_left_span(span, split.left_count));
    return add_branch(g, left, grow_in_cluster(g, rk_right_span(span, split.left_count)));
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

static uint32_t grow_span(grower *g, rk_span span)
{
    if (span.count <= CLUSTER_PIECES) {
        load_cluster(&g->cluster, g->tree, g->tree->pieces + span.first, span.count);
        g->freed.end = (char *)(g->tree->pieces + span.first + span.count + span.spare);
        return grow_in_cluster(g, (rk_span){0, span.count, span.depth, 0});
    }
    rk_span sides[2];
    split_span(g->tree, span, !g->spare_leaves, sides);
    g->spare_leaves -= leaves_at_worst(sides[0].count + sides[0].spare) +
                       leaves_at_worst(sides[1].count + sides[1].spare) -
                       leaves_at_worst(span.count + span.spare);
    for (int side = 0; side < 2 && span.count > PREFETCHED_PIECES && !g->instances; side++)
        if (sides[side].count <= PREFETCHED_PIECES)
            prefetch_indices(g->tree, sides[side]);
    uint32_t left = grow_span(g, sides[0]);
    return add_branch(g, left, grow_span(g, sides[1]));
}

static uint32_t grow_subtree(rk_tree *tree, rk_span span, uint32_t worker)
{
    rk_piece *pieces = tree->pieces + span.first;
    grower g;
    g.tree = tree;
    g.worker = worker;
    g.instances = tree->job->shape.kind == RK_KIND_INSTANCES;
    g.freed = (rk_arena_space){(char *)pieces, (char *)pieces};
    uint32_t primitives = span.count + span.spare;
    for (uint32_t i = 0; i < span.count; i++)
        primitives += pieces[i].flags & RK_PIECE_PAIR;
    g.spare_leaves = g.instances
                         ? span.count
                         : rk_leaves_allowed(primitives, 1) - leaves_at_worst(span.count + span.spare);
    return grow_span(&g, span);
}
