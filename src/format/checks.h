/* The checks that make serialized data safe to trace, decode and update, one record at a time.
 * Each reads only what the checks before it have shown to be in bounds. */
#ifndef RK_FORMAT_CHECKS_H
#define RK_FORMAT_CHECKS_H

#include "format/instance.h"
#include "format/leaf.h"
#include "format/serialized.h"
#include "format/updatable.h"

typedef enum rk_fault {
    RK_FAULT_NONE = 0,
    RK_FAULT_TRUNCATED,
    RK_FAULT_PRODUCER,
    RK_FAULT_DATA_TYPE,
    RK_FAULT_VERSION,
    RK_FAULT_COMPRESSED,
    RK_FAULT_SERIALIZED_HEADER,
    RK_FAULT_PADDING,
    RK_FAULT_MAGIC,
    RK_FAULT_FEATURES,
    RK_FAULT_BUILD_FLAGS,
    RK_FAULT_COUNTS,
    RK_FAULT_BOUNDS,
    RK_FAULT_SECTIONS,
    RK_FAULT_DEPTH,
    RK_FAULT_CHILD,
    RK_FAULT_LEAF_PLACE,
    RK_FAULT_LEAF_FIELDS,
    RK_FAULT_LEAF_ROWS,
    RK_FAULT_LEAF_ID,
    RK_FAULT_TOTALS,
    RK_FAULT_GEOMETRY,
    RK_FAULT_INSTANCE_PLACE,
    RK_FAULT_INSTANCE,
    RK_FAULT_ENTRY_IS_NULL,
    RK_FAULT_ENTRY_IS_OFFSET,
    RK_FAULT_ENTRY_MISALIGNED,
    RK_FAULT_CHECKSUM
} rk_fault;

enum { RK_REFS_PER_NODE = sizeof(rk_node) / 8, RK_LEAST_LEAF_SIZE = 32, RK_MAX_ID_BITS = 25 };

RK_SHARED uint32_t rk_grid_size(uint32_t features)
{
    return features & RK_FEATURE_SUB_BOXES ? (uint32_t)sizeof(rk_box_grid) : 0;
}

RK_SHARED uint32_t rk_sub_box_size(const rk_accel *blas)
{
    return rk_grid_size(blas->features);
}

RK_SHARED uint64_t rk_leaves_end(const rk_accel *blas)
{
    return blas->tables_at - RK_LEAF_SLACK;
}

RK_SHARED bool rk_is_leaf_ref(uint32_t ref)
{
    return (ref & RK_REF_LEAF) & (ref != RK_EMPTY_REF);
}

RK_SHARED bool rk_same_box(const rk_box *a, const rk_box *b)
{
    bool same = true;
    for (int axis = 0; axis < 3; axis++)
        same &= a->min[axis] == b->min[axis] && a->max[axis] == b->max[axis];
    return same;
}

/* The start and end are multiples of 8. */
RK_SHARED bool rk_are_zeros(const void *base, uint64_t start, uint64_t end)
{
    uint64_t bits = 0;
    for (uint64_t at = start; at < end; at += 8)
        bits |= *(const uint64_t *)rk_bytes_at(base, at);
    return bits == 0;
}

/* After this, `size` bytes hold the pointer list, a structure's header and all that the data claims. */
RK_SHARED rk_fault rk_check_serialized_header(const rk_serialized_header *header, uint64_t size)
{
    if (size < sizeof(rk_identifier))
        return RK_FAULT_TRUNCATED;
    rk_compatibility compatibility = rk_compatibility_of(RK_DATA_STRUCTURE, &header->identifier);
    if (compatibility == RK_COMPATIBILITY_UNRECOGNIZED)
        return RK_FAULT_PRODUCER;
    if (compatibility != RK_COMPATIBLE)
        return compatibility == RK_COMPATIBILITY_INCOMPATIBLE_TYPE ? RK_FAULT_DATA_TYPE : RK_FAULT_VERSION;
    if (rk_read_identity(&header->identifier).form != RK_FORM_PLAIN)
        return RK_FAULT_COMPRESSED;
    if (size < sizeof *header || size < header->serialized_size)
        return RK_FAULT_TRUNCATED;
    uint64_t payload_at = rk_payload_at(header->pointer_count);
    if (header->list_kind != 0 || header->serialized_size < payload_at + RK_ROOT_AT)
        return RK_FAULT_SERIALIZED_HEADER;
    if (!rk_are_zeros(header, sizeof *header + 8 * (uint64_t)header->pointer_count, payload_at))
        return RK_FAULT_PADDING;
    return RK_FAULT_NONE;
}

