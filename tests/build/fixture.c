#include "fixture.h"

rk_context *ctx;
const uint32_t qualities[QUALITY_COUNT] = {RK_BUILD_PREFER_FAST_BUILD, 0, RK_BUILD_PREFER_FAST_TRACE};

int open_context(__attribute__((unused)) void **state)
{
    return (int)rk_context_create(&(rk_context_desc){.threads = 1}, &ctx);
}

int close_context(__attribute__((unused)) void **state)
{
    rk_context_destroy(ctx);
    return 0;
}

rk_build_inputs blas_inputs(const rk_geometry *geometries, uint32_t count, uint32_t flags)
{
    return (rk_build_inputs){.type = RK_BLAS, .flags = flags, .count = count, .geometries = geometries};
}

rk_build_inputs tlas_inputs(const rk_instance *instances, uint32_t count, uint32_t flags)
{
    return (rk_build_inputs){.type = RK_TLAS, .flags = flags, .count = count, .instances = instances};
}

rk_geometry triangles_of(const float *vertices, uint32_t vertex_count, const uint32_t *indices,
                         uint32_t index_count)
{
    return (rk_geometry){.flags = RK_GEOMETRY_OPAQUE,
                         .triangles = {.index_format = indices ? RK_INDEX_UINT32 : RK_INDEX_NONE,
                                       .vertex_format = RK_VERTEX_FLOAT32_XYZ,
                                       .index_count = index_count,
                                       .vertex_count = vertex_count,
                                       .indices = indices,
                                       .vertices = vertices,
                                       .vertex_stride = 3 * sizeof(float)}};
}

rk_geometry boxes_of(const rk_box *boxes, uint32_t count)
{
    return (rk_geometry){.type = RK_GEOMETRY_BOXES, .boxes = {count, boxes, sizeof *boxes}};
}

rk_instance instance_of(const rk_accel *blas, float x, float y, float z)
{
    return (rk_instance){.transform = {{1, 0, 0, x}, {0, 1, 0, y}, {0, 0, 1, z}}, .mask = 0xFF, .blas = blas};
}

void set_flat_triangle(float corners[9], float z)
{
    const float flat[9] = {0, 0, z, 4, 0, z, 0, 4, z};
    memcpy(corners, flat, sizeof flat);
}

rk_accel *build_flat_triangle(float z, uint32_t flags)
{
    float corners[9];
    set_flat_triangle(corners, z);
    rk_geometry geometry = triangles_of(corners, 3, NULL, 0);
    return build_verified(blas_inputs(&geometry, 1, flags));
}

rk_hit hit_from_above(const rk_accel *accel)
{
    rk_ray ray = {{1, 1, 5}, 0, {0, 0, -1}, INFINITY};
    rk_hit hit;
    CHECK_OK(rk_trace_closest(ctx, accel, &ray, &hit, 1, NULL));
    return hit;
}

static rk_buffer junk_buffer(uint64_t size)
{
    return (rk_buffer){junk_memory(size), size};
}

rk_build_desc prepare_build(rk_build_inputs inputs)
{
    rk_prebuild_info sizes;
    CHECK_OK(rk_get_prebuild_info(ctx, &inputs, &sizes));
    return (rk_build_desc){.inputs = inputs,
                           .result = junk_buffer(sizes.result_size),
                           .scratch = junk_buffer(sizes.scratch_size)};
}

void free_buffers(const rk_build_desc *desc)
{
    free(desc->result.data);
    free(desc->scratch.data);
}

rk_build_desc prepare_update(rk_build_inputs inputs, rk_accel *source)
{
    rk_prebuild_info sizes;
    inputs.flags |= RK_BUILD_PERFORM_UPDATE;
    CHECK_OK(rk_get_prebuild_info(ctx, &inputs, &sizes));
    return (rk_build_desc){.inputs = inputs,
                           .result = {source, source->capacity},
                           .scratch = junk_buffer(sizes.update_scratch_size),
                           .source = source};
}

rk_accel *build_verified(rk_build_inputs inputs)
{
    rk_accel *accel = build_structure(ctx, &inputs);
    check_verifies(accel);
    return accel;
}

rk_status run_refused(const rk_build_desc *desc)
{
    void *before = junk_memory(desc->result.size);
    memcpy(before, desc->result.data, desc->result.size);
    rk_status status = rk_build(ctx, desc);
    CHECK(memcmp(before, desc->result.data, desc->result.size) == 0);
    free(before);
    return status;
}

rk_status build_refused(rk_build_inputs inputs)
{
    rk_prebuild_info sizes;
    rk_status query = rk_get_prebuild_info(ctx, &inputs, &sizes);
    rk_build_desc desc = prepare_build(query == RK_OK ? inputs : blas_inputs(NULL, 0, 0));
    desc.inputs = inputs;
    rk_status status = run_refused(&desc);
    free_buffers(&desc);
    CHECK(query == RK_OK || query == status);
    return status;
}

rk_buffer serialize(const rk_accel *accel)
{
    rk_serialization_info info;
    CHECK_OK(
        rk_emit_postbuild_info(ctx, RK_POSTBUILD_SERIALIZATION, &accel, 1, (rk_buffer){&info, sizeof info}));
    rk_buffer data = junk_buffer(info.size);
    CHECK_OK(rk_copy(ctx, data, accel, 0, RK_COPY_SERIALIZE));
    return data;
}

void check_verifies(const rk_accel *accel)
{
    CHECK(rk_used_size(accel) <= accel->capacity);
    rk_buffer data = serialize(accel);
    const rk_accel *loaded;
    CHECK_OK(rk_deserialize_in_place(ctx, data.data, data.size, &loaded));
    free(data.data);
}

void check_same_bytes(const rk_accel *a, const rk_accel *b)
{
    rk_buffer first = serialize(a), second = serialize(b);
    CHECK(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
    free(first.data);
    free(second.data);
}

terrain make_terrain(random_source *random, uint32_t side)
{
    uint32_t row = side + 1, quads = side * side;
    terrain land = {.vertices = junk_memory(12 * row * row), .indices = junk_memory(24 * quads)};
    for (uint32_t y = 0; y < row; y++)
        for (uint32_t x = 0; x < row; x++) {
            float vertex[3] = {(float)x - 3, (float)y - 3, random_between(random, -0.4f, 0.4f)};
            memcpy(land.vertices + 3 * (y * row + x), vertex, sizeof vertex);
        }
    for (uint32_t quad = 0; quad < quads; quad++) {
        uint32_t a = quad / side * row + quad % side,
                 corners[6] = {a, a + 1, a + row, a + 1, a + row + 1, a + row};
        memcpy(land.indices + 6 * quad, corners, sizeof corners);
    }
    for (uint32_t quad = 0; quad < quads; quad += 8) {
        uint32_t *mine = land.indices + 6 * quad, *other = land.indices + 6 * random_below(random, quads),
                 saved[3];
        memcpy(saved, mine, sizeof saved);
        memmove(mine, other, sizeof saved);
        memcpy(other, saved, sizeof saved);
    }
    land.geometry = triangles_of(land.vertices, row * row, land.indices, 6 * quads);
    return land;
}

void free_terrain(const terrain *land)
{
    free(land->vertices);
    free(land->indices);
}
