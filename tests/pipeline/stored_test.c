/* Serialized pipelines. tests/cli/test_pipeline.py loads them in fresh processes that have no compiler. */
#include "pipeline/container.h"
#include "pipeline/rig.h"

#include <dlfcn.h>

/* Each of its dispatches writes the next number after FIRST. */
static const char counter[] =
    "#include <raykiln/shader.h>\n"
    "static uint32_t count = FIRST;\n"
    "RK_GLOBAL_ROOT_SIGNATURE(\"pointer\", \"\");\n"
    "RK_RAY_GENERATION(tick, uintptr_t, rk_none) { /* a_secret_comment */\n"
    "    uint32_t a_secret_name = ++count; *(uint32_t *)*globals = a_secret_name; }\n";

static rk_buffer stored_counter(const char *define, uint32_t targets, uint32_t architecture)
{
    rk_subobject library = {.type = RK_SUBOBJECT_LIBRARY, .library = {"a_secret_file.c", counter}};
    rk_state_object_desc desc = {.subobjects = &library,
                                 .subobject_count = 1,
                                 .compile = {.targets = targets,
                                             .cuda_architecture = architecture,
                                             .defines = (const char *[]){define, NULL}}};
    rk_state_object *pipeline;
    CHECK_OK(rk_state_object_create(ctx, &desc, &pipeline));
    rk_buffer bytes = serialize(pipeline);
    rk_state_object_destroy(pipeline);
    return bytes;
}

static rk_state_object *load(rk_buffer bytes, const char *signature)
{
    rk_state_object *pipeline;
    CHECK_OK(rk_state_object_deserialize(ctx, bytes.data, bytes.size, signature, 0, &pipeline));
    return pipeline;
}

static rk_status try_to_load(rk_buffer bytes, const char *signature, uint32_t flags)
{
    rk_state_object *pipeline;
    rk_status status = rk_state_object_deserialize(ctx, bytes.data, bytes.size, signature, flags, &pipeline);
    CHECK((status == RK_OK) == (pipeline != NULL));
    rk_state_object_destroy(pipeline);
    return status;
}

static uint32_t tick(const rk_state_object *pipeline)
{
    probe_record record;
    set_record(&(probe){.pipeline = pipeline}, &record, "tick");
    uint32_t count = 0;
    void *lent = lend(&count, sizeof count);
    rk_dispatch_desc desc = {.ray_generation = {&record, sizeof record},
                             .width = 1,
                             .height = 1,
                             .depth = 1,
                             .arguments = (const void *)&lent,
                             .arguments_size = sizeof lent};
    CHECK_OK(rk_dispatch_rays(ctx, pipeline, &desc));
    take_back(&count, lent, sizeof count);
    return count;
}

static void seal(rk_buffer bytes)
{
    ((rk_container_header *)bytes.data)->checksum = rk_container_checksum(cpu, bytes.data, bytes.size);
}

static void need_nvrtc(void)
{
    extern const void *const rk_fusable_images[];
    if (!rk_fusable_images[0] || !dlopen("libnvrtc.so.13", RTLD_NOW) ||
        !dlopen("libnvJitLink.so.13", RTLD_NOW))
        skip();
}

TEST(sso7_tables_configs_stack_and_results_survive_and_the_bytes_may_go)
{
    rk_state_object *compiled = copy_of_probe();
    CHECK_OK(rk_state_object_set_stack_size(compiled, 5000));
    probe *p = new_probe(compiled);
    probe_job job = job_in(BLOCKS);
    job.callable = 3;
    job.retraces = 2;
    probe_log before = *run_job(p, job);

    rk_buffer bytes = serialize(compiled), unaligned = {junk_memory(bytes.size + 1), bytes.size};
    rk_state_object_destroy(compiled);
    rk_state_object *loaded = load(
        (rk_buffer){memcpy((char *)unaligned.data + 1, bytes.data, bytes.size), bytes.size}, PROBE_SIGNATURE);
    free(memset(unaligned.data, 0, bytes.size + 1));
    p->pipeline = loaded;
    assert_memory_equal(run_job(p, job), &before, sizeof before);
    CHECK(rk_state_object_stack_size(loaded) == 5000);
    job = job_in(NOTHING);
    job.retraces = PROBE_DEPTH;
    CHECK_FAILS(try_job(p, job), RK_RECURSION_LIMIT, "depth of 3");

    rk_buffer again = serialize(loaded);
    CHECK(again.size == bytes.size && memcmp(again.data, bytes.data, bytes.size) == 0);
    uint32_t size;
    CHECK_FAILS(rk_state_object_serialize(loaded, again.data, again.size - 1, &size), RK_TOO_SMALL,
                "capacity");
    rk_state_object_destroy(loaded);
    free(again.data);
    free(bytes.data);
}

