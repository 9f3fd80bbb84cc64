/* Improving the top of a tree by moving subtrees to where they add the least area (Meister and Bittner,
 * "Parallel reinsertion for bounding volume hierarchy optimization", 2018). All threads look for subtrees
 * worth moving; one thread then moves them in order, each by a fresh search. */

enum { SEARCH_STEPS = 256, SEARCHES_PER_TASK = 64 };

typedef struct {
    rk_tree *tree;
    rk_movable *nodes; /* from the largest to the smallest, as they first were */
    uint64_t *heap;
    uint32_t count, root;
    uint32_t tried; /* how many of the first this pass tries to move */
} movable_tree;

static void push_largest(uint64_t *heap, uint32_t size, uint64_t entry)
{
    for (; size && heap[(size - 1) / 2] < entry; size = (size - 1) / 2)
        heap[size] = heap[(size - 1) / 2];
    heap[size] = entry;
}

/* `size` is what the heap will have left. */
static uint64_t pop_largest(uint64_t *heap, uint32_t size)
{
    uint64_t largest = heap[0];
    uint32_t hole = 0;
    for (uint32_t child = 1; child < size; child = 2 * hole + 1) {
        child += child + 1 < size && heap[child + 1] > heap[child];
        heap[hole] = heap[child];
        hole = child;
    }
    push_largest(heap, hole, heap[size]);
    return largest;
}

static uint32_t add_movable(movable_tree *m, uint32_t link, uint32_t parent, uint32_t *waiting)
{
    uint32_t index = m->count++;
    vector_box box = load_box(rk_record_at(m->tree, link));
    rk_movable *node = &m->nodes[index];
    *node = (rk_movable){
        .parent = parent, .link = link, .height = rk_height_of(m->tree, link), .area = half_area(box)};
    store_box(node, box, RK_NONE, RK_NONE);
    if (link & RK_LINK_TWIG)
        return index;
    const rk_branch *branch = rk_record_at(m->tree, link);
    rk_prefetch_record(m->tree, branch->left);
    rk_prefetch_record(m->tree, branch->right);
    push_largest(m->heap, (*waiting)++, (uint64_t)rk_float_bits(node->area) << 32 | ~index);
    return index;
}

/* Opens the largest branches, until there is no room for more. */
static void take_top(movable_tree *m, uint32_t room)
{
    uint32_t waiting = 0;
    m->root = add_movable(m, m->tree->root, RK_NONE, &waiting);
    while (waiting && m->count + 2 <= room) {
        uint32_t index = ~(uint32_t)pop_largest(m->heap, --waiting);
        const rk_branch *branch = rk_record_at(m->tree, m->nodes[index].link);
        m->nodes[index].left = add_movable(m, branch->left, index, &waiting);
        m->nodes[index].right = add_movable(m, branch->right, index, &waiting);
    }
}

RK_INLINE uint32_t sibling_of(const rk_movable *nodes, uint32_t index)
{
    const rk_movable *parent = &nodes[nodes[index].parent];
    return parent->left ^ parent->right ^ index;
}

typedef struct {
    uint32_t node;
    float gain; /* in area, from taking the subtree out and growing the boxes above `node` */
} insertion;

/* Improves on `best` with a insertion at or below `start`. */
RK_INLINE void search_below(const rk_movable *nodes, const rk_movable *moving, insertion start,
                            insertion *best, uint32_t *steps)
{
    insertion pending[RK_LEVELS_PER_NODE * RK_MAX_BLAS_DEPTH + 2];
    uint32_t count = 1;
    pending[0] = start;
    vector_box box = load_box(moving);
    while (count && *steps) {
        insertion at = pending[--count];
        if (!(at.gain - moving->area > best->gain))
            continue;
        --*steps;
        const rk_movable *node = &nodes[at.node];
        float gain = at.gain - half_area(max8(load_box(node), box));
        if (gain > best->gain)
            *best = (insertion){at.node, gain};
        gain += node->area;
        if (node->left != RK_NONE && gain - moving->area > best->gain) {
            pending[count++] = (insertion){node->left, gain};
            pending[count++] = (insertion){node->right, gain};
        }
    }
}

