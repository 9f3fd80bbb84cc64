/* One ordinary ray with no rules. Its time is mostly latency, of which the processor hides some by running
 * ahead into the caller's next ray, so here every instruction counts. */

#define NOT_PLAIN (-2.0f) /* as a limit: the ray needs the general search */

/* A BLAS's walk is stacked on its TLAS's. */
enum { PLAIN_STACK = RK_STACK_ENTRIES(RK_MAX_TLAS_DEPTH) + RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH) };

/* The rare leaf with a tie, or with a crossing that the scalar test must decide. Returns the new limit. */
static __attribute__((noinline)) float settle_leaf(const rk_accel *root, uint32_t instance, uint32_t ref,
                                                   const rk_ray *inside, const rk_leaf_hits *hits,
                                                   uint32_t pending, float limit, rk_raw_hit *best)
{
    const rk_leaf *leaf = rk_leaf_at(rk_place_of(root, instance).blas, ref);
    rk_shear shear = rk_make_shear(inside->origin, inside->direction);
    uint32_t triangle;
    rk_crossing crossing;
    while (next_crossing(leaf, hits, &pending, &shear, inside->tmin, limit, &triangle, &crossing)) {
        if (!best)
            return SEARCH_ENDED;
        rk_raw_hit hit = {crossing.t, crossing.u, crossing.v, rk_leaf_id(leaf, triangle), ref, instance};
        if (rk_hit_precedes(root, &hit, best))
            *best = hit;
        limit = crossing.t;
    }
    return limit;
}

/* This and the next go on from the stack that they are given. `best` is NULL if any hit will do. */
RK_INLINE float search_triangles(const rk_accel *root, const rk_accel *blas, uint32_t instance,
                                 const rk_ray *inside, rk_waiting *top, float limit, walk_kind kind,
                                 rk_raw_hit *best)
{
    if (RK_RARELY(!rk_ray_is_ordinary(inside->origin, inside->direction, blas->reach)))
        return NOT_PLAIN;
    box_probe probe;
    aim_probe(&probe, blas, inside);
    rk_shear shear = rk_make_shear(inside->origin, inside->direction);
    uint32_t visits = 0, ref, triangle;
    while ((ref = next_leaf(&probe, &top, limit, kind, &visits))) {
        const rk_leaf *leaf = rk_leaf_at(blas, ref);
        _Alignas(64) rk_leaf_hits hits;
        uint32_t found = test_leaf_alone(leaf, &shear, inside->tmin, limit, kind, &hits);
        if (!found)
            continue;
        if (kind.unordered && hits.t[lowest_bit(found)] != RK_T_UNSURE)
            return SEARCH_ENDED;
        if (!kind.unordered && has_clear_winner(&hits, limit, &triangle)) {
            limit = keep_winner(best, leaf, &hits, triangle, ref, instance);
            continue;
        }
        limit = settle_leaf(root, instance, ref, inside, &hits, found, limit, best);
        if (kind.unordered && limit < 0)
            break;
    }
    return limit;
}

RK_INLINE float search_instances(const rk_accel *tlas, const rk_ray *ray, uint32_t mask, rk_waiting *top,
                                 float limit, walk_kind kind, rk_raw_hit *best)
{
    if (RK_RARELY(!rk_ray_is_ordinary(ray->origin, ray->direction, tlas->reach)))
        return NOT_PLAIN;
    box_probe probe;
    aim_probe(&probe, tlas, ray);
    uint32_t visits = 0, ref;
    walk_kind above = kind;
    above.in_tlas = true;
    while (limit >= 0 && (ref = next_leaf(&probe, &top, limit, above, &visits))) {
        const rk_instance_record *record = rk_instance_at(tlas, ref);
        if (!(record->visible & mask))
            continue;
        rk_place place = place_of_record(tlas, record);
        rk_ray inside = rk_ray_into_instance(record, ray);
        if (place.blas->kind == RK_KIND_TRIANGLES)
            limit = search_triangles(tlas, place.blas, place.instance, &inside, start_walk(top), limit, kind,
                                     best);
    }
    return limit;
}

