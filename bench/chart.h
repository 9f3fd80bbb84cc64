/* The headline ratios as a picture. */
#ifndef BENCH_CHART_H
#define BENCH_CHART_H

#include <stdio.h>

#include "report.h"

/* An SVG file with a line for each headline that the report has, at its first thread count. Closes it. */
void chart_write(const report *r, const char *caption, FILE *file);

#endif
