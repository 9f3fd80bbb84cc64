/* Builds and traces with whichever Vulkan driver has ray-tracing pipelines, from raykiln's own structs.
 * It is the tests' oracle and the GPU benchmark's rival. Every call waits for the device, and any failure of
 * the driver ends the program with a message. */
#ifndef TESTS_VULKAN_PEER_H
#define TESTS_VULKAN_PEER_H

#include <raykiln.h>

typedef struct peer peer;
typedef struct peer_accel peer_accel;
typedef struct peer_batch peer_batch;

/* The first device that has ray-tracing pipelines, or NULL. VK_DRIVER_FILES chooses among drivers. */
peer *peer_open(void);
void peer_close(peer *p);

/* The device and its driver's version. */
const char *peer_name(const peer *p);

/* The device's own time for the last build, update, copy or trace, without uploads and downloads. */
double peer_last_seconds(const peer *p);

/* The layout is RK_LAYOUT_ARRAY and vertices are RK_VERTEX_FLOAT32_XYZ. An instance's `blas` is NULL or a
 * cast peer_accel pointer, and its hit_group is not used. */
peer_accel *peer_build(peer *p, const rk_build_inputs *inputs);

/* In place, with the flags of the build. */
void peer_update(peer *p, peer_accel *accel, const rk_build_inputs *inputs);

/* RK_COPY_CLONE or RK_COPY_COMPACT, or RK_COPY_DESERIALIZE of what the source serializes to. */
peer_accel *peer_copy(peer *p, const peer_accel *source, uint32_t mode);

uint64_t peer_accel_size(const peer_accel *accel);
void peer_accel_free(peer *p, peer_accel *accel);

typedef enum {
    PEER_CLOSEST,  /* gives an rk_hit for each ray, taking all triangles as opaque */
    PEER_OCCLUDED, /* likewise, a uint8_t */
    PEER_GENERAL,  /* gives a peer_hit, and follows the rest of peer_query */
    PEER_QUERY_KINDS
} peer_query_kind;

typedef struct {
    rk_hit hit;
    uint32_t kind, instance_id;
} peer_hit;

/* The any-hit shader ignores a hit when primitive + geometry + instance id is a multiple of this. */
enum { PEER_FILTER_PERIOD = 3 };

typedef struct {
    peer_query_kind kind;
    bool tiled; /* a 2D launch that gives each 32 rays to a tile of 8 by 4, rather than a 1D launch */
    uint32_t flags, mask;

    /* The intersection shader meets the sphere in a box as intersect_sphere in tests/support does.
     * It finds boxes in this array, of instances by geometries by primitives. */
    const rk_box *boxes;
    uint32_t box_array_shape[3];
} peer_query;

/* Rays in the device's memory, with room for their answers. */
peer_batch *peer_batch_create(peer *p, const rk_ray *rays, size_t count);
void peer_batch_free(peer *p, peer_batch *batch);

/* With NULL for `answers`, they stay on the device. */
void peer_trace(peer *p, const peer_accel *tlas, const peer_batch *batch, const peer_query *query,
                void *answers);

#endif
