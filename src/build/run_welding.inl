/* Finding the vertices that a run of triangles share, so that a leaf can start anywhere in it. */

enum { LONGEST_RUN = 64, VERTEX_SLOT_BITS = 12, LEAF_CORNERS = 3 * RK_LEAF_TRIANGLES };

/* The corners of the triangles of some entries. */
typedef struct {
    _Alignas(32) float4 positions[3 * LONGEST_RUN + 64];
    int4 sources[3 * LONGEST_RUN]; /* if wanted: an index, and its mesh's first id */
} corner_batch;

/* Goes on for as long as they are of one mesh. Returns where it stopped. */
RK_INLINE uint32_t fetch_from_mesh(corner_batch *corners, const rk_mesh_view *source, const uint64_t *entries,
                                   uint32_t first, uint32_t count, bool common, bool with_sources)
{
    const rk_mesh_view mesh = copy_mesh(source, common);
    size_t i = first;
    for (; i < count && rk_mesh_has(&mesh, (uint32_t)entries[i]); i++) {
        uint32_t primitive = (uint32_t)entries[i] - mesh.first_id;
        RK_UNROLLED_FOR (uint32_t corner = 0; corner < 3; corner++) {
            uint32_t index = rk_mesh_index(&mesh, primitive, corner);
            corners->positions[3 * i + corner] = load_vertex(&mesh, index);
            if (with_sources)
                corners->sources[3 * i + corner] = (int4){(int32_t)index, (int32_t)mesh.first_id};
        }
    }
    return (uint32_t)i;
}

static void fetch_entries(corner_batch *corners, const rk_tree *tree, const uint64_t *entries, uint32_t count,
                          bool with_sources)
{
    const rk_mesh_view *mesh = tree->meshes.meshes;
    for (uint32_t i = 0; i < count;) {
        mesh = rk_mesh_of(&tree->meshes, (uint32_t)entries[i], mesh);
        i = is_common(mesh) && !with_sources
                ? fetch_from_mesh(corners, mesh, entries, i, count, true, false)
                : fetch_from_mesh(corners, mesh, entries, i, count, false, with_sources);
    }
}

/* Prefetches the vertices of some entries, and the indices of those a run further on. Most are of the same
 * mesh as the first, and the others are passed over. */
RK_INLINE void prefetch_entries(const rk_tree *tree, const uint64_t *entries, uint32_t count,
                                uint32_t available)
{
    const rk_mesh_view mesh = *rk_mesh_of(&tree->meshes, (uint32_t)entries[0], tree->meshes.meshes);
    uintptr_t step = 3 * (uintptr_t)(mesh.indices ? mesh.index_size : mesh.stride);
    uintptr_t start = (uintptr_t)(mesh.indices ? mesh.indices : mesh.vertices) - mesh.first_id * step;
    for (uint32_t i = LONGEST_RUN; i < RK_MIN(LONGEST_RUN + count, available); i++)
        __builtin_prefetch((const void *)(start + (uint32_t)entries[i] * step));
    for (uint32_t i = 0; mesh.index_size == 4 && i < RK_MIN(count, available); i++) {
        uint32_t primitive = RK_MIN((uint32_t)entries[i] - mesh.first_id, mesh.count - 1);
        __builtin_prefetch((const void *)((uintptr_t)mesh.vertices +
                                          (uintptr_t)rk_mesh_index(&mesh, primitive, i % 2) * mesh.stride));
    }
}

/* It starts as zeros. What older runs leave in it changes no result. */
typedef struct {
    corner_batch corners;
    uint8_t latest[1 << VERTEX_SLOT_BITS];    /* the last corner with each hash */
    uint8_t previous[3 * LONGEST_RUN + 64];   /* what that was when each corner came */
    uint8_t differs[3 * LONGEST_RUN / 8 + 8]; /* a bit for each corner: its previous one has another vertex */
} run_welder;

