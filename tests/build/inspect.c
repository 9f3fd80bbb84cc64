#include "inspect.h"

#include "format/instance.h"
#include "format/updatable.h"

/* A split triangle is sampled on a lattice with this many steps along each edge. */
enum { LATTICE_STEPS = 9, LATTICE_POINTS = (LATTICE_STEPS + 1) * (LATTICE_STEPS + 2) / 2 };

typedef struct {
    uint32_t copies;
    bool unflagged;   /* some leaf with a copy lacks RK_LEAF_HAS_SPLITS */
    uint64_t covered; /* a bit for each point of the lattice */
} sighting;

typedef struct {
    const rk_accel *accel;
    const rk_triangle *triangles;
    const rk_instance *instances;
    sighting *seen;
} inspection;

static const rk_box everywhere = {{-INFINITY, -INFINITY, -INFINITY}, {INFINITY, INFINITY, INFINITY}};

static rk_box intersect(rk_box a, rk_box b)
{
    for (int axis = 0; axis < 3; axis++) {
        a.min[axis] = RK_MAX(a.min[axis], b.min[axis]);
        a.max[axis] = RK_MIN(a.max[axis], b.max[axis]);
    }
    return a;
}

static rk_box bounds_of(const rk_triangle *triangle)
{
    rk_box box = rk_empty_box();
    for (int c = 0; c < 3; c++) {
        const float *p = triangle->corner[c];
        rk_box_grow(&box, &(rk_box){{p[0], p[1], p[2]}, {p[0], p[1], p[2]}});
    }
    return box;
}

/* The points that lie inside the box by the triangle's whole padding. */
static uint64_t covered_points(const rk_triangle *triangle, const rk_box *box)
{
    rk_box bounds = bounds_of(triangle);
    double pad = rk_box_pad(&bounds);
    uint64_t covered = 0;
    for (int u = 0, bit = 0; u <= LATTICE_STEPS; u++)
        for (int v = 0; u + v <= LATTICE_STEPS; v++, bit++) {
            bool inside = true;
            for (int a = 0; a < 3; a++) {
                double first = triangle->corner[0][a];
                double along = (u * (triangle->corner[1][a] - first) + v * (triangle->corner[2][a] - first)) /
                               LATTICE_STEPS;
                inside &= along - (box->min[a] - first) >= pad && (box->max[a] - first) - along >= pad;
            }
            covered |= (uint64_t)inside << bit;
        }
    return covered;
}

static bool holds_padded(const rk_box *outer, const rk_box *inner)
{
    double pad = rk_box_pad(inner);
    bool inside = true;
    for (int a = 0; a < 3; a++)
        inside &=
            (double)inner->min[a] - outer->min[a] >= pad && (double)outer->max[a] - inner->max[a] >= pad;
    return inside;
}

static void check_leaf_order_and_padding(const rk_accel *blas, const rk_leaf *leaf)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < 3u * leaf->count; i++) {
        uint32_t vertex = rk_leaf_words(leaf)[i / 3] >> 4 * (i % 3) & 15;
        CHECK(vertex <= count);
        count += vertex == count;
    }
    CHECK(blas->kind != RK_KIND_BOXES || leaf->count <= 8);
    for (uint32_t a = 0; a < 3; a++) {
        uint32_t bits = count * leaf->width[a];
        CHECK(rk_leaf_field(leaf, 8 * leaf->row_at[a] + bits, -bits % 8) == 0);
    }
    uint32_t end = rk_leaf_rows_end(leaf, count), sources_at = (uint32_t)rk_align_up(end, 4);
    for (uint32_t at = end; at < rk_leaf_size(leaf, count, rk_has_update_data(blas)); at++)
        CHECK(((const char *)leaf)[at] == 0 || (rk_has_update_data(blas) && at - sources_at < 4 * count));
}

static void inspect_leaf(const inspection *check, const rk_leaf *leaf, rk_box box)
{
    check_leaf_order_and_padding(check->accel, leaf);
    bool sub_boxes = check->accel->features & RK_FEATURE_SUB_BOXES;
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint32_t id = rk_leaf_id(leaf, i);
        rk_triangle triangle = rk_leaf_triangle(leaf, i);
        CHECK(rk_leaf_find(leaf, id) == i);
        assert_memory_equal(&triangle, &check->triangles[id], sizeof triangle);
        rk_box own = sub_boxes ? intersect(box, rk_grid_box(rk_leaf_sub_boxes(leaf), (int)i / 2)) : box;
        rk_box bounds = bounds_of(&triangle);
        sighting *seen = &check->seen[id];
        seen->copies++;
        seen->unflagged |= !(leaf->id_base & RK_LEAF_HAS_SPLITS);
        seen->covered |= holds_padded(&own, &bounds) ? UINT64_MAX : covered_points(&triangle, &own);
    }
}

static rk_box world_box(const rk_instance *instance)
{
    rk_instance_record record;
    rk_matrix matrix;
    rk_box box;
    rk_encode_instance(instance, 0, &instance->blas->bounds, &record, &matrix, &box);
    return box;
}

static void inspect_instance(const inspection *check, const rk_instance_record *record, rk_box box)
{
    size_t index = (size_t)(record - rk_instance_records(check->accel));
    CHECK(check->instances[index].blas);
    rk_box own = world_box(&check->instances[index]);
    CHECK(holds_padded(&box, &own));
    check->seen[index].copies++;
}