RK_SHARED bool rk_counts_are_valid(const rk_accel *accel)
{
    if (accel->node_count == 0 || accel->active_count > accel->item_count)
        return false;
    if (accel->kind != RK_KIND_INSTANCES)
        return accel->item_count <= RK_MAX_PRIMITIVES && accel->table_count <= RK_MAX_GEOMETRIES &&
               (accel->table_count > 0 || accel->item_count == 0);
    return accel->item_count <= RK_MAX_INSTANCES && accel->leaf_count <= accel->item_count &&
           (rk_has_update_data(accel) ? accel->table_count == accel->item_count
                                      : accel->table_count <= accel->item_count);
}

RK_SHARED bool rk_bounds_are_valid(const rk_accel *accel)
{
    bool is_tlas = accel->kind == RK_KIND_INSTANCES, empty = true, finite = true, placed = true;
    float limit = is_tlas ? FLT_MAX : RK_MAX_COORDINATE;
    for (int a = 0; a < 3; a++) {
        float low = accel->bounds.min[a], high = accel->bounds.max[a];
        empty &= low == INFINITY && high == -INFINITY;
        finite &= -limit <= low && low <= high && high <= limit;
        placed &= fabs(accel->origin[a]) <= (is_tlas ? DBL_MAX : 0);
    }
    return (empty || finite) && placed && accel->reach == rk_box_reach(&accel->bounds) && accel->skew >= 0 &&
           accel->skew <= (is_tlas ? RK_MAX_SKEW : 0);
}

RK_SHARED bool rk_sections_are_valid(const rk_accel *accel)
{
    uint64_t nodes_end = RK_ROOT_AT + sizeof(rk_node) * (uint64_t)accel->node_count;
    uint64_t items = accel->item_count, tables = accel->table_count;
    if (accel->leaves_at != rk_align_up(nodes_end, 64) || accel->tables_at > RK_MAX_TREE_BYTES)
        return false;
    if (accel->kind == RK_KIND_INSTANCES)
        return accel->tables_at == accel->leaves_at + sizeof(rk_instance_record) * items &&
               accel->size ==
                   rk_align_up(accel->tables_at + sizeof(rk_matrix) * items + sizeof(rk_box) * tables, 16);
    return accel->tables_at % 16 == 0 && accel->tables_at >= accel->leaves_at + RK_LEAF_SLACK &&
           accel->size ==
               rk_align_up(
                   accel->tables_at + sizeof(rk_geometry_record) * tables + rk_update_data_size(accel), 16);
}

/* After this, every section lies inside the data. */
RK_SHARED rk_fault rk_check_payload_header(const rk_serialized_header *header)
{
    const rk_accel *accel = rk_payload(header);
    bool is_tlas = accel->kind == RK_KIND_INSTANCES;
    uint32_t quality = RK_BUILD_PREFER_FAST_TRACE | RK_BUILD_PREFER_FAST_BUILD;
    uint32_t known_flags = RK_BUILD_ALLOW_UPDATE | RK_BUILD_ALLOW_COMPACTION | quality |
                           RK_BUILD_MINIMIZE_MEMORY | (is_tlas ? 0 : RK_BUILD_ALLOW_DATA_ACCESS);
    if (accel->magic != RK_ACCEL_MAGIC || accel->version != RK_FORMAT_VERSION || accel->kind > RK_KIND_BOXES)
        return RK_FAULT_MAGIC;
    if ((accel->features & ~(uint32_t)RK_KNOWN_FEATURES) || (is_tlas && rk_sub_box_size(accel)))
        return RK_FAULT_FEATURES;
    if ((accel->build_flags & ~known_flags) || (accel->build_flags & quality) == quality ||
        ((accel->build_flags & RK_BUILD_ALLOW_UPDATE) && !rk_has_update_data(accel)))
        return RK_FAULT_BUILD_FLAGS;
    if (accel->reserved0 || !rk_are_zeros(accel, offsetof(rk_accel, reserved1), RK_ROOT_AT))
        return RK_FAULT_PADDING;
    if (accel->depth == 0 || accel->depth > (is_tlas ? RK_MAX_TLAS_DEPTH : RK_MAX_BLAS_DEPTH))
        return RK_FAULT_DEPTH;
    if (!rk_counts_are_valid(accel))
        return RK_FAULT_COUNTS;
    if (!rk_bounds_are_valid(accel))
        return RK_FAULT_BOUNDS;
    if (!rk_sections_are_valid(accel) || accel->blas_table_at != rk_payload_header(accel).blas_table_at ||
        accel->capacity != rk_used_size(accel))
        return RK_FAULT_SECTIONS;
    if (header->serialized_size != rk_serialized_size(accel) ||
        header->deserialized_size != accel->capacity || header->pointer_count != rk_pointer_count(accel))
        return RK_FAULT_SERIALIZED_HEADER;
    return RK_FAULT_NONE;
}

