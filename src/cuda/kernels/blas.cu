/* Updating a BLAS from vertices in device memory: its inputs are checked (UPD-4 and UPD-6), then it is
 * refitted. */
#include "cuda/kernels/refit.cuh"

enum { STEP_BLOCK = 128 };

RK_DEVICE bool matches_source(const rk_accel *source, uint32_t index, const rk_mesh_view *mesh,
                              const rk_source_record *now)
{
    const rk_geometry_record *record = rk_geometry_records(source) + index;
    const rk_source_record *then = rk_source_records(source) + index;
    return mesh->first_id == record->first_id && mesh->flags == record->flags &&
           now->vertex_count == then->vertex_count && now->vertex_format == then->vertex_format &&
           now->index_format == then->index_format && now->has_transform == then->has_transform;
}

/* One block. The first launch also begins the job. */
RK_KERNEL(rk_geometry_kernel, rk_geometry_launch, 64, 1)
{
    rk_worker worker = rk_grid_worker(&launch.job, launch.fault, RK_STEP_BEGIN);
    if (launch.first == 0)
        rk_begin_job(&worker);
    __syncthreads();
    worker.step = RK_STEP_GEOMETRIES;
    if (rk_is_refused(&worker))
        return;
    RK_FOR_SHARE (&worker, i, launch.count) {
        uint32_t index = launch.first + i;
        worker.scratch.meshes[index] = launch.meshes[i];
        worker.scratch.index_hashes[index] = 0;
        if (!matches_source(launch.job.source, index, &launch.meshes[i], &launch.sources[i]))
            rk_refuse(&worker, RK_FOUND_OTHER_GEOMETRY, index);
    }
}

RK_DEVICE const rk_mesh_view *mesh_of(const rk_worker *worker, uint32_t id)
{
    rk_mesh_list list = {worker->scratch.meshes, worker->job->geometry_count};
    return rk_mesh_of(&list, id, list.meshes);
}

RK_DEVICE void read_vertex(const rk_mesh_view *mesh, uint32_t index, float out[3])
{
    if (!mesh->plain)
        return rk_read_vertex(mesh, index, out);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        out[a] = __ldg((const float *)(mesh->vertices + (uint64_t)index * mesh->stride) + a);
}

/* Returns its terms of the hash of its geometry's indices. */
RK_DEVICE uint64_t check_primitive(const rk_worker *worker, const rk_mesh_view *mesh, uint32_t id)
{
    uint32_t primitive = id - mesh->first_id;
    uint64_t hash = 0;
    bool usable = true;
    RK_UNROLLED_FOR (uint32_t corner = 0; corner < 3; corner++) {
        uint32_t index = rk_mesh_index(mesh, primitive, corner);
        float vertex[3] = {NAN, NAN, NAN};
        if (index < mesh->vertex_count && mesh->plain)
            read_vertex(mesh, index, vertex);
        usable &= rk_largest_magnitude(vertex) <= RK_MAX_COORDINATE;
        hash += mesh->index_size ? rk_index_hash_term(3 * primitive + corner, index) : 0;
    }
    rk_primitive_state state = usable ? RK_PRIMITIVE_ACTIVE : rk_examine_primitive(mesh, primitive);
    bool was_inactive = rk_inactive_bits(worker->job->source)[id / 64] >> id % 64 & 1;
    if (state == RK_PRIMITIVE_BAD_INDEX)
        rk_refuse(worker, RK_FOUND_OTHER_INDICES, (uint32_t)(mesh - worker->scratch.meshes));
    else if (state == RK_PRIMITIVE_NOT_FINITE || state == RK_PRIMITIVE_TOO_FAR)
        rk_refuse(worker, state == RK_PRIMITIVE_TOO_FAR ? RK_FOUND_DISTANT_PRIMITIVE : RK_FOUND_BAD_PRIMITIVE,
                  id);
    else if ((state == RK_PRIMITIVE_INACTIVE) != was_inactive)
        rk_refuse(worker, RK_FOUND_PRIMITIVE_ACTIVITY, id);
    return hash;
}

