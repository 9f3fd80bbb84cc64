/* The encoder's side of rows.h, grids.h and nodes.h. It makes every prediction with the decoder's own code.
 */
#include "codec/model.h"

#include "codec/grids.h"
#include "codec/writer.h"

enum { FARTHEST_REFERENCE = 256 }; /* in leaves */

typedef struct {
    rk_model *model;
    const rk_accel *blas;
    rk_writer writer;
    rk_rows rows;
    uint32_t row_count, seen_bits;
} encoder;

/* Returns a leaf's estimate. */
static rk_estimate make_grid(const rk_planes *planes, const rk_corrections *corrections, bool corrected,
                             int32_t grid[RK_GRID_WORDS])
{
    rk_grid_work work;
    rk_estimate box;
    memcpy(work.words, corrections->words, sizeof work.words);
    memcpy(work.planes, planes->at, sizeof work.planes);
    rk_make_grid(&work, corrected);
    memcpy(grid, work.words, sizeof work.words);
    memcpy(box.faces, work.all, sizeof box.faces);
    return box;
}

/* The frame's come first, since the planes are predicted within it. Returns whether there are any, and sets
 * *box to a leaf's estimate. With no actual grid there are none. */
static bool find_corrections(const rk_box_grid *actual, const rk_planes *planes, rk_corrections *out,
                             rk_estimate *box)
{
    int32_t grid[RK_GRID_WORDS];
    *out = (rk_corrections){{0}};
    *box = make_grid(planes, out, false, grid);
    if (!actual || memcmp(grid, (const char *)actual, sizeof grid) == 0)
        return false;
    for (int i = 0; i <= RK_CELLS_WORD; i++)
        out->words[i] = (int32_t)(((const uint32_t *)actual)[i] - (uint32_t)grid[i]);
    make_grid(planes, out, false, grid);
    for (size_t i = offsetof(rk_box_grid, q); i < sizeof grid; i++)
        ((uint8_t *)out->words)[i] = (uint8_t)(((const uint8_t *)actual)[i] - ((const uint8_t *)grid)[i]);
    *box = make_grid(planes, out, true, grid);
    return true;
}

static void write_corrections(rk_writer *writer, const rk_corrections *corrections)
{
    rk_coded frame[RK_FACES];
    uint32_t cells = (uint32_t)corrections->words[RK_CELLS_WORD];
    for (size_t a = 0; a < 3; a++) {
        size_t above = a < 2 ? 22 - 10 * a : 0; /* the last field takes the spare bits with it */
        uint32_t field = (uint32_t)((int32_t)(cells << above) >> (above + 10 * a));
        cells -= field << 10 * a;
        frame[2 * a] = rk_code_integer((uint32_t)corrections->words[a]);
        frame[2 * a + 1] = rk_code_integer(field);
    }
    rk_write_integers(writer, RK_SYMBOL_FRAME, frame, RK_FACES);
    const uint8_t *planes = (const uint8_t *)corrections->words + offsetof(rk_box_grid, q);
    for (int face = 0; face < RK_FACES; face++) {
        uint32_t mask = 0;
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
            mask |= (uint32_t)(planes[RK_NODE_SLOTS * face + slot] != 0) << slot;
        rk_write_symbol(writer, RK_SYMBOL_MASK, mask);
    }
    for (int i = 0; i < RK_FACES * RK_NODE_SLOTS; i++)
        if (planes[i])
            rk_write_symbol(writer, RK_SYMBOL_PLANE, planes[i]);
}

/* Fills the leaf's slots with their resolved values. */
static rk_leaf_sketch sketch_leaf(const encoder *e, const rk_leaf *leaf, uint32_t slot)
{
    rk_leaf_sketch sketch = {.head = (leaf->count - 1u) | (leaf->id_base >> 31) * RK_HEAD_HAS_SPLITS,
                             .vertex_count = rk_leaf_vertex_count(leaf),
                             .slot = slot};
    for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++) {
        uint32_t triangle = RK_MIN(i, leaf->count - 1u), vertex = RK_MIN(i, sketch.vertex_count - 1);
        sketch.pairs[i / 2] |= (rk_leaf_words(leaf)[triangle] & 0xFFFu) << 16 * (i % 2);
        rk_leaf_row(e->rows, RK_ROW_IDS, slot)[i] = rk_leaf_id(leaf, triangle);
        for (uint32_t a = 0; a < 3; a++)
            rk_leaf_row(e->rows, RK_ROW_X + a, slot)[i] = rk_float_bits(rk_leaf_coordinate(leaf, vertex, a));
        if (e->row_count > RK_ROW_SOURCES)
            rk_leaf_row(e->rows, RK_ROW_SOURCES, slot)[i] =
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
    uint32_t codes[RK_NODE_SLOTS], loose = 0, pairs = (count + 1) / 2;
    for (uint32_t pair = 0; pair < pairs; pair++) {
        uint32_t first = sketch->pairs[pair] & 0xFFF, second = sketch->pairs[pair] >> 16, i = 2 * pair + 1;
        uint32_t shape = i < count ? find_shape(first, &second) : 0;
        uint32_t corner_count = i == count ? 3 : shape == RK_SHAPE_LOOSE ? 6 : 4;
        codes[pair] = encode_corners(first | second << 12, corner_count, &vertex_count);
        if (i == count)
            break;
        uint32_t follows = difference_at(e, RK_ROW_IDS, sketch->slot + i) == 1;
        coded ^= follows << i;
        loose |= (uint32_t)(shape == RK_SHAPE_LOOSE) << pair;
        rk_write_symbol(&e->writer, RK_SYMBOL_SHAPE, shape | follows * RK_SHAPE_ID_FOLLOWS);
    }
    for (uint32_t pair = 0; pair < pairs; pair++)
        rk_write_symbol(&e->writer, RK_SYMBOL_FIRST_CORNERS, codes[pair] & 0xFF);
    for (uint32_t pair = 0; pair < pairs; pair++)
        rk_write_symbol(&e->writer, RK_SYMBOL_NEXT_CORNERS, codes[pair] >> 8 & 0xFF);
    for (; loose; loose &= loose - 1)
        rk_write_symbol(&e->writer, RK_SYMBOL_LOOSE_CORNERS, codes[rk_lowest_bit(loose)] >> 16);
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
    for (uint32_t left = shared; left; left &= left - 1)
        rk_write_symbol(&e->writer, RK_SYMBOL_REFERENCE,
                        (sketch->slot - found[rk_lowest_bit(left)] - 1) / RK_LEAF_SLOTS);
    for (uint32_t left = shared; left; left &= left - 1)
        rk_write_bits(&e->writer, found[rk_lowest_bit(left)] % RK_LEAF_SLOTS, 4);
    return shared;
}

