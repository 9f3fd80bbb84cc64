/* Draws a scene. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "cli/camera.h"
#include "cli/command.h"

enum { MODE_SHADED, MODE_NORMALS, MODE_DEPTH, MODE_IDS, MODE_COST };

typedef struct {
    uint32_t mode, width, height, samples;
    camera view;
    uint8_t *pixels; /* rows of red, green and blue, from the top */

    /* Set by draw_picture. */
    uint64_t ray_count;
    double scale[2]; /* the depths or costs at the two ends of the colours */
} picture;

/* The pixels are the same for any thread count. */
rk_status draw_picture(const session *self, picture *image);

#endif
