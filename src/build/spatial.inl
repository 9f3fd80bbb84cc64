/* Splitting a set of pieces by a plane that cuts those it crosses (Stich, Friedrich and Dietrich, "Spatial
 * splits in bounding volume hierarchies", 2009). Only boxes are cut: both parts of a piece hold all of its
 * triangles. They go to opposite sides, so no leaf has a triangle twice. */

/* The heuristic overrates cuts, since reinsertion also lifts large triangles out of the way. */
#define CUT_COST_SHARE 0.84f

enum { CUT_SAMPLES = 4096, LONG_PIECE_SLABS = 6 };

typedef struct {
    float4 corners[2][3];
    uint32_t count;
} piece_shape;

/* A filter or an any-hit shader must not meet a triangle twice, so only opaque ones are cut. */
RK_INLINE bool may_cut(const rk_tree *tree, const rk_piece *piece, const rk_mesh_view **mesh)
{
    *mesh = rk_mesh_of(&tree->meshes, piece->id, *mesh);
    return (*mesh)->flags == RK_GEOMETRY_OPAQUE;
}

RK_INLINE void load_shape(piece_shape *shape, const rk_piece *piece, const rk_mesh_view *mesh)
{
    shape->count = 1 + (piece->flags & RK_PIECE_PAIR);
    for (uint32_t i = 0; i < shape->count; i++)
        for (uint32_t corner = 0; corner < 3; corner++)
            shape->corners[i][corner] =
                load_vertex(mesh, rk_mesh_index(mesh, piece->id - mesh->first_id + i, corner));
}

/* A box that holds only what is below `at` on the axis, or above it. */
RK_INLINE vector_box half_space(uint32_t axis, bool above, float at)
{
    int8 lane = splat_int((int32_t)axis + (above ? 0 : 4));
    return (float8)choose(((LANE_NUMBERS ^ lane) - 1) >> 31, (int8)splat(above ? -at : at),
                          (int8)splat(INFINITY));
}

/* Bounds on the parts of a piece's box that its triangles take, on each side of a plane. Either may be
 * inverted. Where an edge crosses, the error is below 2^-21 of its extent plus 2^-24 of the result. */
RK_INLINE void cut_box(const piece_shape *shape, vector_box box, uint32_t axis, float at, vector_box parts[2])
{
    vector_box sides[2] = {empty_box(), empty_box()}, crossings = empty_box();
    for (uint32_t i = 0; i < shape->count; i++)
        RK_UNROLLED_FOR (int corner = 0; corner < 3; corner++) {
            const float4 *from = &shape->corners[i][corner], *to = &shape->corners[i][(corner + 1) % 3];
            float start = ((const float *)from)[axis], end = ((const float *)to)[axis];
            sides[start > at] = max8(sides[start > at], point_box(*from));
            if ((start > at) == (end > at))
                continue;
            float4 edge = *to - *from, point = *from + edge * ((at - start) / (end - start));
            float4 error = max4(edge, -edge) * 0x1p-21f + max4(point, -point) * 0x1p-22f;
            crossings = max8(crossings, point_box(point) + join_halves(error, error));
        }
    for (int side = 0; side < 2; side++)
        parts[side] = min8(min8(max8(sides[side], crossings), box), half_space(axis, side, at));
}

RK_INLINE bool is_inverted(vector_box box)
{
    return sign_bits(box_extent(box) < 0) != 0;
}

/* A piece is in the bin of `starts` where it starts, and that of `ends` where it ends. So is its box, unless
 * it is long enough for its shape to matter: then each slab gets a part. */
typedef struct {
    bin_set starts, ends;
    float4 start, width;
} slab_set;

RK_INLINE float slab_end(const slab_set *slabs, uint32_t axis, int32_t bin)
{
    return slabs->start[axis] + slabs->width[axis] * (float)(bin + 1);
}

RK_INLINE void add_to_slabs(slab_set *slabs, uint32_t axis, int32_t first, int32_t last, vector_box box)
{
    slabs->starts.box[axis][first] = max8(slabs->starts.box[axis][first], box);
    slabs->ends.box[axis][last] = max8(slabs->ends.box[axis][last], box);
}

static void add_across_slabs(slab_set *slabs, const piece_shape *shape, vector_box box, uint32_t axis,
                             int32_t first, int32_t last)
{
    for (int32_t bin = first; bin <= last; bin++) {
        vector_box parts[2] = {box, box};
        if (bin < last)
            cut_box(shape, box, axis, slab_end(slabs, axis, bin), parts);
        if (!is_inverted(parts[0]))
            add_to_slabs(slabs, axis, bin, bin, parts[0]);
        box = parts[1];
    }
}

