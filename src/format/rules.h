/* Which crossings count as hits, and in what order: the RAY and DET rules. */
#ifndef RK_FORMAT_RULES_H
#define RK_FORMAT_RULES_H

#include "format/instance.h"

/* The BLAS that a ray is in, and how it got there. */
typedef struct rk_place {
    const rk_accel *blas;
    const rk_instance_record *record; /* NULL if the BLAS is the root */
    uint32_t instance;
} rk_place;

/* A search keeps raw hits: `primitive` holds the id, and `geometry` the leaf's reference. rk_resolve_hit
 * turns them into what the caller sees. */
typedef rk_hit rk_raw_hit;

enum { RK_RAY_KNOWN_FLAGS = 0x3FF };

RK_SHARED rk_place rk_place_of(const rk_accel *root, uint32_t instance)
{
    rk_place place = {root, NULL, instance};
    if (root->kind == RK_KIND_INSTANCES) {
        place.record = rk_instance_records(root) + instance;
        place.blas = rk_blas_of_entry(root, place.record->entry);
    }
    return place;
}

RK_SHARED rk_ray rk_ray_in_place(const rk_place *place, const rk_ray *ray)
{
    return place->record ? rk_ray_into_instance(place->record, ray) : *ray;
}

RK_SHARED uint32_t rk_place_flags(const rk_place *place)
{
    return place->record ? rk_instance_flags(place->record) : 0;
}

RK_SHARED rk_hit rk_no_hit(float t)
{
    rk_hit hit = {t, 0, 0, RK_NONE, RK_NONE, RK_NONE};
    return hit;
}

RK_SHARED rk_hit rk_resolve_hit(const rk_accel *blas, rk_raw_hit hit)
{
    hit.geometry = rk_geometry_of(blas, hit.primitive);
    hit.primitive -= rk_geometry_records(blas)[hit.geometry].first_id;
    return hit;
}

/* The flags among these that exclude each other, or 0. */
RK_SHARED uint32_t rk_conflicting_ray_flags(uint32_t flags)
{
    const uint32_t sets[3] = {RK_RAY_FORCE_OPAQUE | RK_RAY_FORCE_NON_OPAQUE | RK_RAY_CULL_OPAQUE |
                                  RK_RAY_CULL_NON_OPAQUE,
                              RK_RAY_CULL_BACK | RK_RAY_CULL_FRONT | RK_RAY_SKIP_TRIANGLES,
                              RK_RAY_SKIP_TRIANGLES | RK_RAY_SKIP_PROCEDURAL};
    for (int i = 0; i < 3; i++)
        if ((flags & sets[i]) & ((flags & sets[i]) - 1))
            return flags & sets[i];
    return 0;
}

RK_SHARED bool rk_skips_blas(uint32_t ray_flags, const rk_accel *blas)
{
    return ray_flags & (blas->kind == RK_KIND_BOXES ? RK_RAY_SKIP_PROCEDURAL : RK_RAY_SKIP_TRIANGLES);
}

RK_SHARED bool rk_faces_front(uint32_t instance_flags, bool front_in_blas)
{
    return front_in_blas != ((instance_flags & RK_INSTANCE_FRONT_COUNTERCLOCKWISE) != 0);
}

RK_SHARED bool rk_culls_face(uint32_t ray_flags, uint32_t instance_flags, bool front)
{
    return (ray_flags & (front ? RK_RAY_CULL_FRONT : RK_RAY_CULL_BACK)) &&
           !(instance_flags & RK_INSTANCE_CULL_DISABLE);
}

RK_SHARED bool rk_is_opaque(uint32_t ray_flags, const rk_place *place, uint32_t geometry)
{
    uint32_t instance_flags = rk_place_flags(place);
    if (ray_flags & (RK_RAY_FORCE_OPAQUE | RK_RAY_FORCE_NON_OPAQUE))
        return ray_flags & RK_RAY_FORCE_OPAQUE;
    if (instance_flags & (RK_INSTANCE_FORCE_OPAQUE | RK_INSTANCE_FORCE_NON_OPAQUE))
        return instance_flags & RK_INSTANCE_FORCE_OPAQUE;
    return rk_geometry_records(place->blas)[geometry].flags & RK_GEOMETRY_OPAQUE;
}

RK_SHARED bool rk_culls_opacity(uint32_t ray_flags, bool opaque)
{
    return ray_flags & (opaque ? RK_RAY_CULL_OPAQUE : RK_RAY_CULL_NON_OPAQUE);
}

RK_SHARED bool rk_ignores(const rk_ignore *ignore, const rk_hit *hit)
{
    return ignore->instance == hit->instance &&
           (ignore->primitive == RK_NONE ||
            (ignore->primitive == hit->primitive && ignore->geometry == hit->geometry));
}

/* Hits order by t; then procedural before triangles, which cannot displace them (RAY-3); then by index. */
RK_SHARED bool rk_hit_precedes(const rk_accel *root, const rk_raw_hit *hit, const rk_raw_hit *other)
{
    if (hit->t != other->t || other->instance == RK_NONE)
        return hit->t <= other->t;
    if (hit->instance == other->instance)
        return hit->primitive < other->primitive;
    uint8_t kind = rk_place_of(root, hit->instance).blas->kind;
    if (kind != rk_place_of(root, other->instance).blas->kind)
        return kind == RK_KIND_BOXES;
    return hit->instance < other->instance;
}

/* Replaces the top of a heap. */
RK_SHARED void rk_sink_hit(const rk_accel *root, rk_raw_hit *heap, uint32_t size, rk_raw_hit hit)
{
    uint64_t at = 0;
    for (uint64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && rk_hit_precedes(root, &heap[child], &heap[child + 1]);
        if (!rk_hit_precedes(root, &hit, &heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = hit;
}

/* Adds a hit to a ray's nearest `room`, having seen `seen` before. They form a heap with the farthest on top,
 * so that a ray with a great many hits still costs n log n. */
RK_SHARED void rk_collect_hit(const rk_accel *root, rk_raw_hit *heap, uint32_t room, uint32_t seen,
                              rk_raw_hit hit)
{
    if (seen >= room) {
        if (room && rk_hit_precedes(root, &hit, &heap[0]))
            rk_sink_hit(root, heap, room, hit);
        return;
    }
    uint32_t at = seen;
    for (; at && rk_hit_precedes(root, &heap[(at - 1) / 2], &hit); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = hit;
}

/* Sorts what rk_collect_hit kept, nearest first, and fills the rest of the room with misses. */
RK_SHARED void rk_sort_hits(const rk_accel *root, rk_raw_hit *heap, uint32_t room, uint32_t seen)
{
    for (uint32_t size = RK_MIN(seen, room); size > 1; size--) {
        rk_raw_hit last = heap[size - 1];
        heap[size - 1] = heap[0];
        rk_sink_hit(root, heap, size - 1, last);
    }
    for (uint32_t i = seen; i < room; i++)
        heap[i] = rk_no_hit(INFINITY);
}

#endif
