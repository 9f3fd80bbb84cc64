#include "chart.h"

#include <errno.h>

static const struct {
    const char *label, *title, *column;
} headlines[] = {
    {"Primary rays", "Batches,", "primary"},
    {"Shadow rays", "Batches,", "shadow"},
    {"Incoherent rays", "Batches,", "incoherent"},
    {"Incoherent occlusion", "Batches,", "occlusion"},
    {"Instanced, primary", "Instanced batches,", "primary"},
    {"Instanced, incoherent", "Instanced batches,", "incoherent"},
    {"Both on AVX2, incoherent", "Both held to AVX2,", "incoherent"},
    {"16 rays a call, incoherent", "16 rays a call,", "incoherent"},
    {"One ray a call, incoherent", "One ray a call,", "incoherent"},
    {"Closest points, random", "Closest points, ", "random"},
    {"Fast build against low", "Builds,", "fast / low"},
    {"Default build against medium", "Builds,", "default / medium"},
    {"Best build against high", "Builds,", "best / high"},
    {"Refit", "Updates of the largest mesh,", "refit"},
    {"Verified open against a build", "Start-up,", "verified open / low-quality build"},
    {"Less memory", "Memory", "default"},
};

enum { WIDTH = 760, LEFT = 220, RIGHT = 690, TOP = 52, LINE = 24, FOOT = 30, MAX_SCENES = 256 };

/* Middle tones, which stand out on white and on black. */
#define INK "#727c87"
#define GAIN "#2b8fd6"
#define LOSS "#e0662c"

typedef struct {
    const char *label;
    size_t count;
    double ratios[MAX_SCENES];
} line;

typedef struct {
    FILE *file;
    int lowest, highest; /* powers of two at the ends of the axis */
} canvas;

static double x_of(const canvas *c, double ratio)
{
    return LEFT + (RIGHT - LEFT) * (log2(ratio) - c->lowest) / (c->highest - c->lowest);
}

static void draw_axis(const canvas *c, int bottom)
{
    for (int power = c->lowest; power <= c->highest; power++) {
        double x = x_of(c, ldexp(1, power));
        fprintf(c->file, "<path d='M%.1f %dV%d' stroke='" INK "' opacity='%g'/>\n", x, TOP, bottom,
                power ? 0.25 : 1);
        fprintf(c->file, "<text x='%.1f' y='%d' text-anchor='middle'>%s%gx</text>\n", x, bottom + 18,
                power < 0 ? "1/" : "", ldexp(1, abs(power)));
    }
}

static void draw_line(const canvas *c, const line *l, int y)
{
    double logs = 0;
    for (size_t i = 0; i < l->count; i++)
        logs += log(l->ratios[i]);
    double mean = exp(logs / (double)l->count), from = x_of(c, 1), to = x_of(c, mean);
    const char *colour = mean < 1 ? LOSS : GAIN;
    fprintf(c->file, "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", LEFT - 12, y + 5, l->label);
    fprintf(c->file, "<path d='M%.1f %dH%.1f' stroke='%s' stroke-width='16' opacity='0.4'/>\n", from, y, to,
            colour);
    for (size_t i = 0; i < l->count; i++)
        fprintf(c->file, "<circle cx='%.1f' cy='%d' r='2.5' fill='%s'/>\n", x_of(c, l->ratios[i]), y,
                l->ratios[i] < 1 ? LOSS : GAIN);
    fprintf(c->file, "<text x='%d' y='%d' text-anchor='end' font-weight='bold' fill='%s'>%.*fx</text>\n",
            WIDTH - 8, y + 5, colour, mean < 10 ? 2 : 0, mean);
}

void chart_write(const report *r, const char *caption, FILE *file)
{
    line lines[RK_COUNT_OF(headlines)];
    canvas c = {file, -1, 2};
    int count = 0;
    for (size_t i = 0; i < RK_COUNT_OF(headlines); i++) {
        line *l = &lines[count];
        l->label = headlines[i].label;
        l->count = report_ratios(r, headlines[i].title, headlines[i].column, l->ratios, MAX_SCENES);
        for (size_t scene = 0; scene < l->count; scene++) {
            c.lowest = RK_MIN(c.lowest, (int)floor(log2(l->ratios[scene])));
            c.highest = RK_MAX(c.highest, (int)ceil(log2(l->ratios[scene])));
        }
        count += l->count > 0;
    }
    int bottom = TOP + count * LINE;
    fprintf(c.file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13' fill='" INK "'>\n"
            "<text x='8' y='20' font-size='16' font-weight='bold'>%s</text>\n"
            "<text x='8' y='40'>A dot for each scene, and a bar to their geometric mean.</text>\n",
            WIDTH, bottom + FOOT, WIDTH, bottom + FOOT, caption);
    draw_axis(&c, bottom);
    for (int i = 0; i < count; i++)
        draw_line(&c, &lines[i], TOP + i * LINE + LINE / 2);
    if (fputs("</svg>\n", c.file) < 0 || fclose(c.file) != 0)
        die("the chart: %s", strerror(errno));
}
