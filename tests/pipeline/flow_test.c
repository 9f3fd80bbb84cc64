/* Which shaders run, in what order, and what they see. */
#include "pipeline/rig.h"

#define CHECK_STORY(log, story) assert_string_equal(story_of(log), story)

static const probe_event *closest_hit(const probe *p, probe_job job)
{
    return event_of(run_job(p, job), RK_EXPORT_CLOSEST_HIT);
}

static bool is_vector(rk_float3 v, float x, float y, float z)
{
    return v.x == x && v.y == y && v.z == z;
}

/* Only the first of its column's boxes is in range. */
static probe_job job_in_first_box(uint32_t column)
{
    probe_job job = job_in(column);
    job.ray.tmax = 2.25f;
    return job;
}

TEST(shd1_opaque_hits_and_groups_without_any_hit_commit_at_once)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(SHEETS);
    job.verdicts[0] = job.verdicts[1] = RK_IGNORE;
    job.flags = RK_RAY_FORCE_OPAQUE;
    CHECK_STORY(run_job(p, job), "HR");
    job.flags = 0;
    set_record(p, &p->hit_groups[0], "bare_sheet");
    const probe_log *log = run_job(p, job);
    CHECK_STORY(log, "HR");
    CHECK(log->events[0].geometry == 0);
}

TEST(shd2_any_hit_ignores_accepts_or_ends_and_its_writes_survive)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(SHEETS);
    job.verdicts[0] = job.verdicts[1] = RK_IGNORE;
    const probe_log *log = run_job(p, job);
    CHECK_STORY(log, "AAHR");
    CHECK(log->events[2].geometry == 2 && log->events[3].primitive == 2);

    job.verdicts[1] = RK_ACCEPT;
    CHECK(closest_hit(p, job)->geometry == 1);

    job.flags = RK_RAY_FORCE_NON_OPAQUE;
    job.verdicts[0] = job.verdicts[1] = job.verdicts[2] = RK_ACCEPT_AND_END;
    log = run_job(p, job);
    CHECK_STORY(log, "AHR");
    CHECK(log->events[1].geometry == log->events[0].geometry);
}

TEST(shd4_each_report_is_judged_and_says_whether_it_was_committed)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in_first_box(BLOCKS);
    const probe_log *log = run_job(p, job);
    CHECK_STORY(log, "IA+A+.HR");
    const probe_event *hit = &log->events[6];
    CHECK(hit->t == 1 && hit->kind == 1 && hit->attributes[0] == 101 && hit->attributes[1] == 1);

    job.verdicts[1] = RK_IGNORE;
    CHECK_STORY(run_job(p, job), "IA+A.HR");
    hit = closest_hit(p, job);
    CHECK(hit->t == 2 && hit->kind == 2 && hit->attributes[0] == 102);

    job.ray.tmax = 1.5f;
    CHECK_STORY(run_job(p, job), "IA.MR");
    CHECK_STORY(run_job(p, job_in_first_box(OPAQUE_BLOCKS)), "I++.HR");
}

TEST(shd4_ending_the_search_ends_the_intersection_shader)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(BLOCKS);
    job.verdicts[2] = RK_ACCEPT_AND_END;
    const probe_log *log = run_job(p, job);
    CHECK_STORY(log, "IAHR");
    CHECK(log->events[2].kind == 2);
}

TEST(ray3_a_report_may_lie_at_either_end_of_the_range)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(OPAQUE_BLOCKS);
    job.ray.tmin = job.ray.tmax = 2;
    CHECK(closest_hit(p, job)->kind == 2);
}

TEST(shd5_the_first_commit_ends_the_search_and_ignored_hits_do_not_count)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(OPAQUE_BLOCKS);
    job.flags = RK_RAY_ACCEPT_FIRST_HIT;
    CHECK_STORY(run_job(p, job), "IHR");

    job = job_in(SHEETS);
    job.flags = RK_RAY_ACCEPT_FIRST_HIT | RK_RAY_FORCE_NON_OPAQUE;
    job.verdicts[0] = job.verdicts[2] = RK_IGNORE;
    CHECK(closest_hit(p, job)->geometry == 1);
}

