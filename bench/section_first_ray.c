/* From a file to one ray's hit. Embree gets the best case for a rebuild: its arrays lie raw in one file, are
 * read into memory that is already there, and are built at the lowest quality. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "sections.h"

typedef struct {
    session *session;
    rk_ray ray;
    bool cold;
    char path[PATH_MAX];
    FILE *file;
    rk_context *spread; /* for embree_build */
    rk_scene *ours;
    embree_scene theirs;
} start_up;

static void check_io(bool succeeded, const start_up *job)
{
    if (!succeeded)
        die("%s: %s", job->path, strerror(errno));
}

/* Beside the baked file, so that --cache chooses the disk. */
static start_up new_start_up(session *s)
{
    start_up job = {.session = s, .ray = subject_rays(s->subject, RAYS_PRIMARY)->rays[0]};
    check_io(snprintf(job.path, sizeof job.path, "%s-XXXXXX", subject_file(s->subject)) < PATH_MAX, &job);
    job.file = fdopen(mkstemp(job.path), "w+b");
    check_io(job.file, &job);
    return job;
}

static void end_start_up(const start_up *job)
{
    fclose(job->file);
    unlink(job->path);
}

/* Drops the file from the page cache. A virtual machine's host may still have it. */
static void chill(const start_up *job)
{
    if (job->cold)
        check_io(fflush(job->file) == 0 && fsync(fileno(job->file)) == 0 &&
                     posix_fadvise(fileno(job->file), 0, 0, POSIX_FADV_DONTNEED) == 0,
                 job);
}

static void move_array(const start_up *job, const void *array, size_t size, bool reads)
{
    check_io((reads ? fread((void *)array, 1, size, job->file) : fwrite(array, 1, size, job->file)) == size,
             job);
}

static void move_arrays(const start_up *job, bool reads)
{
    const model *m = job->session->subject->model;
    rewind(job->file);
    for (const rk_mesh *mesh = m->meshes; mesh < m->meshes + m->mesh_count; mesh++)
        for (uint32_t g = 0; g < mesh->geometry_count; g++) {
            const rk_triangles *part = &mesh->geometries[g].triangles;
            move_array(job, part->vertices, part->vertex_count * part->vertex_stride, reads);
            move_array(job, part->indices, part->index_count * sizeof(uint32_t), reads);
        }
    move_array(job, m->placements, m->placement_count * sizeof *m->placements, reads);
}

static void start_theirs(void *state)
{
    start_up *job = state;
    const float *from = job->ray.origin, *along = job->ray.direction;
    move_arrays(job, true);
    job->theirs = embree_build(job->session->device, job->session->subject->model,
                               (embree_style){.quality = RTC_BUILD_QUALITY_LOW}, job->spread);
    struct RTCRayHit query = {
        .ray = {from[0], from[1], from[2], 0, along[0], along[1], along[2], 0, INFINITY, ~0u, 0, 0},
        .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    rtcIntersect1(job->theirs.root, &query, NULL);
}

static void stop_theirs(void *state)
{
    embree_release(&((start_up *)state)->theirs);
    chill(state);
}

static void start_ours(void *state)
{
    start_up *job = state;
    rk_hit hit;
    must(rk_scene_open(job->session->ctx, job->path, 0, &job->ours));
    must(rk_trace_closest(job->session->ctx, rk_scene_root(job->ours), &job->ray, &hit, 1, NULL));
}

static void stop_ours(void *state)
{
    rk_scene_close(((start_up *)state)->ours);
    chill(state);
}

static comparison race_to_first_ray(session *s, start_up *ours, start_up theirs)
{
    start_up spread = theirs;
    spread.spread = s->ctx;
    chill(ours);
    chill(&theirs);
    race r = session_race(s, (contender){start_ours, stop_ours, ours});
    if (s->device)
        race_enter(&r, (contender){start_theirs, stop_theirs, &theirs});
    if (s->device && r.threads > 1 && !model_is_flat(s->subject->model))
        race_enter(&r, (contender){start_theirs, stop_theirs, &spread});
    r.threads = 0; /* waiting for the disk takes no processor time */
    comparison seconds = race_run(&r);
    return (comparison){1e3 * seconds.ours, 1e3 * seconds.theirs, seconds.ratio};
}

void measure_first_ray(session *s)
{
    static const char *const columns[] = {"mapped / rebuild", "CPU form / rebuild", "GPU form / rebuild"};
    table *tables[] = {session_row(s, "First ray, warm page cache", "milliseconds"),
                       session_row(s, "First ray, cold page cache", "milliseconds")};
    for (uint32_t form = RK_COMPRESS_NONE; form <= RK_COMPRESS_FOR_GPU; form++) {
        start_up ours = new_start_up(s), theirs = new_start_up(s);
        scene_bytes bytes = subject_bytes(s->subject, form);
        move_array(&ours, bytes.data, bytes.size, false);
        check_io(fflush(ours.file) == 0, &ours);
        rk_scene_close(bytes.owner);
        move_arrays(&theirs, false);
        for (int cold = 0; cold < 2; cold++) {
            ours.cold = theirs.cold = cold;
            table_add(tables[cold], columns[form], race_to_first_ray(s, &ours, theirs));
        }
        end_start_up(&ours);
        end_start_up(&theirs);
    }
}
