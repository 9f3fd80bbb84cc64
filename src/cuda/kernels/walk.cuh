/* One thread's search for one ray, which can stop at each candidate and go on later. It serves all-hits
 * queries, rays that are not ordinary, and users' own kernels. Batches of ordinary rays run in trace.cu. */
#ifndef RK_CUDA_KERNELS_WALK_CUH
#define RK_CUDA_KERNELS_WALK_CUH

#include "cuda/kernels/grid_test.cuh"
#include "cuda/kernels/leaf_test.cuh"
#include "format/batch.h"
#include "format/splits.h"

enum { RK_VISITS_PER_STEP = 2, RK_TESTS_PER_STEP = 4 };
enum { RK_STACK_DEPTH = RK_MAX_TLAS_DEPTH + RK_MAX_BLAS_DEPTH };

/* The children of one node that a ray has yet to visit. */
typedef struct alignas(8) rk_siblings {
    uint32_t parent, slots;
} rk_siblings;

typedef struct rk_walk {
    const rk_accel *root;
    rk_ray world_ray;
    uint32_t flags, mask;
    float limit; /* inclusive; the caller may lower it */

    rk_place place; /* of the tree that it is in; the root's own is {root, NULL, 0} */
    rk_ray ray;     /* in that tree's space */
    rk_box_ray box_ray;
    rk_leaf_ray leaf_ray;
    bool ordinary;
    uint32_t next; /* a reference, or 0 to take one from the stack */
    uint32_t depth, depth_at_instance;

    uint32_t leaf_ref, untested; /* a bit for each primitive */
    uint32_t visits;
} rk_walk;

/* Apart from the walk, which can then stay in registers. */
typedef rk_siblings rk_walk_stack[RK_STACK_DEPTH];

/* A primitive that the ray may hit within the limit. A box's t is the limit. */
typedef struct rk_encounter {
    rk_raw_hit hit;
    bool front;
} rk_encounter;

/* A search may start there if the TLAS has no other. */
RK_DEVICE uint32_t rk_first_instance_ref(const rk_accel *tlas)
{
    return (uint32_t)(tlas->leaves_at / 8) + RK_REF_LEAF;
}

RK_DEVICE void rk_walk_in(rk_walk *walk, rk_place place, const rk_ray *ray)
{
    walk->place = place;
    walk->ray = *ray;
    walk->box_ray = rk_make_box_ray(ray->origin, ray->direction);
    walk->ordinary = rk_ray_is_ordinary(ray->origin, ray->direction, place.blas->reach);
    if (place.blas->kind == RK_KIND_TRIANGLES)
        walk->leaf_ray = rk_make_leaf_ray(ray);
}

/* The ray is valid, and relative to the root's origin. The root may be NULL. */
RK_DEVICE void rk_walk_start(rk_walk *walk, const rk_accel *root, const rk_ray *ray, uint32_t flags,
                             uint32_t mask)
{
    *walk = {};
    walk->root = root;
    walk->world_ray = *ray;
    walk->world_ray.tmin = fabsf(ray->tmin);
    walk->flags = flags;
    walk->mask = mask;
    walk->limit = rk_first_limit(ray->tmax);
    if (!root || (root->kind != RK_KIND_INSTANCES && rk_skips_blas(flags, root)))
        return;
    rk_walk_in(walk, {root, NULL, 0}, &walk->world_ray);
    walk->next = RK_ROOT_REF;
}

RK_DEVICE void rk_walk_stop(rk_walk *walk)
{
    walk->next = walk->depth = walk->untested = 0;
}

RK_DEVICE_COLD uint32_t rk_test_grid_float64(const rk_box_grid *grid, rk_ray ray, float limit, float skew)
{
    float entries[RK_NODE_SLOTS];
    ray.tmax = limit;
    return rk_test_boxes_float64(grid, &ray, skew, entries);
}