TEST(sso2_sso3_sso5_another_signature_flags_and_linking_are_refused)
{
    rk_buffer bytes = stored_counter("FIRST=0", 0, 0);
    CHECK_FAILS(try_to_load(bytes, "constants(2)", 0), RK_ROOT_SIGNATURE_MISMATCH,
                "\"pointer\", not \"constants(2)\"");
    CHECK_FAILS(try_to_load(bytes, NULL, 0), RK_ROOT_SIGNATURE_MISMATCH, "not \"\"");
    CHECK_FAILS(try_to_load(bytes, "pointer", 1), RK_BAD_ARGUMENT, "must be 0");
    rk_state_object *loaded = load(bytes, " pointer "), *other;
    rk_subobject link = {.type = RK_SUBOBJECT_COLLECTION, .collection = loaded};
    rk_state_object_desc desc = {
        .flags = RK_STATE_OBJECT_ALLOW_ADDITIONS, .subobjects = &link, .subobject_count = 1};
    CHECK_FAILS(rk_state_object_create(ctx, &desc, &other), RK_NOT_LINKABLE, "linked into");
    desc.subobject_count = 0;
    CHECK_FAILS(rk_state_object_add(ctx, loaded, &desc, &other), RK_NOT_LINKABLE, "added to");
    rk_state_object_destroy(loaded);
    free(bytes.data);
}

TEST(sso4_the_bytes_keep_no_source_and_are_the_same_each_time)
{
    need_nvrtc();
    rk_buffer bytes = stored_counter("FIRST=0", RK_TARGET_CPU | RK_TARGET_CUDA, 0);
    rk_buffer again = stored_counter("FIRST=0", RK_TARGET_CPU | RK_TARGET_CUDA, 0);
    CHECK(memmem(bytes.data, bytes.size, ".target sm_75", 13));
    CHECK(!memmem(bytes.data, bytes.size, "a_secret", 8) && !memmem(bytes.data, bytes.size, "@raykiln", 8));
    CHECK(again.size == bytes.size && memcmp(again.data, bytes.data, bytes.size) == 0);
    rk_state_object *loaded = load(bytes, "pointer");
    CHECK(tick(loaded) == 1);
    rk_state_object_destroy(loaded);
    free(bytes.data);
    free(again.data);
}

TEST(both_compilers_keep_exports_in_the_order_of_their_declaration)
{
    need_nvrtc();
    rk_subobject library = {.type = RK_SUBOBJECT_LIBRARY,
                            .library = {"order.c", "#include <raykiln/shader.h>\n"
                                                   "#define MISS(n) RK_MISS(n, rk_none, rk_none, int) {}\n"
                                                   "MISS(c) MISS(a)\n#line 1\nMISS(b)"}};
    rk_state_object_desc desc = {
        .subobjects = &library, .subobject_count = 1, .compile.targets = RK_TARGET_CPU | RK_TARGET_CUDA};
    rk_state_object *pipeline;
    CHECK_OK(rk_state_object_create(cpu, &desc, &pipeline));
    rk_buffer bytes = serialize(pipeline);
    rk_pipeline_info info;
    rk_export_info exports[3];
    CHECK_OK(rk_state_object_inspect(cpu, bytes.data, (uint32_t)bytes.size, &info, exports, 3));
    for (int i = 0; i < 3; i++)
        CHECK(exports[i].name[0] == "cab"[i]);
    free(bytes.data);
    rk_state_object_destroy(pipeline);
}

