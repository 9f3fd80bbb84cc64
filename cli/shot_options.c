#include "cli/shot_options.h"

#include <stdio.h>

shot open_shot(void)
{
    return (shot){.eye = {{NAN}}, .target = {{NAN}}, .up = {{NAN}}, .fov = NAN};
}

void check_shot(const session *self, const shot *wish)
{
    if (wish->fov <= 0 || wish->fov >= 180)
        usage_error(self, "--fov takes degrees above 0 and below 180");
    if (length_of(wish->up) == 0)
        usage_error(self, "--up cannot be zero");
    if (length_of(from_to(wish->eye, wish->target)) == 0)
        usage_error(self, "--eye and --target cannot be the same point");
}

const char *as_up(const option_spec *spec, const char *value)
{
    const char *letter = value + (*value == '-' || *value == '+');
    int axis = (*letter | ' ') - 'x';
    if (axis < 0 || axis > 2 || letter[1])
        return as_vector(spec, value) ? "an axis such as z or -y, or three numbers" : NULL;
    vector up = {0};
    up.at[axis] = *value == '-' ? -1 : 1;
    *(vector *)spec->target = up;
    return NULL;
}

/* With digits enough to come back to the view, far from the origin too. */
static void print_point(const char *option, vector point, double distance)
{
    int digits = (int)fmin(17, 5 + fmax(0, log10(length_of(point) / distance)));
    printf(" --%s %.*g,%.*g,%.*g", option, digits, point.at[0], digits, point.at[1], digits, point.at[2]);
}

void print_shot(const shot *chosen)
{
    double distance = length_of(from_to(chosen->eye, chosen->target));
    printf("camera:");
    print_point("eye", chosen->eye, distance);
    print_point("target", chosen->target, distance);
    print_point("up", chosen->up, INFINITY);
    printf(" --fov %g\n", chosen->fov);
}
