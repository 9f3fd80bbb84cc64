/* The probe pipeline here, and its GLSL twin in a Vulkan driver, run the same random jobs. They must call the
 * same shaders through the same records, in the same order where DXR fixes one, with the same system values.
 */
#include <stdio.h>

#include "device.h"
#include "pipeline/rig.h"
#include "probe_shaders.h"
#include "program.h"

enum { WIDTH = 12, HEIGHT = 10, LAYERS = 5, JOBS = WIDTH * HEIGHT * LAYERS, SKIPPED = 77 };

static peer *driver;
static probe_job jobs[JOBS];
static probe_log ours[JOBS], theirs[JOBS];

static probe_job random_job(random_source *random)
{
    static const uint32_t opacities[] = {
        0, 0, RK_RAY_FORCE_OPAQUE, RK_RAY_FORCE_NON_OPAQUE, RK_RAY_CULL_OPAQUE, RK_RAY_CULL_NON_OPAQUE};
    static const uint32_t culls[] = {0,
                                     0,
                                     0,
                                     RK_RAY_CULL_BACK,
                                     RK_RAY_CULL_FRONT,
                                     RK_RAY_SKIP_TRIANGLES,
                                     RK_RAY_SKIP_PROCEDURAL,
                                     RK_RAY_SKIP_CLOSEST_HIT};
    probe_job job = job_in(random_below(random, NOTHING + 1));
    for (int a = 0; a < 2; a++) {
        job.ray.origin[a] -= random_between(random, 0.05f, 0.15f);
        job.ray.direction[a] = random_between(random, -0.01f, 0.01f);
    }
    if (random_below(random, 2)) {
        job.ray.origin[2] = 9;
        job.ray.direction[2] = -2;
    }
    job.ray.tmin = random_between(random, 0, 1.4f);
    job.flags = opacities[random_below(random, COUNT(opacities))] | culls[random_below(random, COUNT(culls))];
    job.mask = random_below(random, 4) ? 0xFF : random_bits(random);
    job.hit_offset = random_below(random, 64);
    job.hit_multiplier = random_below(random, 64);
    job.miss_index = random_below(random, RECORDS) | random_below(random, 2) << 16;
    bool ignores_all = random_below(random, 3) == 0;
    for (int i = 0; i < 3; i++)
        job.verdicts[i] = ignores_all ? RK_IGNORE : random_below(random, 2);
    /* No log may fill up. */
    job.retraces = job.ray.origin[0] < 20 ? random_below(random, PROBE_DEPTH) : 0;
    job.callable = random_below(random, 2) ? RK_NONE : random_below(random, RECORDS);
    job.nested_calls = random_below(random, 2);
    return job;
}

static peer_accel *build_stage(peer_accel *blases[2])
{
    rk_scene_desc desc = stage_desc();
    rk_instance instances[NOTHING];
    for (int i = 0; i < 2; i++)
        blases[i] = peer_build(driver, &(rk_build_inputs){.type = RK_BLAS,
                                                          .count = desc.meshes[i].geometry_count,
                                                          .geometries = desc.meshes[i].geometries});
    for (int i = 0; i < NOTHING; i++) {
        const rk_placement *placed = &desc.placements[i];
        instances[i] = (rk_instance){.id = placed->id,
                                     .mask = placed->mask,
                                     .hit_group = placed->hit_group,
                                     .flags = placed->flags,
                                     .blas = (const rk_accel *)blases[placed->mesh]};
        for (int k = 0; k < 12; k++)
            instances[i].transform[k / 4][k % 4] = (float)placed->transform[k / 4][k % 4];
    }
    peer_keep_hit_groups(driver);
    return peer_build(driver, &(rk_build_inputs){.type = RK_TLAS, .count = NOTHING, .instances = instances});
}

/* Gives the probe's tables the driver's identifiers. */
static peer_program *create_twin(probe *p)
{
    enum { BEGIN, ESCAPE, ANSWER, SHEET, BLOCK };
    const peer_shader shaders[] = {
        PEER_SHADER(RK_EXPORT_RAY_GENERATION, probe_rgen), PEER_SHADER(RK_EXPORT_MISS, probe_rmiss),
        PEER_SHADER(RK_EXPORT_CALLABLE, probe_rcall),      PEER_SHADER(RK_EXPORT_CLOSEST_HIT, probe_rchit),
        PEER_SHADER(RK_EXPORT_ANY_HIT, probe_rahit),       PEER_SHADER(RK_EXPORT_INTERSECTION, probe_rint)};
    const peer_group groups[] = {
        {0, RK_NONE, RK_NONE}, {1, RK_NONE, RK_NONE}, {2, RK_NONE, RK_NONE}, {3, 4, RK_NONE}, {3, 4, 5}};
    peer_program *twin =
        peer_program_create(driver, shaders, COUNT(shaders), groups, COUNT(groups), PROBE_DEPTH);
    peer_identifier(driver, twin, BEGIN, p->generator.identifier);
    for (uint32_t i = 0; i < RECORDS; i++) {
        peer_identifier(driver, twin, ESCAPE, p->misses[i].identifier);
        peer_identifier(driver, twin, ANSWER, p->callables[i].identifier);
        peer_identifier(driver, twin, i < FIRST_BLOCK_RECORD ? SHEET : BLOCK, p->hit_groups[i].identifier);
    }
    return twin;
}