/* A thread adds up its terms while it stays in one geometry, and at the end so does a warp. */
RK_DEVICE void check_primitives(const rk_worker *worker)
{
    unsigned long long *hashes = worker->scratch.index_hashes;
    uint32_t geometry = 0;
    uint64_t hash = 0;
    RK_FOR_SHARE (worker, id, worker->job->item_count) {
        const rk_mesh_view *mesh = mesh_of(worker, id);
        if (mesh != worker->scratch.meshes + geometry && hash)
            atomicAdd(&hashes[geometry], hash);
        hash = (mesh == worker->scratch.meshes + geometry ? hash : 0) + check_primitive(worker, mesh, id);
        geometry = (uint32_t)(mesh - worker->scratch.meshes);
    }
    if (__all_sync(RK_ALL_LANES, geometry == __shfl_sync(RK_ALL_LANES, geometry, 0))) {
        hash = rk_sum_over_lanes(hash, 1, RK_WARP_SIZE);
        hash = rk_lane() == 0 ? hash : 0;
    }
    if (hash)
        atomicAdd(&hashes[geometry], hash);
}

RK_DEVICE void check_hashes(const rk_worker *worker)
{
    RK_FOR_SHARE (worker, i, worker->job->geometry_count)
        if (worker->scratch.index_hashes[i] != rk_source_records(worker->job->source)[i].index_hash)
            rk_refuse(worker, RK_FOUND_OTHER_INDICES, i);
}

/* Rows start at any byte. */
RK_DEVICE void store_coordinate(char *at, float value)
{
    uint32_t bits = __float_as_uint(value);
    if (rk_is_aligned(at, 4)) {
        *(uint32_t *)at = bits;
    } else if (rk_is_aligned(at, 2)) {
        ((uint16_t *)at)[0] = (uint16_t)bits;
        ((uint16_t *)at)[1] = (uint16_t)(bits >> 16);
    } else {
        at[0] = (char)bits;
        *(uint16_t *)(at + 1) = (uint16_t)(bits >> 8);
        at[3] = (char)(bits >> 24);
    }
}

RK_DEVICE uint32_t highest_vertex(uint32_t word)
{
    return max(max(word & 15, word >> 4 & 15), word >> 8 & 15);
}

/* Of a triangle that has this vertex. A verified leaf need not use them all, and then any will do. */
RK_DEVICE const rk_mesh_view *mesh_of_vertex(const rk_worker *worker, const rk_leaf *leaf, uint32_t vertex)
{
    if (worker->job->geometry_count == 1)
        return worker->scratch.meshes;
    uint32_t triangle = leaf->count - 1;
    for (; triangle > 0; triangle--) {
        uint32_t word = rk_leaf_words(leaf)[triangle];
        if ((word & 15) == vertex || (word >> 4 & 15) == vertex || (word >> 8 & 15) == vertex)
            break;
    }
    return mesh_of(worker, rk_leaf_id(leaf, triangle));
}

/* Each of a leaf's eight lanes moves two vertices. A verified leaf's source indices may be anything. */
RK_DEVICE void move_vertices(const rk_worker *worker, const rk_leaf *leaf, uint32_t count, float points[][3])
{
    const uint32_t row_at[3] = {leaf->row_at[0], leaf->row_at[1], leaf->row_at[2]};
    const uint32_t own = rk_lane() % RK_NODE_SLOTS, *sources = rk_leaf_source_indices(leaf, count);
    float positions[2][3];
    RK_UNROLLED_FOR (uint32_t i = 0, vertex = own; i < 2; i++, vertex += RK_NODE_SLOTS)
        if (vertex < count) {
            const rk_mesh_view *mesh = mesh_of_vertex(worker, leaf, vertex);
            read_vertex(mesh, min(sources[vertex], mesh->vertex_count - 1), positions[i]);
        }
    RK_UNROLLED_FOR (uint32_t i = 0, vertex = own; i < 2; i++, vertex += RK_NODE_SLOTS)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            if (vertex < count) {
                points[vertex][a] = positions[i][a];
                store_coordinate((char *)leaf + row_at[a] + sizeof(float) * vertex, positions[i][a]);
            }
}

