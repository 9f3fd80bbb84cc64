/* What a structure built with RK_BUILD_ALLOW_UPDATE keeps, so that an update can check its inputs and never
 * changes a size. In a BLAS:
 *
 *   - Every row of a leaf has width 32 and base 0, each vertex has its source index (leaf.h), and no triangle
 *     is split. The corners of box i have the source indices 2i and 2i + 1.
 *   - An rk_source_record for each geometry follows the geometry records.
 *   - A bit for each primitive follows those, in 64-bit words, lowest first. It is set if it is inactive.
 *
 * A TLAS has an entry in its BLAS table for each instance. */
#ifndef RK_FORMAT_UPDATABLE_H
#define RK_FORMAT_UPDATABLE_H

#include "format/layout.h"

/* All zeros for boxes. */
typedef struct rk_source_record {
    uint64_t index_hash; /* the sum of rk_index_hash_term over its indices */
    uint32_t vertex_count;
    uint8_t index_format, vertex_format, has_transform, reserved;
} rk_source_record;

/* The layout follows this bit, which outlasts the build flag: a last update drops only that (UPD-2). */
RK_SHARED bool rk_has_update_data(const rk_accel *accel)
{
    return (accel->features & RK_FEATURE_UPDATE_DATA) != 0;
}

/* A sum can be taken in any order, on any number of threads. */
RK_SHARED uint64_t rk_index_hash_term(uint32_t position, uint32_t index)
{
    uint32_t weight = (position + 1) * 0x9E3779B1u;
    weight = (weight ^ weight >> 15) * 0x85EBCA77u;
    return (uint64_t)((weight ^ weight >> 13) | 1) * index;
}

RK_SHARED uint64_t rk_inactive_word_count(uint64_t primitive_count)
{
    return (primitive_count + 63) / 64;
}

/* The bytes that follow a BLAS's geometry records. `size` is their end, rounded up to 16. */
RK_SHARED uint64_t rk_update_data_size(const rk_accel *blas)
{
    if (!rk_has_update_data(blas))
        return 0;
    return blas->table_count * (uint64_t)sizeof(rk_source_record) +
           8 * rk_inactive_word_count(blas->item_count);
}

RK_SHARED const rk_source_record *rk_source_records(const rk_accel *blas)
{
    return (const rk_source_record *)(rk_geometry_records(blas) + blas->table_count);
}

RK_SHARED const uint64_t *rk_inactive_bits(const rk_accel *blas)
{
    return (const uint64_t *)(rk_source_records(blas) + blas->table_count);
}

#endif
