/* One query over strided inputs. Each thread packs a chunk of them and hands it to the library, which writes
 * the results straight to the caller's arrays. So broadcast inputs are never expanded whole. Needs no GIL. */
#ifndef PYTHON_BATCH_H
#define PYTHON_BATCH_H

#include "columns.h"
#include "device.h"

typedef enum query_kind {
    TRACE,
    OCCLUDED,
    TRACE_ALL,
    NEAREST,
    CONTAINS,
    SIGNED_DISTANCE,
    OVERLAP_BOXES,
    OVERLAP_SPHERES,
    QUERY_KINDS
} query_kind;

enum {
    RECORDS,
    COUNTS,
    POSITIONS,
    NORMALS,
    OFFSETS,
    VERTICES,
    FRONT_FACING,
    INSTANCE_IDS,
    COSTS,
    OUTPUT_COUNT
};

typedef struct query_job {
    query_kind kind;
    structure *target; /* a root, or worlds that share the items equally, in order */
    uint64_t count;
    const Py_ssize_t *shape; /* as the caller sees it, for messages */
    int axis_count;
    column_set inputs;
    bool wide; /* rays or points are packed as float64 */

    uint32_t flags; /* RK_RAY_ flags, or an rk_interior */
    uint32_t mask, room;
    bool with_sign;
    bool check; /* a bad item fails the call, on the CPU */

    struct {
        char *data;
        uint64_t item_size;
    } outputs[OUTPUT_COUNT];

    uint64_t chunk, staging_size; /* set by plan_batch */
} query_job;

RK_INLINE bool takes_rays(query_kind kind)
{
    return kind <= TRACE_ALL;
}

/* Chooses the chunk size, and where each column is packed. `threads` is 0 for a GPU. */
void plan_batch(query_job *job, uint32_t threads);

rk_status run_on_host(rk_context *ctx, const query_job *job);

/* Only queues the work, unless told to wait. `staging` is in device memory. */
rk_status run_on_device(device *gpu, void *stream, bool wait, const query_job *job, char *staging);

#endif
