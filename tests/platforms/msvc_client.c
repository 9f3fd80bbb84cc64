/* Built for Microsoft's ABI by msvc-client. It passes structs by value, takes callbacks, and uses threads. */
#include <raykiln.h>

_Noreturn void ExitProcess(unsigned status);

/* The linker wants this of any program with floats. */
const int _fltused = 1; /* NOLINT(bugprone-reserved-identifier) */

enum { RAY_COUNT = 50000 };

static rk_verdict pass_the_first(void *user, const rk_candidate *candidate)
{
    return candidate->hit.primitive == *(const uint32_t *)user ? RK_IGNORE : RK_ACCEPT;
}

static bool hits_the_second_triangle(rk_context *ctx, const rk_accel *root)
{
    static rk_ray rays[RAY_COUNT];
    static rk_hit hits[RAY_COUNT];
    static uint32_t first;
    static const rk_trace_options options = {
        .flags = RK_RAY_FORCE_NON_OPAQUE, .filter = pass_the_first, .user = &first};
    for (int i = 0; i < RAY_COUNT; i++)
        rays[i] = (rk_ray){{1, 1, 5}, 0, {0, 0, -1}, 100};
    bool right = rk_trace_closest(ctx, root, rays, hits, RAY_COUNT, &options) == RK_OK;
    for (int i = 0; i < RAY_COUNT; i++)
        right &= hits[i].t == 6 && hits[i].primitive == 1;
    return right;
}

static bool works(void)
{
    static const float corners[] = {0, 0, 0, 4, 0, 0, 0, 4, 0, 0, 0, -1, 4, 0, -1, 0, 4, -1};
    static const rk_context_desc desc = {.threads = 3};
    static _Alignas(RK_ALIGNMENT) char clone[1 << 16];
    rk_context *ctx;
    rk_scene *baked, *opened;
    rk_mesh_info mesh;
    rk_state_object *pipeline;
    return rk_context_create(&desc, &ctx) == RK_OK &&
           rk_scene_from_triangles(ctx, corners, 6, NULL, 2, 0, &baked) == RK_OK &&
           rk_scene_save(baked, "\xE6\xA8\xA1.rks") == RK_OK &&
           rk_scene_open(ctx, "\xE6\xA8\xA1.rks", 0, &opened) == RK_OK &&
           rk_scene_get_mesh(opened, 0, &mesh) == RK_OK &&
           rk_copy(ctx, (rk_buffer){clone, sizeof clone}, mesh.blas, 0, RK_COPY_CLONE) == RK_OK &&
           hits_the_second_triangle(ctx, (const rk_accel *)clone) &&
           rk_state_object_create(ctx, NULL, &pipeline) == RK_UNSUPPORTED &&
           rk_scene_open(ctx, "absent.rks", 0, &opened) == RK_IO_ERROR && rk_last_error()[0];
}

void run_client(void)
{
    ExitProcess(!works());
}
