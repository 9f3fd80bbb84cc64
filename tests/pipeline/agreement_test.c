/* Thousands of invocations with their own flags and masks get the hits that rk_trace_closest gives. */
#include "pipeline/rig.h"
#include "support/world.h"

enum { WIDTH = 64, HEIGHT = 40, JOBS = WIDTH * HEIGHT, PERIOD = 3 };

static probe_job jobs[JOBS];
static probe_log logs[JOBS];

static rk_verdict filter(void *user, const rk_candidate *met)
{
    (void)user;
    return is_filtered(PERIOD, met->hit.primitive, met->hit.geometry, met->instance_id) ? RK_IGNORE
                                                                                        : RK_ACCEPT;
}

static bool intersect(void *user, rk_candidate *met)
{
    const test_world *world = user;
    const test_mesh *mesh = &world->meshes[world->mesh_of[met->hit.instance]];
    const test_primitive *box = &mesh->primitives[mesh->first[met->hit.geometry] + met->hit.primitive];
    float ends[2];
    if (!cross_box(box->corner[0], box->corner[1], &met->object_ray, ends))
        return false;
    met->hit.t = ends[ends[0] < met->object_ray.tmin];
    return true;
}

static rk_scene *scene_of(test_world *world)
{
    for (uint32_t i = 0; i < world->instance_count; i++)
        world->instances[i].hit_group =
            world->mesh_of[i] != RK_NONE && world->meshes[world->mesh_of[i]].is_boxes ? FIRST_BLOCK_RECORD
                                                                                      : 0;
    build_world(cpu, world, RK_BUILD_PREFER_FAST_TRACE);
    rk_scene_part parts[MAX_TEST_MESHES] = {0};
    for (uint32_t i = 0; i < world->mesh_count; i++)
        parts[i].blas = world->meshes[i].blas;
    rk_scene *scene;
    CHECK_OK(rk_scene_from_structures(cpu, world->tlas, parts, world->mesh_count, &scene));
    return move_scene(scene);
}

/* The upper half is tiles whose rays run alike, and the lower has flags and a mask for each ray. */
static void make_jobs(random_source *random, const test_world *world, uint32_t extra_flags)
{
    static const uint32_t flags[] = {0,
                                     RK_RAY_FORCE_OPAQUE,
                                     RK_RAY_FORCE_NON_OPAQUE,
                                     RK_RAY_CULL_BACK,
                                     RK_RAY_CULL_OPAQUE,
                                     RK_RAY_SKIP_TRIANGLES,
                                     RK_RAY_FORCE_OPAQUE | RK_RAY_SKIP_PROCEDURAL};
    for (uint32_t tile = 0; tile < JOBS / 64; tile++) {
        rk_ray bundle[64];
        random_bundle(random, world, 4, bundle);
        bool alike = tile < JOBS / 128;
        for (uint32_t i = 0; i < 64; i++) {
            probe_job *job = &jobs[(tile / (WIDTH / 8) * 8 + i / 8) * WIDTH + tile % (WIDTH / 8) * 8 + i % 8];
            *job = job_in(0);
            job->ray = alike ? bundle[i] : random_ray(random, world, 4);
            job->flags =
                flags[alike ? tile / 4 % COUNT(flags) : random_below(random, COUNT(flags))] | extra_flags;
            job->mask = alike ? 0xFF : random_bits(random);
            job->filter_period = PERIOD;
            job->action = DO_SURFACE;
        }
    }
}

static void check_surface(const probe_event *got, const rk_hit_outputs *expected)
{
    assert_memory_equal(&got->to_world, expected->vertices, 9 * sizeof(float));
    assert_memory_equal(got->to_object.m[0], expected->positions, 3 * sizeof(float));
    assert_memory_equal((const float *)&got->to_object + 3, expected->normals, 3 * sizeof(float));
    CHECK(got->to_object.m[1][2] == *expected->offsets);
}

