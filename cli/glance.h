/* A small picture, to judge a view by. */
#ifndef CLI_GLANCE_H
#define CLI_GLANCE_H

#include "cli/camera.h"
#include "cli/command.h"

enum { GLANCE_SIDE = 48, GLANCE_PIXELS = GLANCE_SIDE * GLANCE_SIDE };

/* Shares are of the whole picture. */
typedef struct {
    double covered;    /* the share that shows a surface */
    double back_faces; /* the share that shows the back of one */
    double outlines;   /* the share where one surface meets or hides another */
    double nearest, near, middle,
        farthest; /* depths: the least, the first decile, the median, the greatest */
} glance;

rk_status take_glance(const session *self, const camera *view, glance *out);

#endif
