/* The encoder's side of rows.h, grids.h and nodes.h. It makes every prediction with the decoder's own code.
 */
#include "codec/model.h"

#include "codec/writer.h"

enum { FARTHEST_REFERENCE = 256 }; /* in leaves */

typedef struct {
    rk_model *model;
    const rk_accel *blas;
    rk_writer writer;
    rk_rows rows;
    uint32_t row_count, seen_bits;
} encoder;

/* How a grid differs from its prediction. */
typedef struct {
    bool any;
    uint32_t origin[3], cells[3];
    uint8_t q[3][2][RK_NODE_SLOTS];
} grid_corrections;

/* Returns what rk_read_grid will for a leaf. */
static rk_box find_corrections(const rk_box_grid *actual, const rk_planes *planes, grid_corrections *out)
{
    rk_box all = rk_bounds_of_planes(planes);
    rk_box_grid grid;
    float pad = rk_predict_frame(&grid, &all);
    rk_predict_planes(&grid, pad, planes);
    out->any = memcmp((const char *)&grid, (const char *)actual, sizeof grid) != 0;
    if (!out->any)
        return all;
    for (int a = 0; a < 3; a++) {
        out->origin[a] = rk_float_bits(actual->origin[a]) - rk_float_bits(grid.origin[a]);
        int above = a < 2 ? 22 - 10 * a : 0; /* the last field takes the spare bits with it */
        out->cells[a] = (uint32_t)((int32_t)((actual->cells - grid.cells) << above) >> (above + 10 * a));
        grid.origin[a] = actual->origin[a];
        grid.cells += out->cells[a] << 10 * a;
    }
    pad = rk_corrected_pad(&grid, pad);
    rk_predict_planes(&grid, pad, planes);
    for (size_t i = 0; i < sizeof grid.q; i++)
        ((uint8_t *)out->q)[i] = (uint8_t)(((const uint8_t *)actual->q)[i] - ((const uint8_t *)grid.q)[i]);
    return rk_corrected_bounds(actual, pad, all);
}

static void write_plane_corrections(rk_writer *writer, const uint8_t q[RK_NODE_SLOTS])
{
    uint32_t mask = 0;
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        mask |= (uint32_t)(q[slot] != 0) << slot;
    rk_write_symbol(writer, RK_SYMBOL_MASK, mask);
    for (; mask; mask &= mask - 1)
        rk_write_symbol(writer, RK_SYMBOL_PLANE, q[rk_lowest_bit(mask)]);
}

static void write_corrections(rk_writer *writer, const grid_corrections *corrections)
{
    if (!corrections->any)
        return;
    for (int a = 0; a < 3; a++) {
        rk_write_integer(writer, RK_SYMBOL_FRAME, corrections->origin[a]);
        rk_write_integer(writer, RK_SYMBOL_FRAME, corrections->cells[a]);
    }
    for (int a = 0; a < 3; a++)
        for (int side = 0; side < 2; side++)
            write_plane_corrections(writer, corrections->q[a][side]);
}

/* Fills the leaf's slots with their resolved values. */
static rk_leaf_sketch sketch_leaf(const encoder *e, const rk_leaf *leaf, uint32_t slot)
{
    rk_leaf_sketch sketch = {.head = (leaf->count - 1u) | (leaf->id_base >> 31) * RK_HEAD_HAS_SPLITS,
                             .vertex_count = rk_leaf_vertex_count(leaf),
                             .slot = slot};
    uint32_t *values = e->rows.values;
    for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++) {
        uint32_t triangle = RK_MIN(i, leaf->count - 1u), vertex = RK_MIN(i, sketch.vertex_count - 1);
        sketch.pairs[i / 2] |= (rk_leaf_words(leaf)[triangle] & 0xFFFu) << 16 * (i % 2);
        values[rk_place_in_leaf(e->rows, RK_ROW_IDS, slot, i)] = rk_leaf_id(leaf, triangle);
        for (uint32_t a = 0; a < 3; a++)
            values[rk_place_in_leaf(e->rows, RK_ROW_X + a, slot, i)] =
                rk_float_bits(rk_leaf_coordinate(leaf, vertex, a));
        if (e->row_count > RK_ROW_SOURCES)
            values[rk_place_in_leaf(e->rows, RK_ROW_SOURCES, slot, i)] =
                rk_leaf_source_indices(leaf, sketch.vertex_count)[vertex];
    }
    return sketch;
}

static bool is_numbered_by_first_use(const rk_leaf *leaf)
{
    uint32_t next = 0;
    for (uint32_t i = 0; i < 3u * leaf->count; i++) {
        uint32_t corner = rk_leaf_words(leaf)[i / 3] >> 4 * (i % 3) & 15;
        if (corner > next)
            return false;
        next += corner == next;
    }
    return true;
}

