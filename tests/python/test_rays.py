import copy
import doctest

import numpy as np
import pytest
import raykiln
from numpy.testing import assert_allclose, assert_array_equal
from raykiln import Instances, Mesh, RayFlags, Scene
from shapes import (
    ABOVE,
    DOWN,
    FACE,
    MAP_OFFSET,
    TRIANGLE,
    assert_same_hits,
    crossings,
    layers,
    random_rays,
    rigid_motions,
    translation,
)


def test_the_packages_own_example_holds():
    assert doctest.testmod(raykiln) == (0, 3)


def test_a_hit_and_a_miss_have_the_documented_fields():
    hits = Scene.from_mesh(TRIANGLE, FACE).trace([ABOVE, [9, 9, 5]], DOWN)
    assert hits.t.tolist() == [5, np.inf]
    assert (hits.u[0], hits.v[0]) == (0.25, 0.25)
    assert hits.ids.tolist() == [[0, 0, 0], [-1, -1, -1]]
    assert hits.hit.tolist() == [True, False]
    with pytest.raises(AttributeError, match="outputs=.'normal'"):
        _ = hits.normal


def test_all_three_queries_agree_with_brute_force(scene, ring):
    origins, directions = random_rays((300,))
    expected = crossings(ring.triangles, origins, directions)
    hits = scene.trace(origins, directions)
    assert 50 < hits.hit.sum() < 250
    assert_allclose(hits.t, expected.min(axis=1), rtol=1e-4)
    assert_array_equal(hits.primitive[hits.hit], expected.argmin(axis=1)[hits.hit])
    assert_array_equal(scene.occluded(origins, directions), hits.hit)
    every = scene.trace_all(origins, directions, max_hits=3)
    assert_array_equal(every.count, np.isfinite(expected).sum(axis=1))
    assert_allclose(every.t, np.sort(expected, axis=1)[:, :3], rtol=1e-4)


def test_further_outputs_describe_the_hit():
    scene = Scene.from_meshes([(TRIANGLE, FACE)], Instances(0, translation([0, 0, 1]), ids=77))
    names = ["position", "normal", "offset", "vertices", "front_facing", "instance_id", "cost"]
    hits = scene.trace([ABOVE, [1, 1, -5]], [DOWN, [0, 0, 1]], outputs=names)
    assert hits.position.tolist() == [[1, 1, 1]] * 2
    assert hits.normal.tolist() == [[0, 0, 1]] * 2
    assert_array_equal(hits.vertices[0], TRIANGLE)
    assert hits.front_facing.tolist() == [True, False]
    assert hits.instance_id.tolist() == [77, 77]
    assert (hits.cost > 0).all() and (hits.offset > 0).all() and (hits.offset < 1e-3).all()
    every = Scene.from_mesh(layers(3)).trace_all(ABOVE, DOWN, max_hits=4, outputs=["position"])
    assert every.position[:, 2].tolist() == [0, -1, -2, 0]


def test_ranges_masks_flags_and_ignored_ids_choose_among_layers():
    scene = Scene.from_meshes(
        [Mesh(layers(2))], Instances(0, translation([[0, 0, 0], [0, 0, -2]]), masks=[1, 2])
    )
    assert scene.trace(ABOVE, DOWN, tmin=[0, 5.5, 6.5, 0], tmax=[9, 9, 9, 4]).t.tolist() == [5, 6, 7, np.inf]
    assert scene.trace(ABOVE, DOWN, mask=[1, 2, 0]).t.tolist() == [5, 7, np.inf]
    assert [float(scene.trace(ABOVE, DOWN, mask=mask).t) for mask in (1, 2, 0)] == [5, 7, np.inf]
    assert scene.trace(ABOVE, DOWN, ignore=[[0, 0, 0], [-1, 0, 0], [0, 0, -1]]).t.tolist() == [6, 7, 5]
    first = scene.trace(ABOVE, DOWN)
    assert scene.trace(ABOVE, DOWN, ignore=first, out=first).t == 6
    assert not scene.occluded(ABOVE, DOWN, flags=RayFlags.CULL_FRONT)
    assert scene.occluded(ABOVE, DOWN, flags=RayFlags.CULL_BACK)


def test_geometries_keep_their_index_and_opacity():
    scene = Scene.from_meshes([Mesh.join([Mesh(TRIANGLE), Mesh(TRIANGLE - [0, 0, 1], opaque=False)])])
    assert scene.trace(ABOVE, DOWN, flags=RayFlags.CULL_OPAQUE).ids.tolist() == [0, 1, 0]


