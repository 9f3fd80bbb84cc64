#include "reader_codes.h"

#include <string.h>

uint32_t bits(input *in, uint32_t count)
{
    uint32_t value = 0;
    for (uint32_t i = 0; i < count; i++, in->bit++)
        value |= (uint32_t)(in->plain[in->bit / 8] >> in->bit % 8 & 1) << i;
    return value;
}

uint32_t symbol(input *in, int kind)
{
    static const uint32_t widths[KINDS] = {6, 8, 8, 8, 8, 5, 6, 5, 8, 5, 5, 5, 5, 5};
    return in->symbols[kind] ? *in->symbols[kind]++ : bits(in, widths[kind]);
}

uint32_t signed_of(uint32_t number)
{
    return number % 2 ? ~(number / 2) : number / 2;
}

void run(input *in, int kind, uint32_t count, uint32_t *symbols)
{
    for (uint32_t i = 0; i < count; i++)
        symbols[i] = symbol(in, kind);
}

uint32_t integer(input *in, uint32_t s)
{
    return signed_of(s == 0 ? 0 : s == 31 ? bits(in, 32) : (1u << (s - 1)) + bits(in, s - 1));
}

uint32_t coordinate(input *in, uint32_t s, uint32_t *distance)
{
    static const uint32_t nearest[] = {2, 6, 22, 150}, counts[] = {2, 4, 7, 11};
    *distance = s >= 28 ? nearest[s - 28] + bits(in, counts[s - 28]) : 1;
    if (s >= 28)
        return 0;
    return signed_of(s <= 3 ? bits(in, 2 * s) : s <= 25 ? (4u << s) + bits(in, s + 2) : bits(in, 2 * s - 22));
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t power(int64_t exponent)
{
    return (exponent + 127) << 23;
}

static int64_t magnitude(int64_t number)
{
    return greatest(number, -number);
}

int64_t number_of(uint32_t pattern)
{
    return pattern >> 31 ? -(int64_t)(pattern & INT32_MAX) : pattern;
}

static int64_t exponent(int64_t number)
{
    return (magnitude(number) >> 23) - 127;
}

static int64_t finest(int64_t number)
{
    return greatest(exponent(number) - 29, -97);
}

static int64_t fix(int64_t x, int64_t k)
{
    int64_t m = magnitude(x) % (1 << 23) + (exponent(x) > -127 ? 1 << 23 : 0);
    CHECK(k >= finest(x));
    return (x < 0 ? -64 * m : 64 * m) >> least(k - exponent(x) + 29, 31);
}

static int64_t unfix(int64_t n, int64_t k)
{
    int64_t m = magnitude(n);
    if (m == 0)
        return 0;
    for (; m >= 1 << 24; k++)
        m /= 2;
    for (; m < 1 << 23; k--)
        m *= 2;
    return (n < 0 ? -1 : 1) * (power(k + 23) + m - (1 << 23));
}

box no_box(void)
{
    return (box){{{power(128), power(128)}, {power(128), power(128)}, {power(128), power(128)}}};
}

void grow_box(box *all, const box *other)
{
    for (int a = 0; a < 3; a++)
        for (int side = 0; side < 2; side++)
            all->face[a][side] = least(all->face[a][side], other->face[a][side]);
}

typedef struct {
    uint32_t origin[3], cells;
    uint8_t q[3][2][8];
    int64_t pad, reach[3];
} grid;

static void fit_frame(grid *g, box all)
{
    if (all.face[0][0] == power(128))
        all = (box){{{0}}};
    int64_t extent[3];
    g->pad = power(-44);
    for (int a = 0; a < 3; a++) {
        g->reach[a] = greatest(magnitude(all.face[a][0]), magnitude(all.face[a][1]));
        int64_t k = finest(g->reach[a]);
        extent[a] = unfix(-fix(all.face[a][0], k) - fix(all.face[a][1], k), k);
        g->pad = greatest(g->pad, extent[a] - (19 << 23));
    }
    for (int a = 0; a < 3; a++) {
        int64_t k = greatest(greatest(exponent(extent[a]) - 16, exponent(g->pad) - 14),
                             exponent(g->reach[a] + 65536) - 23);
        int64_t first = fix(all.face[a][0], k), width = -fix(all.face[a][1], k) - first,
                p = fix(g->pad, k - 12);
        int64_t gap = (p + p / 4096 + 3 * width / 8) / 4096 + 1, span = 4096 * (width + gap) + p;
        int64_t origin = unfix(first - gap, k);
        g->origin[a] = (uint32_t)(origin < 0 ? (1LL << 31) - origin : origin);
        g->cells += (uint32_t)((unfix(span + span / 256 + span / 4096, k - 20) >> 21) + 1) << 10 * a;
    }
}

static int64_t cell_of(const grid *g, int a)
{
    return least(greatest(g->cells >> 10 * a & 1023, 176), 752) << 21;
}

static void correct_frame(input *in, grid *g)
{
    uint32_t symbols[3][2];
    run(in, FRAME, 6, (uint32_t *)symbols);
    for (int a = 0; a < 3; a++) {
        g->origin[a] += integer(in, symbols[a][0]);
        g->cells += integer(in, symbols[a][1]) << 10 * a;
    }
    int64_t largest = greatest(cell_of(g, 0), greatest(cell_of(g, 1), cell_of(g, 2)));
    g->pad = least(g->pad, greatest(largest - (11 << 23), power(-44)));
}

typedef struct {
    int64_t size, k, lift, base, start;
} ruler;

static ruler ruler_of(const grid *g, int a, int side)
{
    int64_t cell = cell_of(g, a), origin = number_of(g->origin[a]), tick = exponent(cell) - 14;
    origin = magnitude(origin) > power(61) ? 0 : origin;
    ruler r = {.size = fix(cell, tick), .k = greatest(greatest(finest(g->reach[a]), finest(origin)), tick)};
    int64_t margin = fix(least(g->pad, cell + (7 << 23)), tick) + r.size / 62 + 1;
    r.lift = least(r.k - tick, 31);
    r.base = side ? -fix(origin, r.k) : fix(origin, r.k);
    r.start = side ? 255 * r.size - margin : -margin;
    return r;
}

static int64_t place(ruler r, int64_t face)
{
    return (int32_t)(uint32_t)((fix(face, r.k) - r.base) * (1LL << r.lift) + r.start);
}

static int64_t plane(const grid *g, int a, int side, int64_t face)
{
    ruler r = ruler_of(g, a, side);
    int64_t level = face == power(128) ? 255 : least(greatest(place(r, face), 0) / r.size, 255);
    return side ? 255 - level : level;
}

static int64_t correct_face(const grid *g, int a, int side, int64_t face)
{
    ruler r = ruler_of(g, a, side);
    int64_t edge = 255 * r.size;
    for (int slot = 0; slot < 8; slot++)
        edge = least(edge, r.size * (side ? 255 - g->q[a][1][slot] : g->q[a][0][slot]));
    if (edge <= place(r, face) && place(r, face) < edge + r.size)
        return face;
    return unfix(r.base + ((edge + r.size / (side ? 2 : 128) - r.start) >> r.lift), r.k);
}

static box correct_estimate(const grid *g, box all)
{
    for (int a = 0; a < 3; a++) {
        all.face[a][0] = correct_face(g, a, 0, all.face[a][0]);
        all.face[a][1] = least(correct_face(g, a, 1, all.face[a][1]), -all.face[a][0]);
        if (magnitude(all.face[a][0]) > power(60) || magnitude(all.face[a][1]) > power(60))
            return no_box();
    }
    return all;
}

box read_grid(input *in, bool corrected, const box slots[8], uint8_t *out)
{
    box all = no_box();
    for (int slot = 0; slot < 8; slot++)
        grow_box(&all, &slots[slot]);
    grid g = {.cells = 0};
    fit_frame(&g, all);
    uint32_t masks[3][2] = {{0}};
    if (corrected) {
        correct_frame(in, &g);
        run(in, MASK, 6, (uint32_t *)masks);
    }
    for (int a = 0; a < 3; a++)
        for (int side = 0; side < 2; side++) {
            uint32_t mask = masks[a][side];
            for (int slot = 0; slot < 8; slot++)
                g.q[a][side][slot] = (uint8_t)(plane(&g, a, side, slots[slot].face[a][side]) +
                                               (mask >> slot & 1 ? symbol(in, PLANE) : 0));
        }
    memcpy(out, &g, 64);
    return corrected && all.face[0][0] != power(128) ? correct_estimate(&g, all) : all;
}
