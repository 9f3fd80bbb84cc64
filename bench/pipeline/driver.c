/* The same shaders in GLSL, over structures that the driver built for fast tracing and compacted. */
#include "device.h"
#include "diffuse_shaders.h"
#include "program.h"
#include "tracers.h"

typedef struct {
    tracer base;
    peer *driver;
    const picture *wanted;
    peer_program *program;
    peer_accel **blases, *tlas;
    peer_buffer pixels, normals, starts;
} driver_tracer;

static peer_program *create_program(peer *driver)
{
    const peer_shader shaders[] = {PEER_SHADER(RK_EXPORT_RAY_GENERATION, diffuse_rgen),
                                   PEER_SHADER(RK_EXPORT_MISS, diffuse_rmiss),
                                   PEER_SHADER(RK_EXPORT_CLOSEST_HIT, diffuse_rchit)};
    const peer_group groups[] = {{0, RK_NONE, RK_NONE}, {1, RK_NONE, RK_NONE}, {2, RK_NONE, RK_NONE}};
    return peer_program_create(driver, shaders, RK_COUNT_OF(shaders), groups, RK_COUNT_OF(groups), 1);
}

double time_driver_creation(peer *driver)
{
    double start = wall_seconds();
    peer_program *program = create_program(driver);
    double seconds = wall_seconds() - start;
    peer_program_free(driver, program);
    return seconds;
}

static peer_accel *build_compact(peer *driver, rk_build_inputs inputs)
{
    inputs.flags = RK_BUILD_PREFER_FAST_TRACE | RK_BUILD_ALLOW_COMPACTION;
    peer_accel *built = peer_build(driver, &inputs), *compact = peer_copy(driver, built, RK_COPY_COMPACT);
    peer_accel_free(driver, built);
    return compact;
}

static rk_float3 *write_normals(const rk_triangles *triangles, rk_float3 *out)
{
    const rk_float3 *vertices = triangles->vertices;
    const uint32_t *index = triangles->indices;
    for (const uint32_t *end = index + triangles->index_count; index < end; index += 3)
        *out++ = rk_cross3(rk_sub3(vertices[index[1]], vertices[index[0]]),
                           rk_sub3(vertices[index[2]], vertices[index[0]]));
    return out;
}

/* Returns the number of each mesh's first geometry. */
static uint32_t *upload_normals(driver_tracer *self, const model *m)
{
    uint32_t *first_geometries = NEW(uint32_t, m->mesh_count + 1);
    for (uint32_t i = 0; i < m->mesh_count; i++)
        first_geometries[i + 1] = first_geometries[i] + m->meshes[i].geometry_count;
    uint32_t *starts = NEW(uint32_t, first_geometries[m->mesh_count]);
    rk_float3 *normals = NEW(rk_float3, model_triangle_count(m)), *end = normals;
    for (uint32_t i = 0; i < m->mesh_count; i++) {
        for (uint32_t g = 0; g < m->meshes[i].geometry_count; g++) {
            starts[first_geometries[i] + g] = (uint32_t)(end - normals);
            end = write_normals(&m->meshes[i].geometries[g].triangles, end);
        }
    }
    self->normals = peer_upload(self->driver, normals, (size_t)(end - normals) * sizeof *normals);
    self->starts = peer_upload(self->driver, starts, first_geometries[m->mesh_count] * sizeof *starts);
    free(normals);
    free(starts);
    return first_geometries;
}

static void build_scene(driver_tracer *self, const model *m)
{
    uint32_t *first_geometries = upload_normals(self, m);
    self->blases = NEW(peer_accel *, m->mesh_count);
    for (uint32_t i = 0; i < m->mesh_count; i++)
        self->blases[i] =
            build_compact(self->driver, (rk_build_inputs){.type = RK_BLAS,
                                                          .count = m->meshes[i].geometry_count,
                                                          .geometries = m->meshes[i].geometries});
    rk_instance *instances = NEW(rk_instance, m->placement_count);
    for (uint32_t i = 0; i < m->placement_count; i++) {
        uint32_t mesh = m->placements[i].mesh;
        instances[i] = (rk_instance){
            .id = first_geometries[mesh], .mask = 0xFF, .blas = (const rk_accel *)self->blases[mesh]};
        placement_narrow(&m->placements[i], instances[i].transform);
    }
    self->tlas = build_compact(
        self->driver,
        (rk_build_inputs){.type = RK_TLAS, .count = m->placement_count, .instances = instances});
    free(instances);
    free(first_geometries);
}

static double draw(tracer *base, diffuse_pixel *pixels)
{
    driver_tracer *self = (driver_tracer *)base;
    uint32_t side = self->wanted->side;
    uint8_t records[3][RK_IDENTIFIER_SIZE];
    for (uint32_t i = 0; i < 3; i++)
        peer_identifier(self->driver, self->program, i, records[i]);
    diffuse_job job = self->wanted->job;
    const VkDeviceAddress addresses[] = {self->tlas->address, self->pixels.address, self->normals.address,
                                         self->starts.address};
    memcpy(&job, addresses, sizeof addresses);
    peer_dispatch(self->driver, self->program,
                  &(rk_dispatch_desc){.ray_generation = {records[0], RK_IDENTIFIER_SIZE},
                                      .miss = {records[1], RK_IDENTIFIER_SIZE, RK_IDENTIFIER_SIZE},
                                      .hit_groups = {records[2], RK_IDENTIFIER_SIZE, RK_IDENTIFIER_SIZE},
                                      .width = side,
                                      .height = side,
                                      .depth = 1,
                                      .arguments = &job,
                                      .arguments_size = sizeof job});
    if (pixels)
        peer_download(self->driver, pixels, self->pixels, sizeof *pixels * side * side);
    return peer_last_seconds(self->driver);
}

static void close_driver(tracer *base)
{
    driver_tracer *self = (driver_tracer *)base;
    peer_accel_free(self->driver, self->tlas);
    for (uint32_t i = 0; i < self->wanted->subject->model->mesh_count; i++)
        peer_accel_free(self->driver, self->blases[i]);
    peer_buffer_free(self->driver, self->pixels);
    peer_buffer_free(self->driver, self->normals);
    peer_buffer_free(self->driver, self->starts);
    peer_program_free(self->driver, self->program);
    free((void *)self->blases);
    free(self);
}

tracer *open_driver(const picture *wanted, peer *driver)
{
    driver_tracer *self = NEW(driver_tracer, 1);
    *self = (driver_tracer){
        .base = {draw, close_driver}, .driver = driver, .wanted = wanted, .program = create_program(driver)};
    self->pixels = peer_buffer_create(driver, sizeof(diffuse_pixel) * wanted->side * wanted->side);
    build_scene(self, wanted->subject->model);
    return &self->base;
}
