#include "cli/camera.h"

camera aim_camera(vector eye, vector forward, vector up, double fov, double aspect)
{
    camera made = {
        .eye = eye, .forward = unit(forward), .up = unit(up), .half_height = tan(fov * M_PI / 360)};
    made.half_width = made.half_height * aspect;
    vector right = cross(made.forward, made.up);
    if (length_of(right) < 1e-9)
        right = cross(made.forward, fabs(made.up.at[2]) < 0.5 ? (vector){{0, 0, -1}} : (vector){{0, 1, 0}});
    made.right = unit(right);
    made.above = cross(made.right, made.forward);
    return made;
}
