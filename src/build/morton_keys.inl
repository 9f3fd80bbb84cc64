/* Giving triangles their keys (morton.h). */

enum { KEY_CELLS = 1024, MOST_FRAME_SAMPLES = 512, KEY_BATCH = 64 };

static rk_key_frame fit_frame(const rk_tree *tree, const uint64_t *entries, uint32_t count)
{
    const rk_mesh_view *mesh = tree->meshes.meshes;
    vector_box centres = empty_box();
    rk_area_sample areas = {0};
    for (uint32_t i = 0, step = sample_step(count, RK_MIN(count / 32 + 16, MOST_FRAME_SAMPLES)); i < count;
         i += step) {
        uint32_t id = entries ? (uint32_t)entries[i] : i;
        mesh = rk_mesh_of(&tree->meshes, id, mesh);
        gathered_triangle triangle;
        if (!load_triangle(mesh, id - mesh->first_id, &triangle))
            continue;
        centres = max8(centres, point_box(box_centre(triangle.box)));
        rk_sample_area(&areas, triangle.area);
    }
    if (is_inverted(centres))
        centres = splat(0);
    /* The margins are for what the sample missed. Anything beyond them gets the nearest cell. */
    float4 extent = box_extent(centres), start = -low_half(centres) - extent / 16;
    float longest = extent[widest_axis(extent)];
    /* One point has no margins. From the middle, the first bits of a key tell it from both ends. */
    return (rk_key_frame){.start = {start[0], start[1], start[2]},
                          .scale = KEY_CELLS * 8 / 9.0f / RK_MAX(longest, 0x1p-100f),
                          .start_cell = longest > 0 ? 1 : KEY_CELLS / 2.0f,
                          .unit_area = rk_typical_area(areas)};
}

/* Leaves two zeros after each of 10 bits. */
RK_INLINE int8 spread_bits(int8 v)
{
    v = (v | v << 16) & 0x030000FF;
    v = (v | v << 8) & 0x0300F00F;
    v = (v | v << 4) & 0x030C30C3;
    return (v | v << 2) & 0x09249249;
}

/* Triangles that wait for their keys. */
typedef struct {
    _Alignas(32) float4 centres[KEY_BATCH];
    uint32_t ids[KEY_BATCH];
} key_batch;

RK_INLINE void add_to_batch(key_batch *batch, uint32_t at, vector_box box, uint32_t id)
{
    batch->centres[at] = box_centre(box);
    batch->ids[at] = id;
}

RK_INLINE void write_entries(uint64_t *entries, const rk_key_frame *frame, const key_batch *batch,
                             uint32_t count)
{
    _Alignas(32) uint64_t made[KEY_BATCH];
    for (uint32_t first = 0; first < count; first += 8) {
        float8 centres[3];
        transpose_points(batch->centres + first, centres);
        int8 keys = {0}, ids = *(const int8 *)(batch->ids + first);
        RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
            float8 cell = (centres[axis] - frame->start[axis]) * frame->scale + frame->start_cell;
            keys |= spread_bits(truncate8(min8(max8(cell, splat(0)), splat(KEY_CELLS - 1)))) << axis;
        }
        *(int8 *)(made + first) = SHUFFLE(ids, keys, 0, 8, 1, 9, 2, 10, 3, 11);
        *(int8 *)(made + first + 4) = SHUFFLE(ids, keys, 4, 12, 5, 13, 6, 14, 7, 15);
    }
    memcpy(entries, made, count * sizeof *made);
}

/* Adds the active ones among some primitives of a mesh. */
RK_INLINE rk_status check_into_batch(const rk_tree *tree, const rk_mesh_view *source, uint32_t first,
                                     uint32_t end, key_batch *batch, uint32_t *count, uint64_t *inactive_bits,
                                     bool common)
{
    const rk_mesh_view mesh = copy_mesh(source, common);
    uint32_t at = *count;
    for (uint32_t id = first; id < end; id++) {
        gathered_triangle triangle;
        if (RK_RARELY(!load_triangle(&mesh, id - mesh.first_id, &triangle)))
            RK_TRY(set_aside(tree, source, id - mesh.first_id, inactive_bits));
        else
            add_to_batch(batch, at++, triangle.box, id);
    }
    *count = at;
    return RK_OK;
}

static rk_status key_chunk(const rk_tree *tree, const rk_key_frame *frame, uint32_t chunk,
                           uint64_t *inactive_bits, rk_gathered *out)
{
    uint32_t first = chunk * RK_CHUNK, end = rk_chunk_end(chunk, tree->job->shape.item_count), active = 0;
    memset(inactive_bits + first / 64, 0, 8 * rk_inactive_word_count(end - first));
    const rk_mesh_view *mesh = tree->meshes.meshes;
    key_batch batch = {0};
    for (uint32_t id = first; id < end;) {
        mesh = rk_mesh_of(&tree->meshes, id, mesh);
        uint32_t stop = RK_MIN(RK_MIN(end, id + KEY_BATCH), mesh->first_id + mesh->count), count = 0;
        RK_TRY(is_common(mesh)
                   ? check_into_batch(tree, mesh, id, stop, &batch, &count, inactive_bits, true)
                   : check_into_batch(tree, mesh, id, stop, &batch, &count, inactive_bits, false));
        write_entries(tree->entries[0] + first + active, frame, &batch, count);
        active += count;
        id = stop;
    }
    *out = (rk_gathered){rk_empty_box(), active, active};
    return RK_OK;
}

/* Goes on for as long as they are of one mesh. Returns where it stopped. */
RK_INLINE uint32_t fetch_into_batch(key_batch *batch, const rk_mesh_view *source, const uint64_t *entries,
                                    uint32_t first, uint32_t count, bool common)
{
    const rk_mesh_view mesh = copy_mesh(source, common);
    uint32_t i = first;
    for (; i < count && rk_mesh_has(&mesh, (uint32_t)entries[i]); i++) {
        uint32_t id = (uint32_t)entries[i];
        float4 corners[3];
        RK_UNROLLED_FOR (uint32_t corner = 0; corner < 3; corner++)
            corners[corner] = load_vertex(&mesh, rk_mesh_index(&mesh, id - mesh.first_id, corner));
        add_to_batch(batch, i, bound_corners(corners), id);
    }
    return i;
}

static void rekey(const rk_tree *tree, const rk_key_frame *frame, uint64_t *entries, uint32_t count)
{
    key_batch batch = {0};
    const rk_mesh_view *mesh = tree->meshes.meshes;
    for (uint32_t first = 0; first < count; first += KEY_BATCH) {
        uint32_t some = RK_MIN(count - first, KEY_BATCH);
        for (uint32_t i = 0; i < some;) {
            mesh = rk_mesh_of(&tree->meshes, (uint32_t)entries[first + i], mesh);
            i = is_common(mesh) ? fetch_into_batch(&batch, mesh, entries + first, i, some, true)
                                : fetch_into_batch(&batch, mesh, entries + first, i, some, false);
        }
        write_entries(entries + first, frame, &batch, some);
    }
}
