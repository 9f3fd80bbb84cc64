/* From a file in the page cache to the first ray's hit, for 10 million triangles. */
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
    subject_free(&s);
    model_free(&m);
}