TEST(shd6_skipping_closest_hit_does_not_cause_a_miss)
{
    probe *p = new_probe(NULL);
    for (uint32_t first = 0; first <= RK_RAY_ACCEPT_FIRST_HIT; first += RK_RAY_ACCEPT_FIRST_HIT) {
        probe_job job = job_in(SHEETS);
        job.flags = RK_RAY_SKIP_CLOSEST_HIT | RK_RAY_FORCE_OPAQUE | first;
        CHECK_STORY(run_job(p, job), "R");
        job.mask = 2;
        CHECK_STORY(run_job(p, job), "MR");
        job = job_in_first_box(OPAQUE_BLOCKS);
        job.flags = RK_RAY_SKIP_CLOSEST_HIT | first;
        CHECK_STORY(run_job(p, job), first ? "IR" : "I++.R");
    }
}

TEST(ray4_a_null_root_misses)
{
    probe_job job = job_in(SHEETS);
    job.without_root = true;
    CHECK_STORY(run_job(new_probe(NULL), job), "MR");
}

TEST(shd7_each_stage_sees_its_own_t)
{
    probe *p = new_probe(NULL);
    const probe_log *log = run_job(p, job_in_first_box(BLOCKS));
    const float expected[] = {2.25f, 2, 2, 1, 1, 0, 1};
    for (size_t i = 0; i < COUNT(expected); i++)
        CHECK(log->events[i].t == expected[i]);
    CHECK(event_of(run_job(p, job_in(NOTHING)), RK_EXPORT_MISS)->t == 50);
}

TEST(closest_hit_sees_every_system_value)
{
    probe_job job = job_in(BIG_SHEETS);
    job.ray.tmin = 1.75f;
    job.flags = RK_RAY_CULL_FRONT;
    const probe_event *hit = closest_hit(new_probe(NULL), job);
    CHECK(hit->primitive == 0 && hit->geometry == 1 && hit->instance == 1 && hit->instance_id == 101);
    CHECK(hit->t == 2.5f && hit->tmin == 1.75f && hit->flags == RK_RAY_CULL_FRONT &&
          hit->kind == RK_HIT_BACK);
    CHECK(hit->attributes[0] == 0.25f && hit->attributes[1] == 0.125f);
    CHECK(is_vector(hit->world_origin, 10.25f, 0.5f, -1) && is_vector(hit->world_direction, 0, 0, 2));
    CHECK(is_vector(hit->object_origin, 0.125f, 0.25f, -0.5f) && is_vector(hit->object_direction, 0, 0, 1));
    CHECK(is_vector(rk_transform_point(hit->to_world, rk_make3(1, 2, 3)), 12, 4, 6));
    CHECK(is_vector(rk_transform_point(hit->to_object, rk_make3(12, 4, 6)), 1, 2, 3));
}

TEST(a_scene_far_from_the_origin_is_seen_in_the_world_or_relative_to_its_origin)
{
    rk_scene_desc desc = stage_desc();
    rk_placement far_off = desc.placements[SHEETS];
    far_off.transform[0][3] = 0x1p30;
    desc.placements = &far_off;
    desc.placement_count = 1;
    rk_scene *scene;
    rk_scene_info info;
    CHECK_OK(rk_scene_create(cpu, &desc, &scene));
    scene = move_scene(scene);
    CHECK_OK(rk_scene_get_info(scene, &info));
    probe *p = new_probe(NULL);
    p->root = rk_scene_root(scene);

    probe_job job = job_in(SHEETS);
    job.ray = (rk_ray){{0x1p30f, 0.5f, 0}, 0, {0.25f, 0, 1}, 1.5f};
    const probe_event *hit = closest_hit(p, job);
    CHECK(hit->attributes[1] == 0.25f && hit->to_world.m[0][3] == 0x1p30f &&
          hit->to_object.m[0][3] == -0x1p30f);

    job.flags = RK_RAY_RELATIVE;
    job.ray =
        (rk_ray){{0x1p30 + 0.125 - info.origin[0], 0.5 - info.origin[1], -info.origin[2]}, 0, {0, 0, 1}, 2};
    hit = closest_hit(p, job);
    CHECK(hit->attributes[1] == 0.125f && hit->to_world.m[0][3] == 0x1p30 - info.origin[0]);
    rk_scene_close(scene);
}

TEST(shd8_calls_finish_before_they_return_and_leave_the_callers_values_alone)
{
    probe_job job = job_in(SHEETS);
    job.flags = RK_RAY_FORCE_OPAQUE;
    job.ray.tmin = 1.25f;
    job.retraces = 2;
    job.callable = 0;
    const probe_log *log = run_job(new_probe(NULL), job);
    CHECK_STORY(log, "HCHCMRRR");
    CHECK(log->events[5].t == 2 && log->events[6].t == 1.5f && log->events[7].trail == 143432);
}

