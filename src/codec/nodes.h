/* Placing a chunk's nodes and leaves.
 *
 * A chunk is a stretch of the tree in post-order. So it is compact in space, and a node comes after the
 * children that predict its boxes. On each level its nodes are neighbours in the structure's breadth-first
 * order, as are their leaves, so three counters for each level give every reference. */
#ifndef RK_CODEC_NODES_H
#define RK_CODEC_NODES_H

#include "codec/leaves.h"
#include "codec/stream.h"

enum { RK_MOST_ORPHANS = RK_NODE_SLOTS * RK_MAX_BLAS_DEPTH };

typedef struct rk_node_sketch {
    uint8_t level, leaf_slots, inner_slots;
} rk_node_sketch;

/* A chunk's boxes are numbered: an empty one, then those of its leaves, then those of its nodes. */
typedef struct rk_node_links {
    uint32_t child[RK_NODE_SLOTS];
    uint16_t box[RK_NODE_SLOTS];
    uint32_t index; /* in the structure */
} rk_node_links;

typedef struct rk_tree_walk {
    rk_level levels[RK_MAX_BLAS_DEPTH];
    uint16_t orphans[RK_MOST_ORPHANS]; /* the boxes of nodes whose parents are yet to come */
    uint32_t orphan_count, next_leaf, next_node;
    rk_chunk_header header;
} rk_tree_walk;

RK_SHARED void rk_start_walk(rk_tree_walk *walk, const rk_chunk_header *header, const rk_level *levels)
{
    walk->header = *header;
    walk->orphan_count = walk->next_leaf = walk->next_node = 0;
    for (uint32_t level = 0; level < header->level_count; level++)
        walk->levels[level] = levels[level];
}

RK_SHARED uint32_t rk_node_box_number(const rk_chunk_header *header, uint32_t node)
{
    return 1 + header->leaf_count + node;
}

RK_SHARED rk_node_sketch rk_read_node(rk_reader *reader)
{
    rk_node_sketch node;
    node.level = (uint8_t)rk_read_symbol(reader, RK_SYMBOL_HEAD);
    node.leaf_slots = (uint8_t)rk_read_symbol(reader, RK_SYMBOL_MASK);
    node.inner_slots = (uint8_t)(rk_read_symbol(reader, RK_SYMBOL_MASK) & ~node.leaf_slots);
    return node;
}

RK_SHARED bool rk_node_fits_walk(const rk_tree_walk *walk, rk_node_sketch node)
{
    return node.level < walk->header.level_count && walk->orphan_count < RK_MOST_ORPHANS;
}

/* Moves `level` past the node. Its entries of `leaves`, from number `leaf` on, are sizes in bytes, and become
 * places in units. Its inner children get the empty box. */
RK_SHARED void rk_link_children(rk_level *level, rk_node_sketch node, uint32_t features, uint32_t *leaves,
                                uint32_t leaf, rk_node_links *links)
{
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        links->child[slot] = RK_EMPTY_REF;
        links->box[slot] = 0;
    }
    for (uint32_t left = node.leaf_slots; left; left &= left - 1, leaf++) {
        uint32_t slot = rk_lowest_bit(left), size = leaves[leaf];
        links->child[slot] = level->leaves * (RK_UNIT / 8) + rk_grid_size(features) / 8 + RK_REF_LEAF;
        links->box[slot] = (uint16_t)(1 + leaf);
        leaves[leaf] = level->leaves;
        level->leaves += size / RK_UNIT;
    }
    for (uint32_t left = node.inner_slots; left; left &= left - 1)
        links->child[rk_lowest_bit(left)] = RK_ROOT_REF + RK_REFS_PER_NODE * level->child++;
    links->index = level->node++;
}

/* Gives the last of `slots` its box, and returns the others. If the chunk has too few nodes for them all, the
 * first were in earlier chunks. */
RK_SHARED uint32_t rk_adopt(rk_node_links *links, uint32_t slots, uint32_t box)
{
    uint32_t slot = rk_bit_length(slots) - 1;
    links->box[slot] = (uint16_t)box;
    return slots ^ 1u << slot;
}

/* For a node that fits. */
RK_SHARED void rk_link_node(rk_tree_walk *walk, rk_node_sketch node, uint32_t *leaves, rk_node_links *links)
{
    rk_level level = walk->levels[node.level];
    rk_link_children(&level, node, walk->header.features, leaves, walk->next_leaf, links);
    walk->levels[node.level] = level;
    walk->next_leaf += rk_bit_count(node.leaf_slots);
    for (uint32_t left = node.inner_slots; left && walk->orphan_count;)
        left = rk_adopt(links, left, walk->orphans[--walk->orphan_count]);
    walk->orphans[walk->orphan_count++] = (uint16_t)rk_node_box_number(&walk->header, walk->next_node++);
}

/* Returns their union. */
RK_SHARED rk_estimate rk_find_child_boxes(const rk_node_links *links, const rk_estimate *boxes,
                                          rk_planes *planes)
{
    rk_estimate all = rk_empty_estimate();
    RK_COMPACT_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        rk_estimate box = boxes[links->box[slot]];
        RK_FOR_FACES (a, side) {
            planes->at[a][side][slot] = box.faces[a][side];
            all.faces[a][side] = RK_LESSER(all.faces[a][side], box.faces[a][side]);
        }
    }
    return all;
}

/* Where `size` bytes at `at` in a BLAS go, or NULL if they are not all inside the serialized data. */
RK_SHARED char *rk_output_at(rk_buffer out, uint64_t at, uint32_t size)
{
    at += rk_payload_at(0);
    return at + size <= out.size ? (char *)out.data + at : NULL;
}

/* Writes a node's references. Returns where its grid goes, or NULL as rk_output_at does. */
RK_SHARED char *rk_start_node(rk_buffer out, const rk_node_links *links)
{
    char *to = rk_output_at(out, RK_ROOT_AT + links->index * sizeof(rk_node), sizeof(rk_node));
    if (to)
        rk_store_record(to + offsetof(rk_node, child), links->child, sizeof links->child);
    return to;
}

#endif
