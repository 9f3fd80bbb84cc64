/* Vectors of 4 and 8 lanes, and boxes held in one: (-min, 0, max, 0). */
#ifndef RK_BUILD_VECTOR_H
#define RK_BUILD_VECTOR_H

#include "build/mesh.h"

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

typedef float float4 __attribute__((vector_size(16)));
typedef float float8 __attribute__((vector_size(32)));
typedef int32_t int4 __attribute__((vector_size(16)));
typedef int32_t int8 __attribute__((vector_size(32)));
typedef uint32_t uint4 __attribute__((vector_size(16)));
typedef uint32_t uint8 __attribute__((vector_size(32)));
typedef double double4 __attribute__((vector_size(32)));
typedef uint64_t long4 __attribute__((vector_size(32)));
typedef uint16_t short8 __attribute__((vector_size(16)));
typedef float8 vector_box;

#define SHUFFLE __builtin_shufflevector
#define LANE_NUMBERS ((int8){0, 1, 2, 3, 4, 5, 6, 7})

/* Without 8-lane registers, compilers shuffle such vectors a lane at a time. */
typedef union {
    float8 whole;
    float4 halves[2];
} split_vector;

RK_INLINE float4 low_half(float8 v)
{
#ifdef __AVX2__
    return _mm256_castps256_ps128(v);
#else
    return (split_vector){.whole = v}.halves[0];
#endif
}

RK_INLINE float4 high_half(float8 v)
{
#ifdef __AVX2__
    return _mm256_extractf128_ps(v, 1);
#else
    return (split_vector){.whole = v}.halves[1];
#endif
}

RK_INLINE float8 join_halves(float4 low, float4 high)
{
#ifdef __AVX2__
    return _mm256_set_m128(high, low);
#else
    return (split_vector){.halves = {low, high}}.whole;
#endif
}

RK_INLINE float8 splat(float value)
{
    return (float8){value, value, value, value, value, value, value, value};
}

RK_INLINE int8 splat_int(int32_t value)
{
    return (int8){0} + value;
}

/* `mask` has all of a lane's bits set or none. */
RK_INLINE int8 choose(int8 mask, int8 if_set, int8 if_clear)
{
    return (mask & if_set) | (~mask & if_clear);
}

/* Each gives b if they are equal or unordered. */
RK_INLINE float4 max4(float4 a, float4 b)
{
#ifdef __SSE2__
    return _mm_max_ps(a, b);
#else
    return vbslq_f32(vcgtq_f32(a, b), a, b);
#endif
}

RK_INLINE float4 min4(float4 a, float4 b)
{
#ifdef __SSE2__
    return _mm_min_ps(a, b);
#else
    return vbslq_f32(vcltq_f32(a, b), a, b);
#endif
}

RK_INLINE float8 max8(float8 a, float8 b)
{
#ifdef __AVX2__
    return _mm256_max_ps(a, b);
#else
    return join_halves(max4(low_half(a), low_half(b)), max4(high_half(a), high_half(b)));
#endif
}

RK_INLINE float8 min8(float8 a, float8 b)
{
#ifdef __AVX2__
    return _mm256_min_ps(a, b);
#else
    return join_halves(min4(low_half(a), low_half(b)), min4(high_half(a), high_half(b)));
#endif
}

RK_INLINE float8 sqrt8(float8 v)
{
#ifdef __AVX2__
    return _mm256_sqrt_ps(v);
#else
    for (int lane = 0; lane < 8; lane++)
        v[lane] = sqrtf(v[lane]);
    return v;
#endif
}

/* A mask of the lanes in which a < b. */
RK_INLINE int8 less_int(int8 a, int8 b)
{
#ifdef __AVX2__
    return a < b;
#else
    int4 low = (int4)low_half((float8)a) < (int4)low_half((float8)b);
    int4 high = (int4)high_half((float8)a) < (int4)high_half((float8)b);
    return (int8)join_halves((float4)low, (float4)high);
#endif
}

