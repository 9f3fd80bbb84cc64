/* From a file in the page cache to the first ray's hit, for 10 million triangles; and copies of them. */
#include "patches.h"
#include "sections.h"

#include <math.h>

enum { SIDE = 2237 };

typedef struct {
    rk_context *gpu;
    const char *path;
    uint32_t flags;
    rk_scene *scene;
} opening;

static void open_and_trace(void *state)
{
    opening *job = state;
    rk_hit hit;
    must(rk_scene_open(job->gpu, job->path, job->flags, &job->scene));
    must(rk_trace_closest(job->gpu, rk_scene_root(job->scene), &(rk_ray){{0}, 0, {1, 1, 1}, INFINITY}, &hit,
                          1, NULL));
}

static void close_scene(void *state)
{
    rk_scene_close(((opening *)state)->scene);
}

typedef struct {
    rk_context *gpu;
    const rk_triangles *mesh;
    char *memory;
} mesh_upload;

static void upload_mesh(void *state)
{
    const mesh_upload *job = state;
    uint64_t index_bytes = job->mesh->index_count * sizeof(uint32_t);
    must(rk_cuda_copy(job->gpu, job->memory, job->mesh->indices, index_bytes));
    must(rk_cuda_copy(job->gpu, job->memory + index_bytes, job->mesh->vertices,
                      job->mesh->vertex_count * job->mesh->vertex_stride));
}

static double host_seconds(const rig *r, contender c)
{
    return race_run(&(race){.repeats = r->repeats, .count = 1, .contenders = {c}}).ours;
}

/* The driver's mesh is already in memory, goes up by our own copy, and needs no allocation. */
static double rival_seconds(const rig *r, const model *m)
{
    const rk_triangles *mesh = &m->meshes[0].geometries[0].triangles;
    mesh_upload job = {
        r->gpu, mesh,
        rig_upload(r, NULL, mesh->index_count * sizeof(uint32_t) + mesh->vertex_count * mesh->vertex_stride)};
    double upload = host_seconds(r, (contender){.run = upload_mesh, .state = &job}), build = INFINITY;
    rk_cuda_release(r->gpu, job.memory);
    for (int turn = 0; turn < 2; turn++) {
        rival_scene scene = rival_build(r, m);
        build = RK_MIN(build, scene.build_seconds);
        rival_free(r, &scene);
    }
    return upload + build;
}

typedef struct {
    rk_context *gpu;
    rk_buffer destination, source;
    uint32_t mode;
} device_copy;

static void copy_on_device(void *state)
{
    const device_copy *job = state;
    must(rk_copy(job->gpu, job->destination, job->source.data, job->source.size, job->mode));
}

static void verify_in_place(void *state)
{
    const device_copy *job = state;
    const rk_accel *loaded;
    must(rk_deserialize_in_place(job->gpu, job->source.data, job->source.size, &loaded));
}

static comparison time_copy(const rig *r, void (*run)(void *state), device_copy job)
{
    return (comparison){.ours = 1e3 * host_seconds(r, (contender){.run = run, .state = &job})};
}

static void measure_copies(rig *r, subject *s)
{
    rk_scene *scene;
    rk_mesh_info mesh;
    must(rk_scene_open(r->gpu, subject_file(s), 0, &scene));
    must(rk_scene_get_mesh(scene, 0, &mesh));
    rk_buffer blas = {(void *)mesh.blas, 0}, blob = {rig_upload(r, NULL, mesh.size), mesh.size};
    rk_buffer copy = {rig_upload(r, NULL, mesh.size), mesh.size};
    table *t = report_row(&r->report, s->model->name, "Copies in device memory, by the host's clock, in ms");
    table_add(t, "clone", time_copy(r, copy_on_device, (device_copy){r->gpu, copy, blas, RK_COPY_CLONE}));
    table_add(t, "serialize",
              time_copy(r, copy_on_device, (device_copy){r->gpu, blob, blas, RK_COPY_SERIALIZE}));
    table_add(t, "deserialize",
              time_copy(r, copy_on_device, (device_copy){r->gpu, copy, blob, RK_COPY_DESERIALIZE}));
    table_add(t, "verify in place",
              time_copy(r, verify_in_place, (device_copy){.gpu = r->gpu, .source = blob}));
    table_add_count(t, "MB", mesh.size / 1000000);
    rk_cuda_release(r->gpu, blob.data);
    rk_cuda_release(r->gpu, copy.data);
    rk_scene_close(scene);
}

void measure_first_ray(rig *r, uint32_t width)
{
    (void)width;
    model m = scatter_patches("10 M triangles", 1, 1, SIDE, 0);
    subject s = {.model = &m};
    double theirs = rival_seconds(r, &m);
    table *t = report_row(&r->report, m.name,
                          "From a warm file to the first hit, against upload, build and compaction, in ms");
    for (int trusted = 0; trusted < 2; trusted++) {
        opening job = {r->gpu, subject_file(&s), trusted ? RK_OPEN_TRUSTED : 0, NULL};
        double ours = host_seconds(r, (contender){open_and_trace, close_scene, &job});
        table_add(t, trusted ? "trusted" : "verified", compare_seconds(1e3 * ours, 1e3 * theirs));
    }
    measure_copies(r, &s);
    subject_free(&s);
    model_free(&m);
}