RK_DEVICE uint32_t rk_walk_test_grid(const rk_walk *walk, const rk_box_grid *grid)
{
    float skew = rk_global(walk->place.blas)->skew;
    if (RK_RARELY(!walk->ordinary))
        return rk_test_grid_float64(grid, walk->ray, walk->limit, skew);
    return rk_test_grid<true>(grid, &walk->box_ray, walk->ray.tmin, walk->limit, skew);
}

/* Returns the reference of the first of the siblings, and stacks the rest. */
RK_DEVICE uint32_t rk_walk_descend(rk_walk *walk, rk_walk_stack stack, rk_siblings siblings)
{
    uint32_t slot = rk_first_slot(siblings.slots, walk->box_ray.near_slots);
    siblings.slots ^= 1u << slot;
    if (siblings.slots)
        stack[walk->depth++] = siblings;
    return rk_node_at(rk_global(walk->place.blas), siblings.parent)->child[slot];
}

RK_DEVICE void rk_walk_enter_instance(rk_walk *walk, uint32_t ref)
{
    const rk_instance_record *record = rk_instance_at(walk->root, ref);
    if (!(record->visible & walk->mask))
        return;
    rk_place place = rk_place_of(walk->root, (uint32_t)(record - rk_instance_records(walk->root)));
    rk_ray ray = rk_ray_into_instance(record, &walk->world_ray);
    if (rk_skips_blas(walk->flags, place.blas) || !rk_line_is_valid(ray.origin, ray.direction))
        return;
    rk_walk_in(walk, place, &ray);
    walk->depth_at_instance = walk->depth;
    walk->next = RK_ROOT_REF;
}

RK_DEVICE uint32_t rk_triangles_of_pairs(uint32_t pairs)
{
    pairs = (pairs | pairs << 4) & 0x0F0F;
    pairs = (pairs | pairs << 2) & 0x3333;
    return 3 * ((pairs | pairs << 1) & 0x5555);
}

RK_DEVICE bool rk_walk_has_more(const rk_walk *walk)
{
    return walk->untested | walk->next | walk->depth;
}

/* Visits one node, leaf or instance. */
RK_DEVICE void rk_walk_visit(rk_walk *walk, rk_walk_stack stack)
{
    if (!walk->next) {
        if (walk->place.record && walk->depth == walk->depth_at_instance)
            rk_walk_in(walk, {walk->root, NULL, 0}, &walk->world_ray);
        walk->next = rk_walk_descend(walk, stack, stack[--walk->depth]);
    }
    const rk_accel *tree = rk_global(walk->place.blas);
    uint32_t ref = walk->next;
    bool is_leaf = ref & RK_REF_LEAF;
    walk->next = 0;
    walk->visits++;
    if (is_leaf && tree->kind == RK_KIND_INSTANCES)
        return rk_walk_enter_instance(walk, ref);
    const rk_leaf *leaf = rk_leaf_at(tree, ref);
    uint32_t slots = 0xFF;
    if (!is_leaf || tree->features & RK_FEATURE_SUB_BOXES)
        slots = rk_walk_test_grid(walk, rk_grid_at(tree, ref));
    if (slots && is_leaf) {
        walk->leaf_ref = ref;
        walk->untested = rk_triangles_of_pairs(slots) & ~(~0u << leaf->count);
    } else if (slots) {
        walk->next = rk_walk_descend(walk, stack, {ref, slots});
    }
}