static void fill_slabs(slab_set *slabs, const rk_tree *tree, const rk_piece *pieces, uint32_t count,
                       uint32_t step, vector_box all)
{
    float4 extent = max4(box_extent(all), low_half(splat(0x1p-100f))), scale = (BINS - 0.01f) / extent;
    slabs->start = -low_half(all);
    slabs->width = 1 / scale;
    clear_bins(&slabs->starts);
    clear_bins(&slabs->ends);
    const rk_mesh_view *mesh = tree->meshes.meshes;
    for (uint32_t i = 0; i < count; i += step) {
        vector_box box = load_box(&pieces[i]);
        int4 first = __builtin_convertvector((-low_half(box) - slabs->start) * scale, int4);
        int4 last = __builtin_convertvector((high_half(box) - slabs->start) * scale, int4);
        if (!may_cut(tree, &pieces[i], &mesh))
            first = last = (first + last) >> 1;
        RK_UNROLLED_FOR (uint32_t axis = 0; axis < 3; axis++) {
            slabs->starts.count[axis][first[axis]]++;
            slabs->ends.count[axis][last[axis]]++;
        }
        uint32_t long_axes = sign_bits(last - first >= LONG_PIECE_SLABS);
        piece_shape shape;
        if (long_axes)
            load_shape(&shape, &pieces[i], mesh);
        RK_UNROLLED_FOR (uint32_t axis = 0; axis < 3; axis++)
            if (long_axes >> axis & 1)
                add_across_slabs(slabs, &shape, box, axis, first[axis], last[axis]);
            else
                add_to_slabs(slabs, axis, first[axis], last[axis], box);
    }
}

typedef struct {
    uint32_t axis;
    float at, cost;
    vector_box box[2];
    float count[2];
} cutting_plane;

/* Improves on `best`, which may cut at most `room` pieces. */
static void price_cuts(const slab_set *slabs, uint32_t axis, int32_t count, int32_t room, float cut_cost,
                       cutting_plane *best)
{
    vector_box above[BINS], below = empty_box();
    above[BINS - 1] = empty_box();
    for (int bin = BINS - 1; bin > 0; bin--)
        above[bin - 1] = max8(above[bin], slabs->ends.box[axis][bin]);
    int32_t on_left = 0, on_right = count;
    for (int32_t bin = 0; bin < BINS - 1; bin++) {
        below = max8(below, slabs->starts.box[axis][bin]);
        on_left += slabs->starts.count[axis][bin];
        on_right -= slabs->ends.count[axis][bin];
        int32_t cuts = on_left + on_right - count;
        float at = slab_end(slabs, axis, bin);
        vector_box left = min8(below, half_space(axis, false, at)),
                   right = min8(above[bin], half_space(axis, true, at));
        float cost =
            half_area(left) * (float)on_left + half_area(right) * (float)on_right + cut_cost * (float)cuts;
        if (on_left && on_right && cuts <= room && cost < best->cost)
            *best = (cutting_plane){axis, at, cost, {left, right}, {(float)on_left, (float)on_right}};
    }
}

typedef enum { GOES_LEFT, GOES_RIGHT, IS_CUT } destination;

/* A piece stays whole if that costs less. */
static destination place_crossing_piece(cutting_plane *plane, vector_box box, float cut_cost)
{
    float extra[2];
    for (int side = 0; side < 2; side++)
        extra[side] =
            (half_area(max8(plane->box[side], box)) - half_area(plane->box[side])) * plane->count[side] -
            half_area(plane->box[!side]);
    int side = extra[1] < extra[0];
    if (extra[side] > cut_cost)
        return IS_CUT;
    plane->box[side] = max8(plane->box[side], box);
    plane->count[!side]--;
    return side ? GOES_RIGHT : GOES_LEFT;
}

/* Puts the pieces on the left first, and the right parts of cut ones after them all. Returns the left count.
 */
static uint32_t cut_pieces(const rk_tree *tree, rk_span *span, cutting_plane *plane)
{
    rk_piece *pieces = tree->pieces + span->first;
    const rk_mesh_view *mesh = tree->meshes.meshes;
    uint32_t left_count = 0, axis = plane->axis;
    for (uint32_t i = 0, count = span->count; i < count; i++) {
        rk_piece piece = pieces[i];
        float low = -piece.negated_min[axis], high = piece.max[axis];
        destination to = low + high > 2 * plane->at ? GOES_RIGHT : GOES_LEFT;
        if (low < plane->at && high > plane->at && span->spare && may_cut(tree, &piece, &mesh)) {
            piece_shape shape;
            vector_box parts[2];
            load_shape(&shape, &piece, mesh);
            cut_box(&shape, load_box(&piece), axis, plane->at, parts);
            if (is_inverted(parts[0]) || is_inverted(parts[1]))
                to = is_inverted(parts[0]) ? GOES_RIGHT : GOES_LEFT;
            else
                to = place_crossing_piece(plane, load_box(&piece), tree->cut_cost);
            if (to == IS_CUT) {
                store_box(&pieces[span->count++], parts[1], piece.id, piece.flags | RK_PIECE_SPLIT);
                store_box(&piece, parts[0], piece.id, piece.flags | RK_PIECE_SPLIT);
                span->spare--;
            }
        }
        pieces[i] = pieces[left_count];
        pieces[left_count] = piece;
        left_count += to != GOES_RIGHT;
    }
    return left_count;
}

