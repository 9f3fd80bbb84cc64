/* The vector form of format/triangle.h, for ordinary rays, and one ray against a whole leaf. */

typedef struct {
    vf t, weight1, weight2, sum;
    vm hit;    /* with tmin < t <= limit */
    vm unsure; /* the scalar test must decide */
} crossing_lanes;

RK_INLINE vf difference_of_products(vf a, vf b, vf c, vf d)
{
    vf cd = c * d;
    return vf_fms(a, b, cd) - vf_fms(c, d, cd);
}

/* A ray and a triangle in each lane. */
typedef struct {
    vf weight[3];
    vf clearance; /* inside, the least magnitude of the weights; outside, negative */
} edge_lanes;

RK_INLINE edge_lanes test_edges(const vf x[3], const vf y[3])
{
    vf w0 = difference_of_products(x[1], y[2], y[1], x[2]);
    vf w1 = difference_of_products(x[2], y[0], y[2], x[0]);
    vf w2 = difference_of_products(x[0], y[1], y[0], x[1]);
    return (edge_lanes){{w0, w1, w2}, vf_max(vf_min(w0, vf_min(w1, w2)), -vf_max(w0, vf_max(w1, w2)))};
}

RK_INLINE crossing_lanes test_depths(vm live, const edge_lanes *edges, const vf z[3], vf direction_z, vf tmin,
                                     vf limit)
{
    const vf *w = edges->weight;
    crossing_lanes out = {.weight1 = w[1], .weight2 = w[2], .sum = w[0] + w[1] + w[2]};
    out.t = vf_fma(w[0], z[0], vf_fma(w[1], z[1], w[2] * z[2])) / (out.sum * direction_z);
    vm inside = vf_below_where(live, vf_all(RK_TINY_EDGE), edges->clearance);
    out.hit = vf_at_most_where(vf_below_where(inside, tmin, out.t), out.t, limit);
    out.unsure = vf_at_most_where(live, vf_abs(edges->clearance), vf_all(RK_TINY_EDGE));
    return out;
}

/* A leaf's vertices, by axis. */
typedef struct {
    vf row[3][PARTS];
} leaf_vertices;

/* One coordinate of every vertex. Lanes past the last hold junk. */
RK_INLINE void leaf_row(const rk_leaf *leaf, uint32_t axis, vf row[PARTS])
{
    vu fields[PARTS];
    unpack_fields(rk_bytes_at(leaf, leaf->row_at[axis]), leaf->width[axis], fields);
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        row[part] = (vf)(fields[part] + leaf->base[axis]);
}

RK_INLINE void load_relative_row(vf row[PARTS], const rk_leaf *leaf, uint32_t axis, float origin)
{
    leaf_row(leaf, axis, row);
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        row[part] -= origin;
}

RK_INLINE vm triangles_present(const rk_leaf *leaf, int part)
{
    return PARTS > 1 ? vi_at_most(LANE_NUMBERS + 1 + LANES * part, vi_all(leaf->count))
                     : vm_from_bits(low_bits(leaf->count));
}

/* The first half of one ray's test of a leaf, whose rows are relative to its origin and in rk_shear's order.
 * It shears each vertex once and tests all triangles at once. Returns those that the ray's line may meet. */
RK_INLINE uint32_t test_leaf_edges(const rk_leaf *leaf, const vf row_x[PARTS], const vf row_y[PARTS],
                                   const vf row_z[PARTS], float shear_x, float shear_y,
                                   edge_lanes edges[PARTS])
{
    vf sheared_x[PARTS], sheared_y[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        sheared_x[part] = vf_fnma(row_z[part], vf_all(shear_x), row_x[part]);
        sheared_y[part] = vf_fnma(row_z[part], vf_all(shear_y), row_y[part]);
    }
    uint32_t met = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        vf x[3], y[3];
        RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
            x[c] = look_up(sheared_x, words >> 4 * c);
            y[c] = look_up(sheared_y, words >> 4 * c);
        }
        edges[part] = test_edges(x, y);
        met |= vm_bits(vf_at_most_where(triangles_present(leaf, part), vf_all(-RK_TINY_EDGE),
                                        edges[part].clearance))
               << LANES * part;
    }
    return met;
}

/* The second half, for one part of the triangles. Returns those that are hit or unsure. */
RK_INLINE uint32_t test_leaf_depths(const rk_leaf *leaf, int part, const edge_lanes *edges,
                                    const vf row_z[PARTS], float direction_z, float tmin, float limit,
                                    rk_leaf_hits *hits)
{
    vi words = leaf_words(leaf, part);
    vf z[3] = {look_up(row_z, words), look_up(row_z, words >> 4), look_up(row_z, words >> 8)};
    crossing_lanes c = test_depths(triangles_present(leaf, part), edges, z, vf_all(direction_z), vf_all(tmin),
                                   vf_all(limit));
    vi other = vi_select(c.unsure, vi_all(RK_T_UNSURE), vi_all((int32_t)RK_T_MISS));
    vi_store(hits->t + LANES * part, vi_select(c.hit, (vi)c.t, other));
    vi_store(hits->weight1 + LANES * part, (vi)c.weight1);
    vi_store(hits->weight2 + LANES * part, (vi)c.weight2);
    vi_store(hits->sum + LANES * part, (vi)c.sum);
    return vm_bits(c.hit | c.unsure) << LANES * part;
}

