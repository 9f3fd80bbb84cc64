/* Chooses a camera for a scene. */
#ifndef CLI_FRAMING_H
#define CLI_FRAMING_H

#include "cli/camera.h"
#include "cli/command.h"

enum { VIEW_AUTO, VIEW_OUTSIDE, VIEW_INSIDE };

/* NaN, in a vector's x too, stands for what is to be chosen. */
typedef struct {
    vector eye, target, up;
    double fov, aspect;
    uint32_t view;
} shot;

/* Fills in all that `wish` leaves open. */
rk_status frame_scene(const session *self, shot *wish);

camera camera_for(const shot *chosen);

#endif
