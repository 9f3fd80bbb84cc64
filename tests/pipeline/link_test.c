/* Creating state objects: libraries, ties, collections and additions. */
#include "pipeline/rig.h"

#include <stdio.h>

#define HEADER "#include <raykiln/shader.h>\ntypedef struct { uint32_t *out; } job;\n"
#define LIBRARY(text) \
    { \
        .type = RK_SUBOBJECT_LIBRARY, .library = { "test.c", HEADER text } \
    }
#define COLLECTION(object) \
    { \
        .type = RK_SUBOBJECT_COLLECTION, .collection = (object) \
    }
#define GLOBAL(text, names) \
    { \
        .type = RK_SUBOBJECT_GLOBAL_ROOT_SIGNATURE, .root_signature = (text), .exports = (names) \
    }
#define LOCAL(text, names) \
    { \
        .type = RK_SUBOBJECT_LOCAL_ROOT_SIGNATURE, .root_signature = (text), .exports = (names) \
    }
#define SIZES(payload, attributes, names) \
    { \
        .type = RK_SUBOBJECT_SHADER_CONFIG, .shader_config = {payload, attributes}, .exports = (names) \
    }
#define DEPTH(depth, flags, names) \
    { \
        .type = RK_SUBOBJECT_PIPELINE_CONFIG, .pipeline_config = {depth, flags}, .exports = (names) \
    }
#define GROUP(...) \
    { \
        .type = RK_SUBOBJECT_HIT_GROUP, .hit_group = { __VA_ARGS__ } \
    }
#define DESC(is_collection, object_flags, ...) \
    &(rk_state_object_desc) \
    { \
        .collection = (is_collection), .flags = (object_flags), .subobjects = (rk_subobject[]){__VA_ARGS__}, \
        .subobject_count = sizeof((rk_subobject[]){__VA_ARGS__}) / sizeof(rk_subobject) \
    }
#define PIPELINE(...) DESC(false, 0, __VA_ARGS__)

enum {
    OPEN = RK_STATE_OBJECT_ALLOW_OPEN_REFERENCES,
    SHARED = RK_STATE_OBJECT_ALLOW_OUTSIDE_USE,
    GROWING = RK_STATE_OBJECT_ALLOW_ADDITIONS
};

static rk_state_object *made[64];
static size_t made_count;

static rk_state_object *make(const rk_state_object_desc *desc)
{
    CHECK_OK(rk_state_object_create(ctx, desc, &made[made_count]));
    return made[made_count++];
}

static rk_status try_to_make(const rk_state_object_desc *desc)
{
    rk_state_object *object;
    rk_status status = rk_state_object_create(ctx, desc, &object);
    CHECK((status == RK_OK) == (object != NULL));
    rk_state_object_destroy(object);
    return status;
}

/* An open collection of shaders with no ties, which tests link in many ways. */
static const rk_state_object *parts(void)
{
    static const rk_state_object *collection;
    if (!collection)
        collection = make(DESC(
            true, OPEN | SHARED | GROWING,
            LIBRARY("RK_RAY_GENERATION(begin, job, uint32_t) { *globals->out = *locals; }\n"
                    "RK_MISS(escape, rk_none, rk_none, rk_float3) {}\n"
                    "RK_CLOSEST_HIT(arrive, rk_none, rk_none, uint32_t, rk_barycentrics) {}\n"
                    "RK_ANY_HIT(judge, rk_none, rk_none, uint32_t, rk_barycentrics) { return RK_ACCEPT; }\n"
                    "RK_INTERSECTION(cross, rk_none, rk_none) {}\n")));
    return collection;
}

#define COMPLETE_PARTS COLLECTION(parts()), GLOBAL("pointer", NULL), LOCAL("constants(1)", "begin")

/* Runs a ray generation shader whose local argument is 7, and gives what it writes. */
static rk_status try_to_run(const rk_state_object *pipeline, const char *name, const char *signature,
                            uint32_t *out)
{
    probe_record record = {.tag = 7};
    set_record(&(probe){.pipeline = pipeline}, &record, name);
    *out = 0;
    void *arguments[2] = {lend(out, sizeof *out)};
    rk_dispatch_desc desc = {.ray_generation = {&record, sizeof record},
                             .width = 1,
                             .height = 1,
                             .depth = 1,
                             .root_signature = signature,
                             .arguments = (const void *)arguments,
                             .arguments_size = sizeof arguments};
    rk_status status = rk_dispatch_rays(ctx, pipeline, &desc);
    take_back(out, arguments[0], sizeof *out);
    return status;
}

