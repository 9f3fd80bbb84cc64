/* It has its own random numbers and calls no mathematical function, so that it is the same everywhere and for
 * good. */
#include "golden/golden.h"

#include "scene/file.h"
#include "support/stored.h"

const char *const golden_names[GOLDEN_MESHES] = {"hills", "ground", "poussi\xC3\xA8re", "boxes", ""};
const uint32_t near_flags[GOLDEN_MESHES] = {RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_ALLOW_UPDATE,
                                            RK_BUILD_PREFER_FAST_BUILD | RK_BUILD_MINIMIZE_MEMORY,
                                            RK_BUILD_ALLOW_COMPACTION, 0};
const double far_offset[3] = {4000000, -5000000, 6000};

/* From -1 to 1, in steps of 2^-bits. */
static float next_number(uint64_t *seed, int bits)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (float)(*seed >> (63 - bits)) / (float)(1 << bits) - 1;
}

/* Over -1 to 1 in x and y. Returns how many triangles it wrote. */
static uint32_t write_height_field(test_primitive *out, uint32_t side, int bits)
{
    static const uint32_t steps[2][3][2] = {{{0, 0}, {1, 0}, {1, 1}}, {{0, 0}, {1, 1}, {0, 1}}};
    for (uint32_t i = 0; i < 2 * side * side; i++)
        for (int c = 0; c < 3; c++) {
            uint32_t x = i / 2 % side + steps[i % 2][c][0], y = i / 2 / side + steps[i % 2][c][1];
            uint64_t seed = (x * 37 + y) * UINT64_C(0x9E3779B97F4A7C15);
            out[i].corner[c][0] = (float)(2 * x) / (float)side - 1;
            out[i].corner[c][1] = (float)(2 * y) / (float)side - 1;
            out[i].corner[c][2] = next_number(&seed, bits) / 16;
        }
    return 2 * side * side;
}

static void write_soup(test_primitive *out, uint32_t count, float size, uint64_t seed)
{
    for (uint32_t i = 0; i < count; i++)
        for (int a = 0; a < 3; a++) {
            float centre = next_number(&seed, 23) * (1 - size);
            for (int c = 0; c < 3; c++)
                out[i].corner[c][a] = centre + next_number(&seed, 23) * size;
        }
}

/* Large triangles for the builder to split, an empty geometry, a small height field, and some that are not
 * opaque.
 */
static test_mesh hills(uint32_t side)
{
    enum { LARGE = 24, LEAVES = 30 };
    test_mesh mesh = blank_mesh(LARGE + 2 * side * side + LEAVES);
    write_soup(mesh.primitives, LARGE, 0.95f, 1);
    uint32_t field_end = LARGE + write_height_field(mesh.primitives + LARGE, side, 23);
    for (uint32_t i = 9 * LARGE; i < 9 * field_end; i++)
        mesh.primitives[i / 9].corner[i / 3 % 3][i % 3] /= 16;
    write_soup(mesh.primitives + field_end, LEAVES, 0.1f, 2);
    mesh.primitives[LARGE + 5].corner[1][0] = NAN;
    memcpy(mesh.primitives[field_end].corner[1], mesh.primitives[field_end].corner[0], 3 * sizeof(float));
    mesh.geometry_count = 4;
    memcpy(mesh.first, (uint32_t[]){0, LARGE, LARGE, field_end, mesh.count}, sizeof(uint32_t[5]));
    memcpy(mesh.flags,
           (uint32_t[]){RK_GEOMETRY_OPAQUE, 0, RK_GEOMETRY_OPAQUE, RK_GEOMETRY_NO_DUPLICATE_ANYHIT},
           sizeof(uint32_t[4]));
    return mesh;
}

/* Its coordinates stay exact in float64 at far_offset. */
static test_mesh ground(void)
{
    test_mesh mesh = blank_mesh(2 * 8 * 8);
    write_height_field(mesh.primitives, 8, 10);
    mesh.primitives[70].corner[0][0] = NAN;
    mesh.geometry_count = 2;
    memcpy(mesh.first, (uint32_t[]){0, 50, mesh.count}, sizeof(uint32_t[3]));
    return mesh;
}

static test_mesh dust(void)
{
    test_mesh mesh = blank_mesh(80);
    write_soup(mesh.primitives, mesh.count, 0.15f, 3);
    return mesh;
}

static test_mesh boxes(void)
{
    test_mesh mesh = blank_mesh(40);
    mesh.is_boxes = true;
    uint64_t seed = 4;
    for (uint32_t i = 0; i < mesh.count; i++)
        for (int a = 0; a < 3; a++) {
            mesh.primitives[i].corner[0][a] = next_number(&seed, 23);
            mesh.primitives[i].corner[1][a] =
                mesh.primitives[i].corner[0][a] + 0.2f + next_number(&seed, 23) / 8;
        }
    mesh.primitives[7].corner[0][0] = NAN;
    return mesh;
}

