/* An engine lends raykiln its own allocator and job system. The library then starts no thread, and takes no
 * memory from anywhere else. */
#include <pthread.h>
#include <stdatomic.h>

#include "example.h"

enum { THREADS = 4, RAYS = 100000 };

typedef struct {
    atomic_int allocations, releases, jobs;
} engine;

static void *engine_allocate(void *user, size_t size, size_t alignment)
{
    void *memory = aligned_alloc(alignment, (size / alignment + 1) * alignment);
    ((engine *)user)->allocations += memory != NULL;
    return memory;
}

static void engine_release(void *user, void *memory)
{
    ((engine *)user)->releases++;
    free(memory);
}

typedef struct {
    void (*function)(void *argument, uint32_t index);
    void *argument;
    uint32_t index;
} job;

static void *run_job(void *argument)
{
    const job *j = argument;
    j->function(j->argument, j->index);
    return NULL;
}

/* A real engine would queue the jobs for its workers. None waits for another, so any order will do. */
static void engine_run(void *user, uint32_t count, void (*function)(void *, uint32_t), void *argument)
{
    job jobs[THREADS];
    pthread_t threads[THREADS];
    for (uint32_t i = 0; i < count; i++) {
        jobs[i] = (job){function, argument, i};
        if (pthread_create(&threads[i], NULL, run_job, &jobs[i]) != 0)
            abort();
    }
    for (uint32_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    ((engine *)user)->jobs += (int)count;
}

/* Rain falls evenly along a line, of which a roof covers a quarter. */
static int count_stopped_drops(rk_context *ctx)
{
    static const float corners[4][3] = {{0, -1, 0}, {0.25f * RAYS, -1, 0}, {0.25f * RAYS, 1, 0}, {0, 1, 0}};
    rk_geometry roof = quad(corners, RK_GEOMETRY_OPAQUE);
    rk_scene *scene;
    check(rk_scene_create(ctx, &(rk_scene_desc){.meshes = &(rk_mesh){"roof", &roof, 1}, .mesh_count = 1},
                          &scene));

    static rk_ray drops[RAYS];
    static uint8_t stopped[RAYS];
    for (int i = 0; i < RAYS; i++)
        drops[i] = (rk_ray){.origin = {i + 0.5f, 0, 1}, .direction = {0, 0, -1}, .tmax = INFINITY};
    check(rk_trace_occluded(ctx, rk_scene_root(scene), drops, stopped, RAYS, NULL));
    rk_scene_close(scene);

    int count = 0;
    for (int i = 0; i < RAYS; i++)
        count += stopped[i];
    return count;
}

int main(void)
{
    engine host = {0};
    rk_context_desc desc = {.threads = THREADS,
                            .allocator = {engine_allocate, engine_release, &host},
                            .jobs = {engine_run, &host}};
    rk_context *ctx;
    check(rk_context_create(&desc, &ctx));
    printf("the roof stopped %d of %d drops\n", count_stopped_drops(ctx), RAYS);
    rk_context_destroy(ctx);

    printf("the engine ran %s jobs\n", host.jobs > 0 ? "the" : "no");
    printf("it lent %s memory, and %d blocks are still out\n", host.allocations > 0 ? "the" : "no",
           host.allocations - host.releases);
    return 0;
}
