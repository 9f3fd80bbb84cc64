/* A query's inputs where the caller keeps them, with any strides and number types, and how to pack a run of
 * them into the arrays that the library takes. C and CUDA share this, so both pack the same bits. */
#ifndef PYTHON_COLUMNS_H
#define PYTHON_COLUMNS_H

#include "base/compiler.h"

typedef enum number_type { FLOAT32, FLOAT64, INT32, INT64, UINT8, UINT32, BOOL, NUMBER_TYPES } number_type;

enum { MAX_AXES = 16 }; /* once those that run on into each other are merged */

/* Rays have the first five, and a region's corners or a sphere's centre and radius are the first two. */
enum { ORIGINS, DIRECTIONS, TMIN, TMAX, POSES, IGNORED, RADII, MASKS, COLUMN_COUNT };

/* One input: `width` numbers, or rows of them, for each item. Strides are in bytes, and 0 where it is
 * broadcast. */
typedef struct column {
    uint32_t width; /* 0 if the input was not given */
    number_type type, packed_type;
    const char *data; /* NULL: `constant` for every item */
    double constant;
    int64_t strides[MAX_AXES], row_stride, number_stride;
    uint64_t packed_at, packed_stride; /* in the staging memory */
} column;

typedef struct column_set {
    uint32_t axis_count; /* at least 1 */
    uint64_t sizes[MAX_AXES];
    column columns[COLUMN_COUNT];
} column_set;

/* Items [first, first + count) of a set, and where they are packed. */
typedef struct pack_launch {
    column_set set;
    uint64_t first, count;
    char *staging;
} pack_launch;

/* Flags of 0, 1 or 255 for a bad item, which become 0 or 1. */
typedef struct flags_launch {
    uint8_t *flags;
    uint64_t count;
} flags_launch;

RK_SHARED uint32_t number_size(number_type type)
{
    return type == FLOAT64 || type == INT64 ? 8 : type == UINT8 || type == BOOL ? 1 : 4;
}

RK_SHARED double load_number(number_type type, const char *at)
{
    if (type == FLOAT32)
        return *(const float *)at;
    if (type == FLOAT64)
        return *(const double *)at;
    if (type == INT64)
        return (double)*(const int64_t *)at;
    if (type == INT32)
        return *(const int32_t *)at;
    return type == UINT32 ? *(const uint32_t *)at : *(const uint8_t *)at;
}

/* Integers wrap, so that -1 becomes RK_NONE. */
RK_SHARED void store_number(number_type type, char *at, double value)
{
    int64_t whole = type > FLOAT64 && fabs(value) < 0x1p63 ? (int64_t)value : -1;
    if (type == FLOAT32)
        *(float *)at = (float)value;
    else if (type == FLOAT64)
        *(double *)at = value;
    else if (type == UINT32)
        *(uint32_t *)at = (uint32_t)whole;
    else
        *(uint8_t *)at = (uint8_t)whole;
}

/* Radii are packed as float32. Rounding down would put a surface on the boundary out of reach. */
RK_SHARED float round_radius_up(double radius)
{
    float narrow = (float)radius;
    return narrow < radius ? nextafterf(narrow, INFINITY) : narrow;
}

/* `offset` is an item's, from locate_item. */
RK_SHARED double read_number(const column *from, int64_t offset, uint32_t number)
{
    return from->data ? load_number(from->type, from->data + offset + number * from->number_stride)
                      : from->constant;
}

/* The offset of an item in each of the first `count` columns. Returns its place along the last axis. */
RK_SHARED uint64_t locate_item(const column_set *set, uint64_t item, int count, int64_t *offsets)
{
    uint64_t along_last = 0;
    for (int c = 0; c < count; c++)
        offsets[c] = 0;
    for (uint32_t axis = set->axis_count; axis--;) {
        uint64_t outer = axis ? item / set->sizes[axis] : 0, place = item - outer * set->sizes[axis];
        for (int c = 0; c < count; c++)
            offsets[c] += (int64_t)place * set->columns[c].strides[axis];
        along_last = axis + 1 == set->axis_count ? place : along_last;
        item = outer;
    }
    return along_last;
}

typedef struct sensor_pose {
    double rows[3][4];
} sensor_pose;

RK_SHARED sensor_pose read_pose(const column *poses, int64_t offset)
{
    sensor_pose pose;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            pose.rows[r][c] = read_number(poses, offset + r * poses->row_stride, c);
    return pose;
}

/* `ray` is laid out as an rk_ray64. */
RK_SHARED void apply_pose(const sensor_pose *pose, double ray[8])
{
    double origin[3] = {ray[0], ray[1], ray[2]}, direction[3] = {ray[4], ray[5], ray[6]};
    for (int r = 0; r < 3; r++) {
        const double *row = pose->rows[r];
        ray[r] = row[0] * origin[0] + row[1] * origin[1] + row[2] * origin[2] + row[3];
        ray[4 + r] = row[0] * direction[0] + row[1] * direction[1] + row[2] * direction[2];
    }
}

#endif
