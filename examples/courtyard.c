/* Saves a scene for shaders/pathtracer.c, with each kind of geometry and material that it knows. */
#include "example.h"

#include <raykiln/shader_math.h>

enum { RINGS = 900, RING_CORNERS = 96, TILES = 40 };
enum { GROUP_SOLID, GROUP_SCREEN, GROUP_SPHERES };
enum { METAL = 1 << 20 };
enum { MESH_TILE, MESH_SCREEN, MESH_KNOT, MESH_SPHERES, MESHES };

static rk_float3 trefoil(float angle)
{
    return rk_make3(sinf(angle) + 2 * sinf(2 * angle), cosf(angle) - 2 * cosf(2 * angle), -sinf(3 * angle));
}

/* A tube round the curve. */
static rk_geometry knot(void)
{
    static rk_float3 vertices[RINGS][RING_CORNERS];
    static uint32_t indices[RINGS][RING_CORNERS][6];
    const float turn = 2 * (float)M_PI;
    for (uint32_t ring = 0; ring < RINGS; ring++) {
        float angle = turn * (float)ring / RINGS;
        rk_float3 centre = trefoil(angle), along = rk_normalize3(rk_sub3(trefoil(angle + 0.01f), centre));
        rk_float3 across = rk_normalize3(rk_cross3(along, rk_make3(0, 0, 1))),
                  over = rk_cross3(along, across);
        for (uint32_t corner = 0; corner < RING_CORNERS; corner++) {
            float round = turn * (float)corner / RING_CORNERS;
            vertices[ring][corner] =
                rk_step3(rk_step3(centre, across, 0.52f * cosf(round)), over, 0.52f * sinf(round));
            static const uint32_t steps[6][2] = {{0, 0}, {0, 1}, {1, 1}, {0, 0}, {1, 1}, {1, 0}};
            for (int i = 0; i < 6; i++)
                indices[ring][corner][i] =
                    (ring + steps[i][0]) % RINGS * RING_CORNERS + (corner + steps[i][1]) % RING_CORNERS;
        }
    }
    rk_geometry tube = quad(vertices, RK_GEOMETRY_OPAQUE);
    tube.triangles.vertex_count = RINGS * RING_CORNERS;
    tube.triangles.indices = indices;
    tube.triangles.index_count = 6 * RINGS * RING_CORNERS;
    tube.triangles.index_format = RK_INDEX_UINT32;
    return tube;
}

static rk_geometry spheres(void)
{
    /* x, z and radius. The shaders make them matte, metal and glass by turns. */
    static const float places[][3] = {{-2.6f, 1.9f, 0.55f}, {3.6f, -0.4f, 0.95f}, {1.5f, 2.6f, 0.75f},
                                      {3.3f, 2.2f, 0.35f},  {-1.0f, 3.2f, 0.3f},  {-3.6f, 0.2f, 0.4f},
                                      {0.1f, 3.9f, 0.22f},  {5.4f, -3.0f, 0.6f}};
    enum { COUNT = sizeof places / sizeof *places };
    static _Alignas(8) rk_box boxes[COUNT];
    for (int i = 0; i < COUNT; i++) {
        float x = places[i][0], z = places[i][1], radius = places[i][2];
        boxes[i] = (rk_box){{x - radius, 0, z - radius}, {x + radius, 2 * radius, z + radius}};
    }
    return (rk_geometry){
        .type = RK_GEOMETRY_BOXES, .flags = RK_GEOMETRY_OPAQUE, .boxes = {COUNT, boxes, sizeof(rk_box)}};
}

static rk_placement placed(uint32_t mesh, double scale, double turn, rk_float3 at, uint32_t id,
                           uint32_t group)
{
    double c = scale * cos(turn), s = scale * sin(turn);
    return (rk_placement){.transform = {{c, 0, s, at.x}, {0, scale, 0, at.y}, {-s, 0, c, at.z}},
                          .mesh = mesh,
                          .id = id,
                          .hit_group = group};
}

int main(int argc, char **argv)
{
    static const float tile[4][3] = {{0, 0, 0}, {0, 0, 1}, {1, 0, 1}, {1, 0, 0}};
    static const float screen[4][3] = {{0, 0, 0}, {28, 0, 0}, {28, 8, 0}, {0, 8, 0}};
    const rk_geometry geometries[MESHES] = {quad(tile, RK_GEOMETRY_OPAQUE), quad(screen, 0), knot(),
                                            spheres()};
    const rk_mesh meshes[MESHES] = {{"tile", &geometries[MESH_TILE], 1},
                                    {"screen", &geometries[MESH_SCREEN], 1},
                                    {"knot", &geometries[MESH_KNOT], 1},
                                    {"spheres", &geometries[MESH_SPHERES], 1}};

    static rk_placement placements[TILES * TILES + 4];
    uint32_t count = 0;
    placements[count++] = placed(MESH_KNOT, 0.56, 0.35, rk_make3(0.2f, 1.97f, 0), METAL | 3, GROUP_SOLID);
    placements[count++] = placed(MESH_SPHERES, 1, 0, rk_make3(0, 0, 0), 0, GROUP_SPHERES);
    placements[count++] = placed(MESH_SCREEN, 0.6, 0, rk_make3(-5, 0, -4.5f), 4, GROUP_SCREEN);
    placements[count++] = placed(MESH_SCREEN, 0.6, -M_PI / 2, rk_make3(-5, 0, -4.5f), 2, GROUP_SCREEN);
    for (int row = 0; row < TILES; row++)
        for (int column = 0; column < TILES; column++)
            placements[count++] = placed(MESH_TILE, 2, 0, rk_make3(2 * column - TILES, 0, 2 * row - TILES),
                                         (row + column) % 2, GROUP_SOLID);

    rk_context *ctx;
    rk_scene *scene;
    rk_scene_info info;
    rk_scene_desc desc = {
        .meshes = meshes, .mesh_count = MESHES, .placements = placements, .placement_count = count};
    check(rk_context_create(NULL, &ctx));
    check(rk_scene_create(ctx, &desc, &scene));
    check(rk_scene_save(scene, argc > 1 ? argv[1] : "courtyard.rks"));
    check(rk_scene_get_info(scene, &info));
    printf("%u instances. View them with --eye 2.5,2.6,10.5 --target 0.3,1.35,0 --fov 30\n",
           info.instance_count);
    rk_scene_close(scene);
    rk_context_destroy(ctx);
    return 0;
}