/* Returns the size with the sub-boxes, or 0 if the decoder would write other bytes. */
static uint32_t check_leaf(const encoder *e, const rk_leaf *leaf, const rk_leaf_sketch *sketch)
{
    _Alignas(16) char remade[RK_LARGEST_LEAF];
    uint32_t features = e->blas->features;
    rk_leaf planned = rk_plan_leaf(sketch, e->rows, features);
    if (memcmp(&planned, leaf, sizeof planned) != 0 || !is_numbered_by_first_use(leaf))
        return 0;
    rk_pack_leaf((rk_leaf *)remade, &planned, sketch, e->rows, features);
    uint32_t size = rk_planned_size(&planned, sketch, features);
    return memcmp(remade, leaf, size - rk_grid_size(features)) == 0 ? size : 0;
}

/* The codes of `count` corners, 4 bits each. */
static uint32_t encode_corners(uint32_t corners, uint32_t count, uint32_t *vertex_count)
{
    uint32_t codes = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t code = (*vertex_count - (corners >> 4 * i)) % RK_LEAF_VERTICES;
        rk_decode_corner(code, vertex_count);
        codes |= code << 4 * i;
    }
    return codes;
}

/* Unless the shape is loose, *second becomes the tip. */
static uint32_t find_shape(uint32_t first, uint32_t *second)
{
    for (uint32_t shape = 0; shape < RK_SHAPE_LOOSE; shape++) {
        uint32_t tip = *second >> 4 * (2 - shape % 3) & 15;
        if (rk_joined_triangle(first, tip, shape) == *second) {
            *second = tip;
            return shape;
        }
    }
    return RK_SHAPE_LOOSE;
}

static uint32_t difference_at(const encoder *e, uint32_t row, uint32_t slot)
{
    return rk_slot_value(e->rows, row, slot) - rk_slot_value(e->rows, row, slot - 1);
}

/* Returns a bit for each triangle whose id is to be coded. */
static uint32_t write_triangles(encoder *e, const rk_leaf_sketch *sketch)
{
    uint32_t count = rk_sketch_count(sketch), vertex_count = 0, coded = (1u << count) - 1;
    for (uint32_t i = 0; i < count; i += 2) {
        uint32_t first = sketch->pairs[i / 2] & 0xFFF, second = sketch->pairs[i / 2] >> 16;
        bool whole = i + 1 < count;
        uint32_t shape = whole ? find_shape(first, &second) : 0;
        uint32_t corner_count = !whole ? 3 : shape == RK_SHAPE_LOOSE ? 6 : 4;
        uint32_t codes = encode_corners(first | second << 12, corner_count, &vertex_count);
        rk_write_symbol(&e->writer, RK_SYMBOL_FIRST_CORNERS, codes & 0xFF);
        rk_write_symbol(&e->writer, RK_SYMBOL_NEXT_CORNERS, codes >> 8 & 0xFF);
        if (!whole)
            break;
        uint32_t follows = difference_at(e, RK_ROW_IDS, sketch->slot + i + 1) == 1;
        coded ^= follows << (i + 1);
        rk_write_symbol(&e->writer, RK_SYMBOL_SHAPE, shape | follows * RK_SHAPE_ID_FOLLOWS);
        if (shape == RK_SHAPE_LOOSE)
            rk_write_symbol(&e->writer, RK_SYMBOL_LOOSE_CORNERS, codes >> 16);
    }
    return coded;
}

/* Notes `slot` under a key, and returns the last that was. Keys collide, so the caller compares values. */
static uint32_t swap_seen(const encoder *e, uint32_t table, uint32_t key, uint32_t slot)
{
    uint32_t *entry = &e->model->seen[table << e->seen_bits | (key * 0x9E3779B1u) >> (32 - e->seen_bits)];
    uint32_t last = *entry;
    *entry = slot;
    return last;
}

/* The slot of the same vertex in a leaf that a reference can reach, or 0. */
static uint32_t find_vertex(const encoder *e, uint32_t slot)
{
    uint32_t key = 0;
    for (uint32_t row = RK_ROW_X; row < e->row_count; row++)
        key = rk_checksum_term(rk_slot_value(e->rows, row, slot), key);
    uint32_t last = swap_seen(e, 0, key, slot);
    bool found = slot / RK_LEAF_SLOTS - last / RK_LEAF_SLOTS - 1 < FARTHEST_REFERENCE;
    for (uint32_t row = RK_ROW_X; row < e->row_count; row++)
        found &= rk_slot_value(e->rows, row, last) == rk_slot_value(e->rows, row, slot);
    return found ? last : 0;
}