/* Both halves, with no branch between them. */
RK_INLINE uint32_t test_leaf(const rk_leaf *leaf, const leaf_vertices *relative, const rk_shear *shear,
                             float tmin, float limit, rk_leaf_hits *hits)
{
    edge_lanes edges[PARTS];
    test_leaf_edges(leaf, relative->row[0], relative->row[1], relative->row[2], shear->x, shear->y, edges);
    uint32_t found = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        found |= test_leaf_depths(leaf, part, &edges[part], relative->row[2], shear->z, tmin, limit, hits);
    return found;
}

/* For a ray that is not ordinary. */
RK_INLINE uint32_t leave_leaf_unsure(const rk_leaf *leaf, rk_leaf_hits *hits)
{
    for (uint32_t i = 0; i < RK_LEAF_TRIANGLES; i++)
        hits->t[i] = i < leaf->count ? RK_T_UNSURE : RK_T_MISS;
    return low_bits(leaf->count);
}

RK_INLINE uint32_t triangles_at(const rk_leaf_hits *hits, uint32_t t)
{
    uint32_t triangles = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        triangles |= vm_bits(vi_equal(vi_load(hits->t + LANES * part), vi_all((int32_t)t))) << LANES * part;
    return triangles;
}

/* The usual outcome of a leaf with hits: one triangle is nearer than the rest and than the limit. */
RK_INLINE bool has_clear_winner(const rk_leaf_hits *hits, float limit, uint32_t *triangle)
{
    uint32_t t = least_word(hits->t), triangles = triangles_at(hits, t);
    *triangle = lowest_bit(triangles);
    return (t - 1 < rk_float_bits(limit) - 1) & !(triangles & (triangles - 1));
}

/* Returns its t. */
RK_INLINE float keep_winner(rk_raw_hit *kept, const rk_leaf *leaf, const rk_leaf_hits *hits,
                            uint32_t triangle, uint32_t kept_ref, uint32_t instance)
{
    float t = rk_bits_float(hits->t[triangle]), sum = hits->sum[triangle];
    *kept = (rk_raw_hit){t,
                         hits->weight1[triangle] / sum,
                         hits->weight2[triangle] / sum,
                         rk_leaf_id(leaf, triangle),
                         kept_ref,
                         instance};
    return t;
}

/* Takes the crossings of `pending` one at a time, about nearest first, as long as any lies in range. */
RK_INLINE bool next_crossing(const rk_leaf *leaf, const rk_leaf_hits *hits, uint32_t *pending,
                             const rk_shear *shear, float tmin, float limit, uint32_t *triangle,
                             rk_crossing *crossing)
{
    while (*pending) {
        uint32_t i = lowest_bit(*pending);
        for (uint32_t rest = *pending & (*pending - 1); rest; rest &= rest - 1)
            i = hits->t[lowest_bit(rest)] < hits->t[i] ? lowest_bit(rest) : i;
        *pending ^= 1u << i;
        if (hits->t[i] == RK_T_UNSURE) {
            rk_triangle corners = rk_leaf_triangle(leaf, i);
            *crossing = rk_test_triangle(shear, &corners);
        } else {
            *crossing = (rk_crossing){rk_bits_float(hits->t[i]), hits->weight1[i] / hits->sum[i],
                                      hits->weight2[i] / hits->sum[i], hits->sum[i] * shear->z < 0};
        }
        *triangle = i;
        if (crossing->t > tmin && crossing->t <= limit)
            return true;
    }
    return false;
}

/* The procedural boxes of a leaf that a ray may pass through. */
RK_SHARED_COLD uint32_t test_leaf_boxes(const rk_accel *blas, const rk_leaf *leaf, const rk_ray *ray,
                                        float limit)
{
    if (!rk_ray_is_ordinary(ray->origin, ray->direction, blas->reach))
        return low_bits(leaf->count);
    leaf_vertices vertices;
    RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++)
        load_relative_row(vertices.row[a], leaf, a, ray->origin[a]);
    uint32_t entered = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        vf entry = vf_all(ray->tmin), exit = vf_all(limit);
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            vf slope = reciprocal(vf_all(ray->direction[a]));
            vf low = (look_up(vertices.row[a], words) - RK_LEAST_PAD) * slope;
            vf high = (look_up(vertices.row[a], words >> 4) + RK_LEAST_PAD) * slope;
            entry = vf_max(entry, vf_min(low, high));
            exit = vf_min(exit, vf_max(low, high));
        }
        entered |= vm_bits(vf_at_most(entry, exit * RK_STRETCH)) << LANES * part;
    }
    return entered & low_bits(leaf->count);
}
