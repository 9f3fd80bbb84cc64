/* Bounds on one point's distance from the 8 boxes of a node and the 16 triangles of a leaf, zoomed as in
 * format/point_view.h. */

RK_INLINE vf dot_lanes(const vf a[3], const vf b[3])
{
    return vf_madd(a[0], b[0], vf_madd(a[1], b[1], a[2] * b[2]));
}

RK_INLINE uint32_t leaves_among(vi refs)
{
    return vm_bits(vf_sign((vf)((vu)refs << 31)));
}

/* Of 16 lanes in two rows of 8, the second row where the first was. */
RK_INLINE vf second_row(const vf rows[PARTS])
{
    return PARTS == 2 ? rows[PARTS - 1] : look_up(rows, LANE_NUMBERS ^ 8);
}

/* A grid's planes on one axis, less the point. */
RK_INLINE vf planes_from(const rk_box_grid *grid, int axis, plane_order order, int part, float point)
{
    return vf_madd(grid_planes(grid, axis, order, part), cell_sizes(vi_all((int32_t)grid->cells), axis),
                   grid->origin[axis] - vf_all(point));
}

/* How far a point lies below each box's low plane, and then above its high plane, times `weight`. */
RK_INLINE vf outside_planes(const rk_box_grid *grid, int axis, int part, float point, float weight)
{
    return planes_from(grid, axis, order_planes(axis, false), part, point) *
           (weight * entry_or_exit(part, 1, -1));
}

/* In the first 8 lanes. */
RK_INLINE vf squared_box_distances(const rk_point_view *view, const rk_box_grid *grid)
{
    vf sums[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf gap[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            gap[a] = vf_max(outside_planes(grid, a, part, view->centre[a], view->weight[a]), vf_all(0));
        sums[part] = dot_lanes(gap, gap);
    }
    return sums[0] + second_row(sums);
}

/* A leaf's vertices in the world, less the point. */
RK_INLINE leaf_vertices vertices_in_view(const rk_point_view *view, const rk_leaf *leaf)
{
    leaf_vertices stored, seen;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        load_relative_row(stored.row[a], leaf, a, view->centre[a]);
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        const vf vertex[3] = {stored.row[0][part], stored.row[1][part], stored.row[2][part]};
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            const vf row[3] = {vf_all(view->matrix[a][0]), vf_all(view->matrix[a][1]),
                               vf_all(view->matrix[a][2])};
            seen.row[a][part] = dot_lanes(row, vertex);
        }
    }
    return seen;
}

/* Whether all of a leaf lies behind a plane that faces the point from `limit` away, in the direction of its
 * first vertex. From afar this is a far closer bound than its box. */
RK_INLINE bool lies_beyond(const rk_leaf *leaf, const leaf_vertices *seen, float tolerance, float limit)
{
    vf towards[3], heights[PARTS];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        towards[a] = vf_all(seen->row[a][0][0]);
    vf length = vf_sqrt(dot_lanes(towards, towards) + FLT_MIN);
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        const vf vertex[3] = {seen->row[0][part], seen->row[1][part], seen->row[2][part]};
        vf size = vf_abs(vertex[0]) + vf_abs(vertex[1]) + vf_abs(vertex[2]);
        heights[part] = dot_lanes(towards, vertex) - length * vf_madd(size, vf_all(tolerance), vf_all(limit));
    }
    uint32_t beyond = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        vf lowest = vf_min(look_up(heights, words),
                           vf_min(look_up(heights, words >> 4), look_up(heights, words >> 8)));
        beyond |= vm_bits(vf_below(vf_all(0), lowest)) << LANES * part;
    }
    return !(~beyond & low_bits(leaf->count));
}

RK_INLINE vf squared_edge_distance(const vf start[3], const vf edge[3], vf squared_length)
{
    vf back = vf_max(vf_min(dot_lanes(start, edge) / (squared_length + FLT_MIN), vf_all(0)), vf_all(-1));
    vf foot[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        foot[a] = vf_madd(-back, edge[a], start[a]);
    return dot_lanes(foot, foot);
}

/* The true distance is within 2^-19 of `size` of the estimate, or within RK_LEAST_SLACK. */
typedef struct {
    vf distance, size;
} distance_lanes;

/* The plane counts only where the point lies over the face by more than rounding, which along a sliver would
 * reach far past its tip. Closer to the rim, an edge is as near. */
RK_INLINE distance_lanes estimate_distances(const vf corner[3][3])
{
    vf edge[3][3], length[3], normal[3];
    vf rim = vf_all(INFINITY);
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            edge[c][a] = corner[(c + 1) % 3][a] - corner[c][a];
        length[c] = dot_lanes(edge[c], edge[c]);
        rim = vf_min(rim, squared_edge_distance(corner[c], edge[c], length[c]));
    }
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        normal[a] = difference_of_products(edge[0][(a + 1) % 3], edge[1][(a + 2) % 3], edge[0][(a + 2) % 3],
                                           edge[1][(a + 1) % 3]);
    vf area = dot_lanes(normal, normal), per_area = 1 / area;
    vf squared_size = 2 * (rim + vf_max(length[0], vf_max(length[1], length[2])));
    vf margin = squared_size * 0x1p-40f;
    vm over_face = vf_below(vf_all(0x1p-100f), area);
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        vf moment[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            moment[a] = vf_madd(corner[c][(a + 1) % 3], edge[c][(a + 2) % 3],
                                -corner[c][(a + 2) % 3] * edge[c][(a + 1) % 3]);
        vf inwards = dot_lanes(moment, normal);
        over_face &= vf_below(margin * length[c], inwards * per_area * vf_abs(inwards));
    }
    vf height = dot_lanes(normal, corner[0]);
    return (distance_lanes){vf_sqrt(vf_select(over_face, height * per_area * height, rim)),
                            vf_sqrt(squared_size)};
}

/* Gives the least and the most that each triangle's distance may be, apart from the view's slack. Lanes past
 * the last triangle get infinity for both. */
RK_INLINE void bound_triangles(const rk_leaf *leaf, const leaf_vertices *seen, float tolerance,
                               vf least[PARTS], vf most[PARTS])
{
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        vf corner[3][3];
        RK_UNROLLED_FOR (int c = 0; c < 3; c++)
            RK_UNROLLED_FOR (int a = 0; a < 3; a++)
                corner[c][a] = look_up(seen->row[a], words >> 4 * c);
        distance_lanes estimate = estimate_distances(corner);
        vm live = triangles_present(leaf, part);
        vf error = estimate.size * tolerance;
        least[part] = vf_select(live, estimate.distance - error, vf_all(INFINITY));
        most[part] = vf_select(live, estimate.distance + error, vf_all(INFINITY));
    }
}