static uint32_t run(const rk_state_object *pipeline, const char *name)
{
    uint32_t out;
    CHECK_OK(try_to_run(pipeline, name, NULL, &out));
    return out;
}

static uint32_t locals_size(const rk_state_object *pipeline, const char *name)
{
    rk_buffer bytes = serialize(pipeline);
    rk_pipeline_info info;
    rk_export_info exports[16];
    CHECK_OK(rk_state_object_inspect(ctx, bytes.data, bytes.size, &info, exports, COUNT(exports)));
    free(bytes.data);
    for (uint32_t i = 0; i < info.export_count; i++)
        if (strcmp(exports[i].name, name) == 0)
            return exports[i].local_arguments_size;
    FAIL("there is no %s", name);
}

static void keep_log(void *user, const char *messages)
{
    snprintf(user, 2000, "%s", messages);
}

TEST(compiler_messages_name_the_users_file_and_line)
{
    char log[2000] = "";
    rk_subobject library = {.type = RK_SUBOBJECT_LIBRARY,
                            .library = {"-my $(shaders); 1.c",
                                        "\xEF\xBB\xBF#include <raykiln/shader.h>\r\n"
                                        "RK_MISS(escape, rk_none, rk_none, int)\r\n"
                                        "{ *payload = first_typo;\r\n  *payload = second_typo; }"}};
    rk_state_object_desc desc = {
        .subobjects = &library, .subobject_count = 1, .compile = {.log = keep_log, .user = log}};
    CHECK_FAILS(try_to_make(&desc), RK_COMPILE_ERROR,
                on_gpu() ? "-my $(shaders); 1.c(3)" : "-my $(shaders); 1.c:3:");
    CHECK(strstr(rk_last_error(), "first_typo") && strstr(log, "second_typo"));

    CHECK_FAILS(try_to_make(PIPELINE(LIBRARY("RK_ANY_HIT(judge, job, job, job, job) {}"))), RK_COMPILE_ERROR,
                "test.c");
    CHECK_FAILS(try_to_make(PIPELINE(LIBRARY("RK_GLOBAL_ROOT_SIGNATURE(\"pointer, float\", \"\");"))),
                RK_BAD_ARGUMENT, "test.c:3: a root signature");
}

TEST(a_missing_file_compiler_or_function_is_named)
{
    rk_state_object_desc *desc = PIPELINE({.type = RK_SUBOBJECT_LIBRARY, .library.path = "no/such.c"});
    CHECK_FAILS(try_to_make(desc), RK_IO_ERROR, "no/such.c");
    desc =
        PIPELINE(LIBRARY("int lost(void);\nRK_MISS(escape, rk_none, rk_none, int) { *payload = lost(); }"));
    CHECK_FAILS(try_to_make(desc), RK_COMPILE_ERROR, "lost");
#ifndef EMULATED /* qemu cannot tell the caller that a program did not start */
    desc->compile = (rk_compile_options){.compiler = "no-such-compiler", .nvrtc = "no-such-compiler"};
    CHECK_FAILS(try_to_make(desc), RK_UNSUPPORTED, "no-such-compiler");
#endif
}

TEST(pso1_a_hit_group_has_the_shaders_that_its_type_needs)
{
    make(PIPELINE(COMPLETE_PARTS, GROUP("empty"), GROUP("sheet", 0, "judge", "arrive"),
                  GROUP("block", RK_HIT_GROUP_PROCEDURAL, .intersection = "cross")));
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, GROUP("sheet", .intersection = "cross"))), RK_LINK_ERROR,
                "sheet can have no intersection");
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, GROUP("block", RK_HIT_GROUP_PROCEDURAL))), RK_LINK_ERROR,
                "block needs an intersection");
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, GROUP("sheet", .any_hit = "arrive"))), RK_LINK_ERROR,
                "no any hit shader");
    CHECK_FAILS(try_to_make(PIPELINE(GROUP("sheet", 2))), RK_BAD_ARGUMENT, "subobjects[0]: hit group type 2");
    CHECK_FAILS(try_to_make(PIPELINE(GROUP("a, b"))), RK_LINK_ERROR, "letters, digits");
}

