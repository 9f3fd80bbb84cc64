/* rk_decompress_batch from device memory to device memory, and opening each form of a file on a GPU. Times
 * are the host's, from the call until its results are verified and ready to trace. */
#include <stdio.h>
#include <unistd.h>

#include "inputs.h"
#include "model.h"
#include "raykiln/cuda.h"
#include "report.h"
#include "scene/scene.h"

enum { REPEATS = 9 };

typedef struct {
    rk_context *cpu, *gpu;
    report report;
} rig;

typedef struct {
    uint64_t size;
    double seconds; /* to unpack */
} packing;

/* Every structure of a scene, the TLAS apart. */
typedef struct {
    rk_context *gpu;
    rk_decompress_item *items;
    uint32_t *statuses;
    uint32_t count;
} batch;

static double seconds_of(contender c)
{
    return race_run(&(race){.repeats = REPEATS, .count = 1, .contenders = {c}}).ours;
}

/* Release it with rk_cuda_release. With NULL data it is not filled. */
static void *device_copy(rk_context *gpu, const void *data, uint64_t size)
{
    void *memory;
    must(rk_cuda_allocate(gpu, size, &memory));
    must(rk_cuda_copy(gpu, memory, data, data ? size : 0));
    return memory;
}

/* Dies unless the device has these bytes. */
static void check_device_bytes(rk_context *gpu, const void *on_device, const void *expected, uint64_t size)
{
    void *copy = allocate(size, 1);
    must(rk_cuda_copy(gpu, copy, on_device, size));
    if (memcmp(copy, expected, size) != 0)
        die("unpacking gave the wrong bytes");
    free(copy);
}

#ifdef WITH_NVCOMP
#include "nvcomp_rivals.inl"
#endif

static void unpack(void *state)
{
    const batch *b = state;
    must(rk_decompress_batch(b->gpu, b->items, b->count, b->statuses));
}

/* The part of a scene's bytes that its BLASes take. */
static rk_buffer blases_of(const rk_scene *scene)
{
    uint64_t start = scene->directory.header->directory_size;
    return (rk_buffer){(char *)scene->data + start, rk_tlas_entry(&scene->directory)->at - start};
}

static packing measure_ours(rk_context *gpu, const rk_scene *plain, const rk_scene *packed)
{
    uint32_t count = plain->directory.header->mesh_count;
    void *zeros = allocate(plain->size, 1);
    char *from = device_copy(gpu, packed->data, packed->size), *to = device_copy(gpu, zeros, plain->size);
    rk_decompress_item *items = NEW(rk_decompress_item, count);
    for (uint32_t i = 0; i < count; i++) {
        const rk_scene_entry *source = &packed->directory.entries[i], *target = &plain->directory.entries[i];
        items[i] = (rk_decompress_item){
            {to + target->at, target->stored_size}, from + source->at, source->stored_size};
    }
    batch b = {gpu, device_copy(gpu, items, count * sizeof *items),
               device_copy(gpu, NULL, count * sizeof(uint32_t)), count};
    packing result = {blases_of(packed).size, seconds_of((contender){.run = unpack, .state = &b})};
    check_device_bytes(gpu, items[0].destination.data, blases_of(plain).data, blases_of(plain).size);
    void *memory[] = {from, to, b.items, b.statuses};
    for (size_t i = 0; i < RK_COUNT_OF(memory); i++)
        rk_cuda_release(gpu, memory[i]);
    free(items);
    free(zeros);
    return result;
}

static void measure_batch(rig *r, const char *name, const rk_scene *plain, const rk_scene *packed)
{
    rk_scene_info info;
    must(rk_scene_get_info(plain, &info));
    rk_buffer bytes = blases_of(plain);
    packing ours = measure_ours(r->gpu, plain, packed);
    double gigabytes = 1e-9 * (double)bytes.size, triangles = (double)info.triangles;
    table *speeds = report_row(&r->report, name, "Unpacking a scene's BLASes (GB of output a second)");
    table *sizes = report_row(&r->report, name, "Their size (bytes a triangle)");
    table_add(speeds, "MB", (comparison){.ours = 1e3 * gigabytes});
    table_add(speeds, "raykiln", (comparison){.ours = gigabytes / ours.seconds});
    table_add(sizes, "raykiln", (comparison){.ours = (double)ours.size / triangles});
#ifdef WITH_NVCOMP
    for (size_t rival = 0; rival < NVCOMP_RIVALS; rival++) {
        packing theirs = measure_nvcomp(r->gpu, rival, bytes.data, bytes.size);
        comparison seconds = {ours.seconds, theirs.seconds, theirs.seconds / ours.seconds};
        table_add(speeds, nvcomp_names[rival], as_rate(seconds, gigabytes));
        table_add(sizes, nvcomp_names[rival],
                  (comparison){(double)ours.size / triangles, (double)theirs.size / triangles,
                               (double)theirs.size / (double)ours.size});
    }
#endif
}

