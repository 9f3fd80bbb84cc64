/* Adding the records of one subtree, on one thread.
 *
 * Any RK_PIECES_THAT_FIT pieces fit in a leaf, and a split wastes at most one leaf beyond what that needs. A
 * subtree is given a number of leaves to waste, and splits evenly once they are gone. That bounds its size.
 */

typedef struct {
    rk_tree *tree;
    uint32_t worker;
    uint32_t spare_leaves;
    rk_arena_space freed; /* pieces that are in the tree already */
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

RK_INLINE uint32_t add_leaf(grower *g, const leaf_contents *contents)
{
    rk_arena_space *space = find_room(g, RK_LARGEST_RECORD);
    uint32_t size = write_leaf((rk_twig *)space->next, g->tree, contents);
    return rk_link_to(g->tree, rk_take_from(space, size)) + RK_LINK_TWIG;
}
