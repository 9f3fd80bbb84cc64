#include "reader_codes.h"

#include <math.h>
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

uint32_t integer(input *in, int kind)
{
    uint32_t s = symbol(in, kind);
    return signed_of(s == 0 ? 0 : s == 31 ? bits(in, 32) : (1u << (s - 1)) + bits(in, s - 1));
}

uint32_t coordinate(input *in, int kind, uint32_t *distance)
{
    static const uint32_t least[] = {2, 6, 22, 150}, counts[] = {2, 4, 7, 11};
    uint32_t s = symbol(in, kind);
    *distance = s >= 28 ? least[s - 28] + bits(in, counts[s - 28]) : 1;
    if (s >= 28)
        return 0;
    return signed_of(s <= 3 ? bits(in, 2 * s) : s <= 25 ? (4u << s) + bits(in, s + 2) : bits(in, 2 * s - 22));
}

rk_box no_box(void)
{
    return (rk_box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

void grow_box(rk_box *box, const rk_box *other)
{
    for (int a = 0; a < 3; a++) {
        box->min[a] = fminf(box->min[a], other->min[a]);
        box->max[a] = fmaxf(box->max[a], other->max[a]);
    }
}

typedef union {
    float value;
    uint32_t bits;
} word;

typedef struct {
    word origin[3];
    uint32_t cells;
    uint8_t q[3][2][8];
} grid;

static float cell_of(const grid *g, int a)
{
    return (word){.bits = (g->cells >> 10 * a & 1023) << 21}.value;
}

static float margin_of(const grid *g, int a, float pad)
{
    return pad * (1 / cell_of(g, a)) + 1 / 60.0f;
}

/* fmaxf passes over a NaN. */
static int plane(const grid *g, int a, float pad, int side, float position)
{
    float cells = (position - g->origin[a].value) * (1 / cell_of(g, a)), margin = margin_of(g, a, pad);
    return side ? (int)fminf(fmaxf(cells + margin, -1), 254) + 1 : (int)fminf(fmaxf(cells - margin, 0), 255);
}

/* Returns the pad. */
static float fit_frame(grid *g, rk_box all)
{
    if (all.min[0] > all.max[0])
        all = (rk_box){{0}, {0}};
    float pad = 0x1p-44f;
    for (int a = 0; a < 3; a++)
        pad = fmaxf(pad, (all.max[a] - all.min[a]) * 0x1p-19f);
    for (int a = 0; a < 3; a++) {
        float gap = pad + (all.max[a] - all.min[a] + 2 * pad) * 0x1p-13f, origin = all.min[a] - gap;
        g->origin[a].value = origin = all.min[a] - origin < gap ? nextafterf(origin, -INFINITY) : origin;
        word cell = {(all.max[a] - origin + pad) * (1 / 254.9f)};
        g->cells += (cell.bits + 0x1FFFFF) >> 21 << 10 * a;
    }
    return pad;
}

/* Returns the new pad. */
static float correct_frame(input *in, grid *g, float pad)
{
    for (int a = 0; a < 3; a++) {
        g->origin[a].bits += integer(in, FRAME);
        g->cells += integer(in, FRAME) << 10 * a;
    }
    word largest = {0};
    for (int a = 0; a < 3; a++) {
        word cell = {cell_of(g, a)};
        largest = cell.bits > largest.bits ? cell : largest;
    }
    return fmaxf(fminf(pad, largest.value * (255 * 0x1p-19f)), 0x1p-44f);
}

static rk_box correct_estimate(const grid *g, float pad, rk_box all)
{
    for (int a = 0; a < 3; a++) {
        float origin = g->origin[a].value, cell = cell_of(g, a), margin = margin_of(g, a, pad);
        int least = 255, greatest = 0;
        for (int slot = 0; slot < 8; slot++) {
            least = g->q[a][0][slot] < least ? g->q[a][0][slot] : least;
            greatest = g->q[a][1][slot] > greatest ? g->q[a][1][slot] : greatest;
        }
        if (all.min[a] < origin || plane(g, a, pad, 0, all.min[a]) != least)
            all.min[a] = origin + ((float)least + margin + 0x1p-7f) * cell;
        if (all.max[a] > origin + 255 * cell || plane(g, a, pad, 1, all.max[a]) != greatest)
            all.max[a] = origin + ((float)greatest - margin - 0.5f) * cell;
        if (all.max[a] < all.min[a])
            all.max[a] = all.min[a];
        if (!(fabsf(all.min[a]) <= 0x1p60f && fabsf(all.max[a]) <= 0x1p60f))
            return no_box();
    }
    return all;
}

rk_box read_grid(input *in, bool corrected, const rk_box slots[8], uint8_t *out)
{
    rk_box all = no_box();
    for (int slot = 0; slot < 8; slot++)
        grow_box(&all, &slots[slot]);
    grid g = {.cells = 0};
    float pad = fit_frame(&g, all);
    if (corrected)
        pad = correct_frame(in, &g, pad);
    for (int a = 0; a < 3; a++)
        for (int side = 0; side < 2; side++) {
            uint32_t mask = corrected ? symbol(in, MASK) : 0;
            for (int slot = 0; slot < 8; slot++)
                g.q[a][side][slot] =
                    (uint8_t)(plane(&g, a, pad, side, side ? slots[slot].max[a] : slots[slot].min[a]) +
                              (mask >> slot & 1 ? symbol(in, PLANE) : 0));
        }
    memcpy(out, &g, sizeof g);
    return corrected ? correct_estimate(&g, pad, all) : all;
}
