/* One line of a star (format/star.h), and the list in which its crossings wait to be tallied together. */

enum { CROSSING_ROOM = 48 };

/* A face is twice a triangle's id, plus 1 if the line meets its front, plus its leaf's RK_LEAF_HAS_SPLITS. A
 * split triangle may be listed more than once. */
typedef struct {
    _Alignas(vi) float t[CROSSING_ROOM + RK_LEAF_TRIANGLES];
    uint32_t faces[CROSSING_ROOM + RK_LEAF_TRIANGLES];
    uint32_t listed;
    uint32_t number;      /* in its star */
    uint32_t idle_planes; /* for LINES_ALONG_AXES: those along it that rule out no box */
    const rk_star *star;
    const rk_accel *blas;
    rk_tally *tally;
    rk_shear shear;
    float slope[3]; /* for ORDINARY_LINES */
} star_line;

/* Of the faces from `first` on, those that are listed earlier too. */
RK_INLINE uint32_t repeated_faces(const star_line *line, uint32_t first)
{
    vi faces = vi_load(line->faces + first);
    vm repeated = vm_from_bits(0);
    for (int32_t earlier = 0; earlier + 1 < (int32_t)RK_MIN(line->listed, first + LANES); earlier++)
        repeated |= vi_equal(faces, vi_all((int32_t)line->faces[earlier])) &
                    vi_at_most(vi_all(earlier + 1 - (int32_t)first), LANE_NUMBERS);
    return vm_bits(repeated);
}

/* The vector form of rk_tally_crossing. */
RK_INLINE void tally_listed(const star_line *line)
{
    rk_tally *tally = line->tally;
    uint32_t k = line->number, first = 0;
    vi farness = vi_all(INT32_MAX); /* less 2^31, to compare with signs */
    do {
        vu t = (vu)vi_load(line->t + first), front = (vu)vi_load(line->faces + first) << 31 ^ t;
        vm listed = vi_at_most(LANE_NUMBERS + (int32_t)first + 1, vi_all((int32_t)line->listed));
        vm crossed = listed & ~vi_equal((vi)(t << 1), vi_all(0));
        uint32_t counted = vm_bits(crossed), fronts = vm_bits(vf_sign((vf)front));
        if (counted & vm_bits(vf_sign((vf)vi_load(line->faces + first))))
            counted &= ~repeated_faces(line, first);
        uint32_t behind = counted & vm_bits(vf_sign((vf)t)), ahead = counted ^ behind;
        tally->winding[k] += (int32_t)(count_bits(ahead) - 2 * count_bits(ahead & fronts));
        tally->winding[k + 3] += (int32_t)(count_bits(behind) - 2 * count_bits(behind & fronts));
        farness = vi_select(crossed, vi_min(farness, (vi)(t << 1 | ~front >> 31) ^ INT32_MIN), farness);
    } while ((first += LANES) < line->listed);
    uint32_t words[16];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        vi_store(words + LANES * part, farness ^ INT32_MIN);
    tally->nearest[k] = RK_MAX(tally->nearest[k], ~least_word(words));
}

RK_INLINE uint32_t ray_that_meets(const star_line *line, float t)
{
    return line->number + (t < 0 ? 3 : 0);
}

RK_INLINE void tally_face(const star_line *line, uint32_t face, float t)
{
    if (t != 0)
        rk_tally_crossing(line->tally, ray_that_meets(line, t), t, (face & 1) != (t < 0));
}

/* Leaves in the list only what must be remembered. If that still fills it, it stays full. */
static void make_room(star_line *line)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < line->listed; i++) {
        if (!(line->faces[i] & RK_LEAF_HAS_SPLITS)) {
            tally_face(line, line->faces[i], line->t[i]);
            continue;
        }
        line->t[kept] = line->t[i];
        line->faces[kept++] = line->faces[i];
    }
    line->listed = kept;
}

static bool is_listed(const star_line *line, uint32_t face)
{
    for (uint32_t i = 0; i < line->listed; i++)
        if (line->faces[i] == face)
            return true;
    return false;
}

/* For triangles that the lanes are unsure of, or that find the list full. */
static void count_one_by_one(star_line *line, uint32_t ref, uint32_t triangles)
{
    const rk_leaf *leaf = rk_leaf_at(line->blas, ref);
    for (; triangles; triangles &= triangles - 1) {
        rk_triangle corners = rk_leaf_triangle(leaf, lowest_bit(triangles));
        rk_crossing met = rk_test_triangle(&line->shear, &corners);
        if (!(fabsf(met.t) > 0 && fabsf(met.t) <= FLT_MAX))
            continue;
        uint32_t id = rk_leaf_id(leaf, lowest_bit(triangles));
        uint32_t face = 2 * id + met.front + (leaf->id_base & RK_LEAF_HAS_SPLITS);
        if (line->listed >= CROSSING_ROOM)
            make_room(line);
        if (line->listed < CROSSING_ROOM) {
            line->t[line->listed] = met.t;
            line->faces[line->listed++] = face;
            continue;
        }
        rk_ray ray = rk_star_ray(line->star, ray_that_meets(line, met.t));
        if (!(face & RK_LEAF_HAS_SPLITS) ||
            (!is_listed(line, face) && rk_leaf_owns_crossing(line->blas, ref, id, ray, fabsf(met.t))))
            tally_face(line, face, met.t);
    }
}