static void run_twin(probe *p)
{
    peer_accel *blases[2], *tlas = build_stage(blases);
    peer_program *twin = create_twin(p);
    peer_buffer job_buffer = peer_upload(driver, jobs, sizeof jobs),
                log_buffer = peer_upload(driver, theirs, sizeof theirs);
    const VkDeviceAddress globals[] = {tlas->address, job_buffer.address, log_buffer.address};
    p->dispatch.arguments = globals;
    p->dispatch.arguments_size = sizeof globals;
    peer_dispatch(driver, twin, &p->dispatch);
    peer_download(driver, theirs, log_buffer, sizeof theirs);
    peer_buffer_free(driver, job_buffer);
    peer_buffer_free(driver, log_buffer);
    peer_program_free(driver, twin);
    peer_accel_free(driver, tlas);
    peer_accel_free(driver, blases[0]);
    peer_accel_free(driver, blases[1]);
}

static bool events_agree(const probe_event *a, const probe_event *b)
{
    /* Only our ray generation shader logs its count of any-hit calls, as the primitive. */
    probe_event own = *a;
    own.primitive = a->stage == EVENT_RETURNED ? b->primitive : a->primitive;
    /* lavapipe gives closest hit the attributes of the last report, even one that was not committed. */
    if (a->stage == RK_EXPORT_CLOSEST_HIT && a->kind <= RK_MAX_PROCEDURAL_KIND &&
        strstr(peer_name(driver), "llvmpipe"))
        memcpy(own.attributes, b->attributes, sizeof own.attributes);
    bool same = memcmp((const char *)&own, (const char *)b, offsetof(probe_event, t)) == 0;
    for (size_t at = offsetof(probe_event, t); at < sizeof own; at += sizeof(float))
        same &=
            fabsf(*(const float *)((const char *)&own + at) - *(const float *)((const char *)b + at)) < 1e-4f;
    return same;
}

static bool is_candidate(const probe_event *event)
{
    return event->stage == RK_EXPORT_ANY_HIT || event->stage == RK_EXPORT_INTERSECTION;
}

/* The next event whose place in the order is fixed, or NULL. */
static const probe_event *next_ordered(const probe_log *log, uint32_t *at)
{
    while (*at < log->count && (is_candidate(&log->events[*at]) || log->events[*at].stage > EVENT_RETURNED))
        ++*at;
    return *at < log->count ? &log->events[(*at)++] : NULL;
}

/* When nothing commits, every candidate is met, in some order. */
static void check_candidates(uint32_t job, const probe_log *log, const probe_log *other, uint32_t *compared)
{
    for (const probe_event *event = log->events; event < log->events + log->count; event++) {
        bool found = !is_candidate(event);
        for (uint32_t i = 0; i < other->count; i++)
            found |= events_agree(event, &other->events[i]);
        if (!found)
            FAIL("job %u: only one side has event %td of \"%s\"", job, event - log->events, story_of(log));
        compared[event->stage] += is_candidate(event);
    }
}

static void check_job(uint32_t job, uint32_t *compared)
{
    CHECK(ours[job].count < MAX_EVENTS && theirs[job].count < MAX_EVENTS);
    assert_memory_equal(&ours[job].index, &theirs[job].index, 2 * sizeof(rk_uint3));
    bool committed = jobs[job].flags & RK_RAY_SKIP_CLOSEST_HIT;
    for (uint32_t our_place = 0, their_place = 0;;) {
        const probe_event *a = next_ordered(&ours[job], &our_place),
                          *b = next_ordered(&theirs[job], &their_place);
        if (!a && !b)
            break;
        if (!a || !b || !events_agree(a, b))
            FAIL("job %u: the driver differs at event %u of \"%s\"", job, our_place - 1,
                 story_of(&ours[job]));
        compared[a->stage]++;
        committed |= a->stage == RK_EXPORT_CLOSEST_HIT;
    }
    if (!committed) {
        check_candidates(job, &ours[job], &theirs[job], compared);
        check_candidates(job, &theirs[job], &ours[job], compared);
    }
}

TEST(shaders_records_and_system_values_are_the_drivers)
{
    random_source random = {1};
    for (uint32_t i = 0; i < JOBS; i++)
        jobs[i] = random_job(&random);
    probe *p = new_probe(NULL);
    p->dispatch.width = WIDTH;
    p->dispatch.height = HEIGHT;
    p->dispatch.depth = LAYERS;
    CHECK_OK(run_jobs(p, jobs, ours));
    run_twin(p);
    uint32_t compared[EVENT_AFTER_REPORTS + 1] = {0};
    for (uint32_t i = 0; i < JOBS; i++)
        check_job(i, compared);
    for (uint32_t stage = RK_EXPORT_MISS; stage <= RK_EXPORT_INTERSECTION; stage++)
        CHECK(compared[stage] > 50);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shaders_records_and_system_values_are_the_drivers)};
    if (!(driver = peer_open()))
        return SKIPPED;
    puts(peer_name(driver));
    int status = RUN_PIPELINE_TESTS(tests);
    peer_close(driver);
    return status;
}