TEST(loaded_pipelines_never_share_a_module)
{
    rk_buffer tens = stored_counter("FIRST=10", 0, 0), twenties = stored_counter("FIRST=20", 0, 0);
    rk_state_object *first = load(tens, "pointer"), *second = load(tens, "pointer");
    CHECK(tick(first) == 11);
    CHECK(tick(first) == 12);
    CHECK(tick(second) == 11);
    /* A loader may keep a module for good, as it does for some compilers' output. */
    Dl_info about;
    if (!on_gpu())
        CHECK(dladdr(dlsym(first->libraries[0].loaded, "rk_entry_tick"), &about) &&
              dlopen(about.dli_fname, RTLD_NOW));
    rk_state_object_destroy(first);
    rk_state_object *third = load(twenties, "pointer");
    CHECK(tick(third) == 21 && tick(second) == 12);
    rk_state_object_destroy(second);
    rk_state_object_destroy(third);
    free(tens.data);
    free(twenties.data);
}

TEST(code_for_another_processor_or_back_end_has_its_own_error)
{
    rk_buffer bytes = stored_counter("FIRST=0", RK_TARGET_CPU, 0);
    rk_container_header *header = bytes.data;
    header->processor ^= RK_PROCESSOR_X86_64 ^ RK_PROCESSOR_AARCH64;
    seal(bytes);
    CHECK_FAILS(try_to_load(bytes, "pointer", 0), on_gpu() ? RK_WRONG_GPU : RK_WRONG_PROCESSOR,
                on_gpu() ? "only for CPUs" : "aarch64");
    free(bytes.data);
    if (on_gpu())
        return;
    need_nvrtc();
    bytes = stored_counter("FIRST=0", RK_TARGET_CUDA, 0);
    CHECK_FAILS(try_to_load(bytes, "pointer", 0), RK_WRONG_PROCESSOR, "only for GPUs");
    free(bytes.data);
}

TEST(another_gpu_compiles_the_ptx_or_says_that_it_cannot)
{
    if (!on_gpu())
        skip();
    rk_buffer own = stored_counter("FIRST=0", 0, 0);
    uint32_t other = ((rk_container_header *)own.data)->cuda_architecture / 10 == 8 ? 90 : 80;
    rk_buffer bytes = stored_counter("FIRST=30", 0, other);
    rk_state_object *loaded = load(bytes, "pointer");
    CHECK(tick(loaded) == 31);
    rk_state_object_destroy(loaded);

    char *version = memmem(bytes.data, bytes.size, ".version ", 9);
    CHECK(version);
    version[11] = '9';
    seal(bytes);
    CHECK_FAILS(try_to_load(bytes, "pointer", 0), RK_WRONG_GPU, "cannot run");
    free(bytes.data);
    free(own.data);
}

TEST(ser7_every_truncation_and_changed_byte_is_refused)
{
    rk_buffer bytes = stored_counter("FIRST=0", 0, 0);
    uint8_t *data = bytes.data;
    for (size_t at = 0; at < bytes.size; at += at < 1400 ? 1 : 37) {
        rk_buffer cut = {memcpy(junk_memory(at + !at), data, at), at};
        CHECK_FAILS(try_to_load(cut, "pointer", 0), RK_TRUNCATED, "ends at byte");
        free(cut.data);
        data[at] ^= 0x40;
        rk_status status = try_to_load(bytes, "pointer", 0);
        data[at] ^= 0x40;
        bool is_size = at / 4 == offsetof(rk_container_header, size) / 4;
        rk_status expected = at < 16 || at / 2 == 10 ? RK_UNRECOGNIZED
                             : at < 32               ? RK_VERSION_MISMATCH
                                                     : RK_CORRUPT;
        CHECK(status == expected || (is_size && status == RK_TRUNCATED));
    }
    free(bytes.data);
}