TEST(pso2_all_exports_share_configs_that_they_fit)
{
    make(PIPELINE(COMPLETE_PARTS, SIZES(12, 8, NULL), DEPTH(31, 0, NULL)));
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, SIZES(8, 8, NULL))), RK_LIMIT,
                "escape has a payload of 12");
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, SIZES(12, 4, NULL))), RK_LIMIT, "attributes of 8");
    CHECK_FAILS(try_to_make(PIPELINE(SIZES(12, 33, NULL))), RK_LIMIT, "max_attribute_size is 33");
    CHECK_FAILS(try_to_make(PIPELINE(DEPTH(32, 0, NULL))), RK_LIMIT, "max_depth is 32");
    CHECK_FAILS(try_to_make(PIPELINE(DEPTH(1, 0x300, NULL))), RK_BAD_FLAGS, "0x300");
    CHECK_FAILS(try_to_make(PIPELINE(DEPTH(1, 0x400, NULL))), RK_UNSUPPORTED, "micromaps");
    CHECK_FAILS(try_to_make(PIPELINE(DEPTH(1, 1, NULL))), RK_BAD_ARGUMENT, "unknown bits");
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, SIZES(12, 8, NULL), SIZES(16, 8, "judge"))),
                RK_LINK_ERROR, "judge does not have the shader config");
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, DEPTH(2, 0, "begin"))), RK_LINK_ERROR,
                "pipeline config");
}

TEST(pso4_signatures_cover_what_shaders_read_and_a_groups_members_share_theirs)
{
    CHECK_FAILS(
        try_to_make(PIPELINE(COLLECTION(parts()), GLOBAL("constants(1)", NULL), LOCAL("pointer", NULL))),
        RK_LINK_ERROR, "begin reads 8 bytes of arguments, but its global root signature has 4");
    CHECK_FAILS(try_to_make(PIPELINE(COLLECTION(parts()), GLOBAL("pointer", NULL))), RK_LINK_ERROR,
                "its local root signature has 0");
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, GROUP("sheet", 0, "judge", "arrive"),
                                     LOCAL("pointer", "judge"), LOCAL("constants(2)", "arrive"))),
                RK_LINK_ERROR, "hit group sheet have different local");
}

TEST(tbl7_local_arguments_are_aligned_in_order_up_to_4064_bytes)
{
    const rk_state_object *pipeline = make(PIPELINE(COMPLETE_PARTS, GROUP("sheet", 0, "judge", "arrive"),
                                                    LOCAL("constants(1), pointer, constants(3)", "sheet"),
                                                    LOCAL("constants(1016)", "escape")));
    CHECK(locals_size(pipeline, "sheet") == 28 && locals_size(pipeline, "escape") == 4064);
    CHECK_FAILS(try_to_make(PIPELINE(LOCAL("constants(1015), pointer", NULL))), RK_LIMIT, "4064");
    CHECK_FAILS(try_to_make(PIPELINE(GLOBAL("constants(65)", NULL))), RK_LIMIT, "256");
    const char *const unreadable[] = {"pointers",
                                      "pointer,",
                                      ",pointer",
                                      "pointer pointer",
                                      "constants(0)",
                                      "constants(-1)",
                                      "constants(4294967297)",
                                      "constants(1"};
    for (size_t i = 0; i < COUNT(unreadable); i++)
        CHECK_FAILS(try_to_make(PIPELINE(LOCAL(unreadable[i], NULL))), RK_BAD_ARGUMENT, "a list of pointer");
}

TEST(pso5_a_pipeline_may_hold_several_global_signatures)
{
    const rk_state_object *pipeline = make(PIPELINE(COMPLETE_PARTS, GLOBAL("pointer, pointer", "begin")));
    uint32_t out, size;
    CHECK_OK(try_to_run(pipeline, "begin", "pointer, pointer", &out));
    CHECK(out == 7);
    CHECK_FAILS(try_to_run(pipeline, "begin", "pointer", &out), RK_ROOT_SIGNATURE_MISMATCH, "another global");
    CHECK_FAILS(try_to_run(pipeline, "begin", NULL, &out), RK_ROOT_SIGNATURE_MISMATCH, "several");
    CHECK_FAILS(rk_state_object_serialize(pipeline, NULL, 0, &size), RK_NOT_SERIALIZABLE, "several");
}

