/* Where a scene's triangles are, as far as its trees' boxes tell. */
#ifndef CLI_SURVEY_H
#define CLI_SURVEY_H

#include "cli/command.h"
#include "cli/vector.h"
#include "import/list.h"

typedef struct {
    vector centre, half; /* half its size on each axis */
    double triangles;    /* about how many it holds */
} region;

enum { SURVEY_POINTS = 1024 };

typedef struct {
    list regions;                 /* which cover everything; empty if the scene is */
    vector points[SURVEY_POINTS]; /* as dense as the triangles are */
    region bounds;
    region core; /* holds most of the points, and so leaves out a backdrop or a stray triangle */
    vector median;
} survey;

/* Replaces the bounds, which the library pads, by those of the meshes' boxes in the world. */
rk_status tighten_bounds(const session *self, rk_scene_info *scene);

/* The caller frees the regions, after a failure too. */
rk_status survey_scene(const session *self, survey *out);

#endif