TEST(inspecting_is_safe_on_forged_bytes)
{
    rk_buffer bytes = serialize(new_probe(NULL)->pipeline);
    rk_pipeline_info info;
    rk_export_info exports[10];
    CHECK_OK(rk_state_object_inspect(ctx, bytes.data, bytes.size, &info, exports, COUNT(exports)));
    CHECK(info.export_count == 10 && info.pipeline_config.max_depth == PROBE_DEPTH);
    CHECK(strcmp(exports[0].name, "sheet") == 0 && strcmp(exports[9].name, "answer") == 0);

    uint8_t *data = bytes.data;
    uint32_t refused = 0;
    size_t end = sizeof(rk_container_header) + info.export_count * sizeof(rk_export) + sizeof(rk_code_sizes);
    for (size_t at = offsetof(rk_container_header, processor); at < end; at++) {
        data[at] ^= 0xFF;
        seal(bytes);
        rk_status status = rk_state_object_inspect(ctx, data, bytes.size, &info, exports, COUNT(exports));
        data[at] ^= 0xFF;
        CHECK(status == RK_OK || status == RK_CORRUPT);
        refused += status == RK_CORRUPT;
        for (size_t i = 0; i < COUNT(exports); i++)
            CHECK(rk_is_export_name(exports[i].name) && exports[i].kind <= RK_EXPORT_PROCEDURAL_GROUP);
    }
    CHECK(refused > 200);
    free(bytes.data);
}

typedef struct {
    int left, live;
} budget;

static void *allocate_within(void *user, size_t size, size_t alignment)
{
    budget *memory = user;
    if (memory->left-- == 0)
        return NULL;
    memory->live++;
    return aligned_alloc(alignment, rk_align_up(size, alignment));
}

static void release_counted(void *user, void *memory)
{
    ((budget *)user)->live--;
    free(memory);
}

TEST(each_failed_allocation_in_a_load_and_dispatch_is_reported_and_leaks_nothing)
{
    if (on_gpu())
        skip();
    probe *p = new_probe(NULL);
    rk_buffer bytes = serialize(p->pipeline);
    rk_status status = RK_OUT_OF_MEMORY;
    for (int allowed = 1; status != RK_OK; allowed++) {
        budget memory = {allowed, 0};
        rk_state_object *loaded;
        CHECK_OK(rk_context_create(
            &(rk_context_desc){.threads = 1, .allocator = {allocate_within, release_counted, &memory}},
            &p->ctx));
        status = rk_state_object_deserialize(p->ctx, bytes.data, bytes.size, PROBE_SIGNATURE, 0, &loaded);
        p->pipeline = loaded;
        status = status == RK_OK ? try_job(p, job_in(SHEETS)) : status;
        CHECK(status == (memory.left < 0 ? RK_OUT_OF_MEMORY : RK_OK));
        rk_state_object_destroy(loaded);
        rk_context_destroy(p->ctx);
        CHECK(memory.live == 0);
    }
    free(bytes.data);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sso7_tables_configs_stack_and_results_survive_and_the_bytes_may_go),
        cmocka_unit_test(sso2_sso3_sso5_another_signature_flags_and_linking_are_refused),
        cmocka_unit_test(sso4_the_bytes_keep_no_source_and_are_the_same_each_time),
        cmocka_unit_test(both_compilers_keep_exports_in_the_order_of_their_declaration),
        cmocka_unit_test(loaded_pipelines_never_share_a_module),
        cmocka_unit_test(code_for_another_processor_or_back_end_has_its_own_error),
        cmocka_unit_test(another_gpu_compiles_the_ptx_or_says_that_it_cannot),
        cmocka_unit_test(ser7_every_truncation_and_changed_byte_is_refused),
        cmocka_unit_test(inspecting_is_safe_on_forged_bytes),
        cmocka_unit_test(each_failed_allocation_in_a_load_and_dispatch_is_reported_and_leaks_nothing),
    };
    return RUN_PIPELINE_TESTS(tests);
}
