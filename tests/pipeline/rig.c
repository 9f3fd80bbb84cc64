#include "pipeline/rig.h"

#include "pipeline/container.h"

#include <stdio.h>

enum { EXIT_SKIPPED = 77 };

rk_context *ctx, *cpu;
static rk_state_object *shared_probe;
static rk_scene *stage_scene;
static probe_log last_log;
static bool from_ptx;

int run_pipeline_tests(int argc, char **argv, const struct CMUnitTest *tests, size_t count,
                       CMFixtureFunction teardown)
{
    if (rk_context_create(&(rk_context_desc){.threads = 2}, &cpu) != RK_OK)
        return 1;
    ctx = cpu;
    int status = EXIT_SKIPPED;
    from_ptx = argc > 1 && strcmp(argv[1], "ptx") == 0;
    if (argc < 2 || rk_cuda_context_create(NULL, NULL, &ctx) == RK_OK)
        status = _cmocka_run_group_tests(argv[0], tests, count, NULL, teardown) != 0;
    else
        puts(rk_last_error());
    rk_state_object_destroy(shared_probe);
    rk_scene_close(stage_scene);
    if (on_gpu())
        rk_context_destroy(ctx);
    rk_context_destroy(cpu);
    return status;
}

bool on_gpu(void)
{
    return ctx != cpu;
}

void *lend(const void *data, size_t size)
{
    if (!on_gpu())
        return memcpy(junk_memory(size), data, size);
    void *lent;
    CHECK_OK(rk_cuda_allocate(ctx, size, &lent));
    CHECK_OK(rk_cuda_copy(ctx, lent, data, size));
    return lent;
}

void take_back(void *data, void *lent, size_t size)
{
    if (on_gpu()) {
        CHECK_OK(rk_cuda_copy(ctx, data ? data : lent, lent, data ? size : 0));
        rk_cuda_release(ctx, lent);
        return;
    }
    if (data)
        memcpy(data, lent, size);
    free(lent);
}

rk_scene *move_scene(rk_scene *scene)
{
    const void *bytes;
    uint64_t size;
    rk_scene *moved;
    CHECK_OK(rk_scene_get_bytes(scene, &bytes, &size));
    CHECK_OK(rk_scene_open_memory(ctx, bytes, size, RK_OPEN_COPY, &moved));
    rk_scene_close(scene);
    return moved;
}

const char *source_path(const char *name)
{
    static char path[4096];
    const char *root = getenv("PIPELINE_SOURCES");
    snprintf(path, sizeof path, "%s/%s", root ? root : SOURCE_ROOT, name);
    return path;
}

rk_buffer serialize(const rk_state_object *pipeline)
{
    uint32_t size;
    CHECK_OK(rk_state_object_serialize(pipeline, NULL, 0, &size));
    rk_buffer bytes = {junk_memory(size), size};
    CHECK_OK(rk_state_object_serialize(pipeline, bytes.data, size, &size));
    return bytes;
}

rk_scene_desc stage_desc(void)
{
    static const float sheets[3][9] = {
        {0, 0, 1, 0, 1, 1, 1, 0, 1}, {0, 0, 2, 0, 1, 2, 1, 0, 2}, {0, 0, 3, 0, 1, 3, 1, 0, 3}};
    static _Alignas(8) const rk_box boxes[] = {{{-2, -2, 0}, {2, 2, 4}}, {{-2, -2, 4}, {2, 2, 8}}};
    static rk_geometry geometries[4] = {
        [3] = {.type = RK_GEOMETRY_BOXES, .boxes = {2, boxes, sizeof(rk_box)}}};
    for (int i = 0; i < 3; i++)
        geometries[i] = (rk_geometry){.flags = i == 2 ? RK_GEOMETRY_OPAQUE : RK_GEOMETRY_NO_DUPLICATE_ANYHIT,
                                      .triangles = {.vertex_format = RK_VERTEX_FLOAT32_XYZ,
                                                    .vertex_count = 3,
                                                    .vertices = sheets[i],
                                                    .vertex_stride = 12}};
    static const rk_mesh meshes[] = {{"sheets", geometries, 3}, {"blocks", geometries + 3, 1}};
    static const rk_placement placements[] = {
        {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, 0, 100, 0, 1, 0},
        {{{2, 0, 0, 10}, {0, 2, 0, 0}, {0, 0, 2, 0}}, 0, 101, 5, 2, RK_INSTANCE_FRONT_COUNTERCLOCKWISE},
        {{{1, 0, 0, 20}, {0, 1, 0, 0}, {0, 0, 1, 0}}, 1, 102, 64, 4, 0},
        {{{1, 0, 0, 30}, {0, 1, 0, 0}, {0, 0, 1, 0}}, 1, 103, 70, 8, RK_INSTANCE_FORCE_OPAQUE}};
    return (rk_scene_desc){.meshes = meshes, .mesh_count = 2, .placements = placements, .placement_count = 4};
}