/* Tests a few of the leaf's untested primitives. True at one that may be hit. */
RK_DEVICE bool rk_walk_test(rk_walk *walk, rk_encounter *out)
{
    const rk_accel *blas = rk_global(walk->place.blas);
    const rk_leaf *leaf = rk_leaf_at(blas, walk->leaf_ref);
    rk_leaf_rows rows = rk_open_leaf(leaf, walk->leaf_ray.axes);
    rk_sheared_triangle s = {};
    uint32_t primitive = 0;
    bool is_box = blas->kind == RK_KIND_BOXES, likely = false;
#pragma unroll 1
    for (int i = 0; i < RK_TESTS_PER_STEP && walk->untested && !likely; i++) {
        primitive = rk_highest_bit(walk->untested);
        walk->untested ^= 1u << primitive;
        s = rk_sheared_of_word(&rows, &walk->leaf_ray, rk_leaf_words(leaf)[primitive]);
        likely = is_box | rk_may_cross(&s);
    }
    if (!likely)
        return false;
    rk_crossing crossing = {walk->limit, 0, 0, false};
    if (!is_box) {
        crossing = rk_test_sheared(&s, walk->leaf_ray.z);
        if (!(crossing.t > walk->ray.tmin && crossing.t <= walk->limit))
            return false;
    }
    out->hit = {crossing.t,     crossing.u,          crossing.v, rk_leaf_id(leaf, primitive),
                walk->leaf_ref, walk->place.instance};
    out->front = rk_faces_front(rk_place_flags(&walk->place), crossing.front);
    return true;
}

/* For a walk that has more. True at a primitive that may be hit. The work is bounded, so that the threads of
 * a warp, which meet again after each step, never wait long for each other. */
RK_DEVICE bool rk_walk_step(rk_walk *walk, rk_walk_stack stack, rk_encounter *out)
{
#pragma unroll 1
    for (int i = 0; i < RK_VISITS_PER_STEP && !walk->untested && rk_walk_has_more(walk); i++)
        rk_walk_visit(walk, stack);
    return walk->untested && rk_walk_test(walk, out);
}

/* Whether a split triangle's crossing is to be counted here, and not in another of its leaves. */
RK_DEVICE bool rk_walk_owns(const rk_walk *walk, const rk_raw_hit *hit)
{
    return !(rk_leaf_at(walk->place.blas, walk->leaf_ref)->id_base & RK_LEAF_HAS_SPLITS) ||
           rk_leaf_owns_crossing(walk->place.blas, walk->leaf_ref, hit->primitive, walk->ray, hit->t);
}

/* Whether the ray's flags, and its entry of options.ignore (or NULL), let it hit this triangle. */
RK_DEVICE bool rk_rules_allow(uint32_t flags, const rk_ignore *ignore, const rk_place *place, uint32_t id,
                              bool front)
{
    if (rk_culls_face(flags, rk_place_flags(place), front))
        return false;
    if (!ignore && !(flags & (RK_RAY_CULL_OPAQUE | RK_RAY_CULL_NON_OPAQUE)))
        return true;
    rk_hit hit = rk_resolve_hit(place->blas, {0, 0, 0, id, 0, place->instance});
    return !rk_culls_opacity(flags, rk_is_opaque(flags, place, hit.geometry)) &&
           !(ignore && rk_ignores(ignore, &hit));
}

/* The rest of a search that has no candidates for the caller. Returns a raw hit or a miss. */
RK_DEVICE rk_raw_hit rk_walk_to_nearest(rk_walk *walk, const rk_ignore *ignore)
{
    rk_walk_stack stack;
    rk_raw_hit nearest = rk_no_hit(INFINITY);
    for (rk_encounter met; rk_walk_has_more(walk);) {
        if (!rk_walk_step(walk, stack, &met) ||
            !rk_rules_allow(walk->flags, ignore, &walk->place, met.hit.primitive, met.front) ||
            !rk_hit_precedes(walk->root, &met.hit, &nearest))
            continue;
        nearest = met.hit;
        walk->limit = met.hit.t;
        if (walk->flags & RK_RAY_ACCEPT_FIRST_HIT)
            break;
    }
    return nearest;
}

/* For searches in which boxes are never hit. */
RK_DEVICE uint32_t rk_triangles_only(uint32_t flags)
{
    return flags | RK_RAY_SKIP_PROCEDURAL;
}

#endif