#define TIED_LIBRARY \
    LIBRARY("RK_MISS(first, rk_none, rk_none, int) {}\nRK_MISS(second, rk_none, rk_none, int) {}\n" \
            "RK_LOCAL_ROOT_SIGNATURE(\"constants(2)\", \"\");\nRK_LOCAL_ROOT_SIGNATURE(\"constants(3)\", " \
            "\"second\");")

TEST(pso6_a_name_beats_a_default_and_an_object_beats_its_libraries)
{
    const rk_state_object *pipeline = make(PIPELINE(COMPLETE_PARTS, TIED_LIBRARY));
    CHECK(locals_size(pipeline, "first") == 8 && locals_size(pipeline, "second") == 12);
    CHECK(locals_size(pipeline, "escape") == 0);
    pipeline = make(PIPELINE(LOCAL("constants(5)", "first"), TIED_LIBRARY, LOCAL("constants(4)", NULL)));
    CHECK(locals_size(pipeline, "first") == 20 && locals_size(pipeline, "second") == 16);

    make(PIPELINE(COMPLETE_PARTS, LOCAL("constants( 1 )", "escape, begin")));
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, LOCAL("pointer", "escape, begin"))), RK_LINK_ERROR,
                "begin has two different local");
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, GLOBAL("constants(2)", NULL))), RK_LINK_ERROR,
                "two different");
}

TEST(pso6_a_collections_ties_are_never_overridden)
{
    const rk_state_object *collection = make(DESC(true, 0, TIED_LIBRARY));
    CHECK(locals_size(make(PIPELINE(COLLECTION(collection), LOCAL("constants(4)", NULL))), "first") == 8);
    CHECK_FAILS(try_to_make(PIPELINE(COLLECTION(collection), LOCAL("constants(4)", "first"))), RK_LINK_ERROR,
                "than its collection gave it");
}

TEST(pso7_names_are_unique_and_resolved_and_collections_neither_nest_nor_dispatch)
{
    CHECK_FAILS(try_to_make(PIPELINE(COMPLETE_PARTS, GROUP("escape"))), RK_LINK_ERROR,
                "two exports are named escape");
    CHECK_FAILS(try_to_make(PIPELINE(GROUP("sheet", .closest_hit = "lost"))), RK_LINK_ERROR, "names lost");
    CHECK_FAILS(try_to_make(PIPELINE(LOCAL("pointer", "lost"))), RK_LINK_ERROR, "tied to lost");
    CHECK_FAILS(try_to_make(DESC(true, OPEN, COLLECTION(parts()))), RK_LINK_ERROR, "cannot hold another");
    CHECK_FAILS(try_to_make(PIPELINE(COLLECTION(make(PIPELINE(GROUP("sheet")))))), RK_LINK_ERROR,
                "a pipeline was");
    uint32_t out;
    CHECK_FAILS(try_to_run(parts(), "begin", NULL, &out), RK_BAD_ARGUMENT,
                "a collection cannot be dispatched");
    CHECK_FAILS(rk_state_object_serialize(parts(), NULL, 0, &out), RK_NOT_SERIALIZABLE, "a collection");
}

TEST(pso7_libraries_keep_their_own_helpers)
{
    const rk_state_object *pipeline =
        make(PIPELINE(LIBRARY("uint32_t number = 1; uint32_t helper(void) { return number; }\n"
                              "RK_RAY_GENERATION(one, job, rk_none) { *globals->out = helper(); }"),
                      LIBRARY("uint32_t number = 2; uint32_t helper(void) { return number; }\n"
                              "RK_RAY_GENERATION(two, job, rk_none) { *globals->out = helper(); }"),
                      GLOBAL("pointer", NULL)));
    CHECK(run(pipeline, "one") == 1 && run(pipeline, "two") == 2);
}

