/* Updating a BLAS from vertices in device memory: its inputs are checked (UPD-4 and UPD-6), then it is
 * refitted. */
#include "cuda/kernels/refit.cuh"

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

/* Lanes whose triangles share a vertex write the same bytes. A verified leaf's source indices may be
 * anything. */
RK_DEVICE void refit_triangle(const rk_worker *worker, const rk_leaf *leaf, uint32_t triangle,
                              uint32_t vertex_count, rk_box *box)
{
    const rk_mesh_view *mesh = worker->job->geometry_count == 1 ? worker->scratch.meshes
                                                                : mesh_of(worker, rk_leaf_id(leaf, triangle));
    const uint32_t *sources = rk_leaf_source_indices(leaf, vertex_count),
                   word = rk_leaf_words(leaf)[triangle];
    RK_UNROLLED_FOR (int corner = 0; corner < 3; corner++) {
        uint32_t vertex = word >> 4 * corner & 15;
        float position[3];
        read_vertex(mesh, min(sources[vertex], mesh->vertex_count - 1), position);
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            box->min[a] = fminf(box->min[a], position[a]);
            box->max[a] = fmaxf(box->max[a], position[a]);
            store_coordinate((char *)leaf + leaf->row_at[a] + sizeof(float) * vertex, position[a]);
        }
    }
}

RK_DEVICE uint32_t highest_vertex(uint32_t word)
{
    return max(max(word & 15, word >> 4 & 15), word >> 8 & 15);
}

/* The whole warp calls this, with eight lanes for each leaf: one for each of its sub-boxes. */
RK_DEVICE rk_box refit_leaf(const rk_worker *worker, uint32_t ref)
{
    const rk_accel *blas = worker->job->result;
    const rk_leaf *leaf = rk_leaf_at(blas, rk_is_leaf_ref(ref) ? ref : (uint32_t)RK_EMPTY_REF);
    uint32_t pair = rk_lane() % RK_NODE_SLOTS, end = min(2 * pair + 2, (uint32_t)leaf->count), highest = 0;
    for (uint32_t i = 2 * pair; i < end; i++)
        highest = max(highest, highest_vertex(rk_leaf_words(leaf)[i]));
    RK_UNROLLED_FOR (int distance = 1; distance < RK_NODE_SLOTS; distance *= 2)
        highest = max(highest, __shfl_xor_sync(RK_ALL_LANES, highest, distance));
    rk_box box = rk_empty_box();
    for (uint32_t i = 2 * pair; i < end; i++)
        refit_triangle(worker, leaf, i, highest + 1, &box);
    rk_box all = rk_box_of_eight(box);
    if (leaf->count && rk_sub_box_size(blas))
        rk_quantize_slot((rk_box_grid *)rk_leaf_sub_boxes(leaf), &all, pair, &box);
    return all;
}

struct leaf_boxes {
    __device__ rk_box operator()(const rk_worker *worker, uint32_t ref) const
    {
        const uint32_t at_once = RK_WARP_SIZE / RK_NODE_SLOTS, own_slot = rk_lane() % RK_NODE_SLOTS;
        rk_box own = rk_empty_box();
        for (uint32_t first = 0; first < RK_NODE_SLOTS; first += at_once) {
            uint32_t taken = __shfl_sync(RK_ALL_LANES, ref, first + rk_lane() / RK_NODE_SLOTS);
            if (!__any_sync(RK_ALL_LANES, rk_is_leaf_ref(taken)))
                continue;
            rk_box done = refit_leaf(worker, taken);
            RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
                done.min[a] = __shfl_sync(RK_ALL_LANES, done.min[a], own_slot % at_once * RK_NODE_SLOTS);
                done.max[a] = __shfl_sync(RK_ALL_LANES, done.max[a], own_slot % at_once * RK_NODE_SLOTS);
            }
            own = own_slot - first < at_once ? done : own;
        }
        return own;
    }
};

RK_KERNEL(rk_blas_step_kernel, rk_step_launch, 128, 8)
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
    } else {
        rk_refit_tree(&worker, leaf_boxes());
    }
}
