/* A world too large to keep loaded. Its tiles are baked into one file. Each frame loads the tiles near the
 * player, builds a TLAS over them and swaps it in, while another thread goes on tracing.
 *
 * usage: streaming_world FILE, where it bakes the world */
#include <pthread.h>
#include <sched.h>

#include "example.h"

enum { TILES = 8, TILE_SIZE = 10, VIEW_DISTANCE = 1, MOST_IN_VIEW = 2 * VIEW_DISTANCE + 1 };

typedef struct {
    rk_context *ctx;
    rk_scene *file;
    rk_loaded_blas tiles[TILES];

    /* The tracing thread holds the lock for as long as it uses the TLAS. */
    pthread_mutex_t lock;
    rk_accel *tlas;
    int player_tile;
    bool ended;
    int falls;
} world;

/* A staircase: tile i is a square at height i. */
static void bake_world(rk_context *ctx, const char *path)
{
    float corners[TILES][4][3];
    rk_geometry geometries[TILES];
    rk_mesh meshes[TILES];
    for (int i = 0; i < TILES; i++) {
        for (int corner = 0; corner < 4; corner++) {
            corners[i][corner][0] = corner == 1 || corner == 2 ? TILE_SIZE : 0;
            corners[i][corner][1] = corner >= 2 ? TILE_SIZE : 0;
            corners[i][corner][2] = (float)i;
        }
        geometries[i] = quad(corners[i], RK_GEOMETRY_OPAQUE);
        meshes[i] = (rk_mesh){.geometries = &geometries[i], .geometry_count = 1};
    }
    rk_scene_desc desc = {.meshes = meshes, .mesh_count = TILES, .build_flags = RK_BUILD_PREFER_FAST_TRACE};
    rk_scene *scene;
    check(rk_scene_create(ctx, &desc, &scene));
    check(rk_scene_save(scene, path));
    rk_scene_close(scene);
}

static bool is_in_view(int tile, int player_tile)
{
    return abs(tile - player_tile) <= VIEW_DISTANCE;
}

/* Loading verifies a tile where it lies in the mapped file. Nothing is copied or rebuilt. */
static rk_accel *load_view(world *w, int player_tile)
{
    _Alignas(16) rk_instance instances[MOST_IN_VIEW];
    uint32_t count = 0;
    for (int tile = 0; tile < TILES; tile++) {
        if (!is_in_view(tile, player_tile))
            continue;
        if (!w->tiles[tile].blas)
            check(rk_scene_load_blas(w->file, tile, NULL, 0, 0, &w->tiles[tile]));
        /* The bake moves a mesh that is far off for its size, and says by how much. */
        rk_mesh_info mesh;
        check(rk_scene_get_mesh(w->file, tile, &mesh));
        instances[count++] = instance_at(w->tiles[tile].blas, (float)(mesh.centre[0] + tile * TILE_SIZE),
                                         (float)mesh.centre[1], (float)mesh.centre[2]);
    }
    rk_build_inputs inputs = {
        .type = RK_TLAS, .flags = RK_BUILD_PREFER_FAST_BUILD, .count = count, .instances = instances};
    rk_build_desc built = build(w->ctx, inputs);
    free(built.scratch.data);
    return built.result.data;
}

/* Once the lock has changed hands no ray is in the old TLAS, so it can go, with its own tiles. */
static void swap_view(world *w, rk_accel *tlas, int player_tile)
{
    pthread_mutex_lock(&w->lock);
    rk_accel *old = w->tlas;
    w->tlas = tlas;
    w->player_tile = player_tile;
    pthread_mutex_unlock(&w->lock);

    free(old);
    for (int tile = 0; tile < TILES; tile++)
        if (w->tiles[tile].blas && !(tlas && is_in_view(tile, player_tile)))
            rk_scene_release_blas(w->file, &w->tiles[tile]);
}

static float ground_of(const world *w, int tile)
{
    return height_at(w->ctx, w->tlas, (tile + 0.5f) * TILE_SIZE, 0.25f * TILE_SIZE);
}

static void *keep_player_on_the_ground(void *argument)
{
    world *w = argument;
    for (bool ended = false; !ended; sched_yield()) {
        pthread_mutex_lock(&w->lock);
        w->falls += isinf(ground_of(w, w->player_tile)) != 0;
        ended = w->ended;
        pthread_mutex_unlock(&w->lock);
    }
    return NULL;
}

static void walk_across(world *w)
{
    for (int frame = 1; frame < TILES; frame++) {
        swap_view(w, load_view(w, frame), frame);
        printf("frame %d, ground:", frame);
        for (int tile = 0; tile < TILES; tile++) {
            float ground = ground_of(w, tile);
            if (isinf(ground))
                printf(" .");
            else
                printf(" %.0f", ground);
        }
        printf("\n");
    }
    pthread_mutex_lock(&w->lock);
    w->ended = true;
    pthread_mutex_unlock(&w->lock);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: streaming_world FILE\n", stderr);
        return 2;
    }
    world w = {.lock = PTHREAD_MUTEX_INITIALIZER};
    check(rk_context_create(NULL, &w.ctx));
    bake_world(w.ctx, argv[1]);
    check(rk_scene_open(w.ctx, argv[1], RK_OPEN_DIRECTORY, &w.file));
    swap_view(&w, load_view(&w, 0), 0);

    pthread_t physics;
    if (pthread_create(&physics, NULL, keep_player_on_the_ground, &w) != 0)
        abort();
    walk_across(&w);
    pthread_join(physics, NULL);
    printf("the player fell %d times\n", w.falls);

    swap_view(&w, NULL, 0);
    rk_scene_close(w.file);
    rk_context_destroy(w.ctx);
    return 0;
}