TEST(pso8_flags_let_a_collection_stay_open_and_be_used_from_outside)
{
    CHECK_FAILS(try_to_make(DESC(true, 0, GROUP("sheet", .closest_hit = "arrive"))), RK_LINK_ERROR,
                "names arrive");
    const rk_state_object *open = make(
        DESC(true, OPEN, GROUP("sheet", .closest_hit = "arrive"), LOCAL("constants(6)", "sheet, escape")));
    CHECK(!rk_state_object_identifier(open, "sheet"));
    const rk_state_object *pipeline = make(PIPELINE(COLLECTION(open), COMPLETE_PARTS));
    CHECK(rk_state_object_identifier(pipeline, "sheet") && run(pipeline, "begin") == 7);
    CHECK(locals_size(pipeline, "sheet") == 24 && locals_size(pipeline, "escape") == 24);
    assert_memory_equal(rk_state_object_identifier(pipeline, "begin"),
                        rk_state_object_identifier(parts(), "begin"), RK_IDENTIFIER_SIZE);

    const rk_state_object *closed =
        make(DESC(true, 0, LIBRARY("RK_CLOSEST_HIT(arrive, rk_none, rk_none, int, int) {}"),
                  GROUP("own", .closest_hit = "arrive")));
    CHECK(rk_state_object_frame_size(make(PIPELINE(GROUP("first"), COLLECTION(closed))), "own::closesthit") ==
          rk_state_object_frame_size(closed, "arrive"));
    CHECK_FAILS(try_to_make(PIPELINE(COLLECTION(open), COLLECTION(closed))), RK_LINK_ERROR, "no outside use");
    CHECK_FAILS(try_to_make(DESC(false, GROWING, COLLECTION(closed))), RK_LINK_ERROR,
                "its collections must too");
    CHECK_FAILS(try_to_make(DESC(false, 8, COLLECTION(closed))), RK_BAD_ARGUMENT, "unknown bits");
}

static rk_status try_to_add(const rk_state_object *base, const rk_state_object_desc *addition)
{
    return rk_state_object_add(ctx, base, addition, &made[made_count++]);
}

TEST(pso9_an_addition_is_allowed_valid_alone_and_has_new_names)
{
    const rk_state_object *base = make(DESC(false, GROWING, COMPLETE_PARTS));
    CHECK_OK(try_to_add(base, DESC(false, GROWING, GROUP("sheet"))));
    CHECK_FAILS(try_to_add(base, PIPELINE(GROUP("sheet"))), RK_LINK_ERROR, "both need");
    CHECK_FAILS(try_to_add(make(PIPELINE(GROUP("a"))), DESC(false, GROWING, GROUP("b"))), RK_LINK_ERROR,
                "both need");
    CHECK_FAILS(try_to_add(parts(), DESC(false, GROWING, GROUP("sheet"))), RK_LINK_ERROR, "not collections");
    CHECK_FAILS(try_to_add(base, DESC(false, GROWING, GROUP("sheet", .closest_hit = "arrive"))),
                RK_LINK_ERROR, "names arrive");
    CHECK_FAILS(try_to_add(base, DESC(false, GROWING, COMPLETE_PARTS)), RK_LINK_ERROR, "two exports");
    CHECK_FAILS(try_to_add(base, DESC(false, GROWING, TIED_LIBRARY, DEPTH(2, 0, NULL))), RK_LINK_ERROR,
                "pipeline config");
}

TEST(pso10_an_addition_keeps_the_bases_identifiers_and_stack_and_outlives_it)
{
    rk_state_object *base, *sibling, *grown;
    CHECK_OK(rk_state_object_create(ctx, DESC(false, GROWING, COMPLETE_PARTS), &base));
    CHECK_OK(rk_state_object_set_stack_size(base, 3000));
    CHECK_OK(rk_state_object_add(ctx, base, DESC(false, GROWING, GROUP("sheet")), &sibling));
    CHECK_OK(
        rk_state_object_add(ctx, base,
                            DESC(false, GROWING, GLOBAL("pointer", NULL),
                                 LIBRARY("RK_RAY_GENERATION(added, job, rk_none) { *globals->out = 9; }")),
                            &grown));
    assert_memory_equal(rk_state_object_identifier(grown, "begin"), rk_state_object_identifier(base, "begin"),
                        RK_IDENTIFIER_SIZE);
    CHECK(!rk_state_object_identifier(base, "added") && !rk_state_object_identifier(sibling, "added"));
    CHECK(!rk_state_object_identifier(grown, "sheet"));
    rk_state_object_destroy(base);
    rk_state_object_destroy(sibling);
    CHECK(rk_state_object_stack_size(grown) == 3000 && run(grown, "begin") == 7 && run(grown, "added") == 9);
    rk_state_object_destroy(grown);
}

