"""The drop-ins, against trimesh's own classes."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import raykiln
import shapes
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from raykiln.trimesh import ProximityQuery, RayMeshIntersector
from trimesh.ray import ray_triangle

ORIGINS, DIRECTIONS = shapes.random_rays((150,), dtype=np.float64)


def by_ray(locations, rays, faces):
    order = np.lexsort((faces, rays))
    return locations[order], rays[order], faces[order]


@pytest.mark.parametrize(
    "ours, theirs",
    [
        (RayMeshIntersector, ray_triangle.RayMeshIntersector),
        (ProximityQuery, trimesh.proximity.ProximityQuery),
    ],
)
def test_every_method_takes_trimeshs_arguments_in_its_order(ours, theirs):
    for name, method in inspect.getmembers(theirs, inspect.isfunction):
        wanted = [p for p in inspect.signature(method).parameters if p not in ("args", "kwargs")]
        assert list(inspect.signature(getattr(ours, name)).parameters)[: len(wanted)] == wanted


@pytest.mark.parametrize("offset", [0, shapes.MAP_OFFSET])
@pytest.mark.parametrize("multiple_hits", [False, True])
def test_rays_give_trimeshs_results(multiple_hits, offset):
    mesh = trimesh.util.concatenate([shapes.ring().apply_translation([0, 0, z]) for z in (-0.9, 0, 0.9)])
    mesh.vertices += offset
    ours, theirs, rays = (
        RayMeshIntersector(mesh),
        ray_triangle.RayMeshIntersector(mesh),
        (ORIGINS + offset, DIRECTIONS),
    )
    found = by_ray(*ours.intersects_location(*rays, multiple_hits=multiple_hits))
    expected = by_ray(*theirs.intersects_location(*rays, multiple_hits=multiple_hits))
    assert not multiple_hits or np.bincount(found[1]).max() > 4
    for array, wanted in zip(found, expected, strict=True):
        assert array.dtype == wanted.dtype
        assert_allclose(array, wanted, rtol=0, atol=1e-7)
    pairs = [
        sorted(zip(*each.intersects_id(*rays, multiple_hits=multiple_hits), strict=True))
        for each in (ours, theirs)
    ]
    assert pairs[0] == pairs[1]
    assert_array_equal(ours.intersects_first(*rays), theirs.intersects_first(*rays), strict=True)
    assert_array_equal(ours.intersects_any(*rays), theirs.intersects_any(*rays), strict=True)


@pytest.mark.parametrize("distance", [1e3, 1e7])
def test_rays_from_far_away_give_trimeshs_results(ring, distance):
    rays = (ORIGINS - distance * DIRECTIONS, DIRECTIONS)
    found = by_ray(*RayMeshIntersector(ring).intersects_location(*rays))
    expected = by_ray(*ray_triangle.RayMeshIntersector(ring).intersects_location(*rays))
    assert len(expected[0]) > 100
    for array, wanted in zip(found, expected, strict=True):
        assert_allclose(array, wanted, rtol=0, atol=1e-5)


def test_points_give_trimeshs_results(ring):
    points = ORIGINS * [0.8, 0.8, 0.3]
    ours, theirs = ProximityQuery(ring), trimesh.proximity.ProximityQuery(ring)
    closest, distances, faces = ours.on_surface(points)
    expected = trimesh.proximity.closest_point_naive(ring, points)
    assert_allclose(closest, expected[0], atol=1e-9)
    assert_allclose(distances, expected[1], atol=1e-12)
    assert_allclose(trimesh.triangles.closest_point(ring.triangles[faces], points), closest, atol=1e-9)
    assert_allclose(ours.signed_distance(points), theirs.signed_distance(points), atol=1e-6)
    assert (ours.signed_distance(ring.triangles_center) >= 0).all()
    assert_array_equal(ours.vertex(points)[1], theirs.vertex(points)[1])
    inside = RayMeshIntersector(ring).contains_points(points)
    assert inside.any()
    assert_array_equal(inside, ray_triangle.RayMeshIntersector(ring).contains_points(points), strict=True)


def test_no_rays_no_hits_and_coincident_faces():
    mesh = trimesh.Trimesh(shapes.TRIANGLE, shapes.FACE * 70, process=False)
    ours = RayMeshIntersector(mesh)
    for origins, directions in ([[], []], [[[9, 9, 9]], [shapes.DOWN]], [[shapes.ABOVE], [[0, 0, 0]]]):
        assert [array.shape for array in ours.intersects_location(origins, directions)] == [
            (0, 3),
            (0,),
            (0,),
        ]
    assert ours.intersects_id([shapes.ABOVE], [shapes.DOWN])[0].tolist() == list(range(70))
    assert len(ours.intersects_id([shapes.ABOVE], [shapes.DOWN], max_hits=5)[0]) == 5
    assert ours.intersects_location([shapes.ABOVE], [shapes.DOWN])[0].tolist() == [[1, 1, 0]]


def test_it_follows_the_mesh_through_changes_copies_and_pickles():
    mesh = trimesh.creation.box()
    mesh.ray, mesh.nearest = RayMeshIntersector(mesh), ProximityQuery(mesh)

    def top(of):
        return of.ray.intersects_location([[0.1, 0.2, 9]], [shapes.DOWN], multiple_hits=False)[0][0, 2]

    assert top(mesh) == 0.5 and mesh.contains([[0, 0, 0]])[0]
    mesh.apply_translation([0, 0, 1])
    assert top(mesh) == 1.5 and mesh.nearest.signed_distance([[0, 0, 0]]) == -0.5
    mesh.vertices[:, 2] *= 2
    assert top(mesh) == top(copy.deepcopy(mesh)) == top(pickle.loads(pickle.dumps(mesh))) == 3
    mesh.update_faces(mesh.face_normals[:, 2] < 0.5)
    assert top(mesh) == 1


def test_a_cache_file_is_used_only_while_it_holds_the_mesh(tmp_path):
    path, mesh = tmp_path / "cache.rks", shapes.ring()

    def is_written_by_a_query():
        before = path.stat().st_ino if path.exists() else None
        first = RayMeshIntersector(mesh, cache=path).intersects_first(ORIGINS, DIRECTIONS)
        assert_array_equal(first, RayMeshIntersector(mesh).intersects_first(ORIGINS, DIRECTIONS))
        return path.stat().st_ino != before

    assert is_written_by_a_query() and not is_written_by_a_query()
    mesh.apply_scale(1.5)
    assert is_written_by_a_query() and not is_written_by_a_query()
    raykiln.Scene.from_meshes([mesh], raykiln.Instances(0, shapes.translation([0, 0, 1]))).save(path)
    assert is_written_by_a_query()
    path.write_bytes(path.read_bytes()[:-100])
    assert is_written_by_a_query()
    for precious in ("v 0 0 0\n", "v 0 0 0\n" * 100):
        path.write_text(precious)
        with pytest.raises(raykiln.InputError, match="cache.rks"):
            is_written_by_a_query()
        assert path.read_text() == precious
