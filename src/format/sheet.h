/* Whether a scene is a sheet, and which way up, is found by sending lines through it at fixed places. */
#ifndef RK_FORMAT_SHEET_H
#define RK_FORMAT_SHEET_H

#include "format/sweep.h"
#include "raykiln/points.h"

enum { RK_PROBES = 32, RK_LEAST_SHEET_PROBES = 4 };

/* For each axis: the lines that meet the scene; those that come out on its other side; and of those, how many
 * more come out in front than behind. */
typedef struct rk_probe_counts {
    int32_t met[3], through[3], facing[3];
} rk_probe_counts;

/* Wider than the bounds, so that no probe starts in a flat scene's plane. */
RK_SHARED float rk_probed_extent(const rk_accel *root, int axis)
{
    const rk_box *bounds = &root->bounds;
    return bounds->max[axis] - bounds->min[axis] + (rk_box_pad(bounds) * 0x1p13f + root->reach * 0x1p-18f);
}

/* Adds one probe to the counts. The places are Roberts' low-discrepancy sequence. */
RK_SHARED void rk_probe_scene(const rk_accel *root, uint32_t mask, uint32_t probe, rk_count_crossings count,
                              rk_probe_counts *counts)
{
    const uint32_t steps[3] = {0xD1B54A33, 0xABC98389, 0x8CB92BA7};
    float point[3];
    for (int a = 0; a < 3; a++) {
        float part = (float)(((probe + 1) * steps[a] + 0x80000000u) >> 8) * 0x1p-24f - 0.5f;
        point[a] = (root->bounds.min[a] + root->bounds.max[a]) / 2 + part * rk_probed_extent(root, a);
    }
    rk_star_source source = rk_make_star_source(root, point, mask);
    rk_sweep sweep;
    rk_sweep_plan everything = {RK_ALL_STAR_RAYS, true, true};
    rk_start_sweep(&sweep, &source, everything);
    rk_tally sum = rk_empty_tally();
    for (const rk_swept *swept; (swept = rk_sweep_next(&sweep, count));)
        rk_add_tally(&sum, swept->tally);
    for (int a = 0; a < 3; a++) {
        int32_t net = sum.winding[a] - sum.winding[a + 3];
        counts->met[a] += sum.nearest[a] != 0;
        counts->through[a] += net & 1;
        counts->facing[a] += net > 0 ? net & 1 : -(net & 1);
    }
}

/* A scene is a sheet if, by area, most lines that meet it come out on its other side, and along
 * some axis most do so the same way. */
RK_SHARED uint32_t rk_interior_of(const rk_accel *root, const rk_probe_counts *counts)
{
    double met = 0, through = 0, most = 0;
    uint32_t interior = RK_INTERIOR_ENCLOSED;
    for (int a = 0; a < 3; a++) {
        double area = (double)rk_probed_extent(root, (a + 1) % 3) * rk_probed_extent(root, (a + 2) % 3);
        int32_t lines = RK_MAX(counts->facing[a], -counts->facing[a]);
        met += area * counts->met[a];
        through += area * counts->through[a];
        if (lines >= RK_LEAST_SHEET_PROBES && 2 * lines > counts->met[a] && area * lines > most) {
            most = area * lines;
            interior = RK_INTERIOR_BELOW_X + (uint32_t)a + (counts->facing[a] < 0 ? 3 : 0);
        }
    }
    return 2 * through > met ? interior : (uint32_t)RK_INTERIOR_ENCLOSED;
}

#endif
