#include "reader.h"

#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SUB_BOXES = 1, UPDATE_DATA = 2, UNUSED_SLOT = 25 };

/* `width` bits, starting `bit` bits after `bytes`. */
static uint64_t bits_at(const uint8_t *bytes, uint64_t bit, uint32_t width)
{
    uint64_t value = 0;
    for (uint32_t i = 0; i < width; i++)
        value |= (uint64_t)(bytes[(bit + i) / 8] >> (bit + i) % 8 & 1) << i;
    return value;
}

static uint32_t u16(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

static uint32_t u32(const uint8_t *bytes)
{
    return u16(bytes) | u16(bytes + 2) << 16;
}

static uint64_t u64(const uint8_t *bytes)
{
    return u32(bytes) | (uint64_t)u32(bytes + 4) << 32;
}

static float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float f32(const uint8_t *bytes)
{
    return float_of(u32(bytes));
}

static double f64(const uint8_t *bytes)
{
    uint64_t bits = u64(bytes);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t align(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static void check_zeros(const uint8_t *bytes, uint64_t from, uint64_t to)
{
    for (uint64_t at = from; at < to; at++)
        CHECK(bytes[at] == 0);
}

static void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    CHECK(memory);
    return memory;
}

/* What both `held` and the grid's slot hold. */
static read_box narrow_by_slot(read_box held, const uint8_t *grid, uint32_t slot)
{
    for (uint32_t a = 0; a < 3; a++) {
        double origin = f32(grid + 4 * a), cell = float_of((uint32_t)bits_at(grid + 12, 10 * a, 10) << 21);
        held.min[a] = fmax(held.min[a], origin + (grid[16 + 16 * a + slot] + 1 / 64.0) * cell);
        held.max[a] = fmin(held.max[a], origin + (grid[24 + 16 * a + slot] - 1 / 64.0) * cell);
    }
    return held;
}

static uint32_t count_vertices(const uint8_t *leaf)
{
    uint32_t vertex_count = 0;
    for (uint32_t i = 0; i < leaf[7]; i++)
        for (uint32_t c = 0; c < 3; c++) {
            uint32_t vertex = (uint32_t)bits_at(leaf + 24 + 2 * i, 4 * c, 4);
            vertex_count = vertex < vertex_count ? vertex_count : vertex + 1;
        }
    return vertex_count;
}

/* Checks a leaf's fields, and returns its size. */
static uint64_t measure_leaf(const uint8_t *leaf, uint32_t features)
{
    uint32_t count = leaf[7], id_bits = leaf[11], vertex_count = count_vertices(leaf);
    CHECK(count >= 1 && count <= 16 && id_bits <= 25);
    uint64_t end = 24 + 2 * count + align(count * id_bits, 8) / 8;
    for (uint32_t a = 0; a < 3; a++) {
        uint32_t width = leaf[8 + a];
        CHECK(leaf[4 + a] == end && (width <= 26 || width == 28 || width == 32));
        CHECK(!(features & UPDATE_DATA) || (width == 32 && u32(leaf + 12 + 4 * a) == 0));
        end += align(vertex_count * width, 8) / 8;
    }
    if (features & UPDATE_DATA)
        end = align(end, 4) + 4 * vertex_count;
    check_zeros(leaf, end, align(end, 16));
    return align(end, 16);
}

static void read_leaf(read_structure *blas, const uint8_t *leaf, uint32_t features, read_box held)
{
    uint32_t count = leaf[7], id_bits = leaf[11];
    for (uint32_t i = 0; i < count; i++) {
        uint32_t word = u16(leaf + 24 + 2 * i);
        uint32_t high = (uint32_t)bits_at(leaf + 24 + 2 * count, i * id_bits, id_bits);
        uint32_t id = (uint32_t)bits_at(leaf, 0, 31) + (word >> 12) + 16 * high;
        CHECK(id < blas->item_count && blas->reference_count < blas->item_count + blas->item_count / 4);
        read_primitive *primitive = &blas->primitives[id];
        for (uint32_t c = 0; c < 3; c++)
            for (uint32_t a = 0; a < 3; a++) {
                uint32_t vertex = word >> 4 * c & 15, width = leaf[8 + a];
                uint32_t bits =
                    u32(leaf + 12 + 4 * a) + (uint32_t)bits_at(leaf + leaf[4 + a], vertex * width, width);
                CHECK(primitive->copies == 0 || primitive->corner[c][a] == float_of(bits));
                primitive->corner[c][a] = float_of(bits);
            }
        primitive->copies++;
        read_box own = features & SUB_BOXES ? narrow_by_slot(held, leaf - 64, i / 2) : held;
        blas->references[blas->reference_count++] = (read_reference){id, bits_at(leaf, 31, 1), own};
    }
}

/* Returns the end of the leaf. */
static uint64_t read_leaf_at(read_structure *structure, uint64_t at, uint64_t last_end, read_box held)
{
    const uint8_t *bytes = structure->bytes;
    uint32_t features = u32(bytes + 8);
    if (structure->kind != 0) {
        CHECK(at == last_end + (features & SUB_BOXES ? 64 : 0));
        read_leaf(structure, bytes + at, features, held);
        return at + measure_leaf(bytes + at, features);
    }
    uint64_t index = (at - u64(bytes + 64)) / 64;
    CHECK(at % 64 == 0 && index < structure->item_count && structure->primitives[index].copies++ == 0);
    structure->references[structure->reference_count++] = (read_reference){(uint32_t)index, false, held};
    return last_end;
}

static void check_unused_slot(const uint8_t *grid, uint32_t slot)
{
    for (uint32_t a = 0; a < 3; a++)
        CHECK(grid[16 + 16 * a + slot] == 255 && grid[24 + 16 * a + slot] == 0);
}

/* Returns the end of the leaves. */
static uint64_t read_tree(read_structure *structure)
{
    const uint8_t *bytes = structure->bytes;
    uint32_t node_count = u32(bytes + 108), next_node = 1, leaf_count = 0;
    uint64_t leaves_end = u64(bytes + 64);
    CHECK(leaves_end == align(256 + 96 * (uint64_t)node_count, 64));
    check_zeros(bytes, 256 + 96 * (uint64_t)node_count, leaves_end);
    struct {
        read_box held;
        uint32_t level;
    } *nodes = zeroed(node_count, sizeof *nodes);
    nodes[0].held = (read_box){{-INFINITY, -INFINITY, -INFINITY}, {INFINITY, INFINITY, INFINITY}};
    for (uint32_t n = 0; n < next_node; n++) {
        const uint8_t *node = bytes + 256 + 96 * (uint64_t)n;
        for (uint32_t slot = 0; slot < 8; slot++) {
            uint64_t reference = u32(node + 64 + 4 * slot);
            read_box held = narrow_by_slot(nodes[n].held, node, slot);
            if (reference == UNUSED_SLOT) {
                check_unused_slot(node, slot);
            } else if (reference % 2) {
                leaves_end = read_leaf_at(structure, 8 * (reference - 1), leaves_end, held);
                leaf_count++;
            } else {
                CHECK(next_node < node_count && 8 * reference == 256 + 96 * (uint64_t)next_node);
                nodes[next_node].held = held;
                nodes[next_node++].level = nodes[n].level + 1;
            }
        }
    }
    CHECK(next_node == node_count && leaf_count == u32(bytes + 112));
    CHECK(bytes[7] == nodes[node_count - 1].level + 1 && bytes[7] <= (structure->kind ? 20 : 14));
    free(nodes);
    return leaves_end;
}

static void check_blas_bounds(const read_structure *blas)
{
    float reach = 0;
    for (uint32_t a = 0; a < 3; a++) {
        float low = INFINITY, high = -INFINITY;
        for (uint32_t i = 0; i < blas->reference_count; i++)
            for (uint32_t c = 0; c < 3; c++) {
                float value = blas->primitives[blas->references[i].id].corner[c][a];
                low = fminf(low, value);
                high = fmaxf(high, value);
                reach = fmaxf(reach, fabsf(value));
            }
        CHECK(f32(blas->bytes + 16 + 4 * a) == low && f32(blas->bytes + 28 + 4 * a) == high);
    }
    CHECK(f32(blas->bytes + 40) == reach);
}

/* Returns the end of the tables. */
static uint64_t check_blas_tables(const read_structure *blas, uint64_t leaves_end)
{
    const uint8_t *bytes = blas->bytes;
    uint64_t geometry_count = u32(bytes + 52), end = u64(bytes + 56) + 8 * geometry_count;
    bool has_update_data = u32(bytes + 8) & UPDATE_DATA;
    CHECK(u64(bytes + 56) == leaves_end + 64);
    check_zeros(bytes, leaves_end, leaves_end + 64);
    uint32_t active_count = 0;
    for (uint32_t id = 0; id < blas->item_count; id++) {
        active_count += blas->primitives[id].copies > 0;
        CHECK(!has_update_data ||
              bits_at(bytes + end + 16 * geometry_count, id, 1) + blas->primitives[id].copies == 1);
    }
    CHECK(active_count == u32(bytes + 104) && blas->reference_count - active_count <= active_count / 4);
    return has_update_data ? end + 16 * geometry_count + align(blas->item_count, 64) / 8 : end;
}

static uint64_t checksum_of(const uint8_t *structure, uint64_t size)
{
    uint64_t sum = XXH3_64bits_withSeed(structure, 136, 0);
    for (uint64_t i = 0; 16384 * i < size; i++) {
        uint64_t from = i ? 16384 * i : 256, to = 16384 * (i + 1) < size ? 16384 * (i + 1) : size;
        sum += XXH3_64bits_withSeed(structure + from, to - from, i + 1);
    }
    return sum;
}

/* Returns the structure inside. */
static const uint8_t *read_serialized_header(const uint8_t *data, uint64_t data_size)
{
    static const uint8_t producer[16] = {0x72, 0x61, 0x79, 0x6B, 0x69, 0x6C, 0x6E, 0x00,
                                         0x8F, 0xD2, 0x0B, 0x94, 0xC6, 0xE5, 0x31, 0x7A};
    CHECK(memcmp(data, producer, 16) == 0 && u32(data + 16) == 1 && u32(data + 52) == 0);
    check_zeros(data, 20, 32);
    uint64_t pointers = u32(data + 48), start = align(56 + 8 * pointers, 256);
    check_zeros(data, 56 + 8 * pointers, start);
    const uint8_t *bytes = data + start;
    uint64_t size = u64(bytes + 120);
    CHECK(u64(data + 32) == data_size && data_size == start + size);
    CHECK(u64(data + 40) == size + 8 * pointers && u64(bytes + 128) == size + 8 * pointers);
    CHECK(pointers == (bytes[6] ? 0 : u32(bytes + 52)) && u64(bytes + 72) == (bytes[6] ? 0 : 56 - start));
    CHECK(memcmp(bytes, "RKAS", 4) == 0 && u16(bytes + 4) == 1 && u32(bytes + 8) <= 3);
    CHECK(u64(bytes + 136) == checksum_of(bytes, size));
    check_zeros(bytes, 144, 256);
    return bytes;
}

static read_structure read_entry(const uint8_t *file, const uint8_t *entry, const uint8_t *names)
{
    const uint8_t *bytes = read_serialized_header(file + u64(entry), u64(entry + 8));
    CHECK(u64(entry + 16) == u64(entry + 8) && u64(entry + 24) == u64(bytes + 136) && entry[109] == 0);
    CHECK(memcmp(entry + 48, bytes + 16, 24) == 0 && memcmp(entry + 100, bytes + 48, 8) == 0 &&
          entry[108] == bytes[6]);
    read_structure structure = {.bytes = bytes,
                                .name = (const char *)names + u32(entry + 96),
                                .centre = {f64(entry + 72), f64(entry + 80), f64(entry + 88)},
                                .kind = bytes[6],
                                .item_count = u32(bytes + 48)};
    structure.primitives = zeroed(structure.item_count, sizeof(read_primitive));
    structure.references = zeroed(structure.item_count + structure.item_count / 4, sizeof(read_reference));
    uint64_t leaves_end = read_tree(&structure), end;
    if (structure.kind == 0) {
        CHECK(u64(bytes + 56) == u64(bytes + 64) + 64 * (uint64_t)structure.item_count);
        end = u64(bytes + 56) + 36 * (uint64_t)structure.item_count + 24 * (uint64_t)u32(bytes + 52);
    } else {
        check_blas_bounds(&structure);
        end = check_blas_tables(&structure, leaves_end);
    }
    CHECK(u64(bytes + 120) == align(end, 16));
    check_zeros(bytes, end, align(end, 16));
    return structure;
}

static uint32_t mesh_of_entry(const read_scene *scene, uint64_t entry)
{
    const uint8_t *tlas = scene->tlas.bytes;
    const uint8_t *bounds = tlas + u64(tlas + 56) + 36 * (uint64_t)scene->tlas.item_count + 24 * entry;
    int64_t offset = (int64_t)u64(tlas + (int64_t)u64(tlas + 72) + 8 * entry) - 1;
    for (uint32_t mesh = 0; mesh < scene->mesh_count; mesh++)
        if (scene->meshes[mesh].bytes == tlas + offset && memcmp(bounds, tlas + offset + 16, 24) == 0)
            return mesh;
    FAIL("an entry of the BLAS table leads to no BLAS with the recorded bounds");
}

static read_instance read_instance_record(const read_scene *scene, uint64_t index)
{
    const uint8_t *tlas = scene->tlas.bytes;
    const uint8_t *record = tlas + u64(tlas + 64) + 64 * index, *matrix = tlas + u64(tlas + 56) + 36 * index;
    read_instance instance = {.id_and_mask = u32(record + 48),
                              .hit_group_and_flags = u32(record + 52),
                              .visible = u32(record + 60),
                              .mesh = u32(record + 56) == RK_NONE ? RK_NONE
                                                                  : mesh_of_entry(scene, u32(record + 56))};
    for (uint32_t r = 0; r < 3; r++) {
        for (uint32_t c = 0; c < 3; c++) {
            instance.inverse[r][c] = f32(record + 12 * r + 4 * c);
            instance.transform[r][c] = f32(matrix + 12 * r + 4 * c);
        }
        instance.transform[r][3] = f32(record + 36 + 4 * r);
    }
    CHECK(!instance.visible || scene->tlas.primitives[index].copies == 1);
    return instance;
}

static void read_instances(read_scene *scene, const uint8_t *file)
{
    const uint8_t *tlas = scene->tlas.bytes;
    CHECK(u64(file + 88) == XXH3_64bits(tlas + (int64_t)u64(tlas + 72), 8 * (size_t)u32(tlas + 52)));
    CHECK(memcmp(file + 48, tlas + 80, 24) == 0);
    for (uint32_t a = 0; a < 3; a++)
        scene->origin[a] = f64(tlas + 80 + 8 * a);
    uint64_t instanced[3] = {0, 0, 0};
    scene->instances = zeroed(scene->tlas.item_count, sizeof(read_instance));
    for (uint32_t i = 0; i < scene->tlas.item_count; i++) {
        scene->instances[i] = read_instance_record(scene, i);
        uint32_t mesh = scene->instances[i].mesh;
        if (mesh != RK_NONE)
            instanced[scene->meshes[mesh].kind] += scene->meshes[mesh].item_count;
    }
    CHECK(u64(file + 72) == instanced[1] && u64(file + 80) == instanced[2]);
}

static const uint8_t *find_section(const uint8_t *file, uint32_t type)
{
    for (uint32_t i = 0; i < u32(file + 44); i++)
        if (u32(file + 96 + 24 * i) == type)
            return file + u64(file + 96 + 24 * i + 8);
    FAIL("there is no section %u", type);
}

read_scene read_scene_file(const void *bytes, uint64_t size)
{
    const uint8_t *file = bytes;
    CHECK(size >= 96 && memcmp(file, "\x89\x52\x4B\x53\x0D\x0A\x1A\x0A", 8) == 0 && u32(file + 8) == 1);
    uint64_t end = u64(file + 24);
    CHECK(u64(file + 32) == size && u64(file + 16) == XXH3_64bits(file + 24, end - 24));
    read_scene scene = {.mesh_count = u32(file + 40),
                        .meshes = zeroed(u32(file + 40), sizeof(read_structure))};
    for (uint32_t i = 0; i <= scene.mesh_count; i++) {
        const uint8_t *entry = find_section(file, 1) + 112 * (uint64_t)i;
        CHECK(u64(entry) == align(end, 256));
        check_zeros(file, end, u64(entry));
        end = u64(entry) + u64(entry + 8);
        *(i < scene.mesh_count ? &scene.meshes[i] : &scene.tlas) =
            read_entry(file, entry, find_section(file, 2));
    }
    CHECK(end == size && scene.tlas.kind == 0);
    read_instances(&scene, file);
    return scene;
}

void free_read_scene(read_scene *scene)
{
    for (uint32_t i = 0; i <= scene->mesh_count; i++) {
        read_structure *structure = i < scene->mesh_count ? &scene->meshes[i] : &scene->tlas;
        free(structure->primitives);
        free(structure->references);
    }
    free(scene->meshes);
    free(scene->instances);
}

uint32_t read_geometry_of(const read_structure *blas, uint32_t id, uint32_t *flags, uint32_t *primitive)
{
    const uint8_t *records = blas->bytes + u64(blas->bytes + 56);
    uint64_t geometry = u32(blas->bytes + 52) - 1;
    while (u32(records + 8 * geometry) > id)
        geometry--;
    *primitive = id - u32(records + 8 * geometry);
    *flags = u32(records + 8 * geometry + 4);
    return (uint32_t)geometry;
}
