/* The inner loops of an update. */
#include "build/quantize.h"
#include "format/leaf.h"

RK_INLINE uint64_t hash_run(const rk_mesh_view *mesh, uint32_t start, uint32_t length, uint32_t index_size,
                            uint32_t *highest)
{
    const char *indices = (const char *)mesh->indices + (uint64_t)start * index_size;
    uint64_t hash = 0;
    uint32_t most = *highest;
    for (uint32_t i = 0; i < length; i++) {
        uint32_t index = index_size == 4 ? ((const uint32_t *)indices)[i] : ((const uint16_t *)indices)[i];
        hash += rk_index_hash_term(start + i, index);
        most = RK_MAX(most, index);
    }
    *highest = most;
    return hash;
}

static uint64_t hash_indices(const rk_mesh_view *mesh, uint32_t first, uint32_t end, uint32_t *highest)
{
    *highest = 0;
    if (!mesh->index_size)
        return 0;
    /* Compilers vectorize a loop whose length is a known multiple. */
    uint32_t start = 3 * first, length = 3 * (end - first), bulk = length & ~31u;
    uint64_t hash = mesh->index_size == 4 ? hash_run(mesh, start, bulk, 4, highest)
                                          : hash_run(mesh, start, bulk, 2, highest);
    return hash + hash_run(mesh, start + bulk, length - bulk, mesh->index_size, highest);
}

static bool vertices_are_usable(const rk_mesh_view *source, uint32_t first, uint32_t end)
{
    const rk_mesh_view mesh = *source;
    int4 unusable = {0};
    for (uint32_t index = first; index < end; index++)
        unusable |= out_of_range(load_vertex(&mesh, index));
    return sign_bits(unusable) == 0;
}

/* A leaf of an updatable BLAS. Its rows are whole floats, and follow each other. */
typedef struct {
    char *rows;
    uint32_t row_size;
    const uint32_t *sources;
} open_leaf;

/* A verified leaf's source indices may still be anything. */
RK_INLINE vector_box refit_vertex(open_leaf leaf, uint32_t vertex, const rk_mesh_view *mesh)
{
    float4 position = load_vertex(mesh, RK_MIN(leaf.sources[vertex], mesh->vertex_count - 1));
    RK_UNROLLED_FOR (uint64_t axis = 0; axis < 3; axis++) {
        float coordinate = position[axis];
        memcpy(leaf.rows + axis * leaf.row_size + sizeof coordinate * vertex, &coordinate, sizeof coordinate);
    }
    return point_box(position);
}

/* Going four at a time, and repeating the last, makes the loop's end easy to predict. */
RK_INLINE void refit_from_mesh(open_leaf leaf, const rk_mesh_view *source, bool common, vector_box *points)
{
    const rk_mesh_view mesh = copy_mesh(source, common);
    uint32_t last = leaf.row_size / 4 - 1;
    for (uint32_t first = 0; first <= last; first += 4)
        RK_UNROLLED_FOR (uint32_t i = 0; i < 4; i++)
            points[first + i] = refit_vertex(leaf, RK_MIN(first + i, last), &mesh);
}

RK_INLINE void refit_vertices(const rk_refit *refit, rk_leaf *leaf, const rk_mesh_view **guess,
                              vector_box *points)
{
    uint32_t row_size = (uint32_t)(leaf->row_at[1] - leaf->row_at[0]);
    open_leaf open = {(char *)leaf + leaf->row_at[0], row_size, rk_leaf_source_indices(leaf, row_size / 4)};
    *guess = rk_mesh_of(&refit->meshes, leaf->id_base, *guess);
    uint32_t ids_end = RK_MIN(leaf->id_base + (16u << leaf->id_bits), refit->accel->item_count);
    if (rk_mesh_has(*guess, ids_end - 1)) {
        if (is_common(*guess))
            refit_from_mesh(open, *guess, true, points);
        else
            refit_from_mesh(open, *guess, false, points);
        return;
    }
    for (uint32_t i = 0; i < leaf->count; i++) {
        *guess = rk_mesh_of(&refit->meshes, rk_leaf_id(leaf, i), *guess);
        for (uint32_t corner = 0; corner < 3; corner++) {
            uint32_t vertex = rk_leaf_words(leaf)[i] >> 4 * corner & 15;
            points[vertex] = refit_vertex(open, vertex, *guess);
        }
    }
}

RK_INLINE vector_box bound_triangle(const vector_box *points, uint32_t word)
{
    return max8(points[word & 15], max8(points[word >> 4 & 15], points[word >> 8 & 15]));
}

RK_INLINE vector_box refit_leaf(const rk_refit *refit, rk_leaf *leaf, const rk_mesh_view **guess)
{
    vector_box points[RK_LEAF_VERTICES], boxes[RK_NODE_SLOTS], all = empty_box();
    refit_vertices(refit, leaf, guess, points);
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        boxes[slot] = empty_box();
    const uint16_t *words = rk_leaf_words(leaf);
    for (uint32_t i = 0, last = leaf->count - 1u; i <= last; i += 2) {
        boxes[i / 2] =
            max8(bound_triangle(points, words[i]), bound_triangle(points, words[RK_MIN(i + 1, last)]));
        all = max8(all, boxes[i / 2]);
    }
    if (refit->accel->features & RK_FEATURE_SUB_BOXES)
        quantize_boxes((rk_box_grid *)rk_leaf_sub_boxes(leaf), all, boxes);
    return all;
}

RK_INLINE vector_box refit_child(const rk_refit *refit, uint32_t ref, const rk_mesh_view **guess)
{
    const rk_accel *accel = refit->accel;
    if (ref == RK_EMPTY_REF)
        return empty_box();
    if (!(ref & RK_REF_LEAF))
        return load_box(&refit->node_boxes[rk_node_at(accel, ref) - rk_nodes(accel)]);
    if (accel->kind == RK_KIND_INSTANCES)
        return load_box(&refit->instances[rk_instance_at(accel, ref) - rk_instance_records(accel)]);
    return refit_leaf(refit, (rk_leaf *)rk_leaf_at(accel, ref), guess);
}

static void refit_nodes(const rk_refit *refit, uint32_t first, uint32_t end)
{
    const rk_mesh_view *guess = refit->meshes.meshes;
    for (uint32_t index = first; index < end; index++) {
        rk_node *node = (rk_node *)rk_nodes(refit->accel) + index;
        vector_box boxes[RK_NODE_SLOTS], all = empty_box();
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            boxes[slot] = refit_child(refit, node->child[slot], &guess);
            all = max8(all, boxes[slot]);
        }
        store_box(&refit->node_boxes[index], all, 0, 0);
        if (box_extent(all)[0] >= 0)
            quantize_boxes(&node->boxes, all, boxes);
    }
}