/* As a copy of slot `last` if that is possible and shorter. */
static rk_coded code_coordinate(const encoder *e, uint32_t row, uint32_t slot, uint32_t last)
{
    const rk_code *code = rk_coordinate_code();
    uint32_t number = rk_zigzag(difference_at(e, row, slot)), symbol = rk_coordinate_symbol(number);
    uint32_t copy = rk_copy_symbol(slot - last);
    if (copy < RK_CODE_SYMBOLS && code->bits[copy] < code->bits[symbol] &&
        rk_slot_value(e->rows, row, last) == rk_slot_value(e->rows, row, slot))
        return (rk_coded){copy, slot - last};
    return (rk_coded){symbol, number};
}

static void write_coordinates(encoder *e, const rk_leaf_sketch *sketch, uint32_t coded)
{
    rk_coded runs[3][RK_LEAF_SLOTS];
    uint32_t count = 0;
    for (uint32_t a = 0; a < 3; a++) {
        count = 0;
        for (uint32_t i = 0, row = RK_ROW_X + a; i < sketch->vertex_count; i++) {
            uint32_t slot = sketch->slot + i,
                     last = swap_seen(e, row, rk_slot_value(e->rows, row, slot), slot);
            if (coded >> i & 1)
                runs[a][count++] = code_coordinate(e, row, slot, last);
        }
        rk_write_symbols(&e->writer, RK_SYMBOL_ROW + RK_ROW_X + a, runs[a], count);
    }
    for (uint32_t i = 0; i < count; i++)
        for (int a = 0; a < 3; a++)
            rk_write_number_bits(&e->writer, rk_coordinate_code(), runs[a][i]);
}

static void write_integers(encoder *e, uint32_t row, uint32_t slot, uint32_t coded)
{
    rk_coded run[RK_LEAF_SLOTS];
    uint32_t count = 0;
    for (; coded; coded &= coded - 1)
        run[count++] =
            rk_code_integer(difference_at(e, row, slot + rk_lowest_bit(coded)) - (row == RK_ROW_IDS));
    rk_write_integers(&e->writer, RK_SYMBOL_ROW + row, run, count);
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
    rk_corrections corrections;
    const rk_box_grid *grid = rk_grid_size(e->blas->features) ? rk_leaf_sub_boxes(leaf) : NULL;
    rk_find_pair_boxes(&sketch, e->rows, &planes);
    bool corrected = find_corrections(grid, &planes, &corrections, &tree->boxes[1 + number]);
    start_record(e, number);
    rk_write_symbol(&e->writer, RK_SYMBOL_HEAD, sketch.head | corrected * RK_HEAD_CORRECTED);
    write_integers(e, RK_ROW_IDS, sketch.slot, write_triangles(e, &sketch));
    uint32_t coded = write_references(e, &sketch) ^ ((1u << sketch.vertex_count) - 1);
    write_coordinates(e, &sketch, coded);
    if (e->row_count > RK_ROW_SOURCES)
        write_integers(e, RK_ROW_SOURCES, sketch.slot, coded);
    if (corrected)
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
    rk_corrections corrections;
    rk_estimate unwanted;
    rk_link_node(&tree->walk, sketch, tree->leaves, &links);
    tree->boxes[rk_node_box_number(&tree->walk.header, number)] =
        rk_find_child_boxes(&links, tree->boxes, &planes);
    bool corrected = find_corrections(&node->boxes, &planes, &corrections, &unwanted);
    start_record(e, tree->walk.header.leaf_count + number);
    if (!e->writer.symbols)
        write_node_sketch(e, sketch);
    rk_write_bits(&e->writer, corrected, 1);
    if (corrected)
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
                 .rows = rk_ring_rows(&model->tree),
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
