/* A ray in each lane: the vector forms of format/ray.h, rk_make_shear and rk_ray_into_instance. */

RK_INLINE vf vf_select(vm m, vf yes, vf no)
{
    return (vf)vi_select(m, (vi)yes, (vi)no);
}

RK_INLINE vf largest_magnitude(const vf v[3])
{
    /* As integers, so that a NaN wins. */
    return (vf)vi_max((vi)vf_abs(v[0]), vi_max((vi)vf_abs(v[1]), (vi)vf_abs(v[2])));
}

RK_INLINE vf cell_sizes(vi cells, int axis)
{
    return (vf)((vu)cells << (21 - 10 * axis) & 0x7FE00000);
}

/* Reads 8 words from `offset` in each lane's record, as a vector for each word. 16 loads and a transposition
 * cost far less than 8 gathers. */
RK_INLINE void load_fields(vf fields[8], const void *const records[LANES], size_t offset)
{
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        fields[i] = load_rows(rk_bytes_at(records[i], offset), rk_bytes_at(records[(i + 8) % LANES], offset));
    transpose_rows(fields);
}

RK_INLINE void store_fields(void *const records[LANES], size_t offset, const vf fields[8])
{
    vf rows[8];
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        rows[i] = fields[i];
    transpose_rows(rows);
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        store_rows((char *)records[i] + offset, (char *)records[(i + 8) % LANES] + offset, rows[i]);
}

typedef struct {
    vf origin[3], tmin, direction[3], limit;
} ray_lanes;

RK_INLINE ray_lanes rays_from_fields(const vf f[8])
{
    return (ray_lanes){{f[0], f[1], f[2]}, f[3], {f[4], f[5], f[6]}, f[7]};
}

/* Loads rk_rays. Returns the lanes whose range is valid. */
RK_INLINE vm load_rays(ray_lanes *rays, const void *const records[LANES])
{
    vf fields[8];
    load_fields(fields, records, 0);
    *rays = rays_from_fields(fields);
    vm valid = vf_at_most(vf_all(0), rays->tmin) & vf_at_most(rays->tmin, rays->limit);
    rays->tmin = vf_abs(rays->tmin);
    rays->limit = (vf)vi_max((vi)vf_abs(rays->limit) - 1, vi_all(0));
    return valid;
}

/* These also have a finite origin and direction. */
RK_INLINE vm ordinary_lanes(const ray_lanes *rays, vf structure_reach)
{
    vf reach = largest_magnitude(rays->origin) + structure_reach + 1;
    vf longest = largest_magnitude(rays->direction);
    return vf_at_most(reach, vf_all(RK_ORDINARY_REACH)) & vf_at_most(reach, longest * RK_ORDINARY_DISTANCE) &
           vf_at_most(longest, vf_all(RK_ORDINARY_DIRECTION));
}

/* For box tests. It keeps the direction's sign, that of a zero too. */
RK_INLINE vf reciprocal(vf direction)
{
    vf raised = vf_max(vf_abs(direction), vf_all(RK_LEAST_DIRECTION));
    return 1 / (vf)((vi)raised | ((vi)direction & INT32_MIN));
}

typedef struct {
    vf origin[3], x, y, z;
    vi axes; /* a byte for each of rk_shear's three */
} shear_lanes;

RK_INLINE shear_lanes make_shears(const ray_lanes *rays)
{
    const vf *d = rays->direction, *o = rays->origin;
    vi longest = (vi)largest_magnitude(d);
    vm is_x = vi_equal((vi)vf_abs(d[0]), longest), is_y = vi_equal((vi)vf_abs(d[1]), longest);
    shear_lanes shear;
    vf turned[3];
    RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
        shear.origin[k] = vf_select(is_x, o[(k + 1) % 3], vf_select(is_y, o[(k + 2) % 3], o[k]));
        turned[k] = vf_select(is_x, d[(k + 1) % 3], vf_select(is_y, d[(k + 2) % 3], d[k]));
    }
    shear.x = turned[0] / turned[2];
    shear.y = turned[1] / turned[2];
    shear.z = turned[2];
    shear.axes = vi_select(is_x, vi_all(0x000201), vi_select(is_y, vi_all(0x010002), vi_all(0x020100)));
    return shear;
}

/* `record` has the first 12 words of an rk_instance_record. */
RK_INLINE ray_lanes rays_into_instances(const ray_lanes *rays, const vf record[12])
{
    ray_lanes moved = *rays;
    const vf *d = rays->direction;
    vf o[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        o[a] = rays->origin[a] - record[9 + a];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        const vf *row = record + 3 * a;
        moved.origin[a] = vf_fma(row[0], o[0], vf_fma(row[1], o[1], row[2] * o[2]));
        moved.direction[a] = vf_fma(row[0], d[0], vf_fma(row[1], d[1], row[2] * d[2]));
    }
    return moved;
}