/* Returns a bit for each vertex that an earlier leaf has. */
static uint32_t write_references(encoder *e, const rk_leaf_sketch *sketch)
{
    uint32_t found[RK_LEAF_VERTICES], shared = 0;
    for (uint32_t i = 0; i < sketch->vertex_count; i++) {
        found[i] = find_vertex(e, sketch->slot + i);
        shared |= (uint32_t)(found[i] != 0) << i;
    }
    rk_write_bits(&e->writer, shared, sketch->vertex_count);
    for (uint32_t i = 0; i < sketch->vertex_count; i++) {
        if (!found[i])
            continue;
        rk_write_symbol(&e->writer, RK_SYMBOL_REFERENCE, (sketch->slot - found[i] - 1) / RK_LEAF_SLOTS);
        rk_write_bits(&e->writer, found[i] % RK_LEAF_SLOTS, 4);
    }
    return shared;
}

static void write_coordinates(encoder *e, const rk_leaf_sketch *sketch, uint32_t row, uint32_t coded)
{
    const rk_code *code = rk_coordinate_code();
    for (uint32_t i = 0; i < sketch->vertex_count; i++) {
        uint32_t slot = sketch->slot + i, value = rk_slot_value(e->rows, row, slot);
        uint32_t last = swap_seen(e, row, value, slot);
        if (!(coded >> i & 1))
            continue;
        uint32_t number = rk_zigzag(difference_at(e, row, slot)), symbol = rk_coordinate_symbol(number);
        uint32_t copy = rk_copy_symbol(slot - last);
        if (copy < RK_CODE_SYMBOLS && code->bits[copy] < code->bits[symbol] &&
            rk_slot_value(e->rows, row, last) == value)
            rk_write_number(&e->writer, RK_SYMBOL_ROW + row, code, copy, slot - last);
        else
            rk_write_number(&e->writer, RK_SYMBOL_ROW + row, code, symbol, number);
    }
}

static void write_integers(encoder *e, uint32_t row, uint32_t slot, uint32_t coded)
{
    for (; coded; coded &= coded - 1)
        rk_write_integer(&e->writer, RK_SYMBOL_ROW + row,
                         difference_at(e, row, slot + rk_lowest_bit(coded)) - (row == RK_ROW_IDS));
}

/* A record of the GPU form starts at a byte, whose offset is in a table. */
static void start_record(encoder *e, uint32_t record)
{
    if (e->writer.symbols)
        return;
    rk_write_bits(&e->writer, 0, -e->writer.bit % 8);
    ((uint16_t *)e->model->plain)[record] = (uint16_t)(e->writer.bit / 8);
}

static bool write_leaf(encoder *e, const rk_leaf *leaf, uint32_t number)
{
    rk_tree_memory *tree = &e->model->tree;
    rk_leaf_sketch sketch = sketch_leaf(e, leaf, rk_first_slot(number));
    tree->leaves[number] = check_leaf(e, leaf, &sketch);
    if (tree->leaves[number] == 0)
        return false;
    rk_planes planes;
    grid_corrections corrections = {.any = false};
    rk_find_pair_boxes(&sketch, e->rows, &planes);
    tree->boxes[1 + number] = e->blas->features & RK_FEATURE_SUB_BOXES
                                  ? find_corrections(rk_leaf_sub_boxes(leaf), &planes, &corrections)
                                  : rk_bounds_of_planes(&planes);
    start_record(e, number);
    rk_write_symbol(&e->writer, RK_SYMBOL_HEAD, sketch.head | corrections.any * RK_HEAD_CORRECTED);
    write_integers(e, RK_ROW_IDS, sketch.slot, write_triangles(e, &sketch));
    uint32_t coded = write_references(e, &sketch) ^ ((1u << sketch.vertex_count) - 1);
    for (uint32_t row = RK_ROW_X; row <= RK_ROW_Z; row++)
        write_coordinates(e, &sketch, row, coded);
    if (e->row_count > RK_ROW_SOURCES)
        write_integers(e, RK_ROW_SOURCES, sketch.slot, coded);
    write_corrections(&e->writer, &corrections);
    return true;
}

static rk_node_sketch sketch_node(const rk_node *node, uint32_t level)
{
    rk_node_sketch sketch = {.level = (uint8_t)level};
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        sketch.leaf_slots |= (uint8_t)(rk_is_leaf_ref(node->child[slot]) << slot);
        sketch.inner_slots |= (uint8_t)(!(node->child[slot] & RK_REF_LEAF) << slot);
    }
    return sketch;
}

static void write_node_sketch(encoder *e, rk_node_sketch sketch)
{
    rk_write_symbol(&e->writer, RK_SYMBOL_HEAD, sketch.level);
    rk_write_symbol(&e->writer, RK_SYMBOL_MASK, sketch.leaf_slots);
    rk_write_symbol(&e->writer, RK_SYMBOL_MASK, sketch.inner_slots);
}