RK_DEVICE rk_box box_of_triangle(uint32_t word, const float points[][3])
{
    rk_box box;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        float x = points[word & 15][a], y = points[word >> 4 & 15][a], z = points[word >> 8 & 15][a];
        box.min[a] = fminf(fminf(x, y), z);
        box.max[a] = fmaxf(fmaxf(x, y), z);
    }
    return box;
}

/* The whole warp calls this, with eight lanes for each leaf: one for each of its sub-boxes. */
RK_DEVICE void refit_leaf(const rk_worker *worker, uint32_t ref, float points[][3])
{
    const rk_accel *blas = worker->job->result;
    const rk_leaf *leaf = rk_leaf_at(blas, ref);
    uint32_t pair = rk_lane() % RK_NODE_SLOTS, count = leaf->count;
    uint32_t words = 2 * pair < count ? ((const uint32_t *)rk_leaf_words(leaf))[pair] : 0;
    uint32_t second = 2 * pair + 1 < count ? words >> 16 : words;
    uint32_t highest = max(highest_vertex(words), highest_vertex(second));
    RK_UNROLLED_FOR (int distance = 1; distance < RK_NODE_SLOTS; distance *= 2)
        highest = max(highest, __shfl_xor_sync(RK_ALL_LANES, highest, distance));
    move_vertices(worker, leaf, count ? highest + 1 : 0, points);
    __syncwarp();
    rk_box box = rk_empty_box();
    if (2 * pair < count) {
        rk_box other = box_of_triangle(second, points);
        box = box_of_triangle(words, points);
        rk_box_grow(&box, &other);
    }
    rk_box all = rk_box_of_eight(box);
    if (count && pair == 0)
        *rk_box_of_leaf(worker, ref) = all;
    if (count && rk_sub_box_size(blas))
        rk_quantize_slot((rk_box_grid *)rk_leaf_sub_boxes(leaf), &all, pair, &box);
    __syncwarp();
}

RK_DEVICE void refit_leaves(const rk_worker *worker)
{
    __shared__ float points[STEP_BLOCK / RK_NODE_SLOTS][RK_LEAF_VERTICES][3];
    const rk_accel *blas = worker->job->result;
    uint64_t slots = (uint64_t)blas->node_count * RK_NODE_SLOTS;
    for (uint64_t i = worker->rank / RK_NODE_SLOTS; i < slots; i += worker->team_size / RK_NODE_SLOTS) {
        uint32_t ref = rk_nodes(blas)[i / RK_NODE_SLOTS].child[i % RK_NODE_SLOTS];
        if (__any_sync(RK_ALL_LANES, rk_is_leaf_ref(ref)))
            refit_leaf(worker, ref & RK_REF_LEAF ? ref : (uint32_t)RK_EMPTY_REF,
                       points[threadIdx.x / RK_NODE_SLOTS]);
    }
}

RK_KERNEL(rk_blas_step_kernel, rk_step_launch, STEP_BLOCK, 8)
{
    rk_worker worker = rk_grid_worker(&launch.job, launch.fault, launch.step);
    if (rk_is_refused(&worker))
        return;
    if (launch.step == RK_STEP_CHECK) {
        check_primitives(&worker);
        rk_link_source(&worker);
    } else if (launch.step == RK_STEP_CHECK_HASHES) {
        check_hashes(&worker);
    } else if (launch.step == RK_STEP_COPY) {
        rk_copy_source(&worker);
    } else if (launch.step == RK_STEP_LEAVES) {
        refit_leaves(&worker);
    } else {
        rk_refit_tree(&worker);
    }
}