static void inspect_node(const inspection *check, const rk_node *node, rk_box box)
{
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        uint32_t ref = node->child[slot];
        rk_box own = intersect(box, rk_grid_box(&node->boxes, slot));
        if (ref == RK_EMPTY_REF)
            CHECK(node->boxes.q[0][0][slot] == 255 && node->boxes.q[0][1][slot] == 0);
        else if (!(ref & RK_REF_LEAF))
            inspect_node(check, rk_node_at(check->accel, ref), own);
        else if (check->instances)
            inspect_instance(check, rk_instance_at(check->accel, ref), own);
        else
            inspect_leaf(check, rk_leaf_at(check->accel, ref), own);
    }
}

static inspection inspect(const rk_accel *accel, const rk_triangle *triangles, const rk_instance *instances)
{
    check_verifies(accel);
    inspection check = {accel, triangles, instances, calloc(accel->item_count + 1, sizeof(sighting))};
    CHECK(check.seen);
    inspect_node(&check, rk_nodes(accel), everywhere);
    return check;
}

static void check_bounds(const rk_accel *accel, rk_box expected)
{
    for (int a = 0; a < 3; a++) {
        CHECK(rk_float_bits(accel->bounds.min[a]) == rk_float_bits(expected.min[a] + 0.0f));
        CHECK(rk_float_bits(accel->bounds.max[a]) == rk_float_bits(expected.max[a] + 0.0f));
    }
}

uint32_t check_blas_holds(const rk_accel *blas, const rk_triangle *expected)
{
    inspection check = inspect(blas, expected, NULL);
    rk_box bounds = rk_empty_box();
    uint32_t active = 0, extra = 0;
    for (uint32_t id = 0; id < blas->item_count; id++) {
        sighting seen = check.seen[id];
        CHECK((seen.copies == 0) == (isnan(expected[id].corner[0][0]) != 0));
        if (!seen.copies)
            continue;
        CHECK(~seen.covered << (64 - LATTICE_POINTS) == 0);
        uint32_t flags = rk_geometry_records(blas)[rk_geometry_of(blas, id)].flags;
        CHECK(seen.copies == 1 || (!seen.unflagged && flags == RK_GEOMETRY_OPAQUE));
        rk_box own = bounds_of(&expected[id]);
        rk_box_grow(&bounds, &own);
        extra += seen.copies - 1;
        active++;
    }
    CHECK(active == blas->active_count);
    check_bounds(blas, bounds);
    free(check.seen);
    return extra;
}

static rk_triangle read_primitive(const rk_geometry *geometry, uint32_t primitive)
{
    rk_triangle out;
    const rk_triangles *source = &geometry->triangles;
    for (uint32_t c = 0; c < 3; c++) {
        uint64_t index = 3 * primitive + c;
        if (geometry->type == RK_GEOMETRY_BOXES) {
            const rk_box *box = rk_bytes_at(geometry->boxes.boxes, primitive * geometry->boxes.stride);
            memcpy(out.corner[c], c ? box->max : box->min, sizeof out.corner[c]);
            continue;
        }
        index = source->indices ? ((const uint32_t *)source->indices)[index] : index;
        memcpy(out.corner[c], rk_bytes_at(source->vertices, index * source->vertex_stride),
               sizeof out.corner[c]);
        if (isnan(out.corner[c][0]))
            out.corner[0][0] = NAN;
    }
    return out;
}

uint32_t check_blas_matches(const rk_accel *blas, const rk_build_inputs *inputs)
{
    rk_triangle *expected = junk_memory(blas->item_count * sizeof *expected + 1);
    CHECK(blas->table_count == inputs->count);
    uint32_t id = 0;
    for (uint32_t g = 0; g < inputs->count; g++) {
        const rk_geometry *geometry = &inputs->geometries[g];
        uint32_t corners =
            geometry->triangles.indices ? geometry->triangles.index_count : geometry->triangles.vertex_count;
        uint64_t count = geometry->type == RK_GEOMETRY_BOXES ? geometry->boxes.count : corners / 3;
        CHECK(rk_geometry_records(blas)[g].first_id == id &&
              rk_geometry_records(blas)[g].flags == geometry->flags);
        CHECK(id + count <= blas->item_count);
        for (uint32_t primitive = 0; primitive < count; primitive++)
            expected[id++] = read_primitive(geometry, primitive);
    }
    CHECK(id == blas->item_count);
    uint32_t extra = check_blas_holds(blas, expected);
    free(expected);
    return extra;
}

void check_tlas_matches(const rk_accel *tlas, const rk_instance *instances)
{
    inspection check = inspect(tlas, NULL, instances);
    rk_box bounds = rk_empty_box();
    for (uint32_t i = 0; i < tlas->item_count; i++) {
        const rk_instance_record *record = rk_instance_records(tlas) + i;
        float transform[3][4];
        rk_instance_transform(tlas, i, transform);
        assert_memory_equal(transform, instances[i].transform, sizeof transform);
        CHECK(rk_instance_id(record) == instances[i].id && rk_instance_flags(record) == instances[i].flags);
        CHECK(check.seen[i].copies == (instances[i].blas != NULL));
        if (!instances[i].blas)
            continue;
        CHECK(rk_blas_of_entry(tlas, record->entry) == instances[i].blas);
        rk_instance_record expected;
        rk_matrix matrix;
        rk_box own;
        CHECK(rk_encode_instance(&instances[i], record->entry, &instances[i].blas->bounds, &expected, &matrix,
                                 &own) <= tlas->skew);
        assert_memory_equal(record, &expected, sizeof expected);
        rk_box_grow(&bounds, &own);
    }
    check_bounds(tlas, bounds);
    CHECK_OK(rk_check_tlas(ctx, tlas));
    free(check.seen);
}
