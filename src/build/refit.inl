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
    if (mesh.plain && mesh.stride == 3 * sizeof(float)) {
        int8 largest = {0}, some[3];
        for (; end - first >= 8; first += 8) {
            RK_UNROLLED_FOR (int i = 0; i < 3; i++)
                memcpy(&some[i], mesh.vertices + (uint64_t)first * mesh.stride + i * sizeof *some,
                       sizeof *some);
            largest = max_int(
                largest, max_int(some[0] & INT32_MAX, max_int(some[1] & INT32_MAX, some[2] & INT32_MAX)));
        }
        unusable = out_of_range(low_half((float8)largest)) | out_of_range(high_half((float8)largest));
    }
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
RK_INLINE float4 load_source(open_leaf leaf, size_t vertex, const rk_mesh_view *mesh)
{
    return load_vertex(mesh, RK_MIN(leaf.sources[vertex], mesh->vertex_count - 1));
}

RK_INLINE vector_box refit_vertex(open_leaf leaf, uint32_t vertex, const rk_mesh_view *mesh)
{
    float4 position = load_source(leaf, vertex, mesh);
    RK_UNROLLED_FOR (uint64_t axis = 0; axis < 3; axis++) {
        float coordinate = position[axis];
        memcpy(leaf.rows + axis * leaf.row_size + sizeof coordinate * vertex, &coordinate, sizeof coordinate);
    }
    return point_box(position);
}

RK_INLINE void refit_eight(open_leaf leaf, size_t first, const rk_mesh_view *mesh, vector_box *points)
{
    float4 positions[8];
    RK_UNROLLED_FOR (size_t i = 0; i < 8; i++) {
        positions[i] = load_source(leaf, first + i, mesh);
        points[first + i] = point_box(positions[i]);
    }
    float8 rows[3];
    transpose_points(positions, rows);
    RK_UNROLLED_FOR (size_t axis = 0; axis < 3; axis++)
        memcpy(leaf.rows + axis * leaf.row_size + sizeof(float) * first, &rows[axis], sizeof *rows);
}

/* The first eight vertices and the last eight cover most leaves with no branch. */
RK_INLINE void refit_from_mesh(open_leaf leaf, const rk_mesh_view *source, vector_box *points)
{
    rk_mesh_view mesh = *source;
    uint32_t count = leaf.row_size / 4;
    if (mesh.plain && count >= 8) {
        refit_eight(leaf, 0, &mesh, points);
        refit_eight(leaf, count - 8, &mesh, points);
        return;
    }
    for (uint32_t vertex = 0; vertex < count; vertex++)
        points[vertex] = refit_vertex(leaf, vertex, source);
}

RK_INLINE void refit_vertices(const rk_refit *refit, rk_leaf *leaf, const rk_mesh_view **guess,
                              vector_box *points)
{
    uint32_t row_size = (uint32_t)(leaf->row_at[1] - leaf->row_at[0]);
    open_leaf open = {(char *)leaf + leaf->row_at[0], row_size, rk_leaf_source_indices(leaf, row_size / 4)};
    *guess = rk_mesh_of(&refit->meshes, leaf->id_base, *guess);
    uint32_t ids_end = RK_MIN(leaf->id_base + (16u << leaf->id_bits), refit->accel->item_count);
    if (rk_mesh_has(*guess, ids_end - 1)) {
        refit_from_mesh(open, *guess, points);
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

/* Gives its sub-boxes too. */
RK_INLINE vector_box refit_leaf(const rk_refit *refit, rk_leaf *leaf, const rk_mesh_view **guess,
                                vector_box boxes[RK_NODE_SLOTS])
{
    vector_box points[RK_LEAF_VERTICES], all = empty_box();
    refit_vertices(refit, leaf, guess, points);
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        boxes[slot] = empty_box();
    const uint16_t *words = rk_leaf_words(leaf);
    for (uint32_t i = 0, last = leaf->count - 1u; i <= last; i += 2) {
        boxes[i / 2] =
            max8(bound_triangle(points, words[i]), bound_triangle(points, words[RK_MIN(i + 1, last)]));
        all = max8(all, boxes[i / 2]);
    }
    return all;
}

/* Grids wait until a node's are all known. Each takes long chains of arithmetic, which then overlap. */
typedef struct {
    vector_box boxes[RK_NODE_SLOTS], all;
    grid_frame frame;
    rk_box_grid *grid;
} pending_grid;

RK_INLINE vector_box refit_child(const rk_refit *refit, uint32_t ref, const rk_mesh_view **guess,
                                 pending_grid **next)
{
    const rk_accel *accel = refit->accel;
    if (ref == RK_EMPTY_REF)
        return empty_box();
    if (!(ref & RK_REF_LEAF))
        return load_box(&refit->node_boxes[rk_node_at(accel, ref) - rk_nodes(accel)]);
    if (accel->kind == RK_KIND_INSTANCES)
        return load_box(&refit->instances[rk_instance_at(accel, ref) - rk_instance_records(accel)]);
    rk_leaf *leaf = (rk_leaf *)rk_leaf_at(accel, ref);
    pending_grid *pending = *next;
    pending->grid = (rk_box_grid *)rk_leaf_sub_boxes(leaf);
    *next += (accel->features & RK_FEATURE_SUB_BOXES) != 0;
    return pending->all = refit_leaf(refit, leaf, guess, pending->boxes);
}

static void refit_nodes(const rk_refit *refit, uint32_t first, uint32_t end)
{
    const rk_mesh_view *guess = refit->meshes.meshes;
    for (uint32_t index = first; index < end; index++) {
        rk_node *node = (rk_node *)rk_nodes(refit->accel) + index;
        pending_grid grids[1 + RK_NODE_SLOTS], *next = grids + 1;
        vector_box all = empty_box();
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            grids->boxes[slot] = refit_child(refit, node->child[slot], &guess, &next);
            all = max8(all, grids->boxes[slot]);
        }
        store_box(&refit->node_boxes[index], all, 0, 0);
        grids->all = all;
        grids->grid = &node->boxes;
        pending_grid *start = grids + !(box_extent(all)[0] >= 0);
        for (pending_grid *p = start; p < next; p++)
            p->frame = fit_grid(p->grid, p->all);
        for (const pending_grid *p = start; p < next; p++)
            place_boxes(p->grid, &p->frame, p->boxes);
    }
}
