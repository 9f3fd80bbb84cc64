/* A BLAS decodes to one array of unindexed primitives in order of id, which its geometries point into. */
#include "format/checks.h"
#include "lifecycle/tools.h"

static uint64_t primitive_size(const rk_accel *blas)
{
    return blas->kind == RK_KIND_BOXES ? sizeof(rk_box) : sizeof(rk_triangle);
}

uint64_t rk_decoded_size(const rk_accel *accel)
{
    if (accel->kind == RK_KIND_INSTANCES)
        return sizeof(rk_tools_header) + accel->item_count * sizeof(rk_instance);
    return sizeof(rk_tools_header) + accel->table_count * sizeof(rk_geometry) +
           accel->item_count * primitive_size(accel);
}

rk_instance rk_decode_instance(const rk_accel *tlas, uint32_t index)
{
    const rk_instance_record *record = rk_instance_records(tlas) + index;
    rk_instance instance = {.id = rk_instance_id(record),
                            .mask = record->id_and_mask >> 24,
                            .hit_group = rk_instance_hit_group(record),
                            .flags = rk_instance_flags(record),
                            .blas = record->entry == RK_NONE ? NULL : rk_blas_of_entry(tlas, record->entry)};
    rk_instance_transform(tlas, index, instance.transform);
    return instance;
}

static rk_geometry decode_geometry(const rk_accel *blas, uint32_t index, const char *primitives)
{
    const rk_geometry_record *record = rk_geometry_records(blas) + index;
    uint32_t count =
        (index + 1 < blas->table_count ? record[1].first_id : blas->item_count) - record->first_id;
    const void *first = primitives + record->first_id * primitive_size(blas);
    rk_geometry geometry;
    memset(&geometry, 0, sizeof geometry);
    geometry.flags = record->flags;
    if (blas->kind == RK_KIND_BOXES) {
        geometry.type = RK_GEOMETRY_BOXES;
        geometry.boxes = (rk_boxes){count, first, sizeof(rk_box)};
    } else {
        geometry.triangles = (rk_triangles){.vertex_format = RK_VERTEX_FLOAT32_XYZ,
                                            .vertex_count = 3 * count,
                                            .vertices = first,
                                            .vertex_stride = 3 * sizeof(float)};
    }
    return geometry;
}

/* A box is the first two corners of its triangle. */
static void decode_leaf(const rk_accel *blas, const rk_leaf *leaf, char *primitives)
{
    uint64_t size = primitive_size(blas);
    for (uint32_t i = 0; i < leaf->count; i++) {
        rk_triangle triangle = rk_leaf_triangle(leaf, i);
        memcpy(primitives + rk_leaf_id(leaf, i) * size, &triangle, size);
    }
}

static void decode_blas(const rk_accel *blas, rk_geometry *geometries)
{
    char *primitives = (char *)(geometries + blas->table_count);
    for (uint32_t i = 0; i < blas->table_count; i++)
        geometries[i] = decode_geometry(blas, i, primitives);
    /* These bytes are NaNs, which inactive primitives keep. */
    memset(primitives, 0xFF, blas->item_count * primitive_size(blas));
    for (const rk_node *node = rk_nodes(blas); node < rk_nodes(blas) + blas->node_count; node++)
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
            if (rk_is_leaf_ref(node->child[slot]))
                decode_leaf(blas, rk_leaf_at(blas, node->child[slot]), primitives);
}

void rk_decode(const rk_accel *accel, void *destination)
{
    rk_tools_header *header = destination;
    if (accel->kind != RK_KIND_INSTANCES) {
        *header = (rk_tools_header){RK_BLAS, accel->table_count};
        decode_blas(accel, (rk_geometry *)(header + 1));
        return;
    }
    *header = (rk_tools_header){RK_TLAS, accel->item_count};
    rk_instance *instances = (rk_instance *)(header + 1);
    for (uint32_t i = 0; i < accel->item_count; i++)
        instances[i] = rk_decode_instance(accel, i);
}
