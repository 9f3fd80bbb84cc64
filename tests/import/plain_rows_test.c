/* The quick readers take only rows that are far from the end. So a text must read the same with and without
 * blank lines after it, whatever is changed in its last rows. */
#include "import/import.h"
#include "support/check.h"

#include <stdio.h>

static void check_same_triangles(const import_model *a, const import_model *b)
{
    const rk_triangles *left = &a->scene.meshes[0].geometries[0].triangles;
    const rk_triangles *right = &b->scene.meshes[0].geometries[0].triangles;
    assert_int_equal(left->vertex_count, right->vertex_count);
    assert_int_equal(left->index_count, right->index_count);
    assert_memory_equal(left->vertices, right->vertices, left->vertex_count * left->vertex_stride);
    assert_memory_equal(left->indices, right->indices, left->index_count * sizeof(uint32_t));
    assert_string_equal(a->warnings, b->warnings);
}

static void check_padding_changes_nothing(const char *name, const char *padded, size_t size,
                                          size_t padded_size)
{
    import_model *slow, *quick;
    rk_status status = import_memory(name, padded, size, &slow);
    if ((import_memory(name, padded, padded_size, &quick) == RK_OK) != (status == RK_OK))
        FAIL("only one reader refused %.*s: %s", (int)size, padded, rk_last_error());
    if (status == RK_OK)
        check_same_triangles(slow, quick);
    import_free(slow);
    import_free(quick);
}

static void check_each_change(const char *name, const char *start, const char *last_rows)
{
    char text[600];
    memset(text, '\n', sizeof text);
    size_t size = (size_t)sprintf(text, "%s%s\n", start, last_rows);
    text[size] = '\n';
    import_model *model;
    CHECK_OK(import_memory(name, text, size, &model));
    import_free(model);
    for (size_t place = strlen(start); place < size - 1; place++) {
        char original = text[place];
        for (int byte = 1; byte < 256; byte++) {
            text[place] = (char)byte;
            check_padding_changes_nothing(name, text, size, sizeof text);
        }
        text[place] = original;
    }
}

TEST(plain_off_rows_read_as_any_others)
{
    check_each_change("a.off", "OFF\n3 2 0\n0 0 0\n4 0 0\n",
                      "-1.500000 2e+01 3\n3 0 01 2 \r\n3 2 1 00000000");
}

TEST(plain_ply_rows_read_as_any_others)
{
    check_each_change(
        "a.ply",
        "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
        "element face 2\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n4 0 0\n",
        "0 4.25 0 \n3 0 1 2\r\n3 2 1 0");
}

TEST(plain_obj_vertices_read_as_any_others)
{
    check_each_change("a.obj", "f 1 2 3\nv 0 0 0\nv 4 0 0\n", "v 12345678.5  -2.5e-001 0.123456789012345678");
}

TEST(plain_stl_facets_read_as_any_others)
{
    check_each_change("a.stl",
                      "solid\nfacet outer loop\nvertex 0 0 0\nvertex 4 0 0\nvertex 0 4 0\nendloop\nendfacet\n"
                      "facet normal 0 0 1\n",
                      " outer loop\r\n\tvertex 1 2 3\n vertex 4 5 6\n vertex 7 8 -9.5\n endloop\nendfacet");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(plain_off_rows_read_as_any_others),
                                       cmocka_unit_test(plain_ply_rows_read_as_any_others),
                                       cmocka_unit_test(plain_obj_vertices_read_as_any_others),
                                       cmocka_unit_test(plain_stl_facets_read_as_any_others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