test_world golden_world(bool is_far)
{
    enum { INACTIVE = 9, SINGULAR = 10, HIDDEN = 12 };
    static const float turns[5][3][3] = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                                         {{0.6f, -0.8f, 0}, {0.8f, 0.6f, 0}, {0, 0, 1}},
                                         {{0, 0, -1.25f}, {0, 0.5f, 0}, {-1, 0, 0}},
                                         {{1, 0.5f, 0}, {0, 1, 0.25f}, {0, 0, 0.75f}},
                                         {{0.36f, 0.48f, -0.8f}, {-0.8f, 0.6f, 0}, {0.48f, 0.64f, 0.6f}}};
    static const uint32_t placed[] = {HILLS, DUST, BOXES, HILLS, DUST, BOXES, NOTHING};
    test_world world = blank_world(GOLDEN_INSTANCES);
    world.mesh_count = GOLDEN_MESHES;
    world.meshes[HILLS] = hills(is_far ? 4 : 24);
    world.meshes[GROUND] = ground();
    world.meshes[DUST] = dust();
    world.meshes[BOXES] = boxes();
    world.meshes[NOTHING] = blank_mesh(0);
    world.mesh_of[0] = GROUND;
    uint64_t seed = 5;
    for (uint32_t i = 1; i < GOLDEN_INSTANCES; i++) {
        rk_instance *instance = &world.instances[i];
        world.mesh_of[i] = i == INACTIVE ? RK_NONE : placed[i % RK_COUNT_OF(placed)];
        for (int r = 0; r < 3; r++) {
            for (int c = 0; c < 3; c++)
                instance->transform[r][c] = i == SINGULAR && r == 1 ? 0 : turns[i % 5][r][c];
            instance->transform[r][3] = 4 * next_number(&seed, 10);
        }
        instance->id = i * 0xABCDE & 0xFFFFFF;
        instance->hit_group = i * 0x98765 & 0xFFFFFF;
        instance->mask = i == HIDDEN ? 0 : i % 2 ? 0xFF : 1u << i / 3;
        instance->flags = i % 12;
    }
    return world;
}

rk_placement golden_placement(const test_world *world, uint32_t instance, const double offset[3])
{
    const rk_instance *given = &world->instances[instance];
    rk_placement placement = {
        {{0}},       world->mesh_of[instance], given->id, given->hit_group, given->mask ? given->mask : 0x100,
        given->flags};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            placement.transform[r][c] = given->transform[r][c] + (c == 3 ? offset[r] : 0);
    return placement;
}

/* Adds the vertex if it is new. */
static uint32_t index_of(float (*vertices)[3], uint32_t *count, const float vertex[3])
{
    uint32_t index = 0;
    memcpy(vertices[*count], vertex, sizeof *vertices);
    while (memcmp((const void *)vertices[index], (const void *)vertex, sizeof *vertices) != 0)
        index++;
    *count += index == *count;
    return index;
}

static void *widen(const float *coordinates, uint32_t count, const double offset[3])
{
    double *wide = junk_memory(count * sizeof *wide);
    for (uint32_t i = 0; i < count; i++)
        wide[i] = coordinates[i] + offset[i % 3];
    return wide;
}

golden_inputs index_mesh(const test_mesh *mesh, const double *offset)
{
    golden_inputs inputs = {0};
    if (mesh->is_boxes) {
        mesh_inputs(mesh, 0, inputs.geometries, &inputs.vertices);
        return inputs;
    }
    uint32_t corners = 3 * mesh->count, vertex_count = 0;
    float(*vertices)[3] = inputs.vertices = junk_memory((corners + 1) * sizeof *vertices);
    uint32_t *wide = inputs.wide_indices = junk_memory((corners + 1) * sizeof *wide);
    uint16_t *narrow = inputs.narrow_indices = junk_memory((corners + 1) * sizeof *narrow);
    for (uint32_t i = 0; i < corners; i++) {
        wide[i] = index_of(vertices, &vertex_count, mesh->primitives[i / 3].corner[i % 3]);
        narrow[i] = (uint16_t)wide[i];
    }
    if (offset) {
        inputs.vertices = widen(vertices[0], 3 * vertex_count, offset);
        free(vertices);
    }
    for (uint32_t g = 0; g < mesh->geometry_count; g++) {
        uint32_t first = 3 * mesh->first[g];
        inputs.geometries[g] = (rk_geometry){
            .flags = mesh->flags[g],
            .triangles = {.index_format = g % 2 ? RK_INDEX_UINT16 : RK_INDEX_UINT32,
                          .vertex_format = offset ? RK_VERTEX_FLOAT64_XYZ : RK_VERTEX_FLOAT32_XYZ,
                          .index_count = 3 * mesh->first[g + 1] - first,
                          .vertex_count = vertex_count,
                          .indices = g % 2 ? (void *)(narrow + first) : (void *)(wide + first),
                          .vertices = inputs.vertices,
                          .vertex_stride = 3 * (offset ? sizeof(double) : sizeof(float))}};
    }
    return inputs;
}

void free_inputs(golden_inputs *inputs)
{
    free(inputs->vertices);
    free(inputs->wide_indices);
    free(inputs->narrow_indices);
}

uint64_t stand_in_address(uint32_t mesh)
{
    return (mesh + UINT64_C(1)) * RK_ALIGNMENT;
}

const char *golden_name(const char *stem, uint32_t form, const char *extension)
{
    static const char *const forms[GOLDEN_FORMS] = {"", ".cpu", ".gpu"};
    static char name[32];
    snprintf(name, sizeof name, "%s%s.%s", stem, forms[form], extension);
    return name;
}

const char *golden_path(const char *name)
{
    static char path[RK_PATH_SIZE];
    snprintf(path, sizeof path, "%s/version1/%s", GOLDEN_FOLDER, name);
    return path;
}

rk_buffer read_golden(const char *name)
{
    rk_buffer mapping;
    CHECK_OK(rk_map_file(golden_path(name), &mapping));
    rk_buffer copy = exact_copy(mapping.data, mapping.size);
    rk_unmap_file(mapping);
    return copy;
}