static bool write_node(encoder *e, const rk_node *node, uint32_t level)
{
    rk_tree_memory *tree = &e->model->tree;
    rk_node_sketch sketch = sketch_node(node, level);
    uint32_t number = tree->walk.next_node, leaf = tree->walk.next_leaf;
    /* A node's record is in one piece in the GPU form, and surrounds those of its leaves in the CPU form. */
    if (e->writer.symbols)
        write_node_sketch(e, sketch);
    for (uint32_t left = sketch.leaf_slots; left; left &= left - 1)
        if (!write_leaf(e, rk_leaf_at(e->blas, node->child[rk_lowest_bit(left)]), leaf++))
            return false;
    rk_node_links links;
    rk_planes planes;
    grid_corrections corrections;
    rk_link_node(&tree->walk, sketch, tree->leaves, &links);
    rk_find_child_boxes(&links, tree->boxes, &planes);
    tree->boxes[rk_node_box_number(&tree->walk.header, number)] = rk_bounds_of_planes(&planes);
    find_corrections(&node->boxes, &planes, &corrections);
    start_record(e, tree->walk.header.leaf_count + number);
    if (!e->writer.symbols)
        write_node_sketch(e, sketch);
    rk_write_bits(&e->writer, corrections.any, 1);
    write_corrections(&e->writer, &corrections);
    return true;
}

static uint32_t node_index(uint32_t ref)
{
    return (ref - RK_ROOT_REF) / RK_REFS_PER_NODE;
}

/* Backwards, so that the first of each level has the last word. Returns the depth of level 0. */
static uint32_t find_levels(rk_model *model, const rk_accel *blas, rk_stretch stretch)
{
    uint32_t top = RK_MAX_BLAS_DEPTH, bottom = 0;
    for (uint32_t i = 0; i < stretch.node_count; i++) {
        top = RK_MIN(top, stretch.visits[i].depth);
        bottom = RK_MAX(bottom, stretch.visits[i].depth);
    }
    model->header.level_count = (uint16_t)(bottom - top + 1);
    memset(model->levels, 0, sizeof model->levels);
    for (uint32_t i = stretch.node_count; i--;) {
        rk_level *level = &model->levels[stretch.visits[i].depth - top];
        level->node = node_index(stretch.visits[i].ref);
        for (int slot = RK_NODE_SLOTS; slot--;) {
            uint32_t ref = rk_node_at(blas, stretch.visits[i].ref)->child[slot];
            if (rk_is_leaf_ref(ref))
                level->leaves = (ref - rk_sub_box_size(blas) / 8) / (RK_UNIT / 8);
            else if (ref != RK_EMPTY_REF)
                level->child = node_index(ref);
        }
    }
    return top;
}

static encoder start_encoder(rk_model *model, const rk_accel *blas, bool cpu_form)
{
    uint32_t leaf_count = model->header.leaf_count, records = leaf_count + model->header.node_count;
    encoder e = {.model = model,
                 .blas = blas,
                 .writer = {model->plain, cpu_form ? 0 : 16 * records, cpu_form ? model->symbol_ends : NULL},
                 .rows = {model->tree.values, NULL, RK_RING_STRIDE},
                 .row_count = rk_row_count(blas->features),
                 .seen_bits = RK_MIN(rk_bit_length(leaf_count) + 6, RK_MOST_SEEN_BITS)};
    model->plain[e.writer.bit / 8] = 0;
    for (int kind = 0; kind < RK_SYMBOL_KINDS; kind++)
        model->symbol_ends[kind] = model->symbols[kind];
    memset(model->seen, 0, 4 * sizeof *model->seen << e.seen_bits);
    rk_start_tree_memory(&model->tree, &model->header, model->levels);
    return e;
}

bool rk_model_stretch(rk_model *model, const rk_accel *blas, rk_stretch stretch, uint32_t form)
{
    model->header = (rk_chunk_header){.kind = RK_CHUNK_TREE,
                                      .features = (uint8_t)blas->features,
                                      .node_count = (uint16_t)stretch.node_count,
                                      .leaf_count = (uint16_t)stretch.leaf_count};
    uint32_t top = find_levels(model, blas, stretch);
    encoder e = start_encoder(model, blas, form == RK_FORM_CPU_COMPRESSED);
    for (uint32_t i = 0; i < stretch.node_count; i++)
        if (!write_node(&e, rk_node_at(blas, stretch.visits[i].ref), stretch.visits[i].depth - top))
            return false;
    if (form == RK_FORM_GPU_COMPRESSED) {
        rk_write_bits(&e.writer, 0, -e.writer.bit % 32);
        rk_write_bits(&e.writer, 0, 32);
    }
    model->header.plain_size = (e.writer.bit + 7) / 8;
    return true;
}