RK_INLINE bool may_repay_cuts(const rk_tree *tree, vector_box overlap, uint32_t count)
{
    return !is_inverted(overlap) && half_area(overlap) * (float)count >= 128 * tree->cut_cost;
}

/* The span is already split without cuts. If a cutting plane does better on a sample, splits it by that
 * instead, adding to its count. Returns the count on the left. */
__attribute__((noinline)) static uint32_t try_cutting(const rk_tree *tree, rk_span *span, uint32_t left_count)
{
    rk_piece *pieces = tree->pieces + span->first;
    uint32_t step = sample_step(span->count, 4096), samples = (span->count - 1) / step + 1;
    uint32_t left_samples = (left_count - 1) / step + 1, right_start = left_samples * step;
    if (left_samples == samples)
        return left_count;
    vector_box left = bound_pieces(pieces, left_count, step);
    vector_box right = bound_pieces(pieces + right_start, span->count - right_start, step),
               overlap = min8(left, right);
    if (!may_repay_cuts(tree, overlap, span->count))
        return left_count;
    slab_set slabs;
    fill_slabs(&slabs, tree, pieces, span->count, step, max8(left, right));
    float uncut_cost =
        half_area(left) * (float)left_samples + half_area(right) * (float)(samples - left_samples);
    cutting_plane plane = {.axis = RK_NONE, .cost = uncut_cost * CUT_COST_SHARE};
    for (uint32_t axis = 0; axis < 3; axis++)
        price_cuts(&slabs, axis, (int32_t)samples, (int32_t)(span->spare / step), tree->cut_cost, &plane);
    if (plane.axis == RK_NONE)
        return left_count;
    plane.count[0] *= (float)step;
    plane.count[1] *= (float)step;
    left_count = cut_pieces(tree, span, &plane);
    return left_count && left_count < span->count ? left_count : rk_halve_pieces(pieces, span->count);
}

/* How much of the spare room some pieces deserve: long ones are cut most. */
static double claim_to_room(const rk_piece *pieces, uint32_t count)
{
    uint32_t step = sample_step(count, CUT_SAMPLES);
    double total = 0;
    for (uint32_t i = 0; i < count; i += step)
        total += sqrtf(half_area(load_box(&pieces[i])));
    return total * step;
}

/* Gives each side its share of the spare room, by moving pieces of the right one to the end. */
static void share_room(const rk_tree *tree, rk_span span, uint32_t left_count, rk_span sides[2])
{
    sides[0] = rk_left_span(span, left_count);
    sides[1] = rk_right_span(span, left_count);
    if (!span.spare)
        return;
    rk_piece *right = tree->pieces + sides[1].first;
    double left_claim = claim_to_room(right - left_count, left_count),
           right_claim = claim_to_room(right, sides[1].count);
    sides[0].spare = (uint32_t)(span.spare * (left_claim / (left_claim + right_claim + FLT_MIN)));
    sides[1].spare = span.spare - sides[0].spare;
    sides[1].first += sides[0].spare;
    uint32_t moved = RK_MIN(sides[0].spare, sides[1].count);
    memcpy(tree->pieces + sides[1].first + sides[1].count - moved, right, moved * sizeof *right);
}

__attribute__((noinline)) static uint32_t split_without_cuts(const rk_tree *tree, rk_span span)
{
    rk_piece *pieces = tree->pieces + span.first;
    rk_plane plane;
    return find_plane(tree, pieces, span.count, &plane) ? partition(pieces, span.count, &plane)
                                                        : rk_halve_pieces(pieces, span.count);
}

/* Like split_span, but only if that cuts some pieces. */
static bool split_by_cutting(const rk_tree *tree, rk_span span, rk_span sides[2])
{
    uint32_t count = span.count;
    if (!span.spare || rk_must_halve(tree, count + span.spare, span.depth) ||
        !may_repay_cuts(tree, bound_pieces(tree->pieces + span.first, count, 1), count))
        return false;
    uint32_t left_count = try_cutting(tree, &span, split_without_cuts(tree, span));
    if (span.count == count)
        return false;
    share_room(tree, span, left_count, sides);
    return true;
}

static void split_span(const rk_tree *tree, rk_span span, bool evenly, rk_span sides[2])
{
    uint32_t left_count;
    if (evenly || rk_must_halve(tree, span.count + span.spare, span.depth)) {
        span.spare = 0;
        left_count = rk_halve_pieces(tree->pieces + span.first, span.count);
    } else {
        left_count = split_without_cuts(tree, span);
    }
    if (span.spare)
        left_count = try_cutting(tree, &span, left_count);
    share_room(tree, span, left_count, sides);
}