RK_INLINE int8 lanes_below(uint32_t count, int half)
{
    return less_int(LANE_NUMBERS + 8 * half, splat_int((int32_t)count));
}

RK_INLINE int8 min_int(int8 a, int8 b)
{
#ifdef __AVX2__
    return (int8)_mm256_min_epi32((__m256i)a, (__m256i)b);
#else
    return choose(less_int(a, b), a, b);
#endif
}

RK_INLINE int8 max_int(int8 a, int8 b)
{
#ifdef __AVX2__
    return (int8)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    return choose(less_int(a, b), b, a);
#endif
}

RK_INLINE int8 equal_int(int8 a, int8 b)
{
#ifdef __AVX2__
    return a == b;
#else
    return ~(less_int(a, b) | less_int(b, a));
#endif
}

RK_INLINE int8 least_in_all_lanes(int8 v)
{
    v = min_int(v, SHUFFLE(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
    v = min_int(v, SHUFFLE(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
    return min_int(v, SHUFFLE(v, v, 1, 0, 3, 2, 5, 4, 7, 6));
}

RK_INLINE int32_t least_lane(int8 v)
{
    return least_in_all_lanes(v)[0];
}

RK_INLINE int32_t greatest_lane(int8 v)
{
    return ~least_lane(~v);
}

/* Bit i is lane i's sign. */
RK_INLINE uint32_t sign_bits(int4 v)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_ps((float4)v);
#else
    return (uint32_t)vaddvq_s32(v >> 31 & (int4){1, 2, 4, 8});
#endif
}

RK_INLINE bool same_bits(float4 a, float4 b)
{
    return sign_bits((int4)a == (int4)b) == 15;
}

RK_INLINE float8 to_floats(int8 v)
{
    return __builtin_convertvector(v, float8);
}

RK_INLINE int8 truncate8(float8 v)
{
    return __builtin_convertvector(v, int8);
}

/* Turns eight points into a vector for each axis. */
RK_INLINE void transpose_points(const float4 points[8], float8 rows[3])
{
    float8 a = join_halves(points[0], points[4]), b = join_halves(points[1], points[5]);
    float8 c = join_halves(points[2], points[6]), d = join_halves(points[3], points[7]);
    float8 xy01 = SHUFFLE(a, b, 0, 8, 1, 9, 4, 12, 5, 13), z01 = SHUFFLE(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
    float8 xy23 = SHUFFLE(c, d, 0, 8, 1, 9, 4, 12, 5, 13), z23 = SHUFFLE(c, d, 2, 10, 3, 11, 6, 14, 7, 15);
    rows[0] = SHUFFLE(xy01, xy23, 0, 1, 8, 9, 4, 5, 12, 13);
    rows[1] = SHUFFLE(xy01, xy23, 2, 3, 10, 11, 6, 7, 14, 15);
    rows[2] = SHUFFLE(z01, z23, 0, 1, 8, 9, 4, 5, 12, 13);
}

RK_SHARED_COLD uint32_t find_first_equal(const float4 *keys, uint32_t corner)
{
    uint32_t first = 0;
    while (!same_bits(keys[first], keys[corner]))
        first++;
    return first;
}

/* Bit i is set if the two points i have different bits. */
RK_INLINE uint32_t points_that_differ(const float4 a[8], const float4 b[8])
{
    float4 changes[8];
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        changes[i] = (float4)((int4)a[i] ^ (int4)b[i]);
    float8 rows[3];
    transpose_points(changes, rows);
    float8 same = (float8)equal_int((int8)rows[0] | (int8)rows[1] | (int8)rows[2], splat_int(0));
#ifdef __AVX2__
    return (uint32_t)_mm256_movemask_ps(same) ^ 0xFF;
#else
    return (sign_bits((int4)low_half(same)) | sign_bits((int4)high_half(same)) << 4) ^ 0xFF;
#endif
}

/* Their high bits are the best mixed. */
RK_INLINE uint8 hash_points(const float4 points[8])
{
    float8 rows[3];
    transpose_points(points, rows);
    uint8 hash = (uint8)rows[0] * 0x9E3779B1u + ((uint8)rows[1] ^ (uint8)rows[1] >> 15) * 0x85EBCA77u;
    return ((hash ^ hash >> 16) + ((uint8)rows[2] ^ (uint8)rows[2] >> 13)) * 0xC2B2AE3Du;
}

RK_INLINE vector_box empty_box(void)
{
    return (float8){-INFINITY, -INFINITY, -INFINITY, 0, -INFINITY, -INFINITY, -INFINITY, 0};
}

/* From any record of tree.h. */
RK_INLINE vector_box load_box(const void *record)
{
    return (float8)(*(const int8 *)record & (int8){-1, -1, -1, 0, -1, -1, -1, 0});
}

/* With the record's two other fields. */
RK_INLINE void store_box(void *record, vector_box box, uint32_t first, uint32_t second)
{
    *(float8 *)record = box;
    ((uint32_t *)record)[3] = first;
    ((uint32_t *)record)[7] = second;
}

RK_INLINE vector_box point_box(float4 point)
{
    return join_halves(-point, point);
}

RK_INLINE vector_box bound_corners(const float4 corners[3])
{
    return join_halves(-min4(corners[0], min4(corners[1], corners[2])),
                       max4(corners[0], max4(corners[1], corners[2])));
}

RK_INLINE float4 box_extent(vector_box box)
{
    return low_half(box) + high_half(box);
}

/* Twice the centre. */
RK_INLINE float4 box_centre(vector_box box)
{
    return high_half(box) - low_half(box);
}

RK_INLINE float half_area(vector_box box)
{
    float4 extent = box_extent(box);
    float4 faces = extent * SHUFFLE(extent, extent, 1, 2, 0, 3);
    return faces[0] + faces[1] + faces[2];
}

RK_INLINE float8 half_areas(const float4 extents[8])
{
    float8 e[3];
    transpose_points(extents, e);
    return e[0] * e[1] + (e[0] + e[1]) * e[2];
}

RK_INLINE uint32_t widest_axis(float4 extent)
{
    uint32_t of_two = extent[1] > extent[0];
    return extent[2] > RK_MAX(extent[0], extent[1]) ? 2 : of_two;
}

/* Most meshes have this form, and loops are built once more for it. */
RK_INLINE bool is_common(const rk_mesh_view *mesh)
{
    return mesh->plain && mesh->index_size == 4;
}

/* A copy that stores cannot change, and whose form the compiler knows if it is common. */
RK_INLINE rk_mesh_view copy_mesh(const rk_mesh_view *mesh, bool common)
{
    rk_mesh_view copy = *mesh;
    if (common) {
        copy.plain = true;
        copy.index_size = 4;
    }
    return copy;
}

RK_SHARED_COLD float4 convert_vertex(const rk_mesh_view *mesh, uint32_t index)
{
    float vertex[3];
    rk_read_vertex(mesh, index, vertex);
    return (float4){vertex[0], vertex[1], vertex[2], 0};
}

RK_INLINE float4 load_vertex(const rk_mesh_view *mesh, uint32_t index)
{
    if (RK_RARELY(!mesh->plain))
        return convert_vertex(mesh, index);
    const float *vertex = (const float *)(mesh->vertices + (uint64_t)index * mesh->stride);
#ifdef __AVX512VL__
    return _mm_maskz_loadu_ps(7, vertex);
#elif defined(__SSE2__)
    return _mm_movelh_ps((float4)_mm_loadu_si64(vertex), _mm_load_ss(vertex + 2));
#else
    return (float4){vertex[0], vertex[1], vertex[2], 0};
#endif
}

/* Its sign is set in each lane that is NaN or past RK_MAX_COORDINATE. */
RK_INLINE int4 out_of_range(float4 vertex)
{
    return (int32_t)rk_float_bits(RK_MAX_COORDINATE) - ((int4)vertex & INT32_MAX);
}

#endif
