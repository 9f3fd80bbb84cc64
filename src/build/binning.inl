/* Splitting a large set of pieces by the surface area heuristic, over bins of a sample of their centres
 * (Wald, "On fast construction of SAH-based bounding volume hierarchies", 2007). */

enum { BINS = 16, LARGE_SET = 256 };

typedef struct {
    vector_box box[3][BINS];
    int32_t count[3][BINS];
} bin_set;

/* The distance between the pieces that are sampled. It is odd, since meshes repeat in twos and fours. */
RK_INLINE uint32_t sample_step(uint32_t count, uint32_t samples)
{
    return count / samples | 1;
}

static vector_box bound_pieces(const rk_piece *pieces, uint32_t count, uint32_t step)
{
    vector_box all = empty_box();
    for (uint32_t i = 0; i < count; i += step)
        all = max8(all, load_box(&pieces[i]));
    return all;
}

static rk_box find_bounds(const rk_piece *pieces, uint32_t count)
{
    vector_box all = bound_pieces(pieces, count, 1);
    return rk_record_box(&all);
}

RK_INLINE vector_box bound_centres(const rk_piece *pieces, uint32_t count, uint32_t step)
{
    vector_box centres = empty_box();
    for (uint32_t i = 0; i < count; i += step) {
        vector_box box = load_box(&pieces[i]);
        centres = max8(centres, box - SHUFFLE(box, box, 4, 5, 6, 7, 0, 1, 2, 3));
    }
    return centres;
}

RK_INLINE void clear_bins(bin_set *bins)
{
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        RK_UNROLLED_FOR (int bin = 0; bin < BINS; bin++)
            bins->box[axis][bin] = empty_box();
        *(int8 *)bins->count[axis] = *(int8 *)(bins->count[axis] + 8) = splat_int(0);
    }
}

RK_INLINE void add_to_bins(bin_set *bins, const rk_piece *piece, float4 start, float4 scale)
{
    vector_box box = load_box(piece);
    int4 bin = __builtin_convertvector((box_centre(box) - start) * scale, int4);
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        uint32_t at = (uint32_t)bin[axis];
        bins->box[axis][at] = max8(bins->box[axis][at], box);
        bins->count[axis][at]++;
    }
}

/* Returns the number of samples. */
RK_INLINE uint32_t fill_bins(bin_set *bins, const rk_piece *pieces, uint32_t count, uint32_t step,
                             float4 start, float4 scale)
{
    clear_bins(bins);
    /* Neighbours share bins, so taking two runs at once halves the waiting on them. */
    uint32_t samples = (count - 1) / step + 1, half = samples / 2 * step;
    for (uint32_t i = 0; i < half; i += step) {
        add_to_bins(bins, &pieces[i], start, scale);
        add_to_bins(bins, &pieces[half + i], start, scale);
    }
    if (samples % 2)
        add_to_bins(bins, &pieces[2 * half], start, scale);
    return samples;
}

RK_INLINE int8 running_sums(int8 v)
{
    const int8 zero = {0};
    v += SHUFFLE(v, zero, 8, 0, 1, 2, 8, 4, 5, 6);
    v += SHUFFLE(v, zero, 8, 8, 0, 1, 8, 8, 4, 5);
    return v + SHUFFLE(v, zero, 8, 8, 8, 8, 3, 3, 3, 3);
}

/* A ray's work in a large set grows far more slowly than its count. A small set is split more evenly, which
 * leaves fewer leaves part empty. */
RK_INLINE float8 weigh(int8 counts, bool large)
{
    return large ? sqrt8(to_floats(counts)) : to_floats(counts);
}

/* The bits of each lane's least cost, with the axis and the last bin on the left in the low 6. */
RK_INLINE int8 price_planes(const bin_set *bins, int32_t axis, int32_t samples, bool large)
{
    float4 left_extents[BINS], right_extents[BINS];
    vector_box left = empty_box(), right = empty_box();
    RK_UNROLLED_FOR (int bin = 0; bin < BINS; bin++) {
        left = max8(left, bins->box[axis][bin]);
        left_extents[bin] = box_extent(left);
        right_extents[BINS - 1 - bin] = box_extent(right);
        right = max8(right, bins->box[axis][BINS - 1 - bin]);
    }
    int8 best = splat_int(INT32_MAX);
    int32_t before = 0;
    RK_UNROLLED_FOR (int first = 0; first < BINS; first += 8) {
        int8 on_left = running_sums(*(const int8 *)&bins->count[axis][first]) + before;
        int8 on_right = samples - on_left;
        before = on_left[7];
        float8 cost = half_areas(left_extents + first) * weigh(on_left, large) +
                      half_areas(right_extents + first) * weigh(on_right, large);
        int8 lopsided = (min_int(on_left, on_right) - 1) >> 31;
        best =
            min_int(best, (((int8)cost & ~63) | (LANE_NUMBERS + first + BINS * axis) | lopsided) & INT32_MAX);
    }
    return best;
}

static bool find_plane(const rk_tree *tree, const rk_piece *pieces, uint32_t count, rk_plane *plane)
{
    static const uint32_t wanted[] = {
        [RK_QUALITY_FAST] = 64, [RK_QUALITY_DEFAULT] = 256, [RK_QUALITY_BEST] = 16384};
    uint32_t step = sample_step(count, wanted[tree->quality]);
    vector_box centres = bound_centres(pieces, count, step);
    float4 start = -low_half(centres);
    float4 scale = (BINS - 0.01f) / max4(box_extent(centres), low_half(splat(0x1p-100f)));
    if (tree->quality == RK_QUALITY_FAST && count <= LARGE_SET) {
        uint32_t axis = widest_axis(box_extent(centres));
        *plane = (rk_plane){axis, start[axis], scale[axis], BINS / 2.0f};
        return box_extent(centres)[axis] > 0x1p-100f;
    }
    bin_set bins;
    int32_t samples = (int32_t)fill_bins(&bins, pieces, count, step, start, scale);
    int8 prices = splat_int(INT32_MAX);
    for (int32_t axis = 0; axis < 3; axis++)
        prices = min_int(prices, price_planes(&bins, axis, samples, count > LARGE_SET));
    uint32_t best = (uint32_t)least_lane(prices), axis = best / BINS % 4;
    if (best >= rk_float_bits(INFINITY))
        return false;
    *plane = (rk_plane){axis, start[axis], scale[axis], (float)(best % BINS + 1)};
    return true;
}

static uint32_t partition(rk_piece *pieces, uint32_t count, const rk_plane *plane)
{
    const rk_plane by = *plane;
    rk_piece *boundary = pieces;
    for (rk_piece *piece = pieces; piece < pieces + count; piece++) {
        bool left = (piece->max[by.axis] - piece->negated_min[by.axis] - by.start) * by.scale < by.bin;
        int8 moving = *(int8 *)piece;
        *(int8 *)piece = *(int8 *)boundary;
        *(int8 *)boundary = moving;
        boundary += left;
    }
    return (uint32_t)(boundary - pieces);
}