def test_float64_keeps_its_precision_far_from_the_origin():
    scene = Scene.from_mesh(TRIANGLE / 64 + MAP_OFFSET, FACE)
    origin = MAP_OFFSET + [1 / 64, 1 / 64, 5]
    hits = scene.trace(origin, DOWN, outputs=["position"])
    assert (hits.t, hits.u, hits.v) == (5, 0.25, 0.25)
    assert_array_equal(hits.position, origin - [0, 0, 5])
    assert scene.trace(origin, np.float32(DOWN)).u == 0.25
    assert scene.trace(np.zeros(3, np.float32), np.float32(DOWN), poses=translation(origin)).u == 0.25
    assert raykiln.Worlds([scene]).trace([origin], DOWN).u == 0.25


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("pattern_shape", [(), (5, 7), (3000,)])
def test_poses_move_one_pattern(scene, pattern_shape, dtype):
    poses = rigid_motions(6).reshape(2, 3, 4, 4).astype(dtype)
    origins, directions = random_rays(pattern_shape, dtype=dtype)
    hits = scene.trace(origins, directions, poses=poses)
    assert hits.t.shape == (2, 3, *pattern_shape)
    rotations = poses.reshape(6, 4, 4)[:, :3, :3].astype(float).transpose(0, 2, 1)
    starts = origins.reshape(-1, 3) @ rotations + poses.reshape(6, 4, 4)[:, None, :3, 3]
    expected = scene.trace(starts, directions.reshape(-1, 3) @ rotations)
    assert_allclose(hits.t.ravel(), expected.t.ravel(), rtol=1e-5)
    assert_same_hits(scene.trace(origins, directions, poses=poses[..., :3, :]), hits)


@pytest.mark.parametrize("worlds, rays", [(1, 3), (50, 70), (3, 5001)])
def test_each_world_gets_its_own_rays(scene, worlds, rays):
    scenes = [copy.copy(scene) for _ in range(worlds)]
    for each, motion in zip(scenes, rigid_motions(worlds), strict=True):
        each.move(motion)
    origins, directions = random_rays((worlds, rays))
    together = raykiln.Worlds(scenes)
    own, shared = together.trace(origins, directions), together.occluded(origins[:1], directions[:1])
    for index, each in enumerate(scenes):
        assert_array_equal(own.t[index], each.trace(origins[index], directions[index]).t)
        assert_array_equal(shared[index], each.occluded(origins[0], directions[0]))
    with pytest.raises(ValueError, match=f"there are {worlds} worlds"):
        together.trace(*random_rays((worlds + 1, 2)))


@pytest.mark.parametrize("offset", [np.zeros(3), MAP_OFFSET])
def test_moving_worlds_equal_moved_scenes(ring, offset):
    transforms = rigid_motions(30).reshape(10, 3, 4, 4)
    transforms[..., :3, 3] += offset - transforms[..., :3, :3] @ offset
    instances = Instances([0, -1, 0], np.eye(4), masks=[1, 1, 2], ids=[5, 6, 7])
    scene = Scene.from_meshes([(ring.vertices + offset, ring.faces)], instances)
    worlds = raykiln.MovingWorlds(scene, transforms[:2])
    worlds.move(transforms)
    origins, directions = random_rays((10, 50))
    options = {"mask": np.arange(50) % 4, "outputs": ["instance_id"]}
    hits = worlds.trace(origins + offset, directions, **options)
    assert set(hits.instance_id.ravel()) == {-1, 5, 7}
    for index in range(10):
        scene.move(transforms[index])
        expected = scene.trace(origins[index] + offset, directions[index], **options)
        assert_array_equal(hits.instance_id[index], expected.instance_id)
        assert_allclose(hits.t[index], expected.t, atol=1e-4)
    with pytest.raises(ValueError, match=r"transforms has shape \(10, 2, 4, 4\)"):
        worlds.move(transforms[:, :2])
    transforms[4, 2, 0, 0] = np.nan
    with pytest.raises(raykiln.InputError, match=r"transforms\[4\]: instance 2"):
        worlds.move(transforms)
    assert_same_hits(worlds.trace(origins + offset, directions, **options), hits)


def test_a_bad_ray_is_named_by_its_place_or_else_marked(scene):
    origins, directions = random_rays((40, 500))
    good = scene.trace(origins, directions)
    directions[31, 7] = 0
    origins[39, 2, 1] = np.nan
    with pytest.raises(raykiln.InputError, match=r"ray \[31, 7\] is bad: its direction is zero") as raised:
        scene.trace(origins, directions)
    assert raised.value.status == "BAD_RAY"
    hits = scene.trace(origins, directions, check=False)
    assert np.argwhere(hits.t != good.t).tolist() == [[31, 7], [39, 2]]
    assert np.isnan(hits.t[31, 7])
    assert_array_equal(scene.occluded(origins, directions, check=False).view(np.uint8), hits.hit)