static rk_status try_action(uint32_t column, uint32_t action)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(column);
    job.action = action;
    job.callable = 0;
    if (action >= DO_COMMIT_TOO_FAR) {
        job.filter_period = 1000;
        set_record(p, &p->generator, "ask");
    }
    return try_job(p, job);
}

TEST(shd8_what_a_stage_may_not_do_is_refused)
{
    CHECK_FAILS(try_action(SHEETS, DO_TRACE_IN_ANY_HIT), RK_BAD_STAGE, "any hit shaders cannot trace");
    CHECK_FAILS(try_action(BLOCKS, DO_TRACE_IN_ANY_HIT), RK_BAD_STAGE, "any hit shaders cannot trace");
    CHECK_FAILS(try_action(SHEETS, DO_TRACE_IN_CALLABLE), RK_BAD_STAGE, "callable shaders cannot trace");
    CHECK_FAILS(try_action(BLOCKS, DO_CALL_IN_INTERSECTION), RK_BAD_STAGE,
                "intersection shaders cannot call");
    CHECK_FAILS(try_action(NOTHING, DO_REPORT_IN_MISS), RK_BAD_STAGE, "miss shaders cannot report");
    CHECK_FAILS(try_action(NOTHING, DO_READ_HIT_IN_MISS), RK_BAD_STAGE, "miss shaders cannot read");
    CHECK_FAILS(try_action(SHEETS, DO_READ_RAY_IN_RAY_GENERATION), RK_BAD_STAGE,
                "generation shaders cannot read");
}

TEST(pso2_payloads_and_attributes_that_do_not_fit_are_refused)
{
    CHECK_FAILS(try_action(SHEETS, DO_LONG_PAYLOAD), RK_LIMIT, "a payload of 32 bytes");
    CHECK_FAILS(try_action(NOTHING, DO_SHORT_PAYLOAD), RK_LIMIT, "takes a payload of 16 bytes");
    CHECK_FAILS(try_action(BLOCKS, DO_LONG_ATTRIBUTES), RK_LIMIT, "attributes of 12 bytes");
}

TEST(ray12_a_procedural_kind_above_127_is_refused)
{
    CHECK_FAILS(try_action(BLOCKS, DO_HIGH_KIND), RK_BAD_HIT, "hit kind 128");
}

TEST(qry6_a_misused_query_is_a_fault)
{
    CHECK_FAILS(try_action(BLOCKS, DO_COMMIT_TOO_FAR), RK_BAD_HIT, "t = -2.5");
    CHECK_FAILS(try_action(BLOCKS, DO_COMMIT_NOTHING), RK_BAD_STATE, "lacks the candidate");
}

TEST(ray2_bad_rays_flags_and_roots_are_faults)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(SHEETS);
    job.flags = RK_RAY_CULL_BACK | RK_RAY_CULL_FRONT;
    CHECK_FAILS(try_job(p, job), RK_BAD_FLAGS, "0x30");
    job.flags = 0x800;
    CHECK_FAILS(try_job(p, job), RK_BAD_ARGUMENT, "0x800");
    job.flags = 0x400;
    CHECK_FAILS(try_job(p, job), RK_UNSUPPORTED, "micromaps");
    job.ray.direction[1] = NAN;
    for (job.flags = 0; job.flags <= 12; job.flags += 12)
        CHECK_FAILS(try_job(p, job), RK_BAD_RAY, "finite direction");
    p->root = (const rk_accel *)((const char *)p->root + RK_ALIGNMENT);
    CHECK_FAILS(try_job(p, job_in(SHEETS)), RK_BAD_STRUCTURE, "not a structure");
}

TEST(pso3_pipeline_flags_join_every_ray_unseen)
{
    rk_state_object *pipeline = compile_probe("PIPELINE_FLAGS=RK_RAY_SKIP_TRIANGLES");
    probe *p = new_probe(pipeline);
    CHECK(event_of(run_job(p, job_in(SHEETS)), RK_EXPORT_MISS)->flags == 0);
    probe_job job = job_in(BLOCKS);
    CHECK(closest_hit(p, job)->t == 1);
    job.flags = RK_RAY_CULL_BACK;
    CHECK_FAILS(try_job(p, job), RK_BAD_FLAGS, "0x110");
    rk_state_object_destroy(pipeline);
}