/* Each kind of search is a function of its own, which keeps its registers to itself. */
#define DEFINE_SEARCHES(name, ...) \
    static __attribute__((noinline)) float name##_triangles(const rk_accel *root, const rk_accel *blas, \
                                                            uint32_t instance, const rk_ray *ray, \
                                                            rk_waiting *top, float limit, rk_raw_hit *best) \
    { \
        return search_triangles(root, blas, instance, ray, top, limit, \
                                (walk_kind){.ordinary = true, __VA_ARGS__}, best); \
    } \
    static __attribute__((noinline)) float name##_instances(const rk_accel *tlas, const rk_ray *ray, \
                                                            uint32_t mask, rk_waiting *top, float limit, \
                                                            rk_raw_hit *best) \
    { \
        return search_instances(tlas, ray, mask, top, limit, (walk_kind){.ordinary = true, __VA_ARGS__}, \
                                best); \
    }
DEFINE_SEARCHES(nearest, .unordered = false)
DEFINE_SEARCHES(nearest_again, .predictable = true)
DEFINE_SEARCHES(any, .unordered = true)
DEFINE_SEARCHES(any_again, .unordered = true, .predictable = true)

/* Whether a ray is much like this thread's last one. It chooses only between two ways to the same answer. */
RK_INLINE bool follows_last_ray(const rk_accel *root, const rk_ray *ray)
{
    static _Thread_local rk_ray last;
    vf change = vf_abs(load_rows(ray, ray) - load_rows(&last, &last));
    last = *ray;
    vf slack = vf_select(vm_from_bits(0x0F), vf_all((root->bounds.max[0] - root->bounds.min[0]) / 16),
                         vf_all(rk_largest_magnitude(ray->direction) / 8));
    return !(vm_bits(vf_below(slack, change)) & 0x77);
}

/* Searches `flat`, or else the root's instances. Writes the raw hit or miss, unless `best` is NULL. */
RK_INLINE float search_plainly(const rk_accel *root, const rk_accel *flat, const rk_ray *ray, uint32_t mask,
                               rk_raw_hit *best)
{
    if (RK_RARELY(!(ray->tmin >= 0 && ray->tmin <= ray->tmax) || (flat && flat->kind != RK_KIND_TRIANGLES)))
        return NOT_PLAIN;
    bool again = follows_last_ray(root, ray);
    float limit = rk_first_limit(ray->tmax);
    rk_waiting stack[PLAIN_STACK], *top = start_walk(stack);
    if (!best)
        return flat ? (again ? any_again_triangles : any_triangles)(flat, flat, 0, ray, top, limit, NULL)
                    : (again ? any_again_instances : any_instances)(root, ray, mask, top, limit, NULL);
    *best = rk_no_hit(INFINITY);
    return flat ? (again ? nearest_again_triangles : nearest_triangles)(flat, flat, 0, ray, top, limit, best)
                : (again ? nearest_again_instances : nearest_instances)(root, ray, mask, top, limit, best);
}

static bool closest_of_one(const rk_accel *root, const rk_ray *ray, rk_hit *hit)
{
    const rk_accel *flat = rk_flat_blas(root);
    if (search_plainly(root, flat, ray, 0xFF, hit) == NOT_PLAIN)
        return false;
    if (flat && flat->table_count == 1)
        hit->geometry = hit->instance; /* 0, or RK_NONE for a miss */
    else if (hit->instance != RK_NONE)
        *hit = rk_resolve_hit(rk_place_of(root, hit->instance).blas, *hit);
    return true;
}

static bool occlusion_of_one(const rk_accel *root, const rk_ray *ray, uint8_t *occluded)
{
    float limit = search_plainly(root, rk_flat_blas(root), ray, 0xFF, NULL);
    *occluded = limit < 0;
    return limit != NOT_PLAIN;
}