/* The node that a subtree would best be the sibling of, or RK_NONE if it is well where it is. */
static uint32_t find_place(const rk_movable *nodes, uint32_t index)
{
    uint32_t parent = nodes[index].parent, steps = SEARCH_STEPS;
    if (parent == RK_NONE)
        return RK_NONE;
    float gain = nodes[parent].area;
    insertion best = {RK_NONE, gain * 0x1p-8f};
    vector_box without = empty_box();
    for (uint32_t below = index, above = parent; above != RK_NONE;
         below = above, above = nodes[above].parent) {
        uint32_t sibling = sibling_of(nodes, below);
        search_below(nodes, &nodes[index], (insertion){sibling, gain}, &best, &steps);
        without = max8(without, load_box(&nodes[sibling]));
        if (above == parent)
            continue;
        float saved = nodes[above].area - half_area(without);
        if (gain - half_area(without) > best.gain)
            best = (insertion){above, gain - half_area(without)};
        gain += saved;
    }
    return best.node;
}

/* Stops at a node that is as it was, unless that is the first. */
static void refit_upwards(rk_movable *nodes, uint32_t first)
{
    for (uint32_t index = first; index != RK_NONE; index = nodes[index].parent) {
        rk_movable *node = &nodes[index];
        const rk_movable *left = &nodes[node->left], *right = &nodes[node->right];
        vector_box box = max8(load_box(left), load_box(right)), old = load_box(node);
        uint32_t height = RK_MAX(left->height, right->height) + 1;
        if (index != first && height == node->height && same_bits(low_half(box), low_half(old)) &&
            same_bits(high_half(box), high_half(old)))
            return;
        store_box(node, box, node->left, node->right);
        node->area = half_area(box);
        node->height = height;
    }
}

static void replace_node(movable_tree *m, uint32_t old, uint32_t replacement)
{
    uint32_t parent = m->nodes[old].parent;
    m->nodes[replacement].parent = parent;
    if (parent == RK_NONE)
        m->root = replacement;
    else
        *(m->nodes[parent].left == old ? &m->nodes[parent].left : &m->nodes[parent].right) = replacement;
}

static void move_beside(movable_tree *m, uint32_t index, uint32_t target)
{
    rk_movable *nodes = m->nodes;
    uint32_t height = RK_MAX(nodes[index].height, nodes[target].height);
    for (uint32_t above = target; above != RK_NONE; above = nodes[above].parent)
        height++;
    if (height > m->tree->max_height)
        return;
    uint32_t branch = nodes[index].parent, sibling = sibling_of(nodes, index);
    replace_node(m, branch, sibling);
    refit_upwards(nodes, nodes[sibling].parent);
    replace_node(m, target, branch);
    nodes[branch].left = target;
    nodes[branch].right = index;
    nodes[target].parent = branch;
    refit_upwards(nodes, branch);
}

/* The heap is free by now, and holds a flag for each node. */
static rk_status mark_misplaced(void *argument, size_t task, uint32_t worker)
{
    (void)worker;
    const movable_tree *m = argument;
    for (uint32_t i = (uint32_t)task * SEARCHES_PER_TASK;
         i < RK_MIN((task + 1) * SEARCHES_PER_TASK, m->tried); i++)
        ((bool *)m->heap)[i] = find_place(m->nodes, i) != RK_NONE;
    return RK_OK;
}

static uint32_t put_back(const movable_tree *m, uint32_t index)
{
    const rk_movable *node = &m->nodes[index];
    if (node->left != RK_NONE)
        join(m->tree, rk_record_at(m->tree, node->link), put_back(m, node->left), put_back(m, node->right));
    return node->link;
}

static rk_status reinsert(rk_tree *tree, uint32_t room, uint32_t passes)
{
    movable_tree m = {.tree = tree, .nodes = tree->workspace};
    m.heap = (uint64_t *)(m.nodes + room);
    take_top(&m, room);
    for (uint32_t pass = 0; pass < passes; pass++) {
        if (tree->job->reports)
            RK_TRY(rk_report_progress(tree->job->ctx, "improving", (double)pass / passes));
        /* Small subtrees settle sooner, and matter less. */
        m.tried = m.count >> pass / 2;
        RK_TRY(rk_run_tasks(tree->job, rk_divide_up(m.tried, SEARCHES_PER_TASK), NULL, mark_misplaced, &m));
        bool moved = false;
        for (uint32_t i = 0; i < m.tried; i++) {
            uint32_t target = ((const bool *)m.heap)[i] ? find_place(m.nodes, i) : RK_NONE;
            if (target != RK_NONE)
                move_beside(&m, i, target);
            moved |= target != RK_NONE;
        }
        if (!moved)
            break;
    }
    tree->root = put_back(&m, m.root);
    return RK_OK;
}
