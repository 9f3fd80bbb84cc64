/* Items are packed in runs along the last axis, a column at a time, so that each loop has one pair of types.
 */
#include "pack.h"

enum { LONGEST_RUN = 256 }; /* so that a run stays in the first cache from one column to the next */

typedef struct {
    const char *from;
    char *to;
    int64_t from_stride, number_stride;
    uint64_t to_stride, count;
} run;

RK_INLINE void copy_run(run numbers, number_type type, number_type packed_type, uint32_t width)
{
    for (; numbers.count--; numbers.from += numbers.from_stride, numbers.to += numbers.to_stride)
        RK_UNROLLED_FOR (uint32_t n = 0; n < width; n++)
            store_number(packed_type, numbers.to + n * number_size(packed_type),
                         load_number(type, numbers.from + n * numbers.number_stride));
}

RK_INLINE void copy_reals(run numbers, number_type type, number_type packed_type, uint32_t width)
{
    if (width == 3 && type == packed_type && numbers.number_stride == number_size(type))
        for (; numbers.count--; numbers.from += numbers.from_stride, numbers.to += numbers.to_stride)
            memcpy(numbers.to, numbers.from, 3 * number_size(type));
    else if (width == 3)
        copy_run(numbers, type, packed_type, 3);
    else
        copy_run(numbers, type, packed_type, 1);
}

static void pack_run(const column *from, run numbers)
{
    number_type type = from->type, packed_type = from->packed_type;
    if (type == FLOAT32 && packed_type == FLOAT32)
        copy_reals(numbers, FLOAT32, FLOAT32, from->width);
    else if (type == FLOAT64 && packed_type == FLOAT32)
        copy_reals(numbers, FLOAT64, FLOAT32, from->width);
    else if (type == FLOAT64 && packed_type == FLOAT64)
        copy_reals(numbers, FLOAT64, FLOAT64, from->width);
    else
        copy_run(numbers, type, packed_type, from->width);
}

static void radius_run(run radii, number_type type)
{
    for (; radii.count--; radii.from += radii.from_stride, radii.to += radii.to_stride)
        *(float *)radii.to = round_radius_up(load_number(type, radii.from));
}

RK_INLINE void pose_run(const column *poses, int64_t offset, run rays, number_type type)
{
    sensor_pose pose = read_pose(poses, offset);
    for (uint64_t i = 0; i < rays.count; i++, rays.to += rays.to_stride) {
        if (rays.from_stride)
            pose = read_pose(poses, offset + (int64_t)i * rays.from_stride);
        double ray[8];
        RK_UNROLLED_FOR (int n = 0; n < 8; n++)
            ray[n] = load_number(type, rays.to + n * number_size(type));
        apply_pose(&pose, ray);
        RK_UNROLLED_FOR (int n = 0; n < 8; n++)
            store_number(type, rays.to + n * number_size(type), ray[n]);
    }
}

RK_INLINE void ray_run(const column *columns, const int64_t *offsets, uint32_t axis, run rays,
                       number_type type)
{
    const char *origin = columns[ORIGINS].data + offsets[ORIGINS];
    const char *direction = columns[DIRECTIONS].data + offsets[DIRECTIONS];
    int64_t origin_stride = columns[ORIGINS].strides[axis],
            direction_stride = columns[DIRECTIONS].strides[axis];
    float tmin = (float)columns[TMIN].constant, tmax = (float)columns[TMAX].constant;
    for (float *to = (float *)rays.to; rays.count--;
         to += 8, origin += origin_stride, direction += direction_stride) {
        RK_UNROLLED_FOR (uint32_t n = 0; n < 3; n++) {
            to[n] = (float)load_number(type, origin + n * number_size(type));
            to[4 + n] = (float)load_number(type, direction + n * number_size(type));
        }
        to[3] = tmin;
        to[7] = tmax;
    }
}

/* Rows of one real type, with one range for all, become float32 rays in a single pass. */
static bool has_usual_rays(const column *columns)
{
    number_type type = columns[ORIGINS].type;
    return columns[TMIN].width && !columns[TMIN].data && !columns[TMAX].data && type <= FLOAT64 &&
           columns[DIRECTIONS].type == type && columns[ORIGINS].packed_type == FLOAT32 &&
           columns[ORIGINS].number_stride == number_size(type) &&
           columns[DIRECTIONS].number_stride == number_size(type);
}

void pack_items(const column_set *set, uint64_t first, uint64_t count, char *staging)
{
    uint32_t last = set->axis_count - 1;
    bool usual = has_usual_rays(set->columns);
    for (uint64_t done = 0, length; done < count; done += length) {
        int64_t offsets[COLUMN_COUNT];
        uint64_t left_in_row = set->sizes[last] - locate_item(set, first + done, COLUMN_COUNT, offsets);
        length = RK_MIN(RK_MIN(left_in_row, count - done), LONGEST_RUN);
        run rays = {.to = staging + done * set->columns[ORIGINS].packed_stride, .count = length};
        if (usual && set->columns[ORIGINS].type == FLOAT32)
            ray_run(set->columns, offsets, last, rays, FLOAT32);
        else if (usual)
            ray_run(set->columns, offsets, last, rays, FLOAT64);
        for (int c = usual ? POSES : 0; c < COLUMN_COUNT; c++) {
            const column *from = &set->columns[c];
            if (!from->width)
                continue;
            run numbers = {.from = from->data ? from->data + offsets[c] : (const char *)&from->constant,
                           .to = staging + from->packed_at + done * from->packed_stride,
                           .from_stride = from->strides[last],
                           .number_stride = from->number_stride,
                           .to_stride = from->packed_stride,
                           .count = length};
            if (c == RADII)
                radius_run(numbers, from->type);
            else if (c != POSES)
                pack_run(from, numbers);
            else if (from->packed_type == FLOAT32)
                pose_run(from, offsets[c], numbers, FLOAT32);
            else
                pose_run(from, offsets[c], numbers, FLOAT64);
        }
    }
}