typedef struct {
    rk_context *gpu;
    char path[sizeof P_tmpdir + 32];
    rk_scene *scene;
} opening;

static void open_and_trace(void *state)
{
    opening *job = state;
    rk_hit hit;
    must(rk_scene_open(job->gpu, job->path, 0, &job->scene));
    must(rk_trace_closest(job->gpu, rk_scene_root(job->scene), &(rk_ray){{0}, 0, {1, 1, 1}, INFINITY}, &hit,
                          1, NULL));
}

static void close_scene(void *state)
{
    rk_scene_close(((opening *)state)->scene);
}

static double seconds_to_first_ray(rk_context *gpu, const rk_scene *file)
{
    opening job = {gpu, P_tmpdir "/raykiln-bench-XXXXXX", NULL};
    if (close(mkstemp(job.path)) != 0)
        die("cannot make a file in %s", P_tmpdir);
    must(rk_scene_save(file, job.path));
    double seconds = seconds_of((contender){open_and_trace, close_scene, &job});
    unlink(job.path);
    return seconds;
}

/* Closes the scene. */
static void measure(rig *r, const char *name, rk_scene *scene)
{
    static const char *const columns[] = {"plain", "CPU form", "GPU form"};
    fprintf(stderr, "Measuring %s\n", name);
    rk_scene *files[RK_COUNT_OF(columns)];
    for (uint32_t form = 0; form < RK_COUNT_OF(files); form++)
        must(rk_scene_convert(scene, &(rk_compress_options){.form = form}, &files[form]));
    measure_batch(r, name, files[RK_COMPRESS_NONE], files[RK_COMPRESS_FOR_GPU]);
    table *t = report_row(&r->report, name, "From a warm file to the first hit (milliseconds)");
    for (uint32_t form = 0; form < RK_COUNT_OF(files); form++) {
        table_add(t, columns[form], (comparison){.ours = 1e3 * seconds_to_first_ray(r->gpu, files[form])});
        rk_scene_close(files[form]);
    }
    rk_scene_close(scene);
}

static rk_scene *bake(const rig *r, const char *path)
{
    model m = model_load(path);
    rk_scene *scene = model_build(&m, r->cpu, RK_BUILD_PREFER_FAST_TRACE);
    model_free(&m);
    return scene;
}

static void print_tables(rig *r, const char *heading)
{
    printf("\n## %s\n", heading);
    report_print(&r->report);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argv[1][0] == '-')
        die("usage: raykiln-bench-unpack MESH...\nThe first mesh of the first also makes a large "
            "structure and many small ones.");
    rig r = {.cpu = new_context(0, RK_ISA_BEST)};
    must(rk_cuda_context_create(NULL, NULL, &r.gpu));
    printf("raykiln %s on %s. Medians of %d repeats; means are geometric.\n", RK_VERSION,
           rk_cuda_device_name(r.gpu), REPEATS);
    for (int i = 1; i < argc; i++)
        measure(&r, basename(argv[i]), bake(&r, argv[i]));
    print_tables(&r, "The scenes");

    rk_scene *first = bake(&r, argv[1]);
    rk_mesh_info mesh;
    must(rk_scene_get_mesh(first, 0, &mesh));
    measure(&r, "one large", make_large_structure(r.cpu, mesh.blas));
    measure(&r, "10,000 small", make_small_structures(r.cpu, mesh.blas));
    print_tables(&r, "The first scene's triangles, repeated");
    rk_scene_close(first);
    rk_context_destroy(r.gpu);
    rk_context_destroy(r.cpu);
    return 0;
}
