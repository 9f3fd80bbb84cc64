/* The first pass over the caller's primitives: checks, boxes, and pairs of triangles. */

/* Two triangles are a pair if their joint box has at most this share of the areas of their own. */
#define PAIR_AREA_SHARE 0.8f

typedef struct {
    int4 indices;
    float4 corners[3];
    vector_box box;
    float area;
} gathered_triangle;

/* False unless the triangle is active. */
RK_INLINE bool load_triangle(const rk_mesh_view *mesh, uint32_t primitive, gathered_triangle *triangle)
{
    uint32_t a = rk_mesh_index(mesh, primitive, 0), b = rk_mesh_index(mesh, primitive, 1);
    uint32_t c = rk_mesh_index(mesh, primitive, 2);
    if (RK_RARELY(RK_MAX(RK_MAX(a, b), c) >= mesh->vertex_count))
        return false;
    float4 p = load_vertex(mesh, a), q = load_vertex(mesh, b), r = load_vertex(mesh, c);
    vector_box box = bound_corners((float4[]){p, q, r});
    *triangle = (gathered_triangle){{(int32_t)a, (int32_t)b, (int32_t)c, -1}, {p, q, r}, box, half_area(box)};
    return sign_bits(out_of_range(p) | out_of_range(q) | out_of_range(r)) == 0;
}

/* For a primitive that load_triangle refused. */
RK_SHARED_COLD rk_status set_aside(const rk_tree *tree, const rk_mesh_view *mesh, uint32_t primitive,
                                   uint64_t *inactive_bits)
{
    if (rk_examine_primitive(mesh, primitive) != RK_PRIMITIVE_INACTIVE)
        return rk_refuse_primitive(&tree->meshes, mesh, primitive);
    uint32_t id = mesh->first_id + primitive;
    inactive_bits[id / 64] |= UINT64_C(1) << id % 64;
    return RK_OK;
}

/* The flags of the two as a pair. It lacks RK_PIECE_PAIR unless `next` adds at most one vertex. */
RK_INLINE uint32_t pair_flags(const gathered_triangle *last, const gathered_triangle *next, bool by_value)
{
    uint32_t same[3]; /* bit c of same[v]: corner c is the last's vertex v */
    RK_UNROLLED_FOR (int v = 0; v < 3; v++) {
        same[v] = sign_bits(next->indices == last->indices[v]);
        RK_UNROLLED_FOR (int c = 0; by_value && c < 3; c++)
            same[v] |= (uint32_t)same_bits(next->corners[c], last->corners[v]) << c;
    }
    uint32_t high = ~(same[0] | same[1]) & 7, fresh = high & ~same[2], low = fresh | (same[1] & ~same[0]);
    return ((fresh & (fresh - 1)) == 0) | low << RK_PIECE_LOW_SHIFT | high << RK_PIECE_HIGH_SHIFT;
}

typedef struct {
    rk_piece *next;
    vector_box bounds;
    uint32_t inactive_count;
    uint64_t *inactive_bits;
} gathering;

RK_INLINE rk_status gather_from_mesh(const rk_tree *tree, const rk_mesh_view *source, uint32_t first,
                                     uint32_t end, gathering *state, bool common)
{
    const rk_mesh_view mesh = copy_mesh(source, common);
    bool by_value = !mesh.index_size && !tree->updatable && mesh.number_kind != RK_NUMBER_BOX_CORNER;
    gathered_triangle last = {0}, next;
    uint32_t last_is_alone = false;
    rk_piece *out = state->next;
    vector_box bounds = state->bounds;

    for (uint32_t primitive = first; primitive < end; primitive++) {
        uint32_t id = mesh.first_id + primitive;
        if (RK_RARELY(!load_triangle(&mesh, primitive, &next))) {
            RK_TRY(set_aside(tree, source, primitive, state->inactive_bits));
            state->inactive_count++;
            last_is_alone = false;
            continue;
        }
        vector_box both = max8(last.box, next.box);
        uint32_t flags = pair_flags(&last, &next, by_value);
        uint32_t joins =
            last_is_alone & flags & (half_area(both) <= PAIR_AREA_SHARE * (last.area + next.area));
        /* One of these stores is overwritten, which costs less than a branch. */
        store_box(out - joins, both, id - 1, flags);
        store_box(out, next.box, id, 0);
        last_is_alone = !joins;
        out += last_is_alone;
        bounds = max8(bounds, next.box);

        last = next;
    }
    state->next = out;
    state->bounds = bounds;

    return RK_OK;
}

static rk_status gather(const rk_tree *tree, uint32_t chunk, uint64_t *inactive_bits, rk_gathered *out)
{
    uint32_t first = chunk * RK_CHUNK, end = rk_chunk_end(chunk, tree->job->shape.item_count);
    memset(inactive_bits + first / 64, 0, 8 * rk_inactive_word_count(end - first));
    gathering state = {.next = tree->pieces + first, .bounds = empty_box(), .inactive_bits = inactive_bits};
    const rk_mesh_view *mesh = rk_mesh_of(&tree->meshes, first, tree->meshes.meshes);
    for (uint32_t id = first; id < end; mesh++) {
        uint32_t stop = RK_MIN(end, mesh->first_id + mesh->count);
        uint32_t from = id - mesh->first_id, to = stop - mesh->first_id;
        RK_TRY(is_common(mesh) ? gather_from_mesh(tree, mesh, from, to, &state, true)
                               : gather_from_mesh(tree, mesh, from, to, &state, false));
        id = stop;
    }
    *out = (rk_gathered){.bounds = rk_record_box(&state.bounds),
                         .piece_count = (uint32_t)(state.next - tree->pieces) - first,
                         .active_count = end - first - state.inactive_count};
    return RK_OK;
}
