/* Rays a second, with the answers compared, and memory. */
#include "agreement.h"
#include "sections.h"

typedef struct {
    rk_context *gpu;
    const rk_accel *root;
    ray_set set;
    void *answers;
} trace_job;

static void trace(void *state)
{
    const trace_job *job = state;
    const ray_set *set = &job->set;
    must(set->occlusion ? rk_trace_occluded(job->gpu, job->root, set->rays, job->answers, set->count, NULL)
                        : rk_trace_closest(job->gpu, job->root, set->rays, job->answers, set->count, NULL));
}

static size_t answers_size(const ray_set *set)
{
    return set->count * (set->occlusion ? 1 : sizeof(rk_hit));
}

double time_our_trace(const rig *r, const rk_accel *root, const ray_set *set, void *answers)
{
    trace_job job = {r->gpu, root, *set, rig_upload(r, NULL, answers_size(set))};
    job.set.rays = rig_upload(r, set->rays, set->count * sizeof(rk_ray));
    double seconds = rig_time(r, trace, &job);
    must(rk_cuda_copy(r->gpu, answers, job.answers, answers ? answers_size(set) : 0));
    rk_cuda_release(r->gpu, job.set.rays);
    rk_cuda_release(r->gpu, job.answers);
    return seconds;
}

/* An occlusion answer does not say what was hit, so a ray on which two differ is traced again for its hit. */
static bool occlusion_differs(const rig *r, subject *s, const rival_scene *scene, const rk_ray *ray)
{
    rk_hit ours, theirs;
    must(rk_trace_closest(s->ctx, subject_root(s), ray, &ours, 1, NULL));
    peer_batch *batch = peer_batch_create(r->rival, ray, 1);
    peer_trace(r->rival, scene->tlas, batch, &(peer_query){.kind = PEER_CLOSEST}, &theirs);
    peer_batch_free(r->rival, batch);
    return !hits_agree(s->model, ray, &ours, &theirs);
}

typedef struct {
    rk_hit *ours, *theirs, *on_cpu; /* or bytes, for occlusion */
    uint64_t unlike_theirs, unlike_cpu;
} answer_check;

static void check_answers(const rig *r, subject *s, const rival_scene *scene, const ray_set *set,
                          answer_check *c)
{
    trace(&(trace_job){s->ctx, subject_root(s), *set, c->on_cpu});
    size_t size = answers_size(set) / set->count;
    const char *ours = (const char *)c->ours, *theirs = (const char *)c->theirs;
    for (size_t i = 0; i < set->count; i++) {
        c->unlike_cpu += memcmp(ours + i * size, (const char *)c->on_cpu + i * size, size) != 0;
        if (set->occlusion)
            c->unlike_theirs += ours[i] != theirs[i] && occlusion_differs(r, s, scene, &set->rays[i]);
        else if (c->ours[i].primitive != c->theirs[i].primitive ||
                 c->ours[i].instance != c->theirs[i].instance)
            c->unlike_theirs += !hits_agree(s->model, &set->rays[i], &c->ours[i], &c->theirs[i]);
    }
}

static void measure_memory(rig *r, const subject *s, const rk_scene *ours, const rival_scene *theirs)
{
    rk_scene_info info;
    must(rk_scene_get_info(ours, &info));
    double triangles = (double)model_triangle_count(s->model);
    table *t = report_row(&r->report, s->model->name, "Memory, in bytes for each triangle");
    table_add(t, "compacted",
              compare_seconds((double)info.bytes / triangles, (double)theirs->bytes / triangles));
}

static void measure_host_arrays(rig *r, subject *s, const rk_accel *root, rk_hit *hits)
{
    trace_job job = {r->gpu, root, *subject_rays(s, RAYS_PRIMARY), hits};
    race alone = {.repeats = r->repeats, .count = 1, .contenders = {{.run = trace, .state = &job}}};
    table *t = report_row(&r->report, s->model->name, "Rays and hits in pageable host memory, in Mrays/s");
    table_add(t, "primary", as_rate(race_run(&alone), 1e-6 * (double)job.set.count));
}

void measure_tracing(rig *r, subject *s)
{
    rk_scene *ours;
    must(rk_scene_open(r->gpu, subject_file(s), 0, &ours));
    rival_scene theirs = rival_build(r, s->model);
    size_t most = subject_rays(s, RAYS_PRIMARY)->count;
    answer_check check = {
        .ours = NEW(rk_hit, most), .theirs = NEW(rk_hit, most), .on_cpu = NEW(rk_hit, most)};
    table *t = report_row(&r->report, s->model->name, "Tracing, in Mrays/s");
    for (ray_kind kind = 0; kind < RAY_KINDS; kind++) {
        const ray_set *set = subject_rays(s, kind);
        comparison rate = {0};
        if (set->count) {
            double our_seconds = time_our_trace(r, rk_scene_root(ours), set, check.ours);
            comparison seconds = compare_seconds(our_seconds, rival_trace(r, theirs.tlas, set, check.theirs));
            rate = as_rate(seconds, 1e-6 * (double)set->count);
            check_answers(r, s, &theirs, set, &check);
        }
        table_add(t, ray_kind_names[kind], rate);
    }
    table_add_count(t, "unlike the driver", check.unlike_theirs);
    table_add_count(t, "unlike the CPU", check.unlike_cpu);
    r->wrong_hits += check.unlike_cpu;
    measure_memory(r, s, ours, &theirs);
    measure_host_arrays(r, s, rk_scene_root(ours), check.ours);
    free(check.ours);
    free(check.theirs);
    free(check.on_cpu);
    rival_free(r, &theirs);
    rk_scene_close(ours);
}