TEST(pso13_frames_are_found_by_name_and_a_huge_stack_changes_nothing)
{
    rk_state_object *pipeline = make(PIPELINE(COMPLETE_PARTS, GROUP("sheet", .any_hit = "judge")));
    CHECK(rk_state_object_frame_size(pipeline, "sheet::anyhit") ==
          rk_state_object_frame_size(pipeline, "judge"));
    CHECK(rk_state_object_frame_size(pipeline, "judge") < 1024);
    const char *const bad_names[] = {"sheet", "sheet::closesthit", "sheet::any", "judge::anyhit", "lost", "",
                                     NULL};
    for (size_t i = 0; i < COUNT(bad_names); i++)
        CHECK(rk_state_object_frame_size(pipeline, bad_names[i]) == RK_NONE);
    uint32_t before = rk_state_object_stack_size(pipeline);
    CHECK_FAILS(rk_state_object_set_stack_size(pipeline, RK_NONE), RK_BAD_ARGUMENT, "more than the limit");
    CHECK_FAILS(rk_state_object_set_stack_size(pipeline, RK_MAX_STACK_SIZE + 1), RK_LIMIT,
                "more than the limit");
    CHECK(rk_state_object_stack_size(pipeline) == before);
}

TEST(a_trace_below_stack_that_no_frame_counts_is_refused)
{
    if (on_gpu())
        skip();
    const rk_state_object *pipeline =
        make(PIPELINE(LIBRARY("RK_RAY_GENERATION(begin, rk_none, uint32_t) {\n"
                              "    char large[*locals * 2000]; rk_ray ray = {.direction = {1}};\n"
                              "    rk_trace_ray(self, NULL, 0, 0, 0, 0, 0, ray, &large[0]); }"),
                      LOCAL("constants(1)", NULL)));
    uint32_t out;
    CHECK_FAILS(try_to_run(pipeline, "begin", NULL, &out), RK_STACK_OVERFLOW, "stack");
}

TEST(a_call_below_stack_that_no_frame_counts_is_refused)
{
    if (on_gpu())
        skip();
    const rk_state_object *pipeline =
        make(PIPELINE(LIBRARY("RK_RAY_GENERATION(begin, rk_none, uint32_t) {\n"
                              "    char large[*locals * 2000]; rk_call_shader(self, 0, &large[0]); }"),
                      LOCAL("constants(1)", NULL)));
    uint32_t out;
    CHECK_FAILS(try_to_run(pipeline, "begin", NULL, &out), RK_STACK_OVERFLOW, "stack");
}

static int destroy_objects(void **state)
{
    (void)state;
    while (made_count)
        rk_state_object_destroy(made[--made_count]);
    return 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiler_messages_name_the_users_file_and_line),
        cmocka_unit_test(a_missing_file_compiler_or_function_is_named),
        cmocka_unit_test(pso1_a_hit_group_has_the_shaders_that_its_type_needs),
        cmocka_unit_test(pso2_all_exports_share_configs_that_they_fit),
        cmocka_unit_test(pso4_signatures_cover_what_shaders_read_and_a_groups_members_share_theirs),
        cmocka_unit_test(tbl7_local_arguments_are_aligned_in_order_up_to_4064_bytes),
        cmocka_unit_test(pso5_a_pipeline_may_hold_several_global_signatures),
        cmocka_unit_test(pso6_a_name_beats_a_default_and_an_object_beats_its_libraries),
        cmocka_unit_test(pso6_a_collections_ties_are_never_overridden),
        cmocka_unit_test(pso7_names_are_unique_and_resolved_and_collections_neither_nest_nor_dispatch),
        cmocka_unit_test(pso7_libraries_keep_their_own_helpers),
        cmocka_unit_test(pso8_flags_let_a_collection_stay_open_and_be_used_from_outside),
        cmocka_unit_test(pso9_an_addition_is_allowed_valid_alone_and_has_new_names),
        cmocka_unit_test(pso10_an_addition_keeps_the_bases_identifiers_and_stack_and_outlives_it),
        cmocka_unit_test(pso13_frames_are_found_by_name_and_a_huge_stack_changes_nothing),
        cmocka_unit_test(a_trace_below_stack_that_no_frame_counts_is_refused),
        cmocka_unit_test(a_call_below_stack_that_no_frame_counts_is_refused),
    };
    return run_pipeline_tests(argc, argv, tests, COUNT(tests), destroy_objects);
}