/* Returns whether the ray hit. */
static bool check_log(const test_world *world, const probe_job *job, const probe_log *log, bool has_surface)
{
    float position[3], normal[3], offset, vertices[9];
    uint8_t front;
    rk_trace_options options = {.flags = job->flags,
                                .mask = job->mask | 0x100,
                                .outputs = {position, normal, &offset, vertices, &front, NULL, NULL},
                                .filter = filter,
                                .intersect = intersect,
                                .user = (void *)world};
    rk_hit hit;
    CHECK_OK(rk_trace_closest(cpu, world->tlas, &job->ray, &hit, 1, &options));
    const probe_event *got = &log->events[0];
    CHECK((got->stage == RK_EXPORT_MISS) == (hit.instance == RK_NONE));
    if (hit.instance == RK_NONE || job->flags & RK_RAY_SKIP_CLOSEST_HIT)
        return hit.instance != RK_NONE;
    CHECK(got->t == hit.t);
    /* Of procedural hits at one t, the last wins. */
    CHECK((got->kind <= RK_MAX_PROCEDURAL_KIND) == world->meshes[world->mesh_of[hit.instance]].is_boxes);
    if (got->kind <= RK_MAX_PROCEDURAL_KIND)
        return true;
    CHECK(got->primitive == hit.primitive && got->geometry == hit.geometry && got->instance == hit.instance);
    CHECK(got->attributes[0] == hit.u && got->attributes[1] == hit.v);
    CHECK(got->kind == (front ? RK_HIT_FRONT : RK_HIT_BACK));
    if (has_surface)
        check_surface(got, &options.outputs);
    return true;
}

static void check_worlds(const char *generator, uint32_t extra_flags)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        random_source random = {seed};
        test_world world = seed == 1 ? world_of(random_soup(&random, 2000)) : random_world(&random, 30, 300);
        rk_scene *scene = scene_of(&world);
        make_jobs(&random, &world, extra_flags);
        probe *p = new_probe(NULL);
        set_record(p, &p->generator, generator);
        p->root = rk_scene_root(scene);
        p->dispatch.width = WIDTH;
        p->dispatch.height = HEIGHT;
        CHECK_OK(run_jobs(p, jobs, logs));
        uint32_t hits = 0;
        for (uint32_t i = 0; i < JOBS; i++)
            hits += check_log(&world, &jobs[i], &logs[i], strcmp(generator, "begin") == 0);
        CHECK(hits > JOBS / 5 && hits < JOBS);
        rk_scene_close(scene);
        free_world(&world);
    }
}

TEST(closest_hit_shaders_see_the_hits_of_rk_trace_closest)
{
    check_worlds("begin", 0);
}

TEST(shadow_rays_miss_when_rk_trace_closest_does)
{
    check_worlds("begin", RK_RAY_ACCEPT_FIRST_HIT | RK_RAY_SKIP_CLOSEST_HIT);
}

TEST(inline_queries_in_shaders_find_the_hits_of_rk_trace_closest)
{
    check_worlds("ask", 0);
}

TEST(det1_a_dispatch_runs_the_same_shaders_each_time)
{
    static probe_log again[JOBS];
    random_source random = {7};
    test_world world = random_world(&random, 30, 300);
    rk_scene *scene = scene_of(&world);
    make_jobs(&random, &world, RK_RAY_ACCEPT_FIRST_HIT);
    probe *p = new_probe(NULL);
    p->root = rk_scene_root(scene);
    p->dispatch.width = WIDTH;
    p->dispatch.height = HEIGHT;
    CHECK_OK(run_jobs(p, jobs, logs));
    CHECK_OK(run_jobs(p, jobs, again));
    CHECK(memcmp((const char *)logs, (const char *)again, sizeof logs) == 0);
    rk_scene_close(scene);
    free_world(&world);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closest_hit_shaders_see_the_hits_of_rk_trace_closest),
        cmocka_unit_test(shadow_rays_miss_when_rk_trace_closest_does),
        cmocka_unit_test(inline_queries_in_shaders_find_the_hits_of_rk_trace_closest),
        cmocka_unit_test(det1_a_dispatch_runs_the_same_shaders_each_time),
    };
    return RUN_PIPELINE_TESTS(tests);
}
