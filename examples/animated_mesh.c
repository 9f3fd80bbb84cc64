/* A drawbridge that rises. Each frame updates its BLAS in place, which is far quicker than building it, and
 * then the TLAS, which keeps the BLAS's bounds. */
#include "example.h"

enum { FRAMES = 4 };

static void update_in_place(rk_context *ctx, rk_build_desc desc)
{
    desc.inputs.flags |= RK_BUILD_PERFORM_UPDATE;
    desc.source = desc.result.data;
    check(rk_build(ctx, &desc));
}

int main(void)
{
    rk_context *ctx;
    check(rk_context_create(NULL, &ctx));

    float corners[4][3] = {{0, 0, 0}, {4, 0, 0}, {4, 2, 0}, {0, 2, 0}};
    rk_geometry deck = quad(corners, RK_GEOMETRY_OPAQUE);
    rk_build_desc blas = build(
        ctx,
        (rk_build_inputs){.type = RK_BLAS, .flags = RK_BUILD_ALLOW_UPDATE, .count = 1, .geometries = &deck});
    _Alignas(16) rk_instance bridge = instance_at(blas.result.data, 10, 0, 0);
    rk_build_desc tlas = build(
        ctx,
        (rk_build_inputs){.type = RK_TLAS, .flags = RK_BUILD_ALLOW_UPDATE, .count = 1, .instances = &bridge});

    for (int frame = 1; frame <= FRAMES; frame++) {
        /* Positions may change. Counts, formats and indices may not. */
        corners[1][2] = corners[2][2] = (float)frame;
        update_in_place(ctx, blas);
        printf("frame %d: the TLAS is %s", frame, rk_status_name(rk_check_tlas(ctx, tlas.result.data)));

        update_in_place(ctx, tlas);
        printf(", then %s", rk_status_name(rk_check_tlas(ctx, tlas.result.data)));
        printf("; the middle is %.2f high\n", height_at(ctx, tlas.result.data, 12, 1));
    }

    free(tlas.result.data);
    free(tlas.scratch.data);
    free(blas.result.data);
    free(blas.scratch.data);
    rk_context_destroy(ctx);
    return 0;
}
