#include "reader.h"

#include "reader_codes.h"

#include <string.h>
#include <zstd.h>

enum { MOST_LEAVES = 4096, MOST_NODES = 2048, INFLATED_SIZE = 2 << 20 };

typedef struct {
    bool gpu_form;
    uint8_t *out, *written;
    uint64_t out_size;

    input in;
    uint32_t features, leaf_count, next_leaf, orphan_count;
    uint32_t levels[20][3];
    uint32_t rows[5][16 * (MOST_LEAVES + 1)];
    box orphans[MOST_NODES];
    uint8_t inflated[INFLATED_SIZE];
} decoder;

typedef struct {
    uint32_t count, vertex_count, first_slot;
    uint32_t corners[16][3];
    bool id_follows[16];
} leaf;

static uint64_t number_at(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

static void put(decoder *d, uint64_t at, const void *bytes, uint64_t size)
{
    CHECK(at + size <= d->out_size && !memchr(d->written + at, 1, size));
    memset(d->written + at, 1, size);
    if (bytes)
        memcpy(d->out + at, bytes, size);
}

static uint32_t corner(leaf *l, uint32_t code)
{
    if (code == 0 && l->vertex_count < 16)
        return l->vertex_count++;
    return (l->vertex_count - code) % 16;
}

static void read_pair(input *in, leaf *l, uint32_t i, uint32_t shape, uint32_t first, uint32_t next)
{
    uint32_t *a = l->corners[i], *b = l->corners[i + 1];
    a[0] = corner(l, first % 16);
    a[1] = corner(l, first / 16);
    a[2] = corner(l, next % 16);
    if (i + 1 == l->count)
        return;
    uint32_t tip = corner(l, next / 16), s = shape % 16;
    l->id_follows[i + 1] = shape & 16;
    if (s >= 9) {
        uint32_t loose = symbol(in, LOOSE);
        b[0] = tip;
        b[1] = corner(l, loose % 16);
        b[2] = corner(l, loose / 16);
        return;
    }
    uint32_t cycle[3] = {a[(s / 3 + 1) % 3], a[s / 3], tip};
    for (uint32_t k = 0; k < 3; k++)
        b[k] = cycle[(k + s) % 3];
}

static void read_triangles(input *in, leaf *l)
{
    uint32_t shapes[8] = {0}, firsts[8], nexts[8];
    run(in, SHAPE, l->count / 2, shapes);
    run(in, FIRST, (l->count + 1) / 2, firsts);
    run(in, NEXT, (l->count + 1) / 2, nexts);
    for (uint32_t i = 0; i < l->count; i += 2)
        read_pair(in, l, i, shapes[i / 2], firsts[i / 2], nexts[i / 2]);
}

/* A symbol for each slot that has a bit in `slots`. */
static void run_for(input *in, int kind, uint32_t slots, uint32_t symbols[16])
{
    for (int i = 0; i < 16; i++)
        symbols[i] = slots >> i & 1 ? symbol(in, kind) : 0;
}

static void read_ids(decoder *d, const leaf *l)
{
    uint32_t *ids = d->rows[0] + l->first_slot, coded = 0, symbols[16];
    for (uint32_t i = 0; i < l->count; i++)
        coded |= (uint32_t)!l->id_follows[i] << i;
    run_for(&d->in, ROW_0, coded, symbols);
    for (int i = 0; i < 16; i++)
        ids[i] = ids[i - 1] + ((uint32_t)i < l->count) + (coded >> i & 1 ? integer(&d->in, symbols[i]) : 0);
}

/* Rows `first` to `last`, which are read together. */
static void read_rows(decoder *d, const leaf *l, int first, int last, uint32_t fresh,
                      const uint32_t distances[16])
{
    uint32_t symbols[5][16];
    for (int row = first; row <= last; row++)
        run_for(&d->in, ROW_0 + row, fresh, symbols[row]);
    for (uint32_t i = 0; i < 16; i++)
        for (int row = first; row <= last; row++) {
            uint32_t slot = l->first_slot + i, distance = distances[i], difference = 0, s = symbols[row][i];
            if (fresh >> i & 1)
                difference = row == 4 ? integer(&d->in, s) : coordinate(&d->in, s, &distance);
            CHECK(distance <= slot);
            d->rows[row][slot] = d->rows[row][slot - distance] + difference;
        }
}

static void read_vertices(decoder *d, const leaf *l)
{
    uint32_t shared = bits(&d->in, l->vertex_count), fresh = ~shared & ((1u << l->vertex_count) - 1);
    uint32_t references[16], distances[16];
    run_for(&d->in, REFERENCE, shared, references);
    for (uint32_t i = 0; i < 16; i++)
        distances[i] = shared >> i & 1 ? i + 16 * (references[i] + 1) - bits(&d->in, 4) : 1;
    read_rows(d, l, 1, 3, fresh, distances);
    if (d->features & 2)
        read_rows(d, l, 4, 4, fresh, distances);
}

static void put_field(uint8_t *bytes, uint32_t *bit, uint32_t value, uint32_t width)
{
    for (uint32_t i = 0; i < width; i++, ++*bit)
        bytes[*bit / 8] |= (uint8_t)((value >> i & 1) << *bit % 8);
}

/* Returns the bits that the greatest takes once the least is subtracted. */
static uint32_t range_bits(const uint32_t values[16], uint32_t *least)
{
    uint32_t greatest = 0, length = 0;
    *least = UINT32_MAX;
    for (int i = 0; i < 16; i++) {
        *least = values[i] < *least ? values[i] : *least;
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    for (uint32_t range = greatest - *least; range; range /= 2)
        length++;
    return length;
}

/* Into zeros. Returns the size. */
static uint32_t write_leaf(const decoder *d, const leaf *l, bool has_splits, uint8_t *bytes)
{
    const uint32_t *ids = d->rows[0] + l->first_slot;
    uint32_t base, width = range_bits(ids, &base), id_bits = width > 4 ? width - 4 : 0, bit = 0;
    put_field(bytes, &bit, base | (uint32_t)has_splits << 31, 32);
    bytes[7] = (uint8_t)l->count;
    bytes[11] = (uint8_t)id_bits;
    bit = 8 * 24;
    for (uint32_t i = 0; i < l->count; i++)
        put_field(bytes, &bit,
                  l->corners[i][0] | l->corners[i][1] << 4 | l->corners[i][2] << 8 | (ids[i] - base) << 12,
                  16);
    for (uint32_t i = 0; i < l->count; i++)
        put_field(bytes, &bit, (ids[i] - base) >> 4, id_bits);
    for (int a = 0; a < 3; a++) {
        const uint32_t *row = d->rows[1 + a] + l->first_slot;
        width = range_bits(row, &base);
        width = d->features & 2 || width > 28 ? 32 : width == 27 ? 28 : width;
        base = d->features & 2 ? 0 : base;
        bit = (bit + 7) & ~7u;
        bytes[4 + a] = (uint8_t)(bit / 8);
        bytes[8 + a] = (uint8_t)width;
        memcpy(bytes + 12 + 4 * a, &base, 4);
        for (uint32_t i = 0; i < l->vertex_count; i++)
            put_field(bytes, &bit, row[i] - base, width);
    }
    bit = (bit + 31) & ~31u;
    for (uint32_t i = 0; d->features & 2 && i < l->vertex_count; i++)
        put_field(bytes, &bit, d->rows[4][l->first_slot + i], 32);
    return (bit + 127) / 128 * 16;
}

static void find_sub_boxes(const decoder *d, const leaf *l, box slots[8])
{
    box points[16];
    bool in_range = true;
    for (int i = 0; i < 16; i++)
        for (int a = 0; a < 3; a++) {
            int64_t number = number_of(d->rows[1 + a][l->first_slot + i]);
            points[i].face[a][0] = number;
            points[i].face[a][1] = -number;
            in_range &= llabs(number) <= (60 + 127) << 23;
        }
    for (int slot = 0; slot < 8; slot++)
        slots[slot] = no_box();
    for (uint32_t i = 0; in_range && i < 3 * l->count; i++)
        grow_box(&slots[i / 6], &points[l->corners[i / 3][i % 3]]);
}

static void seek_record(decoder *d, uint32_t record)
{
    if (d->gpu_form)
        d->in.bit = 8 * number_at(d->in.plain + 2 * (size_t)record, 2);
}

/* Returns its reference. */
static uint32_t read_leaf(decoder *d, uint32_t *leaves_at, box *estimate)
{
    seek_record(d, d->next_leaf++);
    uint32_t head = symbol(&d->in, HEAD), grid_size = d->features & 1 ? 64 : 0;
    leaf l = {.count = head % 16 + 1, .first_slot = 16 * d->next_leaf};
    read_triangles(&d->in, &l);
    read_ids(d, &l);
    read_vertices(d, &l);
    uint8_t bytes[512] = {0};
    box slots[8];
    find_sub_boxes(d, &l, slots);
    *estimate = read_grid(&d->in, grid_size && head & 32, slots, bytes);
    uint32_t size = grid_size + write_leaf(d, &l, head & 16, bytes + 64), at = *leaves_at;
    put(d, 256 + 16 * (uint64_t)at, bytes + 64 - grid_size, size);
    *leaves_at += size / 16;
    return 2 * at + grid_size / 8 + 1;
}

static void read_node(decoder *d, uint32_t number)
{
    seek_record(d, d->leaf_count + number);
    uint32_t *level = d->levels[symbol(&d->in, HEAD)], leaves = symbol(&d->in, MASK),
             inner = symbol(&d->in, MASK);
    uint64_t bit = d->in.bit;
    uint32_t node[24], *children = node + 16;
    box slots[8];
    for (int slot = 0; slot < 8; slot++) {
        slots[slot] = no_box();
        children[slot] = leaves >> slot & 1  ? read_leaf(d, &level[2], &slots[slot])
                         : inner >> slot & 1 ? 32 + 12 * level[1]++
                                             : 25;
    }
    for (int slot = 7; slot >= 0; slot--)
        if (inner >> slot & 1 && d->orphan_count)
            slots[slot] = d->orphans[--d->orphan_count];
    d->in.bit = d->gpu_form ? bit : d->in.bit;
    read_grid(&d->in, bits(&d->in, 1), slots, (uint8_t *)node);
    for (int slot = 1; slot < 8; slot++)
        grow_box(&slots[0], &slots[slot]);
    d->orphans[d->orphan_count++] = slots[0];
    put(d, 512 + 96 * (uint64_t)level[0]++, node, sizeof node);
}

static size_t inflate(const uint8_t **frame, const uint8_t *end, uint8_t *to, size_t room)
{
    size_t frame_size = ZSTD_findFrameCompressedSize(*frame, (size_t)(end - *frame));
    CHECK(!ZSTD_isError(frame_size));
    size_t size = ZSTD_decompress(to, room, *frame, frame_size);
    CHECK(!ZSTD_isError(size));
    *frame += frame_size;
    return size;
}

static void read_pieces(decoder *d, const uint8_t *at, uint64_t size)
{
    for (const uint8_t *end = at + size; at < end;) {
        uint64_t start = 16 * number_at(at, 4), copied = 16 * number_at(at + 4, 2);
        put(d, start, at + 8, copied);
        put(d, start + copied, NULL, 16 * number_at(at + 6, 2));
        at += 8 + copied;
    }
}

static void read_chunk(decoder *d, const uint8_t *chunk)
{
    uint64_t levels_size = 12 * number_at(chunk + 2, 2), plain_size = number_at(chunk + 8, 4), used = 0;
    const uint8_t *plain = chunk + 16 + levels_size, *frame = plain + plain_size,
                  *end = frame + number_at(chunk + 12, 4);
    if (chunk[0] == 0) {
        read_pieces(d, d->gpu_form ? plain : d->inflated,
                    d->gpu_form ? plain_size : inflate(&frame, end, d->inflated, INFLATED_SIZE));
        return;
    }
    d->in = (input){.plain = plain};
    for (int kind = 0; !d->gpu_form && kind < KINDS; kind++) {
        d->in.symbols[kind] = d->inflated + used;
        used += inflate(&frame, end, d->inflated + used, INFLATED_SIZE - used);
    }
    d->features = chunk[1];
    d->leaf_count = (uint32_t)number_at(chunk + 6, 2);
    d->next_leaf = d->orphan_count = 0;
    memcpy(d->levels, chunk + 16, levels_size);
    for (uint32_t node = 0; node < number_at(chunk + 4, 2); node++)
        read_node(d, node);
    CHECK(d->next_leaf == d->leaf_count && frame == end);
}

static uint32_t checksum(const uint8_t *bytes, uint64_t size)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < size / 4; i++) {
        uint32_t x = ((uint32_t)number_at(bytes + 4 * (size_t)i, 4) + (i + 1) * 0x9E3779B1) * 0x85EBCA77;
        x = (x ^ x >> 15) * 0xC2B2AE3D;
        sum += x ^ x >> 16;
    }
    return sum;
}

rk_buffer read_compressed(const void *data, uint64_t size)
{
    const uint8_t *bytes = data;
    CHECK(number_at(bytes + 32, 8) == size && checksum(bytes, 60) == number_at(bytes + 60, 4));
    decoder *d = calloc(1, sizeof *d);
    CHECK(d);
    d->gpu_form = number_at(bytes + 22, 2) == 2;
    d->out_size = number_at(bytes + 40, 8);
    d->out = calloc(d->out_size, 1);
    d->written = calloc(d->out_size, 1);
    CHECK(d->out && d->written && d->out_size <= 256 * size);
    uint64_t count = number_at(bytes + 48, 4), start = (64 + 8 * count + 15) / 16 * 16;
    for (const uint8_t *entry = bytes + 64; count--; entry += 8) {
        uint64_t end = 16 * number_at(entry, 4);
        CHECK(checksum(bytes + start, end - start) == number_at(entry + 4, 4));
        read_chunk(d, bytes + start);
        start = end;
    }
    CHECK(start == size && !memchr(d->written, 0, d->out_size));
    rk_buffer out = {d->out, d->out_size};
    free(d->written);
    free(d);
    return out;
}
