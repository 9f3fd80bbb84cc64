/* Points and directions in the world. */
#ifndef CLI_VECTOR_H
#define CLI_VECTOR_H

#include <math.h>

typedef struct {
    double at[3];
} vector;

static inline vector vector_of(const double xyz[3])
{
    return (vector){{xyz[0], xyz[1], xyz[2]}};
}

static inline vector widened(const float xyz[3])
{
    return (vector){{xyz[0], xyz[1], xyz[2]}};
}

static inline vector scaled(vector a, double factor)
{
    return (vector){{a.at[0] * factor, a.at[1] * factor, a.at[2] * factor}};
}

/* start + distance * direction */
static inline vector moved(vector start, vector direction, double distance)
{
    return (vector){{start.at[0] + distance * direction.at[0], start.at[1] + distance * direction.at[1],
                     start.at[2] + distance * direction.at[2]}};
}

static inline vector from_to(vector start, vector end)
{
    return moved(end, start, -1);
}

static inline double dot(vector a, vector b)
{
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static inline vector cross(vector a, vector b)
{
    return (vector){{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
                     a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

static inline double length_of(vector a)
{
    return sqrt(dot(a, a));
}

static inline vector unit(vector a)
{
    return scaled(a, 1 / length_of(a));
}

#endif