/* A node's inner children must be the node that *next refers to and those after it. Moves *next past them. */
RK_SHARED rk_fault rk_check_children(const rk_node *node, uint64_t *next)
{
    uint64_t differences = 0;
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        uint64_t ref = node->child[slot], if_inner = (ref & RK_REF_LEAF) - 1;
        differences |= (ref ^ *next) & if_inner;
        *next += RK_REFS_PER_NODE & if_inner;
    }
    return differences ? RK_FAULT_CHILD : RK_FAULT_NONE;
}

/* For a tree whose inner children are nodes 1 and on, in order. Then each level ends at the last child of the
 * level above, and a node that the root does not reach leaves a level with no children. */
RK_SHARED rk_fault rk_check_depth(const rk_accel *accel)
{
    uint64_t level_start = 0, level_end = 1;
    for (uint32_t level = 1; level < accel->depth; level++) {
        uint32_t last = 0;
        for (uint64_t n = level_end; n > level_start && !last; n--)
            for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
                uint32_t ref = rk_nodes(accel)[n - 1].child[slot];
                last = ref & RK_REF_LEAF ? last : ref;
            }
        if (!last)
            return RK_FAULT_DEPTH;
        level_start = level_end;
        level_end = (last - RK_ROOT_REF) / RK_REFS_PER_NODE + 1;
    }
    return level_end == accel->node_count ? RK_FAULT_NONE : RK_FAULT_DEPTH;
}

/* The three steps of rk_check_leaf. This one needs RK_LEAST_LEAF_SIZE bytes. */
RK_SHARED rk_fault rk_check_leaf_fields(const rk_leaf *leaf, bool has_update_data)
{
    uint32_t count = leaf->count, id_bits = leaf->id_bits;
    bool valid = count - 1 < RK_LEAF_TRIANGLES && id_bits <= RK_MAX_ID_BITS &&
                 leaf->row_at[0] == sizeof(rk_leaf) + 2 * count + (count * id_bits + 7) / 8;
    /* Bit w is set if a row may have width w. */
    uint64_t widths = ((UINT64_C(1) << 27) - 1) | UINT64_C(1) << 28 | UINT64_C(1) << 32;
    uint32_t x = leaf->width[0], y = leaf->width[1], z = leaf->width[2];
    valid = valid && (x | y | z) < 64 && (widths >> x & widths >> y & widths >> z & 1);
    if (has_update_data)
        valid = valid && (x & y & z) == 32 && !(leaf->base[0] | leaf->base[1] | leaf->base[2]) &&
                !(leaf->id_base & RK_LEAF_HAS_SPLITS);
    return valid ? RK_FAULT_NONE : RK_FAULT_LEAF_FIELDS;
}

/* The caller then checks that rk_leaf_size bytes are there. */
RK_SHARED rk_fault rk_check_leaf_rows(const rk_leaf *leaf, uint32_t vertex_count)
{
    bool valid = leaf->row_at[1] == leaf->row_at[0] + (vertex_count * leaf->width[0] + 7) / 8 &&
                 leaf->row_at[2] == leaf->row_at[1] + (vertex_count * leaf->width[1] + 7) / 8;
    return valid ? RK_FAULT_NONE : RK_FAULT_LEAF_ROWS;
}

