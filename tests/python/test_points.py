import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from raykiln import InputError, Mesh, Scene
from shapes import FACE, MAP_OFFSET, TRIANGLE, layers, random_rays


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nearest_agrees_with_trimeshs_brute_force(scene, ring, dtype):
    points = random_rays((5, 8), dtype=dtype)[0]
    positions, distances, _ = trimesh.proximity.closest_point_naive(ring, points.reshape(-1, 3))
    nearest = scene.nearest(points, outputs=["normal"])
    assert nearest.distance.dtype == dtype and nearest.position.shape == (5, 8, 3)
    assert_allclose(nearest.distance.ravel(), distances, atol=1e-6)
    assert_allclose(nearest.position.reshape(-1, 3), positions, atol=1e-4)
    weights = np.stack([1 - nearest.u - nearest.v, nearest.u, nearest.v], axis=-1)
    assert_allclose(
        (ring.triangles[nearest.primitive] * weights[..., None]).sum(-2), nearest.position, atol=1e-5
    )
    assert_allclose(nearest.normal, ring.face_normals[nearest.primitive], atol=1e-5)
    assert not nearest.geometry.any() and not nearest.instance.any()


def test_signed_distances_of_a_cube_follow_its_formula():
    scene = Scene.from_meshes([trimesh.creation.box((2, 2, 2))])
    points = random_rays((3000,))[0]
    beyond = np.abs(points) - 1
    expected = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
    assert_allclose(scene.signed_distance(points), expected, atol=1e-6)
    assert_allclose(scene.nearest(points, signed=True).distance, expected, atol=1e-6)
    assert_array_equal(scene.contains(points), expected < 0)


def test_radius_mask_and_interior_are_passed_on():
    scene = Scene.from_mesh(TRIANGLE, FACE)
    assert scene.nearest([1, 1, 2], radius=[0, 1.9, 2.1]).distance.tolist() == [np.inf, np.inf, 2]
    assert scene.nearest([1, 1, 2], radius=0).primitive == -1
    assert scene.signed_distance([1, 1, 2], mask=[0, 1]).tolist() == [np.inf, 2]
    assert scene.contains([1, 1, -1], interior="below_z") and not scene.contains(
        [1, 1, -1], interior="enclosed"
    )
    with pytest.raises(ValueError, match="interior is 'up'"):
        scene.contains([1, 1, 1], interior="up")


def test_float64_points_keep_their_precision_far_from_the_origin():
    nearest = Scene.from_mesh(TRIANGLE / 64 + MAP_OFFSET, FACE).nearest(MAP_OFFSET + [1 / 64, -1 / 128, 0])
    assert nearest.distance == 1 / 128
    assert_array_equal(nearest.position, MAP_OFFSET + [1 / 64, 0, 0])


def test_overlaps_list_triangles_and_boxes():
    scene = Scene.from_meshes([Mesh(layers(5)), Mesh.from_boxes([[[0, 0, 9], [2, 2, 10]]])])
    found = scene.overlap_boxes([0, 0, -3.5], [[1, 1, -2.5], [1, 1, 0.5], [1, 1, -3.2]], max_found=2)
    assert found.count.tolist() == [1, 4, 0]
    assert found.primitive.tolist() == [[3, -1], [0, 1], [-1, -1]]
    found = scene.overlap_spheres([1, 1, 5], [1, 4.5, 5.5], max_found=2)
    assert found.instance.tolist() == [[-1, -1], [1, -1], [0, 1]]


def test_a_bad_point_or_region_is_named_or_else_marked(scene):
    points = np.tile([1.0, 0.01, 0.02], (2000, 1))
    points[1500, 0] = np.inf
    with pytest.raises(InputError, match=r"point \[1500\] is bad"):
        scene.contains(points)
    assert np.flatnonzero(~scene.contains(points, check=False)).tolist() == [1500]
    with pytest.raises(InputError, match=r"\[1500\] is bad"):
        scene.overlap_spheres(points, 0.1)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
def test_integers_keep_their_precision_far_from_the_origin(dtype):
    far = 2**25 + 1
    scene, point = Scene.from_mesh(TRIANGLE + [0, 0, far], FACE), np.array([1, 1, far + 1], dtype)
    assert scene.nearest(point).distance == 1
    assert scene.trace(point, [0, 0, -1]).t == 1


@pytest.mark.parametrize("corners", [[[0.1] * 3, [0.7] * 3], MAP_OFFSET + [[0.3] * 3, [0.4] * 3]])
def test_float64_boxes_do_not_shrink(corners):
    scene = Scene.from_meshes([Mesh.from_boxes([corners])])
    assert scene.overlap_spheres(corners, 0).count.tolist() == [1, 1]


def test_a_float64_radius_includes_its_boundary():
    scene, heights = Scene.from_mesh(TRIANGLE, FACE), np.linspace(0.1, 7, 70)
    points = [1, 1, 0] + heights[:, None] * [0, 0, 1]
    assert scene.nearest([1, 1, 0.7], radius=0.7).primitive == 0
    assert_allclose(scene.signed_distance(points, radius=heights), heights)
    assert np.isinf(scene.signed_distance(points, radius=heights * (1 - 2e-7))).all()
