/* Shader tables, and the arguments of a dispatch. */
#include "pipeline/rig.h"

static uint32_t tag_of(const probe *p, probe_job job, uint32_t stage)
{
    return event_of(run_job(p, job), stage)->tag;
}

static probe_job opaque_job(uint32_t column)
{
    probe_job job = job_in(column);
    job.flags = RK_RAY_FORCE_OPAQUE;
    return job;
}

TEST(tbl1_tables_are_aligned_and_strides_cover_their_records)
{
    probe *p = new_probe(NULL);
    p->dispatch.miss.records = p->misses[0].identifier + 16;
    CHECK_FAILS(try_job(p, job_in(NOTHING)), RK_MISALIGNED, "miss table");
    p->dispatch.miss.records = NULL;
    CHECK_FAILS(try_job(p, job_in(NOTHING)), RK_BAD_ARGUMENT, "miss table is null");
    p->dispatch.miss.records = p->misses;
    const uint64_t strides[] = {48, 4128, 32};
    for (size_t i = 0; i < COUNT(strides); i++) {
        p->dispatch.miss.stride = strides[i];
        CHECK_FAILS(try_job(p, job_in(NOTHING)), RK_BAD_TABLE, "stride");
    }
}

TEST(tbl1_stride_0_always_selects_the_first_record)
{
    probe *p = new_probe(NULL);
    p->dispatch.hit_groups = (rk_shader_table){&p->hit_groups[9], RK_IDENTIFIER_SIZE + 4, 0};
    CHECK(tag_of(p, opaque_job(BIG_SHEETS), RK_EXPORT_CLOSEST_HIT) == 9);
}

TEST(tbl2_the_hit_group_comes_from_the_ray_the_geometry_and_the_instance)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(BIG_SHEETS);
    job.verdicts[0] = job.verdicts[1] = RK_IGNORE;
    job.hit_offset = 0xF3;
    job.hit_multiplier = 0x17;
    const probe_log *log = run_job(p, job);
    CHECK(log->count == 4);
    for (uint32_t i = 0; i < 3; i++)
        CHECK(log->events[i].tag == 3 + 7 * log->events[i].geometry + 5);
}

TEST(tbl3_the_miss_index_has_16_bits_and_the_callable_index_32)
{
    probe *p = new_probe(NULL);
    probe_job job = job_in(NOTHING);
    job.miss_index = 0x10007;
    CHECK(tag_of(p, job, RK_EXPORT_MISS) == 7);
    job = opaque_job(SHEETS);
    job.callable = 11;
    CHECK(tag_of(p, job, RK_EXPORT_CALLABLE) == 11);
    job.callable = 0x80000007;
    CHECK_FAILS(try_job(p, job), RK_TABLE_RANGE, "callable record 2147483655");
}

TEST(tbl4_a_record_outside_its_table_is_a_fault)
{
    probe *p = new_probe(NULL);
    p->dispatch.hit_groups.size = 5 * sizeof(probe_record) + RK_IDENTIFIER_SIZE + 4;
    CHECK(tag_of(p, job_in(BIG_SHEETS), RK_EXPORT_CLOSEST_HIT) == 5);
    p->dispatch.hit_groups.size--;
    CHECK_FAILS(try_job(p, job_in(BIG_SHEETS)), RK_TABLE_RANGE, "hit group record 5");
    CHECK_FAILS(try_job(p, job_in(BLOCKS)), RK_TABLE_RANGE, "hit group record 64");
    p->dispatch.miss = (rk_shader_table){0};
    CHECK_FAILS(try_job(p, job_in(NOTHING)), RK_TABLE_RANGE, "miss record 0");
    p->dispatch.ray_generation.size = RK_IDENTIFIER_SIZE;
    CHECK_FAILS(try_job(p, job_in(NOTHING)), RK_TABLE_RANGE, "ray generation record 0");
}