RK_SHARED rk_fault rk_check_leaf_ids(const rk_leaf *leaf, uint32_t item_count)
{
    if ((leaf->id_base & ~RK_LEAF_HAS_SPLITS) + (16u << leaf->id_bits) <= item_count)
        return RK_FAULT_NONE;
    uint32_t highest = 0;
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint32_t id = rk_leaf_id(leaf, i);
        highest = RK_MAX(highest, id);
    }
    return highest < item_count ? RK_FAULT_NONE : RK_FAULT_LEAF_ID;
}

/* All of the checks on the leaf that `ref` refers to, which must lie at *next, sub-boxes first. If it is
 * sound, moves *next past it. */
RK_SHARED rk_fault rk_check_leaf(const rk_accel *blas, uint32_t ref, uint64_t *next)
{
    uint64_t at = 8 * (uint64_t)(ref - RK_REF_LEAF);
    if (at != *next + rk_sub_box_size(blas) || at % 16 || at + RK_LEAST_LEAF_SIZE > rk_leaves_end(blas))
        return RK_FAULT_LEAF_PLACE;
    const rk_leaf *leaf = rk_leaf_at(blas, ref);
    if (rk_check_leaf_fields(leaf, rk_has_update_data(blas)))
        return RK_FAULT_LEAF_FIELDS;
    uint32_t vertex_count = rk_leaf_vertex_count(leaf);
    uint64_t end = at + rk_leaf_size(leaf, vertex_count, rk_has_update_data(blas));
    if (rk_check_leaf_rows(leaf, vertex_count) || end > rk_leaves_end(blas))
        return RK_FAULT_LEAF_ROWS;
    if (rk_check_leaf_ids(leaf, blas->item_count))
        return RK_FAULT_LEAF_ID;
    *next = end;
    return RK_FAULT_NONE;
}

/* `stored_count` is the sum of the leaves' counts. */
RK_SHARED rk_fault rk_check_stored_count(const rk_accel *blas, uint64_t stored_count)
{
    uint32_t budget = rk_has_update_data(blas) ? 0 : blas->active_count / RK_SPLIT_BUDGET_DIVISOR;
    return stored_count - blas->active_count <= budget ? RK_FAULT_NONE : RK_FAULT_TOTALS;
}

RK_SHARED rk_fault rk_check_geometry_record(const rk_accel *blas, uint32_t index)
{
    const rk_geometry_record *record = rk_geometry_records(blas) + index;
    bool in_order = index ? record[-1].first_id <= record->first_id : record->first_id == 0;
    bool valid = in_order && record->first_id <= blas->item_count &&
                 record->flags <= (RK_GEOMETRY_OPAQUE | RK_GEOMETRY_NO_DUPLICATE_ANYHIT);
    return valid ? RK_FAULT_NONE : RK_FAULT_GEOMETRY;
}

/* For a reference of which rk_is_leaf_ref is true. */
RK_SHARED rk_fault rk_check_instance_ref(const rk_accel *tlas, uint32_t ref)
{
    uint64_t at = 8 * (uint64_t)(ref - RK_REF_LEAF);
    bool valid = at >= tlas->leaves_at && at < tlas->tables_at && at % sizeof(rk_instance_record) == 0;
    return valid ? RK_FAULT_NONE : RK_FAULT_INSTANCE_PLACE;
}

RK_SHARED rk_fault rk_check_instance_record(const rk_accel *tlas, uint32_t index)
{
    const rk_instance_record *record = rk_instance_records(tlas) + index;
    if (record->entry == RK_NONE)
        return record->visible ? RK_FAULT_INSTANCE : RK_FAULT_NONE;
    if (record->entry >= tlas->table_count || (rk_has_update_data(tlas) && record->entry != index) ||
        (record->visible && record->visible != record->id_and_mask >> 24))
        return RK_FAULT_INSTANCE;
    return rk_blas_table(tlas)[record->entry] ? RK_FAULT_NONE : RK_FAULT_ENTRY_IS_NULL;
}

/* For an entry of the BLAS table outside a scene file. */
RK_SHARED rk_fault rk_check_address(uint64_t entry)
{
    if (entry & RK_ENTRY_IS_OFFSET)
        return RK_FAULT_ENTRY_IS_OFFSET;
    return entry % RK_ALIGNMENT ? RK_FAULT_ENTRY_MISALIGNED : RK_FAULT_NONE;
}

#endif
