/* The inner loops of an update. */
#include "build/quantize.h"
#include "format/leaf.h"

static uint64_t hash_indices(const rk_mesh_view *source, uint32_t first, uint32_t end, uint32_t *highest)
{
    enum { RUN = 48 }; /* a loop of fixed length, which compilers vectorize */
    const rk_mesh_view mesh = *source;
    uint64_t hash = 0;
    uint32_t most = 0, position = 3 * first;
    for (; mesh.index_size == 4 && position + RUN <= 3 * end; position += RUN) {
        const uint32_t *indices = (const uint32_t *)mesh.indices + position;
        for (uint32_t i = 0; i < RUN; i++) {
            hash += rk_index_hash_term(position + i, indices[i]);
            most = RK_MAX(most, indices[i]);
        }
    }
    for (; mesh.index_size && position < 3 * end; position++) {
        uint32_t index = rk_mesh_index(&mesh, 0, position);
        hash += rk_index_hash_term(position, index);
        most = RK_MAX(most, index);
    }
    *highest = most;
    return hash;
}

static bool vertices_are_usable(const rk_mesh_view *source, uint32_t first, uint32_t end)
{
    const rk_mesh_view mesh = *source;
    int4 unusable = {0};
    for (uint32_t index = first; index < end; index++)
        unusable |= out_of_range(load_vertex(&mesh, index));
    return sign_bits(unusable) == 0;
}

/* A verified leaf's source indices may still be anything. */
RK_INLINE vector_box refit_vertex(rk_leaf *leaf, uint32_t vertex, const rk_mesh_view *mesh, uint32_t index)
{
    float4 position = load_vertex(mesh, RK_MIN(index, mesh->vertex_count - 1));
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        float coordinate = position[axis];
        memcpy((char *)leaf + leaf->row_at[axis] + sizeof coordinate * vertex, &coordinate,
               sizeof coordinate);
    }
    return point_box(position);
}

RK_INLINE void refit_vertices(const rk_refit *refit, rk_leaf *leaf, const rk_mesh_view **guess,
                              vector_box *points)
{
    uint32_t count = rk_leaf_vertex_count(leaf);
    const uint32_t *sources = rk_leaf_source_indices(leaf, count);
    *guess = rk_mesh_of(&refit->meshes, leaf->id_base, *guess);
    uint32_t ids_end = RK_MIN(leaf->id_base + (16u << leaf->id_bits), refit->accel->item_count);
    if (rk_mesh_has(*guess, ids_end - 1)) {
        const rk_mesh_view mesh = **guess;
        for (uint32_t vertex = 0; vertex < count; vertex++)
            points[vertex] = refit_vertex(leaf, vertex, &mesh, sources[vertex]);
        return;
    }
    for (uint32_t i = 0; i < leaf->count; i++) {
        *guess = rk_mesh_of(&refit->meshes, rk_leaf_id(leaf, i), *guess);
        for (uint32_t corner = 0; corner < 3; corner++) {
            uint32_t vertex = rk_leaf_words(leaf)[i] >> 4 * corner & 15;
            points[vertex] = refit_vertex(leaf, vertex, *guess, sources[vertex]);
        }
    }
}

RK_INLINE vector_box refit_leaf(const rk_refit *refit, rk_leaf *leaf, const rk_mesh_view **guess)
{
    vector_box points[RK_LEAF_VERTICES], boxes[RK_NODE_SLOTS], all = empty_box();
    refit_vertices(refit, leaf, guess, points);
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        boxes[slot] = empty_box();
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint32_t word = rk_leaf_words(leaf)[i];
        vector_box box = max8(points[word & 15], max8(points[word >> 4 & 15], points[word >> 8 & 15]));
        boxes[i / 2] = max8(boxes[i / 2], box);
        all = max8(all, box);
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