TEST(tbl4_a_foreign_or_misplaced_identifier_is_a_fault_only_if_it_is_visited)
{
    probe *p = new_probe(NULL);
    for (size_t byte = 0; byte < RK_IDENTIFIER_SIZE; byte += 7) {
        p->misses[0].identifier[byte] ^= 0x80;
        CHECK_OK(try_job(p, job_in(SHEETS)));
        CHECK_FAILS(try_job(p, job_in(NOTHING)), RK_BAD_IDENTIFIER, "miss record 0");
        p->misses[0].identifier[byte] ^= 0x80;
    }
    set_record(p, &p->misses[0], "answer");
    CHECK_FAILS(try_job(p, job_in(NOTHING)), RK_BAD_IDENTIFIER, "miss record 0");
    set_record(p, &p->hit_groups[0], "escape");
    CHECK_FAILS(try_job(p, job_in(SHEETS)), RK_BAD_IDENTIFIER, "hit group record 0");
    set_record(p, &p->generator, "sheet");
    CHECK_FAILS(try_job(p, job_in(SHEETS)), RK_BAD_IDENTIFIER, "ray generation record 0");
}

TEST(tbl5_a_null_identifier_runs_nothing_but_commits_triangles)
{
    probe *p = new_probe(NULL);
    set_record(p, &p->hit_groups[0], NULL);
    set_record(p, &p->hit_groups[FIRST_BLOCK_RECORD], NULL);
    assert_string_equal(story_of(run_job(p, job_in(SHEETS))), "R");
    assert_string_equal(story_of(run_job(p, job_in(BLOCKS))), "MR");
    set_record(p, &p->misses[0], NULL);
    assert_string_equal(story_of(run_job(p, job_in(NOTHING))), "R");
    set_record(p, &p->generator, NULL);
    assert_string_equal(story_of(run_job(p, job_in(NOTHING))), "");
}

TEST(tbl6_only_what_a_record_can_name_has_an_identifier)
{
    const rk_state_object *pipeline = new_probe(NULL)->pipeline;
    const char *const others[] = {"arrive", "judge", "cross", "sheet::anyhit", "note", "", NULL};
    for (size_t i = 0; i < COUNT(others); i++)
        CHECK(!rk_state_object_identifier(pipeline, others[i]));
}

TEST(pso1_meeting_the_other_type_of_geometry_is_a_fault)
{
    probe *p = new_probe(NULL);
    set_record(p, &p->hit_groups[0], "block");
    set_record(p, &p->hit_groups[FIRST_BLOCK_RECORD], "sheet");
    CHECK_FAILS(try_job(p, job_in(SHEETS)), RK_HIT_GROUP_MISMATCH, "record 0");
    CHECK_FAILS(try_job(p, opaque_job(SHEETS)), RK_HIT_GROUP_MISMATCH, "record 0");
    CHECK_FAILS(try_job(p, job_in(BLOCKS)), RK_HIT_GROUP_MISMATCH, "record 64");
}

TEST(tables_may_be_in_the_back_ends_own_memory)
{
    probe *p = new_probe(NULL);
    void *lent = lend(p->misses, sizeof p->misses);
    p->dispatch.miss.records = lent;
    probe_job job = job_in(NOTHING);
    job.miss_index = RECORDS - 1;
    CHECK(tag_of(p, job, RK_EXPORT_MISS) == RECORDS - 1);
    take_back(NULL, lent, 0);
}