/* Where hashes collide, a leaf may hold a vertex twice. */
RK_INLINE void weld_run(run_welder *w, const rk_tree *tree, const uint64_t *entries, uint32_t count)
{
    fetch_entries(&w->corners, tree, entries, count, tree->updatable);
    const float4 *keys = tree->updatable ? (float4 *)w->corners.sources : w->corners.positions;
    _Alignas(32) uint32_t slots[3 * LONGEST_RUN];
    for (uint32_t corner = 0; corner < 3 * count; corner += 8)
        *(uint8 *)(slots + corner) = hash_points(keys + corner) >> (32 - VERTEX_SLOT_BITS);
    for (size_t first = 0; first < 3 * count; first += 8) {
        float4 found[8];
        RK_UNROLLED_FOR (size_t i = 0; i < 8; i++) {
            size_t slot = slots[first + i], last = w->previous[first + i] = w->latest[slot];
            w->latest[slot] = (uint8_t)(first + i);
            found[i] = keys[last];
        }
        w->differs[first / 8] = (uint8_t)points_that_differ(found, keys + first);
    }
}

RK_INLINE uint64_t differing_corners(const run_welder *w, uint32_t start)
{
    uint64_t bits;
    memcpy(&bits, w->differs + start / 8, sizeof bits);
    return bits >> start % 8;
}

/* Corners count from the leaf's first. */
typedef struct {
    uint64_t fresh;     /* a bit for each corner that is the first to use its vertex */
    uint8_t firsts[64]; /* those corners */
} leaf_vertices;

/* Numbers the vertices of the triangles from corner `start` on, and returns how many of those fit in a leaf.
 * It may go past the end of the run. */
#ifdef __AVX512VBMI2__
RK_INLINE uint32_t number_corners(const run_welder *w, uint32_t start, leaf_vertices *vertices,
                                  uint32_t words[RK_LEAF_TRIANGLES])
{
    typedef uint32_t uint16 __attribute__((vector_size(64)));
    const uint16 triangles = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const __m512i corners = (__m512i)(triangles * 0x04040404 + 0x03020100);
    __m512i first = _mm512_sub_epi8(_mm512_loadu_si512(w->previous + start), _mm512_set1_epi8((char)start));
    uint64_t fresh = vertices->fresh = _mm512_cmpge_epu8_mask(first, corners) | differing_corners(w, start);
    first = _mm512_mask_mov_epi8(first, fresh, corners);
    RK_UNROLLED_FOR (int reach = 1; reach < LEAF_CORNERS; reach *= 2)
        first = _mm512_permutexvar_epi8(first, first);
    first = _mm512_permutexvar_epi8((__m512i)(triangles * 0x030303 + 0x020100), first);
    uint16 numbers = (uint16)_mm512_permutexvar_epi8(first, _mm512_maskz_expand_epi8(fresh, corners));
    _mm512_storeu_si512(words, (__m512i)((numbers & 0xF) | (numbers >> 4 & 0xF0) | (numbers >> 8 & 0xF00)));
    _mm512_storeu_si512(vertices->firsts, _mm512_maskz_compress_epi8(fresh, corners));
    return (uint32_t)_tzcnt_u64(_pdep_u64(1 << RK_LEAF_VERTICES, fresh) | UINT64_C(1) << LEAF_CORNERS) / 3;
}
#else
RK_INLINE uint32_t number_corners(const run_welder *w, uint32_t start, leaf_vertices *vertices,
                                  uint32_t words[RK_LEAF_TRIANGLES])
{
    uint8_t numbers[LEAF_CORNERS];
    uint32_t vertex_count = 0, count = 0;
    uint64_t fresh = 0, differing = differing_corners(w, start);
    memset(vertices->firsts, 0, RK_LEAF_VERTICES);
    for (; count < RK_LEAF_TRIANGLES; count++) {
        uint32_t word = 0;
        RK_UNROLLED_FOR (uint32_t i = 0; i < 3; i++) {
            uint32_t corner = 3 * count + i, previous = (uint8_t)(w->previous[start + corner] - start);
            previous |= -(uint32_t)(differing >> corner & 1);
            numbers[corner] = (uint8_t)vertex_count;
            numbers[corner] = numbers[RK_MIN(previous, corner)];
            word |= (uint32_t)numbers[corner] << 4 * i;
            vertices->firsts[vertex_count] = (uint8_t)corner;
            vertex_count += previous >= corner;
            fresh |= (uint64_t)(previous >= corner) << corner;
        }
        if (vertex_count > RK_LEAF_VERTICES)
            break;
        words[count] = word;
    }
    vertices->fresh = fresh;
    return count;
}
#endif