static rk_state_object *reload_probe(const rk_state_object *pipeline)
{
    rk_buffer bytes = serialize(pipeline);
    rk_container_header *header = bytes.data;
    header->fused_version += from_ptx;
    header->checksum = rk_container_checksum(cpu, bytes.data, bytes.size);
    rk_state_object *loaded;
    CHECK_OK(rk_state_object_deserialize(ctx, bytes.data, bytes.size, PROBE_SIGNATURE, 0, &loaded));
    CHECK(loaded->runs_fused == (on_gpu() && !from_ptx));
    free(bytes.data);
    return loaded;
}

rk_state_object *copy_of_probe(void)
{
    return reload_probe(new_probe(NULL)->pipeline);
}

rk_state_object *compile_probe(const char *define)
{
    rk_subobject library = {.type = RK_SUBOBJECT_LIBRARY,
                            .library.path = source_path("tests/pipeline/shaders/probe.c")};
    rk_state_object_desc desc = {
        .subobjects = &library, .subobject_count = 1, .compile.defines = (const char *[]){define, NULL}};
    rk_state_object *pipeline;
    CHECK_OK(rk_state_object_create(ctx, &desc, &pipeline));
    if (!from_ptx)
        return pipeline;
    rk_state_object *loaded = reload_probe(pipeline);
    rk_state_object_destroy(pipeline);
    return loaded;
}

void set_record(const probe *p, probe_record *record, const char *name)
{
    memset(record->identifier, 0, RK_IDENTIFIER_SIZE);
    const void *identifier = name ? rk_state_object_identifier(p->pipeline, name) : record->identifier;
    CHECK(identifier);
    memmove(record->identifier, identifier, RK_IDENTIFIER_SIZE);
}

probe *new_probe(const rk_state_object *pipeline)
{
    static probe p;
    if (!stage_scene) {
        rk_scene_desc desc = stage_desc();
        CHECK_OK(rk_scene_create(cpu, &desc, &stage_scene));
        stage_scene = move_scene(stage_scene);
    }
    if (!pipeline && !shared_probe)
        shared_probe = compile_probe(NULL);
    p = (probe){
        .ctx = ctx, .pipeline = pipeline ? pipeline : shared_probe, .root = rk_scene_root(stage_scene)};
    set_record(&p, &p.generator, "begin");
    for (uint32_t i = 0; i < RECORDS; i++) {
        set_record(&p, &p.misses[i], "escape");
        set_record(&p, &p.hit_groups[i], i < FIRST_BLOCK_RECORD ? "sheet" : "block");
        set_record(&p, &p.callables[i], "answer");
        p.misses[i].tag = p.hit_groups[i].tag = p.callables[i].tag = i;
    }
    p.dispatch = (rk_dispatch_desc){.ray_generation = {&p.generator, sizeof p.generator},
                                    .miss = {p.misses, sizeof p.misses, sizeof(probe_record)},
                                    .hit_groups = {p.hit_groups, sizeof p.hit_groups, sizeof(probe_record)},
                                    .callables = {p.callables, sizeof p.callables, sizeof(probe_record)},
                                    .width = 1,
                                    .height = 1,
                                    .depth = 1};
    return &p;
}

probe_job job_in(uint32_t column)
{
    return (probe_job){.ray = {{10 * (float)column + 0.25f, 0.5f, -1}, 0, {0, 0, 2}, 50},
                       .mask = 0xFF,
                       .verdicts = {RK_ACCEPT, RK_ACCEPT, RK_ACCEPT},
                       .callable = RK_NONE};
}

rk_status run_jobs(const probe *p, const probe_job *jobs, probe_log *logs)
{
    rk_dispatch_desc dispatch = p->dispatch;
    size_t count = (size_t)dispatch.width * dispatch.height * dispatch.depth;
    memset(logs, 0, count * sizeof *logs);
    probe_globals globals = {p->root, lend(jobs, count * sizeof *jobs), lend(logs, count * sizeof *logs)};
    dispatch.arguments = &globals;
    dispatch.arguments_size = sizeof globals;
    rk_status status = rk_dispatch_rays(p->ctx, p->pipeline, &dispatch);
    take_back(logs, globals.logs, count * sizeof *logs);
    take_back(NULL, (void *)globals.jobs, 0);
    return status;
}

rk_status try_job(const probe *p, probe_job job)
{
    return run_jobs(p, &job, &last_log);
}

const probe_log *run_job(const probe *p, probe_job job)
{
    CHECK_OK(try_job(p, job));
    return &last_log;
}

const char *story_of(const probe_log *log)
{
    static char story[MAX_EVENTS + 1];
    for (uint32_t i = 0; i < log->count; i++)
        story[i] = "GMCHAI????R+."[log->events[i].stage];
    story[log->count] = 0;
    return story;
}

const probe_event *event_of(const probe_log *log, uint32_t stage)
{
    for (uint32_t i = 0; i < log->count; i++)
        if (log->events[i].stage == stage)
            return &log->events[i];
    FAIL("stage %u did not run in \"%s\"", stage, story_of(log));
}