TEST(every_index_runs_once_in_a_dispatch_of_any_shape)
{
    static const rk_uint3 sizes[] = {{1, 1, 5}, {1, 70, 1}, {700, 1, 1}, {67, 3, 2}, {19, 21, 3}};
    static probe_job jobs[19 * 21 * 3];
    static probe_log logs[COUNT(jobs)];
    probe *p = new_probe(NULL);
    for (uint32_t i = 0; i < COUNT(jobs); i++)
        jobs[i] = job_in(NOTHING);
    for (const rk_uint3 *size = sizes; size < sizes + COUNT(sizes); size++) {
        memcpy(&p->dispatch.width, size, sizeof *size);
        CHECK_OK(run_jobs(p, jobs, logs));
        for (uint32_t i = 0; i < size->x * size->y * size->z; i++) {
            rk_uint3 index = {i % size->x, i / size->x % size->y, i / size->x / size->y};
            CHECK(logs[i].count == 2);
            assert_memory_equal(&logs[i].index, &index, sizeof index);
            assert_memory_equal(&logs[i].size, size, sizeof *size);
        }
    }

    /* One fault among many invocations, in and out of a traversal. */
    for (uint32_t column = BLOCKS; column <= NOTHING; column += NOTHING - BLOCKS) {
        jobs[(2 * 21 + 20) * 19 + 4] = job_in(column);
        jobs[(2 * 21 + 20) * 19 + 4].action = column == BLOCKS ? DO_HIGH_KIND : DO_REPORT_IN_MISS;
        CHECK_FAILS(run_jobs(p, jobs, logs), column == BLOCKS ? RK_BAD_HIT : RK_BAD_STAGE,
                    "invocation (4, 20, 2)");
    }
}

TEST(lim1_a_zero_dimension_runs_nothing_and_too_many_invocations_are_refused)
{
    probe *p = new_probe(NULL);
    probe_globals nulls = {0};
    rk_dispatch_desc dispatch = p->dispatch;
    dispatch.arguments = &nulls;
    dispatch.arguments_size = sizeof nulls;
    dispatch.width = dispatch.height = 1u << 31;
    dispatch.depth = 0;
    CHECK_OK(rk_dispatch_rays(ctx, p->pipeline, &dispatch));
    dispatch.depth = 4;
    CHECK_FAILS(rk_dispatch_rays(ctx, p->pipeline, &dispatch), RK_LIMIT, "invocations");
    dispatch.arguments_size--;
    CHECK_FAILS(rk_dispatch_rays(ctx, p->pipeline, &dispatch), RK_TOO_SMALL, "has 24 bytes");
}

TEST(pso5_shaders_must_use_the_bound_signature)
{
    probe *p = new_probe(NULL);
    p->dispatch.root_signature = " pointer,pointer ,\npointer ";
    CHECK_OK(try_job(p, job_in(SHEETS)));
    p->dispatch.root_signature = "pointer, pointer, constants(2)";
    CHECK_FAILS(try_job(p, job_in(SHEETS)), RK_ROOT_SIGNATURE_MISMATCH, "ray generation record 0");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tbl1_tables_are_aligned_and_strides_cover_their_records),
        cmocka_unit_test(tbl1_stride_0_always_selects_the_first_record),
        cmocka_unit_test(tbl2_the_hit_group_comes_from_the_ray_the_geometry_and_the_instance),
        cmocka_unit_test(tbl3_the_miss_index_has_16_bits_and_the_callable_index_32),
        cmocka_unit_test(tbl4_a_record_outside_its_table_is_a_fault),
        cmocka_unit_test(tbl4_a_foreign_or_misplaced_identifier_is_a_fault_only_if_it_is_visited),
        cmocka_unit_test(tbl5_a_null_identifier_runs_nothing_but_commits_triangles),
        cmocka_unit_test(tbl6_only_what_a_record_can_name_has_an_identifier),
        cmocka_unit_test(pso1_meeting_the_other_type_of_geometry_is_a_fault),
        cmocka_unit_test(tables_may_be_in_the_back_ends_own_memory),
        cmocka_unit_test(every_index_runs_once_in_a_dispatch_of_any_shape),
        cmocka_unit_test(lim1_a_zero_dimension_runs_nothing_and_too_many_invocations_are_refused),
        cmocka_unit_test(pso5_shaders_must_use_the_bound_signature),
    };
    return RUN_PIPELINE_TESTS(tests);
}