TEST(pso11_tracing_from_the_declared_depth_is_refused_and_callables_add_none)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(SHEETS);
    job.flags = RK_RAY_FORCE_OPAQUE;
    job.retraces = PROBE_DEPTH - 1;
    job.callable = 0;
    job.nested_calls = 1;
    CHECK_STORY(run_job(p, job), "HCCHCCHCCRRR");
    job.retraces++;
    CHECK_FAILS(try_job(p, job), RK_RECURSION_LIMIT, "depth of 3");
}

TEST(pso12_the_stack_has_dxrs_default_and_is_checked_at_each_call)
{
    rk_state_object *pipeline = copy_of_probe();
    uint32_t begin = rk_state_object_frame_size(pipeline, "begin"),
             ask = rk_state_object_frame_size(pipeline, "ask");
    uint32_t hit = rk_state_object_frame_size(pipeline, "sheet::closesthit");
    uint32_t miss = rk_state_object_frame_size(pipeline, "escape");
    uint32_t callable = rk_state_object_frame_size(pipeline, "answer"), ending = hit > miss ? hit : miss;
    uint32_t search = rk_state_object_frame_size(pipeline, "block::intersection") +
                      rk_state_object_frame_size(pipeline, "block::anyhit");
    CHECK(ask > sizeof(rk_query) / 4);
    CHECK(rk_state_object_stack_size(pipeline) == (ask > begin ? ask : begin) +
                                                      (search > ending ? search : ending) +
                                                      (PROBE_DEPTH - 1) * ending + 2 * callable);

    probe *p = new_probe(pipeline);
    probe_job job = job_in(SHEETS);
    job.flags = RK_RAY_FORCE_OPAQUE;
    job.callable = 0;
    job.nested_calls = UINT32_MAX;
    CHECK_FAILS(try_job(p, job), RK_STACK_OVERFLOW, "stack");
    job.nested_calls = 2;
    CHECK_OK(rk_state_object_set_stack_size(pipeline, begin + hit + 3 * callable));
    CHECK_STORY(run_job(p, job), "HCCCR");
    CHECK_OK(rk_state_object_set_stack_size(pipeline, begin + hit + 3 * callable - 1));
    CHECK_FAILS(try_job(p, job), RK_STACK_OVERFLOW, "stack");
    CHECK_OK(rk_state_object_set_stack_size(pipeline, 0));
    CHECK_FAILS(try_job(p, job), RK_STACK_OVERFLOW, "stack's 0 bytes");
    rk_state_object_destroy(pipeline);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shd1_opaque_hits_and_groups_without_any_hit_commit_at_once),
        cmocka_unit_test(shd2_any_hit_ignores_accepts_or_ends_and_its_writes_survive),
        cmocka_unit_test(shd4_each_report_is_judged_and_says_whether_it_was_committed),
        cmocka_unit_test(shd4_ending_the_search_ends_the_intersection_shader),
        cmocka_unit_test(ray3_a_report_may_lie_at_either_end_of_the_range),
        cmocka_unit_test(shd5_the_first_commit_ends_the_search_and_ignored_hits_do_not_count),
        cmocka_unit_test(shd6_skipping_closest_hit_does_not_cause_a_miss),
        cmocka_unit_test(ray4_a_null_root_misses),
        cmocka_unit_test(shd7_each_stage_sees_its_own_t),
        cmocka_unit_test(closest_hit_sees_every_system_value),
        cmocka_unit_test(a_scene_far_from_the_origin_is_seen_in_the_world_or_relative_to_its_origin),
        cmocka_unit_test(shd8_calls_finish_before_they_return_and_leave_the_callers_values_alone),
        cmocka_unit_test(shd8_what_a_stage_may_not_do_is_refused),
        cmocka_unit_test(pso2_payloads_and_attributes_that_do_not_fit_are_refused),
        cmocka_unit_test(ray12_a_procedural_kind_above_127_is_refused),
        cmocka_unit_test(qry6_a_misused_query_is_a_fault),
        cmocka_unit_test(ray2_bad_rays_flags_and_roots_are_faults),
        cmocka_unit_test(pso3_pipeline_flags_join_every_ray_unseen),
        cmocka_unit_test(pso11_tracing_from_the_declared_depth_is_refused_and_callables_add_none),
        cmocka_unit_test(pso12_the_stack_has_dxrs_default_and_is_checked_at_each_call),
    };
    return RUN_PIPELINE_TESTS(tests);
}
